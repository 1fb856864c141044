package decide

import (
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/resource"
)

// rehearsalRules are tried in order on each disk whose rehearsal is under way, and the first that applies
// decides. Their steps go beside the disk's own, so that nothing else ever waits for one.
var rehearsalRules = []struct {
	name  string
	apply func(scene, *track.Disk) (Step, bool)
}{
	{"awaitScratch", awaitScratch},
	{"discardScratch", discardScratch},
	{"giveWay", giveWay},
	{"rehearse", rehearse},
}

// chooseRehearsals returns a step for each disk. A VM has one scratch disk at a time, to hold little quota.
func chooseRehearsals(s scene, applied func(string)) []Step {
	steps := make([]Step, len(s.Disks))
	for _, d := range s.Disks {
		for _, rule := range rehearsalRules {
			if !d.Rehearsal.UnderWay() {
				break
			}
			if step, applies := rule.apply(s, d); applies {
				applied(rule.name)
				steps[d.Index] = backOff(s.Now, &d.Calls, step)
				break
			}
		}
		if steps[d.Index].Verb == resource.Rehearse {
			break
		}
	}
	return steps
}

func awaitScratch(s scene, d *track.Disk) (Step, bool) {
	if scratch := d.Scratch(); scratch != nil && scratch.Status == resource.Changing {
		return Step{Reason: "the temporary disk of its test restore is not ready yet", Until: s.Now.Add(PollEvery)}, true
	}
	return Step{}, d.Runs(resource.Rehearse, resource.Discard)
}

// discardScratch applies even during a pause: the scratch disk holds no data, and would only be billed.
func discardScratch(_ scene, d *track.Disk) (Step, bool) {
	return Step{Verb: resource.Discard, Reason: "the test restore is over, so its temporary disk " + d.ScratchRef().Name + " is no longer needed"}, d.Scratch() != nil
}

// giveWay begins no rehearsal while a disk is wanted or in trouble, or while nothing may be deleted.
func giveWay(s scene, d *track.Disk) (Step, bool) {
	returning := s.anyStep(func(o Step) bool { return o.Verb == resource.Restore || o.Verb == resource.Attach })
	if s.Starting() || returning || s.steps[d.Index].Problem.Exists() || s.Find(func(o *track.Disk) bool { return o.Rehearsal.Open }) != nil {
		return Step{}, true
	}
	s.Facts.Control()
	return Step{}, track.WhyHalted(s.State) != "" || d.ReadyLatest() == nil
}

func rehearse(s scene, d *track.Disk) (Step, bool) {
	if next := d.Rehearsal.NextTry(); s.Now.Before(next) && d.Unsent(resource.Rehearse, d.Latest.Snapshot) == nil {
		return Step{Reason: "its test restore has to wait, because a snapshot can be restored only six times an hour, and the rest are reserved for starting the VM", Until: next}, true
	}
	return Step{Verb: resource.Rehearse, Reason: "this is a test restore, which creates a temporary disk from snapshot " + d.Latest.Snapshot}, true
}
