package decide

import (
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/resource"
)

// awaitScheduledStart leaves a disk on its VM if it would have to come back at once.
func awaitScheduledStart(s scene, d *track.Disk) (Step, bool) {
	start := s.ImminentStart()
	step := Step{State: DiskWaiting, Until: start.Add(track.StartGrace), Reason: "it is snapshotted, and stays attached for the scheduled start at " + resource.When(start)}
	// Once one disk has left, the set is not split by holding back the rest.
	return step, !start.IsZero() && !d.IsBeingReplaced() && !s.AnyOffVM()
}
