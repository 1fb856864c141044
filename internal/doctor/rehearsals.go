package doctor

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/record"
)

// rehearsalGrace allows for the queue of a large fleet, in days.
const rehearsalGrace = 7

func (in installation) rehearsals(context.Context) Finding {
	days := in.Config.VerifyDays
	failed := in.known.Where(func(v fleet.VM) bool {
		return slices.ContainsFunc(v.Plan.Record.Disks, func(d *record.Disk) bool { return d.Rehearsal.Result.Failed() })
	})
	overdue := in.known.Where(func(v fleet.VM) bool {
		return !v.Record.RehearsalDue(record.Cadence{Now: in.Now().AddDate(0, 0, -rehearsalGrace), Days: days}).IsZero()
	})
	switch {
	case len(failed) > 0:
		return found(Failed, "the last test restore failed for a disk of %s", abridge(fleet.Names(failed))).fix("%s", advice.Step{Action: advice.ShowStatus, VM: failed[0].Ref()})
	case len(overdue) > 0:
		return found(Warning, "a test restore is more than %d days overdue for %s", rehearsalGrace, abridge(fleet.Names(overdue))).fix("%s", advice.Step{Action: advice.Verify, VM: overdue[0].Ref()})
	case days == 0:
		return found(OK, "regular test restores are turned off; you can still run one with diskpark verify")
	}
	return found(OK, "parked disks get a test restore every %s, and none has failed or is overdue", english.Plural(days, "day", ""))
}
