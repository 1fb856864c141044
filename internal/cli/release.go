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
		var chosen int
		released, err := s.Release(ctx, f, func(vms []fleet.VM) error {
			chosen = len(vms)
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
			if s.showReleased(released); len(released) < chosen {
				s.Say("\nThe counts and lists above leave out the %s that could not be released.", count(chosen-len(released), "VM"))
			}
		}
		return err
	})
}

// showReleased does not let an only copy pass for a snapshot that is merely left over.
func (s *session) showReleased(vms []fleet.VM) {
	var onlyCopies []string
	deleted := 0
	for _, v := range vms {
		if v.VM == nil {
			deleted++
		}
		for _, snapshot := range v.AllSnapshots() {
			if snapshot.OnlyCopy {
				onlyCopies = append(onlyCopies, movedComment(v)+"\n  "+command("restore", v.Ref(), "--from", snapshot.Name))
			}
		}
	}
	if existing := len(vms) - deleted; existing > 0 {
		s.Say("Released %s: diskpark's labels are removed, and no disk is parked.", count(existing, "VM"))
	}
	if deleted > 0 {
		s.Say("%s had already been deleted, so there were no labels to remove.", count(deleted, "VM"))
	}
	if len(onlyCopies) > 0 {
		s.Say("However, a snapshot is still the only copy of %s that no VM has any more.", count(len(onlyCopies), "disk"))
	}
	if left := slices.Concat(listOf(vms, fleet.VM.AllSnapshots)...); len(left) > 0 {
		s.Say("\nThese snapshots remain, and are billed until you run diskpark delete-snapshots:")
		s.showSnapshots(listOf(left, s.snapshotReport))
	}
	if len(onlyCopies) > 0 {
		s.Say("\nA release does not restore a disk that no longer belongs to a VM. To restore such a disk, run this before you uninstall diskpark:%s", strings.Join(onlyCopies, ""))
	}
}
