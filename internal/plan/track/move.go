package track

import (
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// The command diskpark move does all of a move's work. This file only keeps the workers out of its way.

// moveSilence is how long a move's command may be silent before it is taken to have died.
const moveSilence = 2 * time.Minute

// WhyMoved returns why a move keeps the VM from being started, restored, parked or pruned, or "".
func WhyMoved(s *State) string {
	switch m := s.Record.Move; {
	case m.Retired(s.Record.VMID):
		return "the VM has moved to zone " + m.To.Zone
	case m.Holds(s.Record.VMID):
		return "the VM is being moved to another zone"
	}
	return ""
}

// RefuseIfMoved returns the error for anyone who wants something of a VM that a move holds.
func RefuseIfMoved(s *State) error {
	if why := WhyMoved(s); why != "" {
		return advice.Problem{Reason: why + ", so diskpark leaves it as it is", Next: AdviseOnMove(s.Record)}
	}
	return nil
}

// AdviseOnMove returns the step that brings the record's move to an end.
func AdviseOnMove(r *record.Record) advice.Step {
	if r.Move.Unfinished() {
		return advice.Step{Action: advice.FinishMove, VM: r.VM, To: r.Move.Wanted}
	}
	return advice.Step{Action: advice.DeleteMoved, VM: r.VM}
}

// trackMove gives a VM that runs its disks back, as long as there can be no new VM. It forgets a finished move with its VM.
func trackMove(s *State) {
	switch m := s.Record.Move; {
	case m == nil:
	case !m.Unfinished() && m.VMID != s.Record.VMID:
		s.Record.Move = nil
	case m.Stage == record.Copying && m.Holds(s.Record.VMID) && s.Is(resource.Running):
		abandoned := *m
		abandoned.Abandoned, s.Record.Move = "the old VM was started", &abandoned
	}
}

// MoveProblem reports a move that nobody carries on, and a VM that has run although another has its place.
func MoveProblem(s *State) advice.Problem {
	switch m := s.Record.Move; {
	case m.Unfinished() && s.Now.Sub(m.Seen) > moveSilence:
		reasons := []string{"the move to zone " + m.To.Zone + " was interrupted"}
		for _, a := range m.Addresses {
			if m.Stage == record.Creating {
				reasons = append(reasons, "address "+a.IP+" is still reserved, but it may not be assigned to either VM")
			}
		}
		return advice.Problem{Code: advice.MoveUnfinished, Reason: strings.Join(reasons, "; "), Next: AdviseOnMove(s.Record)}
	case m.Retired(s.Record.VMID) && (s.Is(resource.Running) || !s.VM.LastStart.Equal(m.Rest.LastStart)):
		reason := WhyMoved(s) + ", but the old VM has been started since then; anything that it wrote is not on the new VM"
		return advice.Problem{Code: advice.MovedVMRan, Reason: reason, Next: AdviseOnMove(s.Record)}
	}
	return advice.Problem{}
}
