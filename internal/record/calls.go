package record

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/resource"
)

// Calls tracks the writes made for one disk, or for the VM itself.
type Calls struct {
	// Attempt counts the distinct calls so far, and goes into each request ID.
	Attempt  int       `json:"attempt,omitempty"`
	Intents  []Intent  `json:"intents,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
}

// Intent is a call, recorded before it is sent and kept until its end is known (P6).
// One without an operation may have been sent, or may yet be, by a worker that paused.
type Intent struct {
	Verb      resource.Verb `json:"verb"`
	RequestID string        `json:"requestId"`
	At        time.Time     `json:"at"`
	// Subject tells a repeat of this call from a new one: the snapshot that it is about, or the request.
	Subject string `json:"subject"`
	DiskID  string `json:"diskId,omitempty"`
	// After is a time, by the platform's clock, that came before the call was decided. For a detach it is that
	// of the VM's newest operation. For a delete it is the end of the last detach that the worker knew of.
	After     time.Time `json:"after,omitzero"`
	Operation string    `json:"operation,omitempty"`
	// Sends counts the times that a worker has set out to send the call.
	Sends int `json:"sends"`
}

// Failure is a call that did not work, and when to try again.
type Failure struct {
	Verb resource.Verb `json:"verb"`
	resource.Fault
	Count   int       `json:"count"`
	Since   time.Time `json:"since"`
	RetryAt time.Time `json:"retryAt"`
}

func (c Calls) clone() Calls {
	c.Intents = slices.Clone(c.Intents)
	c.Failures = slices.Clone(c.Failures)
	return c
}

// DropIntents forgets the intents that match.
func (c *Calls) DropIntents(match func(Intent) bool) { c.Intents = without(c.Intents, match) }

// DropIntent forgets a call that the facts have settled.
func (c *Calls) DropIntent(verb resource.Verb, subject string) {
	c.DropIntents(func(i Intent) bool { return i.Verb == verb && i.Subject == subject })
}

// DropFailures forgets the failures that match.
func (c *Calls) DropFailures(match func(Failure) bool) { c.Failures = without(c.Failures, match) }

// ClearFailure ends the verb's back-off.
func (c *Calls) ClearFailure(verb resource.Verb) {
	c.DropFailures(func(f Failure) bool { return f.Verb == verb })
}

// without is slices.DeleteFunc, but leaves nil rather than an empty slice, as a stored record has.
func without[T any](s []T, match func(T) bool) []T {
	if s = slices.DeleteFunc(s, match); len(s) == 0 {
		return nil
	}
	return s
}

// EachIntent visits every intent, with the disk that it concerns (none for a start or a stop).
func (r *Record) EachIntent(visit func(*Intent, resource.DiskRef)) {
	for i := range r.Intents {
		visit(&r.Intents[i], resource.DiskRef{})
	}
	for _, d := range r.Disks {
		for i := range d.Intents {
			visit(&d.Intents[i], d.Ref)
		}
	}
}
