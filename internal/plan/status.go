package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/decide"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// State is a VM's state in a word. Scripts rely on the values.
type State string

// A VM in none of these states shows its resource.Power: running, stopped and so on.
const (
	Attention    State = "attention"
	Snapshotting State = "snapshotting"
	Parking      State = "parking"
	Parked       State = "parked"
	Restoring    State = "restoring"
	Deleted      State = "deleted"
)

// Status is what the VM's owner should know.
type Status struct {
	State State
	Since time.Time
	// Reason explains the state. Code and Next are set when the VM needs attention.
	Reason string
	Code   advice.Code
	Next   advice.Step
	// VMReason is Reason without the remarks that Disks repeats.
	VMReason string
	// Blocked means that the trouble holds up a disk, a start or a stop. An orphan, for one, does not.
	Blocked bool
	// Cause is set when the trouble is a failing call, which is tried again at RetryAt.
	Cause   resource.Cause
	RetryAt time.Time
	Disks   []DiskStatus
}

// DiskStatus is one disk's part of a Status.
type DiskStatus struct {
	Ref    resource.DiskRef
	State  decide.DiskState
	Reason string
	// Snapshot is the disk's latest finished one.
	Snapshot string
	// Until is when a wait or a back-off ends.
	Until time.Time
	// Verified is when a rehearsal last restored its latest snapshot.
	Verified time.Time
	// Settings are the disk's as they are, or as they last were.
	Settings resource.Settings
}

// recordStatus returns the status, and records what is needed to report each problem once.
func recordStatus(s *track.State, next decide.Decision, readFailure *resource.Fault) Status {
	status := Status{State: vmState(s, next), Disks: diskStatuses(s, next)}
	status.Reason, status.VMReason = remarks(s, next, status.Disks, true), remarks(s, next, status.Disks, false)
	problem, failure := obstruction(s, next, readFailure)
	if status.Blocked = problem.Exists(); !status.Blocked {
		problem = lesserProblem(s, next)
	}
	problem = withLosses(s, next, problem)
	if problem.Exists() {
		status.State, status.Code, status.Reason, status.Next = Attention, problem.Code, problem.Reason, problem.Next
		if failure != nil {
			status.Cause, status.RetryAt = failure.Cause, failure.RetryAt
		}
		if status.RetryAt.After(s.Now) {
			status.Reason += "; the next try is at " + resource.When(status.RetryAt)
		}
		status.VMReason = status.Reason
	}
	stored := &s.Record.Status
	if stored.State != string(status.State) {
		stored.State, stored.Since = string(status.State), s.Now
	}
	stored.Problem, status.Since = record.Problem{Reason: problem.Reason, Next: problem.Next.String()}, stored.Since
	return status
}

func diskStatuses(s *track.State, next decide.Decision) []DiskStatus {
	var all []DiskStatus
	for i, d := range s.Disks {
		if d.Owned() || d.WorthKeeping() {
			all = append(all, diskStatus(s, d, next.Disks[i]))
		}
	}
	if !s.Policy.Enrolled() {
		return all
	}
	for _, a := range s.VM.Disks {
		switch {
		case a.Disk.Project != s.Record.VM.Project:
			all = append(all, DiskStatus{Ref: a.Disk, State: decide.DiskHeld, Reason: "it is in another project, so diskpark leaves it alone"})
		case s.Untracked(a):
			all = append(all, DiskStatus{Ref: a.Disk, State: decide.DiskAttached})
		}
	}
	return all
}

func diskStatus(s *track.State, d *track.Disk, step decide.Step) DiskStatus {
	status := DiskStatus{Ref: d.Ref, State: step.State, Reason: step.Reason, Until: step.Until, Settings: d.Latest.Settings, Verified: d.Rehearsal.Result.Verified}
	for _, snapshot := range d.Snapshots {
		if !snapshot.ToDelete && status.Snapshot != d.Latest.Snapshot {
			status.Snapshot = snapshot.Name
		}
	}
	if d.IsParked() {
		status.Snapshot = d.Latest.Snapshot
	}
	// A step that keeps failing has not moved the disk.
	switch {
	case step.Failure == nil || d.Moving():
	case d.IsParked():
		status.State = decide.DiskParked
	case !d.IsOffVM():
		status.State = decide.DiskAttached
	}
	if s.Facts.Asked(evidence.Fact{Kind: evidence.DiskFact, Disk: d.Ref}) {
		if live, _ := s.Facts.Disk(d.Ref); live != nil && live.ID == d.ID {
			status.Settings = live.Settings
		}
	}
	return status
}

func vmState(s *track.State, next decide.Decision) State {
	anyDisk := func(states ...decide.DiskState) bool {
		return s.AnyOwned(func(d *track.Disk) bool { return slices.Contains(states, next.Disks[d.Index].State) })
	}
	switch {
	case s.VM == nil:
		return Deleted
	case s.Record.Move.Retired(s.VM.ID):
		return Moved
	case s.Record.Move.Holds(s.VM.ID):
		return Moving
	case anyDisk(decide.DiskRestoring, decide.DiskAttaching):
		return Restoring
	case next.Power.Verb == resource.Stop:
		return State(resource.Stopping)
	case next.Power.Verb == resource.Start && !s.Is(resource.Running) || s.Up() && s.Is(resource.Stopped):
		return State(resource.Starting)
	case !s.Is(resource.Stopped):
		return State(s.VM.Power)
	case anyDisk(decide.DiskSnapshotting):
		return Snapshotting
	case anyDisk(decide.DiskDetaching, decide.DiskDeleting):
		return Parking
	case anyDisk(decide.DiskParked):
		return Parked
	}
	return State(resource.Stopped)
}

// remarks explain a state that needs nobody: what is held back or waited for, if anything.
func remarks(s *track.State, next decide.Decision, disks []DiskStatus, onEachDisk bool) string {
	var all []string
	if next.Power.Verb != "" && !next.Power.Until.IsZero() {
		all = append(all, next.Power.Reason)
	}
	if next.Goal.Aim != decide.Park && !s.Up() || !s.Policy.Enrolled() {
		all = append(all, next.Goal.Reason)
	}
	for _, d := range disks {
		if onEachDisk && d.Reason != "" && (d.State == decide.DiskHeld || d.State == decide.DiskAttached || !d.Until.IsZero()) {
			all = append(all, "disk "+d.Ref.Name+": "+d.Reason)
		}
	}
	if s.Policy.Mode == policy.Park && len(disks) == 0 {
		all = append(all, "the VM has no data disk, so the label diskpark=park does nothing; to park its boot disk, use diskpark=park-all")
	}
	all = slices.Concat(all, scheduleRemarks(s), orphanRemarks(s))
	if s.Policy.Enrolled() && s.VM.LocalSSD {
		all = append(all, "its Local SSD cannot be snapshotted, so diskpark leaves that alone")
	}
	return strings.Join(all, "; ")
}
