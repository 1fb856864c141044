package judge

import (
	"path"
	"slices"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// This file decides which disk a new one is: the one whose snapshot it was made from, or a copy of that.

// learnOfRestore decides whether a disk that was made from a snapshot carries on the life of that snapshot's disk.
// The VM is the one that diskpark made it for, and nil if a person made it.
func (j *Judge) learnOfRestore(from *Copy, made *simulator.Disk, vm *VM) {
	own := vm != nil
	for _, l := range j.Lives {
		// An operator who names a snapshot of an earlier disk of this name sets aside the one that is parked.
		l.replaceable = l.replaceable || own && from.named && l != from.Life && l.Link == made.SelfLink && l.id == 0 && l.on(vm).owed()
		// An operator's second replacement brings back what the first set aside, or a disk that was only ever in the way.
		if own && (from.Life.replaced || from.Life.replaceable && len(from.Life.holds) == 0) && l.Link == made.SelfLink && l.id == 0 && l.Away() && l.replaceable {
			from.Life = l
		}
	}
	l := from.Life
	if own && l.id != 0 && l.Link != made.SelfLink {
		h := l.on(vm)
		if l = j.branch(h); h.Attached() { // What a person has attached in its place is another disk after all.
			h.place = away
			from.Life, l.data = l, from.data
			j.byDisk[h.Disk().ID].on(vm).attach(h.Attachment)
		}
	}
	if l.id == 0 && (own || l.Link == made.SelfLink && j.bestLeft(l, from)) {
		if own && from.diskparks() && !from.VM.Exists() && !l.on(vm).owed() {
			j.fork(l, from.VM) // It is an orphan, and a later VM may have the name.
		} else if own && (from.named || l.Link != made.SelfLink) {
			j.fork(l, vm)
		}
		from.lastOfSettings = from.lastOfSettings || !own && settingsOf(made) != settingsOf(l.Disk())
		j.setAside(l, from.data)
		j.embody(l, made)
		l.altered = l.altered || !own
	}
}

// outdone reports whether diskpark has a newer snapshot of the same disk.
func (j *Judge) outdone(c *Copy) bool {
	return slices.ContainsFunc(j.copiesOf(c.Life), func(o *Copy) bool { return o.issued.After(c.issued) })
}

// bestLeft reports whether a snapshot is a disk's newest, and has its last write. An owner who has destroyed that may settle for the newest that is left.
func (j *Judge) bestLeft(l *Life, c *Copy) bool {
	return !j.outdone(c) && (c.data == l.data || l.Away())
}

// learnOfPurpose goes by where a disk that a person made from a snapshot is first attached. On another VM
// it is a copy, whatever its name. In a parked disk's place it is that disk, whatever its name, if the snapshot was the latest.
func (j *Judge) learnOfPurpose(e simulator.Effect) {
	l, vm := j.lifeOf(e.Disk), j.vmOf(e.VM)
	from := l.source
	if l.source = nil; from == nil || e.Principal == j.Worker {
		return
	}
	h := from.Life.on(vm)
	inItsPlace := h.owed() && h.Attachment.DeviceName == e.Attachment.DeviceName
	if inItsPlace && from.Life != l && j.settledFor(h, from) {
		j.branch(h).data = from.data
	}
	switch {
	case from.Life == l && !h.owed():
		j.fork(l, vm)
	case inItsPlace && h.id == 0 && !j.restoring(h.Life) && j.isLatest(h, from):
		j.fork(h.Life, vm)
		j.setAside(h.Life, from.data)
		l.id, l.data = 0, ""
		from.lastOfSettings = from.lastOfSettings || settingsOf(e.Disk) != settingsOf(h.Disk())
		j.embody(h.Life, e.Disk)
		h.altered = true
	}
}

// isLatest reports whether a snapshot is the one that the disk is to come back from on this VM.
func (j *Judge) isLatest(h *Hold, c *Copy) bool {
	if h.chosen != nil && h.chosen.VM == h.VM {
		return c == h.chosen
	}
	return j.lastCopyFor(h) == c && j.bestLeft(h.Life, c)
}

// settledFor reports whether a copy of this snapshot is the disk as it last was on this VM, and another VM has parked the disk itself since.
func (j *Judge) settledFor(h *Hold, from *Copy) bool {
	return j.lastCopyFor(h) == from && slices.ContainsFunc(j.Copies, func(c *Copy) bool {
		return c.Life == h.Life && c.diskparks() && c.VM != h.VM && c.requested.After(h.since) && h.deleted.After(c.requested)
	})
}

// restoring reports whether a disk is being made from a snapshot under the name of one that is gone.
func (j *Judge) restoring(l *Life) bool {
	disk, exists := j.cloud.Disk(l.Link)
	return exists && j.byDisk[disk.ID] == nil && disk.SourceSnapshotID != 0
}

// fork makes two disks of one that has been restored for a VM, although it is owed to another.
// A VM that has been deleted has no claim on a disk that has gone on from it.
func (j *Judge) fork(l *Life, vm *VM) {
	for _, h := range slices.Clone(l.holds) {
		if h.VM != vm && h.owed() && (h.VM.Exists() || !h.passedOn()) {
			j.branch(h)
		}
	}
}

// branch gives a VM's place, and its snapshots, a disk of their own that has yet to be made.
func (j *Judge) branch(h *Hold) *Life {
	l, twin := h.Life, *h.Life
	twin.id, twin.past, twin.holds = 0, slices.Clone(l.past), []*Hold{h}
	h.Life, j.Lives = &twin, append(j.Lives, &twin)
	l.holds = slices.DeleteFunc(l.holds, func(o *Hold) bool { return o == h })
	for _, c := range j.Copies {
		if c.Life == l && c.VM == h.VM {
			c.Life = &twin
		}
	}
	return &twin
}

// lookForStandIns runs before each change as well as after it, since a restore can fail without one.
func (j *Judge) lookForStandIns() {
	for _, l := range j.Lives {
		if l.id == 0 && l.Away() && !j.restoring(l) {
			j.learnOfStandIn(l)
		}
	}
}

// learnOfStandIn takes a disk that is gone. If a person has attached a copy in its place,
// of its last write or of what an operator has chosen, that is the disk now.
func (j *Judge) learnOfStandIn(l *Life) {
	for _, h := range l.holds {
		for i, o := range h.VM.Holds {
			source := slices.IndexFunc(j.Copies, func(c *Copy) bool {
				return c.id == o.Disk().SourceSnapshotID && c.Life == l && (o.Link == l.Link && j.bestLeft(l, c) || j.isLatest(h, c) || j.settledFor(h, c))
			})
			if !h.owed() || h.released || !o.Attached() || o.Attachment.DeviceName != h.Attachment.DeviceName && o.Link != l.Link || source < 0 {
				continue
			}
			j.fork(l, h.VM)
			j.setAside(l, j.Copies[source].data)
			j.Copies[source].lastOfSettings = j.Copies[source].lastOfSettings || settingsOf(o.Disk()) != settingsOf(l.Disk())
			for _, c := range j.Copies {
				if c.Life == o.Life {
					c.Life = l
				}
			}
			j.embody(l, o.Disk())
			l.data, l.altered, l.moved = o.data, true, o.moved
			h.attach(o.Attachment)
			for _, sharer := range o.holds {
				if sharer != o {
					sharer.Life, l.holds = l, append(l.holds, sharer)
				}
			}
			o.id, o.data, h.VM.Holds = 0, "", slices.Delete(h.VM.Holds, i, i+1)
			return
		}
	}
}

// stoodIn reports whether a copy that a person attached in a parked disk's place has left the VM again
// with no trace for diskpark to go by: the VM has not run with it, and no snapshot has been taken of it.
func (j *Judge) stoodIn(h *Hold) bool {
	disk, from := h.Disk(), j.lastCopyFor(h)
	byHand := h.handedBack || disk.SelfLink != from.link
	return byHand && h.place == dropped && from.diskparks() && disk.SourceSnapshotID == from.id && h.ranWith.Before(disk.CreationTimestamp.Time)
}

// missStandIn is called once diskpark shows that it has missed such a copy. The disk has then been parked all along.
func (j *Judge) missStandIn(h *Hold) {
	from, standIn := j.lastCopyFor(h), h.Life
	parked := j.branch(h)
	j.movePast(standIn, parked)
	parked.data, parked.Name, parked.Link, h.place = from.data, path.Base(from.link), from.link, away
	if h.VM.lastStarted.After(h.since) {
		h.VM.bareBoots = append(h.VM.bareBoots, h.VM.lastStarted)
	}
}

// movePast takes a copy that has turned out to be a disk of its own. The snapshots and the places on
// other VMs that date from before it was made are the original's.
func (j *Judge) movePast(standIn, original *Life) {
	for _, c := range j.Copies {
		if c.Life == standIn && c.disk != standIn.Disk().ID {
			c.Life = original
		}
	}
	made := standIn.Disk().CreationTimestamp.Time
	for _, h := range slices.Clone(standIn.holds) {
		switch {
		case h.since.Before(made):
			standIn.holds = slices.DeleteFunc(standIn.holds, func(o *Hold) bool { return o == h })
			h.Life, original.holds = original, append(original.holds, h)
		case h.earlier[0].at.Before(made): // This VM has had both disks.
			was := &Hold{Life: original, VM: h.VM, since: made, forgotten: h.forgotten}
			was.earlier, h.earlier = h.earlier.cut(made)
			was.Attachment = was.earlier.now()
			original.holds, h.VM.Holds = append(original.holds, was), append(h.VM.Holds, was)
		}
	}
}

// missedStandIns calls missStandIn for each of a VM's disks that a copy stood in for, and reports whether there was one.
func (j *Judge) missedStandIns(vm *VM) (missed bool) {
	for _, h := range vm.Holds {
		if j.excused(unseenStandIn, j.stoodIn(h)) {
			j.missStandIn(h)
			missed = true
		}
	}
	return missed
}

// overtaken reports whether a restore was so long on its way that a disk of its name has been made and given a newer snapshot meanwhile.
// What it makes is then a stranger that takes the name.
func (j *Judge) overtaken(from *Copy, made *simulator.Disk, s Sight) bool {
	return slices.ContainsFunc(j.Copies, func(c *Copy) bool {
		return c != from && c.diskparks() && (c.Life == from.Life || c.VM == s.vm) && c.link == made.SelfLink &&
			c.issued.After(s.Issued) && c.Life.made.After(s.Issued)
	})
}

// learnOfChoice takes a snapshot that an operator has named. If a person has made a disk from it
// under the name of the one that is gone, and has attached it nowhere, that is the disk now.
func (j *Judge) learnOfChoice(from *Copy, vm *VM) {
	for _, o := range slices.Clone(j.Lives) {
		if from.Life.id == 0 && o.id != 0 && o.source == from && o.Link == from.Life.Link {
			o.id, o.data = 0, ""
			j.learnOfRestore(from, o.Disk(), vm)
			from.Life.altered, from.Life.moved = true, o.moved
		}
	}
}

// setAside keeps watch over the last write of a disk that goes back to older data.
func (j *Judge) setAside(l *Life, older string) {
	replaced := &Life{Name: l.Name, data: l.data, past: l.past, replaced: true}
	for _, c := range j.copiesOf(l) {
		if c.data == l.data && c.data != older {
			c.Life = replaced
		}
	}
}
