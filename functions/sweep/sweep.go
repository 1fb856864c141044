// Package sweep is the function that finds what no event told of: waits and
// back-offs that have ended, lost events, dead workers, changed labels,
// deleted VMs and rehearsals that are due. It only reads and publishes; workers do the rest.
package sweep

import (
	"context"
	"errors"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/app"
	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/reconcile"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/survey"
	"github.com/diskpark/diskpark/shared/request"
)

const (
	// Budget is how long one sweep may take.
	Budget = 240 * time.Second
	// thoroughEvery is how often held disks are inspected again. Lists do not show that the reason to hold one has ended.
	thoroughEvery = time.Hour
	// gcPercent trades a little time for much memory. The heap is mostly the fleet's lists,
	// which live until the sweep ends, and by default it would grow to twice their size.
	gcPercent = 40
)

// Handler returns the function. Any POST runs one sweep.
func Handler(a *app.App) http.Handler {
	if os.Getenv("FUNCTION_TARGET") == "Sweep" { // As deployed, the sweep has its process to itself.
		debug.SetGCPercent(gcPercent)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			http.Error(w, "POST to run a sweep", http.StatusMethodNotAllowed)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), Budget)
		defer cancel()
		if err := sweep(ctx, a); err != nil {
			a.Log.Error("the sweep failed", "event", "sweep-failed", "cause", err.Error())
			http.Error(w, "the sweep failed", http.StatusInternalServerError)
		}
	})
}

func sweep(ctx context.Context, a *app.App) error {
	last, err := a.Ledger.Heartbeat(ctx)
	if err != nil {
		a.Log.Warn("the last heartbeat cannot be read", "cause", err.Error())
	}
	inventory := survey.List(ctx, a.Cloud, a.Config.Projects())
	beat := request.Heartbeat{Unreachable: inventory.Unreachable(), Thorough: a.Now().Sub(last.Thorough) >= thoroughEvery}

	var checks, mislabelled []request.Message
	var fleet census
	var controlErr error
	turns := rehearsals{days: a.Config.VerifyDays}
	readErr := a.Survey().Each(ctx, inventory, func(v survey.View) {
		// After the ledger is lost, only its snapshots lead to a VM that has been released or deleted.
		// They are listed by name, so they may belong to a VM in another zone, and the plan then has nothing to record.
		if !v.Tracked() && (len(v.Listed) == 0 || plan.Next(v.Input).Forget) {
			return
		}
		beat.VMs++
		controlErr = v.Control.Err
		fleet.count(v)
		if errors.Is(v.Err, ledger.ErrUnreadable) && !beat.Thorough {
			return // A worker reports it, and once an hour is enough.
		}
		needed, onlyLabel := needsWorker(v, beat.Thorough)
		if turns.note(v, needed); needed {
			if v.Former.Exists() {
				checks = append(checks, request.Message{Check: new(v.Former.VM)})
			}
			checks = append(checks, request.Message{Check: new(v.Record.VM)})
		} else if onlyLabel {
			mislabelled = append(mislabelled, request.Message{Check: new(v.Record.VM)})
		}
	})
	checks = slices.Concat(checks, turns.checks(), labelsInTurn(mislabelled, a.Now()))
	beat.Checks = len(checks)
	attention := fleet.attention
	if controlErr != nil {
		// It keeps every VM from being parked, so no check leads a worker to it.
		if attention++; beat.Thorough {
			reconcile.Report(a.Log.With("vm", reconcile.Installation), plan.ControlProblem(controlErr, ledger.Damaged(controlErr)))
		}
	}

	// What could be seen is acted on even if the rest could not, but only a whole sweep has a heartbeat.
	partial := errors.Join(inventory.Err(), readErr)
	if partial == nil {
		checks = append(checks, request.Message{Heartbeat: &beat})
	}
	if _, err := a.Bus.Publish(ctx, request.StopTopic, checks...); err != nil || partial != nil {
		return errors.Join(partial, err)
	}
	a.Log.Info("swept", "event", "swept", "vms", beat.VMs, "checks", beat.Checks, "attention", attention, "unreachable", beat.Unreachable, "fleet", &fleet)
	return nil
}

// needsPerson reports whether a worker has found that the VM needs attention. An alert watches their number.
func needsPerson(v survey.View) bool {
	return errors.Is(v.Err, ledger.ErrUnreadable) || v.Record.ReadFailure != nil || v.Record.Status.State == string(plan.Attention)
}

// needsWorker asks the workers' own planner, so that a settled VM is never checked (P8).
// It reports apart whether the VM's state label is wrong.
func needsWorker(v survey.View, thorough bool) (needed, forLabel bool) {
	stopped := v.VM != nil && v.VM.Power == resource.Stopped
	switch lease := v.Record.Lease; {
	case v.Err != nil:
		return !errors.Is(v.Err, survey.ErrUnreachable), false
	case v.Renamed(), !v.Entry.Indexed():
		return true, false // A VM has been renamed, or its record could not follow if it were.
	case lease.Holder != "":
		return !lease.Held(v.Now), false
	case stopped && !v.Record.Crash.At.IsZero():
		return true, false // No list shows a stop that calls off the platform's restart.
	case thorough && slices.ContainsFunc(v.Record.Disks, func(d *record.Disk) bool {
		return d.KeepReason != "" || d.BinClosed != "" || stopped && d.NeedsInspecting()
	}):
		return true, false
	}
	// The sweep does not see the recycle bin, where a lost snapshot may have turned up.
	next := plan.Next(v.Input)
	return !next.Settled(v.Now) || thorough && next.Status.Code == advice.SnapshotGone, next.Relabel(v.Input) != nil
}
