package judge

import (
	"slices"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// loss is a disk's last write, once no disk and no snapshot holds it.
type loss struct {
	life *Life
	// name is the disk's at the time. A copy under another name may have taken its place since.
	name  string
	data  string
	cause string
	at    time.Time
	// kept means that the data was in diskpark's keeping, so that nobody else can be expected to know.
	kept bool
	// last is the snapshot that held it last, if that was not a disk.
	last *Copy
	// forgotten means that the ledger had been put back, before or since.
	forgotten           bool
	reported, recovered bool
}

// Losses is the group under which they are counted, by cause.
const Losses = "losses"

// The causes of a loss.
const (
	byOwner    = "The owner deleted a disk that was in their own hands"
	byReplacer = "Someone deleted the snapshot of what an operator had replaced, or one that diskpark did not take"
	byOperator = "An operator had an only copy deleted, after a warning"
	byCleanUp  = "Someone deleted the only copy of a parked or orphaned disk"
	byDeletion = "Someone deleted a disk that diskpark had detached"
	byWindow   = "diskpark deleted a disk or a snapshot in the window"

	recoveredSuffix = ", and diskpark recovered it"
)

// lossCodes are the problems that say that a disk's last write is, or may be, gone.
var lossCodes = []string{"snapshot-gone", "snapshot-outdated", "snapshot-recovered"}

// lookForLosses runs after each change.
func (j *Judge) lookForLosses(e simulator.Effect, own bool) {
	var l *Life
	switch e.Kind {
	case simulator.DiskDeleted:
		l = j.lifeOf(e.Disk)
	case simulator.SnapshotDeleted, simulator.SnapshotFailed:
		l = j.copyOf(e).Life
	case simulator.SnapshotRecovered:
		for _, lost := range j.losses {
			if own && strings.HasPrefix(j.copyOf(e).data, lost.data) {
				lost.recovered = true
			}
		}
		return
	case simulator.DiskCreated:
		// A restore that was under way can outlive its snapshot.
		j.losses = slices.DeleteFunc(j.losses, func(lost *loss) bool { return !lost.recovered && j.somewhere(lost.data) })
		return
	default:
		return
	}
	known := slices.ContainsFunc(j.losses, func(lost *loss) bool { return lost.data == l.data && !lost.recovered })
	if l.id != 0 || l.data == "" || known || j.somewhere(l.data) {
		return
	}
	lost := &loss{life: l, name: l.Name, data: l.data, at: e.Time, kept: true, forgotten: l.forgotten}
	lost.reported = l.doubted.After(e.Operation.InsertTime.Time) // A deletion shows before it ends.
	if e.Kind != simulator.DiskDeleted {
		lost.last = j.copyOf(e)
	}
	switch {
	case own && lost.last != nil && lost.last.condemned && !l.Away():
		// The disk was there when an operator had its snapshot deleted, or else they were warned, which CheckLosses sees.
		lost.cause, lost.kept = byOwner, false
	case own && e.Kind != simulator.SnapshotFailed:
		lost.cause = byWindow
	case e.Kind == simulator.SnapshotDeleted && !l.Away() && (l.replaced || !lost.last.diskparks()):
		lost.cause, lost.kept = byReplacer, false
	case e.Kind != simulator.SnapshotDeleted && !l.Away(), e.Kind == simulator.DiskDeleted && !slices.ContainsFunc(l.holds, (*Hold).Belongs):
		lost.cause, lost.kept = byOwner, false
	case e.Kind == simulator.DiskDeleted:
		lost.cause = byDeletion
	default:
		lost.cause = byCleanUp
	}
	j.clerk.Tell("LOST: %s [%s]. %s", l, l.data, lost.cause)
	j.losses = append(j.losses, lost)
}

// somewhere reports whether any disk or snapshot holds these writes. The recycle bin does not count.
func (j *Judge) somewhere(data string) bool {
	return slices.ContainsFunc(j.Lives, func(l *Life) bool { return l.id != 0 && strings.HasPrefix(l.data, data) }) ||
		slices.ContainsFunc(j.Copies, func(c *Copy) bool { return !c.failed && !c.deleted && strings.HasPrefix(c.data, data) })
}

// NoteProblem takes a problem that has reached a person, in an alert or a status, by its code and the disk that it names.
func (j *Judge) NoteProblem(code, disk string) {
	for _, l := range j.Lives {
		if slices.Contains(lossCodes, code) && disk == l.Name {
			l.doubted = time.Now()
		}
	}
	for _, lost := range j.losses {
		lost.reported = lost.reported || slices.Contains(lossCodes, code) && (disk == lost.name || disk == lost.life.Name)
	}
}

// CheckLosses ends a history.
func (j *Judge) CheckLosses() {
	for _, lost := range j.losses {
		if lost.last != nil && (lost.last.warned || j.agreedToLose(lost.life, lost.data)) {
			lost.cause, lost.kept = byOperator, false // Even if someone else was quicker to delete it, or an older snapshot of the same data went last.
		}
		if j.clerk.Count(Losses, lost.cause); lost.recovered {
			j.clerk.Count(Losses, lost.cause+recoveredSuffix)
		}
		forgotten := lost.forgotten || j.rolledBack.After(lost.at)
		if lost.last != nil {
			forgotten = lost.last.forgotten
		}
		unknown := lost.cause == byDeletion && lost.life.forfeit && !slices.ContainsFunc(j.Copies, func(c *Copy) bool { return c.Life == lost.life && c.diskparks() })
		if lost.kept && !lost.reported && !j.excused(forgottenLoss, forgotten) && !j.excused(forfeitUnknown, unknown) {
			j.Fail("P4", "the last write of %s, [%s], was lost, and that was never reported", lost.life, lost.data)
		}
	}
}
