package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/resource"
)

func (s *session) parkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "park VM",
		Short: "Park a stopped VM's disks now, without the usual wait",
		Long: `Park a stopped VM's disks now, and wait until that is done. This skips the usual wait after a stop,
and the hourly limit on VMs that are parked for the first time (the brake). It also parks disks
that you brought back with "diskpark restore". If diskpark has any other reason to keep a disk,
it still keeps it.

It is safe to press Ctrl-C: the work continues in the cloud.`,
		Example: "  diskpark park gpu-1\n  diskpark stop gpu-1 && diskpark park gpu-1",
		Args:    oneVM(false),
	}
	s.timeoutFlag(cmd)
	return s.onFleet(cmd, func(ctx context.Context, args []string) error {
		chosen, err := s.choose(ctx, args[0], "park", fleet.ToChange, func(v fleet.VM) bool { return v.Enrolled() && v.VM.Power == resource.Stopped })
		if err != nil {
			return err
		}
		done, err := s.Park(ctx, chosen.VMs...)
		for _, v := range done {
			outcome := "is " + s.state(plan.Parked)
			if !v.NeedsAttention() {
				outcome = strings.TrimSuffix(outcome+"; "+v.Plan.Status.Reason, "; ")
			}
			s.showOutcome(v, outcome)
		}
		return cmp.Or(err, chosen.Incomplete)
	})
}
