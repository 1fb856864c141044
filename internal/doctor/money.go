package doctor

import (
	"context"
	"errors"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/gce"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// recycleBin wants each project's bin on, since it is what saves an only copy that someone deletes.
func (in installation) recycleBin(ctx context.Context) Finding {
	if refused := in.known.Where(func(v fleet.VM) bool { return binRefusal(v.Record) != "" }); len(refused) > 0 {
		return found(Warning, "the worker could not use the recycle bin for %s: %s", abridge(fleet.Names(refused)), binRefusal(refused[0].Record)).
			fix("run deploy/install.sh again, or apply the Terraform module again; if that also warns about the recycle bin, you will have to recover any deleted snapshot yourself")
	}
	billed, kept := in.Config.Prices.RecycleBinDays, ""
	for _, project := range in.Projects() {
		days, err := in.Cloud.RecycleBinDays(ctx, project)
		switch kept = english.Plural(days, "day", ""); {
		case errors.Is(err, gce.ErrNoRecycleBin):
			return found(Warning, "%v, so if someone deletes a parked disk's snapshot, it cannot be recovered", err)
		case err != nil:
			return fromError(Unchecked, err)
		case days == 0:
			return found(Warning, "the recycle bin is turned off in project %s, so if someone deletes a parked disk's snapshot, it cannot be recovered", project).
				fix("gcloud beta compute snapshot-recycle-bin-policy update --project %s --set-rule=default --standard-snapshots-retention-duration-days=3", project)
		case billed != 0 && billed != days:
			return found(Warning, "project %s keeps deleted snapshots for %s, but diskpark's calculations of waits and savings assume %d", project, kept, billed).
				fix("set the Terraform variable recycle_bin_days to %d, or to 0 as long as Google does not bill the recycle bin", days)
		}
	}
	if billed == 0 {
		return found(OK, "deleted snapshots can be recovered for %s; diskpark assumes that this is free", kept)
	}
	return found(OK, "deleted snapshots can be recovered for %s, which is what diskpark assumes", kept)
}

// binRefusal returns why a worker was last kept out of the recycle bin, or "". Only a worker can test its own permissions.
func binRefusal(r *record.Record) string {
	for _, d := range r.Disks {
		if d.BinClosed != "" {
			return d.BinClosed
		}
		for _, f := range d.Failures {
			if f.Verb == resource.Recover && f.Cause == resource.Denied {
				return f.Message
			}
		}
	}
	return ""
}

func (in installation) savings(context.Context) Finding {
	var names, cures []string
	for _, v := range in.known.VMs {
		if loss := in.Loss(v); loss != nil {
			names, cures = append(names, v.Ref().Name), append(cures, v.Ref().Name+": "+loss.Next)
		}
	}
	if len(names) == 0 {
		return found(OK, "no VM has cost more than it saved in the last %d days", record.RecentDays)
	}
	if len(cures) > maxNamed {
		cures = append(cures[:maxNamed], "to see the other VMs, run diskpark savings")
	}
	return found(Warning, "in the last %d days, parking has cost more than it saved for %s", record.RecentDays, abridge(names)).fix("%s", strings.Join(cures, "\n  "))
}
