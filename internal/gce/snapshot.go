package gce

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

const archive = "ARCHIVE"

// Snapshot returns the snapshot with that name, or nil if there is none.
func (c *Client) Snapshot(ctx context.Context, project, name string) (*resource.Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	snapshot, err := c.snapshots.Get(ctx, &computepb.GetSnapshotRequest{Project: project, Snapshot: name}, once)
	return found(snapshot, toSnapshot, err, "read snapshot "+name)
}

// SnapshotsOf lists diskpark's snapshots of the VM with this ID, under any name, and those of deleted VMs of this name.
func (c *Client) SnapshotsOf(ctx context.Context, vm resource.VMRef, vmID string) ([]*resource.Snapshot, error) {
	filter := fmt.Sprintf("labels.%s = %q", record.VMLabel, vm.Name)
	if vmID != "" {
		filter = fmt.Sprintf("(%s) OR (labels.%s = %q)", filter, record.IDLabel, vmID)
	}
	listed, err := c.listSnapshots(ctx, vm.Project, filter)
	if err != nil {
		return nil, err
	}
	return c.SnapshotsAmong(ctx, listed, vm, vmID)
}

// SnapshotsAmong is SnapshotsOf for a caller that has the project's list.
func (c *Client) SnapshotsAmong(ctx context.Context, listed []*resource.Snapshot, vm resource.VMRef, vmID string) (snapshots []*resource.Snapshot, err error) {
	renamed := map[string]bool{vmID: false}
	for _, s := range listed {
		if s.Labels[record.VMLabel] != vm.Name && (vmID == "" || s.Labels[record.IDLabel] != vmID) {
			continue
		}
		m, _ := record.ReadManifest(s)
		if _, known := renamed[m.VMID]; !known && m.VM == vm && m.VMID != "" {
			other, err := c.VM(ctx, resource.VMRef{Project: vm.Project, Zone: vm.Zone, Name: m.VMID})
			if err != nil {
				return nil, err
			}
			renamed[m.VMID] = other != nil && other.Ref != vm
		}
		if !renamed[m.VMID] && s.Labels[record.VMLabel] != "" {
			snapshots = append(snapshots, s)
		}
	}
	return snapshots, nil
}

// SnapshotsOfDisk lists diskpark's snapshots of the disks that have had this name, on whichever VM.
func (c *Client) SnapshotsOfDisk(ctx context.Context, disk resource.DiskRef) ([]*resource.Snapshot, error) {
	listed, err := c.listSnapshots(ctx, disk.Project, fmt.Sprintf(`sourceDisk eq ".*/disks/%s"`, disk.Name))
	return slices.DeleteFunc(listed, func(s *resource.Snapshot) bool { return s.SourceDisk != disk || s.Labels[record.VMLabel] == "" }), err
}

// Snapshots lists every snapshot in a project that is labelled as diskpark's.
func (c *Client) Snapshots(ctx context.Context, project string) ([]*resource.Snapshot, error) {
	return c.listSnapshots(ctx, project, "labels."+record.VMLabel+":*")
}

// listSnapshots converts as it goes, so that it holds one page of Google's answers at a time.
// Of each description it keeps only the manifest.
func (c *Client) listSnapshots(ctx context.Context, project, filter string) (snapshots []*resource.Snapshot, err error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	api, err := lister(ctx, c, compute.NewSnapshotsRESTClient)
	if err != nil {
		return nil, err
	}
	texts := newSharedTexts()
	for s, err := range api.List(ctx, &computepb.ListSnapshotsRequest{Project: project, Filter: &filter}, once).All() {
		if err != nil {
			return nil, failed(err, "list the snapshots of project %s", project)
		}
		snapshots = append(snapshots, texts.snapshot(s))
	}
	return snapshots, nil
}

func toSnapshot(s *computepb.Snapshot) *resource.Snapshot {
	return &resource.Snapshot{
		Name:         s.GetName(),
		ID:           id(s.GetId()),
		Status:       cmp.Or(statuses[s.GetStatus()], resource.Changing),
		SourceDisk:   diskRef(s.GetSourceDisk()),
		SourceDiskID: s.GetSourceDiskId(),
		Description:  s.GetDescription(),
		Labels:       s.GetLabels(),
		Inherited:    toInherited(s),
		StoredBytes:  s.GetStorageBytes(),
		FullBytes:    s.GetDownloadBytes(),
		Location:     cmp.Or(s.GetStorageLocations()...),
		Archive:      s.GetSnapshotType() == archive,
	}
}

// fromSnapshot stores the snapshot in the disk's own region, where Google charges no network fees.
func (c *Client) fromSnapshot(call resource.Call) *computepb.Snapshot {
	snapshot := &computepb.Snapshot{
		Name: &call.Snapshot.Name, Description: &call.Snapshot.Description, Labels: call.Snapshot.Labels,
		StorageLocations: []string{cmp.Or(c.options.SnapshotLocation, call.VM.Region())},
	}
	if call.Snapshot.Archive {
		snapshot.SnapshotType = new(archive)
	}
	return snapshot
}
