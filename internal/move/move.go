// Package move makes a stopped VM again in another zone of its region. Unlike the rest of the
// CLI it calls Compute Engine itself, with its caller's credentials, so that no worker needs the
// right to create VMs. It copies, then retires: it deletes only what it has made, by ID (P5).
//
// A move's progress is a record.Move in the old VM's record. Each step looks at what exists,
// and each call is recorded before it is sent, so any later command can carry the move on (P6).
// It has no terminal, and may import fleet and whatever fleet may.
package move

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/gce"
	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// AnyZone asks for the first zone of the region that has room for the VM.
const AnyZone = "any"

// Order is what a person has asked for.
type Order struct {
	// VM is as it was typed. To is a zone, or AnyZone. Name, if set, is the new VM's.
	VM, To, Name string
	// Undo takes a move back, finished or not.
	Undo bool
}

// Tidy reads the zone and the name as people type them.
func (o Order) Tidy() (Order, error) {
	if strings.EqualFold(strings.TrimSpace(o.To), AnyZone) {
		o.To = AnyZone
	} else if place, err := resource.ParseVM("", o.To, "vm"); err != nil {
		return o, fmt.Errorf("--to: %w", err)
	} else {
		o.To = place.Zone
	}
	if o.Undo == (o.To != "") || o.Undo && o.Name != "" {
		return o, errors.New("give --to ZONE, --to any or --undo")
	}
	if o.Name == "" {
		return o, nil
	}
	named, err := resource.ParseVM("", "", o.Name)
	if o.Name = named.Name; err != nil || named.Zone != "" || o.Name[0] <= '9' {
		return o, errors.New("--name takes up to 63 letters, digits and hyphens, starting with a letter")
	}
	return o, nil
}

// Proposal is what a move would do. Making one changes nothing.
type Proposal struct {
	Order
	From resource.VMRef
	// Recorded is the move that the order continues or takes back, if there is one. The rest is then empty.
	Recorded *record.Move
	// Zones are tried in this order. PassedOver says why each of the region's others is not.
	Zones, PassedOver []string
	Disks             []record.MovedDisk
	// Changes are sentences about how the new VM will differ.
	Changes []string

	vmID string
}

// Done reports whether the VM has already moved as the order asks.
func (p Proposal) Done() bool { return p.Recorded != nil && !p.Recorded.Unfinished() && !p.Undo }

// Propose checks that the order can be carried out, and returns what would change.
func Propose(ctx context.Context, f *fleet.Fleet, o Order) (Proposal, error) {
	if err := f.CheckUpgraded(); err != nil {
		return Proposal{}, err
	}
	v, err := find(ctx, f, o)
	if err != nil {
		return Proposal{}, err
	}
	p := Proposal{Order: o, From: v.Ref()}
	if m := v.Plan.Record.Move; m != nil {
		p.Recorded = m
		return p, checkRecorded(ctx, f, v, o)
	}
	switch {
	case o.Undo:
		return p, fmt.Errorf("VM %s in zone %s has not been moved, so there is nothing to undo", p.From.Name, p.From.Zone)
	case !v.Enrolled():
		return p, v.NotEnrolled()
	case v.Renamed():
		return p, fleet.Advise(advice.TryLater, "VM %s has been renamed, and the ledger does not have its new name yet", p.From.Name)
	}
	p.vmID, p.Name = v.VM.ID, cmp.Or(o.Name, p.From.Name)
	old, err := readSource(ctx, f, p.From, p.vmID)
	if err != nil {
		return p, err
	}
	if p.Disks, err = old.disks(); err != nil {
		return p, err
	}
	if err := checkPermissions(ctx, f, old.Instance, p.Disks); err != nil {
		return p, err
	}
	if p.Changes, err = old.inspect(ctx, f, p.Disks, p.Name); err != nil {
		return p, err
	}
	return p, p.chooseZones(ctx, f, old.Instance)
}

// find is fleet's Find, except that the name of a VM which is moving, or has just moved, still means the old VM.
func find(ctx context.Context, f *fleet.Fleet, o Order) (fleet.VM, error) {
	want, err := resource.ParseVM(f.Project, f.Zone, o.VM)
	if err != nil || want.Zone != "" {
		return f.Find(ctx, o.VM, fleet.ToChange)
	}
	var moves []*record.Record
	if err := f.Ledger.Each(ctx, func(e ledger.Entry, _ error) error {
		if e.Move != nil && e.VM.Name == want.Name && cmp.Or(want.Project, e.VM.Project) == e.VM.Project {
			moves = append(moves, e.Record)
		}
		return nil
	}); err != nil {
		return fleet.VM{}, err
	}
	slices.SortFunc(moves, func(a, b *record.Record) int { return b.Move.At.Compare(a.Move.At) })
	if i := slices.IndexFunc(moves, func(r *record.Record) bool { return r.Move.Unfinished() }); i >= 0 {
		moves = moves[i : i+1]
	}
	if len(moves) == 0 {
		return f.Find(ctx, o.VM, fleet.ToChange)
	}
	last := moves[0]
	// The name is no longer ambiguous once the old VM is retired, unless a third VM has it.
	v, err := f.Find(ctx, o.VM, fleet.ToChange)
	switch successor := err == nil && v.Ref() == last.Move.To; {
	case last.Move.Unfinished() && (err == nil || errors.As(err, new(fleet.NameError))):
		if err := checkNoThirdVM(ctx, f, last, want); err != nil {
			return v, err
		}
	case !successor || !o.Undo && o.To != v.Ref().Zone && (o.To != AnyZone || v.VM == nil || v.VM.Power == resource.Stopped):
		return v, err
	}
	return f.Find(ctx, last.VM.String(), fleet.ToChange)
}

// checkNoThirdVM refuses to guess if the name also belongs to a VM that has no part in the unfinished move.
func checkNoThirdVM(ctx context.Context, f *fleet.Fleet, moving *record.Record, want resource.VMRef) error {
	for _, project := range f.Projects() {
		list, err := f.Cloud.VMsNamed(ctx, project, want.Name)
		if err != nil {
			return err
		}
		for _, vm := range list.Items {
			if vm.Ref == moving.VM || vm.Ref == moving.Move.To {
				continue
			}
			if other, err := f.Ledger.Get(ctx, vm.Ref); err != nil || !other.Move.Retired(vm.ID) {
				return cmp.Or(err, fmt.Errorf("several VMs are named %s; for the one that is being moved, add %s", want.Name, advice.PlaceFlags(moving.VM)))
			}
		}
	}
	return nil
}

// checkRecorded refuses an order that does not fit the move which the VM's record already holds.
func checkRecorded(ctx context.Context, f *fleet.Fleet, v fleet.VM, o Order) error {
	m, name := v.Plan.Record.Move, v.Ref().Name
	sameName := o.Name == "" || o.Name == m.To.Name
	switch {
	case !o.Undo && m.Unfinished() && (o.To != m.Wanted && o.To != m.To.Zone || !sameName):
		reason := fmt.Sprintf("VM %s is already being moved to %s in zone %s", name, m.To.Name, m.To.Zone)
		return advice.Problem{Reason: reason, Next: track.AdviseOnMove(v.Plan.Record)}
	case !o.Undo && !m.Unfinished() && (o.To != AnyZone && o.To != m.To.Zone || !sameName):
		return fmt.Errorf("VM %s in zone %s has already moved; to move it again, name the new VM: %s %s", name, v.Ref().Zone, m.To.Name, advice.PlaceFlags(m.To))
	case !o.Undo && !m.Unfinished():
		return nil
	}
	old, err := f.Cloud.Instance(ctx, byID(v.Ref(), m.VMID))
	if err == nil && old != nil {
		err = checkPermissions(ctx, f, old, m.Disks)
	}
	if err != nil || !o.Undo || m.Stage == record.Copying {
		return err
	}
	made, err := newVM(ctx, f, v.Ref(), *m)
	if err != nil || made == nil {
		return err
	}
	entry, err := f.Ledger.Get(ctx, made.Ref)
	switch {
	case err != nil:
		return err
	case old == nil:
		return fmt.Errorf("the old VM %s has been deleted, so the move cannot be undone; to finish it, run the command again with --to %s", name, m.To.Zone)
	case entry.Move.Holds(made.ID) && entry.Move.NewID != old.ID:
		return fmt.Errorf("the new VM has itself been moved; first run diskpark move %s %s --undo", made.Ref.Name, advice.PlaceFlags(made.Ref))
	case made.Power != resource.Stopped && m.Abandoned == "":
		return mustBeStopped(made)
	}
	return nil
}

func checkPermissions(ctx context.Context, f *fleet.Fleet, vm *gce.Instance, disks []record.MovedDisk) error {
	missing, err := f.Cloud.MissingToMove(ctx, vm, disks)
	if err != nil || len(missing) == 0 {
		return err
	}
	reason := "a move uses your own credentials, and you lack these permissions in project " + vm.Ref.Project + ":\n  " + strings.Join(missing, "\n  ")
	return advice.Problem{Reason: reason, Next: advice.Step{Action: advice.AskToMove}}
}

// byID names a VM by its ID, whatever it is called today.
func byID(vm resource.VMRef, id string) resource.VMRef {
	vm.Name = id
	return vm
}
