package orders

import (
	"errors"
	"fmt"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// ErrNeedsReplace means that the order would replace a disk that exists.
var ErrNeedsReplace = errors.New("add --replace to have diskpark take a snapshot of that disk, keep the snapshot, and then delete and replace the disk")

// makeWay has another disk that holds an absent one's name snapshotted and deleted.
func makeWay(s *track.State, d *track.Disk, replace bool) error {
	if !d.In(track.Absent) || !d.NameTaken() || s.AnyOwned(func(o *track.Disk) bool { return o.IsBeingReplaced() && o.ID == d.Live.ID }) {
		return nil
	}
	if replace && d.ReadyLatest() == nil {
		return fmt.Errorf("the latest snapshot of disk %s is gone, so there is nothing to replace the existing disk with; choose another snapshot with --from", d.Ref.Name)
	}
	if !d.Owned() {
		return advice.Problem{
			Code: advice.NameTaken, Next: d.Advise(advice.CopyDisk),
			Reason: "another disk is named " + d.Ref.Name + ", and diskpark can replace only a disk that it has snapshotted for this VM",
		}
	}
	if !replace {
		return fmt.Errorf("a disk named %s already exists: add --name %[1]s=NEW-NAME to keep both disks, or %w", d.Ref.Name, ErrNeedsReplace)
	}
	other := s.Own(d.Live, d.Order)
	if other.Attachment() == nil && !other.IsOffVM() {
		// It has no place on the VM to go back to, even if it once had one (P5).
		other.OffVM.Since, other.Latest.Attachment = s.Now, resource.Attachment{}
	}
	return orderReplacement(s, other, "", replace)
}

// orderReplacement refuses an order that the workers would, which would otherwise linger.
func orderReplacement(s *track.State, d *track.Disk, then string, replace bool) error {
	// The operator's clock may be behind, and an earlier run must not cancel the order.
	d.Replace = record.Replacement{At: resource.Later(s.Now, track.LastRun(s)), Then: then}
	switch why := track.WhyKeepDespiteOrder(d); {
	case !replace:
		return fmt.Errorf("a disk named %s already exists: %w", d.Ref.Name, ErrNeedsReplace)
	case !s.Is(resource.Stopped):
		return fmt.Errorf("disk %s can be replaced only while the VM is stopped", d.Ref.Name)
	case !s.Record.Crash.At.IsZero():
		return fmt.Errorf("disk %s cannot be replaced, because Compute Engine is about to restart the VM; stop the VM yourself first", d.Ref.Name)
	case why != "":
		return fmt.Errorf("disk %s cannot be replaced: %s", d.Ref.Name, why)
	case d.Attachment() == nil && d.Live.SeemsAttached():
		return fmt.Errorf("disk %s cannot be replaced: it is attached to another VM", d.Ref.Name)
	}
	return nil
}
