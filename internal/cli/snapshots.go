package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/console"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/price"
	"github.com/diskpark/diskpark/internal/record"
)

func (s *session) deleteSnapshotsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "delete-snapshots [VM [SNAPSHOT...]]",
		Short: "Delete snapshots that diskpark never deletes by itself",
		Long: `List the snapshots that diskpark never deletes by itself, for one VM or for all VMs, and delete them
if you agree. These are the snapshots of VMs and disks that were deleted or released, and those that
"diskpark restore" or a rebuild of the ledger set aside.

A snapshot that is the only copy of a disk is deleted only if you give its name.`,
		Example: "  diskpark delete-snapshots\n  diskpark delete-snapshots gpu-1\n  diskpark delete-snapshots gpu-1 data-20260105-180000-1a2b3c4d",
	}
	s.timeoutFlag(cmd)
	return s.onFleet(cmd, func(ctx context.Context, args []string) error {
		if len(args) > 1 && fleet.IsSelector(args[0]) {
			return usageError{errors.New("to delete a snapshot by name, give the name of its VM in place of the label selector")}
		}
		f, err := s.Select(ctx, args, fleet.ToChange)
		if err != nil {
			return err
		}
		var withheld strings.Builder
		deleted, err := s.DeleteSnapshots(ctx, f, snapshotNames(args[min(len(args), 1):]), func(deletions []fleet.Deletion) error {
			var snapshots []plan.SnapshotStatus
			var vms []fleet.VM
			for _, d := range deletions {
				if len(d.Snapshots) > 0 {
					vms = append(vms, d.VM)
				}
				if snapshots = append(snapshots, d.Snapshots...); len(d.Withheld) > 0 {
					withheld.WriteString(movedComment(d.VM) + "\n  " + command("delete-snapshots", d.VM.Ref(), d.Withheld...))
				}
				if d.VM.Retired() {
					s.Note("VM %s in zone %s has moved, and its snapshots cannot be deleted while it exists. To see how to delete it, run %s",
						d.VM.Ref().Name, d.VM.Ref().Zone, command("status", d.VM.Ref()))
				}
			}
			if s.narrate(vms); len(snapshots) == 0 && withheld.Len() > 0 {
				s.Say("Nothing was deleted, because each remaining snapshot is the only copy of its disk.")
				return nil
			}
			return s.confirmDeletion(ctx, snapshots, deletions)
		})
		if deleted > 0 {
			s.Say("Deleted %s.", count(deleted, "snapshot"))
		}
		if withheld.Len() > 0 {
			s.Say("\nSnapshots that are the only copy of a disk were not deleted. To delete them, and lose those disks' data for ever, give their names:%s", withheld.String())
		}
		return err
	})
}

func (s *session) confirmDeletion(ctx context.Context, snapshots []plan.SnapshotStatus, deletions []fleet.Deletion) error {
	if len(snapshots) == 0 {
		s.Say("There is no snapshot to delete.")
		return nil
	}
	s.showSnapshots(listOf(snapshots, s.snapshotReport))
	for _, d := range deletions {
		for _, snapshot := range d.Snapshots {
			s.warnOfLoss(ctx, d.VM, snapshot)
		}
	}
	return s.confirm(ctx, "Delete %s?", count(len(snapshots), "snapshot"))
}

// warnOfLoss says what goes with a snapshot. It leaves out the warning only for a copy that it has just seen.
func (s *session) warnOfLoss(ctx context.Context, v fleet.VM, snapshot plan.SnapshotStatus) {
	if snapshot.OnlyCopy {
		if disk, found := s.MovedCopy(ctx, v, snapshot); found {
			s.Say("The move copied %s to disk %s in %s, which is attached to the new VM. Deleting the snapshot does not change that disk.", snapshot.Name, disk.Name, cmp.Or(disk.Zone, disk.Region))
		} else if to, moved := v.Plan.Record.Successor(); moved {
			s.Say("%s is the only copy of disk %s in this zone. The VM was moved to zone %s, but diskpark cannot confirm that the data is still there.\n"+
				"Check that first: run %s, and look at the files on that VM. If they are missing, deleting this snapshot loses them for ever.",
				s.Paint(console.Bad, snapshot.Name), snapshot.Disk.Name, to.Zone, command("status", to))
		} else {
			s.Say("%s is the only copy of disk %s. If you delete it, the disk's data is lost for ever.", s.Paint(console.Bad, snapshot.Name), snapshot.Disk.Name)
		}
	}
	if slices.ContainsFunc(fleet.OffVM(v.Record), func(d *record.Disk) bool { return d.IsParked() && d.Latest.Snapshot == snapshot.Name }) && v.VM != nil {
		s.Say("Deleting %s gives up disk %s: from then on, VM %s starts without it. A start that is waiting for the disk goes ahead.", snapshot.Name, snapshot.Disk.Name, v.Ref().Name)
	}
}

// movedComment goes above a command for the snapshots of a VM that was moved and then deleted. It is "" for any other VM.
func movedComment(v fleet.VM) string {
	to, moved := v.Plan.Record.Successor()
	if !moved {
		return ""
	}
	return "\n  # This VM was moved to zone " + to.Zone + ". If VM " + to.Name + " there has your data, you do not need these snapshots."
}

type snapshotReport struct {
	Name        string    `json:"name"`
	Disk        string    `json:"disk"`
	Taken       time.Time `json:"taken"`
	Bytes       int64     `json:"bytes"`
	MonthlyCost float64   `json:"monthlyCost"`
	Role        plan.Role `json:"role"`
	OnlyCopy    bool      `json:"onlyCopy"`
}

func (s *session) snapshotReport(snapshot plan.SnapshotStatus) snapshotReport {
	return snapshotReport{
		Name: snapshot.Name, Disk: snapshot.Disk.Name, Taken: snapshot.Requested, Bytes: snapshot.Bytes, Role: snapshot.Role, OnlyCopy: snapshot.OnlyCopy,
		MonthlyCost: s.Config.Prices.StoragePerHour(snapshot.Priced(snapshot.Disk, snapshot.Bytes)) * price.HoursPerMonth,
	}
}

func (s *session) showSnapshots(snapshots []snapshotReport) {
	s.Table([]string{"SNAPSHOT", "AGE", ">STORED", ">A MONTH", "ROLE"}, listOf(snapshots, func(r snapshotReport) []string {
		role := string(r.Role)
		if only := s.Paint(console.Strong, "only copy"); r.OnlyCopy && r.Role == plan.Latest {
			role = only
		} else if r.OnlyCopy {
			role += ", " + only
		}
		return []string{r.Name, age(r.Taken, s.Now()), size(r.Bytes), money(r.MonthlyCost), role}
	}))
}
