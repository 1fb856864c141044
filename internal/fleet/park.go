package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/decide"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// Park has stopped VMs parked without their wait. It returns those of which every disk that may be parked then is.
func (f *Fleet) Park(ctx context.Context, vms ...VM) ([]VM, error) {
	jobs := newJobs(vms)
	f.orderEach(ctx, jobs, func(j *job, v VM) (*record.Record, error) {
		if j.finished = parked; !v.Enrolled() {
			return nil, v.NotEnrolled()
		}
		ordered, err := orders.Park(v.Input, f.User)
		if errors.Is(err, orders.ErrRunning) {
			return nil, v.advise(advice.StopFirst, "%w", err)
		}
		return ordered, v.refusal(err)
	})
	f.follow(ctx, jobs)
	return f.conclude(ctx, jobs, notAll(jobs, "parked"))
}

func parked(v VM) (bool, error) {
	name, status := v.Ref().Name, v.Plan.Status
	switch {
	case !v.Enrolled():
		return false, v.NotEnrolled()
	case v.VM.Power != resource.Stopped || v.Plan.Record.Park.At.IsZero():
		return false, v.advise(advice.ShowHistory, "VM %s did not stay parked, because someone has asked for its disks in the meantime", name)
	case v.blocked():
		return false, v.problem()
	case !v.idle():
		return false, nil
	case !slices.ContainsFunc(status.Disks, func(d plan.DiskStatus) bool { return d.State == decide.DiskParked }):
		return false, advisedError{fmt.Errorf("VM %s was not parked: %s", name, status.Reason), advice.Step{Action: advice.ShowStatus, VM: v.Ref()}}
	}
	return true, nil
}
