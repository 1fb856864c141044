package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/move"
	"github.com/diskpark/diskpark/internal/resource"
)

func (s *session) moveCommand() *cobra.Command {
	var order move.Order
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "move VM {--to ZONE | --to any | --undo}",
		Short: "Move a stopped VM to another zone, and start it there",
		Long: `Create a copy of a stopped VM in another zone of its region, with all its disks and settings, and
start the copy. Use this when the VM's own zone has no capacity. The command first shows what
will change, and asks you.

The move uses your own credentials, so you need permission to create VMs. It does not delete the
old VM, its disks or its snapshots. Once the new VM runs, diskpark no longer starts the old one,
and tells you how to delete it. If the command is interrupted, run it again to continue the move.`,
		Example: `  diskpark move gpu-1 --to any --dry-run
  diskpark move gpu-1 --to us-central1-c
  diskpark move gpu-1 --undo`,
		Args: func(cmd *cobra.Command, args []string) (err error) {
			if err = oneVM(false)(cmd, args); err == nil {
				order.VM = args[0]
				order, err = order.Tidy()
			}
			return err
		},
	}
	cmd.Flags().StringVar(&order.To, "to", "", "the `zone` to move to, or \"any\" to try each zone of the region in turn")
	cmd.Flags().StringVar(&order.Name, "name", "", "give the new VM this `name` (default: the old VM's name)")
	cmd.Flags().BoolVar(&order.Undo, "undo", false, "go back to the old VM, whether or not the move has finished")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would change, and change nothing")
	return s.onFleet(cmd, func(ctx context.Context, _ []string) error {
		p, err := move.Propose(ctx, &s.Fleet, order)
		if err != nil {
			return err
		}
		if s.showProposal(p); dryRun {
			return nil
		}
		if !p.Done() {
			if err := s.confirm(ctx, "Go ahead?"); err != nil {
				return err
			}
		}
		progress := s.Progress()
		result, err := move.Run(ctx, &s.Fleet, p, progress)
		progress.Close()
		s.showMoved(result, err == nil)
		return err
	})
}

func (s *session) showProposal(p move.Proposal) {
	name, m := p.From.Name, p.Recorded
	switch {
	case p.Done():
		s.Say("VM %s has already moved from zone %s.", name, p.From.Zone)
	case p.Undo:
		s.Say("The move of VM %s to zone %s will be undone, and the VM in zone %s can be started again.", name, m.To.Zone, p.From.Zone)
		s.Say("If the new VM has run, it is kept. Data that was written on it is not copied back to the old VM.")
	case m != nil && m.Abandoned != "":
		s.Say("The move of VM %s to zone %s was cancelled, and what it created will now be deleted.", name, m.To.Zone)
	case m != nil:
		s.Say("The unfinished move of VM %s to zone %s will be continued.", name, m.To.Zone)
	default:
		s.showNewMove(p)
	}
}

func (s *session) showNewMove(p move.Proposal) {
	as := ""
	if p.Name != p.From.Name {
		as = " as " + p.Name
	}
	s.Say("VM %s will be created again%s in zone %s, and started.", p.From.Name, as, strings.Join(p.Zones, " or, if that is full, "))
	for _, why := range p.PassedOver {
		s.Say("It cannot move to %s.", why)
	}
	var rows [][]string
	for _, d := range p.Disks {
		from := "a new snapshot"
		if d.Parked() {
			from = d.Snapshot
		}
		rows = append(rows, []string{d.Ref.Name, d.Settings.Type, fmt.Sprint(d.Settings.SizeGB), from})
	}
	s.Say("")
	s.Table([]string{"DISK", "TYPE", ">GB", "COPIED FROM"}, rows)
	s.Say("\nWhat changes:\n  %s", strings.Join(p.Changes, "\n  "))
	s.Say("\nThe old VM is kept, with its disks and snapshots, but diskpark will no longer start it.")
}

func (s *session) showMoved(result move.Result, succeeded bool) {
	if vm := result.Current; vm != nil && succeeded {
		s.Say("%s is %s in zone %s.", vm.Ref.Name, s.state(vm.Power), vm.Ref.Zone)
	}
	s.showCleanUp(result.Retired, result.Delete)
}

func (s *session) showCleanUp(retired resource.VMRef, commands []string) {
	if len(commands) > 0 {
		s.Say("\nThe old VM in zone %s is no longer used, but you still pay for its disks and snapshots.", retired.Zone)
		s.Say("When you are sure that you do not need it, delete it with:\n  %s", strings.Join(commands, "\n  "))
	}
}
