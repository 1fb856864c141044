package move

import (
	"context"
	"errors"
	"slices"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/gce"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// This file takes a move back. Whatever a guest may have written to is kept.

// goBack gives the old VM its place again. A new VM that exists is stopped and retired, never deleted.
func (r *run) goBack(ctx context.Context, made *gce.Instance) error {
	old, err := r.Cloud.Instance(ctx, byID(r.from, r.move.VMID))
	if err != nil {
		return err
	}
	if made != nil && old != nil {
		if made.Power != resource.Stopped {
			if r.Now().Sub(made.Created) >= youth || !made.LastStop.IsZero() {
				return mustBeStopped(made) // Someone may be at work on it.
			}
			stop := resource.Call{Verb: resource.Stop, VM: made.Ref, VMID: made.ID, DiscardLocalSSD: made.LocalSSD}
			return r.perform(ctx, r.usual("stop the new VM", "the new VM: stopped", stop))
		}
		if err := r.retire(ctx, made, old); err != nil {
			return err
		}
		if calls := r.removeAddresses(made); len(calls) > 0 {
			return r.perform(ctx, calls...)
		}
	}
	for _, a := range r.move.Addresses {
		if old == nil || slices.ContainsFunc(old.Addresses(), func(held resource.StaticAddress) bool { return held.IP == a.IP }) {
			continue
		}
		err := r.perform(ctx, onVM("give address "+a.IP+" back", "address "+a.IP+": given back to the old VM", old.Ref, r.Cloud.AddAddress(old, a)))
		// Its owner may have released it, or found it another use. That must not keep the VM from starting.
		if fault, isFault := errors.AsType[*resource.Fault](err); isFault && fault.Cause == resource.Refused {
			r.Log("The old VM did not get its address back: %v.", err)
		} else if err != nil {
			return err
		}
	}
	return r.save(ctx, func(m *record.Move) { m.Stage, m.Addresses = record.Copying, nil })
}

func mustBeStopped(made *gce.Instance) error {
	reason := "the new VM is " + string(made.Power) + ", and you must stop it before you can go back to the old one"
	return advice.Problem{Reason: reason, Next: advice.Step{Action: advice.Stop, VM: made.Ref}}
}

// retire records the new VM as moved to the old one, so that no schedule starts both.
func (r *run) retire(ctx context.Context, made, old *gce.Instance) error {
	now := r.Now().UTC()
	_, err := r.Ledger.Update(ctx, made.Ref, func(rec *record.Record) error {
		if !rec.Move.Holds(made.ID) {
			rec.Retire(record.Move{
				VMID: made.ID, NewID: old.ID, At: now, By: r.User, To: old.Ref, Rest: record.Rest{LastStart: made.LastStart}, Addresses: r.move.Addresses,
			}, now)
		}
		return nil
	})
	return err
}

// leaveZone deletes the copies. It then turns to the next zone, or ends the move.
func (r *run) leaveZone(ctx context.Context) error {
	if deleted, err := r.deleteCopies(ctx); deleted || err != nil {
		return err
	}
	switch m := r.move; {
	case m.Abandoned == "" && len(m.Untried) == 0:
		return r.abandon(ctx, noCapacityIn(m.Full))
	case m.Abandoned == "":
		return r.save(ctx, func(m *record.Move) {
			m.To.Zone, m.Untried = m.Untried[0], m.Untried[1:]
			for i := range m.Disks {
				m.Disks[i].CopyID = ""
			}
		})
	}
	if deleted, err := r.deleteSnapshots(ctx); deleted || err != nil {
		return err
	}
	if r.move.Abandoned == restInDoubt {
		r.Log("%s, so its disks are copied again.", restInDoubt)
		return r.save(ctx, func(m *record.Move) { m.Abandoned, m.Disks = "", nil })
	}
	err := r.update(ctx, func(rec *record.Record) {
		rec.Note(record.Event{At: rec.Move.Seen, Kind: record.MoveEnded, By: r.User, Detail: rec.Move.Abandoned})
		rec.Move = nil
	})
	r.ended = err == nil
	return err
}

// deleteCopies deletes those that no VM has used, and reports whether there were any.
func (r *run) deleteCopies(ctx context.Context) (bool, error) {
	if r.move.NewID != "" {
		return false, nil // They are the new VM's.
	}
	return r.deleteEach(ctx, func(d record.MovedDisk) (*call, string, error) {
		live, err := r.copyOf(ctx, d)
		if live == nil {
			return nil, "", err
		}
		name := live.Ref.Name + " in zone " + r.move.To.Zone
		if len(live.Users) > 0 || live.LastAttach.After(r.move.CreateFailed) {
			return nil, "Disk " + name + " is kept, because a VM has used it.", nil
		}
		if source, err := r.snapshotOf(ctx, d); err != nil {
			return nil, "", err
		} else if source == nil || source.Status != resource.Ready {
			if kept, err := r.oldVMKeeps(ctx, d); err != nil || !kept {
				return nil, "Disk " + name + " is kept, because it may be the only copy.", err
			}
		}
		remove := resource.Call{Verb: resource.Delete, Disk: live.Ref, DiskID: live.ID}
		return new(r.usual("delete the copy of disk "+d.Ref.Name+inRegion(d.Ref), "disk "+name+": deleted", remove)), "", nil
	})
}

// deleteSnapshots deletes the move's own, and reports whether there were any.
func (r *run) deleteSnapshots(ctx context.Context) (bool, error) {
	return r.deleteEach(ctx, func(d record.MovedDisk) (*call, string, error) {
		if d.Parked() {
			return nil, "", nil
		}
		s, err := r.snapshotOf(ctx, d)
		if s == nil {
			return nil, "", err
		}
		if kept, err := r.oldVMKeeps(ctx, d); err != nil || !kept && s.Status != resource.Failed {
			return nil, "Snapshot " + s.Name + " is kept, because disk " + d.Ref.Name + " of the old VM has been deleted.", err
		}
		remove := resource.Call{Verb: resource.Prune, Snapshot: *s}
		return new(r.usual("delete snapshot "+s.Name, "the move's snapshot of disk "+d.Ref.Name+": deleted", remove)), "", nil
	})
}

// deleteEach sends the calls that choose returns. Once there are none, it says what is kept.
func (r *run) deleteEach(ctx context.Context, choose func(record.MovedDisk) (remove *call, whyKept string, err error)) (bool, error) {
	var calls []call
	var kept []string
	for _, d := range r.move.Disks {
		switch remove, why, err := choose(d); {
		case err != nil:
			return false, err
		case remove != nil:
			calls = append(calls, *remove)
		case why != "":
			kept = append(kept, why)
		}
	}
	if len(calls) > 0 {
		return true, r.perform(ctx, calls...)
	}
	for _, why := range kept {
		if !slices.Contains(r.said, why) {
			r.said = append(r.said, why)
			r.Log("%s", why)
		}
	}
	return false, nil
}

// oldVMKeeps reports whether a disk's data exists apart from what the move has made: on the disk, or parked (P4).
func (r *run) oldVMKeeps(ctx context.Context, d record.MovedDisk) (bool, error) {
	entry, err := r.Ledger.Get(ctx, r.from)
	if err != nil {
		return false, err
	}
	live, err := r.Cloud.Disk(ctx, d.Ref)
	if err != nil || live != nil && live.ID == d.ID {
		return err == nil, err
	}
	for _, now := range entry.Disks {
		if now.VMID != r.move.VMID || now.Ref != d.Ref || now.Removed {
			continue
		}
		if latest := now.Snapshot(now.Latest.Snapshot); now.IsParked() && latest != nil {
			s, err := r.Cloud.Snapshot(ctx, r.from.Project, latest.Name)
			return s != nil && s.ID == latest.ID && s.Status == resource.Ready, err
		}
		return live != nil && live.ID == now.ID, nil
	}
	return false, nil
}
