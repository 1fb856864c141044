package cli

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/savings"
)

// byMonth is the value of --by that groups by month alone. A label of that name is labels.month.
const byMonth = "month"

// usualUsedPercent is how full a disk is taken to be until a snapshot shows it.
const usualUsedPercent = 60

var labelKey = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}$`)

func (s *session) savingsCommand() *cobra.Command {
	var asCSV bool
	var percent, by string
	labels := trialLabels{}
	cmd := &cobra.Command{
		Use:   "savings [VM]",
		Short: "Show what parking would save, and what it has saved",
		Long: `For VMs that diskpark does not manage, show what their disks cost, how much parking would save or
lose, and which labels would save the most. This works before you install diskpark. You need only
permission to list VMs, disks and snapshots. If you may also list operations, the forecast uses
each VM's real stops and starts.

For VMs that diskpark manages, show how much has been saved so far, after subtracting the snapshots
and every other cost that parking has added.`,
		Example: "  diskpark savings --project my-project\n  diskpark savings gpu-1 --labels diskpark=park-all --used 30\n  diskpark savings --by team --csv > savings.csv",
		Args:    oneVM(true), Annotations: needsNoLedger,
	}
	cmd.Flags().StringVar(&by, "by", "", "show totals for each month and each value of this VM `label`; --by month shows only the months")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV for a spreadsheet, with one row for each VM, or with --by for each month and group")
	cmd.Flags().StringVar(&percent, "used", strconv.Itoa(usualUsedPercent), "how full to assume that a disk is, in `percent`, if it has no snapshot yet")
	labels.flag(cmd)
	s.jsonFlag(cmd)
	return s.onFleet(cmd, func(ctx context.Context, args []string) (err error) {
		q := savings.Query{Cents: !s.json}
		if q.UsedPercent, err = strconv.Atoi(strings.Trim(percent, " %")); err != nil || q.UsedPercent < 0 || q.UsedPercent > 100 {
			return usageError{errors.New("--used must be a whole number from 0 to 100")}
		}
		if by = strings.ToLower(strings.TrimSpace(by)); cmd.Flags().Changed("by") && by != byMonth {
			if q.By = strings.TrimPrefix(by, "labels."); !labelKey.MatchString(q.By) {
				return usageError{fmt.Errorf("--by takes the key of one label, such as team, or the word month; %.80q is neither", by)}
			}
		}
		if s.LedgerErr != nil {
			why, _ := fleet.Diagnose(s.LedgerErr)
			s.Note("This report has only a forecast, and no past savings: %s.", why)
		}
		report, incomplete, err := s.Savings(ctx, args, labels, &q)
		if err != nil {
			return err
		}
		if len(report.Groups) == 1 && report.Groups[0].Value == "" {
			s.Note("No VM has a label called %s.", q.By)
		}
		view := savingsView{s, q, report}
		switch {
		case s.json:
			err = s.JSON(report)
		case asCSV:
			s.Note("%s", view.assumptions())
			err = csv.NewWriter(s.Out).WriteAll(view.csv(by != ""))
		default:
			view.show(by != "", len(args) > 0 || len(labels) > 0)
		}
		return cmp.Or(err, incomplete)
	})
}
