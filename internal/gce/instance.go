package gce

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/resource"
)

// This file says what becomes of each of a VM's settings when it is made again in another zone.

// Instance is a VM with all of its settings. They can hold secrets, so they are never stored.
type Instance struct {
	*resource.VM
	wire *computepb.Instance
}

// Instance returns the VM with that name or numeric ID, or nil if there is none.
func (c *Client) Instance(ctx context.Context, ref resource.VMRef) (*Instance, error) {
	wire, err := c.instance(ctx, ref)
	return found(wire, toInstance, err, "read VM "+ref.Name)
}

func toInstance(wire *computepb.Instance) *Instance { return &Instance{toVM(wire), wire} }

// Protected reports whether the VM has deletion protection.
func (i *Instance) Protected() bool { return i.wire.GetDeletionProtection() }

// Addresses returns the VM's external addresses. Those of a stopped VM are static, since a stop releases the others.
func (i *Instance) Addresses() (addresses []resource.StaticAddress) {
	for _, nic := range i.wire.GetNetworkInterfaces() {
		for _, a := range nic.GetAccessConfigs() {
			if a.GetNatIP() != "" {
				addresses = append(addresses, resource.StaticAddress{
					IP: a.GetNatIP(), Interface: nic.GetName(), Name: a.GetName(), Tier: a.GetNetworkTier(), PTR: a.GetPublicPtrDomainName(),
				})
			}
		}
	}
	return addresses
}

// Obstacles returns the settings that cannot go to another zone.
func (i *Instance) Obstacles() []string {
	scheduling, model := i.wire.GetScheduling(), i.wire.GetScheduling().GetProvisioningModel()
	obstacles := []string{
		reasonIf(i.wire.GetStartRestricted(), "Compute Engine has restricted it from starting"),
		reasonIf(i.wire.GetReservationAffinity().GetConsumeReservationType() == "SPECIFIC_RESERVATION", "it uses a specific reservation, which belongs to its zone"),
		reasonIf(len(scheduling.GetNodeAffinities()) > 0, "it runs on sole-tenant nodes, which belong to its zone"),
		reasonIf(scheduling.GetAvailabilityDomain() != 0, "it is placed in an availability domain of its zone"),
		reasonIf(!slices.Contains([]string{"", "STANDARD", "SPOT"}, model), "its provisioning model is "+model+", and only standard and Spot VMs can move"),
		reasonIf(i.wire.GetInstanceEncryptionKey().GetSha256() != "", "it has a customer-supplied encryption key, which diskpark does not have"),
	}
	for _, d := range i.wire.GetDisks() {
		obstacles = append(obstacles, reasonIf(d.GetSavedState() == "PRESERVED", "the data on its Local SSD was preserved at the stop, and cannot be copied"))
	}
	for _, nic := range i.wire.GetNetworkInterfaces() {
		obstacles = append(obstacles, reasonIf(len(nic.GetAliasIpRanges())+len(nic.GetAliasIpv6Ranges()) > 0, nic.GetName()+" has alias IP ranges, which two VMs cannot have at the same time"))
		for _, a := range slices.Concat(nic.GetAccessConfigs(), nic.GetIpv6AccessConfigs()) {
			obstacles = append(obstacles, reasonIf(a.GetSecurityPolicy() != "", nic.GetName()+" has a network edge security policy, which the new VM would not have"))
		}
	}
	return slices.Compact(given(obstacles))
}

// Changes says how the new VM must differ from this one.
func (i *Instance) Changes() []string {
	changes := []string{"The VM gets a new ID, so it may generate new SSH host keys, and its metrics and logs begin again."}
	for _, nic := range i.wire.GetNetworkInterfaces() {
		for _, ip := range given([]string{nic.GetNetworkIP(), nic.GetIpv6Address()}) {
			changes = append(changes, "It gets a new internal address in place of "+ip+".")
		}
		for _, a := range nic.GetIpv6AccessConfigs() {
			changes = append(changes, reasonIf(a.GetExternalIpv6() != "", "It gets a new external IPv6 address in place of "+a.GetExternalIpv6()+"."))
		}
	}
	return given(append(changes,
		"Its zonal DNS name changes with the zone. Load balancers and instance groups still point to the old VM.",
		reasonIf(i.wire.GetShieldedInstanceConfig().GetEnableVtpm(), "Its virtual TPM starts empty, so a disk that BitLocker or LUKS unlocks with it needs its recovery key."),
		reasonIf(i.LocalSSD, "Its Local SSDs are empty when it starts, as they are after any stop."),
	))
}

func given(texts []string) []string {
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

// Differences names the settings in which the VM that a move has made is not like this one (P3).
func (i *Instance) Differences(made *Instance, addresses []resource.StaticAddress) (names []string) {
	want, got := i.copyTo(made.Ref, nil, addresses).ProtoReflect(), made.copyTo(made.Ref, nil, addresses).ProtoReflect()
	for n := range want.Descriptor().Fields().Len() {
		if field := want.Descriptor().Fields().Get(n); want.Has(field) && !want.Get(field).Equal(got.Get(field)) {
			names = append(names, field.JSONName())
		}
	}
	return names
}

// copyTo returns the VM as it is to be made elsewhere, on these disks and with these addresses.
func (i *Instance) copyTo(to resource.VMRef, disks []resource.AttachedDisk, addresses []resource.StaticAddress) *computepb.Instance {
	old, zone := i.wire, resource.Scope{Project: to.Project, Zone: to.Zone}.Path()
	vm := &computepb.Instance{
		Name:                            &to.Name,
		MachineType:                     new(zone + "/machineTypes/" + path.Base(old.GetMachineType())),
		Labels:                          maps.Clone(old.GetLabels()),
		Metadata:                        &computepb.Metadata{Items: old.GetMetadata().GetItems()},
		Tags:                            &computepb.Tags{Items: old.GetTags().GetItems()},
		Scheduling:                      copyScheduling(old.GetScheduling()),
		AdvancedMachineFeatures:         old.AdvancedMachineFeatures,
		CanIpForward:                    old.CanIpForward,
		ConfidentialInstanceConfig:      old.ConfidentialInstanceConfig,
		DeletionProtection:              old.DeletionProtection,
		Description:                     old.Description,
		DisplayDevice:                   old.DisplayDevice,
		Hostname:                        old.Hostname,
		KeyRevocationActionType:         old.KeyRevocationActionType,
		LocalSsdEncryptionMode:          old.LocalSsdEncryptionMode,
		MinCpuPlatform:                  old.MinCpuPlatform,
		NetworkPerformanceConfig:        old.NetworkPerformanceConfig,
		PrivateIpv6GoogleAccess:         old.PrivateIpv6GoogleAccess,
		ReservationAffinity:             old.ReservationAffinity,
		ResourcePolicies:                old.ResourcePolicies,
		ServiceAccounts:                 old.ServiceAccounts,
		ShieldedInstanceConfig:          old.ShieldedInstanceConfig,
		ShieldedInstanceIntegrityPolicy: old.ShieldedInstanceIntegrityPolicy,
		WorkloadIdentityConfig:          old.WorkloadIdentityConfig,
	}
	delete(vm.Labels, policy.StateLabel)
	if key := old.GetInstanceEncryptionKey(); key.GetKmsKeyName() != "" {
		name, _, _ := strings.Cut(key.GetKmsKeyName(), "/cryptoKeyVersions/")
		vm.InstanceEncryptionKey = &computepb.CustomerEncryptionKey{KmsKeyName: &name, KmsKeyServiceAccount: key.KmsKeyServiceAccount}
	}
	for _, a := range old.GetGuestAccelerators() {
		vm.GuestAccelerators = append(vm.GuestAccelerators, &computepb.AcceleratorConfig{
			AcceleratorType: new(zone + "/acceleratorTypes/" + path.Base(a.GetAcceleratorType())), AcceleratorCount: a.AcceleratorCount,
		})
	}
	for _, nic := range old.GetNetworkInterfaces() {
		vm.NetworkInterfaces = append(vm.NetworkInterfaces, copyInterface(nic, addresses))
	}
	for _, d := range disks {
		vm.Disks = append(vm.Disks, fromAttachment(d.Disk, d.Attachment))
	}
	for _, d := range old.GetDisks() {
		if d.GetType() == "SCRATCH" {
			vm.Disks = append(vm.Disks, &computepb.AttachedDisk{
				Type: d.Type, DeviceName: d.DeviceName, Interface: d.Interface, AutoDelete: d.AutoDelete,
				InitializeParams: &computepb.AttachedDiskInitializeParams{DiskType: new(zone + "/diskTypes/local-ssd"), DiskSizeGb: d.DiskSizeGb},
			})
		}
	}
	return vm
}

func copyScheduling(old *computepb.Scheduling) *computepb.Scheduling {
	if old == nil {
		return nil
	}
	return &computepb.Scheduling{
		AutomaticRestart: old.AutomaticRestart, OnHostMaintenance: old.OnHostMaintenance, HostErrorTimeoutSeconds: old.HostErrorTimeoutSeconds,
		ProvisioningModel: old.ProvisioningModel, Preemptible: old.Preemptible, PreemptionNoticeDuration: old.PreemptionNoticeDuration,
		InstanceTerminationAction: old.InstanceTerminationAction, MaxRunDuration: old.MaxRunDuration, TerminationTime: old.TerminationTime,
		GracefulShutdown: old.GracefulShutdown, SkipGuestOsShutdown: old.SkipGuestOsShutdown, OnInstanceStopAction: old.OnInstanceStopAction,
		LocalSsdRecoveryTimeout: old.LocalSsdRecoveryTimeout, ExposeHostTopology: old.ExposeHostTopology, MinNodeCpus: old.MinNodeCpus,
	}
}

func copyInterface(old *computepb.NetworkInterface, addresses []resource.StaticAddress) *computepb.NetworkInterface {
	nic := &computepb.NetworkInterface{
		Network: old.Network, Subnetwork: old.Subnetwork, StackType: old.StackType, NicType: old.NicType, QueueCount: old.QueueCount,
		IgmpQuery: old.IgmpQuery, ParentNicName: old.ParentNicName, Vlan: old.Vlan,
		NetworkAttachment: old.NetworkAttachment, ServiceClassId: old.ServiceClassId, EnableVpcScopedDns: old.EnableVpcScopedDns,
		AccessConfigs: ephemeral(old.GetAccessConfigs()), Ipv6AccessConfigs: ephemeral(old.GetIpv6AccessConfigs()),
	}
	if nic.GetNetworkAttachment() != "" {
		nic.Network, nic.Subnetwork = nil, nil // They follow from the attachment.
	}
	// By now the old VM has given its static addresses up.
	if i := slices.IndexFunc(addresses, func(a resource.StaticAddress) bool { return a.Interface == old.GetName() }); i >= 0 {
		nic.AccessConfigs = []*computepb.AccessConfig{fromAddress(addresses[i])}
	}
	return nic
}

func ephemeral(old []*computepb.AccessConfig) (configs []*computepb.AccessConfig) {
	for _, a := range old {
		configs = append(configs, &computepb.AccessConfig{
			Name: a.Name, Type: a.Type, NetworkTier: a.NetworkTier, SetPublicPtr: a.SetPublicPtr, PublicPtrDomainName: a.PublicPtrDomainName,
		})
	}
	return configs
}

func fromAddress(a resource.StaticAddress) *computepb.AccessConfig {
	return &computepb.AccessConfig{
		Name: &a.Name, Type: new("ONE_TO_ONE_NAT"), NatIP: &a.IP, NetworkTier: unlessZero(a.Tier),
		SetPublicPtr: unlessZero(a.PTR != ""), PublicPtrDomainName: unlessZero(a.PTR),
	}
}
