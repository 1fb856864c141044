package orders

import (
	"cmp"
	"fmt"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// recoverOrphans asks for each disk of a deleted VM whose name is free. Of
// several that had one name, it takes the VM's own over one that it had given up.
func recoverOrphans(s *track.State) error {
	var refusal error
	chosen := map[resource.DiskRef]*track.Disk{}
	for _, d := range s.Disks {
		if d.See(); d.VMID == s.Record.VMID || d.Live != nil || len(d.Snapshots) == 0 {
			continue
		}
		if m, moved := track.MovedTo(d); moved {
			refusal = movedProblem(d, m, d.Latest.Snapshot)
		} else if o := chosen[d.Ref]; o == nil || o.Removed && !d.Removed || o.Removed == d.Removed && d.Latest.Requested.After(o.Latest.Requested) {
			chosen[d.Ref] = d
		}
	}
	if len(chosen) == 0 {
		return cmp.Or(refusal, orphanNameTaken(s))
	}
	for _, d := range s.Disks {
		if chosen[d.Ref] != d {
			continue
		}
		if m, renamed := track.RenamedTo(d); renamed {
			reason := "nothing was restored, because the VM was later renamed to " + m.VM.Name + ", and disk " + d.Ref.Name + " has the newer snapshot " + m.Snapshot + " under that name"
			return advice.Problem{Code: advice.SnapshotOutdated, Reason: reason, Next: advice.Step{Action: advice.RestoreOrDelete, VM: m.VM}}
		}
		if d.ReadyLatest() == nil {
			// Never an older one unasked (P2).
			return fmt.Errorf("the latest snapshot of disk %s is gone or was never finished; choose another snapshot with --from", d.Ref.Name)
		}
		if d.OffVM.Written || track.CarriedOn(d) {
			return track.Outdated(d)
		}
		d.Recover = true
	}
	return nil
}

// orphanNameTaken refuses an order that would bring nothing back, while a deleted VM's disk exists only as a snapshot.
func orphanNameTaken(s *track.State) error {
	for _, d := range s.Disks {
		if d.VMID == s.Record.VMID || d.Exists() || d.Live == nil || d.MadeFromLatest(d.Live) || d.ReadyLatest() == nil {
			continue
		}
		step := d.Advise(advice.CopyDisk)
		if s.Policy.Enrolled() && s.VM.Attachment(d.Ref) != nil {
			step.Action = advice.CopyOrReplace
		}
		reason := "nothing was restored: another disk has taken the name of " + d.Ref.Name + ", whose data is in snapshot " + d.Latest.Snapshot
		return advice.Problem{Code: advice.NameTaken, Reason: reason, Next: step}
	}
	return nil
}

// movedProblem refuses to give old data the name that the disk's new VM needs.
func movedProblem(d *track.Disk, newer record.Manifest, snapshot string) error {
	step := d.Advise(advice.CopyDisk)
	step.Snapshot = snapshot
	reason := "nothing was restored, because disk " + d.Ref.Name + " has moved to VM " + newer.VM.Name + "; that VM needs the disk's name, and has the newer snapshot " + newer.Snapshot
	return advice.Problem{Code: advice.NameTaken, Reason: reason, Next: step}
}
