package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/decide"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/savings"
)

func (s *session) statusCommand() *cobra.Command {
	var check bool
	cmd := &cobra.Command{
		Use:   "status [VM]",
		Short: "List the VMs, or show where one VM's data is",
		Long: `List every VM that diskpark manages. With a VM's name, show where its data is, what is happening,
what to do next, and the gcloud commands that would restore its parked disks without diskpark.
With the name of a disk or of one of diskpark's snapshots, show the VM that it belongs to.`,
		Example: "  diskpark status\n  diskpark status gpu-1\n  diskpark status gpu-1-data\n  diskpark status team=ml\n  diskpark status --check --json",
		Args:    oneVM(true), Annotations: needsNoLedger,
	}
	cmd.Flags().BoolVar(&check, "check", false, "exit with 3 if a VM needs attention, the sweep is overdue, or VMs wait because of the hourly limit on first parks")
	s.jsonFlag(cmd)
	return s.onFleet(cmd, func(ctx context.Context, args []string) error {
		if s.LedgerErr != nil && (len(args) == 0 || fleet.IsSelector(args[0]) || s.json) {
			return s.LedgerErr
		}
		f, err := s.Select(ctx, args, fleet.ToRead)
		if err != nil {
			return cmp.Or(s.LedgerErr, err)
		}
		vms := f.VMs
		if !f.Named {
			vms = f.Where(fleet.VM.Managed)
		} else if !vms[0].Known() {
			return cmp.Or(s.LedgerErr, vms[0].NotEnrolled())
		}
		sweepProblems := s.Problems(ctx)
		pause, restraint := s.Restraints(ctx)
		problems := listOf(sweepProblems, reportProblem)
		if restraint.Exists() {
			problems = append(problems, reportProblem(restraint))
		}
		switch {
		case s.json:
			err = s.JSON(statusReport{VMs: listOf(vms, s.report), LastSweep: s.Heartbeat.At, Problems: problems, Paused: pause})
		case len(vms) == 0 && !f.All:
			s.Say("None of the matching VMs has a diskpark label. To add the label, use diskpark enroll.")
		case !f.Named:
			s.showFleet(vms)
			if released := len(f.Where(fleet.VM.Known)) - len(vms); released > 0 {
				s.Say("\n%s that diskpark no longer manages may still have snapshots. To list and delete them, run diskpark delete-snapshots.", count(released, "VM"))
			}
		default:
			s.showVM(ctx, vms[0])
		}
		s.showRestraints(pause, restraint)
		for _, p := range sweepProblems {
			s.Note("%s. Run diskpark doctor.", strings.ToUpper(p.Reason[:1])+p.Reason[1:])
		}
		if unwatched := s.CheckWatched(s.Projects()[0]); unwatched != nil {
			s.Note("diskpark does not park or restore these VMs: %s", fleet.Explain(unwatched))
		}
		if err := cmp.Or(err, s.LedgerErr, f.Incomplete); err != nil || !check {
			return err
		}
		names := fleet.Names(f.Where(fleet.VM.NeedsAttention))
		if len(sweepProblems) > 0 {
			names = append(names, "the sweep")
		}
		if restraint.Exists() {
			names = append(names, "the brake")
		}
		if len(names) > 0 {
			return checkFailedError{errors.New("attention is needed for " + strings.Join(names, ", "))}
		}
		return nil
	})
}

type problemReport struct {
	advice.Problem
	Next string `json:"next"`
}

func reportProblem(p advice.Problem) problemReport { return problemReport{p, p.Next.String()} }

// statusReport is the JSON of status. Scripts rely on it, so fields are only ever added.
type statusReport struct {
	VMs       []vmReport `json:"vms"`
	LastSweep time.Time  `json:"lastSweep,omitzero"`
	// Problems are those of the installation as a whole.
	Problems []problemReport `json:"problems"`
	Paused   record.Pause    `json:"paused,omitzero"`
}

type vmReport struct {
	Name      string            `json:"name"`
	Zone      string            `json:"zone"`
	Project   string            `json:"project"`
	State     plan.State        `json:"state"`
	Since     time.Time         `json:"since,omitzero"`
	Reason    string            `json:"reason"`
	Next      string            `json:"next"`
	Code      advice.Code       `json:"code,omitempty"`
	Step      advice.Step       `json:"step,omitzero"`
	Labels    map[string]string `json:"labels"`
	Disks     []diskReport      `json:"disks"`
	Snapshots []snapshotReport  `json:"snapshots"`
	ByHand    []string          `json:"byHand"`

	// Loss is set if the VM has cost more than it saved in the last 30 days. That is not a state.
	Loss *savings.Loss `json:"loss,omitempty"`
}

type diskReport struct {
	Name     string           `json:"name"`
	State    decide.DiskState `json:"state"`
	Snapshot string           `json:"snapshot"`
	Reason   string           `json:"reason"`
	Until    time.Time        `json:"until,omitzero"`
	Type     string           `json:"type,omitempty"`
	SizeGB   int64            `json:"sizeGb,omitempty"`
	Verified time.Time        `json:"verified,omitzero"`
}

// since is when the VM's state began. diskpark may have first seen a running VM long after it started.
func since(v fleet.VM) time.Time {
	if v.Plan.Status.State == plan.State(resource.Running) && v.VM != nil {
		return cmp.Or(v.VM.LastStart, v.Plan.Status.Since)
	}
	return v.Plan.Status.Since
}

func (s *session) report(v fleet.VM) vmReport {
	status, ref := v.Plan.Status, v.Ref()
	return vmReport{
		Name: ref.Name, Zone: ref.Zone, Project: ref.Project,
		State: status.State, Since: since(v), Reason: status.Reason, Next: status.Next.String(), Code: status.Code, Step: status.Next,
		Labels: v.Labels(), Snapshots: listOf(v.AllSnapshots(), s.snapshotReport), ByHand: byHand(v), Loss: s.Loss(v),
		Disks: listOf(status.Disks, func(d plan.DiskStatus) diskReport {
			return diskReport{Name: d.Ref.Name, State: d.State, Snapshot: d.Snapshot, Reason: d.Reason, Until: d.Until, Type: d.Settings.Type, SizeGB: d.Settings.SizeGB, Verified: d.Verified}
		}),
	}
}
