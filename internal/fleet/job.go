package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// job is what an operation wants of one of its VMs, and how far that has got.
type job struct {
	before VM
	// finished judges the VM as Compute Engine and the ledger show it together.
	finished func(VM) (bool, error)
	// stage, if set, says what the record shows by itself.
	stage func(*record.Record) stage

	// last is the VM as it was last judged, and err is why the job failed.
	last  VM
	ended bool
	err   error

	// stored is the newest record heard of. judged is the one that went with the last read, at readAt.
	stored, judged ledger.Entry
	readAt         time.Time
	failedReads    int
}

// stage is how far a job has got, going by the record alone.
type stage int

const (
	underWay stage = iota
	// unheard means that the request has not reached the record.
	unheard
	// met needs no word from Compute Engine, since a worker has read the VM and recorded the result.
	met
	// doubtful means that the request has ended in another way.
	doubtful
)

func newJobs(vms []VM) (jobs []*job) {
	for _, v := range vms {
		jobs = append(jobs, &job{before: v, last: v})
	}
	return jobs
}

func (j *job) end(err error) { j.ended, j.err = true, err }

// attempt does a step of each job that has not ended, a few at a time. A job ends if its step fails.
func attempt(jobs []*job, step func(*job) error) {
	_ = inParallel(unended(jobs), func(_ int, j *job) error {
		if err := step(j); err != nil {
			j.end(err)
		}
		return nil
	})
}

func jobsWhere(jobs []*job, match func(*job) bool) []*job {
	return slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return !match(j) })
}

func refsOfJobs(jobs []*job) (refs []resource.VMRef) {
	for _, j := range jobs {
		refs = append(refs, j.before.Ref())
	}
	return refs
}

func unended(jobs []*job) []*job { return jobsWhere(jobs, func(j *job) bool { return !j.ended }) }

func (j *job) at(s stage) bool {
	return j.stage != nil && j.stored.Record != nil && j.stage(j.stored.Record) == s
}

// busyStates are those in which the last worker saw more to do.
var busyStates = []plan.State{plan.Snapshotting, plan.Parking, plan.Restoring, plan.State(resource.Starting), plan.State(resource.Stopping)}

// rereadEvery is how long it takes to notice, with no worker to record it, what someone else has done to a VM.
const rereadEvery = 5 * time.Minute

// needsReading reports whether the record shows something that Compute Engine has to confirm or explain:
// that the workers have nothing more to do, or new trouble. Work that goes well costs no read.
func (j *job) needsReading(now time.Time) bool {
	r := j.stored.Record
	if r == nil || j.at(unheard) || j.failedReads > 0 && time.Since(j.readAt) < retryReadAfter {
		return false
	}
	troubled := r.Status.State == string(plan.Attention) || r.ReadFailure != nil || j.at(doubtful)
	if r.Lease.Held(now) {
		return troubled && (j.judged.Record == nil || troubleIn(r) != troubleIn(j.judged.Record))
	}
	atRest := !r.Request.Open() && !slices.Contains(busyStates, plan.State(r.Status.State))
	return (troubled || atRest) && (!j.upToDate() || time.Since(j.readAt) > rereadEvery)
}

func (j *job) upToDate() bool { return j.judged.Record != nil && j.judged.Same(j.stored) }

// trouble is the part of a record that says what is wrong. Unlike the lease, it stays the same while a worker waits.
type trouble struct {
	record.Problem
	outcome                  record.Outcome
	request                  string
	readFailed, held, marked bool
}

func troubleIn(r *record.Record) trouble {
	return trouble{r.Status.Problem, r.Request.Outcome, r.Request.Subject(), r.ReadFailure != nil, r.Lease.Holder != "", r.Lease.Marked}
}

// lacksWorker reports whether there seems to be work, and no worker on it. It plans from the last read, as of now.
func (j *job) lacksWorker(now time.Time) bool {
	if j.stored.Record != nil && j.stored.Lease.Held(now) {
		return false
	}
	if j.at(unheard) || !j.upToDate() {
		return true
	}
	view := j.last.View
	view.Now = now
	return preview(view).Plan.Active(now)
}

// conclude returns the VMs whose jobs succeeded. The error of a single job is returned as it is, and so is ErrOutdated,
// which holds for all alike. Of several other errors, each is told as a warning, and summary makes the error from their number.
func (f *Fleet) conclude(ctx context.Context, jobs []*job, summary func(failed int) error) (done []VM, err error) {
	interrupted := 0
	for _, j := range jobs {
		switch {
		case j.err == nil:
			done = append(done, j.last)
		case len(jobs) == 1, errors.Is(j.err, ErrOutdated):
			return nil, j.err
		case ctx.Err() != nil || errors.Is(j.err, ErrInterrupted):
			interrupted++
		default:
			f.Warn("\n%s: %s", j.before.Ref(), Explain(j.err))
		}
	}
	if len(done) == len(jobs) {
		return done, nil
	}
	if err = summary(len(jobs) - len(done)); interrupted > 0 {
		err = fmt.Errorf("%w, but the work that the workers have received continues: %w", ErrInterrupted, err)
	}
	return done, err
}

// notAll is the usual summary for conclude: "2 of 5 VMs are not started".
func notAll(jobs []*job, done string) func(int) error {
	return func(failed int) error {
		return Advise(advice.ListVMs, "%d of %d VMs are not %s", failed, len(jobs), done)
	}
}
