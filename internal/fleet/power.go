package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/shared/request"
)

// SetPower requests a start or a stop of each VM. It returns those that then run
// with their disks, or whose disks are parked or waiting to be.
func (f *Fleet) SetPower(ctx context.Context, want resource.Verb, vms ...VM) ([]VM, error) {
	jobs := newJobs(vms)
	var requests []request.Message
	for _, j := range jobs {
		switch v := j.before; {
		case v.Err != nil, f.CheckWatched(v.Ref().Project) != nil:
			j.end(cmp.Or(v.Err, f.CheckWatched(v.Ref().Project)))
		case !v.Enrolled() && !v.unread:
			j.end(v.NotEnrolled())
		case want == resource.Start && v.heldByMove() != nil:
			j.end(v.heldByMove())
		default:
			requests = append(requests, request.Message{VM: new(v.Ref()), By: f.User})
		}
	}
	topic := map[resource.Verb]string{resource.Start: request.StartTopic, resource.Stop: request.StopTopic}[want]
	sent := time.Now()
	ids, err := f.Bus.Publish(ctx, topic, requests...)
	switch err = PublishFailure(err, topic, f.Config); {
	case err != nil && len(ids) == 0:
		return nil, err
	case f.LedgerErr != nil && f.Observer != nil && len(ids) > 0:
		return nil, errors.Join(fmt.Errorf("the request to %s was sent, but its progress cannot be shown: %w", want, f.LedgerErr), err)
	}
	for i, j := range unended(jobs) {
		if i >= len(ids) {
			j.end(err)
			continue
		}
		q := &sentRequest{fleet: f, want: want, id: ids[i], after: resource.Later(sent, j.before.Record.Request.At)}
		j.stage, j.finished = q.stage, q.finished
	}
	f.follow(ctx, jobs)
	return f.conclude(ctx, jobs, notAll(jobs, map[resource.Verb]string{resource.Start: "started", resource.Stop: "stopped with their disks snapshotted"}[want]))
}

// sentRequest is a request for one VM, on its way to the record or in it.
type sentRequest struct {
	fleet *Fleet
	want  resource.Verb
	id    string
	// A request that is dated after this time has taken this one's place.
	after   time.Time
	arrived bool
}

func (s *sentRequest) stage(r *record.Record) stage {
	q, state := r.Request, plan.State(r.Status.State)
	s.arrived = s.arrived || q.ID == s.id || q.At.After(s.after)
	switch {
	case !s.arrived:
		return unheard
	case q.Want != s.want, !q.Open() && q.Outcome != record.Done:
		return doubtful
	case q.Open(), r.ReadFailure != nil:
		return underWay
	case s.want == resource.Stop && r.Lease.Holder == "" && (state == plan.Parked || state == plan.State(resource.Stopped)),
		s.want == resource.Start && state == plan.State(resource.Running) && len(OffVM(r)) == 0:
		return met
	case s.want == resource.Start && state != plan.State(resource.Starting) && state != plan.Restoring:
		return doubtful
	}
	return underWay
}

func (s *sentRequest) finished(v VM) (bool, error) {
	f, want, name, q := s.fleet, s.want, v.Ref().Name, v.Record.Request
	switch {
	case !v.Enrolled():
		return false, v.NotEnrolled()
	case !s.arrived:
		return false, nil
	case q.Want == "":
		return false, fmt.Errorf("the ledger no longer has the request to %s VM %s; run the command again", want, name)
	case q.Want != want:
		return false, fmt.Errorf("a later request to %s VM %s has replaced this one", q.Want, name)
	case q.Open():
		return false, f.obstacle(v, want)
	case want == resource.Start && v.VM.Power == resource.Running && len(OffVM(v.Plan.Record)) == 0:
		return true, nil
	case q.Outcome != record.Done:
		return false, v.advise(advice.ShowHistory, "the request to %s VM %s was not carried out, because %s", want, name, q.Reason)
	case want == resource.Stop:
		return settledAfterStop(v)
	case v.VM.Power == resource.Running || v.VM.Power == resource.Starting:
		return f.disksBack(v)
	}
	return false, v.advise(advice.ShowHistory, "VM %s started, but is now %s", name, v.VM.Power)
}

// Explained adds the reason for a VM's state, which its record does not keep. It tries once, since the work is done either way.
func (f *Fleet) Explained(ctx context.Context, recorded VM) VM {
	view, err := f.Survey().One(ctx, recorded.Ref())
	if err != nil || !view.Entry.Same(recorded.Entry) {
		return recorded
	}
	return preview(view)
}

// obstacle returns why an open request will not be met without a person.
func (f *Fleet) obstacle(v VM, want resource.Verb) error {
	switch {
	case !v.blocked(), want == resource.Start && f.transient(v):
		return nil
	case want == resource.Stop && v.Plan.Status.Cause == "" && v.Record.ReadFailure == nil:
		return nil // Trouble with a disk does not keep a VM from stopping.
	}
	f.Observer.Notice(fmt.Sprintf("diskpark keeps the request for an hour, so VM %s will %s if the problem is fixed by then.", v.Ref(), want))
	return v.problem()
}

func settledAfterStop(v VM) (bool, error) {
	switch {
	case v.VM.Power == resource.Running:
		return false, v.advise(advice.ShowHistory, "VM %s stopped, but has been started again", v.Ref().Name)
	case v.blocked(), v.idle() && len(policy.ForVM(v.VM.Labels).Problems) > 0:
		return false, v.problem()
	}
	return v.idle(), nil
}
