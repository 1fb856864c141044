package track

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// LongestPause is more than a function can live, by any clock, and so the longest that a recorded call can take to arrive.
const LongestPause = 15 * time.Minute

// Calls is the record of one disk's calls, or of the VM's, and what this pass has learnt of them.
type Calls struct {
	Stored *record.Calls
	// DiskName is empty for the VM's starts and stops.
	DiskName string
	Running  []Call
	ended    []Call
}

// Call is an intent with its operation. A refusal counts as an operation that failed at once.
type Call struct {
	record.Intent
	Op      resource.Operation
	refused bool
}

// Runs reports whether a call with one of these verbs is under way.
func (c *Calls) Runs(verbs ...resource.Verb) bool {
	return slices.ContainsFunc(c.Running, func(r Call) bool { return slices.Contains(verbs, r.Verb) })
}

// RunsFor reports whether that very call is under way.
func (c *Calls) RunsFor(verb resource.Verb, subject string) bool {
	return slices.ContainsFunc(c.Running, func(r Call) bool { return r.Verb == verb && r.Subject == subject })
}

// Intends reports whether a call with this verb has been recorded and has not been seen to end.
func (c *Calls) Intends(verb resource.Verb) bool {
	return slices.ContainsFunc(c.Stored.Intents, func(i record.Intent) bool { return i.Verb == verb })
}

// Succeeded returns a call that was found in this pass to have worked, or nil.
func (c *Calls) Succeeded(verb resource.Verb) *Call {
	for i, end := range c.ended {
		if end.Verb == verb && end.Op.Succeeded() {
			return &c.ended[i]
		}
	}
	return nil
}

// Unsent returns the intent for a call that no operation is known for, or nil.
// That does not prove that it will not happen: a paused worker may yet send it.
func (c *Calls) Unsent(verb resource.Verb, subject string) *record.Intent {
	for i, intent := range c.Stored.Intents {
		if intent.Verb == verb && intent.Subject == subject && intent.Operation == "" {
			return &c.Stored.Intents[i]
		}
	}
	return nil
}

// sortCalls divides the intents into running, ended and unsent, and drops those that are over.
func sortCalls(s *State, c *Calls) {
	var kept []record.Intent
	for _, intent := range c.Stored.Intents {
		outcome := s.Facts.Outcome(intent.RequestID)
		if s.Facts.Preview() && (intent.Operation != "" || s.Record.Lease.Held(s.Now)) {
			outcome.Operation = &resource.Operation{Name: intent.Operation}
		}
		intent.Operation = ""
		switch op := outcome.Operation; {
		case op != nil && op.Done:
			c.ended = append(c.ended, Call{Intent: intent, Op: *op})
			continue
		case op != nil:
			intent.Operation = op.Name
			c.Running = append(c.Running, Call{Intent: intent, Op: *op})
		case outcome.Refusal != nil:
			c.ended = append(c.ended, Call{Intent: intent, Op: resource.Operation{Done: true, Fault: outcome.Refusal}, refused: true})
			if outcome.NeverTaken(intent) {
				continue
			}
		}
		kept = append(kept, intent)
	}
	c.Stored.Intents = kept
}
