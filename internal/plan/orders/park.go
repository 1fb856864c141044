package orders

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// ErrRunning means that the order is for a stopped VM.
var ErrRunning = errors.New("only a stopped VM can be parked")

// Park returns the record with an order to park a stopped VM now. It ends the wait, the
// hold that a restore leaves and the brake. Every reason to keep a disk still holds.
func Park(in track.Input, by string) (*record.Record, error) {
	s := track.AsRecorded(in)
	if err := track.RefuseIfMoved(s); err != nil {
		return nil, err
	}
	name := s.Record.VM.Name
	switch {
	case s.Is(resource.Running):
		return nil, fmt.Errorf("VM %s is running, and %w", name, ErrRunning)
	case !s.Is(resource.Stopped):
		return nil, fmt.Errorf("VM %s is %s, and only a stopped VM can be parked", name, s.VM.Power)
	case s.Record.Request.Wants(resource.Start):
		return nil, fmt.Errorf("VM %s has been asked to start, and %w", name, ErrRunning)
	case !s.Record.Crash.At.IsZero():
		return nil, fmt.Errorf("VM %s will be restarted by Compute Engine, and %w", name, ErrRunning)
	}
	if err := cmp.Or(refuseWhileHalted(s, "parked"), refuseIfAllKept(track.AsRecorded(in))); err != nil {
		return nil, err
	}
	s.Record.Keep, s.Record.Park = record.Keep{}, record.ParkOrder{At: s.Now, VMID: s.VM.ID, LastStart: s.VM.LastStart}
	for _, d := range s.Disks {
		// Whoever asks has probably mended the cause. Asking does not lift a rate limit.
		d.DropFailures(func(f record.Failure) bool {
			return f.Cause != resource.TooFrequent && (f.Verb == resource.TakeSnapshot || f.Verb == resource.Detach || f.Verb == resource.Delete)
		})
	}
	s.Note(record.Event{Kind: record.Ordered, By: by, Detail: "park"})
	return edited(in, s), nil
}

// refuseWhileHalted returns why nothing can be parked or verified, if the installation removes nothing.
func refuseWhileHalted(s *track.State, done string) error {
	why := track.WhyHalted(s)
	if why == "" {
		return nil
	}
	problem := advice.Problem{Reason: "nothing can be " + done + " at the moment, because " + why, Next: advice.Step{Action: advice.RunDoctor}}
	if s.Delete && s.Facts.Control().Paused() {
		problem.Next.Action = advice.Unpause
	}
	return problem
}

// refuseIfAllKept returns why the order would park nothing, if so. It takes on the VM's disks, so the state is not to be stored.
func refuseIfAllKept(s *track.State) error {
	for i, a := range s.VM.Disks {
		if live, _ := s.Facts.Disk(a.Disk); live != nil && s.Untracked(a) {
			s.Own(live, i)
		}
	}
	var reasons []string
	for _, d := range s.Disks {
		if d.See(); !d.Owned() {
			continue
		}
		// What the last inspection found may have been mended, so that is left to a worker.
		if d.KeepReason = ""; !d.Exists() || track.WhyKeep(d) == "" {
			return nil
		}
		reasons = append(reasons, "disk "+d.Ref.Name+" is kept: "+track.WhyKeep(d))
	}
	return fmt.Errorf("VM %s has no disk to park: %s", s.Record.VM.Name, cmp.Or(strings.Join(reasons, "; "), "a boot disk is parked only if the VM has the label diskpark=park-all"))
}
