package plan

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/decide"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// A problem's words must not change from one pass to the next, since each change is a new alert.

// obstruction returns the most pressing thing that holds work up, and the failing call if it is one.
func obstruction(s *track.State, next decide.Decision, readFailure *resource.Fault) (advice.Problem, *record.Failure) {
	if s.Facts.Preview() && readFailure != nil {
		return ReadProblem(readFailure), nil
	}
	problem := s.LedgerProblem()
	if track.WhyMoved(s) != "" {
		problem = cmp.Or(track.MoveProblem(s), problem)
	}
	for _, step := range next.Disks {
		problem = cmp.Or(problem, step.Problem)
	}
	if problem = cmp.Or(problem, replacementProblem(s)); problem.Exists() {
		return problem, nil
	}
	for i, d := range s.Disks {
		failure := next.Disks[i].Failure
		if failure == nil && next.Disks[i].Verb == resource.Attach && next.Goal.Aim == decide.Park {
			// Putting back a disk that could not be deleted is part of that trouble, not its end.
			failure = d.Failing(resource.Delete)
		}
		if failure != nil {
			return failureProblem(s, d, failure), failure
		}
	}
	if failure := next.Power.Failure; failure != nil {
		return failureProblem(s, nil, failure), failure
	}
	return advice.Problem{}, nil
}

// replacementProblem reports a disk that an operator wants replaced and that may not be deleted, whether or not it has its snapshot yet.
func replacementProblem(s *track.State) advice.Problem {
	d := s.Find(func(d *track.Disk) bool {
		return d.IsBeingReplaced() && d.Exists() && !d.Moving() && track.WhyKeep(d) != ""
	})
	if d == nil {
		return advice.Problem{}
	}
	return advice.Problem{Code: advice.CannotReplace, Reason: "disk " + d.Ref.Name + " cannot be replaced: " + track.WhyKeep(d), Next: d.Advise(advice.MendOrCancel)}
}

// withLosses adds each disk whose data is gone or in doubt, so that no other problem hides it (P4).
func withLosses(s *track.State, next decide.Decision, shown advice.Problem) advice.Problem {
	var hidden []advice.Problem
	all := shown
	for i, step := range next.Disks {
		p := step.Problem
		if d := s.Disks[i]; step.State == decide.DiskConflict && d.IsParked() && d.OffVM.Written {
			p = track.Outdated(d)
		}
		if p != shown && (p.Code == advice.SnapshotGone || p.Code == advice.SnapshotOutdated) {
			hidden, all.Reason = append(hidden, p), all.Reason+"; and "+p.Reason
		}
	}
	if all.Reason != s.Record.Status.Reason {
		s.Alerts = append(s.Alerts, hidden...)
	}
	return all
}

// lesserProblem returns the most pressing thing that holds nothing up, but that the owner should know.
func lesserProblem(s *track.State, next decide.Decision) advice.Problem {
	return cmp.Or(track.MoveProblem(s), noWorkerProblem(s), labelProblem(s), requestProblem(s), recoveredProblem(s), rehearsalProblem(s), sharedNameProblem(s), driftProblem(s), pruneProblem(s, next), orphanProblem(s), scheduleProblem(s))
}

// noWorkerProblem reports a VM that runs without a disk while nothing is being done about it.
func noWorkerProblem(s *track.State) advice.Problem {
	d := s.Find(func(d *track.Disk) bool { return d.In(track.Detached | track.Parked) })
	if d == nil || !s.Facts.Preview() || !s.Is(resource.Running) || s.Record.Lease.Held(s.Now) || track.WhyMoved(s) != "" {
		return advice.Problem{}
	}
	problem := advice.Problem{Code: advice.NoWorker, Reason: "the VM is running without disk " + d.Ref.Name + ", and no worker is restoring that disk"}
	if problem.Next = s.Advise(advice.Start); !s.Policy.Enrolled() {
		problem.Next.Action = advice.RunDoctor
	}
	return problem
}

func labelProblem(s *track.State) advice.Problem {
	problems := s.Policy.Problems
	for _, d := range s.Disks {
		if _, problem := track.DiskLabel(d); problem != "" && d.Owned() && d.Given() {
			problems = append(problems, "on disk "+d.Ref.Name+", "+problem)
		}
	}
	if len(problems) == 0 {
		return advice.Problem{}
	}
	return advice.Problem{Code: advice.LabelUnreadable, Reason: strings.Join(problems, "; "), Next: s.Advise(advice.CorrectLabel)}
}

// requestProblem reports a request that was declined or given up, until someone starts or stops the VM.
func requestProblem(s *track.State) advice.Problem {
	q := s.Record.Request
	if q.Outcome != record.GivenUp && q.Outcome != record.Declined || !s.Policy.Enrolled() {
		return advice.Problem{}
	}
	// A move answers the start that was given up, and the VM's schedule starts the new VM.
	if track.WhyMoved(s) != "" && (q.Outcome == record.GivenUp || q.Schedule != "") {
		return advice.Problem{}
	}
	asWanted := q.Want == resource.Start && s.Up() || q.Want == resource.Stop && s.Is(resource.Stopped, resource.Stopping)
	if asWanted || track.LastRun(s).After(resource.Later(q.At, q.Closed)) || s.VM.Created.After(q.At) {
		return advice.Problem{}
	}
	problem := advice.Problem{Code: advice.RequestDeclined, Reason: fmt.Sprintf("the %s requested at %s was ", q.Want, resource.When(q.At))}
	if q.Outcome == record.Declined {
		why := track.WhyDecline(s)
		if why == "" {
			return advice.Problem{}
		}
		problem.Reason, problem.Next = problem.Reason+"declined, because "+why, s.Advise(advice.StopWithGcloud)
		if q.Want == resource.Start {
			problem.Next.Action = advice.Resume
		}
		if track.WhyMoved(s) != "" {
			problem.Next = track.AdviseOnMove(s.Record)
		}
		return problem
	}
	problem.Code, problem.Reason, problem.Next = advice.RequestGivenUp, problem.Reason+"given up, because "+q.Reason, s.Advise(advice.Action(q.Want))
	if q.Cause == resource.NoCapacity {
		problem.Next.Action = advice.StartOrMove
	}
	for _, d := range s.Disks {
		if f := cmp.Or(d.Failing(resource.Restore), d.Failing(resource.Attach)); d.Owned() && f != nil {
			problem.Reason += fmt.Sprintf(": could not %s disk %s: %s", f.Verb, d.Ref.Name, f.Message)
			if step := cure(s, d, f); step.Type != "" {
				problem.Next = step
			}
			break
		}
	}
	return problem
}

// recoveredProblem lasts until the disk is back, since whatever deleted its only copy may do so again.
func recoveredProblem(s *track.State) advice.Problem {
	for _, d := range s.Disks {
		if latest := d.Snapshot(d.Latest.Snapshot); d.In(track.Parked) && latest != nil && !latest.Recovered.IsZero() {
			return track.Recovered(d)
		}
	}
	return advice.Problem{}
}

// sharedNameProblem shows two parked disks of one name before either VM starts. Only a list shows
// that, so a worker looks when the sweep has sent it, and for as long as there is a problem.
func sharedNameProblem(s *track.State) advice.Problem {
	if s.Record.Request.Open() || !s.Facts.Asked(evidence.Fact{Kind: evidence.SnapshotListFact}) && s.Record.Status.State != string(Attention) {
		return advice.Problem{}
	}
	for _, d := range s.Disks {
		if !d.In(track.Parked) || d.Live != nil || d.Moving() {
			continue
		}
		if problem := track.NameShared(d); problem.Exists() {
			return problem
		}
	}
	return advice.Problem{}
}

func driftProblem(s *track.State) advice.Problem {
	d := s.Find(func(d *track.Disk) bool { return d.Drift != "" && d.In(track.Attached|track.Detached) })
	if d == nil || !s.Policy.Enrolled() {
		return advice.Problem{}
	}
	return advice.Problem{
		Reason: "disk " + d.Ref.Name + " was restored with different settings: " + d.Drift,
		Code:   advice.SettingsChanged, Next: advice.Step{Action: advice.CheckSettings, Disk: d.Ref},
	}
}

func pruneProblem(s *track.State, next decide.Decision) advice.Problem {
	for _, d := range s.InAttachOrder() {
		if prunes := next.Prunes[d.Index]; len(prunes) > 0 && prunes[0].Failure != nil {
			return failureProblem(s, d, prunes[0].Failure)
		}
	}
	return advice.Problem{}
}
