package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/survey"
)

// Selection is the VMs that an operation is about: one that was named, those that a selector chose, or all, managed or not.
type Selection struct {
	VMs        []VM
	Named, All bool
	// Incomplete says which projects and zones could not be seen. An operation goes on without them, and then fails with it.
	Incomplete error
}

// Where returns the VMs that match.
func (s Selection) Where(match func(VM) bool) []VM {
	return slices.DeleteFunc(slices.Clone(s.VMs), func(v VM) bool { return !match(v) })
}

// Names returns the VMs' names.
func Names(vms []VM) (names []string) {
	for _, v := range vms {
		names = append(names, v.Ref().Name)
	}
	return names
}

// Get reads one VM afresh.
func (f *Fleet) Get(ctx context.Context, ref resource.VMRef) (VM, error) {
	var view survey.View
	if err := f.patiently(ctx, func() (err error) { view, err = f.Survey().One(ctx, ref); return err }); err != nil {
		return VM{}, ledgerFailure(err, f.Config)
	}
	return preview(view), nil
}

// glance reads a VM and its record, which is enough for an order that does not depend on its disks. The result has no plan.
func (f *Fleet) glance(ctx context.Context, ref resource.VMRef) (VM, error) {
	var view survey.View
	if err := f.patiently(ctx, func() (err error) { view, err = f.Survey().Glance(ctx, ref); return err }); err != nil {
		return VM{}, ledgerFailure(err, f.Config)
	}
	if view.Err != nil {
		return preview(view), nil
	}
	return VM{View: view}, nil
}

// maxOperationLists is how many filtered lists one command may read. Google rations them, and the workers need them too.
const maxOperationLists = 5

func detaches(v VM) bool {
	return slices.ContainsFunc(v.Calls(), func(a plan.Action) bool { return a.Call != nil && a.Call.Verb == resource.Detach })
}

// withOperations adds the VM's operations if it is about to lose a disk, since only they show whether a worker would
// detach or snapshot again. Without them, the plan says so.
func (f *Fleet) withOperations(ctx context.Context, v VM) VM {
	if !detaches(v) {
		return v
	}
	ops, err := f.Cloud.Operations(ctx, v.Ref(), v.id())
	if err != nil {
		return v
	}
	v.Operations, v.Read = ops, map[evidence.Fact]bool{{Kind: evidence.OperationsFact}: true}
	return preview(v.View)
}

// List returns every VM.
func (f *Fleet) List(ctx context.Context) (Selection, error) {
	all, err := f.list(ctx, f.Projects(), f.Zone)
	if err != nil {
		return all, err
	}
	// A mistyped place must not pass for a healthy fleet.
	if len(all.VMs) == 0 && all.Incomplete == nil && (f.Zone != "" || !f.Config.Watches(f.Projects()[0])) {
		return all, fmt.Errorf("there is no VM in %s", Place(f.Projects(), f.Zone))
	}
	return all, f.refresh(ctx, all.VMs)
}

// refresh reads afresh each VM that the lists, which can be stale, show in trouble or in need of a call.
func (f *Fleet) refresh(ctx context.Context, vms []VM) error {
	fewDetach := len(Selection{VMs: vms}.Where(detaches)) <= maxOperationLists
	return inParallel(vms, func(i int, v VM) error {
		if v.Err == nil && f.LedgerErr == nil && v.Plan.Changed && (v.NeedsAttention() || len(v.Calls()) > 0) {
			// Someone who may list but not get is left with what the lists said.
			if fresh, err := f.Get(ctx, v.Ref()); err == nil {
				vms[i] = fresh
			}
			if fewDetach {
				vms[i] = f.withOperations(ctx, vms[i])
			}
		}
		return ctx.Err()
	})
}

func (f *Fleet) list(ctx context.Context, projects []string, zone string) (Selection, error) {
	var inventory survey.Inventory
	all := Selection{All: true}
	all.Incomplete = f.patiently(ctx, func() error { inventory = survey.List(ctx, f.Cloud, projects); return inventory.Err() })
	for _, place := range inventory.Unreachable() {
		if strings.HasPrefix(zone, place) || zone == "" {
			all.Incomplete = errors.Join(all.Incomplete, fmt.Errorf("%s did not answer, so its VMs may be missing", place))
		}
	}
	err := f.Survey().Each(ctx, inventory, func(view survey.View) {
		if zone == "" || view.Record.VM.Zone == zone {
			all.VMs = append(all.VMs, preview(view))
		}
	})
	if err == nil && len(projects) == 1 && inventory.Err() != nil {
		return all, all.Incomplete
	}
	slices.SortFunc(all.VMs, func(a, b VM) int {
		x, y := a.Ref(), b.Ref()
		return cmp.Or(cmp.Compare(x.Project, y.Project), cmp.Compare(x.Name, y.Name), cmp.Compare(x.Zone, y.Zone))
	})
	return all, ledgerFailure(err, f.Config)
}

// RecordedNames returns as many of the ledger's VM names as can be read, which is quicker than listing every project.
func (f *Fleet) RecordedNames(ctx context.Context) (names []string) {
	_ = f.Ledger.Each(ctx, func(e ledger.Entry, _ error) error {
		if slices.Contains(f.Projects(), e.VM.Project) && cmp.Or(f.Zone, e.VM.Zone) == e.VM.Zone {
			names = append(names, e.VM.Name)
		}
		return nil
	})
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// inParallel works on a few items at a time, and returns the first error once all are done.
func inParallel[T any](items []T, work func(int, T) error) error {
	var group errgroup.Group
	group.SetLimit(8)
	for i, item := range items {
		group.Go(func() error { return work(i, item) })
	}
	return group.Wait()
}

// NameAmong returns the VM's name, with its project and zone if another of these VMs has that name too.
func NameAmong(ref resource.VMRef, vms []VM) string {
	if slices.ContainsFunc(vms, func(v VM) bool { return v.Ref().Name == ref.Name && v.Ref() != ref }) {
		return ref.String()
	}
	return ref.Name
}
