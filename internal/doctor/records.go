package doctor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

func (in installation) named(match func(fleet.VM) bool) []string {
	return fleet.Names(in.known.Where(match))
}

func (in installation) ledger(context.Context) Finding {
	if in.LedgerErr != nil {
		return fromError(Failed, in.LedgerErr)
	}
	if names := in.named(func(v fleet.VM) bool { return errors.Is(v.Err, ledger.ErrUnreadable) }); len(names) > 0 {
		return found(Failed, "the records of %s cannot be read", abridge(names)).fix("to see why, run diskpark status %s", names[0])
	}
	if names := in.named(func(v fleet.VM) bool { return len(v.Unrecorded()) > 0 && !v.Record.Lease.Held(v.Now) }); len(names) > 0 {
		return found(Failed, "some snapshots of %s are missing from the ledger", abridge(names)).fix("diskpark doctor --rebuild-ledger")
	}
	records := in.named(func(v fleet.VM) bool { return v.Entry.Exists() })
	return found(OK, "the ledger has %s, and all of diskpark's snapshots are in it", english.Plural(len(records), "record", ""))
}

func (in installation) sweep(context.Context) Finding {
	const logs = "gcloud logging read 'resource.labels.service_name=diskpark-sweep' --limit 20 --project %s"
	switch ago := humanize.RelTime(in.Heartbeat.At, in.Now(), "ago", "from now"); {
	case in.HeartbeatErr != nil:
		return found(Failed, "%v; the next sweep will replace it", in.HeartbeatErr).fix(logs, in.Config.Project)
	case in.Heartbeat.At.IsZero():
		return found(Failed, "no sweep has been recorded yet; after an installation, the first one can take five minutes").fix(logs, in.Config.Project)
	case in.Now().Sub(in.Heartbeat.At) > fleet.SweepOverdue:
		return found(Failed, "the last sweep was %s, so waiting disks are not being parked, and failed steps are not being retried", ago).fix(logs, in.Config.Project)
	case len(in.Heartbeat.Unreachable) > 0:
		return found(Warning, "the last sweep could not reach %s", abridge(in.Heartbeat.Unreachable))
	default:
		return found(OK, "the last sweep ran %s, and checked %s", strings.Replace(ago, "now", "just now", 1), english.Plural(in.Heartbeat.VMs, "VM", ""))
	}
}

// worker goes by what the workers have recorded, since nobody else can test their permissions.
func (in installation) worker(context.Context) Finding {
	if refused := in.known.Where(func(v fleet.VM) bool { return denial(v.Record) != "" }); len(refused) > 0 {
		return found(Failed, "the worker was denied a permission for %s: %s", abridge(fleet.Names(refused)), denial(refused[0].Record)).fix("run deploy/install.sh again, or apply the Terraform module again")
	}
	return found(OK, "no worker has reported a missing permission")
}

func denial(r *record.Record) string {
	if r.ReadFailure != nil && r.ReadFailure.Cause == resource.Denied {
		return r.ReadFailure.Message
	}
	failures := slices.Clone(r.Failures)
	for _, d := range r.Disks {
		// The record keeps no cause for holding a disk, only a reason, which is about permissions if it names one.
		if strings.Contains(d.KeepReason, "compute.") || strings.Contains(d.KeepReason, "iam.") {
			return d.KeepReason
		}
		failures = append(failures, d.Failures...)
	}
	for _, f := range failures {
		if f.Cause == resource.Denied && f.Verb != resource.Recover { // All else works without the recycle bin.
			return f.Message
		}
	}
	return ""
}

func (in installation) deleting(ctx context.Context) Finding {
	switch pause, problem := in.Restraints(ctx); {
	case problem.Code == advice.ControlUnreadable:
		return found(Failed, "%s", problem.Reason).fix("%s", problem.Next)
	case !pause.At.IsZero():
		return found(Warning, "%s paused diskpark at %s, so no disks are parked", pause.By, resource.When(pause.At)).fix("%s", advice.Step{Action: advice.Unpause})
	case in.Heartbeat.At.IsZero():
		return found(Unchecked, "this cannot be checked until a sweep has run")
	case !in.Heartbeat.Delete:
		return found(Warning, "deleting is turned off, so disks are snapshotted but not parked").fix("set the Terraform variable delete_disks to true")
	}
	return found(OK, "diskpark is allowed to delete the disks that it parks, and is not paused")
}

func (in installation) fleet(context.Context) Finding {
	if in.known.Incomplete != nil {
		return fromError(Failed, in.known.Incomplete)
	}
	if names := in.named(fleet.VM.NeedsAttention); len(names) > 0 {
		return found(Warning, "attention is needed for %s", abridge(names)).fix("run diskpark status")
	}
	return found(OK, "no VM needs attention")
}
