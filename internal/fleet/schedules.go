package fleet

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/schedule"
)

// Schedule is a schedule with its next times, which are zero if there are none, and its VMs.
type Schedule struct {
	Name string `json:"name"`
	// Declared is false for a name that VMs carry and the module does not know, as for a user's own Cloud Scheduler job.
	Declared bool `json:"declared"`
	schedule.Schedule
	NextStart time.Time `json:"nextStart,omitzero"`
	NextStop  time.Time `json:"nextStop,omitzero"`
	// LastHeard is when a message last named it, to within an hour, if that was in the last five weeks.
	LastHeard time.Time  `json:"lastHeard,omitzero"`
	VMs       []Follower `json:"vms"`
}

// Follower is a VM on a schedule.
type Follower struct {
	resource.VMRef
	// SnoozedUntil is set while a snooze lasts.
	SnoozedUntil time.Time `json:"snoozedUntil,omitzero"`
}

// Schedules returns, by name, the schedules that are declared, that were heard lately, or that one of these VMs follows.
func (f *Fleet) Schedules(ctx context.Context, vms Selection) []Schedule {
	declared, followers, now := f.Config.Schedules, map[string][]Follower{}, f.Now()
	control, err := f.Ledger.Control(ctx)
	if err != nil {
		f.Warn("Could not find out which schedules Cloud Scheduler jobs have used recently: %v", err)
	}
	heard := control.HeardNames(now)
	for _, name := range slices.AppendSeq(slices.Clone(heard), maps.Keys(declared)) {
		followers[name] = []Follower{}
	}
	for _, v := range vms.Where(VM.Enrolled) {
		labels, follower := policy.ForVM(v.VM.Labels), Follower{VMRef: v.Ref()}
		if now.Before(labels.SnoozedUntil) {
			follower.SnoozedUntil = labels.SnoozedUntil
		}
		name := labels.Schedule
		if _, known := declared[name]; known || name != "" && name != policy.NoSchedule {
			followers[name] = append(followers[name], follower)
		}
	}
	all := []Schedule{}
	for _, name := range slices.Sorted(maps.Keys(followers)) {
		s := Schedule{Name: name, NextStart: declared.NextStart(name, now), NextStop: declared.NextStop(name, now), VMs: followers[name]}
		if s.Schedule, s.Declared = declared[name]; slices.Contains(heard, name) {
			s.LastHeard = control.Heard[name]
		}
		all = append(all, s)
	}
	return all
}
