package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/console"
	"github.com/diskpark/diskpark/internal/doctor"
	"github.com/diskpark/diskpark/internal/fleet"
)

func (s *session) doctorCommand() *cobra.Command {
	var rebuild bool
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check the installation, or rebuild a lost ledger",
		Long: `Check that diskpark is installed correctly and is working. The checks cover the APIs, your
permissions and the workers', the Pub/Sub topics, the ledger, the last sweep, the safeguards,
the recycle bin for snapshots, and the VMs. For each problem, the command tells you how to fix it.

It changes nothing unless you add --rebuild-ledger. It exits with 1 if a check fails.`,
		Example: "  diskpark doctor\n  diskpark doctor --rebuild-ledger",
		Args:    cobra.NoArgs, Annotations: needsNoLedger,
	}
	cmd.Flags().BoolVar(&rebuild, "rebuild-ledger", false, "rebuild lost records in the ledger from the snapshots, after showing them and asking you")
	s.jsonFlag(cmd)
	s.onFleet(cmd, func(ctx context.Context, _ []string) error {
		if rebuild {
			return s.rebuildLedger(ctx)
		}
		return s.doctor(ctx)
	}).ValidArgsFunction = cobra.NoFileCompletions
	return cmd
}

var verdictTones = map[doctor.Verdict]console.Tone{
	doctor.OK: console.Good, doctor.Warning: console.Busy, doctor.Failed: console.Bad, doctor.Unchecked: console.Faint,
}

func (s *session) doctor(ctx context.Context) (err error) {
	findings := doctor.Examine(ctx, &s.Fleet)
	failed := 0
	var rows [][]string
	for _, finding := range findings {
		if finding.Verdict == doctor.Failed {
			failed++
		}
		rows = append(rows, []string{s.Paint(verdictTones[finding.Verdict], string(finding.Verdict)), finding.Check, finding.Detail})
	}
	if s.json {
		err = s.JSON(struct {
			Checks []doctor.Finding `json:"checks"`
		}{findings})
	} else {
		s.Say("diskpark in project %s\n", s.Config.Project)
		s.Table([]string{"", "", ""}, rows)
		// The fixes stand apart from the table, so that no command is wrapped.
		if slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Fix != "" }) {
			s.Say("\n%s", s.Paint(console.Strong, "What to do"))
		}
		for _, finding := range findings {
			if finding.Fix != "" {
				s.Say("\n%s: %s", s.Paint(verdictTones[finding.Verdict], finding.Check), finding.Fix)
			}
		}
	}
	if failed > 0 {
		return fmt.Errorf("%s failed", count(failed, "check"))
	}
	return err
}

// rebuildLedger records the snapshots that the ledger has lost, once an operator has seen what follows from them.
func (s *session) rebuildLedger(ctx context.Context) error {
	if s.LedgerErr != nil {
		return s.LedgerErr
	}
	f, err := s.List(ctx)
	if err != nil {
		return err
	}
	if s.Heartbeat.At.IsZero() && s.Project == "" && len(s.Config.Watch) == 0 {
		s.Note("The ledger does not say which projects diskpark watches, so only project %s is searched. To search others, set DISKPARK_WATCH or add --project.", s.Config.Project)
	}
	rebuilt, err := s.Rebuild(ctx, f, func(vms []fleet.VM) error {
		if len(vms) == 0 {
			s.Say("There is nothing to rebuild: all of diskpark's snapshots are in the ledger.")
			return nil
		}
		var rows [][]string
		where := placesOf(vms)
		for _, v := range vms {
			project, zone := where.cells(v.Ref().Project, v.Ref().Zone)
			for _, u := range v.Unrecorded() {
				rows = append(rows, []string{v.Ref().Name, project, zone, u.Disk, u.Snapshot, u.Effect})
			}
		}
		s.Table([]string{"VM", "PROJECT", "ZONE", "DISK", "SNAPSHOT", "WHAT WILL HAPPEN"}, rows)
		s.Say("")
		return s.confirm(ctx, "Write the records of %s to the ledger?", count(len(vms), "VM"))
	})
	if rebuilt > 0 {
		s.Say("Rebuilt the records of %s. The snapshots that are kept stay until you delete them.\n"+
			"Once the disks have newer snapshots, you can do that with diskpark delete-snapshots.", count(rebuilt, "VM"))
	}
	return err
}
