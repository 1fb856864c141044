package plan

import (
	"fmt"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/decide"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/resource"
)

// actOnRehearsals turns the rehearsals' steps into actions, and records an intent for each call.
func actOnRehearsals(s *track.State, next decide.Decision) (actions []Action) {
	for _, d := range s.Disks {
		step := next.Rehearsals[d.Index]
		action := Action{Disk: d.Ref.Name, Reason: step.Reason, Until: step.Until, Rehearsal: true}
		if step.Sends() {
			action.Call = new(intendForScratch(s, d, step.Verb))
		}
		if step.Sends() || !step.Until.IsZero() {
			actions = append(actions, action)
		}
	}
	return actions
}

func intendForScratch(s *track.State, d *track.Disk, verb resource.Verb) resource.Call {
	call := resource.Call{Verb: verb, Disk: d.ScratchRef()}
	if verb == resource.Discard {
		call.DiskID, call.ByName = d.Scratch().ID, d.DeleteByName
		return intend(s, &d.Calls, call.DiskID, call)
	}
	call.Settings, call.Snapshot = d.ScratchSettings(), *d.ReadyLatest()
	r := &d.Rehearsal
	if r.Open, r.Scratch, r.SourceID = true, call.Disk, call.Snapshot.ID; d.Unsent(verb, call.Snapshot.Name) == nil {
		r.NoteTry(s.Now)
	}
	return intend(s, &d.Calls, call.Snapshot.Name, call)
}

// OnlyRehearses reports whether the plan has no work but a rehearsal's.
func (p Plan) OnlyRehearses() bool {
	rehearses := false
	for _, a := range p.Actions {
		if !a.Rehearsal && (a.Call != nil || a.Operation != nil) {
			return false
		}
		rehearses = rehearses || a.Rehearsal
	}
	return rehearses
}

func rehearsalProblem(s *track.State) advice.Problem {
	for _, d := range s.Disks {
		if d.Rehearsal.Open && d.Failing(resource.Discard) != nil {
			return advice.Problem{
				Code: advice.ScratchDiskKept, Next: advice.Step{Action: advice.DeleteScratch, VM: s.Record.VM, Disk: d.ScratchRef()},
				Reason: fmt.Sprintf("could not delete %s, the temporary disk of a test restore: %s", d.ScratchRef().Name, d.Failing(resource.Discard).Message),
			}
		}
	}
	d := s.Find(func(d *track.Disk) bool { return d.Rehearsal.Result.Failed() })
	if d == nil {
		return advice.Problem{}
	}
	return advice.Problem{
		Code: advice.VerifyFailed, Next: d.Advise(advice.Verify),
		Reason: fmt.Sprintf("a test restore of disk %s from its only copy, snapshot %s, has failed: %s", d.Ref.Name, d.Latest.Snapshot, d.Rehearsal.Result.Failure.Message),
	}
}
