package gce

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// These are the reads that decide whether a VM can move, and where to.

func (c *Client) computeURL(link string) string {
	return c.host("compute") + "/compute/v1/" + partial(link)
}

func (c *Client) get(ctx context.Context, link string, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return c.rest(ctx, c.computeURL(link), nil, answer)
}

// toMove is what every move may need, to go ahead or to be taken back.
var toMove = []string{
	"compute.projects.get", "compute.regions.get", "compute.machineTypes.get", "compute.diskTypes.get",
	"compute.zoneOperations.get", "compute.zoneOperations.list", "compute.globalOperations.get", "compute.globalOperations.list",
	"compute.snapshots.create", "compute.snapshots.setLabels", "compute.snapshots.useReadOnly", "compute.snapshots.delete",
	"compute.disks.createSnapshot", createDisks, "compute.disks.use", "compute.disks.delete",
	"compute.instances.create", "compute.instances.setLabels", "compute.instances.stop", "compute.instances.getIamPolicy",
}

// MissingToMove returns the permissions that the caller lacks to move the VM with these disks.
func (c *Client) MissingToMove(ctx context.Context, vm *Instance, disks []record.MovedDisk) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	needed := slices.Clone(toMove)
	need := func(applies bool, permissions ...string) {
		if applies {
			needed = append(needed, permissions...)
		}
	}
	iam, _ := c.vmPolicy(ctx, vm) // InspectVM reports a failure.
	need(len(iam.GetBindings()) > 0, "compute.instances.setIamPolicy")
	need(len(vm.wire.GetMetadata().GetItems()) > 0, "compute.instances.setMetadata")
	need(len(vm.wire.GetTags().GetItems()) > 0, "compute.instances.setTags")
	need(vm.ServiceAccount != "", "compute.instances.setServiceAccount")
	need(vm.Protected(), "compute.instances.setDeletionProtection")
	need(len(vm.wire.GetGuestAccelerators()) > 0, "compute.acceleratorTypes.get")
	need(len(vm.wire.GetResourcePolicies()) > 0, "compute.resourcePolicies.get", "compute.resourcePolicies.use")
	need(len(vm.Addresses()) > 0, "compute.addresses.use", "compute.instances.addAccessConfig", "compute.instances.deleteAccessConfig")
	need(len(vm.externalIPv6()) > 0, "compute.addresses.list")
	for _, d := range disks {
		need(len(d.Settings.Labels) > 0, toLabel...)
		need(len(d.Settings.Policies) > 0, toSchedule...)
		need(d.Attachment.ReadOnly, "compute.disks.useReadOnly")
		need(d.Ref.Region != "", "compute.regionOperations.get", "compute.regionOperations.list", "compute.instances.useReadOnly")
	}
	missing, err := c.missing(ctx, c.projectURL(vm.Ref.Project), slices.Compact(slices.Sorted(slices.Values(needed))))

	// These are often granted on the one resource, which may be in another project.
	on := func(what, testURL string, wanted ...string) {
		var held struct {
			Permissions []string `json:"permissions"`
		}
		err = cmp.Or(err, c.rest(ctx, testURL, map[string][]string{"permissions": wanted}, &held))
		for _, permission := range wanted {
			if !slices.Contains(held.Permissions, permission) {
				missing = append(missing, permission+" on "+what)
			}
		}
	}
	if account := vm.ServiceAccount; account != "" {
		on(account, c.host("iam")+"/v1/projects/-/serviceAccounts/"+url.PathEscape(account)+":testIamPermissions", "iam.serviceAccounts.actAs")
	}
	for _, nic := range vm.wire.GetNetworkInterfaces() {
		wanted := []string{"compute.subnetworks.use"}
		if len(nic.GetAccessConfigs())+len(nic.GetIpv6AccessConfigs()) > 0 {
			wanted = append(wanted, "compute.subnetworks.useExternalIp")
		}
		if subnet := nic.GetSubnetwork(); subnet != "" && nic.GetNetworkAttachment() == "" {
			on(partial(subnet), c.computeURL(subnet)+"/testIamPermissions", wanted...)
		}
	}
	return missing, failed(err, "test your permissions")
}

func (i *Instance) externalIPv6() (ips []string) {
	for _, nic := range i.wire.GetNetworkInterfaces() {
		for _, a := range nic.GetIpv6AccessConfigs() {
			ips = append(ips, a.GetExternalIpv6())
		}
	}
	return given(ips)
}

// Findings are what further calls show about a VM that is to move.
type Findings struct {
	// Obstacles cannot be carried. Changes are sentences for whoever gives consent.
	Obstacles, Changes []string
}

// note adds an obstacle, if there is one. A move deletes nothing, so it may go ahead without a check that its caller may not make.
func (f *Findings) note(what, obstacle string, err error) error {
	switch {
	case err == nil && obstacle != "":
		f.Obstacles = append(f.Obstacles, obstacle)
	case err != nil && callFault(err).Cause == resource.Denied:
		f.Changes = append(f.Changes, "You do not have permission to read "+what+". If there are any, the new VM will not have them.")
	case err != nil:
		return failed(err, "check %s", what)
	}
	return nil
}

// InspectVM looks for what the VM's own fields do not show.
func (c *Client) InspectVM(ctx context.Context, vm *Instance, f *Findings) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if _, err := c.vmPolicy(ctx, vm); err != nil {
		return failed(err, "read the VM's IAM policy")
	}
	for _, link := range vm.wire.GetResourcePolicies() {
		scope, name := place(link)
		switch p, err := c.policies.Get(ctx, &computepb.GetResourcePolicyRequest{Project: scope.Project, Region: scope.Region, ResourcePolicy: name}, once); {
		case err != nil:
			return failed(err, "read resource policy %s", name)
		case p.GetInstanceSchedulePolicy() == nil:
			f.Obstacles = append(f.Obstacles, "its placement policy "+name+" ties it to its zone")
		default:
			f.Changes = append(f.Changes, "Instance schedule "+name+" will start both VMs, until you delete the old VM or remove the schedule from it.")
		}
	}
	for _, ip := range vm.externalIPv6() {
		var reserved struct{ Items []struct{} }
		region := resource.Scope{Project: vm.Ref.Project, Region: vm.Ref.Region()}.Path()
		err := c.get(ctx, region+"/addresses?filter="+url.QueryEscape(fmt.Sprintf("address = %q", ip)), &reserved)
		if err := f.note("its static addresses", reasonIf(len(reserved.Items) > 0, "its external IPv6 address "+ip+" is static, and only IPv4 addresses can move"), err); err != nil {
			return err
		}
	}
	var answer struct{ TagBindings []struct{} }
	parent := "//compute.googleapis.com/" + resource.Scope{Project: vm.Ref.Project, Zone: vm.Ref.Zone}.Path() + "/instances/" + vm.ID
	err := c.rest(ctx, c.host(vm.Ref.Zone+"-cloudresourcemanager")+"/v3/tagBindings?parent="+url.QueryEscape(parent), nil, &answer)
	return f.note("the VM's tag bindings", reasonIf(len(answer.TagBindings) > 0, "it has tag bindings, which firewall and IAM policies may rely on"), err)
}

// InspectDisk looks for what a copy of the disk would lack.
func (c *Client) InspectDisk(ctx context.Context, vm *Instance, disk *resource.Disk, f *Findings) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for _, inspection := range inspections {
		if inspection.forMove == parkOnly {
			continue
		}
		why, err := inspection.run(c, ctx, vm.VM, disk)
		if err := f.note("the disks' "+inspection.forMove, reasonIf(why != "", "disk "+disk.Ref.Name+": "+why), err); err != nil {
			return err
		}
	}
	return nil
}

// HasGlobalDNS reports whether the VM's name must be unique in its whole project.
// The VM's metadata overrides the project's, which overrides the project's default.
func (c *Client) HasGlobalDNS(ctx context.Context, vm *Instance) (bool, error) {
	var project struct {
		VMDNSSetting           string
		CommonInstanceMetadata struct{ Items []struct{ Key, Value string } }
	}
	err := c.get(ctx, "projects/"+vm.Ref.Project, &project)
	const key = "VmDnsSetting"
	setting := project.VMDNSSetting
	for _, item := range project.CommonInstanceMetadata.Items {
		setting = cmp.Or(reasonIf(item.Key == key, item.Value), setting)
	}
	for _, item := range vm.wire.GetMetadata().GetItems() {
		setting = cmp.Or(reasonIf(item.GetKey() == key, item.GetValue()), setting)
	}
	return slices.Contains([]string{"GLOBAL_DEFAULT", "GlobalDefault", "GlobalOnly"}, setting), failed(err, "read project %s", vm.Ref.Project)
}

// Zones returns those of the VM's region, in alphabetical order.
func (c *Client) Zones(ctx context.Context, vm resource.VMRef) ([]string, error) {
	var region struct{ Zones []string }
	err := c.get(ctx, resource.Scope{Project: vm.Project, Region: vm.Region()}.Path(), &region)
	return sortedSet(region.Zones, path.Base), failed(err, "read region %s", vm.Region())
}

// NotOffered returns the first of the VM's machine, GPU and disk types that the zone lacks, or "".
func (c *Client) NotOffered(ctx context.Context, vm *Instance, disks []record.MovedDisk, zone string) (string, error) {
	types := []string{"machineTypes/" + path.Base(vm.wire.GetMachineType())}
	for _, a := range vm.wire.GetGuestAccelerators() {
		types = append(types, "acceleratorTypes/"+path.Base(a.GetAcceleratorType()))
	}
	for _, d := range disks {
		if kind := "diskTypes/" + d.Settings.Type; d.Ref.Zone != "" && !slices.Contains(types, kind) {
			types = append(types, kind)
		}
	}
	for _, kind := range types {
		if err := c.get(ctx, resource.Scope{Project: vm.Ref.Project, Zone: zone}.Path()+"/"+kind, &struct{}{}); absent(err) {
			return path.Base(kind), nil
		} else if err != nil {
			return "", failed(err, "read what zone %s offers", zone)
		}
	}
	return "", nil
}
