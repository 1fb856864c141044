package decide

import (
	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/resource"
)

// existing includes the detached disks that an operator is replacing. Any other is put back before these rules are reached.
const existing = track.Attached | track.Detached

// diskRules are tried in order, each on the disks in its places, and the first that applies decides.
// Each may rely on those above it not applying. Those that hold back come before those that detach or delete.
var diskRules = []struct {
	name   string
	places track.Place
	apply  func(scene, *track.Disk) (Step, bool)
}{
	{"awaitCall", track.Anywhere, awaitCall},
	{"recoverSnapshot", track.Absent | track.Orphaned, recoverSnapshot},
	{"keepOrphan", track.Orphaned, keepOrphan},

	{"reportLostSnapshot", track.Absent, reportLostSnapshot},
	{"reportNameTaken", track.Absent, reportNameTaken},
	{"reportDeviceTaken", track.Parked | track.Detached, reportDeviceTaken},
	{"awaitRestore", track.Absent, awaitRestore},
	{"awaitList", track.Absent, awaitList},
	{"reportUnseenWrites", track.Absent, reportUnseenWrites},
	{"reportCarriedOn", track.Parked, reportCarriedOn},
	{"removeFailedRestore", track.Absent, removeFailedRestore},
	{"stayParked", track.Absent, stayParked},
	{"restore", track.Absent, restore},

	{"deleteDetached", track.Detached, deleteDetached},
	{"discardUnused", track.Detached, discardUnused},
	{"putBack", track.Detached, putBack},

	{"leaveAlone", track.Attached, leaveAlone},
	{"awaitSnapshot", existing, awaitSnapshot},
	{"takeSnapshot", existing, takeSnapshot},
	{"snapshotAsArchive", track.Attached, snapshotAsArchive},
	{"holdBack", existing, holdBack},
	{"keepUnpaid", track.Attached, keepUnpaid},
	{"waitOutDelay", existing, waitOutDelay},
	{"awaitScheduledStart", track.Attached, awaitScheduledStart},
	{"awaitSet", track.Attached, awaitSet},
	{"brakeFirstPark", track.Attached, brakeFirstPark},
	{"refreshSnapshot", existing, refreshSnapshot},
	{"detach", existing, detach},
}

func chooseStep(s scene, d *track.Disk, applied func(string)) Step {
	misses := s.Facts.Misses()
	for _, rule := range diskRules {
		if !d.In(rule.places) {
			continue
		}
		step, applies := rule.apply(s, d)
		if s.Facts.Misses() > misses {
			break
		}
		if applies {
			applied(rule.name)
			return backOff(s.Now, &d.Calls, step)
		}
	}
	return Step{}
}

var stateDuring = map[resource.Verb]DiskState{
	resource.Detach: DiskDetaching, resource.Delete: DiskDeleting, resource.Restore: DiskRestoring, resource.Attach: DiskAttaching,
}

func awaitCall(_ scene, d *track.Disk) (Step, bool) {
	for _, c := range d.Running {
		if state, moves := stateDuring[c.Verb]; moves {
			return Step{State: state, Verb: c.Verb, Deferred: true, Reason: "the " + string(c.Verb) + " is in progress"}, true
		}
	}
	return Step{}, false
}

func keepOrphan(s scene, d *track.Disk) (Step, bool) {
	step := Step{State: DiskOrphaned, Reason: "its VM was deleted; its snapshots are kept"}
	switch {
	case d.HasFailedRestore() && d.LiveLatest() != nil:
		return removeFailedRestore(s, d)
	case !d.Sought.IsZero():
		step.Reason, step.Until = "the snapshot that was its only copy has been deleted, and may still appear in the recycle bin", track.SoughtUntil(d)
	case d.IsOffVM():
		step.Reason = "its VM was deleted; the detached disk and its snapshots are kept"
	case d.VMID == s.Record.VMID:
		step.Reason = "it no longer belongs to this VM; its snapshots are kept"
	}
	return step, true
}

// mustFinish reports whether a call that a paused worker may yet send should be
// sent now, wanted or not: under the same request ID, the late one then does nothing.
func mustFinish(d *track.Disk, verb resource.Verb) bool {
	intent := d.Unsent(verb, d.Latest.Snapshot)
	// A failure whose back-off had ended before the call was decided says nothing about this call.
	return intent != nil && (!keepsFailing(d, verb) || !intent.At.Before(d.Failing(verb).RetryAt))
}

// keepsFailing is about that very call, and not about another whose failure holds it back.
func keepsFailing(d *track.Disk, verb resource.Verb) bool {
	failure := d.Failing(verb)
	return failure != nil && failure.Verb == verb
}

func blocked(state DiskState, code advice.Code, reason string, next advice.Step) Step {
	return Step{State: state, Reason: reason, Problem: advice.Problem{Code: code, Reason: reason, Next: next}}
}

// awaitRebuild applies while the ledger lacks a snapshot that may be newer than those that it has (P2).
func awaitRebuild(s scene, state DiskState) (Step, bool) {
	problem := s.LedgerProblem()
	return Step{State: state, Reason: "diskpark does not touch it while the ledger is out of date", Problem: problem}, problem.Exists()
}
