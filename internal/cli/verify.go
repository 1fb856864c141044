package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/fleet"
)

func (s *session) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify VM",
		Short: "Test that a VM's parked disks can be restored",
		Long: `Run a test restore, also called a rehearsal, of each disk that exists only as a snapshot. A worker
restores the snapshot to a temporary disk, compares that disk's settings with the original's, and
deletes it. This shows that the disk can be created again. It does not read or check any files.

It is safe to press Ctrl-C: the work continues in the cloud.`,
		Example: "  diskpark verify gpu-1",
		Args:    oneVM(false),
	}
	s.timeoutFlag(cmd)
	return s.onFleet(cmd, func(ctx context.Context, args []string) error {
		chosen, err := s.choose(ctx, args[0], "verify", fleet.ToChange, fleet.VM.Known)
		if err != nil {
			return err
		}
		passed, err := s.Verify(ctx, chosen.VMs...)
		for _, p := range passed {
			if len(p.Disks) == 0 {
				s.showOutcome(p.VM, "has no disk that exists only as a snapshot, so there is nothing to verify")
			} else {
				s.showOutcome(p.VM, "is verified: "+strings.Join(p.Disks, ", ")+" can be restored with the same settings. The test did not read any files")
			}
		}
		return cmp.Or(err, chosen.Incomplete)
	})
}
