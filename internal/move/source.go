package move

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/gce"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/decide"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// refusedError is a reason why the VM cannot move, which trying again will not mend.
type refusedError struct{ error }

func (r refusedError) Unwrap() error { return r.error }

func refuse(format string, args ...any) error { return refusedError{fmt.Errorf(format, args...)} }

// source is the old VM at one moment.
type source struct {
	*gce.Instance
	view       fleet.VM
	operations evidence.Operations
}

func readSource(ctx context.Context, f *fleet.Fleet, ref resource.VMRef, vmID string) (s source, err error) {
	if s.view, err = f.Get(ctx, ref); err != nil || s.view.Err != nil {
		return s, cmp.Or(err, s.view.Err)
	}
	s.Instance, s.operations, err = readPower(ctx, f, ref, vmID)
	if err == nil && (s.Instance == nil || s.view.VM == nil || s.view.VM.ID != vmID) {
		err = refuse("the old VM has been deleted or renamed")
	}
	return s, err
}

// readPower reads the VM and then its operations, so that a start which the VM does not show yet is among them.
func readPower(ctx context.Context, f *fleet.Fleet, ref resource.VMRef, vmID string) (*gce.Instance, evidence.Operations, error) {
	vm, err := f.Cloud.Instance(ctx, byID(ref, vmID))
	if err != nil {
		return nil, nil, err
	}
	operations, err := f.Cloud.Operations(ctx, ref, vmID)
	return vm, operations, err
}

// ranSince is true even of a start that failed, since that may have run the guest.
func ranSince(rest record.Rest, vm *gce.Instance, operations evidence.Operations) bool {
	return vm.Power != resource.Stopped || !vm.LastStart.Equal(rest.LastStart) || operations.StartedSince(rest.LastOperation)
}

// planReturn asks the planner what a worker would do if the VM's disks were wanted back now.
func (s source) planReturn() plan.Plan {
	in := s.view.Input
	r := in.Record.Clone()
	r.Move, r.Request, r.Turn, r.Keep = nil, record.Request{}, record.Turn{}, record.Keep{At: resource.Later(in.Now, s.LastStart)}
	for _, d := range r.Disks {
		d.Failures = nil
	}
	in.Record, in.Operations, in.Read = r, s.operations, map[evidence.Fact]bool{{Kind: evidence.OperationsFact}: true}
	return plan.Next(in)
}

// disks returns every disk of the VM, in the order of attachment. A parked disk
// moves only if a worker would restore it, so every guard on a restore holds here too (P2).
func (s source) disks() ([]record.MovedDisk, error) {
	if _, lost := s.view.Rebuilt(); len(lost) > 0 {
		return nil, refusedError{fleet.Advise(advice.RebuildLedger, "snapshot %s of VM %s is not in the ledger", lost[len(lost)-1].Snapshot, s.Ref.Name)}
	}
	var disks []record.MovedDisk
	existing := func(live *resource.Disk, a resource.Attachment) record.MovedDisk {
		return record.MovedDisk{Ref: live.Ref, ID: live.ID, LastAttach: live.LastAttach, Settings: live.Settings, Attachment: a}
	}
	p := s.planReturn()
	off := fleet.OffVM(p.Record)
	for _, a := range s.view.VM.Disks {
		switch live := s.view.Disks[a.Disk]; {
		case live == nil:
			return nil, refuse("VM %s cannot move: disk %s is in another project", s.Ref.Name, a.Disk.Name)
		case !slices.ContainsFunc(off, func(d *record.Disk) bool { return d.Ref == a.Disk }):
			disks = append(disks, existing(live, a.Attachment))
		}
	}
	slices.SortStableFunc(off, func(a, b *record.Disk) int { return cmp.Compare(a.Order, b.Order) })
	for _, d := range off {
		status := plan.DiskStatus{Reason: "an operator has asked to delete the snapshot that is its only copy"}
		if i := slices.IndexFunc(p.Status.Disks, func(o plan.DiskStatus) bool { return o.Ref == d.Ref && o.State != decide.DiskOrphaned }); i >= 0 {
			status = p.Status.Disks[i]
		}
		live, latest := s.view.Disks[d.Ref], d.Snapshot(d.Latest.Snapshot)
		moved := record.MovedDisk{Ref: d.Ref, Settings: d.Latest.Settings, Attachment: d.Latest.Attachment, Snapshot: d.Latest.Snapshot}
		switch returning := slices.Contains([]decide.DiskState{decide.DiskRestoring, decide.DiskAttaching, decide.DiskDeleting, decide.DiskDetaching}, status.State); {
		case returning && !d.IsParked() && live != nil && live.ID == d.ID:
			moved = existing(live, d.Latest.Attachment)
		case returning && latest != nil:
			moved.SnapshotID = latest.ID
		default:
			reason := fmt.Sprintf("VM %s cannot move, because disk %s cannot be restored: %s", s.Ref.Name, d.Ref.Name, status.Reason)
			return nil, refusedError{advice.Problem{Reason: reason, Next: cmp.Or(p.Status.Next, advice.Step{Action: advice.TryLater})}}
		}
		disks = slices.Insert(disks, min(max(d.Order, 0), len(disks)), moved)
	}
	boot := slices.IndexFunc(disks, func(d record.MovedDisk) bool { return d.Attachment.Boot })
	if boot < 0 {
		return nil, refuse("VM %s cannot move: it has no boot disk", s.Ref.Name)
	}
	return slices.Concat(disks[boot:boot+1], disks[:boot], disks[boot+1:]), nil
}

// sameDisks reports whether the VM has the disks that were copied, and none of them has been on another VM since.
func sameDisks(copied, now []record.MovedDisk) bool {
	return slices.EqualFunc(copied, now, func(a, b record.MovedDisk) bool {
		return a.Ref == b.Ref && a.ID == b.ID && a.LastAttach.Equal(b.LastAttach) && (!a.Parked() || a.SnapshotID == b.SnapshotID)
	})
}

// inspect refuses a VM that cannot be carried whole, and says what will change for any other.
// It takes out of the disks' settings whatever a copy cannot have.
func (s source) inspect(ctx context.Context, f *fleet.Fleet, disks []record.MovedDisk, name string) ([]string, error) {
	found := gce.Findings{Obstacles: s.Obstacles(), Changes: s.Changes()}
	if s.Power != resource.Stopped && !s.ownStartPending() {
		return nil, refusedError{advice.Problem{Reason: "VM " + s.Ref.Name + " is " + string(s.Power) + ", and only a stopped VM can move", Next: s.adviseStop()}}
	}
	if err := f.Cloud.InspectVM(ctx, s.Instance, &found); err != nil {
		return nil, err
	}
	for i := range disks {
		if err := s.inspectDisk(ctx, f, &disks[i], &found); err != nil {
			return nil, err
		}
	}
	if global, err := f.Cloud.HasGlobalDNS(ctx, s.Instance); err != nil {
		return nil, err
	} else if global {
		namesakes, err := f.Cloud.VMsNamed(ctx, s.Ref.Project, name)
		if err != nil {
			return nil, err
		}
		if name == s.Ref.Name || len(namesakes.Items) > 0 {
			found.Obstacles = append(found.Obstacles, "its project uses global DNS, which forbids two VMs named "+name+"; give the new one another name with --name")
		}
	}
	if len(found.Obstacles) > 0 {
		return nil, refuse("VM %s cannot move:\n  %s", s.Ref.Name, strings.Join(distinct(found.Obstacles), "\n  "))
	}
	for _, a := range s.Addresses() {
		found.Changes = append(found.Changes, "Static address "+a.IP+" moves to the new VM.")
	}
	return distinct(found.Changes), nil
}

// ownStartPending is true while diskpark tries to start the VM, as it keeps doing in a zone that is full.
func (s source) ownStartPending() bool {
	last := s.operations.PowerAttempt()
	return s.Power != resource.Running && last != nil && last.Own() && last.Effect == resource.Starts && !last.Succeeded()
}

func (s source) adviseStop() advice.Step {
	if s.Power == resource.Running {
		return advice.Step{Action: advice.Stop, VM: s.Ref}
	}
	return advice.Step{Action: advice.ShowStatus, VM: s.Ref}
}

func (s source) inspectDisk(ctx context.Context, f *fleet.Fleet, d *record.MovedDisk, found *gce.Findings) error {
	name, settings := d.Ref.Name, d.Settings
	if owner := cmp.Or(policy.Controller(s.VM, settings), policy.Provisioner(s.VM, resource.Settings{})); owner != "" {
		found.Obstacles = append(found.Obstacles, owner+" manages it, and would not know about the new VM")
	} else if mode, _ := policy.ForDisk(settings.Labels); policy.Provisioner(s.VM, settings) != "" && mode != policy.HandedOver {
		found.Obstacles = append(found.Obstacles, policy.Provisioner(s.VM, settings)+" manages disk "+name+", and would not know about its copy")
	}
	if !d.Parked() {
		live := s.view.Disks[d.Ref]
		if why := whyNoCopy(live, s.Ref); why != "" {
			found.Obstacles = append(found.Obstacles, "disk "+name+": "+why)
		}
		if err := f.Cloud.InspectDisk(ctx, s.Instance, live, found); err != nil {
			return err
		}
	}
	if d.Ref.Region != "" {
		found.Changes = append(found.Changes, "The copy of regional disk "+name+" has the new zone's letter added to its name. Its device name stays the same.")
	}
	if d.Settings.StoragePool != "" {
		d.Settings.StoragePool = ""
		found.Changes = append(found.Changes, "The copy of disk "+name+" is not in a storage pool, because a pool belongs to one zone.")
	}
	if len(settings.Policies) == 0 {
		return nil
	}
	usable, err := f.Cloud.Usable(ctx, d.Ref, d.Settings)
	if d.Settings.Policies = usable.Policies; len(usable.Policies) < len(settings.Policies) {
		found.Changes = append(found.Changes, "One of the snapshot schedules of disk "+name+" has been deleted, so the copy does not have it.")
	}
	return err
}

// whyNoCopy returns why a copy could not take the disk's place, or "".
func whyNoCopy(disk *resource.Disk, vm resource.VMRef) string {
	_, known := resource.DiskTypes[disk.Settings.Type]
	switch user, shared := disk.OtherUser(vm); {
	case shared:
		return "it is also attached to VM " + user.Name
	case cmp.Or(disk.Settings.AccessMode, resource.SingleWriter) != resource.SingleWriter:
		return "its access mode lets several VMs share it (" + disk.Settings.AccessMode + ")"
	case disk.CustomerKey:
		return "it has a customer-supplied encryption key, which diskpark does not have"
	case disk.Replicated:
		return "its copy would have no asynchronous replication"
	case !known:
		return "this release of diskpark cannot copy a disk of type " + disk.Settings.Type
	}
	return ""
}

// atRest reports whether the workers, and everyone else, have left the VM. A rehearsal touches none of its disks.
func (s source) atRest() bool {
	v := s.view
	working := v.Record.Lease.Held(v.Now) && !v.Record.Lease.Yields || v.Plan.Active(v.Now) && !v.Plan.OnlyRehearses()
	return !working && s.operations.Unfinished() == nil
}

func (s source) rest(now time.Time) record.Rest {
	return record.Rest{LastStart: s.LastStart, LastOperation: s.operations.LastTime(), Confirmed: now}
}

func distinct(texts []string) (kept []string) {
	for _, text := range texts {
		if !slices.Contains(kept, text) {
			kept = append(kept, text)
		}
	}
	return kept
}
