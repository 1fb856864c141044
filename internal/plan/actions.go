package plan

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/plan/decide"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/resource"
)

// act turns the decision into actions, and records an intent for each call.
func act(s *track.State, next decide.Decision) []Action {
	var actions []Action
	await := func(c *track.Calls) {
		for _, r := range c.Running {
			a := Action{Disk: c.DiskName, Reason: "the " + string(r.Verb) + " is in progress", Operation: &r.Op, Rehearsal: r.Verb.OnScratch()}
			if r.Op.Name == "" {
				a.Operation, a.Until = nil, s.Now.Add(decide.PollEvery)
			}
			actions = append(actions, a)
		}
	}
	take := func(c *track.Calls, step decide.Step, intend func() resource.Call) {
		switch {
		case step.Sends():
			actions = append(actions, Action{Disk: c.DiskName, Reason: step.Reason, Call: new(intend())})
		case !step.Until.IsZero():
			actions = append(actions, Action{Disk: c.DiskName, Reason: step.Reason, Until: step.Until})
		}
	}
	for _, d := range s.InAttachOrder() {
		await(&d.Calls)
		take(&d.Calls, next.Disks[d.Index], func() resource.Call { return intendForDisk(s, d, next.Disks[d.Index]) })
		for _, prune := range next.Prunes[d.Index] {
			take(&d.Calls, prune.Step, func() resource.Call { return intendPrune(s, d, prune) })
		}
	}
	if next.CancelRestart {
		s.Record.Request.StopFirst = false
	}
	await(&s.Power)
	take(&s.Power, next.Power, func() resource.Call { return intendPower(s, next.Power.Verb) })
	actions = append(actions, awaitOthers(s, next)...)
	actions = append(actions, actOnRehearsals(s, next)...)
	if s.Record.Request.Open() && len(actions) == 0 {
		end := track.RequestExpiry(s)
		return []Action{{Until: end, Reason: "diskpark keeps working on the request until " + resource.When(end)}}
	}
	return actions
}

// awaitLife is how long a worker stays for someone else's operation. A start can wait days for capacity.
const awaitLife = 15 * time.Minute

// awaitOthers waits out what others are doing to the VM: an event can come before the change that it tells of.
func awaitOthers(s *track.State, next decide.Decision) []Action {
	switch op := s.Facts.OperationsIfAsked().Unfinished(); {
	case !s.Policy.Enrolled() && !s.AnyOffVM():
	case op != nil && !op.Own() && s.Now.Sub(op.Accepted) > awaitLife:
		s.Record.Awaited = "" // No worker waits for it now, so the event for its end must not be ignored.
		return []Action{{Reason: "the operation " + op.Type + " by " + op.User + " has been in progress since " + resource.When(op.Accepted), Until: s.Now.Add(awaitLife)}}
	case op != nil && op.Own() && op.Effect == "" && slices.ContainsFunc(next.Disks, func(d decide.Step) bool { return d.Verb == resource.Restore && d.Until.IsZero() }):
		// The state label is written in a moment, and the restore's end brings another look anyway.
	case op != nil:
		if op.Effect.ChangesPower() {
			s.Record.Awaited = op.Name
		}
		return []Action{{Reason: "the operation " + op.Type + " is in progress", Operation: op}}
	case s.Is(resource.Starting, resource.Stopping) && len(s.Power.Running) == 0:
		// Look often at first, less as it drags on, and in the end leave it to the sweep.
		pause := decide.PollEvery / 4
		if stored := s.Record.Status; stored.State == string(s.VM.Power) || stored.State == string(Attention) {
			pause = max(pause, s.Now.Sub(stored.Since)/4)
		}
		return []Action{{Reason: "the VM is " + string(s.VM.Power), Until: s.Now.Add(pause)}}
	}
	return nil
}
