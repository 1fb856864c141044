package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/shared/request"
)

// fanOutLife is how long a message for many VMs is worth delivering again: its requests would be void after that.
const fanOutLife = time.Hour

// group is the VMs that one message is for.
type group struct {
	// name is how the history and the alerts speak of it.
	name string
	// schedule is what each VM's request carries as its FromSchedule.
	schedule string
	projects []string
	// zone is empty for every zone.
	zone       string
	key, value string
	// enrolledOnly passes over the VMs that diskpark was not given. Otherwise each of those is reported.
	enrolledOnly bool
}

// has looks for the label itself, since a filter on an empty value may let through the VMs that lack it.
func (g group) has(vm *resource.VM) bool {
	_, labelled := vm.Labels[g.key]
	return labelled && cmp.Or(g.zone, vm.Ref.Zone) == vm.Ref.Zone && (!g.enrolledOnly || policy.ForVM(vm.Labels).Enrolled())
}

func (w Worker) fanOutSchedule(ctx context.Context, m request.Message) error {
	if _, declared := w.Config.Schedules[m.Schedule]; m.Schedule == policy.NoSchedule && !declared {
		reason := "a request to " + string(w.Want) + " was declined, because diskpark-schedule=none means that a VM has no schedule"
		w.report(w.Topic, advice.Problem{Code: advice.RequestDeclined, Reason: reason, Next: advice.Step{Action: advice.CorrectRequest}})
		return nil
	}
	defer w.noteHeard(ctx, m) // It comes last, so that it delays no start.
	if w.Want == resource.Start && w.Config.Schedules[m.Schedule].ClosedAt(m.At) {
		w.Log.Info("started nothing: the schedule is closed today", "event", "closed", "schedule", m.Schedule)
		return nil
	}
	sent, err := w.fanOut(ctx, m, group{name: "schedule " + m.Schedule, schedule: m.Schedule, projects: w.Config.Projects(), key: policy.ScheduleLabel, value: m.Schedule})
	w.Log.Info("fanned out a schedule", "event", "schedule", "schedule", m.Schedule, "want", w.Want, "vms", sent)
	return err
}

// noteHeard makes the schedule's name known. That is how a user's own Cloud Scheduler job is told from a misspelt label.
func (w Worker) noteHeard(ctx context.Context, m request.Message) {
	if err := w.Ledger.UpdateControl(ctx, func(c *record.Control) bool { return c.Hear(m.Schedule, m.At.UTC()) }); err != nil {
		// The schedule's VMs remember it too, and its next message tries again.
		w.Log.Warn("the schedule's name was not stored", "schedule", m.Schedule, "cause", err.Error())
	}
}

func (w Worker) fanOutSelector(ctx context.Context, m request.Message) error {
	s := m.Selector
	label := s.Key + "=" + s.Value
	g := group{name: "label " + label, schedule: label, projects: []string{s.Project}, zone: s.Zone, key: s.Key, value: s.Value, enrolledOnly: true}
	if !w.Config.Watches(s.Project) {
		w.declineUnwatched(s.Project)
		return nil
	}
	sent, err := w.fanOut(ctx, m, g)
	w.Log.Info("fanned out a label", "event", "label", "label", label, "want", w.Want, "vms", sent)
	return err
}

// fanOut sends one request per VM, so that Pub/Sub spreads the work. Each
// keeps the message's time, which makes a second fan-out harmless.
func (w Worker) fanOut(ctx context.Context, m request.Message, g group) (sent int, err error) {
	var requests []request.Message
	var missed []error
	for _, project := range g.projects {
		vms, err := w.Cloud.VMsLabelled(ctx, project, g.key, g.value)
		if fault, failed := errors.AsType[*resource.Fault](err); failed && !fault.Cause.Passing() {
			w.report(project, advice.Problem{Code: advice.ReadFailed, Reason: g.name + " could not " + err.Error(), Next: advice.Step{Action: advice.SendAgain}})
			continue
		}
		if len(vms.Unreachable) > 0 && (g.zone == "" || slices.Contains(vms.Unreachable, g.zone)) {
			err = fmt.Errorf("in project %s, %v did not answer", project, vms.Unreachable)
		}
		missed = append(missed, err)
		for _, vm := range vms.Items {
			if g.has(vm) {
				requests = append(requests, request.Message{VM: &vm.Ref, At: m.At, By: cmp.Or(m.By, g.name), FromSchedule: g.schedule})
			}
		}
		if g.enrolledOnly && err == nil && len(requests) == 0 {
			reason := "a request to " + string(w.Want) + " was declined, because no VM with a diskpark label has the " + g.name
			w.report(project, advice.Problem{Code: advice.RequestDeclined, Reason: reason, Next: advice.Step{Action: advice.CorrectRequest}})
		}
	}
	_, err = w.Bus.Publish(ctx, w.Topic, requests...)
	if err = errors.Join(append(missed, err)...); err != nil && w.Now().Sub(m.At) > fanOutLife {
		reason := "diskpark gave up on " + g.name + " before it had reached every VM: " + err.Error()
		w.report(w.Topic, advice.Problem{Code: advice.RequestGivenUp, Reason: reason, Next: advice.Step{Action: advice.SendAgain}})
		err = nil
	}
	return len(requests), err
}
