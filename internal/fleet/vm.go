package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/survey"
)

// VM is a VM name as it was read at one moment, with what a worker would plan for it.
type VM struct {
	survey.View
	Plan plan.Plan
	// unread means that Compute Engine could not be asked about the VM, so it may well exist although VM is nil.
	unread bool
}

// asRecorded returns what a record says by itself. Its plan holds no more than the state that a worker last stored.
func (f *Fleet) asRecorded(e ledger.Entry) VM {
	return VM{
		View: survey.View{Input: plan.Input{Now: f.Now(), Record: e.Record}, Entry: e},
		Plan: plan.Plan{Record: e.Record, Status: plan.Status{State: plan.State(e.Status.State), Since: e.Status.Since}},
	}
}

func preview(view survey.View) VM {
	if view.Err == nil {
		v := VM{View: view, Plan: plan.Next(view.Input)}
		v.noteRestoredOrphans()
		return v
	}
	p := plan.RecordProblem(view.Err)
	if p.Next.VM = view.Record.VM; errors.Is(view.Err, survey.ErrUnreachable) {
		p.Code, p.Next.Action = advice.ZoneUnreachable, advice.TryLater
	}
	view.Err = advisedError{view.Err, p.Next}
	status := plan.Status{State: plan.Attention, Blocked: true, Reason: p.Reason, VMReason: p.Reason, Code: p.Code, Next: p.Next}
	return VM{View: view, Plan: plan.Plan{Record: view.Record, Status: status}}
}

// noteRestoredOrphans keeps the status from asking for a deleted VM's disks when they exist. A worker does not read them, so it cannot tell.
func (v *VM) noteRestoredOrphans() {
	status := &v.Plan.Status
	if status.Code != advice.Orphaned || v.VM != nil {
		return
	}
	missing := map[resource.DiskRef]bool{}
	for _, d := range v.Plan.Record.Disks {
		if live := v.Disks[d.Ref]; live == nil || live.Status != resource.Ready || live.ID != d.ID && !d.MadeFromLatest(live) {
			missing[d.Ref] = true
		}
	}
	for i, d := range status.Disks {
		if !missing[d.Ref] {
			status.Disks[i].Reason = "its VM was deleted, but the disk exists, so there is nothing to restore"
		}
	}
	if len(missing) == 0 {
		status.Next = advice.Step{Action: advice.DropSnapshots, VM: v.Ref()}
	}
}

// WithLabels returns the VM as it would be with these labels changed. An empty value removes one.
func (v VM) WithLabels(changes map[string]string) VM {
	if v.VM == nil || len(changes) == 0 {
		return v
	}
	vm := *v.VM
	vm.Labels = map[string]string{}
	maps.Copy(vm.Labels, v.VM.Labels)
	for key, value := range changes {
		if vm.Labels[key] = value; value == "" {
			delete(vm.Labels, key)
		}
	}
	v.VM = &vm
	return preview(v.View)
}

// Ref names the VM.
func (v VM) Ref() resource.VMRef { return v.Record.VM }

// id is empty if there is no VM of the name.
func (v VM) id() string { return cmp.Or(v.VM, &resource.VM{}).ID }

// Labels returns the VM's diskpark labels.
func (v VM) Labels() map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, cmp.Or(v.VM, &resource.VM{}).Labels)
	maps.DeleteFunc(labels, func(key, _ string) bool { return !policy.Owns(key) })
	return labels
}

// Known reports whether diskpark has the VM, or anything of it.
func (v VM) Known() bool { return v.Tracked() || !v.Plan.Forget }

// Managed is Known without the VMs that have been released, of which only snapshots remain.
func (v VM) Managed() bool {
	return v.Known() && (v.Enrolled() || v.NeedsAttention() || v.HasOrphans() || len(OffVM(v.Plan.Record)) > 0)
}

// NeedsAttention reports whether the VM has a problem.
func (v VM) NeedsAttention() bool { return v.Plan.Status.State == plan.Attention }

// OffVM returns the disks that diskpark has detached or parked.
func OffVM(r *record.Record) []*record.Disk {
	return slices.DeleteFunc(slices.Clone(r.Disks), func(d *record.Disk) bool { return !r.Owns(d) || !d.IsOffVM() })
}

// Calls returns what would be sent now, or is under way.
func (v VM) Calls() []plan.Action {
	return slices.DeleteFunc(slices.Clone(v.Plan.Actions), func(a plan.Action) bool { return a.Call == nil && a.Operation == nil })
}

// Rebuilt returns the record with the snapshots that the ledger has lost put back, and their manifests.
// If the record cannot be read, that is all of them.
func (v VM) Rebuilt() (*record.Record, []record.Manifest) {
	if errors.Is(v.Err, survey.ErrUnreachable) {
		return v.Record, nil
	}
	return orders.Rebuild(v.Input, "")
}

// AllSnapshots lists the VM's snapshots, those that the ledger has lost among them.
func (v VM) AllSnapshots() []plan.SnapshotStatus {
	if errors.Is(v.Err, survey.ErrUnreachable) {
		return nil
	}
	v.Record, _ = v.Rebuilt()
	return plan.Snapshots(v.Input)
}

// idle reports whether no worker is on the VM, and none is needed soon.
func (v VM) idle() bool { return !v.Record.Lease.Held(v.Now) && !v.Plan.Active(v.Now) }

// blocked reports whether the work cannot go on, and a worker has said so too.
func (v VM) blocked() bool {
	confirmed := v.Record.Status.State == string(plan.Attention) || v.Record.ReadFailure != nil
	return v.Plan.Status.Blocked && (confirmed && !v.Record.Lease.Marked || v.idle())
}

// problem is the VM's status as an error.
func (v VM) problem() error {
	next := cmp.Or(v.Plan.Status.Next, advice.Step{Action: advice.ShowStatus, VM: v.Ref()})
	return advisedError{fmt.Errorf("VM %s needs attention: %s", v.Ref().Name, v.Plan.Status.Reason), next}
}

// NotEnrolled is the error for a VM that diskpark was not given.
func (v VM) NotEnrolled() error {
	if v.VM == nil {
		return v.advise(advice.ShowStatus, "VM %s has been deleted", v.Ref().Name)
	}
	return v.advise(advice.Enroll, "VM %s has no diskpark label, so diskpark leaves it alone", v.Ref().Name)
}
