// Package plan says what to do next with one VM and its disks, and why. It brings the record
// up to date (track), chooses the next steps (decide), and records their intents and the status.
// It may import the standard library and the record types, never a client.
// It does no I/O and reads no clock: the same Input gives the same Plan.
package plan

import (
	"reflect"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/decide"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

type (
	// Input is all that a plan rests on.
	Input = track.Input
	// Options are the installation's settings.
	Options = track.Options
)

// Plan is the result. Record must be stored before any call is sent.
type Plan struct {
	// Needs lists facts to read first. While there are any, the rest is empty.
	Needs []evidence.Fact

	Record  *record.Record
	Changed bool
	// Forget means that the record is no longer worth keeping.
	Forget bool
	Events []record.Event
	// Alerts are reported once, whatever the status shows.
	Alerts  []advice.Problem
	Actions []Action
	Status  Status
	// Braked means that the VM waits at the brake. AsksBrake means that the plan is
	// not to be carried out: a worker must ask the brake for a permit, and plan again.
	Braked, AsksBrake bool
	// Rules names the rules that applied.
	Rules []string
}

// Action is a call to send, an operation to wait for, or a time to look again.
type Action struct {
	// Disk is empty for an action on the VM itself.
	Disk      string
	Reason    string
	Call      *resource.Call
	Operation *resource.Operation
	Until     time.Time
	// Rehearsal marks the work on a scratch disk.
	Rehearsal bool
}

// watchSpan is how long a worker stays for a timed wait. Longer ones are left to the sweep.
const watchSpan = 2 * time.Minute

// Active reports whether there is work that a worker should stay for.
func (p Plan) Active(now time.Time) bool {
	for _, a := range p.Actions {
		if a.Call != nil || a.Operation != nil || a.Until.Sub(now) <= watchSpan {
			return true
		}
	}
	return false
}

// Settled reports whether a worker would neither write nor stay (P8).
func (p Plan) Settled(now time.Time) bool { return !p.Changed && !p.AsksBrake && !p.Active(now) }

// Next returns what to do now.
func Next(in Input) Plan {
	p, missing := evidence.Consult(in.Facts, func(facts *evidence.Reader) Plan {
		s := track.Update(in, facts)
		if facts.Misses() > 0 {
			return Plan{}
		}
		next := decide.Next(s)
		if facts.Misses() > 0 {
			return Plan{}
		}
		p := Plan{Record: s.Record, Rules: next.Rules}
		for _, step := range next.Disks {
			p.Braked, p.AsksBrake = p.Braked || step.Braked, p.AsksBrake || step.AsksBrake
		}
		p.Actions = act(s, next)
		p.Status, p.Events = recordStatus(s, next, in.Record.ReadFailure), s.Events
		p.Alerts = s.Alerts
		tidy(s, next)
		p.Forget = !s.Policy.Enrolled() && s.Record.Empty()
		if p.Changed = p.Forget || len(s.Record.Alerts) > 0 || !reflect.DeepEqual(in.Record, s.Record); p.Changed {
			// Housekeeping rides on a write that is due anyway (P8).
			expireIntents(s, p.Actions)
		}
		return p
	})
	p.Needs = missing
	return p
}

// tidy forgets the failures that stand in the way of nothing any more, and the disks with nothing to remember.
func tidy(s *track.State, next decide.Decision) {
	spent := func(f record.Failure) bool { return s.Now.Sub(f.RetryAt) > time.Hour }
	r := s.Record
	if !r.Request.Open() {
		r.DropFailures(spent)
	}
	r.Disks = nil
	for i, d := range s.Disks {
		step := next.Disks[i]
		idle := step.Verb == "" && step.State != decide.DiskAttaching && step.State != decide.DiskConflict && len(next.Prunes[i]) == 0 && len(d.Intents) == 0
		if idle && r.Request.Outcome != record.GivenUp {
			d.DropFailures(spent)
		}
		if d.WorthKeeping() {
			r.Disks = append(r.Disks, d.Disk)
		}
	}
}
