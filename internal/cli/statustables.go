package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/console"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/decide"
	"github.com/diskpark/diskpark/internal/resource"
)

func (s *session) showFleet(vms []fleet.VM) {
	if len(vms) == 0 {
		s.Say("No VM in %s has a diskpark label. To have diskpark manage a VM, run:\n\n  diskpark enroll VM", fleet.Place(s.Projects(), s.Zone))
		return
	}
	where, states := placesOf(vms), map[plan.State]int{}
	rows := listOf(vms, func(v fleet.VM) []string {
		status := v.Plan.Status
		states[status.State]++
		project, _ := where.cells(v.Ref().Project, "")
		return []string{v.Ref().Name, project, v.Ref().Zone, s.state(status.State), age(since(v), v.Now), diskSummary(v)}
	})
	s.Table([]string{"NAME", "PROJECT", "ZONE", "STATE", "FOR", "DISKS"}, rows)
	totals := listOf(slices.Sorted(maps.Keys(states)), func(state plan.State) string {
		if state == plan.Attention {
			return fmt.Sprint(states[state], " in need of attention")
		}
		return fmt.Sprint(states[state], " ", state)
	})
	s.Say("\n%s: %s.", count(len(vms), "VM"), strings.Join(totals, ", "))
	for _, v := range vms {
		s.showLoss(v.Ref().Name, s.Loss(v), "\n%s")
		if v.Plan.Status.State == plan.Moved {
			s.Say("\n%s has moved to zone %s, but you still pay for the old VM's disks and snapshots.\nTo see how to delete them, run %s",
				v.Ref().Name, v.Record.Move.To.Zone, command("status", v.Ref()))
		}
	}
	// Trouble comes last, where a long list leaves it on the screen.
	for _, v := range vms {
		if status := v.Plan.Status; status.State == plan.Attention {
			s.Say("\n%s: %s\nNext: %s", s.Paint(console.Bad, v.Ref().Name), status.Reason, status.Next)
		}
	}
}

// diskSummary counts a VM's disks by state, and says when the first that waits is parked.
func diskSummary(v fleet.VM) string {
	states := map[decide.DiskState]int{}
	var due []time.Time
	for _, d := range v.Plan.Status.Disks {
		if states[d.State]++; d.State == decide.DiskWaiting {
			due = append(due, d.Until)
		}
	}
	return strings.Join(listOf(slices.Sorted(maps.Keys(states)), func(state decide.DiskState) string {
		if state == decide.DiskWaiting && v.Plan.Braked {
			return fmt.Sprint(states[state], " waiting for the hourly limit (the brake)")
		}
		if state == decide.DiskWaiting {
			return fmt.Sprintf("%d to be parked in %s", states[state], age(v.Now, slices.MinFunc(due, time.Time.Compare)))
		}
		return fmt.Sprint(states[state], " ", state)
	}), ", ")
}

func (s *session) showVM(ctx context.Context, v fleet.VM) {
	vm := s.report(v)
	s.Say("%s in %s, project %s", s.Paint(console.Strong, vm.Name), vm.Zone, vm.Project)
	state := s.state(vm.State)
	if vm.State == plan.Attention {
		state = "in need of " + state
	}
	if !vm.Since.IsZero() {
		state += " for " + age(vm.Since, s.Now()) + ", since " + resource.When(vm.Since)
	}
	vm.Reason = v.Plan.Status.VMReason // What concerns one disk stands beside it, below.
	if s.LedgerErr != nil {
		state, vm.Reason, vm.Next = "unknown", "the ledger cannot be read, so this information comes only from the snapshots", "run diskpark doctor"
	} else if vm.State == plan.Parked {
		vm.Next = command("start", v.Ref())
		if s.FoundZoneFull(ctx, v) {
			vm.Next = advice.Step{Action: advice.StartOrMove, VM: v.Ref()}.String()
		}
	}
	var cleanUp []string
	if vm.State == plan.Moved {
		var err error
		if cleanUp, err = s.CleanUp(ctx, v); err != nil {
			vm.Next, _ = fleet.Diagnose(err)
		} else {
			vm.Next, vm.ByHand = "check that the new VM works, then delete this one with the commands below", nil
		}
	}
	for _, field := range [][2]string{{"State", state}, {"Labels", fleet.LabelList(vm.Labels)}, {"Reason", vm.Reason}, {"Next", vm.Next}} {
		if field[1] != "" {
			s.Say("%s %s", s.Paint(console.Faint, fmt.Sprintf("%-7s", field[0]+":")), field[1])
		}
	}
	s.showLoss(vm.Name, vm.Loss, "\n%s")
	if len(vm.Disks) > 0 {
		s.Say("")
		s.Table([]string{"DISK", "TYPE", ">GB", "STATE", "VERIFIED", "DETAIL"}, listOf(vm.Disks, func(d diskReport) []string {
			if d.Reason == "" && d.State == decide.DiskAttached {
				d.Reason = "its data is on the disk"
			}
			verified := ""
			if !d.Verified.IsZero() {
				verified = age(d.Verified, s.Now()) + " ago"
			}
			return []string{d.Name, d.Type, fmt.Sprint(d.SizeGB), s.state(d.State), verified, d.Reason}
		}))
	}
	if len(vm.Snapshots) > 0 {
		s.Say("")
		s.showSnapshots(vm.Snapshots)
	}
	s.showCleanUp(v.Ref(), cleanUp)
	if len(vm.ByHand) > 0 {
		s.Say("\n%s\n  %s", s.Paint(console.Faint, "If diskpark itself is not working, these commands restore the disks:"), strings.Join(vm.ByHand, "\n  "))
	}
}
