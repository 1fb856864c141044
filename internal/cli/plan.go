package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/console"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/plan"
)

func (s *session) planCommand() *cobra.Command {
	var expectNone bool
	labels := trialLabels{}
	cmd := &cobra.Command{
		Use:   "plan [VM]",
		Short: "Show what diskpark would do and why, without changing anything",
		Long: `Show what diskpark's workers would do now, and why. The command uses the same rules as the workers,
but changes nothing. For a VM whose disks are attached, it also shows what would happen to each
disk after a stop.`,
		Example: "  diskpark plan\n  diskpark plan gpu-1 --labels diskpark=park-all,diskpark-after=12h\n  diskpark plan --expect-no-changes",
		Args:    oneVM(true),
	}
	cmd.Flags().BoolVar(&expectNone, "expect-no-changes", false, "exit with 3 if diskpark would change something, or is changing something now")
	labels.flag(cmd)
	s.jsonFlag(cmd)
	return s.onFleet(cmd, func(ctx context.Context, args []string) error {
		f, err := s.Select(ctx, args, fleet.ToRead)
		if err != nil {
			return err
		}
		report := planReport{VMs: []vmPlan{}}
		var vms []fleet.VM
		for _, v := range f.VMs {
			if v = v.WithLabels(labels); v.Managed() || len(v.Calls()) > 0 || f.Named {
				vms = append(vms, v)
				report.VMs = append(report.VMs, planFor(v))
				report.Changes += len(v.Calls())
				f.Incomplete = cmp.Or(f.Incomplete, v.Err)
			}
		}
		if s.json {
			err = s.JSON(report)
		} else {
			s.showPlan(report, placesOf(vms), len(args) > 0 || len(labels) > 0)
		}
		if err := cmp.Or(err, f.Incomplete); err != nil || !expectNone || report.Changes == 0 {
			return err
		}
		return checkFailedError{fmt.Errorf("expected no changes, but found %d", report.Changes)}
	})
}

type planReport struct {
	// Changes counts the calls that would be sent or are under way.
	Changes int      `json:"changes"`
	VMs     []vmPlan `json:"vms"`
}

type vmPlan struct {
	Name      string          `json:"name"`
	Zone      string          `json:"zone"`
	Project   string          `json:"project"`
	State     plan.State      `json:"state"`
	Reason    string          `json:"reason"`
	Code      advice.Code     `json:"code,omitempty"`
	Step      advice.Step     `json:"step,omitzero"`
	Actions   []planAction    `json:"actions"`
	AfterStop []diskAfterStop `json:"afterStop"`
}

type planAction struct {
	// Action is a resource.Verb, "under-way" or "wait".
	Action string    `json:"action"`
	Disk   string    `json:"disk,omitempty"`
	Reason string    `json:"reason"`
	Until  time.Time `json:"until,omitzero"`
}

type diskAfterStop struct {
	Disk    string `json:"disk"`
	Outcome string `json:"fate"`
}

func planFor(v fleet.VM) vmPlan {
	ref, status := v.Ref(), v.Plan.Status
	p := vmPlan{Name: ref.Name, Zone: ref.Zone, Project: ref.Project, State: status.State, Reason: status.Reason, Code: status.Code, Step: status.Next, AfterStop: []diskAfterStop{}}
	p.Actions = listOf(v.Plan.Actions, func(a plan.Action) planAction {
		action := planAction{Action: "wait", Disk: a.Disk, Reason: a.Reason, Until: a.Until}
		if a.Call != nil {
			action.Action = string(a.Call.Verb)
		} else if a.Operation != nil {
			action.Action = "under-way"
		}
		return action
	})
	if v.Err == nil {
		for _, d := range plan.Forecast(v.Input) {
			if !d.Parked {
				p.AfterStop = append(p.AfterStop, diskAfterStop{d.Ref.Name, afterStop(d)})
			}
		}
	}
	return p
}

func afterStop(d plan.DiskForecast) string {
	switch {
	case !d.Snapshotted:
		return "left alone: " + d.Kept
	case d.Kept != "":
		return "snapshotted and kept: " + d.Kept
	case d.Auto:
		return "snapshotted, then parked when keeping it has cost as much as parking it, but no sooner than an hour later"
	case d.After == 0:
		return "snapshotted, then parked at once"
	}
	return "snapshotted, then parked " + formatWait(d.After) + " later"
}

func (s *session) showPlan(report planReport, where places, withForecast bool) {
	if s.showSteps(report, where, withForecast); report.Changes == 0 {
		s.Say("Checked %s. diskpark has nothing to change at the moment.", count(len(report.VMs), "VM"))
	} else {
		s.Say("diskpark is making, or is about to make, %s. This command changed nothing.", count(report.Changes, "change"))
	}
}

func (s *session) showSteps(report planReport, where places, withForecast bool) {
	var actions, forecasts [][]string
	for _, vm := range report.VMs {
		project, zone := where.cells(vm.Project, vm.Zone)
		for _, a := range vm.Actions {
			tone := console.Busy
			if a.Action == "wait" {
				tone = console.Plain
			}
			actions = append(actions, []string{vm.Name, project, zone, s.Paint(tone, a.Action), a.Disk, a.Reason})
		}
		if vm.State == plan.Attention {
			actions = append(actions, []string{vm.Name, project, zone, s.state(vm.State), "", vm.Reason})
		}
		for _, d := range vm.AfterStop {
			forecasts = append(forecasts, []string{vm.Name, project, zone, d.Disk, d.Outcome})
		}
	}
	if len(actions) > 0 {
		s.Table([]string{"VM", "PROJECT", "ZONE", "NOW", "DISK", "WHY"}, actions)
		s.Say("")
	}
	if withForecast && len(forecasts) > 0 {
		s.Table([]string{"VM", "PROJECT", "ZONE", "DISK", "AFTER A STOP"}, forecasts)
		s.Say("")
	}
}
