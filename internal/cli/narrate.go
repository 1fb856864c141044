package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/diskpark/diskpark/internal/console"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/decide"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// narrator shows the functions' work as it goes. It is the fleet's Observer.
type narrator struct {
	*console.Progress
	// vms share the display, if there are several.
	vms []fleet.VM
	// seen holds the notices and events that have been logged, or were history before the work began.
	seen map[string]bool
}

func (s *session) newNarrator(vms []fleet.VM) narrator {
	return narrator{s.Progress(), vms, map[string]bool{}}
}

func (n narrator) firstTime(key ...any) bool {
	seen := n.seen[fmt.Sprint(key...)]
	n.seen[fmt.Sprint(key...)] = true
	return !seen
}

func (n narrator) Notice(line string) {
	if n.firstTime(line) {
		n.Log("%s", line)
	}
}

func (n narrator) Update(before, v fleet.VM) {
	ref, was := v.Ref(), cmp.Or(before.VM, &resource.VM{})
	if n.firstTime(ref) {
		for _, e := range before.Record.History {
			n.firstTime(ref, e)
		}
	}
	for _, e := range v.Record.History {
		// The history can learn late of a start or a stop from before the work.
		old := (e.Kind == record.Started || e.Kind == record.Stopped) && (e.At.Before(was.LastStart) || e.At.Before(was.LastStop))
		if n.firstTime(ref, e) && !old && e.Kind != record.RequestClosed && e.Kind != record.Ordered {
			n.Log("%s: %s%s", n.subject(ref, e.Disk), describe(e), strings.TrimSuffix(" ("+formatSeconds(e.Seconds)+")", " ()"))
		}
	}
	if len(n.vms) > 1 {
		n.Show("Waiting for " + count(len(n.vms), "VM"))
	} else if v.Record.Lease.Held(v.Now) {
		n.Show(n.activities(v.Record)...)
	}
}

// doing says what each call on a disk is shown as.
var doing = map[resource.Verb]decide.DiskState{
	resource.TakeSnapshot: decide.DiskSnapshotting, resource.Detach: decide.DiskDetaching, resource.Delete: decide.DiskDeleting,
	resource.Restore: decide.DiskRestoring, resource.Attach: decide.DiskAttaching,
}

// activities goes by the calls that the workers have recorded.
func (n narrator) activities(r *record.Record) (all []string) {
	for _, d := range r.Disks {
		for _, intent := range d.Intents {
			if state, shown := doing[intent.Verb]; shown {
				all = append(all, n.subject(r.VM, d.Ref.Name)+": "+string(state))
			}
		}
		if d.Rehearsal.Open {
			all = append(all, n.subject(r.VM, d.Ref.Name)+": verifying")
		}
	}
	if state := resource.Power(r.Status.State); len(all) == 0 && (state == resource.Starting || state == resource.Stopping) {
		all = append(all, n.subject(r.VM, "")+": "+string(state))
	}
	return all
}

// subject names a disk, or else the VM, whose boot disk often has its name.
func (n narrator) subject(vm resource.VMRef, disk string) string {
	switch {
	case disk == "":
		return "VM " + fleet.NameAmong(vm, n.vms)
	case len(n.vms) > 1:
		return "disk " + disk + " of " + fleet.NameAmong(vm, n.vms)
	}
	return "disk " + disk
}

// describe puts an event in words.
func describe(e record.Event) string {
	what := cmp.Or(kindWords[e.Kind], strings.ReplaceAll(string(e.Kind), "-", " "))
	switch link := links[e.Kind]; {
	case e.Kind == record.Started && e.Detail == "start", e.Kind == record.Stopped && e.Detail == "stop", e.Kind == record.Detached:
		return what
	case e.Kind == record.RequestClosed:
		want, outcome, _ := strings.Cut(e.Detail, " ")
		outcome, why, explained := strings.Cut(outcome, ": ")
		if what = "request to " + want + ": " + cmp.Or(outcomeWords[record.Outcome(outcome)], outcome); explained {
			what += ", because " + why
		}
		return what
	case e.Kind == record.Ordered:
		if what = "asked diskpark to " + cmp.Or(orderWords[e.Detail], e.Detail); e.Detail == "restore" && e.Snapshot != "" {
			what += " from"
		}
		return strings.TrimSpace(what + " " + e.Snapshot)
	case e.Kind == record.Failed:
		// The detail is a sentence, or a verb and Compute Engine's error.
		if verb, message, found := strings.Cut(e.Detail, ": "); found && !strings.Contains(verb, " ") {
			return "the " + cmp.Or(stepWords[resource.Verb(verb)], verb) + " failed: " + message
		}
	case e.Snapshot != "":
		what += cmp.Or(link, " ") + e.Snapshot
	}
	if e.Detail != "" {
		what += ": " + e.Detail
	}
	return what
}

// The history stores short terms, which scripts rely on. These are the words for those that a person would not understand.
var (
	links     = map[record.Kind]string{record.Snapshotted: " to ", record.Parked: " in ", record.Restored: " from "}
	kindWords = map[record.Kind]string{
		record.Pruned: "deleted snapshot", record.DiskRemoved: "no longer belongs to the VM", record.VMDeleted: "the VM was deleted",
		record.SnapshotFound: "found snapshot", record.SnapshotMissing: "could not find snapshot", record.SnapshotRecovered: "recovered snapshot",
	}
	outcomeWords = map[record.Outcome]string{record.Void: "dropped", record.GivenUp: "given up"}
	orderWords   = map[string]string{
		"park": "park the VM now", "release": "release the VM", "verify": "run a test restore", "restore": "restore the disks",
		"move to any":                         "move the VM to any other zone",
		"accept orphaned snapshots no longer": "stop accepting the orphaned snapshots",
	}
	stepWords = map[resource.Verb]string{
		resource.Prune: "deletion of a snapshot", resource.Purge: "removal of a snapshot from the recycle bin", resource.Recover: "recovery of a snapshot",
		resource.Rehearse: "test restore", resource.Discard: "deletion of the test restore's temporary disk",
	}
)

// showOutcome prints how things stand, and any trouble that did not get in the way.
func (s *session) showOutcome(v fleet.VM, outcome string) {
	s.Say("%s %s.", v.Ref().Name, outcome)
	if status := v.Plan.Status; status.State == plan.Attention {
		s.Note("It needs attention: %s\nNext: %s", status.Reason, status.Next)
	}
}
