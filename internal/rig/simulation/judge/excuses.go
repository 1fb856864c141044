package judge

import "time"

// Excuse is a reason for which the judge lets a broken rule pass. docs/safety.md lists each by its name.
type Excuse struct{ Group, Name string }

// Excuses holds them all.
var Excuses []Excuse

const (
	inTheWindow   = "excused: in the window"
	afterRollback = "excused: after the ledger was put back"
	afterForfeit  = "excused: after a forfeit"
	otherwise     = "excused: otherwise"
)

func declare(group, name string) Excuse {
	Excuses = append(Excuses, Excuse{group, name})
	return Excuse{group, name}
}

var (
	startedBeforeDetach  = declare(inTheWindow, "Someone starts the VM just before diskpark detaches a disk")
	attachedBeforeDetach = declare(inTheWindow, "Someone attaches another disk just before diskpark detaches one")
	sharedBeforeDetach   = declare(inTheWindow, "Another VM gets the disk read-only just before diskpark detaches it")
	snapshotBeforeDelete = declare(inTheWindow, "Someone deletes the snapshot just before diskpark deletes the disk")
	usedBeforeDelete     = declare(inTheWindow, "Someone uses the disk elsewhere, or replaces it, just before diskpark deletes it")
	changedBeforeDelete  = declare(inTheWindow, "Someone resizes the disk or changes its labels just before diskpark deletes it")
	hazardBeforeDelete   = declare(inTheWindow, "The disk gets an IAM policy, a tag or an instant snapshot just before diskpark deletes it")
	labelledBeforePark   = declare(inTheWindow, "Someone forbids parking with a label, or deletes the VM, just before a detach or a delete")
	pausedBeforeCall     = declare(inTheWindow, "Someone pauses diskpark just before a detach, a delete or a prune")
	goneBeforePrune      = declare(inTheWindow, "The disk or its latest snapshot is removed just before diskpark prunes an older snapshot")
	movedBeforeSnapshot  = declare(inTheWindow, "Someone moves or replaces the disk just before diskpark takes its snapshot")
	movedBeforeAttach    = declare(inTheWindow, "Someone moves or replaces the disk just before diskpark attaches it")
	copiedBeforeRestore  = declare(inTheWindow, "Someone attaches a copy in a parked disk's place just before diskpark restores the disk")
	startedBeforeAttach  = declare(inTheWindow, "Someone starts the VM or deletes a disk just before diskpark attaches one disk of a set")
	crossedPower         = declare(inTheWindow, "Someone starts or stops the VM just before diskpark does the opposite")
	lateDetach           = declare(inTheWindow, "A stalled worker's detach arrives after the VM has started")
	lateDelete           = declare(inTheWindow, "A stalled worker's delete arrives after the disk has been attached again")
	lateRestore          = declare(inTheWindow, "A stalled worker's restore arrives after the disk has been parked again")
	lateStart            = declare(inTheWindow, "A stalled worker's start arrives while or after the disks are parked again")

	forgottenDisk     = declare(afterRollback, "diskpark does not bring back a disk that it had detached or parked")
	forgottenDetach   = declare(afterRollback, "diskpark attaches a disk again that its owner had detached")
	forgottenLatest   = declare(afterRollback, "diskpark restores an older snapshot, because the latest is gone too")
	forgottenLoss     = declare(afterRollback, "diskpark does not report a loss, because it has no record of the snapshot")
	forgottenRestore  = declare(afterRollback, "A disk whose restore failed, or the temporary disk of a rehearsal, is left behind")
	forgottenWait     = declare(afterRollback, "A disk is parked too early, or is not parked")
	forgottenRequest  = declare(afterRollback, "A request is dropped, or a VM is restarted a second time")
	forgottenRetained = declare(afterRollback, "Too many or too few snapshots are kept")
	forgottenCure     = declare(afterRollback, "diskpark reports a problem that is over, or that never existed")

	forfeitRestored = declare(afterForfeit, "The disk is restored from an older snapshot")
	forfeitAttached = declare(afterForfeit, "The disk is attached without the usual checks")
	forfeitMissing  = declare(afterForfeit, "The VM is left without the disk, whether it runs or not")
	forfeitUnknown  = declare(afterForfeit, "diskpark does not report that the disk's owner has deleted it")
	forfeitPruned   = declare(afterForfeit, "A snapshot of the disk is pruned")

	outOfOrder      = declare(otherwise, "After trouble, disks are detached or attached in the wrong order")
	setSplit        = declare(otherwise, "Within eight minutes of trouble, a disk is detached before the rest of its set is ready")
	latePermit      = declare(otherwise, "After trouble, more VMs are first parked in one hour than the brake allows")
	secondSnapshot  = declare(otherwise, "After trouble, a disk that has not changed gets a second snapshot")
	fewerKept       = declare(otherwise, "After someone deleted a snapshot, fewer are left than diskpark-keep asks for")
	otherRetention  = declare(otherwise, "After trouble, a snapshot is kept despite diskpark-keep=0")
	noArchive       = declare(otherwise, "After the VM refused a disk, its snapshot is not the archive that the labels ask for")
	alteredSettings = declare(otherwise, "A disk has different settings, after a person created, changed or deleted it while it was off its VM")
	unseenStandIn   = declare(otherwise, "A disk still counts as parked although a copy has been attached in its place and removed again")
	unseenHandBack  = declare(otherwise, "A disk still counts as detached or parked although a person has attached it to its VM and removed it again")
	unprovenReturn  = declare(otherwise, "diskpark takes a disk that a person has brought back from another VM for a different disk")
	unstampedRun    = declare(otherwise, "A disk that will not be deleted gets no snapshot after a run that left no timestamp")
	inDoubt         = declare(otherwise, "diskpark reports that a parked disk may have been used, although it was not")
	sameMillisecond = declare(otherwise, "A start and a stop are requested in the same millisecond")
	mistakenRefusal = declare(otherwise, "diskpark carries out a start that was refused for a reason other than parking")
	blindRetries    = declare(otherwise, "diskpark keeps trying to attach a disk, because only trying shows whether it can")
	waitsForPerson  = declare(otherwise, "A disk or a request waits because of a problem that diskpark has correctly reported")
)

// excused counts the excuse if it applies. It is asked last, once a rule is known to be broken.
func (j *Judge) excused(e Excuse, applies bool) bool {
	if applies {
		j.clerk.Count(e.Group, e.Name)
		j.clerk.Tell("%s: %s", e.Group, e.Name)
		if e.Group == inTheWindow {
			j.faulted = time.Now() // What came through it is trouble for diskpark in its turn.
		}
	}
	return applies
}
