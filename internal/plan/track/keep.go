package track

import (
	"cmp"
	"slices"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/resource"
)

// This file holds the reasons not to delete a disk. Each function returns one, or "".

// WhyKeep returns why an existing disk must not be deleted, going by its last inspection.
func WhyKeep(d *Disk) string { return cmp.Or(whyKeepAtSight(d), d.KeepReason) }

// WhyKeepNow is WhyKeep with a fresh inspection, which takes further calls: what
// would be lost with the disk, and whether diskpark could attach it again.
func WhyKeepNow(d *Disk) string {
	if why := whyKeepAtSight(d); why != "" || d.state.Facts.Preview() {
		return cmp.Or(why, d.KeepReason)
	}
	return d.state.Facts.Inspection(d.Ref)
}

func recordInspections(s *State) {
	for _, d := range s.Disks {
		inspected := s.Facts.Asked(evidence.Fact{Kind: evidence.InspectionFact, Disk: d.Ref})
		switch {
		case s.Facts.Preview() || !d.Owned() || !d.Exists() || d.KeepReason == "" && !inspected:
		case whyKeepAtSight(d) != "":
			d.KeepReason = ""
		case inspected:
			d.KeepReason = s.Facts.Inspection(d.Ref)
			// What a schedule stores changes by itself, which is no reason for a write (P8).
			if found := s.Facts.SnapshotSchedules(d.Ref); !slices.EqualFunc(d.Schedules, found, resource.SnapshotSchedule.SameTerms) {
				d.Schedules = found
			}
		}
	}
}

func whyKeepAtSight(d *Disk) string {
	if d.IsBeingReplaced() || d.Retyped() {
		return WhyKeepDespiteOrder(d)
	}
	return cmp.Or(WhyLabelsKeep(d), whyNotChosen(d), WhyKeepDespiteOrder(d))
}

// WhyKeepDespiteOrder returns the reasons that hold even when an operator has named the disk.
func WhyKeepDespiteOrder(d *Disk) string {
	return cmp.Or(WhyFrozen(d), whyOwnedByOthers(d), WhyIrreplaceable(d))
}

// DiskLabel reads the disk's own label. It passes over one that cannot be read while the disk is parked, when it cannot be corrected.
func DiskLabel(d *Disk) (mode policy.Mode, problem string) {
	if mode, problem = policy.ForDisk(d.Settings().Labels); mode == policy.Unreadable && (d.state.VM == nil || d.IsParked()) {
		return policy.Unset, ""
	}
	return mode, problem
}

// Given reports whether the labels give diskpark the disk at all (P5).
func (d *Disk) Given() bool {
	mode, _ := DiskLabel(d)
	return d.state.Policy.Enrolled() && mode != policy.Skip && (!d.IsBoot() || d.state.Policy.Mode != policy.Park)
}

// WhyLabelsKeep returns why the labels want the disk to exist.
func WhyLabelsKeep(d *Disk) string {
	switch mode, _ := DiskLabel(d); {
	case !d.state.Policy.Enrolled():
		return "the VM has no diskpark label"
	case d.state.Policy.Mode == policy.Snapshot:
		return "the VM is labelled diskpark=snapshot"
	case d.IsBoot() && d.state.Policy.Mode == policy.Park:
		return "a boot disk is parked only if the VM has the label diskpark=park-all"
	case mode == policy.Skip || mode == policy.Snapshot:
		return "the disk is labelled diskpark=" + string(mode)
	}
	return ""
}

// WhyFrozen returns why nothing of this disk's may be detached, deleted or pruned.
func WhyFrozen(d *Disk) string {
	switch mode, _ := DiskLabel(d); {
	case WhyHalted(d.state) != "":
		return WhyHalted(d.state)
	case WhyMoved(d.state) != "":
		return WhyMoved(d.state)
	case len(d.state.Policy.Problems) > 0 || mode == policy.Unreadable:
		return "one of the diskpark labels is not valid"
	}
	return ""
}

// whyNotChosen returns why the VM's label is not enough to park the disk.
func whyNotChosen(d *Disk) string {
	mode, _ := DiskLabel(d)
	if tool := policy.Provisioner(d.state.VM, d.Settings()); tool != "" && mode != policy.HandedOver && !d.IsBoot() {
		return tool + " created the disk or its VM, and would replace a disk that has been parked or restored; " + d.Advise(advice.HandOver).String()
	}
	if a := d.Attachment(); a != nil && d.state.AnyOwned(func(o *Disk) bool { return o != d && o.IsOffVM() && a.SamePlace(o.Latest.Attachment) }) {
		return "it is attached in the place of a parked disk"
	}
	return ""
}

func whyOwnedByOthers(d *Disk) string {
	if owner := policy.Controller(d.state.VM, d.Settings()); owner != "" {
		return owner + " manages it"
	}
	if tool := policy.Provisioner(d.state.VM, d.Settings()); tool != "" && d.IsBoot() {
		return tool + " would replace the whole VM if its boot disk came from a snapshot"
	}
	return ""
}

// WhyIrreplaceable returns what a restore could not bring back (P3).
func WhyIrreplaceable(d *Disk) string {
	settings := d.Live.Settings
	_, known := resource.DiskTypes[settings.Type]
	user, shared := d.Live.OtherUser(d.state.Record.VM)
	switch {
	case d.Live.CustomerKey:
		return "it has a customer-supplied encryption key, which diskpark does not have"
	case shared:
		return "it is also attached to VM " + user.Name
	case settings.AccessMode != "" && settings.AccessMode != resource.SingleWriter:
		return "its access mode lets several VMs share it (" + settings.AccessMode + ")"
	case d.Live.Replicated:
		return "its asynchronous replication could not be restored"
	case !known:
		return "this release of diskpark cannot restore a disk of type " + settings.Type
	case d.Live.Status != resource.Ready:
		return "its status is not READY"
	case d.Latest.Partial:
		return "its labels or its description are too large to store on a snapshot, so it could not be restored if the ledger were lost"
	}
	return ""
}
