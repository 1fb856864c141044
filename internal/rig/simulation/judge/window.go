package judge

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// Fact is something that a worker can read: "disks/data", "snapshots/data-…", or one of these.
type Fact string

const (
	vmFact         Fact = "the VM"
	operationsFact Fact = "the VM's operations"
	inspectionFact Fact = "what a disk's fields do not show"
	// PauseFact is read from the ledger.
	PauseFact Fact = "whether diskpark is paused"
)

// FactOf returns what a GET of the URL reads.
func FactOf(u *url.URL) Fact {
	switch filter := u.Query().Get("filter"); {
	case strings.HasPrefix(filter, "targetId"):
		return Fact("operations on " + filter[strings.LastIndex(filter, " ")+1:])
	case !strings.HasPrefix(u.Path, "/compute/v1/") || strings.HasSuffix(u.Path, "/instantSnapshots") || strings.HasSuffix(u.Path, "/getIamPolicy"):
		return inspectionFact
	}
	collection, name := path.Split(u.Path)
	return Fact(path.Base(collection) + "/" + name)
}

// Sight is what a worker had read, and when, as it issued a call.
type Sight struct {
	// Subject is the name of the VM that it is at work on.
	Subject string
	// LastAsked is when it sent its last read.
	Issued, LastAsked time.Time
	Reads             map[Fact]time.Time
	// Feed is when the newest operations of the whole zone were last read for it.
	Feed time.Time

	vm *VM
	// vouched is when operations last showed whether an old read of the VM or a disk still held.
	// It is zero for a disk's delete, which must rest on reads of its own. A detach must have its own read of the VM.
	vouched time.Time
}

// focus finds the VM that had the name when the worker looked, and the reads that were about it.
func (j *Judge) focus(s *Sight, call string) {
	if s.Reads[vmFact] = s.Reads[Fact("instances/"+s.Subject)]; call != "delete" {
		s.vouched = s.Feed
	}
	if call != "detach" && s.Issued.Sub(s.Reads[vmFact]) > freshRead && s.vouched.After(s.Reads[vmFact]) {
		s.Reads[vmFact] = s.vouched
	}
	s.vm = j.named(s.Subject, s.Reads[vmFact])
	if s.Reads[operationsFact] = s.Reads[Fact(fmt.Sprint("operations on ", s.vm.id))]; s.Feed.After(s.Reads[operationsFact]) {
		s.Reads[operationsFact] = s.Feed
	}
}

// A read that is older than this when the call is issued opens no window: it should have been made again.
const (
	freshRead       = 10 * time.Second
	freshInspection = time.Minute + freshRead
)

// of returns when the window for a fact opened. No change before then is an excuse.
func (s Sight) of(f Fact) time.Time {
	at := s.Reads[f]
	switch age := s.Issued.Sub(at); {
	case f == inspectionFact && age <= freshInspection:
		return s.Issued.Add(-freshInspection) // Its calls are many, and for any of the disks.
	case age <= freshRead:
		return at
	case strings.HasPrefix(string(f), "disks/") && s.Issued.Sub(s.vouched) <= freshRead:
		return s.vouched
	}
	return s.Issued
}

func (j *Judge) sightOf(op simulator.Operation) Sight { return j.sights[op.InsertTime.UnixNano()] }

// measureWindow times a change that cannot be taken back, from the oldest of the reads that it rests on.
func (j *Judge) measureWindow(e simulator.Effect, s Sight) {
	facts := []Fact{operationsFact}
	switch e.Kind {
	case simulator.DiskDetached, simulator.DiskDeleted:
		facts = append(facts, Fact("disks/"+e.Disk.Name))
	case simulator.SnapshotDeleted:
	default:
		return
	}
	opened := s.Reads[vmFact]
	for _, f := range facts {
		if at := s.of(f); at.Before(opened) {
			opened = at
		}
	}
	j.clerk.Measure(string(e.Kind)+": until the call arrived", e.Operation.InsertTime.Sub(opened))
	j.clerk.Measure(string(e.Kind)+": until it took effect", e.Time.Sub(opened))
}

// typeOf gives "hostError" for "compute.instances.hostError" too.
func typeOf(op simulator.Operation) string { return path.Ext("." + op.OperationType)[1:] }

// accepted returns the operations of these types on a resource that were accepted after t, and have not failed.
func (j *Judge) accepted(t time.Time, id uint64, types ...string) []simulator.Operation {
	return slices.DeleteFunc(j.cloud.Operations(), func(op simulator.Operation) bool {
		failed := op.Error != nil && !slices.Contains(j.worked, op.Name)
		return op.TargetID != id || !op.InsertTime.After(t) || failed || !slices.Contains(types, typeOf(op))
	})
}

// byOthers is accepted, less diskpark's own.
func (j *Judge) byOthers(t time.Time, id uint64, types ...string) []simulator.Operation {
	return slices.DeleteFunc(j.accepted(t, id, types...), func(op simulator.Operation) bool { return op.User == j.Worker })
}
