package move_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// trait is something that a VM can have. A move refuses it with the phrase or, if there is none, carries it.
type trait struct {
	name, refusal string
	// apply changes the VM's description, and its further settings through the second function.
	apply func(w *world, spec *simulator.VMSpec, set func(func(*simulator.Instance)))
}

func onVM(name, refusal string, change func(*simulator.Instance)) trait {
	return trait{name, refusal, func(_ *world, _ *simulator.VMSpec, set func(func(*simulator.Instance))) { set(change) }}
}

func onSpec(name, refusal string, change func(*world, *simulator.VMSpec)) trait {
	return trait{name, refusal, func(w *world, spec *simulator.VMSpec, _ func(func(*simulator.Instance))) { change(w, spec) }}
}

func withDisk(refusal string, d simulator.Disk) trait {
	return onSpec("disk "+d.Name, refusal, func(_ *world, spec *simulator.VMSpec) { spec.Data = append(spec.Data, d) })
}

func inCloud(name, refusal string, change func(*simulator.Options)) trait {
	return onSpec(name, refusal, func(w *world, _ *simulator.VMSpec) { w.Cloud.Configure(change) })
}

type raw = json.RawMessage

var gpus = onVM("GPUs", "", func(vm *simulator.Instance) {
	vm.GuestAccelerators = raw(`[{"acceleratorType":"projects/demo/zones/` + zoneB + `/acceleratorTypes/nvidia-l4","acceleratorCount":2}]`)
})

var carried = []trait{
	gpus,
	onVM("Spot", "", func(vm *simulator.Instance) {
		vm.Scheduling.ProvisioningModel, vm.Scheduling.MaxRunDuration = "SPOT", raw(`{"seconds":"3600"}`)
	}),
	onVM("words", "", func(vm *simulator.Instance) {
		vm.Description, vm.Hostname, vm.Tags = "Ana's \"box\"\n", "dev.example.com", raw(`{"items":["ssh","web"]}`)
	}),
	onVM("machine features", "", func(vm *simulator.Instance) {
		vm.MinCPUPlatform, vm.AdvancedMachineFeatures = "Intel Ice Lake", raw(`{"enableNestedVirtualization":true,"threadsPerCore":1}`)
		vm.DisplayDevice, vm.ReservationAffinity = raw(`{"enableDisplay":true}`), raw(`{"consumeReservationType":"NO_RESERVATION"}`)
	}),
	onVM("protection", "", func(vm *simulator.Instance) {
		vm.DeletionProtection, vm.ShieldedInstanceConfig = true, raw(`{"enableSecureBoot":true,"enableVtpm":false,"enableIntegrityMonitoring":false}`)
	}),
	onVM("a Shared VPC", "", func(vm *simulator.Instance) {
		vm.CanIPForward, vm.NetworkInterfaces = true, append(vm.NetworkInterfaces, simulator.NetworkInterface{
			Subnetwork: "projects/host/regions/europe-west1/subnetworks/lab", NICType: "GVNIC", AccessConfigs: []simulator.AccessConfig{{NetworkTier: "STANDARD"}},
		})
	}),
	onVM("a PTR record", "", func(vm *simulator.Instance) {
		access := &vm.NetworkInterfaces[0].AccessConfigs[0]
		access.Name, access.SetPublicPTR, access.PublicPTRDomainName = "External NAT", true, "dev.example.com."
	}),
	onVM("an IAM policy", "", func(vm *simulator.Instance) {
		vm.IAMBindings = []simulator.Binding{{Role: "roles/compute.instanceAdmin.v1", Members: []string{"user:bo@example.com"}}}
	}),
	{"an instance schedule", "", func(w *world, _ *simulator.VMSpec, set func(func(*simulator.Instance))) {
		link := w.Cloud.AddInstanceSchedule("mornings")
		set(func(vm *simulator.Instance) { vm.ResourcePolicies = []string{link} })
	}},
	onSpec("no service account", "", func(_ *world, spec *simulator.VMSpec) { spec.ServiceAccount = "none" }),
	onSpec("Local SSDs", "", func(_ *world, spec *simulator.VMSpec) { spec.LocalSSDs = 2 }),
	onSpec("a snapshot schedule", "", func(w *world, spec *simulator.VMSpec) {
		spec.Data[1].ResourcePolicies = []string{w.Cloud.AddSnapshotSchedule("daily")}
	}),
	onSpec("a read-only disk", "", func(w *world, spec *simulator.VMSpec) {
		w.Cloud.AddDisk(simulator.Disk{Name: "reference"})
		spec.Attach = append(spec.Attach, simulator.AttachedDisk{Source: "reference", DeviceName: "ref", Mode: "READ_ONLY", AutoDelete: true})
	}),
	onSpec("a storage pool", "", func(w *world, spec *simulator.VMSpec) {
		spec.Data = append(spec.Data, simulator.Disk{Name: "pooled", Type: "hyperdisk-balanced", ProvisionedIOPS: 5000, ProvisionedThroughput: 400, StoragePool: w.Cloud.AddStoragePool("pool")})
	}),
	withDisk("", simulator.Disk{Name: "keyed", DiskEncryptionKey: simulator.EncryptionKey{KMSKeyName: "projects/keys/locations/europe-west1/keyRings/r/cryptoKeys/k"}}),
	withDisk("", simulator.Disk{Name: "skipped", Description: "not diskpark's", Labels: map[string]string{"diskpark": "skip"}, PhysicalBlockSizeBytes: 16384}),
	withDisk("", simulator.Disk{Name: "regional-" + strings.Repeat("x", 54), ReplicaZones: []string{zoneB, zoneC}}),
}

var refused = []trait{
	onSpec("Terraform", "Terraform manages it", func(_ *world, spec *simulator.VMSpec) { spec.Labels["goog-terraform-provisioned"] = "true" }),
	onSpec("an instance group", "a managed instance group manages it", func(_ *world, spec *simulator.VMSpec) {
		spec.Metadata["created-by"] = "projects/1/zones/" + zoneB + "/instanceGroupManagers/web"
	}),
	onSpec("a shared disk", "also attached to VM reader", func(w *world, spec *simulator.VMSpec) {
		shared := simulator.AttachedDisk{Source: w.Cloud.AddDisk(simulator.Disk{Name: "shared"}).Name, Mode: "READ_ONLY"}
		w.Cloud.AddVM(simulator.VMSpec{Name: "reader", Stopped: true, Attach: []simulator.AttachedDisk{shared}})
		spec.Attach = append(spec.Attach, shared)
	}),
	onSpec("a name that is taken", "has a disk named logs", func(w *world, _ *simulator.VMSpec) { w.Cloud.AddDisk(simulator.Disk{Name: zoneC + "/logs"}) }),
	onSpec("a name that a parked disk needs", "VM other has a parked disk named data", func(w *world, _ *simulator.VMSpec) {
		w.AddVM(zoneC+"/other", "diskpark=park diskpark-after=now", "data")
		w.diskpark(0, "stop other")
	}),
	onVM("a reservation", "specific reservation", func(vm *simulator.Instance) {
		vm.ReservationAffinity = raw(`{"consumeReservationType":"SPECIFIC_RESERVATION"}`)
	}),
	onVM("a sole-tenant node", "sole-tenant", func(vm *simulator.Instance) { vm.Scheduling.NodeAffinities = raw(`[{"key":"group"}]`) }),
	onVM("alias ranges", "alias IP ranges", func(vm *simulator.Instance) {
		vm.NetworkInterfaces[0].AliasIPRanges = raw(`[{"ipCidrRange":"10.9.0.0/24"}]`)
	}),
	onVM("tags", "tag bindings", func(vm *simulator.Instance) { vm.TagValues = []string{"tagValues/1"} }),
	{"a placement policy", "placement policy close", func(w *world, _ *simulator.VMSpec, set func(func(*simulator.Instance))) {
		link := w.Cloud.AddPlacementPolicy("close")
		set(func(vm *simulator.Instance) { vm.ResourcePolicies = []string{link} })
	}},
	{"a static IPv6 address", "is static", func(w *world, _ *simulator.VMSpec, set func(func(*simulator.Instance))) {
		ip := w.Cloud.AddAddress(simulator.Address{Name: "six", Address: "2001:db8::"})
		set(func(vm *simulator.Instance) {
			vm.NetworkInterfaces[0].IPv6AccessConfigs = []simulator.AccessConfig{{ExternalIPv6: ip}}
		})
	}},
	{"GPUs that the zone lacks", "does not offer nvidia-l4", func(w *world, spec *simulator.VMSpec, set func(func(*simulator.Instance))) {
		gpus.apply(w, spec, set)
		w.Cloud.Configure(func(o *simulator.Options) { o.NotOffered = []string{zoneC + "/nvidia-l4"} })
	}},
	inCloud("global DNS", "global DNS", func(o *simulator.Options) { o.GlobalDNS = true }),
	withDisk("regional disk elsewhere is not in that zone", simulator.Disk{Name: "elsewhere", ReplicaZones: []string{zoneB, zoneD}}),
	withDisk("customer-supplied encryption key", simulator.Disk{Name: "secret", DiskEncryptionKey: simulator.EncryptionKey{RawKey: "a2V5"}}),
	withDisk("multi-writer", simulator.Disk{Name: "cluster", Type: "pd-ssd", MultiWriter: true}),
	withDisk("Terraform manages disk managed", simulator.Disk{Name: "managed", Labels: map[string]string{"goog-terraform-provisioned": "true"}}),
}

func TestGeneratedVMsComeOutTheSameOrAreRefused(t *testing.T) {
	t.Parallel()
	const seeds = 100
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			var traits []trait
			for _, trait := range carried {
				if random.IntN(3) == 0 {
					traits = append(traits, trait)
				}
			}
			refusal := ""
			if seed < 2*len(refused) {
				traits, refusal = append(traits, refused[seed/2]), refused[seed/2].refusal
			}
			labels := "diskpark=" + []string{"park", "park-all", "snapshot"}[random.IntN(3)] + " diskpark-after=" + []string{"now", "7d"}[random.IntN(2)]
			inWorld(t, func(w *world) {
				w.Cloud.Grant(mover, "host", "compute.subnetworks.use", "compute.subnetworks.useExternalIp")
				w.addDev(labels, func(spec *simulator.VMSpec) {
					for _, trait := range traits {
						w.T.Log(labels, trait.name)
						trait.apply(w, spec, func(change func(*simulator.Instance)) {
							earlier := spec.Adjust
							spec.Adjust = func(vm *simulator.Instance) { earlier(vm); change(vm) }
						})
					}
				})
				want := w.settings(oldVM)
				w.Do(w.Cloud.Stop(oldVM))
				w.Pass(15 * time.Minute)
				if refusal != "" {
					w.diskpark(1, "move dev --to "+zoneC, "cannot move", refusal)
					if writes := w.Cloud.Calls().By(mover).Writes(); writes > 0 || w.Record(oldVM).Move != nil {
						w.T.Errorf("the refusal came after %d writes", writes)
					}
					return
				}
				if output := w.diskpark(0, "move dev --to "+zoneC); strings.Contains(output, "differs") {
					w.T.Errorf("a difference is reported:\n%s", output)
				}
				w.wantInUse(inC)
				if diff := cmp.Diff(want, w.settings(inC)); diff != "" {
					w.T.Errorf("the settings differ (-old +new):\n%s", diff)
				}
			}, func(o *sandbox.Options) {
				o.Cloud.Quirks = simulator.Quirks{BetaLinks: seed%2 == 0, UsersOmitStoppedVMs: seed%2 == 1, ReportsDerivedSettings: seed%3 == 0, WaitReturnsEarly: seed%5 == 0}
			})
		})
	}
}

func TestAnyZonePassesOverThoseThatLackTheMachineType(t *testing.T) {
	inWorld(t, func(w *world) {
		w.parkDev("park")
		w.Cloud.Configure(func(o *simulator.Options) { o.NotOffered = []string{zoneC + "/e2-medium"} })
		w.diskpark(0, "move dev --to any", zoneC+": it does not offer e2-medium")
		w.wantInUse(inD)
	})
}

func TestAnotherNameGetsPastGlobalDNS(t *testing.T) {
	inWorld(t, func(w *world) {
		w.parkDev("park")
		w.Cloud.Configure(func(o *simulator.Options) { o.GlobalDNS = true })
		w.diskpark(1, "move dev --to any", "--name")
		w.diskpark(0, "move dev --to any --name Dev-2")
		w.wantInUse(zoneC + "/dev-2")
	})
}

func TestAMoveIsRefusedForAVMThatIsNotReady(t *testing.T) {
	inWorld(t, func(w *world) {
		w.addDev("diskpark=park diskpark-after=now diskpark-keep=2")
		w.AddVM("stranger", "")
		w.diskpark(1, "move stranger --to any", "has no diskpark label")
		w.diskpark(1, "move dev --to any", "only a stopped VM can move", "diskpark stop dev")
		w.Park(oldVM)
		w.diskpark(1, "move dev --to "+zoneB, "already")
		w.diskpark(1, "move dev --to us-central1-a", "only within its region")

		// An older snapshot must not stand in for the latest (P2).
		w.Start(oldVM)
		w.Park(oldVM)
		w.Cloud.Configure(func(o *simulator.Options) { o.RecycleBinDays = simulator.NoRecycleBin })
		w.Do(w.Cloud.DeleteSnapshot(w.Record(oldVM).Disks[0].Latest.Snapshot))
		w.Pass(time.Hour)
		w.diskpark(1, "move dev --to any --dry-run", "cannot be restored", "is gone")
	})
}
