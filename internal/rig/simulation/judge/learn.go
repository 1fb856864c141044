package judge

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// learn brings the truth up to date with a change.
func (j *Judge) learn(e simulator.Effect, own bool) {
	for _, vm := range j.VMs {
		for _, h := range vm.Holds {
			if vm.lastStarted.After(vm.lastRan) && h.Attached() && vm.everLabelled() {
				h.used, h.ranWith = e.Time, e.Time
			}
		}
	}
	switch e.Kind {
	case simulator.GuestWrote:
		j.lifeOf(e.Disk).data = e.Disk.Files[File]
		return
	case simulator.DiskChanged:
		l := j.lifeOf(e.Disk)
		l.past.add(e.Disk)
		l.changed, l.altered = true, l.altered || l.Away() && e.Disk.SourceSnapshotID != 0
	case simulator.DiskCreated, simulator.DiskAttached, simulator.DiskDetached, simulator.DiskDeleted:
		j.learnOfDisk(e, own)
	case simulator.SnapshotFixed, simulator.SnapshotReady, simulator.SnapshotFailed, simulator.SnapshotDeleted, simulator.SnapshotRecovered:
		j.learnOfSnapshot(e, own)
	default:
		if e.VM != nil {
			j.learnOfVM(e)
		}
	}
	if own {
		return
	}
	if e.VM != nil {
		j.vmOf(e.VM).NoteMeddling()
	}
	if e.Snapshot != nil {
		j.copyOf(e).Life.disturb()
	}
	for _, l := range j.Lives {
		if e.Disk != nil && l.Link == e.Disk.SelfLink {
			l.disturb()
		}
	}
}

func (l *Life) disturb() {
	for _, h := range l.holds {
		h.VM.NoteMeddling()
	}
}

func (j *Judge) learnOfSnapshot(e simulator.Effect, own bool) {
	c := j.copyOf(e)
	c.Ready, c.failed, c.deleted = e.Kind == simulator.SnapshotReady, e.Kind == simulator.SnapshotFailed, e.Kind == simulator.SnapshotDeleted
	if c.pruned = own && c.deleted; e.Kind == simulator.SnapshotRecovered {
		c.id, c.Name, c.Ready, c.recovered = e.Snapshot.ID, e.Snapshot.Name, true, true
	}
	if l := c.Life; e.Kind == simulator.SnapshotReady && c.issued.After(j.rolledBack) && c.data == l.data && c.diskparks() && l.on(c.VM).Attached() {
		l.forgotten, l.on(c.VM).forgotten = false, false
	}
}

func (j *Judge) learnOfDisk(e simulator.Effect, own bool) {
	if s := j.sightOf(e.Operation); e.Kind == simulator.DiskCreated && e.Snapshot != nil && (!own || !j.overtaken(j.copyOf(e), e.Disk, s)) {
		j.learnOfRestore(j.copyOf(e), e.Disk, s.vm)
	}
	if e.Kind == simulator.DiskAttached {
		j.learnOfPurpose(e)
	}
	l := j.lifeOf(e.Disk)
	if !own {
		l.moved = e.Time
	}
	if !own && e.Snapshot != nil {
		l.source = j.copyOf(e)
		l.changed = l.changed || settingsOf(e.Disk) != settingsOf(l.source.Life.past.at(l.source.requested))
	}
	for _, c := range j.Copies {
		switch {
		case own || e.VM == nil || c.Life != l || c.VM != j.vmOf(e.VM):
		case e.Kind == simulator.DiskDetached && c.leftWith == 0:
			c.leftWith = e.Disk.ID
		case e.Kind == simulator.DiskAttached && c.leftWith == e.Disk.ID:
			c.leftWith = 0
		}
	}
	switch e.Kind {
	case simulator.DiskAttached:
		h := j.holdIn(e)
		if h.handedBack = !own && (h.owed() || h.handedBack); h.owed() && !own {
			h.parkedAs, h.parkedSince = h.Attachment, h.since
		}
		h.attach(e.Attachment)
	case simulator.DiskDetached:
		h := j.holdIn(e)
		if h.place, h.since = dropped, e.Time; own {
			h.place = away
		}
		if own && e.VM.Status != "TERMINATED" {
			h.VM.bareBoots = append(h.VM.bareBoots, e.Time)
		}
	case simulator.DiskDeleted:
		l.id, l.deleted, l.altered = 0, e.Time, l.altered || !own
		for _, h := range l.holds {
			if last := j.lastCopyFor(h); !own && h.owed() && last.disk == e.Disk.ID {
				// Labels that were set after the snapshot went with the disk.
				disk := *l.Disk()
				disk.Labels = l.past.at(last.requested).Labels
				l.past.add(&disk)
			}
		}
		// A disk that came into being after its VM had been deleted was never off that VM.
		inKeeping := func(h *Hold) bool { return h.owed() && (h.VM.Exists() || h.VM.past[len(h.VM.past)-1].at.After(l.made)) }
		l.forfeit = l.forfeit || !j.saved(l) && !slices.ContainsFunc(l.holds, inKeeping)
	default:
	}
}

func (h *Hold) attach(a simulator.AttachedDisk) {
	h.earlier.add(a)
	h.released = false
	if h.Attachment, h.place, h.since = a, attached, time.Now(); !slices.Contains(h.holds, h) {
		h.holds, h.VM.Holds = append(h.holds, h), append(h.VM.Holds, h)
	}
}

func (j *Judge) learnOfVM(e simulator.Effect) {
	vm := j.vmOf(e.VM)
	switch e.Kind {
	case simulator.VMCreated:
		for _, h := range j.NoteVM(e.VM).Holds {
			h.moved = e.Time
		}
	case simulator.VMDeleted:
		for _, h := range vm.Holds {
			if h.Attached() {
				h.moved = e.Time // The deletion detaches it, which matters to any VM that shares it too.
				h.disturb()
			}
		}
		vm.past.add(nil)
	case simulator.VMChanged:
		vm.Name = e.VM.Name
		vm.past.add(e.VM)
	case simulator.VMStarted:
		vm.lastStarted, vm.crashed = e.Time, false
		for _, h := range vm.Holds {
			if h.id != 0 {
				h.chosen = nil
			}
		}
		if slices.ContainsFunc(vm.Holds, (*Hold).owed) {
			vm.bareBoots = append(vm.bareBoots, e.Time)
		}
	case simulator.VMStopped:
		vm.lastRan, vm.crashed = e.Time, typeOf(e.Operation) == "hostError"
		vm.unstamped = !e.VM.LastStopTimestamp.Equal(e.Time)
	default:
	}
}
