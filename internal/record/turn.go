package record

import (
	"maps"
	"slices"
	"time"
)

// Turn is the newest start or stop that a schedule has asked for. It is kept apart from
// the VM's request, so that one which a snooze passes over does not replace what a person asked for.
type Turn struct {
	Request
	Stage Stage `json:"stage,omitempty"`
}

// Stage is how far a Turn has got. It is empty until a worker has compared the turn with the VM's labels.
type Stage string

const (
	// Settled turns have become the VM's request, or never will.
	Settled Stage = "settled"
	// Postponed turns are stops that wait for the end of a snooze.
	Postponed Stage = "postponed"
)

// New reports whether no worker has looked at the turn yet.
func (t Turn) New() bool { return t.Want != "" && t.Stage == "" }

// Pending returns the request that the next plan will probably have before it: a new turn, or else the VM's own request.
func (r *Record) Pending() Request {
	if r.Turn.New() {
		return r.Turn.Request
	}
	return r.Request
}

// LastRestore is how long the slowest disk took when the VM's disks last came back. It sets how early they do so for a schedule.
type LastRestore struct {
	Ended   time.Time `json:"ended"`
	Seconds float64   `json:"seconds"`
}

// Took is zero until a restore has been timed.
func (l LastRestore) Took() time.Duration { return time.Duration(l.Seconds * float64(time.Second)) }

// With returns it once a disk that has been off the VM since that time has been restored.
func (l LastRestore) With(offSince time.Time, restored Event) LastRestore {
	if offSince.Before(l.Ended) { // It was away together with the disk that came back last.
		restored.Seconds = max(restored.Seconds, l.Seconds)
	}
	return LastRestore{Ended: restored.At, Seconds: restored.Seconds}
}

const (
	// HeardLife is how long a schedule's name stays known after its last message. It covers a job that runs monthly.
	HeardLife = 5 * 7 * 24 * time.Hour
	// heardPrecision spares a write for each message of a schedule that fires often.
	heardPrecision = time.Hour
	// maxHeard keeps the document small, whatever is published.
	maxHeard = 1000
)

// Hear notes that a message named the schedule, and reports whether that changed anything.
func (c *Control) Hear(schedule string, at time.Time) bool {
	if at.Before(c.Heard[schedule].Add(heardPrecision)) {
		return false
	}
	names := c.HeardNames(at)
	slices.SortStableFunc(names, func(a, b string) int { return c.Heard[b].Compare(c.Heard[a]) })
	heard := map[string]time.Time{}
	for _, name := range names[:min(len(names), maxHeard-1)] {
		heard[name] = c.Heard[name]
	}
	heard[schedule], c.Heard = at, heard
	return true
}

// HeardNames returns, in alphabetical order, the schedules that a message has named within HeardLife.
func (c Control) HeardNames(now time.Time) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Heard)), func(name string) bool { return now.Sub(c.Heard[name]) > HeardLife })
}
