package doctor

import (
	"context"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/fleet"
)

func (in installation) brake(context.Context) Finding {
	if waiting := in.named(func(v fleet.VM) bool { return v.Plan.Braked }); len(waiting) > 0 {
		return found(Warning, "the hourly limit on VMs that are parked for the first time is delaying %s", abridge(waiting)).fix("%s", advice.Step{Action: advice.ReleaseBrake})
	}
	if in.Config.FirstParksPerHour == 0 {
		return found(OK, "there is no limit on how many VMs are parked for the first time in an hour")
	}
	return found(OK, "at most %d VMs an hour are parked for the first time, and no VM is waiting because of that limit", in.Config.FirstParksPerHour)
}
