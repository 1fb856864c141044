package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/fleet"
)

func (s *session) releaseCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "release {VM | --all}",
		Short: "Restore VMs' parked disks, and stop managing those VMs",
		Long: `Remove diskpark's labels from a VM, wait until its parked disks are restored, and list the snapshots
that remain. Do not uninstall diskpark until "diskpark release --all" has succeeded.

It is safe to press Ctrl-C: once the labels are removed, the work continues in the cloud.`,
		Example: "  diskpark release gpu-1\n  diskpark release --all",
		Args:    oneVMOrAll(&all),
	}
	cmd.Flags().BoolVar(&all, "all", false, "release every VM, or every VM in --project or --zone")
	s.timeoutFlag(cmd)
	return s.onFleet(cmd, func(ctx context.Context, args []string) error {
		f, err := s.Select(ctx, args, fleet.ToChange)
		if err != nil {
			return err
		}
		released, err := s.Release(ctx, f, func(vms []fleet.VM) error {
			if s.narrate(vms); len(vms) == 0 {
				s.Say("There is nothing to release.")
				return nil
			}
			if f.Named {
				return nil
			}
			if !all {
				s.listVMs(vms)
			}
			return s.confirm(ctx, "Take %s out of diskpark, and restore every parked disk?", count(len(vms), "VM"))
		})
		if len(released) > 0 {
			s.showReleased(released)
		}
		return err
	})
}

// showReleased does not let an only copy pass for a snapshot that is merely left over.
func (s *session) showReleased(vms []fleet.VM) {
	var onlyCopies []string
	for _, v := range vms {
		for _, snapshot := range v.AllSnapshots() {
			if snapshot.OnlyCopy {
				onlyCopies = append(onlyCopies, "\n  "+command("restore", v.Ref(), "--from", snapshot.Name))
			}
		}
	}
	if len(onlyCopies) == 0 {
		s.Say("Released %s: diskpark's labels are removed, and no disk is parked.", count(len(vms), "VM"))
	} else {
		s.Say("Released %s: diskpark's labels are removed, but a snapshot is still the only copy of %s.", count(len(vms), "VM"), count(len(onlyCopies), "disk"))
	}
	if left := slices.Concat(listOf(vms, fleet.VM.AllSnapshots)...); len(left) > 0 {
		s.Say("\nThese snapshots remain, and are billed until you run diskpark delete-snapshots:")
		s.showSnapshots(listOf(left, s.snapshotReport))
	}
	if len(onlyCopies) > 0 {
		s.Say("\nA release does not restore a disk that no longer belongs to a VM. To restore such a disk, run this before you uninstall diskpark:%s", strings.Join(onlyCopies, ""))
	}
}
