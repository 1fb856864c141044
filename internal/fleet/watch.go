package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/resource"
)

const (
	// tick is how often the watch looks at the clock while no record changes.
	tick = time.Second
	// wakeAfter is the first silence after which work that no worker is doing gets a check. It doubles from there.
	wakeAfter = 5 * time.Second
	// Silence for longer than a cold start is mentioned, and in the end is a failure.
	mentionSilence = 15 * time.Second
	maxSilence     = 90 * time.Second
	// maxQueued is how long work may wait behind that on other VMs. A request is void by then.
	maxQueued = time.Hour
	// maxFailedReads in a row end a watch; fewer are a laptop's network.
	maxFailedReads = 5
	retryReadAfter = 3 * time.Second
	// With more than fewVMs to wait for, they are read from the projects' lists, once in listEvery at most.
	fewVMs    = 8
	listEvery = 10 * time.Second
	// quotaPause is the silence that work on more than fewVMs is allowed besides: its workers may all be waiting for a quota to refill.
	quotaPause = time.Minute
)

// Observer is told how the functions' work goes.
type Observer interface {
	// Update gives a VM as it was before the work, and as its record now shows it, with no facts from Compute Engine.
	Update(before, now VM)
	// Notice says what has been done or why the work takes long, perhaps many times over. An observer
	// may drop a line that it has had before, so a line about one VM must tell that VM from all others.
	Notice(line string)
	// Close ends the updates.
	Close()
}

// watcher follows jobs in the ledger. It leaves Compute Engine's read quota to the workers,
// and reads a VM only when its record shows that the work has ended or is in trouble.
type watcher struct {
	*Fleet
	// open holds the jobs that have not ended.
	open []*job
	// Silence counts from heard, which any sign of a worker on one of their VMs puts off. The next check is sent when it has lasted wakeAfter.
	began, heard, listed time.Time
	wakeAfter            time.Duration
}

// follow returns once every job has ended. One listener serves them all.
func (f *Fleet) follow(ctx context.Context, jobs []*job) {
	w := &watcher{Fleet: f, open: unended(jobs), began: time.Now()}
	w.endSilence()
	if f.Observer == nil || len(w.open) == 0 {
		return
	}
	defer f.Observer.Close()
	if f.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, f.Timeout)
		defer cancel()
	}
	ctx, stop := context.WithCancelCause(ctx)
	changes, refs := make(chan []ledger.Entry), refsOfJobs(w.open)
	var listener sync.WaitGroup
	listener.Go(func() { stop(f.listen(ctx, refs, changes)) })
	defer listener.Wait()
	defer stop(nil)

	for ; len(w.open) > 0 && ctx.Err() == nil; w.open = unended(w.open) {
		select {
		case entries := <-changes:
			w.hear(entries)
		case <-time.After(tick):
		case <-ctx.Done():
		}
		if ctx.Err() == nil {
			w.step(ctx)
		}
	}
	for _, j := range w.open {
		switch cause := context.Cause(ctx); {
		case errors.Is(cause, errNoListener):
			j.end(j.lostSight(cause))
		case errors.Is(cause, context.DeadlineExceeded) && j.lacksWorker(f.Now()) && len(w.attended()) == 0:
			j.end(j.silent())
		default:
			j.end(j.before.advise(advice.ShowStatus, "%w for VM %s; the work continues in the cloud", ErrInterrupted, j.before.Ref().Name))
		}
	}
}

var errNoListener = errors.New("the ledger cannot be watched")

// listen sends the records that change, until ctx ends or the ledger has failed too often.
func (f *Fleet) listen(ctx context.Context, refs []resource.VMRef, changes chan<- []ledger.Entry) error {
	for failures := 1; ; failures++ {
		began := time.Now()
		err := f.Ledger.Watch(ctx, refs, func(entries []ledger.Entry) error {
			select {
			case changes <- entries:
			case <-ctx.Done():
			}
			return ctx.Err()
		})
		if time.Since(began) > maxSilence {
			failures = 1
		}
		if failures == maxFailedReads || gax.Sleep(ctx, retryReadAfter) != nil {
			return fmt.Errorf("%w: %w", errNoListener, ledgerFailure(err, f.Config))
		}
	}
}

// hear takes in records that have changed, and ends the jobs that they show done.
func (w *watcher) hear(entries []ledger.Entry) {
	for _, e := range entries {
		if i := slices.IndexFunc(w.open, func(j *job) bool { return j.before.Ref() == e.VM }); i >= 0 {
			w.note(w.open[i], e)
		}
	}
	w.open = unended(w.open)
}

func (w *watcher) note(j *job, e ledger.Entry) {
	if j.stored.Record != nil && !j.stored.Same(e) {
		w.endSilence()
	}
	j.stored = e
	v := w.asRecorded(e)
	if w.Observer.Update(j.before, v); j.at(met) {
		j.last = v
		j.end(nil)
	}
}

func (w *watcher) endSilence() {
	if w.heard, w.wakeAfter = time.Now(), wakeAfter; len(w.open) > fewVMs {
		w.heard = w.heard.Add(quotaPause)
	}
}

func (w *watcher) attended() []*job {
	return jobsWhere(w.open, func(j *job) bool { return j.stored.Record != nil && j.stored.Lease.Held(w.Now()) })
}

// step reads the VMs whose records call for it or, if there are none, deals with silence.
func (w *watcher) step(ctx context.Context) {
	now := w.Now()
	attended := len(w.attended()) > 0
	if attended {
		w.endSilence()
	}
	due := jobsWhere(w.open, func(j *job) bool { return j.needsReading(now) })
	if len(due) > 0 && (len(w.open) <= fewVMs || time.Since(w.listed) >= listEvery) {
		w.read(ctx, due)
	} else if !attended {
		w.mindSilence(ctx, jobsWhere(w.open, func(j *job) bool { return j.lacksWorker(now) }))
	}
}

// mindSilence sends for workers, since the sweep may be minutes away, and gives up if none comes.
func (w *watcher) mindSilence(ctx context.Context, waiting []*job) {
	silence := time.Since(w.heard)
	delivered := jobsWhere(waiting, func(j *job) bool { return !j.at(unheard) })
	switch {
	case len(waiting) == 0:
		w.endSilence()
	case silence > maxSilence && time.Since(w.began) < maxQueued && w.busyElsewhere(ctx):
		w.Observer.Notice("The workers are busy with other VMs. Still waiting.")
		w.heard = time.Now()
	case silence > maxSilence:
		for _, j := range waiting {
			// Neither a stale list nor a VM that could not be read at first is reason enough to blame the functions.
			if !j.at(unheard) || j.before.unread {
				w.get(ctx, j)
			}
			if !j.ended && j.lacksWorker(w.Now()) && ctx.Err() == nil {
				j.end(j.silent())
			}
		}
	case silence > w.wakeAfter && len(delivered) > 0:
		w.wakeAfter *= 2
		w.read(ctx, delivered)
		_ = w.wakeWorkers(ctx, jobsWhere(unended(delivered), func(j *job) bool { return j.lacksWorker(w.Now()) })) // The sweep does so too.
	case silence > mentionSilence:
		w.Observer.Notice("No worker has begun this work yet. Still waiting.")
	}
}

// busyElsewhere reports whether a worker is on any VM of the installation.
func (w *watcher) busyElsewhere(ctx context.Context) bool {
	found := errors.New("a worker is at work")
	return errors.Is(w.Ledger.Each(ctx, func(e ledger.Entry, _ error) error {
		if e.Lease.Held(w.Now()) {
			return found
		}
		return nil
	}), found)
}

// read judges the jobs by Compute Engine's facts. Lists can be stale, so no job fails on their word.
func (w *watcher) read(ctx context.Context, jobs []*job) {
	listed := map[resource.VMRef]VM{}
	if len(w.open) > fewVMs {
		var projects []string
		for _, j := range jobs {
			projects = append(projects, j.before.Ref().Project)
		}
		all, _ := w.list(ctx, slices.Compact(slices.Sorted(slices.Values(projects))), "") // What is missing is read by itself.
		for _, v := range all.VMs {
			listed[v.Ref()] = v
		}
		w.listed = time.Now()
	}
	for _, j := range jobs {
		if v, isListed := listed[j.before.Ref()]; !isListed || w.judge(j, v) != nil {
			w.get(ctx, j)
		}
	}
}

func (w *watcher) get(ctx context.Context, j *job) {
	v, err := w.Get(ctx, j.before.Ref())
	if err == nil {
		if err := w.judge(j, v); err != nil {
			j.end(err)
		}
		return
	}
	j.judged, j.readAt = ledger.Entry{}, time.Now()
	if j.failedReads++; j.failedReads >= maxFailedReads && ctx.Err() == nil && !j.at(unheard) {
		j.end(j.lostSight(err))
	}
}

// judge ends the job if the VM shows it done, and returns the error if it shows that it has failed.
func (w *watcher) judge(j *job, v VM) error {
	if v.Err != nil {
		return v.Err
	}
	if w.note(j, v.Entry); j.ended {
		return nil
	}
	j.last, j.judged, j.readAt, j.failedReads = v, v.Entry, time.Now(), 0
	done, err := j.finished(v)
	if !done || err != nil {
		return err
	}
	if was := j.before.id(); was != "" && was != v.id() {
		// There is nothing left to do under this name, which says nothing about the VM.
		return fmt.Errorf("VM %s has been renamed or deleted meanwhile; if it was renamed, the work continues, and diskpark status shows it under the new name", j.before.Ref().Name)
	}
	j.end(nil)
	return nil
}

func (j *job) silent() error {
	return Advise(advice.RunDoctor, "no worker has begun the work on VM %s; it will be done as soon as one does", j.before.Ref().Name)
}

// lostSight passes on any trouble that the record shows, since the VM cannot be read for more.
func (j *job) lostSight(err error) error {
	if j.stored.Record != nil && j.stored.Status.Reason != "" {
		return fmt.Errorf("VM %s needs attention: %s; its progress can no longer be shown: %w", j.before.Ref().Name, j.stored.Status.Reason, err)
	}
	return fmt.Errorf("the progress of VM %s can no longer be shown, but the work continues: %w", j.before.Ref().Name, err)
}

// transient reports whether what blocks the VM passes by itself, and tells the observer so.
func (f *Fleet) transient(v VM) bool {
	switch status := v.Plan.Status; status.Cause {
	case resource.NoCapacity:
		f.Observer.Notice("Zone " + v.Ref().Zone + " has no capacity at the moment. diskpark keeps trying, even if you press Ctrl-C.")
		f.Observer.Notice("Next: " + status.Next.String())
	case resource.TooFrequent:
		f.Observer.Notice(fmt.Sprintf("Compute Engine allows six restores of a snapshot an hour, so VM %s has to wait. diskpark tries again at %s.",
			v.Ref(), resource.When(status.RetryAt)))
	default:
		return false
	}
	return true
}

// disksBack finishes a watch once every disk is on the VM again.
func (f *Fleet) disksBack(v VM) (bool, error) {
	switch off := OffVM(v.Plan.Record); {
	case v.blocked() && f.transient(v):
		return false, nil
	case v.blocked():
		return false, v.problem()
	case v.idle() && len(off) > 0 && v.heldByMove() != nil:
		return false, fmt.Errorf("disk %s has not been restored: %w", off[0].Ref.Name, v.heldByMove())
	case v.idle() && len(off) > 0:
		return false, v.advise(advice.ShowStatus, "disk %s has not been restored: %s", off[0].Ref.Name, v.Plan.Status.Reason)
	}
	return v.idle(), nil
}
