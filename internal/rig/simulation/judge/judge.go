// Package judge holds diskpark to the promises of docs/safety.md. It sees each change as
// it lands in the simulator, and is told what people asked for and what a worker had read.
// Of diskpark's own word it takes only problem codes, never prose. Wherever it lets a
// broken rule pass, it counts one of the excuses in excuses.go.
//
// It may import the simulator and none of the product, so that it can disagree with it.
package judge

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// The limits of the faults that the judge allows for.
const (
	// MaxSkew is how far a function's clock may be from the platform's.
	MaxSkew = 45 * time.Second
	// MaxPause is the longest that a worker pauses.
	MaxPause = 8 * time.Minute
)

// Violation is a broken promise.
type Violation struct {
	Promise string
	// Rule tells violations of one kind from others, and Text is this one in full.
	Rule, Text string
}

// Clerk writes down what the judge finds.
type Clerk interface {
	Fail(Violation)
	Count(group, name string)
	Measure(what string, d time.Duration)
	Tell(format string, args ...any)
}

// Installation is what the judge must know of the diskpark that it watches.
type Installation struct {
	// Worker is the principal that makes diskpark's changes.
	Worker            string
	NoDeletes, Purges bool
	// NoBinAPI means that nothing can be recovered or purged from the recycle bin.
	NoBinAPI bool
	// FirstParks is the brake's limit, or 0.
	FirstParks int
}

// Judge watches one history.
type Judge struct {
	truth
	Installation
	cloud *simulator.Cloud
	clerk Clerk
	// sights are kept by the time at which each call arrived.
	sights map[int64]Sight
}

// New returns a judge for a cloud that has no VM yet.
func New(cloud *simulator.Cloud, in Installation, clerk Clerk) *Judge {
	return &Judge{Installation: in, cloud: cloud, clerk: clerk, truth: truth{paused: timeline[bool]{{}}, byDisk: map[uint64]*Life{}}, sights: map[int64]Sight{}}
}

// Fail reports a violation.
func (j *Judge) Fail(promise, format string, args ...any) {
	j.clerk.Fail(Violation{promise, format, fmt.Sprintf(format, args...)})
}

var checks = map[simulator.EffectKind]func(*Judge, simulator.Effect, Sight){
	simulator.SnapshotFixed:     (*Judge).checkSnapshot,
	simulator.DiskDetached:      (*Judge).checkDetach,
	simulator.DiskDeleted:       (*Judge).checkDelete,
	simulator.DiskCreated:       (*Judge).checkRestore,
	simulator.DiskAttached:      (*Judge).checkAttach,
	simulator.SnapshotDeleted:   (*Judge).checkPrune,
	simulator.SnapshotPurged:    (*Judge).checkPurge,
	simulator.SnapshotRecovered: (*Judge).checkRecovery,
	simulator.VMStarted:         (*Judge).checkStart,
	simulator.VMChanged:         (*Judge).checkRelabel,
	simulator.VMStopped:         (*Judge).checkStop,
}

// See takes each change as it lands, and checks it if it is diskpark's.
func (j *Judge) See(e simulator.Effect) {
	own := e.Principal == j.Worker
	if own && isScratch(e.Disk) {
		j.seeRehearsal(e)
		return
	}
	j.lookForStandIns()
	j.narrate(e, own)
	if e.Kind == simulator.VMStarted || e.Kind == simulator.VMStopped {
		j.worked = append(j.worked, e.Operation.Name)
	}
	if check := checks[e.Kind]; check != nil && own {
		if e.VM != nil && !j.vmOf(e.VM).everLabelled() {
			j.Fail("P5", "it changed VM %s, which has no label", e.VM.Name)
		}
		j.clerk.Count("changes judged", string(e.Kind))
		s := j.sightOf(e.Operation)
		j.measureWindow(e, s)
		j.checkPause(e, s)
		check(j, e, s)
	}
	j.learn(e, own)
	j.lookForStandIns()
	j.lookForLosses(e, own)
	j.reviewOrders()
}

func (j *Judge) narrate(e simulator.Effect, own bool) {
	line := string(e.Kind)
	if own {
		line = "diskpark: " + line
	}
	if e.VM != nil {
		line += " (" + e.VM.Name + ")"
	}
	if e.Disk != nil {
		line += ": " + e.Disk.Name + " [" + e.Disk.Files[File] + "]"
	}
	if e.Snapshot != nil {
		line += ", " + j.copyOf(e).String()
	}
	if e.Kind != simulator.GuestWrote || !e.Attachment.Boot || j.termsNow(j.holdIn(e)).given {
		j.clerk.Tell("%s", line)
	}
}

// Sent looks at a call as it arrives, before the platform has had the chance to refuse it.
// The target is the last part of its path.
func (j *Judge) Sent(call, target string, s Sight) {
	if call == "relabel" {
		return // Its fingerprint stands in for a fresh read, and checkRelabel sees what it does.
	}
	j.focus(&s, call)
	j.sights[time.Now().UnixNano()] = s
	if call == "delete" && j.scratchHas(target) {
		return
	}
	if byName := call == "delete" && target[0] > '9'; byName {
		if !s.Reads[Fact("disks/"+target)].After(s.Reads[vmFact]) {
			j.Fail("P5", "it deleted disk %s by name without reading its ID again", target)
		}
	} else if (call == "detach" || call == "delete") && s.Reads[vmFact].Before(s.LastAsked) {
		j.Fail("P1", "it read the VM, and then went on reading before its %s", call)
	}
	if age := s.Issued.Sub(s.Reads[vmFact]); age > freshRead {
		j.Fail("P6", "it sent a %s for a VM that it had last read %v before", call, age.Round(time.Second))
	}
	for _, l := range j.Lives {
		if age := s.Issued.Sub(s.Reads[operationsFact]); call == "delete" && target == strconv.FormatUint(l.id, 10) && age > freshRead {
			j.Fail("P1", "it deleted %s on a read of the VM's operations that was %v old", l, age.Round(time.Second))
		}
		inUse := call == "delete" && target == strconv.FormatUint(l.id, 10) && !l.Away() && !l.replaceable
		if opened := s.of(operationsFact); inUse && !j.excused(lateDelete, j.lately(s.vm, opened) || s.vm.refused.After(opened) || l.hazard.After(s.of(inspectionFact))) {
			j.Fail("P6", "a paused worker's delete has reached %s, which is in use again", l)
		}
	}
}

// lately reports whether anything has disturbed the VM, or been made to fail, since t.
func (j *Judge) lately(vm *VM, t time.Time) bool { return vm.disturbed.After(t) || j.faulted.After(t) }

// troubled reports whether people have done more than start and stop the VM, or a call has failed.
func (j *Judge) troubled(vm *VM) bool {
	meddled := func(h *Hold) bool {
		return !h.moved.IsZero() || h.changed || !h.hazard.IsZero() || j.lostSnapshots(h.Life) || j.usurped(h.Life)
	}
	return j.anyCallFailed() || !vm.ordered.IsZero() || len(vm.past) > 1 || slices.ContainsFunc(vm.Holds, meddled)
}

func (j *Judge) anyCallFailed() bool {
	return !j.faulted.IsZero() || slices.ContainsFunc(j.VMs, func(vm *VM) bool { return !vm.refused.IsZero() }) ||
		slices.ContainsFunc(j.cloud.Operations(), func(op simulator.Operation) bool {
			return op.User == j.Worker && op.Error != nil && op.OperationType != "setLabels"
		})
}

// lostSnapshots reports whether a person has deleted one of a disk's snapshots, or had it deleted.
func (j *Judge) lostSnapshots(l *Life) bool {
	return slices.ContainsFunc(j.Copies, func(c *Copy) bool {
		return c.Life == l && (c.condemned || c.recovered || len(j.byOthers(time.Time{}, c.id, "delete")) > 0)
	})
}
