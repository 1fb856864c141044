package gce

import (
	"context"
	"fmt"
	"time"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/diskpark/diskpark/internal/resource"
)

// Send makes the call, and returns its operation or why it has none.
func (c *Client) Send(ctx context.Context, call resource.Call) (*resource.Operation, *resource.Fault) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if call.Verb == resource.Recover || call.Verb == resource.Purge {
		return c.sendToBin(ctx, call)
	}
	if call.ByName {
		// A name can pass to another disk, so it is checked at the last moment (P5).
		switch disk, err := c.Disk(ctx, call.Disk); {
		case err != nil:
			return nil, &resource.Fault{Cause: resource.Unknown, Message: err.Error()}
		case disk == nil || disk.ID != call.DiskID:
			return nil, &resource.Fault{Cause: resource.NotFound, Message: "disk " + call.Disk.Name + " has been deleted already"}
		case call.Seen != nil && (!disk.LastAttach.Equal(call.Seen.LastAttach) || len(resource.Differences(call.Seen.Settings, disk.Settings)) > 0):
			return nil, &resource.Fault{Cause: resource.Unknown, Message: "disk " + call.Disk.Name + " was changed at the last moment"}
		case !call.NotAfter.IsZero() && time.Now().After(call.NotAfter):
			return nil, &resource.Fault{Cause: resource.TooSlow, Message: "the last read of disk " + call.Disk.Name + " took too long, and diskpark does not delete a disk on old information"}
		}
	}
	op, err := c.send(ctx, call)
	if err != nil {
		return nil, callFault(err)
	}
	return toOperation(op.Proto()), nil
}

func (c *Client) send(ctx context.Context, call resource.Call) (*compute.Operation, error) {
	project, zone, vm, requestID := call.VM.Project, call.VM.Zone, call.VMID, &call.RequestID
	switch call.Verb {
	case resource.Start:
		return c.instances.Start(ctx, &computepb.StartInstanceRequest{Project: project, Zone: zone, Instance: vm, RequestId: requestID}, once)
	case resource.Stop:
		stop := &computepb.StopInstanceRequest{Project: project, Zone: zone, Instance: vm, RequestId: requestID}
		if call.DiscardLocalSSD {
			stop.DiscardLocalSsd = new(true)
		}
		return c.instances.Stop(ctx, stop, once)
	case resource.Attach:
		return c.instances.AttachDisk(ctx, &computepb.AttachDiskInstanceRequest{
			Project: project, Zone: zone, Instance: vm, RequestId: requestID, AttachedDiskResource: fromAttachment(call.Disk, call.Attachment),
		}, once)
	case resource.Detach:
		return c.instances.DetachDisk(ctx, &computepb.DetachDiskInstanceRequest{
			Project: project, Zone: zone, Instance: vm, RequestId: requestID, DeviceName: call.Attachment.DeviceName,
		}, once)
	case resource.Relabel:
		return c.instances.SetLabels(ctx, &computepb.SetLabelsInstanceRequest{
			Project: project, Zone: zone, Instance: vm, RequestId: requestID,
			InstancesSetLabelsRequestResource: &computepb.InstancesSetLabelsRequest{Labels: call.Labels, LabelFingerprint: &call.LabelFingerprint},
		}, once)
	case resource.Prune:
		return c.snapshots.Delete(ctx, &computepb.DeleteSnapshotRequest{Project: project, Snapshot: call.Snapshot.ID, RequestId: requestID}, once)
	case resource.Rehearse:
		call.Verb = resource.Restore
		return c.sendToDisk(ctx, call)
	case resource.Discard:
		call.Verb = resource.Delete
		return c.sendToDisk(ctx, call)
	default:
		return c.sendToDisk(ctx, call)
	}
}

func (c *Client) sendToDisk(ctx context.Context, call resource.Call) (*compute.Operation, error) {
	project, zone, region, requestID := call.Disk.Project, call.Disk.Zone, call.Disk.Region, &call.RequestID
	disk := call.DiskID
	if call.ByName {
		disk = call.Disk.Name
	}
	switch regional := region != ""; {
	case call.Verb == resource.TakeSnapshot && regional:
		return c.regionDisks.CreateSnapshot(ctx, &computepb.CreateSnapshotRegionDiskRequest{
			Project: project, Region: region, Disk: disk, RequestId: requestID, SnapshotResource: c.fromSnapshot(call),
		}, once)
	case call.Verb == resource.TakeSnapshot:
		return c.disks.CreateSnapshot(ctx, &computepb.CreateSnapshotDiskRequest{
			Project: project, Zone: zone, Disk: disk, RequestId: requestID, SnapshotResource: c.fromSnapshot(call),
		}, once)
	case call.Verb == resource.Restore && regional:
		return c.regionDisks.Insert(ctx, &computepb.InsertRegionDiskRequest{
			Project: project, Region: region, RequestId: requestID, DiskResource: fromSettings(call.Disk, call.Settings, call.Snapshot.Name),
		}, once)
	case call.Verb == resource.Restore:
		return c.disks.Insert(ctx, &computepb.InsertDiskRequest{
			Project: project, Zone: zone, RequestId: requestID, DiskResource: fromSettings(call.Disk, call.Settings, call.Snapshot.Name),
		}, once)
	case call.Verb == resource.Delete && regional:
		return c.regionDisks.Delete(ctx, &computepb.DeleteRegionDiskRequest{Project: project, Region: region, Disk: disk, RequestId: requestID}, once)
	case call.Verb == resource.Delete:
		return c.disks.Delete(ctx, &computepb.DeleteDiskRequest{Project: project, Zone: zone, Disk: disk, RequestId: requestID}, once)
	}
	return nil, fmt.Errorf("there is no call for %q", call.Verb)
}
