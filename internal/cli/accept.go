package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/resource"
)

// maxAcceptedYears keeps a mistyped year from hiding a cost for good.
const maxAcceptedYears = 10

func (s *session) acceptSnapshotsCommand() *cobra.Command {
	var typed string
	var cancel bool
	var until time.Time
	cmd := &cobra.Command{
		Use:   "accept-snapshots VM",
		Short: "Keep a deleted VM's snapshots until a date, with no alert",
		Long: `Record that you want to keep a deleted VM's snapshots until a date. Until then, diskpark does not
report them as a problem, and "diskpark status --check" passes. You still pay for the snapshots.

On that date, diskpark reports them again. It does not delete them: only
"diskpark delete-snapshots" does that.`,
		Example: "  diskpark accept-snapshots gpu-1 --until 2027-06-30\n  diskpark accept-snapshots team=ml --until 90d\n  diskpark accept-snapshots gpu-1 --cancel",
		Args: cobra.MatchAll(oneVM(false), func(cmd *cobra.Command, _ []string) (err error) {
			if cancel == cmd.Flags().Changed("until") {
				return errors.New("give either --until, such as --until 90d, or --cancel")
			}
			if !cancel {
				until, err = s.acceptanceEnd(typed)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&typed, "until", "", "`when` to report the snapshots again: a date (2027-06-30) or a length of time (90d)")
	cmd.Flags().BoolVar(&cancel, "cancel", false, "report the snapshots as a problem again from now on")
	return s.onFleet(cmd, func(ctx context.Context, args []string) error {
		verb := "accept the snapshots of"
		if cancel {
			verb = "stop accepting the snapshots of"
		}
		chosen, err := s.choose(ctx, args[0], verb, fleet.ToChange, fleet.VM.HasOrphans)
		if err != nil {
			return err
		}
		done, err := s.AcceptSnapshots(ctx, until, chosen.VMs...)
		for _, v := range done {
			if cancel {
				s.Say("diskpark now reports the snapshots that %s left behind as a problem again.", v.Ref().Name)
			} else {
				s.Say("The snapshots that %s left behind are accepted until %s. After that, diskpark reports them again, but does not delete them.", v.Ref().Name, resource.When(until))
			}
		}
		return cmp.Or(err, chosen.Incomplete)
	})
}

func (s *session) acceptanceEnd(typed string) (time.Time, error) {
	now, err := s.localNow()
	if err != nil {
		return now, err
	}
	until, err := policy.ReadUntil(typed, now)
	if err == nil && until.After(now.AddDate(maxAcceptedYears, 0, 0)) {
		err = fmt.Errorf("%.80q is more than %d years away", typed, maxAcceptedYears)
	}
	return until, err
}
