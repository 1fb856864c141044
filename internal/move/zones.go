package move

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/gce"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// chooseZones finds the zones that could take the VM. Only a try shows whether one has capacity.
func (p *Proposal) chooseZones(ctx context.Context, f *fleet.Fleet, vm *gce.Instance) error {
	zones, err := f.Cloud.Zones(ctx, p.From)
	zones = slices.DeleteFunc(zones, func(zone string) bool { return zone == p.From.Zone })
	switch {
	case err != nil:
		return err
	case p.To == p.From.Zone:
		return fmt.Errorf("VM %s is already in zone %s", p.From.Name, p.To)
	case slices.Contains(zones, p.To):
		zones = []string{p.To}
	case p.To != AnyZone:
		return fmt.Errorf("a VM can move only within its region, and %s is not one of the other zones of %s, which are %s", p.To, p.From.Region(), strings.Join(zones, ", "))
	}
	for _, zone := range zones {
		why, err := p.whyNotIn(ctx, f, vm, resource.VMRef{Project: p.From.Project, Zone: zone, Name: p.Name})
		if fault, isFault := errors.AsType[*resource.Fault](err); isFault && fault.Cause.Passing() && ctx.Err() == nil {
			why = "it does not answer: " + fault.Message
		} else if err != nil {
			return err
		}
		if why == "" {
			p.Zones = append(p.Zones, zone)
		} else {
			p.PassedOver = append(p.PassedOver, zone+": "+why)
		}
	}
	if len(p.Zones) == 0 {
		return fmt.Errorf("VM %s cannot move to:\n  %s", p.From.Name, strings.Join(p.PassedOver, "\n  "))
	}
	return nil
}

func (p *Proposal) whyNotIn(ctx context.Context, f *fleet.Fleet, vm *gce.Instance, to resource.VMRef) (string, error) {
	if kind, err := f.Cloud.NotOffered(ctx, vm, p.Disks, to.Zone); err != nil || kind != "" {
		return "it does not offer " + kind, err
	}
	if other, err := f.Cloud.VM(ctx, to); err != nil || other != nil {
		return "it has a VM named " + to.Name + "; delete that one, or give the new VM another name with --name", err
	}
	for _, d := range p.Disks {
		if zones := d.Settings.ReplicaZones; d.Ref.Region != "" && !slices.Contains(zones, to.Zone) {
			return "regional disk " + d.Ref.Name + " is not in that zone, but in " + strings.Join(zones, " and "), nil
		}
		if why, err := whyNameTaken(ctx, f, copyRef(d, p.From, to)); err != nil || why != "" {
			return why, err
		}
	}
	return "", nil
}

// whyNameTaken also counts a parked disk, which needs its name to come back.
func whyNameTaken(ctx context.Context, f *fleet.Fleet, ref resource.DiskRef) (string, error) {
	if other, err := f.Cloud.Disk(ctx, ref); err != nil || other != nil {
		return "it has a disk named " + ref.Name, err
	}
	snapshots, err := f.Cloud.SnapshotsOfDisk(ctx, ref)
	for _, snapshot := range snapshots {
		m, unreadable := record.ReadManifest(snapshot)
		if unreadable != nil {
			continue
		}
		if owner, err := f.Cloud.VM(ctx, byID(m.VM, m.VMID)); err != nil {
			return "", err
		} else if owner != nil {
			entry, err := f.Ledger.Get(ctx, owner.Ref)
			if err != nil || slices.ContainsFunc(fleet.OffVM(entry.Record), func(d *record.Disk) bool { return d.Ref == ref }) {
				return "VM " + owner.Ref.Name + " has a parked disk named " + ref.Name + " there", err
			}
		}
	}
	return "", err
}

const maxNameLength = 63

// copyRef names a disk's copy. A regional disk's name holds in every zone, so its copy needs another.
func copyRef(d record.MovedDisk, from, to resource.VMRef) resource.DiskRef {
	ref := d.Ref
	if ref.Region == "" {
		ref.Zone = to.Zone
		return ref
	}
	letter := func(vm resource.VMRef) string { return strings.TrimPrefix(vm.Zone, vm.Region()) }
	ref.Name = withSuffix(strings.TrimSuffix(ref.Name, letter(from)), letter(to))
	if ref == d.Ref {
		ref.Name = withSuffix(ref.Name, "-moved")
	}
	return ref
}

// withSuffix cuts the name to fit.
func withSuffix(name, suffix string) string {
	return strings.TrimRight(name[:min(len(name), maxNameLength-len(suffix))], "-") + suffix
}
