package move

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/gce"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

const (
	// maxSilence is how long the move waits for a worker to end the work that it had begun.
	maxSilence = 90 * time.Second
	// Operations are kept for an hour at least. Half of that allows for any clock.
	confirmationLife = 30 * time.Minute

	// moveLabel marks a move's own snapshots, with the old VM's ID. They lack the label by which workers list theirs.
	moveLabel = "diskpark-move"
)

// The reasons to give a move up that concern the old VM's rest.
const (
	oldVMRan = "the old VM was started, or someone tried to start it, so the copies of its disks may be out of date"
	// restInDoubt is the one reason after which the move starts again by itself.
	restInDoubt = "Compute Engine no longer lists the operations that prove that the old VM has not run"
)

// awaitRest lets the workers end what they had begun, and then records the disks to copy.
func (r *run) awaitRest(ctx context.Context) error {
	old, err := readSource(ctx, r.Fleet, r.from, r.move.VMID)
	switch {
	case err != nil:
		return err
	case old.Power == resource.Running:
		return refuse("the old VM was started")
	case old.view.Record.Lease.Held(r.Now()) || old.operations.Unfinished() != nil:
		r.attended = time.Now()
	case !old.atRest() && time.Since(r.attended) > maxSilence:
		return refusedError{fleet.Advise(advice.RunDoctor, "no worker has finished the work that was in progress on it")}
	}
	if !old.atRest() {
		r.Show("Waiting for a worker to finish with VM " + r.from.Name)
		if r.Now().Sub(r.move.Seen) >= reportEvery {
			r.wake(ctx, r.from)
			return r.report(ctx)
		}
		return gax.Sleep(ctx, pollEvery)
	}
	disks, err := old.disks()
	if err != nil {
		return err
	}
	// The question may have waited for hours, so everything is checked again.
	if _, err := old.inspect(ctx, r.Fleet, disks, r.move.To.Name); err != nil {
		return err
	}
	for i, d := range disks {
		if !d.Parked() {
			hash := sha256.Sum256(fmt.Appendln(nil, d.ID, r.id, r.move.Attempt))
			disks[i].Snapshot = withSuffix(d.Ref.Name, fmt.Sprintf("-move-%x", hash[:4]))
		}
	}
	return r.save(ctx, func(m *record.Move) { m.Rest, m.Disks = old.rest(m.Seen), disks })
}

// confirmRest gives the move up unless the old VM is known not to have run since its disks were chosen (P2).
func (r *run) confirmRest(ctx context.Context, vm *gce.Instance, operations evidence.Operations) error {
	switch rest := r.move.Rest; {
	case vm == nil:
		return refuse("the old VM has been deleted")
	case ranSince(rest, vm, operations):
		return refuse(oldVMRan)
	case !operations.ReachBackTo(rest.LastOperation) && r.Now().Sub(rest.Confirmed) > confirmationLife:
		return refuse(restInDoubt)
	}
	return r.save(ctx, func(m *record.Move) { m.Rest.Confirmed = m.Seen })
}

// confirmSource returns the old VM, provided that the copies still hold the last write of each of its disks.
func (r *run) confirmSource(ctx context.Context) (source, error) {
	old, err := readSource(ctx, r.Fleet, r.from, r.move.VMID)
	if err != nil {
		return old, err
	}
	if err := r.confirmRest(ctx, old.Instance, old.operations); err != nil {
		return old, err
	}
	disks, err := old.disks()
	if err == nil && !sameDisks(r.move.Disks, disks) {
		err = refuse("the old VM's disks were changed while they were being copied")
	}
	return old, err
}

// copyDisks takes the next step towards a copy of every disk in the new zone.
func (r *run) copyDisks(ctx context.Context) error {
	old, err := r.confirmSource(ctx)
	if err != nil || r.leaving() {
		return err
	}
	disks := slices.Clone(r.move.Disks)
	// Every snapshot comes before any copy, so that a failed snapshot costs no disk.
	for _, next := range []func(context.Context, *record.MovedDisk) (*call, bool, error){r.nextForSnapshot, r.nextForCopy} {
		var calls []call
		allReady := true
		for i := range disks {
			c, ready, err := next(ctx, &disks[i])
			if err != nil {
				return err
			}
			if allReady = allReady && ready; c != nil {
				calls = append(calls, *c)
			}
		}
		if allReady {
			continue
		}
		if err := r.save(ctx, func(m *record.Move) { m.Disks = disks }); err != nil {
			return err
		}
		if len(calls) == 0 {
			return gax.Sleep(ctx, 5*pollEvery)
		}
		return r.perform(ctx, calls...)
	}
	return r.save(ctx, func(m *record.Move) {
		if m.Disks = disks; m.Abandoned == "" {
			m.Stage, m.Addresses = record.Creating, old.Addresses()
		}
	})
}

// snapshotOf returns the snapshot that a disk is copied from, or nil. Its name alone proves nothing.
func (r *run) snapshotOf(ctx context.Context, d record.MovedDisk) (*resource.Snapshot, error) {
	s, err := r.Cloud.Snapshot(ctx, r.from.Project, d.Snapshot)
	if s != nil && (s.ID == d.SnapshotID || d.SnapshotID == "" && s.SourceDiskID == d.ID) {
		return s, nil
	}
	return nil, err
}

// copyOf returns the disk that the move has made in the zone that it is trying, or nil.
func (r *run) copyOf(ctx context.Context, d record.MovedDisk) (*resource.Disk, error) {
	live, err := r.Cloud.Disk(ctx, copyRef(d, r.from, r.move.To))
	if live != nil && (live.ID == d.CopyID || d.CopyID == "" && d.SnapshotID != "" && live.SourceSnapshotID == d.SnapshotID) {
		return live, nil
	}
	return nil, err
}

func (r *run) nextForSnapshot(ctx context.Context, d *record.MovedDisk) (_ *call, ready bool, _ error) {
	switch s, err := r.snapshotOf(ctx, *d); {
	case err != nil:
		return nil, false, err
	case s == nil && d.SnapshotID != "", s != nil && s.Status == resource.Failed:
		return nil, false, refuse("snapshot %s of disk %s has failed, or has been deleted", d.Snapshot, d.Ref.Name)
	case s != nil:
		d.SnapshotID = s.ID
		return nil, s.Status == resource.Ready, nil
	}
	snapshot := resource.Snapshot{
		Name: d.Snapshot, Labels: map[string]string{moveLabel: r.move.VMID},
		Description: "Made by diskpark move to copy disk " + d.Ref.Name + " of VM " + r.from.Name + ", and deleted when the move ends.",
	}
	take := resource.Call{Verb: resource.TakeSnapshot, Disk: d.Ref, DiskID: d.ID, Snapshot: snapshot}
	return new(r.usual("snapshot disk "+d.Ref.Name+inRegion(d.Ref), "disk "+d.Ref.Name+": snapshotted", take)), false, nil
}

func (r *run) nextForCopy(ctx context.Context, d *record.MovedDisk) (_ *call, ready bool, _ error) {
	switch live, err := r.copyOf(ctx, *d); {
	case err != nil:
		return nil, false, err
	case live == nil && d.CopyID != "", live != nil && live.Status == resource.Failed:
		return nil, false, refuse("the copy of disk %s has failed, or has been deleted", d.Ref.Name)
	case live != nil:
		d.CopyID = live.ID
		return nil, live.Status == resource.Ready, nil
	}
	ref := copyRef(*d, r.from, r.move.To)
	restore := resource.Call{Verb: resource.Restore, Disk: ref, Settings: d.Settings, Snapshot: resource.Snapshot{Name: d.Snapshot}}
	return new(r.usual("create disk "+ref.Name+inRegion(ref), "disk "+ref.Name+": copied to zone "+r.move.To.Zone, restore)), false, nil
}

// inRegion tells a regional disk from a zonal one of the same name.
func inRegion(ref resource.DiskRef) string {
	if ref.Region != "" {
		return " in region " + ref.Region
	}
	return ""
}
