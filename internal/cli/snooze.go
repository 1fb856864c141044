package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/resource"
)

func (s *session) snoozeCommand() *cobra.Command {
	var typed string
	var cancel bool
	var until time.Time
	cmd := &cobra.Command{
		Use:   "snooze VM",
		Short: "Keep a VM's schedule from starting or stopping it for a while",
		Long: `Keep a VM's schedule from starting or stopping it until the time that you give. You can still start
and stop the VM yourself. If the snooze makes the schedule skip a stop, the VM is stopped when the
snooze ends, unless the schedule's next start has come by then.

A time of day or a date is in this computer's time zone; set TZ to use another. A date alone means
the beginning of that day. The command only sets the label diskpark-snooze, so the only permissions
that you need are compute.instances.get and compute.instances.setLabels on the VM.`,
		Example: `  diskpark snooze dev-1 --until 23:00         # work late tonight
  diskpark snooze dev-1 --until 4h
  diskpark snooze dev-1 --until 2027-01-11    # back from holiday on that day
  diskpark snooze dev-1 --cancel`,
		Annotations: needsNoLedger,
		Args: cobra.MatchAll(oneVM(false), func(cmd *cobra.Command, _ []string) (err error) {
			if cancel == cmd.Flags().Changed("until") {
				return errors.New("give either --until, such as --until 23:00, or --cancel")
			}
			if !cancel {
				until, err = s.snoozeEnd(typed)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&typed, "until", "", "`when` the snooze ends: a time of day (23:00), a length of time (4h, 2d) or a date (2027-01-11)")
	cmd.Flags().BoolVar(&cancel, "cancel", false, "end the snooze now")
	return s.onFleet(cmd, func(ctx context.Context, args []string) error {
		vms, incomplete, err := s.toSnooze(ctx, args[0], cancel)
		if err != nil {
			return err
		}
		if _, snoozed := vms[0].Labels[policy.SnoozeLabel]; cancel && !snoozed {
			s.Say("%s is not snoozed.", vms[0].Ref.Name)
			return nil
		}
		stopsNow := listOf(vms, func(vm *resource.VM) bool { return cancel && s.stopWaits(ctx, vm) })
		results := s.SnoozeAll(ctx, vms, until)
		for i, vm := range vms {
			if results[i] == nil {
				s.showSnooze(vm, until, stopsNow[i])
			}
		}
		return errors.Join(append(results, incomplete)...)
	})
}

// snoozeEnd reads --until in the time zone of whoever typed it.
func (s *session) snoozeEnd(typed string) (time.Time, error) {
	now, err := s.localNow()
	if err != nil {
		return now, err
	}
	return policy.SnoozeEnd(typed, now)
}

func (s *session) localNow() (time.Time, error) {
	zone := time.Local
	// Go takes a name that it does not know for UTC, which would end the snooze at the wrong hour.
	if name := strings.TrimPrefix(s.process.Getenv("TZ"), ":"); name != "" && !strings.HasPrefix(name, "/") {
		var err error
		if zone, err = time.LoadLocation(name); err != nil {
			return time.Time{}, fmt.Errorf("TZ is %.80q, which is not a time zone such as Europe/Berlin", name)
		}
	}
	return time.Now().In(zone), nil
}

// toSnooze returns at least one VM, and what could not be searched. One that is named is found without the ledger.
func (s *session) toSnooze(ctx context.Context, typed string, cancel bool) (vms []*resource.VM, incomplete, err error) {
	if !fleet.IsSelector(typed) {
		vm, err := s.FindLive(ctx, typed)
		return []*resource.VM{vm}, nil, err
	}
	verb, applies := "snooze", fleet.VM.Enrolled
	if cancel {
		verb, applies = "unsnooze", func(v fleet.VM) bool { return v.VM != nil && v.VM.Labels[policy.SnoozeLabel] != "" }
	}
	chosen, err := s.choose(ctx, typed, verb, fleet.ToChange, applies)
	return listOf(chosen.VMs, func(v fleet.VM) *resource.VM { return v.VM }), chosen.Incomplete, err
}

// stopWaits reports whether the end of the VM's snooze is known to stop it. Someone who cannot read the ledger does not know.
func (s *session) stopWaits(ctx context.Context, vm *resource.VM) bool {
	if s.LedgerErr != nil || vm.Power != resource.Running {
		return false
	}
	v, err := s.Get(ctx, vm.Ref)
	return err == nil && v.WithLabels(map[string]string{policy.SnoozeLabel: ""}).Plan.Record.Request.Wants(resource.Stop)
}

func (s *session) showSnooze(vm *resource.VM, until time.Time, stopsNow bool) {
	switch {
	case stopsNow:
		s.Say("%s follows its schedule again. A stop was skipped during the snooze, so diskpark will now stop %[1]s.", vm.Ref.Name)
		return
	case until.IsZero():
		s.Say("%s follows its schedule again. If a stop was skipped during the snooze, and no start has been due since, diskpark will now stop it.", vm.Ref.Name)
		return
	}
	when := until.Format(scheduleTime)
	if _, offset := until.Zone(); offset != 0 {
		when += " (" + until.UTC().Format("15:04 MST") + ")"
	}
	s.Say("%s is snoozed until %s.", vm.Ref.Name, when)
	name := policy.ForVM(vm.Labels).Schedule
	if schedule, defined := s.Config.Schedules[name]; defined {
		if there := until.In(schedule.Location()); there.Format(time.DateTime) != until.Format(time.DateTime) {
			s.Say("In the time zone of its schedule %s, that is %s.", name, there.Format(scheduleTime))
		}
	}
	if name == "" || name == policy.NoSchedule {
		s.Note("%s has no schedule of its own, so the snooze affects only Cloud Scheduler jobs that choose VMs by a label.", vm.Ref.Name)
	}
}
