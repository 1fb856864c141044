package fleet

import (
	"context"
	"errors"
	"fmt"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/shared/request"
)

// Pause stops every detach, delete and prune, and returns the pause that is now in force. It needs the ledger alone.
func (f *Fleet) Pause(ctx context.Context) (pause record.Pause, err error) {
	if f.CheckUpgraded() != nil {
		// Someone who wants a pause has no time for an upgrade.
		return pause, Advise(advice.UpgradeInstallation, "diskpark is NOT paused, because the installation runs an older release than this CLI; "+
			"to stop it from detaching and deleting without an upgrade, set the Terraform variable delete_disks to false in the release that is installed")
	}
	err = f.Ledger.OverruleControl(ctx, func(c *record.Control) bool {
		begins := !c.Paused()
		if begins {
			c.Pause = record.Pause{At: f.Now().UTC(), By: f.User}
		}
		pause = c.Pause
		return begins
	})
	return pause, f.controlFailure(err)
}

// Resumption is what a Resume did.
type Resumption struct {
	// Ended is the pause, if there was one. Replaced means that the control document was damaged.
	Ended    record.Pause
	Replaced bool
	// LetGo are the VMs that waited at the brake.
	LetGo []VM
}

// Resume ends the pause, lets go the VMs that wait at the brake now, and has workers take up what was held back.
// A VM that reaches the brake later waits as usual.
func (f *Fleet) Resume(ctx context.Context) (done Resumption, err error) {
	all, err := f.List(ctx)
	if err != nil {
		return done, err
	}
	_, err = f.Ledger.Control(ctx)
	done.Replaced = ledger.Damaged(err)
	var ids []string
	var checks []request.Message
	for _, v := range all.Where(func(v VM) bool { return v.Err == nil && v.Tracked() }) {
		v.Control.Pause, v.Control.Err = record.Pause{}, nil
		if v = preview(v.View); v.Plan.Braked {
			done.LetGo, ids = append(done.LetGo, v), append(ids, v.id())
		}
		if v.Plan.Braked || !v.Plan.Settled(v.Now) {
			checks = append(checks, request.Message{Check: new(v.Ref())})
		}
	}
	err = f.Ledger.OverruleControl(ctx, func(c *record.Control) bool {
		held := c.Paused() || !c.Engaged.IsZero() || len(ids) > 0
		done.Ended = c.Pause
		c.Resume(ids, f.Now().UTC())
		return held
	})
	if err != nil {
		return done, f.controlFailure(err)
	}
	if _, err := f.Bus.Publish(ctx, request.StopTopic, checks...); err != nil {
		return done, fmt.Errorf("diskpark has resumed, but the work will not begin until the next sweep: %w", PublishFailure(err, request.StopTopic, f.Config))
	}
	if all.Incomplete != nil {
		return done, fmt.Errorf("diskpark has resumed, but some VMs may still be waiting because of the hourly limit (the brake): %w", all.Incomplete)
	}
	return done, nil
}

func (f *Fleet) controlFailure(err error) error {
	if errors.Is(err, record.ErrNewerFormat) {
		return Advise(advice.Upgrade, "%w", err)
	}
	return ledgerFailure(err, f.Config)
}

// Restraints returns the pause, if there is one, and the problem if the brake holds VMs or neither can be read.
func (f *Fleet) Restraints(ctx context.Context) (record.Pause, advice.Problem) {
	control, err := f.Ledger.Control(ctx)
	switch limit := f.Config.FirstParksPerHour; {
	case err != nil:
		return record.Pause{}, plan.ControlProblem(err, ledger.Damaged(err))
	case control.Alerted(f.Now()) && !control.NextPermit(limit, f.Now()).IsZero():
		return control.Pause, plan.BrakeProblem(limit)
	}
	return control.Pause, advice.Problem{}
}
