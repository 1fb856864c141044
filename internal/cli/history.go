package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/console"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

func (s *session) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history VM",
		Short: "Show a VM's stops, snapshots, parks, restores and failures",
		Long: `Show the last 100 things that happened to a VM: when each happened, how long it took, and who
caused it. Then list the snapshots that the VM's disks can be restored from.`,
		Example: "  diskpark history gpu-1\n  diskpark history gpu-1 --json",
		Args:    oneVM(false),
	}
	s.jsonFlag(cmd)
	return s.onFleet(cmd, func(ctx context.Context, args []string) error {
		chosen, err := s.Select(ctx, args, fleet.ToRead)
		if err != nil {
			return err
		}
		if v := chosen.VMs[0]; chosen.Named && (v.Err != nil || !v.Known()) {
			return cmp.Or(v.Err, v.NotEnrolled())
		}
		vms := chosen.Where(fleet.VM.Known)
		for _, v := range vms {
			chosen.Incomplete = cmp.Or(chosen.Incomplete, v.Err)
		}
		reports := listOf(vms, s.history)
		switch {
		case s.json && chosen.Named:
			err = s.JSON(reports[0])
		case s.json:
			err = s.JSON(struct {
				VMs []historyReport `json:"vms"`
			}{reports})
		case chosen.Named:
			s.showHistory(reports[0])
		case len(reports) == 0:
			s.Say("None of the matching VMs has a diskpark label.")
		default:
			for _, r := range reports {
				s.Say("%s in %s, project %s", s.Paint(console.Strong, r.Name), r.Zone, r.Project)
				s.showHistory(r)
				s.Say("")
			}
		}
		return cmp.Or(err, chosen.Incomplete)
	})
}

func (s *session) history(v fleet.VM) historyReport {
	report := historyReport{
		Name: v.Ref().Name, Zone: v.Ref().Zone, Project: v.Ref().Project,
		Events: append([]record.Event{}, v.Record.History...), Snapshots: listOf(v.AllSnapshots(), s.snapshotReport),
	}
	// A request is recorded when it closes, and dated when it was made.
	slices.SortStableFunc(report.Events, func(a, b record.Event) int { return a.At.Compare(b.At) })
	return report
}

type historyReport struct {
	Name      string           `json:"name"`
	Zone      string           `json:"zone"`
	Project   string           `json:"project"`
	Events    []record.Event   `json:"events"`
	Snapshots []snapshotReport `json:"snapshots"`
}

var eventTones = map[record.Kind]console.Tone{
	record.Failed: console.Bad, record.SnapshotMissing: console.Bad, record.BootedWithoutDisks: console.Bad,
	record.StartRefused: console.Bad, record.VMDeleted: console.Bad,
	record.Started: console.Good, record.Parked: console.Cool,
}

func (s *session) showHistory(report historyReport) {
	if len(report.Events) == 0 {
		s.Say("Nothing has happened to %s since diskpark first saw it.", report.Name)
	} else {
		s.Table([]string{"WHEN (UTC)", ">TOOK", "BY", "DISK", "WHAT"}, listOf(report.Events, func(e record.Event) []string {
			return []string{strings.TrimSuffix(resource.When(e.At), " UTC"), formatSeconds(e.Seconds), e.By, e.Disk, s.Paint(eventTones[e.Kind], describe(e))}
		}))
	}
	if len(report.Snapshots) > 0 {
		s.Say("")
		s.showSnapshots(report.Snapshots)
	}
}
