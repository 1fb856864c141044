package judge

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// Status is what diskpark status and diskpark plan show under one name.
type Status struct {
	Name string
	// Code is that of the problem, and empty if there is none. Advised means that it comes with a next step.
	Code    string
	Advised bool
	// Planned means that the plan is not empty.
	Planned bool
}

// site is all that a status answers for: the VM that has the name, and the deleted ones that had it.
type site struct {
	*Judge
	vm      *VM
	deleted bool
	holds   []*Hold
}

func (j *Judge) siteOf(name string) site {
	s := site{Judge: j, vm: j.named(name, time.Now())}
	for _, vm := range j.VMs {
		if vm.Exists() && vm.Name == name || !vm.Exists() && vm.calledSince(name, time.Time{}) {
			s.holds, s.deleted = append(s.holds, vm.Holds...), s.deleted || !vm.Exists()
		}
	}
	return s
}

func (s site) withoutHandBacks() site {
	s.holds = slices.Clone(s.holds)
	for i, h := range s.holds {
		s.holds[i] = h.withoutHandBack()
	}
	return s
}

func (s site) anyDisk(match func(*Hold) bool) bool { return slices.ContainsFunc(s.holds, match) }

func (s site) frozen() bool {
	return unreadable(s.vm.past.now()) || s.anyDisk(func(h *Hold) bool { return s.termsNow(h).frozen })
}

// conflicted reports whether another disk has the name or the place of one that is away, or another VM has the disk.
func (s site) conflicted() bool {
	return s.anyDisk(func(h *Hold) bool {
		disk, exists := s.cloud.Disk(h.Link)
		rival := s.anyDisk(func(o *Hold) bool { return o.Attached() && o.Attachment.DeviceName == h.Attachment.DeviceName })
		return (h.owed() || h.forfeit) && (rival || h.passedOn() || exists && (disk.ID != h.id || len(disk.Users) > 0 || h.forfeit || s.othersSource(h) != nil)) ||
			exists && h.altered && !h.moved.IsZero()
	})
}

// bereft reports whether a disk that is gone has no snapshot of its last write, or has lost its newest.
func (s site) bereft() bool {
	return s.anyDisk(func(h *Hold) bool {
		lostNewest := slices.ContainsFunc(s.Copies, func(c *Copy) bool {
			return c.Life == h.Life && c.diskparks() && (c.data == h.data || c.named) && c.deleted
		})
		// An older copy that a person makes or attaches does not make up for a loss.
		stillLost := (h.handedBack || h.owed()) && slices.ContainsFunc(s.losses, func(lost *loss) bool { return lost.life == h.Life && lost.kept && !lost.recovered })
		return stillLost || h.id == 0 && (h.owed() || h.altered) && (!s.saved(h.Life) || h.altered || lostNewest || h.passedOn()) ||
			(h.passedOn() || (h.owed() || h.handedBack) && h.altered) && s.lastCopyFor(h).deleted
	})
}

// mayHaveBeenLent reports whether, while this disk lay detached, a person gave a disk to a VM that then lost one. Operations do not say which.
func (j *Judge) mayHaveBeenLent(h *Hold) bool {
	gone := h.id == 0 || h.source != nil // A copy that a person has made of its snapshot would lack the same writes.
	return h.owed() && gone && slices.ContainsFunc(j.cloud.Operations(), func(op simulator.Operation) bool {
		return typeOf(op) == "attachDisk" && op.User != j.Worker && op.EndTime.After(h.since.Add(-time.Minute-MaxSkew)) && op.InsertTime.Before(h.deleted) &&
			slices.ContainsFunc(j.cloud.Operations(), func(next simulator.Operation) bool {
				return next.TargetID == op.TargetID && next.InsertTime.After(op.InsertTime.Time) && (typeOf(next) == "detachDisk" || typeOf(next) == "delete")
			})
	})
}

// copied reports whether the name of a parked disk has been given to another that was made from a snapshot.
func (s site) copied(h *Hold) bool {
	return h.owed() && slices.ContainsFunc(s.Lives, func(o *Life) bool { return o != h.Life && o.Link == h.Link && o.past[0].value.SourceSnapshotID != 0 })
}

// parkedElsewhere reports whether diskpark has a snapshot for another VM of a disk with this one's name and another ID.
func (s site) parkedElsewhere(h *Hold) bool {
	return slices.ContainsFunc(s.Copies, func(c *Copy) bool {
		return c.Ready && c.diskparks() && c.VM != h.VM && c.link == h.Link && c.disk != s.lastCopyFor(h).disk
	})
}

// backWithoutProof reports whether a person has handed back a disk that was restored from another VM's snapshot, and that snapshot is gone.
func (s site) backWithoutProof(h *Hold) bool {
	source := s.othersSource(h)
	return h.handedBack && source != nil && source.deleted
}

// othersSource returns the snapshot that the disk was made from, if diskpark took it for another VM after its last one for this VM, or nil.
func (s site) othersSource(h *Hold) *Copy {
	for _, c := range s.Copies {
		if c.id == h.Disk().SourceSnapshotID && c.diskparks() && c.VM != h.VM && c.issued.After(s.lastCopyFor(h).issued) {
			return c
		}
	}
	return nil
}

// stuck reports whether something has happened that only a person can put right.
func (s site) stuck() bool {
	return s.conflicted() || s.bereft() || s.anyDisk(s.mayHaveBeenLent) || s.anyDisk(s.copied) || s.anyDisk(s.backWithoutProof) || s.deleted || !s.rolledBack.IsZero() || s.keepsFailedDisk()
}

func (s site) keepsFailedDisk() bool {
	return s.frozen() && slices.ContainsFunc(s.cloud.Disks(), func(d simulator.Disk) bool { return d.Status == "FAILED" })
}

// accepts reports whether a problem is true, or looks so to someone who has missed a disk that came and went.
func (s site) accepts(code string) bool {
	return s.justifies(code) || s.excused(unseenHandBack, s.withoutHandBacks().justifies(code)) || s.missedStandIns(s.vm) && s.justifies(code)
}

// justifies reports whether a problem with this code is true.
func (s site) justifies(code string) bool {
	forgotten := func() bool { return s.excused(forgottenCure, !s.rolledBack.IsZero()) }
	switch code {
	case "orphaned":
		return s.deleted
	case "label-unreadable":
		return s.frozen()
	case "ledger-outdated":
		return !s.rolledBack.IsZero()
	case "name-taken", "device-taken", "disk-in-use":
		return s.conflicted() || code == "name-taken" && s.excused(unprovenReturn, s.anyDisk(s.backWithoutProof)) || forgotten()
	case "name-shared":
		return s.anyDisk(func(h *Hold) bool { return h.owed() && s.parkedElsewhere(h) }) || forgotten()
	case "snapshot-recovered":
		return slices.ContainsFunc(s.Copies, func(c *Copy) bool { return c.recovered && s.anyDisk(func(h *Hold) bool { return h.Life == c.Life }) })
	case "snapshot-gone", "snapshot-outdated":
		return s.bereft() || code == "snapshot-outdated" && s.excused(inDoubt, s.anyDisk(s.mayHaveBeenLent)) || forgotten()
	case "verify-failed":
		return !s.faulted.IsZero() || s.bereft() || s.rationed()
	case "cannot-replace":
		return slices.ContainsFunc(s.Lives, func(l *Life) bool {
			t := s.termsNow(l.on(s.vm))
			return l.replaceable && (t.frozen || t.held || !l.hazard.IsZero() || l.on(s.vm).shared())
		})
	case "prune-failed":
		return s.Purges && s.NoBinAPI
	case "failed-disk-kept":
		return s.keepsFailedDisk()
	case "settings-changed":
		return s.anyDisk(func(h *Hold) bool { return h.altered }) || s.anyDisk(func(h *Hold) bool { return h.changed }) && forgotten()
	case "request-given-up":
		last, _ := s.lastWish(s.vm)
		if requests := s.requestsFor(s.vm); len(requests) > 0 && requests[len(requests)-1].at.Before(last.at) {
			last = requests[len(requests)-1] // A stop of a stopped VM comes later, and changes nothing.
		}
		heldUp := s.anyDisk(func(h *Hold) bool { return h.owed() && s.usurpedSince(h.Life, last.at) })
		return heldUp || s.stuck() || s.Bootless(s.vm) || s.lately(s.vm, last.at) || s.rationed()
	case "request-declined":
		return s.power(s.vm) == "SUSPENDED" && len(s.requestsFor(s.vm)) > 0
	case "start-failed":
		return s.Bootless(s.vm)
	}
	return false
}

// Bootless reports whether the VM has no boot disk that diskpark could give back.
func (j *Judge) Bootless(vm *VM) bool {
	return !slices.ContainsFunc(vm.Holds, func(h *Hold) bool {
		return h.Belongs() && h.Attachment.Boot && (!h.owed() || !h.forfeit && !j.givenUp(h) && !h.forgotten)
	})
}

// HeldUnseen reports whether a VM is owed a disk that a stopped VM has, although the disk's timestamps do not show that.
func (j *Judge) HeldUnseen() bool {
	return slices.ContainsFunc(j.Lives, func(l *Life) bool {
		if !l.Away() || !slices.ContainsFunc(l.holds, func(h *Hold) bool { return h.Attached() && j.power(h.VM) == "TERMINATED" }) {
			return false
		}
		disk, _ := j.cloud.Disk(l.Link)
		return !disk.LastAttachTimestamp.After(disk.LastDetachTimestamp.Time)
	})
}

// rationed reports whether the limit of six snapshots or restores an hour was met.
func (j *Judge) rationed() bool {
	return slices.ContainsFunc(j.cloud.Operations(), func(op simulator.Operation) bool {
		return op.Error != nil && op.Error.Errors[0].Code == simulator.ErrOperationRate.Code
	})
}
