package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/resource"
)

func (s *session) startCommand() *cobra.Command {
	return s.powerCommand(resource.Start, &cobra.Command{
		Use:   "start VM",
		Short: "Restore a VM's parked disks, then start it",
		Long: `Restore a VM's parked disks, start the VM, and wait until it runs with all of them.

If the zone has no capacity, diskpark keeps trying for up to an hour. To start the VM in another
zone instead, use "diskpark move".

It is safe to press Ctrl-C: the work continues in the cloud.`,
		Example: "  diskpark start gpu-1\n  diskpark start env=dev\n  diskpark start gpu-1 --zone us-central1-a && gcloud compute ssh gpu-1",
	})
}

func (s *session) stopCommand() *cobra.Command {
	return s.powerCommand(resource.Stop, &cobra.Command{
		Use:   "stop VM",
		Short: "Stop a VM, and snapshot and park its disks",
		Long: `Stop a VM, and wait until its disks are snapshotted. If they are due to be parked at once, wait for
that too. Otherwise, diskpark parks them later, and the command tells you when.

It is safe to press Ctrl-C: the work continues in the cloud.`,
		Example: "  diskpark stop gpu-1\n  diskpark stop gpu-1 --async",
	})
}

func (s *session) powerCommand(want resource.Verb, cmd *cobra.Command) *cobra.Command {
	var async bool
	cmd.Args, cmd.Annotations = oneVM(false), needsNoLedger
	cmd.Flags().BoolVar(&async, "async", false, "send the request, and do not wait for the result")
	s.timeoutFlag(cmd)
	return s.onFleet(cmd, func(ctx context.Context, args []string) error {
		chosen, err := s.choose(ctx, args[0], string(want), fleet.ToRequest, func(v fleet.VM) bool {
			return v.Enrolled() && (want == resource.Stop || !v.Retired())
		})
		if err != nil {
			return err
		}
		if async {
			s.Observer = nil
		}
		done, err := s.SetPower(ctx, want, chosen.VMs...)
		if !async && chosen.Named && len(done) == 1 && want == resource.Stop {
			done[0] = s.Explained(ctx, done[0])
		}
		for _, v := range done {
			switch status := v.Plan.Status; {
			case async:
				s.Say("Asked %s to %s.", v.Ref().Name, want)
			case want == resource.Start:
				s.showOutcome(v, "is "+s.state(resource.Running)+", with its disks")
			case v.NeedsAttention():
				s.showOutcome(v, "is stopped")
			default:
				s.showOutcome(v, strings.TrimSuffix("is "+s.state(status.State)+"; "+status.Reason, "; "))
			}
		}
		return cmp.Or(err, chosen.Incomplete)
	})
}
