package simulation

import (
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulation/judge"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// person carries out one move.
type person struct {
	*world
	*seat
	name string
	pick pick
}

func (p person) pause(d time.Duration) bool { return p.gate.pass(p.name, d) }

// does tells of a call that the person has just made, waits for it, and reports whether it worked.
func (p person) does(format string, args ...any) func(simulator.Operation, error) bool {
	return func(op simulator.Operation, refusal error) bool {
		if refusal != nil {
			p.tell(changes, "someone %s, and is refused", fmt.Sprintf(format, args...))
			return false
		}
		p.tell(changes, "someone "+format, args...)
		p.vm.NoteMeddling()
		err := p.cloud.Await(op, nil)
		return p.pause(0) && err == nil
	}
}

// writeAll has a VM's guest add to the file on each of its disks, if it runs.
func (w *world) writeAll(name string) (wrote bool) {
	vm, _ := w.cloud.VM(name)
	for _, a := range vm.Disks {
		data, _ := w.cloud.ReadFile(name, a.DeviceName, judge.File)
		w.lastWrite++
		wrote = w.cloud.WriteFile(name, a.DeviceName, judge.File, fmt.Sprintf("%sw%d.", data, w.lastWrite)) == nil || wrote
	}
	return wrote
}

// onEffect also plays the guest, which writes as soon as it has a disk: no run leaves a snapshot current.
func (w *world) onEffect(e simulator.Effect) {
	w.judge.See(e)
	for _, s := range w.seats {
		if e.Kind == simulator.VMCreated && !s.vm.Exists() && s.vm.Name == e.VM.Name {
			s.vm = w.judge.VMs[len(w.judge.VMs)-1]
		}
	}
	if e.Kind == simulator.VMStarted || e.Kind == simulator.VMCreated || e.Kind == simulator.DiskAttached {
		w.writeAll(e.VM.Name)
	}
}

func (p person) start() bool { return p.does("starts %s", p.vm)(p.tapStart(simulator.Fault{})) }
func (p person) stop() bool  { return p.does("stops %s", p.vm)(p.cloud.Stop(p.vm.Name)) }

func (p person) tapStart(fault simulator.Fault) (simulator.Operation, error) {
	op, err := p.cloud.With(fault).Start(p.vm.Name)
	p.judge.NoteStart(p.vm, op, err)
	return op, err
}

func (p person) preempt() bool { return p.does("has the VM preempted")(p.cloud.Preempt(p.vm.Name)) }

// request publishes one as a scheduler's job would.
func (w *world) request(topic, name string) bool {
	data, _ := request.Message{VM: new(refOf(name))}.Encode()
	w.cloud.Publish(sandbox.Project, topic, data, nil)
	return true
}

var (
	write        = &move{name: "write", weight: 1, act: func(p person) bool { return p.writeAll(p.vm.Name) }}
	stopVM       = &move{name: "stop", weight: 8, act: person.stop}
	requestStop  = &move{name: "request a stop", weight: 4, act: func(p person) bool { return p.request(request.StopTopic, p.vm.Name) }}
	requestStart = &move{name: "request a start", weight: 9, act: func(p person) bool { return p.request(request.StartTopic, p.vm.Name) }}

	stops = []*move{
		stopVM, requestStop, scheduledStop,
		{name: "diskpark stop", weight: 2, act: person.orderStop},
		{name: "shut down", weight: 2, act: func(p person) bool { return p.does("shuts the guest down")(p.cloud.Shutdown(p.vm.Name)) }},
		{name: "preempt", weight: 2, act: person.preempt},
		{name: "crash the host", weight: 1, act: func(p person) bool { return p.does("has the host crash")(p.cloud.HostError(p.vm.Name)) }},
		{name: "stop, then run and leave no trace", weight: 1, act: runUnnoticed},
		{name: "suspend and resume", weight: 1, act: func(p person) bool {
			return p.does("suspends the VM")(p.cloud.Suspend(p.vm.Name)) && p.pause(choose(p.pick, time.Minute, 7*time.Minute)) &&
				p.does("resumes the VM")(p.cloud.Resume(p.vm.Name))
		}},
	}
	starts = []*move{requestStart, scheduledStart, {name: "start", weight: 6, act: person.start}, {name: "diskpark start", weight: 4, act: person.orderStart}}

	meddling = []*move{
		stopVM, requestStop,
		{name: "run the VM briefly", weight: 10, act: func(p person) bool { return p.start() && choose(p.pick, p.stop, p.preempt, p.preempt)() }},
		{name: "start, and find no capacity", weight: 1, act: func(p person) bool {
			op, err := p.tapStart(simulator.Fault{Fail: simulator.ErrNoCapacity})
			return !p.does("starts the VM, in a full zone")(op, err) && err == nil
		}},
		{name: "start, without the right", weight: 2, act: func(p person) bool {
			return !p.does("who has no rights starts %s", p.vm)(p.cloud.As("stranger@example.com").Start(p.vm.Name))
		}},
		scheduledStop, scheduledStart, snooze,
		{name: "label the VM", weight: 8, act: labelVM},
		{name: "ask for archives", weight: 1, act: func(p person) bool {
			return p.does("labels the VM diskpark-storage=archive")(p.cloud.LabelVM(p.vm.Name, "diskpark-storage", "archive"))
		}},
		{name: "label a disk", weight: 4, act: onDisk(labelDisk)},
		{name: "resize a disk", weight: 3, act: onDisk(func(p person, h *judge.Hold) bool {
			disk, _ := p.cloud.Disk(h.Link)
			return p.does("resizes %s", h)(p.cloud.Resize(h.Link, int64(disk.SizeGB)+10))
		})},
		{name: "detach a disk", weight: 3, act: onDisk(person.detach)},
		{name: "attach a disk", weight: 2, act: onDisk(func(p person, h *judge.Hold) bool {
			return (!h.Attached() || p.detach(h)) && p.attach(p.vm.Name, h.Attachment)
		})},
		{name: "rescue a disk", weight: 8, act: onDisk(rescue)},
		{name: "rescue a disk, then delete it", weight: 1, act: onDisk(func(p person, h *judge.Hold) bool {
			return p.lend(h) && p.pause(time.Minute) && p.takeBack(h) && p.delete(h)
		})},
		{name: "detach a disk, then delete it", weight: 1, act: onDisk(func(p person, h *judge.Hold) bool { return (h.Away() || p.detach(h)) && p.delete(h) })},
		{name: "put a blank disk under a parked name", weight: 5, act: onDisk(func(p person, h *judge.Hold) bool { return p.makeDisk(h, "") })},
		{name: "make a parked disk from a snapshot", weight: 3, act: onDisk(func(p person, h *judge.Hold) bool {
			s := p.anySnapshot()
			return s != nil && s.Life == h.Life && p.makeDisk(h, s.Name)
		})},
		{name: "restore a disk by hand, under another name", weight: 2, act: onDisk(restoreByHand)},
		{name: "put another disk in a disk's place", weight: 2, act: onDisk(swapDisk)},
		{name: "give a disk what no snapshot holds", weight: 2, act: onDisk(addHazard)},
		{name: "take a snapshot that looks like diskpark's", weight: 4, act: onDisk(imitateSnapshot)},
		{name: "delete a snapshot", weight: 7, act: func(p person) bool {
			s := p.anySnapshot()
			return s != nil && p.does("deletes %s", s)(p.cloud.DeleteSnapshot(s.Name))
		}},
		{name: "delete the VM, and perhaps make it again", weight: 3, act: replaceVM},
		{name: "withdraw the right to attach", weight: 1, act: withdrawActAs},
		{name: "stop a VM that has no label", weight: 1, act: func(p person) bool {
			p.addRescuer()
			p.request(choose(p.pick, request.StartTopic, request.StopTopic), rescuer)
			return p.pause(time.Minute) && p.does("stops VM %s", rescuer)(p.cloud.Stop(rescuer))
		}},
		{name: "have the VM repaired", weight: 1, act: func(p person) bool {
			p.tell(changes, "for two minutes, each VM reads REPAIRING while it runs")
			p.repairEnds = time.Now().Add(2 * time.Minute)
			p.judge.NoteFault()
			p.sweep()
			return true
		}},
		{name: "cut the zone off", weight: 1, act: cutZoneOff},
		{name: "run a sweep", weight: 4, act: func(p person) bool { p.sweep(); return true }},
		{name: "order a restore", weight: 4, act: orderRestore},
		{name: "order snapshots deleted", weight: 2, act: orderDeletion},
		{name: "diskpark release", weight: 2, act: orderRelease},
		{name: "diskpark park", weight: 3, act: orderPark},
		{name: "diskpark verify", weight: 4, act: orderRehearsal},
		{name: "diskpark pause", weight: 4, act: orderPause},
		{name: "diskpark resume", weight: 1, act: person.resume},
		{name: "rename the VM", weight: 5, act: rename},
		{name: "pass a disk to another VM", weight: 8, act: onDisk(passDisk)},
		{name: "copy a parked disk for another VM", weight: 1, act: onDisk(copyDisk)},
		{name: "share a disk with another VM", weight: 4, act: onDisk(shareDisk)},
		{name: "put the ledger back a little", weight: 1, act: func(p person) bool { return p.putLedgerBack(time.Now().Add(-270 * time.Second)) }},
		{name: "put the ledger back, or lose it", weight: 3, act: rollBackLedger},
	}
)

// onDisk gives a move one of the disks that the VM has or has had.
func onDisk(act func(person, *judge.Hold) bool) func(person) bool {
	return func(p person) bool {
		disks := slices.DeleteFunc(slices.Clone(p.vm.Holds), func(h *judge.Hold) bool { return h.Attachment.Boot && p.spec.Labels["diskpark"] != "park-all" })
		if len(disks) == 0 {
			return false
		}
		h := choose(p.pick, disks...)
		p.pick = p.pick.next()
		return act(p, h)
	}
}

// anySnapshot is most often the newest.
func (p person) anySnapshot() *judge.Copy {
	ready := slices.DeleteFunc(slices.Clone(p.judge.Copies), func(s *judge.Copy) bool { return !s.Ready || s.VM == nil })
	if len(ready) == 0 {
		return nil
	}
	return choose(p.pick, ready[len(ready)-1], choose(p.pick.next(), ready...))
}

// runUnnoticed takes too many coincidences to be left to chance: a run during the
// wait that moves no timestamp, whose events are lost, and whose operations may expire.
func runUnnoticed(p person) bool {
	wait := choose(p.pick, "auto", "2m")
	if !p.does("labels the VM diskpark-after=%s", wait)(p.cloud.LabelVM(p.vm.Name, "diskpark-after", wait)) || !p.stop() || !p.pause(80*time.Second) {
		return false
	}
	p.cloud.Configure(func(o *simulator.Options) {
		q := &o.Quirks
		q.LateStartTime, q.ShortRunLeavesStartTime, q.PreemptionLeavesStopTime, q.PowerMovesAttachTimes = true, true, true, false
		o.OperationRetention = time.Hour
	})
	p.logSilent = time.Now().Add(30 * time.Second)
	return p.start() && p.preempt()
}

func labelVM(p person) bool {
	label := choose(p.pick, [][2]string{
		{"diskpark", ""},
		{"diskpark", ""},
		{"diskpark", "snapshot"},
		{"diskpark", "park"},
		{"diskpark", "park-all"},
		{"diskpark", "prak"},
		{"diskpark-after", "30m"},
		{"diskpark-after", "soon"},
		{"diskpark-keep", "3"},
		{"diskpark-keep", "0"},
	}...)
	vm, _ := p.cloud.VM(p.vm.Name)
	set := func(value string) bool {
		return p.does("labels the VM %s=%s", label[0], value)(p.cloud.LabelVM(p.vm.Name, label[0], value))
	}
	thinksAgain := choose(p.pick.next(), false, true)
	return set(label[1]) && (!thinksAgain || p.pause(6*time.Minute) && set(vm.Labels[label[0]]))
}

func labelDisk(p person, h *judge.Hold) bool {
	label := choose(p.pick, [][2]string{{"team", "web"}, {"team", ""}, {"diskpark", "skip"}, {"diskpark", "snapshot"}, {"diskpark", "keep"}}...)
	disk, _ := p.cloud.Disk(h.Link)
	return disk.Status == "READY" && p.does("labels %s %s=%s", h, label[0], label[1])(p.cloud.LabelDisk(h.Link, label[0], label[1]))
}

func (p person) detach(h *judge.Hold) bool {
	return p.does("detaches %s", h)(p.cloud.Detach(p.vm.Name, h.Attachment.DeviceName))
}

func (p person) attach(vm string, a simulator.AttachedDisk) bool {
	wanted := simulator.AttachedDisk{Source: a.Source, DeviceName: a.DeviceName, Boot: a.Boot, AutoDelete: a.AutoDelete, Mode: a.Mode}
	return p.does("attaches %s to %s", path.Base(a.Source), vm)(p.cloud.Attach(vm, wanted))
}

func (p person) addRescuer() {
	if _, exists := p.cloud.VM(rescuer); !exists {
		p.addVM(simulator.VMSpec{Name: rescuer, MachineType: "c3-standard-4"}) // takes Hyperdisks too
	}
}

func (p person) delete(h *judge.Hold) bool {
	return p.does("deletes disk %s", h)(p.cloud.DeleteDisk(h.Link))
}

// lend has another VM write to the disk.
func (p person) lend(h *judge.Hold) bool {
	p.addRescuer()
	return (h.Away() || p.detach(h)) && p.attach(rescuer, simulator.AttachedDisk{Source: h.Link, DeviceName: h.Name})
}

func (p person) takeBack(h *judge.Hold) bool {
	return p.does("detaches %s from %s", h, rescuer)(p.cloud.Detach(rescuer, h.Name))
}

func rescue(p person, h *judge.Hold) bool {
	ending := choose(p.pick, "keep", "leave", "return", "return")
	return p.lend(h) && (ending == "keep" ||
		p.pause(choose(p.pick.next(), 0, 0, time.Minute)) && p.takeBack(h) && (ending == "leave" || p.attach(p.vm.Name, h.Attachment)))
}

// makeDisk takes a disk's name once that is free, as Terraform would, and may attach what it made.
func (p person) makeDisk(h *judge.Hold, snapshot string) bool {
	spec := simulator.Disk{Name: h.Link, SourceSnapshot: snapshot, ReplicaZones: h.Disk().ReplicaZones, SizeGB: 300}
	if _, taken := p.cloud.Disk(h.Link); taken && !p.pause(8*time.Second) {
		return false
	}
	return p.does("makes a disk named %s from %q", h, snapshot)(p.cloud.CreateDisk(spec)) &&
		(choose(p.pick, false, true) || p.attach(choose(p.pick.next(), p.vm, p.vm, p.other()).Name, h.Attachment))
}

func restoreByHand(p person, h *judge.Hold) bool {
	s, other := p.anySnapshot(), h.Attachment
	other.Source = "copy-" + p.name[1:]
	return s != nil && s.Life == h.Life && h.Away() &&
		p.does("makes %s from %s", other.Source, s)(p.cloud.CreateDisk(simulator.Disk{Name: other.Source, SourceSnapshot: s.Name})) && p.attach(p.vm.Name, other)
}

func swapDisk(p person, h *judge.Hold) bool {
	other := h.Attachment
	other.Source = "spare"
	return !other.Boot && p.does("makes a spare disk")(p.cloud.CreateDisk(simulator.Disk{Name: other.Source})) &&
		(h.Away() || p.detach(h)) && p.attach(p.vm.Name, other)
}

func addHazard(p person, h *judge.Hold) bool {
	err := choose(p.pick,
		func() error { return p.cloud.TakeInstantSnapshot(h.Link, "instant-"+p.name[1:]) },
		func() error { return p.cloud.BindRole(h.Link, "roles/viewer", "user:"+simulator.Owner) },
		func() error { return p.cloud.BindTag(h.Link, "tagValues/1") },
	)()
	if disk, _ := p.cloud.Disk(h.Link); err == nil {
		p.tell(changes, "someone gives %s an instant snapshot, a policy or a tag", h)
		p.judge.NoteHazard(disk.ID)
	}
	return err == nil
}

func imitateSnapshot(p person, h *judge.Hold) bool {
	spec := simulator.Snapshot{Name: "manual-" + p.name[1:], Labels: map[string]string{"diskpark-vm": p.vm.Name}}
	if s := p.anySnapshot(); s != nil {
		model, _ := p.cloud.Snapshot(s.Name)
		spec.Description = model.Description
	}
	if !p.does("takes a snapshot of %s", h)(p.cloud.CreateSnapshot(h.Link, spec)) {
		return false
	}
	// An operator who takes it for diskpark's must be refused.
	p.sweep()
	return p.pause(20*time.Second) && !p.deleteSnapshots(spec.Name)
}

func withdrawActAs(p person) bool {
	if !p.judge.NoteRightToAttach(false) {
		return false
	}
	account := simulator.DefaultServiceAccount(sandbox.Project)
	p.tell(changes, "someone withdraws diskpark's right to attach disks, for eight minutes")
	p.cloud.Revoke(sandbox.Worker, account, simulator.ActAs)
	if !p.pause(8 * time.Minute) {
		return false
	}
	p.cloud.Grant(sandbox.Worker, account, simulator.ActAs)
	return p.judge.NoteRightToAttach(true)
}

func cutZoneOff(p person) bool {
	set := func(zones ...string) {
		p.tell(changes, "the unreachable zones are now %v", zones)
		p.cloud.Configure(func(o *simulator.Options) { o.UnreachableZones = zones })
		p.judge.NoteFault()
	}
	set(sandbox.Zone)
	if p.sweep(); !p.pause(45 * time.Second) {
		return false
	}
	set()
	return true
}
