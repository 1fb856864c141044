// Package decide chooses what to do next with a VM and its disks. Its rules stand in four
// tables: goalRules, diskRules, pruneRules and rehearsalRules. They return values, and work on a copy
// of the state, so that none can change what is recorded.
// It may import the standard library, the record types, evidence and track.
package decide

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// Decision is what to do next.
type Decision struct {
	Goal Goal
	// Disks, Prunes and Rehearsals have one element for each of the state's disks.
	Disks      []Step
	Prunes     [][]Prune
	Rehearsals []Step
	// Power starts or stops the VM.
	Power Step
	// CancelRestart leaves a VM running that was to be restarted for its disks.
	CancelRestart bool
	// Rules names the rules that applied.
	Rules []string
}

// Step is what a disk, or the VM itself, does next.
type Step struct {
	State  DiskState
	Reason string
	// Verb is the call to send, unless it is Deferred: it is under way, another goes first, or a back-off lasts Until.
	Verb     resource.Verb
	Deferred bool
	Until    time.Time
	// Refresh marks a snapshot that is taken again for want of evidence, not because the disk changed.
	Refresh bool
	// Braked marks a wait at the brake. AsksBrake means that the step stands only once a worker has asked for a permit.
	Braked, AsksBrake bool
	// Problem or Failure is set if the step needs a person.
	Problem advice.Problem
	Failure *record.Failure
}

// Sends reports whether the step's call is to be sent now.
func (s Step) Sends() bool { return s.Verb != "" && !s.Deferred }

// DiskState is a disk's state in a word. Scripts rely on the values.
type DiskState string

const (
	DiskAttached     DiskState = "attached"
	DiskSkipped      DiskState = "skipped"
	DiskSnapshotting DiskState = "snapshotting"
	DiskSnapshotted  DiskState = "snapshotted"
	DiskHeld         DiskState = "held"
	DiskWaiting      DiskState = "waiting"
	DiskDetaching    DiskState = "detaching"
	DiskDeleting     DiskState = "deleting"
	DiskParked       DiskState = "parked"
	DiskRestoring    DiskState = "restoring"
	DiskAttaching    DiskState = "attaching"
	DiskConflict     DiskState = "conflict"
	DiskLost         DiskState = "lost"
	DiskOrphaned     DiskState = "orphaned"
)

// PollEvery is the wait for a change that has no operation to wait on.
const PollEvery = 2 * time.Second

// scene is what a rule sees: the state, the goal, and the steps that have been chosen so far.
type scene struct {
	*track.State
	goal  Goal
	steps []Step
	// set and bill are worked out once, and only if a rule asks, since they ask for facts in their turn.
	set  func() diskSet
	bill func() setBill
}

// anyStep reports whether the step of one of the VM's own disks matches.
func (s scene) anyStep(match func(Step) bool) bool {
	return s.AnyOwned(func(d *track.Disk) bool { return match(s.steps[d.Index]) })
}

// Next decides. The result means nothing if the rules have asked for a fact that is unread.
func Next(state *track.State) Decision {
	s := scene{State: state.Copy(), steps: make([]Step, len(state.Disks))}
	s.set = sync.OnceValue(func() diskSet { return setOf(s.State) })
	s.bill = sync.OnceValue(func() setBill { return billOf(s) })
	var next Decision
	applied := func(rule string) {
		if !slices.Contains(next.Rules, rule) {
			next.Rules = append(next.Rules, rule)
		}
	}
	s.goal = heedMove(s.State, chooseGoal(s.State, applied))
	for _, d := range s.InAttachOrder() {
		s.steps[d.Index] = chooseStep(s, d, applied)
	}
	if s.Facts.Misses() > 0 {
		return next
	}
	next.Goal = s.goal
	next.Power, next.CancelRestart = choosePower(s)
	next.Power, next.Disks = takeTurns(s, next.Power)
	for _, d := range s.Disks {
		next.Prunes = append(next.Prunes, append(choosePrunes(d, next.Disks[d.Index], s.State, applied), choosePurges(s, d)...))
	}
	next.Rehearsals = chooseRehearsals(s, applied)
	heedPause(s, next)
	return next
}

// RuleNames lists every name that Decision.Rules can hold.
func RuleNames() []string {
	var names []string
	for _, rule := range goalRules {
		names = append(names, rule.name)
	}
	for _, rule := range diskRules {
		names = append(names, rule.name)
	}
	for _, rule := range pruneRules {
		names = append(names, rule.name)
	}
	for _, rule := range rehearsalRules {
		names = append(names, rule.name)
	}
	return names
}

// backOff defers a step whose call has been failing, and reports the failure until one works.
func backOff(now time.Time, c *track.Calls, step Step) Step {
	if failure := c.Obstacle(step.Verb); failure != nil && now.Before(failure.RetryAt) && !step.Deferred {
		step.Deferred, step.Until = true, failure.RetryAt
		step.Reason = fmt.Sprintf("the %s failed (%s); diskpark tries again at %s", failure.Verb, failure.Message, resource.When(failure.RetryAt))
	}
	step.Failure = c.Failing(step.Verb)
	return step
}
