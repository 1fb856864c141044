package plan

import (
	"errors"
	"fmt"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/record"
)

// BrakeProblem reports that VMs wait at the brake.
func BrakeProblem(limit int) advice.Problem {
	return advice.Problem{
		Code: advice.BrakeEngaged, Next: advice.Step{Action: advice.ReleaseBrake},
		Reason: fmt.Sprintf("more than %d VMs are due to be parked for the first time within an hour, which is the safety limit (the brake); "+
			"the VMs over the limit are snapshotted, and keep their disks for now", limit),
	}
}

// ControlProblem reports that the pause and the brake cannot be read. damaged means that no release could.
func ControlProblem(err error, damaged bool) advice.Problem {
	problem := advice.Problem{Code: advice.ControlUnreadable, Next: advice.Step{Action: advice.RunDoctor}}
	problem.Reason = "diskpark cannot tell whether it has been paused, so it does not detach or delete any disk or snapshot: " + err.Error()
	switch {
	case damaged:
		problem.Next.Action = advice.ResetControl
	case errors.Is(err, record.ErrNewerFormat):
		problem.Next.Action = advice.Upgrade
	}
	return problem
}
