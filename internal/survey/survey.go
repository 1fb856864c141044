// Package survey reads VMs and changes nothing: it joins Compute
// Engine's lists with the ledger into the planner's input. The sweep and the CLI
// both plan from it. It may import gce, ledger and plan.
package survey

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/diskpark/diskpark/internal/gce"
	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// Survey needs read access alone.
type Survey struct {
	Cloud   *gce.Client
	Ledger  *ledger.Ledger
	Options plan.Options
	Now     func() time.Time
}

// View is what is known of one VM name. Pass its Input to plan.Next.
type View struct {
	plan.Input
	Entry ledger.Entry
	// Former exists if the VM has been renamed and no worker has moved its record yet. Record is then what the move will give.
	Former ledger.Entry
	// Departed are the VMs that Entry holds although they have other names now. Record leaves them out.
	Departed []*resource.VM
	// Err says why there is nothing to plan from: the record cannot be read, or the zone is unreachable.
	Err error
}

// ErrUnreachable marks a VM that Compute Engine's lists could say nothing about.
var ErrUnreachable = errors.New("its zone, region or project did not answer")

// Enrolled reports whether the VM exists, with a diskpark label.
func (v View) Enrolled() bool { return v.VM != nil && policy.ForVM(v.VM.Labels).Enrolled() }

// Tracked reports whether the VM is enrolled, or has a record.
func (v View) Tracked() bool {
	return v.Entry.Exists() || v.Former.Exists() || v.Err != nil || v.Enrolled()
}

func (s *Survey) view(entry ledger.Entry, facts evidence.Facts, control evidence.Control, err error) View {
	facts.Preview, facts.Control = true, control
	return View{Input: plan.Input{Now: s.Now(), Record: entry.Record, Facts: facts, Options: s.Options}, Entry: entry, Err: err}
}

func (s *Survey) control(ctx context.Context) (control evidence.Control) {
	control.Control, control.Err = s.Ledger.Control(ctx)
	return control
}

// maxReads bounds the reads of a VM whose record keeps changing.
const maxReads = 5

// One reads a single VM with gets, which unlike lists are never stale. It reads
// again if a worker wrote meanwhile, since the facts could then be ahead of the record.
func (s *Survey) One(ctx context.Context, ref resource.VMRef) (View, error) {
	return s.steady(ctx, ref, s.read)
}

// Glance is One without the disks and the snapshots. It usually costs one read, and is not enough to plan from.
func (s *Survey) Glance(ctx context.Context, ref resource.VMRef) (View, error) {
	return s.steady(ctx, ref, func(context.Context, *View) error { return nil })
}

// steady reads the record, the VM and the rest, until the record has stayed the same throughout.
func (s *Survey) steady(ctx context.Context, ref resource.VMRef, readRest func(context.Context, *View) error) (View, error) {
	var view View
	for reads := 0; ; reads++ {
		entry, unreadable := s.Ledger.Get(ctx, ref)
		if unreadable != nil && !errors.Is(unreadable, ledger.ErrUnreadable) {
			return View{}, unreadable
		}
		if reads > 0 && entry.Same(view.Entry) || reads == maxReads {
			return view, nil
		}
		vm, err := s.Cloud.VM(ctx, ref)
		if err != nil {
			return View{}, err
		}
		view = s.view(entry, evidence.Facts{VM: vm}, s.control(ctx), unreadable)
		if err := cmp.Or(s.followRenames(ctx, &view), readRest(ctx, &view)); err != nil {
			return View{}, err
		}
	}
}

func (s *Survey) read(ctx context.Context, v *View) (err error) {
	if v.Listed, err = s.Cloud.SnapshotsOf(ctx, v.Record.VM, cmp.Or(v.VM, &resource.VM{ID: v.Record.VMID}).ID); err != nil {
		return err
	}
	var reads errgroup.Group
	reads.Go(func() (err error) { v.Disks, err = s.disks(ctx, v.Record, v.VM, v.Listed); return err })
	reads.Go(func() (err error) { v.Snapshots, err = s.snapshots(ctx, v.Record, v.Listed); return err })
	if err := reads.Wait(); err != nil {
		return err
	}
	v.Namesakes = map[resource.DiskRef][]*resource.Snapshot{}
	for ref, live := range v.Disks {
		// A disk that the VM has, or is getting back, cannot have gone to another. What has its name need not be that disk.
		same := len(v.Listed) == 0 || live != nil && slices.ContainsFunc(v.Record.Disks, func(d *record.Disk) bool { return d.ID == live.ID })
		present := v.VM != nil && v.VM.Attachment(ref) != nil && same || v.Record.Request.Open() && v.Record.Status.Reason == ""
		if !present || slices.ContainsFunc(v.Record.Disks, func(d *record.Disk) bool { return d.Ref == ref && !v.Record.Owns(d) }) {
			if v.Namesakes[ref], err = s.Cloud.SnapshotsOfDisk(ctx, ref); err != nil {
				return err
			}
		}
	}
	return nil
}

// disks gets each disk that the record, the VM or one of its snapshots names.
func (s *Survey) disks(ctx context.Context, entry *record.Record, vm *resource.VM, listed []*resource.Snapshot) (map[resource.DiskRef]*resource.Disk, error) {
	disks := map[resource.DiskRef]*resource.Disk{}
	for _, d := range entry.Disks {
		if disks[d.Ref] = nil; d.Rehearsal.Open {
			disks[d.ScratchRef()] = nil
		}
	}
	for _, snapshot := range listed {
		if m, err := record.ReadManifest(snapshot); err == nil && m.VM.Zone == entry.VM.Zone && m.Disk.Project == entry.VM.Project {
			disks[m.Disk] = nil
		}
	}
	if vm != nil {
		for _, a := range vm.Disks {
			if a.Disk.Project == vm.Ref.Project {
				disks[a.Disk] = nil
			}
		}
	}
	for ref := range disks {
		var err error
		if disks[ref], err = s.Cloud.Disk(ctx, ref); err != nil {
			return nil, err
		}
	}
	return disks, nil
}

// snapshots gets each disk's latest, and trusts the list for the others that it has. It lacks
// those that an earlier VM of this name made before it was renamed, since their labels name neither.
func (s *Survey) snapshots(ctx context.Context, entry *record.Record, listed []*resource.Snapshot) (map[string]*resource.Snapshot, error) {
	snapshots := byName(listed)
	for _, d := range entry.Disks {
		var names []string
		if d.Latest.Snapshot != "" {
			names = append(names, d.Latest.Snapshot)
		}
		for _, recorded := range d.Snapshots {
			if snapshots[recorded.Name] == nil && recorded.Name != d.Latest.Snapshot {
				names = append(names, recorded.Name)
			}
		}
		for _, name := range names {
			var err error
			if snapshots[name], err = s.Cloud.Snapshot(ctx, entry.VM.Project, name); err != nil {
				return nil, err
			}
		}
	}
	return snapshots, nil
}

func byName(listed []*resource.Snapshot) map[string]*resource.Snapshot {
	snapshots := make(map[string]*resource.Snapshot, len(listed))
	for _, s := range listed {
		snapshots[s.Name] = s
	}
	return snapshots
}
