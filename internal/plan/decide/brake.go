package decide

import (
	"fmt"

	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/resource"
)

// brakeFirstPark limits the harm of a label that has reached more VMs than was meant. A VM that
// has never been parked needs a permit before its first detach, unless an operator has named it.
func brakeFirstPark(s scene, d *track.Disk) (Step, bool) {
	if s.FirstParksPerHour == 0 || d.IsBeingReplaced() || s.ParkOrdered() || s.ParkedBefore() || s.AnyOffVM() {
		return Step{}, false
	}
	control := s.Facts.Control()
	if control.Permitted(s.VM.ID, s.Now) {
		return Step{}, false
	}
	next := control.NextPermit(s.FirstParksPerHour, s.Now)
	if next.IsZero() {
		step, _ := detach(s, d)
		step.AsksBrake = true
		return step, d.RunWouldShow() // Otherwise a new snapshot comes first.
	}
	return Step{
		State: DiskWaiting, Until: next, Braked: true, AsksBrake: !control.Alerted(s.Now),
		Reason: fmt.Sprintf("it is snapshotted, and has to wait because only %d VMs may be parked for the first time in an hour (the brake); the next VM can be parked at %s", s.FirstParksPerHour, resource.When(next)),
	}, true
}

// heedPause asks for the pause if the decision would remove anything. The rules
// then run again, and track.WhyFrozen keeps them from it while diskpark is paused.
func heedPause(s scene, next Decision) {
	removes := func(step Step) bool { return step.Verb == resource.Detach || step.Verb == resource.Delete }
	for _, d := range s.Disks {
		if removes(next.Disks[d.Index]) && !d.Moving() || len(next.Prunes[d.Index]) > 0 {
			s.Facts.Control()
		}
	}
}
