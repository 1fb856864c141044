package plan

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/plan/decide"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

const (
	// An intent that never reached Compute Engine is looked up for this long,
	// far longer than a paused worker lives.
	unsentLife = 24 * time.Hour
	maxUnsent  = 8
)

// intend records the call. If an earlier worker may have sent it, it keeps its
// request ID, so that Compute Engine does it once (P6); otherwise it gets a new one.
func intend(s *track.State, c *track.Calls, subject string, call resource.Call) resource.Call {
	call.VM, call.VMID = s.Record.VM, s.Record.VMID
	intent := c.Unsent(call.Verb, subject)
	if intent != nil && intent.DiskID != call.DiskID {
		c.Stored.DropIntent(call.Verb, subject)
		intent = nil
	}
	if stored := c.Stored; intent == nil {
		stored.Attempt++
		stored.Intents = append(stored.Intents, record.Intent{
			Verb: call.Verb, At: s.Now, Subject: subject, DiskID: call.DiskID,
			RequestID: resource.RequestID(call.Verb, call.VMID, call.DiskID, subject, stored.Attempt),
		})
		if intent = &stored.Intents[len(stored.Intents)-1]; call.Verb == resource.Detach {
			intent.After = s.Facts.Operations().LastTime()
		}
	}
	intent.Sends++
	call.RequestID = intent.RequestID
	return call
}

// intendPower takes over an earlier request's call, which a paused worker may yet send (P6).
func intendPower(s *track.State, verb resource.Verb) resource.Call {
	subject := s.Record.Request.Subject()
	for i, intent := range s.Record.Intents {
		if intent.Verb == verb && intent.Operation == "" {
			s.Record.Intents[i].Subject = subject
		}
	}
	return intend(s, &s.Power, subject, resource.Call{Verb: verb, DiscardLocalSSD: s.VM.LocalSSD && s.DiscardsLocalSSD()})
}

func intendPrune(s *track.State, d *track.Disk, prune decide.Prune) resource.Call {
	victim := resource.Snapshot{Name: prune.Snapshot.Name, ID: prune.Snapshot.ID}
	return intend(s, &d.Calls, victim.Name, resource.Call{Verb: prune.Verb, Snapshot: victim, BinEntry: prune.BinEntry})
}

func intendForDisk(s *track.State, d *track.Disk, step decide.Step) resource.Call {
	call := resource.Call{Verb: step.Verb, Disk: d.Ref, DiskID: d.ID, ByName: step.Verb == resource.Delete && d.DeleteByName}
	switch call.Verb {
	case resource.TakeSnapshot:
		if d.Unsent(call.Verb, d.Latest.Snapshot) == nil || !d.Unchanged() || !d.RunWouldShow() {
			describeAfresh(s, d, step.Refresh)
		}
		call.Snapshot, _ = s.Record.Describe(d.Disk)
	case resource.Recover:
		if d.Obstacle(resource.Recover) == nil {
			s.Alerts = append(s.Alerts, d.Recovering())
		}
		deleted := d.Snapshot(d.Latest.Snapshot)
		call.Snapshot.Name, call.BinEntry = deleted.Name, s.Facts.Bin(deleted.Name).Entry(deleted.ID)
	case resource.Attach, resource.Detach:
		call.Attachment = d.Latest.Attachment
	case resource.Restore:
		call.Settings, call.Snapshot = d.Latest.Settings, *d.ReadyLatest()
	default:
		call.Snapshot, call.DiskID = *d.LiveLatest(), d.Live.ID
		if call.ByName {
			call.Seen = d.Live
		}
	}
	call = intend(s, &d.Calls, d.Latest.Snapshot, call)
	switch intent := d.Unsent(call.Verb, d.Latest.Snapshot); call.Verb {
	case resource.TakeSnapshot:
		intent.At = d.Latest.Requested
	case resource.Delete:
		// The disk has been seen as it should be since these times, which are by the platform's clock.
		intent.After = resource.Later(intent.After, resource.Later(s.LastDetachEnded(), d.Live.LastDetach))
	default:
	}
	return call
}

// expireIntents bounds the intents that never got an operation, and that are not being sent now.
func expireIntents(s *track.State, actions []Action) {
	stale := func(i record.Intent) bool {
		return i.Operation == "" && !slices.ContainsFunc(actions, func(a Action) bool { return a.Call != nil && a.Call.RequestID == i.RequestID })
	}
	expire := func(c *record.Calls) {
		excess := -maxUnsent
		for _, i := range c.Intents {
			if stale(i) {
				excess++
			}
		}
		c.DropIntents(func(i record.Intent) bool {
			if !stale(i) {
				return false
			}
			excess--
			return excess >= 0 || s.Now.Sub(i.At) > unsentLife
		})
	}
	expire(&s.Record.Calls)
	for _, d := range s.Record.Disks {
		expire(&d.Calls)
	}
}
