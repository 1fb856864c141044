package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

func (s *session) restoreCommand() *cobra.Command {
	order := fleet.RestoreOrder{Types: map[string]string{}, Names: map[string]string{}}
	cmd := &cobra.Command{
		Use:   "restore VM",
		Short: "Restore a VM's disks without starting it, or go back to an earlier snapshot",
		Long: `Restore a VM's parked disks without starting the VM. They are not parked again until the VM has
been started and stopped. If the VM was deleted, its disks are created again, and are not attached
to any VM.

  --from     restores an earlier snapshot in place of the latest one.
  --replace  allows diskpark to delete an existing disk that has the same name. It takes a snapshot
             of that disk first, and the snapshot stays until you delete it.
  --type     restores a parked disk as another disk type. Use it if the VM's machine type does not
             support the old type.
  --name     restores a parked disk under another name. Use it if another disk now has the name.`,
		Example: `  diskpark restore gpu-1
  diskpark restore gpu-1 --from data-20260105-180000-1a2b3c4d --replace
  diskpark restore gpu-1 --replace    # another disk has taken a parked one's name
  diskpark restore gpu-1 --type data=hyperdisk-balanced
  diskpark restore gpu-1 --name data=gpu-1-data`,
		Args: oneVM(false),
	}
	cmd.Flags().StringSliceVar(&order.From, "from", nil, "the `snapshot` to restore, at most one for each disk; diskpark history lists them")
	cmd.Flags().BoolVar(&order.Replace, "replace", false, "snapshot and then delete an existing disk that has the same name")
	cmd.Flags().Func("type", "the `[DISK=]TYPE` to restore as, for one parked disk or for all of them; can be repeated", func(typed string) error { return addTypes(order.Types, typed) })
	cmd.Flags().Func("name", "the new name for a parked disk, as `DISK=NAME`; can be repeated", func(typed string) error { return addName(order.Names, typed) })
	s.timeoutFlag(cmd)
	return s.onFleet(cmd, func(ctx context.Context, args []string) error {
		if cmd.Flags().Changed("from") && len(order.From) == 0 {
			return usageError{errors.New("--from is empty; give the name of a snapshot")}
		}
		namesDisk := len(order.From) > 0 || len(order.Names) > 0 || len(order.Types) > 1 || len(order.Types) == 1 && order.Types[""] == ""
		if fleet.IsSelector(args[0]) && (namesDisk || order.Replace) {
			return usageError{errors.New("--from, --replace, --name and --type DISK=TYPE work on one VM only; give its name in place of the label selector")}
		}
		chosen, err := s.choose(ctx, args[0], "restore", fleet.ToChange, fleet.VM.Managed)
		if err != nil {
			return err
		}
		order.From = snapshotNames(order.From)
		restored, err := s.Restore(ctx, order, func(disks []fleet.Replacement) error {
			for _, d := range disks {
				s.Note("Disk %s will be snapshotted, deleted, and restored from %s.", d.Disk, cmp.Or(d.Source, "the parked disk's snapshot"))
			}
			if !chosen.Named {
				return s.confirm(ctx, "Replace %s?", count(len(disks), "disk"))
			}
			return s.confirm(ctx, "Replace %s of VM %s?", count(len(disks), "disk"), chosen.VMs[0].Ref().Name)
		}, chosen.VMs...)
		for _, r := range restored {
			s.showRestored(r.Before, r.Ordered, r.After)
		}
		return cmp.Or(err, chosen.Incomplete)
	})
}

// addTypes reads a value of --type. A type for every disk has the key "".
func addTypes(types map[string]string, typed string) error {
	for pair := range strings.SplitSeq(typed, ",") {
		disk, diskType, named := strings.Cut(pair, "=")
		if !named {
			disk, diskType = "", pair
		}
		disk, diskType = bareName(disk), bareName(diskType)
		if _, known := resource.DiskTypes[diskType]; !known || named && disk == "" {
			return fmt.Errorf("give TYPE or DISK=TYPE; the types are %s", strings.Join(slices.Sorted(maps.Keys(resource.DiskTypes)), ", "))
		}
		if cmp.Or(types[disk], diskType) != diskType {
			return fmt.Errorf("you have already given the type %s; choose one type for each disk", types[disk])
		}
		types[disk] = diskType
	}
	return nil
}

var diskNameForm = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)

// addName reads a value of --name.
func addName(names map[string]string, typed string) error {
	disk, name, _ := strings.Cut(typed, "=")
	disk, name = bareName(disk), bareName(name)
	if !diskNameForm.MatchString(disk) || !diskNameForm.MatchString(name) {
		return errors.New("give DISK=NAME; a name has up to 63 lower-case letters, digits and hyphens, and begins with a letter")
	}
	if cmp.Or(names[disk], name) != name {
		return fmt.Errorf("you have already given the name %s; choose one name for each disk", names[disk])
	}
	names[disk] = name
	return nil
}

// diskFlag keeps the device name, by which the guest may mount the disk.
func diskFlag(d *record.Disk) string {
	a, flag := d.Latest.Attachment, "name="+d.Ref.Name
	if a.DeviceName != "" {
		flag += ",device-name=" + a.DeviceName
	}
	if a.Boot {
		flag += ",boot=yes"
	}
	if a.ReadOnly {
		flag += ",mode=ro"
	}
	if d.Ref.Region != "" {
		flag += ",scope=regional"
	}
	return "--disk=" + quote(flag)
}

func (s *session) showRestored(before fleet.VM, ordered *record.Record, after fleet.VM) {
	recovered := false
	for _, d := range ordered.Disks {
		if d.Recover {
			recovered = true
			s.Say("Disk %s is restored in %s, and is not attached to any VM.", d.Ref.Name, cmp.Or(d.Ref.Zone, d.Ref.Region))
			s.Say("  To give it to a new VM as it was attached before, add this to gcloud compute instances create: %s", diskFlag(d))
		}
	}
	switch {
	case recovered:
		s.Say("The snapshots stay until you run %s.", command("delete-snapshots", after.Ref()))
		return
	case after.VM == nil:
		s.Say("Nothing was restored, because all the disks of %s exist.", after.Ref().Name)
		return
	case after.Record.Keep.At.IsZero():
		s.showOutcome(after, "has its disks")
	default:
		s.showOutcome(after, "has its disks. They will not be parked again until you have started and stopped it")
	}
	for _, snapshot := range after.AllSnapshots() {
		if snapshot.OnlyCopy && after.Disks[snapshot.Disk] == nil {
			s.Note("Disk %s no longer belongs to this VM, so it was not restored. To restore it, run %s", snapshot.Disk.Name, command("restore", after.Ref(), "--from", snapshot.Name))
		}
	}
	for _, d := range after.Record.Disks {
		for _, snapshot := range d.Snapshots {
			was := slices.ContainsFunc(before.Record.Disks, func(d *record.Disk) bool {
				old := d.Snapshot(snapshot.Name)
				return old != nil && old.Spared
			})
			if snapshot.Spared && !was && (snapshot.Name != d.Latest.Snapshot || d.Removed) {
				s.Say("The data of the replaced disk is in snapshot %s, which stays until you delete it.", snapshot.Name)
			}
		}
	}
}
