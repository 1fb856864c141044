package track

import (
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// A disk that an operator replaces is parked by the usual rules, without the
// wait, and another is then restored under its name.

// finishReplacement spares the snapshot of what was replaced, and turns to what replaces it.
func finishReplacement(d *Disk) {
	if d.Replace.Then == "" {
		d.Spare(d.Latest.Snapshot)
		d.GiveUp()
	} else {
		d.ComeBackFrom(d.Replace.Then)
	}
	d.Replace = record.Replacement{}
}

// ComeBackFrom makes an operator's choice the disk's source. The disk keeps its
// last settings, but for those that the snapshot dictates. The snapshot of its last write is never pruned (P4).
func (d *Disk) ComeBackFrom(name string) {
	d.Spare(d.Latest.Snapshot)
	d.Latest.Snapshot = name
	d.OffVM.Chosen, d.OffVM.Written, d.OffVM.LastRun = true, false, LastRun(d.state)
	if live, _ := d.state.Facts.Snapshot(name); live != nil {
		m, _ := record.ReadManifest(live) // Without one, the size stays.
		if d.Latest.Settings.Type == "" {
			// A ledger that was lost has found the snapshot again, but has never recorded the disk's settings.
			d.Latest = m.Latest(live.SourceDiskID)
			d.Latest.Snapshot = name
		}
		d.Latest.Settings.SizeGB = max(d.Latest.Settings.SizeGB, m.Settings.SizeGB)
		d.Latest.Settings.Inherited = live.Inherited
	}
}

// endReplacements cancels the replacements that cannot go on.
func endReplacements(s *State) {
	for _, d := range s.Disks {
		if why := whyCancel(s, d); why != "" {
			cancelReplacement(s, d, why)
		}
		// A disk that was to make way is its owner's again once it is back where it was.
		if d.Owned() && !d.IsBeingReplaced() && !d.IsOffVM() && s.AnyOwned(func(o *Disk) bool { return o.Ref == d.Ref && o.IsParked() }) {
			d.GiveUp()
		}
	}
}

// whyCancel returns why a disk's replacement cannot go on, or "".
func whyCancel(s *State, d *Disk) string {
	switch {
	case !d.IsBeingReplaced() || d.Moving():
		return ""
	case !d.Owned() || !s.Is(resource.Stopped) || s.Up():
		return "the VM is no longer stopped"
	case LastRun(s).After(d.Replace.At):
		return "the VM has run since it was ordered"
	case !s.Record.Crash.At.IsZero():
		return "Compute Engine will restart the VM"
	case d.Replace.Then == "" && !s.AnyOwned(func(o *Disk) bool { return o != d && o.Ref == d.Ref }):
		return "no parked disk needs the name any more"
	case d.IsOffVM() && d.Exists():
		// A disk that is off its VM and may not be deleted would keep the VM from starting.
		return WhyKeep(d)
	}
	return ""
}

// cancelReplacement leaves a disk that diskpark detached to be put back.
func cancelReplacement(s *State, d *Disk, why string) {
	d.Spare(d.Latest.Snapshot)
	if neverAttached := d.Latest.Attachment.DeviceName == ""; d.Replace.Then == "" && (neverAttached || !d.Owned()) {
		d.GiveUp()
	}
	d.Replace = record.Replacement{}
	s.Note(record.Event{Kind: record.Failed, Disk: d.Ref.Name, Detail: "the replacement was cancelled, because " + why})
}
