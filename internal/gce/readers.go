package gce

import (
	"context"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/resource"
)

// hasOtherReader asks the VMs, since a disk's own list of users may leave out those that are stopped.
func (c *Client) hasOtherReader(ctx context.Context, vm *resource.VM, disk *resource.Disk) (string, error) {
	if a := vm.Attachment(disk.Ref); a == nil || !a.ReadOnly {
		return "", nil
	}
	listed, err := shared(ctx, c, "VMs of "+disk.Ref.Project, func(ctx context.Context) (Listing[resource.VM], error) { return c.VMs(ctx, disk.Ref.Project) })
	if err != nil {
		return "", err
	}
	recent, err := c.newReaders(ctx, disk)
	for _, other := range slices.Concat(listed.Items, recent) {
		if other.ID != vm.ID && other.Attachment(disk.Ref) != nil {
			return "it is also attached to VM " + other.Ref.Name, err
		}
	}
	return "", err
}

// newReaders returns the VMs that may have been given the disk too recently for a list to show it.
func (c *Client) newReaders(ctx context.Context, disk *resource.Disk) (vms []*resource.VM, err error) {
	since, zones := time.Now().Add(-resource.ListLag), disk.Settings.ReplicaZones
	if disk.LastAttach.Before(since) {
		return nil, nil
	}
	if followUp(ctx); disk.Ref.Zone != "" {
		zones = []string{disk.Ref.Zone}
	}
	for _, zone := range zones {
		ops, err := c.ZoneOperationsSince(ctx, disk.Ref.Project, zone, since)
		if err != nil {
			return nil, err
		}
		for _, op := range ops {
			if op.Effect != resource.Attaches || op.Own() {
				continue
			}
			vm, err := c.VM(ctx, resource.VMRef{Project: disk.Ref.Project, Zone: zone, Name: op.TargetID})
			if err != nil {
				return nil, err
			}
			if vm != nil {
				vms = append(vms, vm)
			}
		}
	}
	return vms, nil
}
