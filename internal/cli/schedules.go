package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/fleet"
)

// scheduleTime names the day and the zone, since people plan by both.
const scheduleTime = "Mon 2006-01-02 15:04 MST"

func (s *session) schedulesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "schedules",
		Short: "List the schedules, with their next start and stop and their VMs",
		Long: `List each schedule with its next start and stop, in its own time zone, and the VMs that follow it.
The list includes schedules that are not defined in the Terraform variable schedules, such as one
that your own Cloud Scheduler job uses.`,
		Example: "  diskpark schedules\n  diskpark schedules --json",
		Args:    cobra.NoArgs,
	}
	s.jsonFlag(cmd)
	return s.onFleet(cmd, func(ctx context.Context, _ []string) error {
		vms, err := s.List(ctx)
		if err != nil {
			return err
		}
		switch schedules := s.Schedules(ctx, vms); {
		case s.json:
			err = s.JSON(struct {
				Schedules []fleet.Schedule `json:"schedules"`
			}{schedules})
		case len(schedules) == 0:
			s.Say("There are no schedules. You can define one in the Terraform variable schedules; see docs/schedules.md.")
		default:
			namesakes := map[string][]fleet.VM{}
			for _, v := range vms.Where(fleet.VM.Enrolled) {
				namesakes[v.Ref().Name] = append(namesakes[v.Ref().Name], v)
			}
			rows := listOf(schedules, func(one fleet.Schedule) []string { return scheduleRow(one, namesakes) })
			s.Table([]string{"SCHEDULE", "NEXT START", "NEXT STOP", "NOTE", "VMS"}, rows)
		}
		return cmp.Or(err, vms.Incomplete)
	})
}

func scheduleRow(s fleet.Schedule, namesakes map[string][]fleet.VM) []string {
	local := func(t time.Time) string {
		if t.IsZero() {
			return ""
		}
		return t.In(s.Location()).Format(scheduleTime)
	}
	note := ""
	switch {
	case !s.Declared && !s.LastHeard.IsZero():
		note = "not defined in Terraform; a job last used it on " + s.LastHeard.Format(time.DateOnly)
	case !s.Declared:
		note = "not defined in Terraform"
	case s.Paused:
		note = "paused"
	}
	vms := listOf(s.VMs, func(vm fleet.Follower) string {
		name := fleet.NameAmong(vm.VMRef, namesakes[vm.Name])
		if vm.SnoozedUntil.IsZero() {
			return name
		}
		return name + " (snoozed until " + local(vm.SnoozedUntil) + ")"
	})
	return []string{s.Name, local(s.NextStart), local(s.NextStop), note, strings.Join(vms, ", ")}
}
