package track

import (
	"slices"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// settleCalls records what the end of each call means.
func settleCalls(s *State) {
	sortCalls(s, &s.Power)
	for _, end := range s.Power.ended {
		settlePower(s, end)
	}
	for _, d := range s.Disks {
		sortCalls(s, &d.Calls)
		for _, end := range d.ended {
			switch end.Verb {
			case resource.TakeSnapshot:
				settleSnapshot(s, d, end)
			case resource.Delete, resource.Discard:
				settleDelete(s, d, end)
			case resource.Restore:
				settleRestore(s, d, end)
			case resource.Prune:
				settlePrune(s, d, end)
			case resource.Recover:
				settleRecover(s, d, end)
			case resource.Purge:
				settlePurge(s, d, end)
			default:
				recordResult(s, &d.Calls, end)
			}
		}
		for _, intent := range slices.Clone(d.Intents) {
			if intent.Verb == resource.TakeSnapshot && !d.RunsFor(intent.Verb, intent.Subject) {
				settleSnapshot(s, d, Call{Intent: intent})
			}
		}
	}
}

// settleSnapshot believes the snapshot itself, not its operation: one can end
// cleanly and leave the snapshot FAILED.
func settleSnapshot(s *State, d *Disk, c Call) {
	live, seen := s.Facts.Snapshot(c.Subject)
	switch {
	case !seen:
		return
	case live == nil || live.SourceDiskID != c.DiskID:
		if c.Op.Succeeded() {
			c.Op.Fault = &resource.Fault{Cause: resource.NotFound, Message: "snapshot " + c.Subject + " was deleted as soon as it was taken"}
			if c.Subject == d.Latest.Snapshot && d.IsLastCopy(record.Snapshot{Name: c.Subject}) {
				s.Alerts = append(s.Alerts, orphanLost(d, c.Subject))
			}
		}
	case live.Status == resource.Changing:
		d.DropIntent(c.Verb, c.Subject)
		d.Intents = append(d.Intents, c.Intent)
		d.Running = append(d.Running, Call{Intent: c.Intent})
		return
	case takenEarlier(live, c):
		// A ledger that has forgotten a snapshot can choose its name and request ID again, although the VM has run since (P1).
		d.DropIntent(c.Verb, c.Subject)
		m, _ := record.ReadManifest(live)
		if RecordFound(d, live, m); c.Subject == d.Latest.Snapshot {
			d.Latest = m.Latest(live.SourceDiskID)
		}
		return
	default:
		d.DropIntent(c.Verb, c.Subject)
		failed := live.Status != resource.Ready
		d.Add(record.Snapshot{Name: live.Name, ID: live.ID, SourceDiskID: live.SourceDiskID, Requested: c.At, Bytes: live.StoredBytes, ToDelete: failed})
		if c.Op.Done = true; !failed {
			c.Op.Fault = nil
			if c.Op.Name == "" && s.Now.Sub(c.At) > requestLife {
				c.Op.Ended = c.At // Its operation has expired. It must not pass for a step that has just been made, which would prolong a request.
			}
			s.Note(record.Event{At: c.Op.Ended, Kind: record.Snapshotted, Disk: d.Ref.Name, Snapshot: live.Name, By: "diskpark", Seconds: c.Op.Seconds()})
			s.Record.Failures = nil // A snapshot in progress can be why a start was refused.
		} else if c.Op.Fault == nil {
			c.Op.Fault = &resource.Fault{Cause: resource.Refused, Message: "snapshot " + live.Name + " ended with the status FAILED"}
		}
	}
	// A snapshot that a newer one has superseded holds nothing up.
	if c.Op.Done && c.Subject == d.Latest.Snapshot {
		recordResult(s, &d.Calls, c)
	}
}

// takenEarlier reports whether the snapshot that has a call's name was asked for by another call.
func takenEarlier(live *resource.Snapshot, c Call) bool {
	m, err := record.ReadManifest(live)
	return err == nil && !m.Requested.Equal(c.At)
}

func settleDelete(s *State, d *Disk, end Call) {
	fault := end.Op.Fault
	if fault != nil && !d.DeleteByName && (fault.Cause == resource.NotFound || fault.Cause == resource.Refused && end.refused) {
		// Google does not promise that a disk can be deleted by its ID.
		d.DeleteByName = true
		return
	}
	if fault != nil && end.Verb == resource.Delete && fault.Cause != resource.RateLimited && fault.Cause != resource.Unknown {
		// Something else has a hold on the disk, or it wants a new snapshot, so the park starts over.
		d.OffVM.Deletable = false
	}
	recordResult(s, &d.Calls, end)
}

// settleRestore tries again at once without the lesser settings that are no longer to be had,
// such as a deleted snapshot schedule. They must not bar the way to the data.
func settleRestore(s *State, d *Disk, end Call) {
	if fault := end.Op.Fault; fault != nil && !fault.Cause.Passing() && d.Latest.Settings.HasLesser() {
		usable, known := s.Facts.Usable(d.Ref, d.Latest.Snapshot)
		if lost := resource.Differences(d.Latest.Settings, usable); known && len(lost) > 0 {
			d.Latest.Settings, end.Op.Fault = usable, nil
			d.AddDrift(lost)
		}
	}
	recordResult(s, &d.Calls, end)
}

func settlePrune(s *State, d *Disk, end Call) {
	if fault := end.Op.Fault; fault == nil {
		noteBinned(s, d, end.Subject)
	} else if fault.Cause == resource.NotFound {
		// Someone else may have deleted it, so it is not diskpark's to purge (P5).
		if live, _ := s.Facts.Snapshot(end.Subject); live == nil {
			end.Op.Fault = nil
		}
	}
	if end.Op.Fault == nil {
		forgetSnapshot(s, d, end.Subject, record.Event{At: end.Op.Ended, Kind: record.Pruned, By: "diskpark", Seconds: end.Op.Seconds()})
	}
	recordResult(s, &d.Calls, end)
}
