package judge

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// File is the one file on each disk. Every write adds to it, so older contents are a prefix of newer.
const File = "writes"

// truth is what has really happened. It comes from the simulator's effects and from the people, never from diskpark.
type truth struct {
	VMs    []*VM
	Lives  []*Life
	Copies []*Copy

	byDisk         map[uint64]*Life
	requests       []wish
	attempts       []attempt
	failuresLogged []time.Time
	losses         []*loss
	scratchIDs     []string
	// worked names the operations that started or stopped a VM. One can do so and say that it failed.
	worked []string

	// The last time that a call was made to fail, that the ledger was put back, and that it was rebuilt.
	faulted, rolledBack, rebuilt time.Time
	paused                       timeline[bool]
	// resumed is when an operator last let go the VMs at the brake.
	resumed time.Time
	// powerless is when diskpark lost the right to attach disks, while it lacks it.
	powerless time.Time
}

// VM is one numeric ID, whatever it is called.
type VM struct {
	// Name is its name now, or its last.
	Name  string
	Holds []*Hold

	id uint64
	// past ends in nil once it is deleted.
	past timeline[*simulator.Instance]
	// bareBoots are the times that it came to run without a disk, and restarts counts the stops made for them.
	bareBoots []time.Time
	restarts  int
	// lastStarted and lastRan are the ends of its last run; crashed is set if the platform will start it again.
	lastStarted, lastRan time.Time
	crashed              bool
	// unstamped means that the last stop did not move its timestamp.
	unstamped bool
	// The last time that a person or the platform changed anything of it, and that an operator ordered a restore.
	disturbed, ordered time.Time
	// refused is when the platform last refused one of diskpark's writes for it.
	refused time.Time
	// parkOrdered is when an operator last had it parked at once, and firstDetached when diskpark first began to unasked.
	parkOrdered, firstDetached time.Time
}

func (v *VM) String() string { return v.Name }

// Exists is false once the VM is deleted.
func (v *VM) Exists() bool { return v.past.now() != nil }

func labelled(vm *simulator.Instance) bool { return vm != nil && vm.Labels["diskpark"] != "" }

func (v *VM) everLabelled() bool { return v.past.ever(labelled) }

// calledSince reports whether it has had the name at any time since t.
func (v *VM) calledSince(name string, t time.Time) bool {
	return v.past.since(t).ever(func(vm *simulator.Instance) bool { return vm != nil && vm.Name == name })
}

// Life is a disk as its owner thinks of it: one thing, through any number of parks, restores and VMs.
type Life struct {
	Name, Link string

	// id is the disk that holds it now, or 0.
	id    uint64
	data  string
	past  timeline[*simulator.Disk]
	holds []*Hold
	// moved is when anyone but diskpark last attached, detached, made or deleted it.
	moved time.Time
	// made and deleted are when its last disk was.
	made, deleted time.Time
	// doubted is when its last write was last reported to be gone.
	doubted time.Time
	// used is when a labelled VM was last seen running with it.
	used time.Time
	// hazard is when it was first given something that would be lost with it.
	hazard time.Time

	// source is the snapshot that a person made the disk from, until it is first attached.
	source *Copy
	// chosen is the snapshot that an operator wants it back from, until it is back or a start has cancelled the order.
	chosen *Copy

	// changed means that a person has changed its settings, or has made it from a snapshot with other settings.
	changed bool
	// replaceable means that an operator has allowed it to be replaced; replaced marks what a disk held until then.
	replaceable, replaced bool
	// altered means that its settings may differ from its record through no fault of diskpark's.
	altered bool
	// forfeit means that its owner destroyed its last write, or that it went astray in the window.
	forfeit bool
	// forgotten means that the ledger has been put back, and that diskpark has not snapshotted it since.
	forgotten bool
}

func (l *Life) String() string { return l.Name }

// Disk returns the disk as it is, or as it last was.
func (l *Life) Disk() *simulator.Disk { return l.past.now() }

// Away reports whether diskpark has taken it off a VM, and not given it back.
func (l *Life) Away() bool { return slices.ContainsFunc(l.holds, (*Hold).owed) }

func (l *Life) fact() Fact { return Fact("disks/" + l.Name) }

// Hold is a disk's place on a VM. A disk that is shared, or has been passed on, has several.
type Hold struct {
	*Life
	VM         *VM
	Attachment simulator.AttachedDisk

	place place
	// since is when it came to be in that place, and ranWith when this VM was last seen running with it.
	since, ranWith time.Time
	// earlier are the ways in which it has been attached to this VM.
	earlier timeline[simulator.AttachedDisk]
	// handedBack means that a person attached it while it was away.
	handedBack bool
	// parkedAs is how it was attached before that, and so how it comes back if an operator has that person's disk replaced.
	parkedAs    simulator.AttachedDisk
	parkedSince time.Time
	// released means that an operator has had its only copy deleted. The VM is not owed the disk, even if that is made again from an older snapshot.
	released bool
	// forgotten is that of its Life, but ends only with a snapshot for this VM.
	forgotten bool
}

type place int

const (
	// dropped disks were taken off the VM by their owner, or were never on it.
	dropped place = iota
	attached
	// away disks were taken off by diskpark.
	away
)

func (h *Hold) owed() bool { return h.place == away }

// Attached reports whether the disk is on the VM.
func (h *Hold) Attached() bool { return h.place == attached && h.VM.Exists() }

// Belongs reports whether the disk is still the VM's.
func (h *Hold) Belongs() bool { return h.place != dropped && h.VM.Exists() }

// withoutHandBack returns the hold as it looks to someone who has missed that a person attached the disk while it was away, and removed it again.
func (h *Hold) withoutHandBack() *Hold {
	if !h.handedBack || h.place != dropped {
		return h
	}
	seen := *h
	seen.place, seen.since, seen.Attachment = away, h.parkedSince, h.parkedAs
	return &seen
}

// intrudes reports whether the disk has the place of one that is away.
func (h *Hold) intrudes() bool {
	return slices.ContainsFunc(h.VM.Holds, func(o *Hold) bool { return o != h && o.owed() && o.Attachment.DeviceName == h.Attachment.DeviceName })
}

// madeWay reports whether an operator has had the disk replaced, and another is now attached under its name.
func (h *Hold) madeWay() bool {
	return h.replaceable && slices.ContainsFunc(h.VM.Holds, func(o *Hold) bool { return o != h && o.Link == h.Link && o.Attached() })
}

// replaces reports whether the disk is part of a replacement, and the VM has had one of its name attached in this way.
func (h *Hold) replaces(a simulator.AttachedDisk) bool {
	return h.replaceable && slices.ContainsFunc(h.VM.Holds, func(o *Hold) bool { return o.Link == h.Link && o.wasAttachedAs(a) })
}

func (h *Hold) wasAttachedAs(a simulator.AttachedDisk) bool {
	return h.earlier.ever(func(was simulator.AttachedDisk) bool { return placeOf(was) == placeOf(a) })
}

// shared reports whether another VM has the disk attached.
func (h *Hold) shared() bool { return h.sharedAt(time.Now()) }

// sharedAt reports whether it had it at that time already.
func (h *Hold) sharedAt(t time.Time) bool {
	return slices.ContainsFunc(h.holds, func(o *Hold) bool { return o != h && o.Attached() && !o.since.After(t) })
}

// passedOn reports whether the disk has become another VM's since it left this one.
func (h *Hold) passedOn() bool {
	return h.owed() && slices.ContainsFunc(h.holds, func(o *Hold) bool { return o.place != dropped && o.since.After(h.since) })
}

// Copy is a snapshot.
type Copy struct {
	Life *Life
	// VM is the one that diskpark took it for, and nil if it is not diskpark's.
	VM    *VM
	Name  string
	Ready bool

	number            int
	id, disk          uint64
	data, description string
	// link is the name that its disk had.
	link string
	// requested is when its call arrived, issued when that left the worker, and looked when the worker had read the VM.
	requested, issued, looked  time.Time
	failed, deleted, recovered bool
	// pruned means that diskpark deleted it.
	archive, pruned bool
	// lastOfSettings means that a person made the disk from it with other settings, so that it is all that is left of the old ones.
	lastOfSettings bool
	// leftWith is the ID of the disk that its owner took off the snapshot's VM, until that very disk is back. Such a snapshot is never pruned.
	leftWith uint64
	// forgotten means that the ledger has been put back to a time when it did not know the snapshot.
	forgotten bool
	// named and condemned record that an operator has asked for a restore from it, or for its deletion.
	// warned means that they were told that it was an only copy.
	named, condemned, warned bool
	// reprieved means that it has become an only copy since an order that did not allow for that, so that the order no longer binds.
	reprieved bool
}

func (c *Copy) String() string { return fmt.Sprintf("snapshot %d (%s)", c.number, c.Life) }

func (c *Copy) diskparks() bool { return c.VM != nil }

func (c *Copy) fact() Fact { return Fact("snapshots/" + c.Name) }

// wish is a request for the VM of a name, or a start or stop by other means.
type wish struct {
	at      time.Time
	running bool
	name    string
	// optional marks a refused start that diskpark need not carry out, and mistaken one that it did not cause.
	optional, mistaken bool
	// forgotten marks a refused start whose cause was a call that the ledger had forgotten.
	forgotten bool
	// scheduled marks what a schedule asked for, and nextStart is the start that it then had in store, if that was declared.
	scheduled bool
	nextStart time.Time
	// unsure marks what a snooze may or may not have left standing.
	unsure bool
}

func (t *truth) vmOf(vm *simulator.Instance) *VM {
	if i := slices.IndexFunc(t.VMs, func(v *VM) bool { return v.id == vm.ID }); i >= 0 {
		return t.VMs[i]
	}
	v := &VM{id: vm.ID, Name: vm.Name}
	v.past.add(vm)
	t.VMs = append(t.VMs, v)
	return v
}

// named returns the VM that had a name at a time, or else the last that ever had it, or else one that never existed.
func (t *truth) named(name string, when time.Time) *VM {
	found := &VM{Name: name, past: timeline[*simulator.Instance]{{}}}
	for _, v := range t.VMs {
		if then := v.past.at(when); then != nil && then.Name == name && !v.past[0].at.After(when) {
			return v
		} else if v.calledSince(name, time.Time{}) && (!v.Exists() || found.id == 0) {
			found = v
		}
	}
	return found
}

func (t *truth) lifeOf(d *simulator.Disk) *Life {
	if t.byDisk[d.ID] == nil {
		l := &Life{}
		t.Lives = append(t.Lives, l)
		t.embody(l, d)
	}
	return t.byDisk[d.ID]
}

func (t *truth) embody(l *Life, d *simulator.Disk) {
	l.id, l.data, l.hazard, t.byDisk[d.ID] = d.ID, d.Files[File], time.Time{}, l
	l.Name, l.Link, l.made, l.chosen = d.Name, d.SelfLink, time.Now(), nil
	l.past.add(d)
}

// on returns the disk's place on a VM, which may be none.
func (l *Life) on(vm *VM) *Hold {
	if i := slices.IndexFunc(l.holds, func(h *Hold) bool { return h.VM == vm }); i >= 0 {
		return l.holds[i]
	}
	return &Hold{Life: l, VM: vm}
}

func (t *truth) holdIn(e simulator.Effect) *Hold { return t.lifeOf(e.Disk).on(t.vmOf(e.VM)) }

func (j *Judge) copyOf(e simulator.Effect) *Copy {
	for _, c := range j.Copies {
		// A snapshot can come out of the recycle bin with another ID and name.
		recovered := c.deleted && c.disk == e.Snapshot.SourceDiskID && c.description == e.Snapshot.Description && c.data == e.Snapshot.Files[File]
		if c.id == e.Snapshot.ID || e.Kind == simulator.SnapshotRecovered && recovered {
			return c
		}
	}
	c := &Copy{
		Life: j.lifeOf(e.Disk), number: len(j.Copies) + 1, id: e.Snapshot.ID, disk: e.Disk.ID, Name: e.Snapshot.Name,
		data: e.Snapshot.Files[File], description: e.Snapshot.Description, requested: e.Operation.InsertTime.Time,
		archive: e.Snapshot.SnapshotType == "ARCHIVE", link: e.Disk.SelfLink,
	}
	if s := j.sightOf(e.Operation); e.Principal == j.Worker {
		c.VM, c.issued, c.looked = s.vm, s.Issued, s.of(vmFact)
		if c.Life.on(s.vm).place == dropped {
			c.leftWith = c.disk // Its owner's detach has overtaken the snapshot.
		}
	}
	j.Copies = append(j.Copies, c)
	return c
}

// copiesOf returns diskpark's READY snapshots of a disk.
func (t *truth) copiesOf(l *Life) []*Copy {
	return slices.DeleteFunc(slices.Clone(t.Copies), func(c *Copy) bool { return c.Life != l || !c.Ready || !c.diskparks() })
}

// saved reports whether one of them holds its last write.
func (t *truth) saved(l *Life) bool {
	return slices.ContainsFunc(t.copiesOf(l), func(c *Copy) bool { return c.data == l.data })
}

// usurped reports whether another disk has had its name.
func (t *truth) usurped(l *Life) bool {
	return slices.ContainsFunc(t.Lives, func(other *Life) bool { return other != l && other.Link == l.Link })
}

// usurpedSince reports whether another disk has had its name since t.
func (t *truth) usurpedSince(l *Life, since time.Time) bool {
	return slices.ContainsFunc(t.Lives, func(o *Life) bool { return o != l && o.Link == l.Link && (o.id != 0 || o.deleted.After(since)) })
}

// abandoned reports whether an operator has had a parked disk's only copy deleted.
func (t *truth) abandoned(l *Life) bool {
	return l.id == 0 && slices.ContainsFunc(t.Copies, func(c *Copy) bool {
		return c.Life == l && c.condemned && !c.reprieved && (c.data == l.data || c.named || !t.saved(l))
	})
}

// givenUp is abandoned, for one VM. A disk that has gone on to another VM is given up with the last snapshot that
// this one has of it. One that a person has made again, and not attached, is given up with the snapshot that it came from.
func (t *truth) givenUp(h *Hold) bool {
	return t.abandoned(h.Life) || h.released || h.passedOn() && t.lastCopyFor(h).warned || h.source != nil && h.source.condemned
}

// lastCopyFor returns the snapshot of the disk that diskpark asked for last for this VM, or an empty one.
func (t *truth) lastCopyFor(h *Hold) *Copy {
	last := &Copy{}
	for _, c := range t.Copies {
		if c.Life == h.Life && c.VM == h.VM && !c.failed && !c.issued.Before(last.issued) {
			last = c
		}
	}
	return last
}

// settingsOf spells out all that a restore must bring back of a disk.
func settingsOf(d *simulator.Disk) string {
	return fmt.Sprint(d.Type[strings.LastIndex(d.Type, "/")+1:], " ", d.SizeGB, " GB ", d.Description, d.Labels, d.ProvisionedIOPS, d.ProvisionedThroughput,
		d.DiskEncryptionKey, d.ReplicaZones, d.PhysicalBlockSizeBytes, d.Architecture, d.Licenses, d.GuestOSFeatures)
}

func placeOf(a simulator.AttachedDisk) string {
	return fmt.Sprintf("device %s, boot %t, auto-delete %t, %s, %s", a.DeviceName, a.Boot, a.AutoDelete, a.Mode, a.Interface)
}
