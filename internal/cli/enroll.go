package cli

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/savings"
)

func (s *session) enrollCommand() *cobra.Command {
	var all bool
	labels := trialLabels{policy.Label: string(policy.Park)}
	cmd := &cobra.Command{
		Use:   "enroll {VM | --all}",
		Short: "Add diskpark's labels to VMs, after showing the plan and the savings",
		Long: `Show what diskpark would do with the VMs and how much that would save. If you agree, add
diskpark's labels to them, so that diskpark manages them from now on.
A VM that already has the label diskpark is not changed.`,
		Example: `  diskpark enroll gpu-1
  diskpark enroll env=dev --labels diskpark=park-all,diskpark-after=12h
  diskpark enroll --all --zone europe-west1-b`,
		Args: cobra.MatchAll(oneVMOrAll(&all), func(*cobra.Command, []string) error {
			if slices.Contains(slices.Collect(maps.Values(labels)), "") {
				return errors.New("each label in --labels needs a value, such as diskpark-after=12h")
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "enroll every VM, or every VM in --project or --zone")
	cmd.Flags().Func("labels", "the `KEY=VALUE` labels to set, such as diskpark=park-all,diskpark-after=12h (default diskpark=park)", labels.add)
	return s.onFleet(cmd, func(ctx context.Context, args []string) error {
		chosen, err := s.Select(ctx, args, fleet.ToChange)
		if err != nil {
			return err
		}
		enrolled, err := s.Enroll(ctx, chosen, labels, func(vms []fleet.VM) error {
			if already := len(chosen.Where(fleet.VM.Enrolled)); already > 0 {
				s.Note("Skipping %s with the label diskpark already set. To change a label, use gcloud compute instances add-labels.", count(already, "VM"))
			}
			if len(vms) == 0 {
				s.Say("There is nothing to enroll.")
				return nil
			}
			s.showEnrollment(ctx, vms, labels)
			return s.confirm(ctx, "Give %s the labels %s?", count(len(vms), "VM"), fleet.LabelList(labels))
		})
		if len(enrolled) > 0 {
			s.Say("Enrolled %s with %s. To follow the progress, run diskpark status.", count(len(enrolled), "VM"), fleet.LabelList(labels))
		}
		for _, v := range enrolled {
			if labels[policy.Label] == string(policy.Park) && v.VM != nil && len(v.VM.Disks) == 1 && v.VM.Disks[0].Boot {
				parkAll := advice.Step{Action: advice.Relabel, VM: v.Ref(), Labels: policy.Label + "=" + string(policy.ParkAll)}
				s.Note("%s has only a boot disk, which the label diskpark=park leaves alone. To park that disk, %s", v.Ref().Name, parkAll)
			}
		}
		return err
	})
}

// showEnrollment prints what plan and savings would, for these VMs with these labels.
func (s *session) showEnrollment(ctx context.Context, vms []fleet.VM, labels map[string]string) {
	report, stopped := planReport{}, 0
	for _, v := range vms {
		v = v.WithLabels(labels)
		if report.VMs = append(report.VMs, planFor(v)); v.VM.Power == resource.Stopped {
			stopped++
		}
	}
	s.showSteps(report, placesOf(vms), true)

	q := savings.Query{Cents: true}
	q.UsedPercent = usualUsedPercent
	forecast := savingsView{session: s, Report: s.Forecast(ctx, vms, labels, &q)}
	forecast.query = q
	forecast.showForecast(forecast.placed())
	s.Say("To see the assumptions behind this forecast, and the labels that would save the most, run diskpark savings.")

	if limit := s.Config.FirstParksPerHour; limit > 0 && stopped > limit && labels[policy.Label] != string(policy.Snapshot) {
		s.Say("%d of these VMs are stopped, but only %d may be parked for the first time in an hour. This safety limit is called the brake.\nThe others will wait for their turn. "+
			"To park them sooner, run diskpark resume when they are waiting.", stopped, limit)
	}
}
