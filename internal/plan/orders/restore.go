package orders

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// RestoreOrder asks for a VM's disks without starting it.
type RestoreOrder struct {
	By string
	// From names the snapshots to go back to, one per disk at most.
	From []string
	// Replace allows a disk that exists to be snapshotted and deleted to make way.
	Replace bool
	// Types gives disks, by name, the type to come back as. The name "" stands for every disk that is parked.
	Types map[string]string
	// Names gives parked disks, by name, the name to come back under.
	Names map[string]string
}

// Restore returns the record with the order in it.
func Restore(in track.Input, order RestoreOrder) (*record.Record, error) {
	s := track.AsRecorded(in)
	if err := track.RefuseIfMoved(s); err != nil {
		return nil, err
	}
	var chosen []*track.Disk
	for _, name := range order.From {
		d, err := goBack(s, name, order.Replace)
		if err != nil {
			return nil, err
		}
		if slices.Contains(chosen, d) {
			return nil, fmt.Errorf("you named two snapshots of disk %s; choose one", d.Ref.Name)
		}
		chosen = append(chosen, d)
	}
	if err := changeNames(s, order.Names); err != nil {
		return nil, err
	}
	// Orphans are recovered when they are named, or are all that there is to restore.
	if len(chosen) == 0 && !s.AnyOffVM() {
		if err := recoverOrphans(s); err != nil {
			return nil, err
		}
	}
	for _, d := range slices.Clone(s.Disks) {
		d.See()
		if err := makeWay(s, d, order.Replace); err != nil {
			return nil, err
		}
	}
	if err := changeTypes(s, order.Types); err != nil {
		return nil, err
	}
	if s.VM != nil && !s.Is(resource.Running) {
		// The operator's clock may be behind, and an earlier start must not end the order.
		s.Record.Keep = record.Keep{At: resource.Later(s.Now, s.VM.LastStart)}
	}
	s.Record.RetryNow()
	s.Note(record.Event{Kind: record.Ordered, By: order.By, Snapshot: cmp.Or(order.From...), Detail: "restore"})
	return edited(in, s), nil
}

// goBack makes the named snapshot the one that its disk comes back from.
func goBack(s *track.State, name string, replace bool) (*track.Disk, error) {
	d, err := holderOf(s, name)
	if err != nil {
		return nil, err
	}
	live, _ := s.Facts.Snapshot(name)
	if recorded := d.Snapshot(name); recorded.ToDelete || live == nil || live.ID != recorded.ID || live.Status != resource.Ready || d.Intends(resource.Prune) {
		return nil, fmt.Errorf("snapshot %s cannot be used, because it is gone, has failed, or may be about to be deleted", name)
	}
	if d.Intends(resource.Restore) && s.Record.Lease.Held(s.Now) {
		return nil, fmt.Errorf("disk %s is being restored; try again when that has finished", d.Ref.Name)
	}
	if !d.Owned() {
		// What was replaced can take its place back, if the VM still has a disk of that name.
		if present := s.Find(func(o *track.Disk) bool { return o.Owned() && o.Ref == d.Ref }); present != nil {
			present.Add(*d.Snapshot(name))
			d.Forget(name)
			d = present
		}
	}
	d.Spare(name)
	switch d.See(); {
	case !d.Owned():
		if m, moved := track.MovedTo(d); moved {
			return nil, movedProblem(d, m, name)
		}
		d.Recover = true
		d.ComeBackFrom(name)
	case !d.Exists():
		d.ComeBackFrom(name)
	default:
		return d, orderReplacement(s, d, name, replace)
	}
	return d, nil
}

// changeTypes has disks come back as other types. One that has been restored but never attached is made again.
func changeTypes(s *track.State, types map[string]string) (err error) {
	changed := map[string]bool{}
	for _, d := range s.Disks {
		name := cmp.Or(types[d.Ref.Name], types[""])
		if name == "" || !d.In(track.Absent) && !d.Unused() {
			continue
		}
		if d.Latest.Settings, err = d.Latest.Settings.AsType(name); err != nil {
			return fmt.Errorf("disk %s: %w", d.Ref.Name, err)
		}
		if d.Retyped() && track.WhyKeep(d) != "" {
			return fmt.Errorf("disk %s cannot be created again: %s", d.Ref.Name, track.WhyKeep(d))
		}
		changed[""], changed[d.Ref.Name] = true, true
	}
	for _, name := range slices.Sorted(maps.Keys(types)) {
		if !changed[name] {
			return fmt.Errorf("only a parked disk can come back as another type, and VM %s has none%s", s.Record.VM.Name, strings.TrimSuffix(fmt.Sprintf(" named %.80q", name), ` named ""`))
		}
	}
	return nil
}

// changeNames has parked disks come back under other names, which leaves theirs to another VM's disks.
func changeNames(s *track.State, names map[string]string) error {
	for _, old := range slices.Sorted(maps.Keys(names)) {
		d := s.Find(func(d *track.Disk) bool { return d.Ref.Name == old && d.In(track.Parked) })
		switch {
		case d == nil:
			return fmt.Errorf("only a parked disk can come back under another name, and VM %s has none named %.80q", s.Record.VM.Name, old)
		case d.Intends(resource.Restore):
			return fmt.Errorf("disk %s is being restored; try again when that has finished", old)
		case s.AnyOwned(func(o *track.Disk) bool { return o.Ref.Name == names[old] }):
			return fmt.Errorf("VM %s already has a disk named %s; choose another name", s.Record.VM.Name, names[old])
		}
		if d.See(); track.CarriedOn(d) {
			return track.NameClash(d, advice.NameShared, "nothing was restored: another VM has had a disk named "+old)
		}
		d.Ref.Name = names[old]
	}
	return nil
}
