package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"

	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// byHand returns the gcloud commands that bring back a VM's parked disks with
// every setting (P3). They need no ledger: the snapshots say enough.
func byHand(v fleet.VM) []string {
	commands := []string{}
	rec, _ := v.Rebuilt()
	disks := fleet.OffVM(rec)
	slices.SortStableFunc(disks, func(a, b *record.Disk) int { return a.Order - b.Order })
	for _, d := range disks {
		snapshot := v.Snapshots[d.Latest.Snapshot]
		switch live := v.Disks[d.Ref]; {
		case live == nil && snapshot != nil:
			commands = append(append(commands, warnings(d)...), string(createDisk(d)))
		case live == nil, live.ID != d.ID && (snapshot == nil || live.SourceSnapshotID != snapshot.ID):
			continue // A lost snapshot or a conflict needs a person to choose.
		}
		if v.VM.Attachment(d.Ref) == nil {
			commands = append(commands, attachDisk(rec.VM, d)...)
		}
	}
	return commands
}

// warnings are the shell comments that go before a disk's commands.
func warnings(d *record.Disk) (comments []string) {
	if d.OffVM.Written {
		comments = append(comments, "# Disk "+quote(d.Ref.Name)+" may have been changed after this snapshot was taken.")
	}
	if account := d.Latest.Settings.KMSAccount; account != "" {
		comments = append(comments, "# gcloud cannot set the service account of this key, "+quote(account))
	}
	return comments
}

func createDisk(d *record.Disk) commandLine {
	s := d.Latest.Settings
	return gcloudCompute("disks", "create", d.Ref.Name).
		with("project", d.Ref.Project).with("zone", d.Ref.Zone).with("region", d.Ref.Region).
		with("replica-zones", strings.Join(s.ReplicaZones, ",")).
		with("source-snapshot", d.Latest.Snapshot).with("type", s.Type).with("size", fmt.Sprint(s.SizeGB, "GB")).
		with("description", s.Description).with("labels", fleet.LabelList(s.Labels)).
		with("physical-block-size", s.BlockSize).with("provisioned-iops", s.IOPS).with("provisioned-throughput", s.Throughput).
		with("access-mode", s.AccessMode).with("kms-key", s.KMSKey).with("confidential-compute", s.Confidential).
		with("storage-pool", s.StoragePool).with("resource-policies", strings.Join(s.Policies, ","))
}

func attachDisk(vm resource.VMRef, d *record.Disk) []string {
	a := d.Latest.Attachment
	onVM := func(verb string) commandLine {
		return gcloudCompute("instances", verb, vm.Name).with("project", vm.Project).with("zone", vm.Zone).with("device-name", a.DeviceName)
	}
	attach := onVM("attach-disk").with("disk", d.Ref.Name).with("boot", a.Boot).with("interface", a.Interface)
	if d.Ref.Region != "" {
		attach = attach.with("disk-scope", "regional")
	}
	if a.ReadOnly {
		attach = attach.with("mode", "ro")
	}
	if !a.AutoDelete {
		return []string{string(attach)}
	}
	return []string{string(attach), string(onVM("set-disk-auto-delete").with("auto-delete", true))}
}

// commandLine is safe to paste into a shell.
type commandLine string

func gcloudCompute(collection, verb, name string) commandLine {
	return commandLine("gcloud compute " + collection + " " + verb + " " + quote(name))
}

// with adds a flag, unless its value is zero.
func (c commandLine) with(flag string, value any) commandLine {
	switch value {
	case "", int64(0), false:
		return c
	case true:
		return c + commandLine(" --"+flag)
	}
	return c + commandLine(" --"+flag+"="+quote(fmt.Sprint(value)))
}

// quote keeps a description's line breaks and escapes off the terminal, in the $'…' of Bash and Zsh.
func quote(word string) string {
	if !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return shellescape.Quote(word)
	}
	quoted := strconv.Quote(word)
	return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
}
