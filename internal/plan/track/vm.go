package track

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// Is reports whether the VM exists and has one of these statuses.
func (s *State) Is(powers ...resource.Power) bool {
	return s.VM != nil && slices.Contains(powers, s.VM.Power)
}

// Up reports whether the VM runs, or is known to be about to.
func (s *State) Up() bool {
	return s.Is(resource.Starting, resource.Running) || s.Is(resource.Stopped) && s.Facts.OperationsIfAsked().StartPending()
}

// Busy reports whether anything is changing the VM, at diskpark's wish or anyone's.
func (s *State) Busy() bool {
	return s.Is(resource.Starting, resource.Stopping) || len(s.Power.Running) > 0 ||
		s.Find(func(d *Disk) bool { return d.Runs(resource.Attach, resource.Detach) }) != nil ||
		s.Facts.Operations().Unfinished() != nil
}

// recogniseVM notices that the name has passed to another VM, or to none. The
// old VM's disks keep its ID, which makes them orphans.
func recogniseVM(s *State) {
	r, id := s.Record, ""
	if s.VM != nil {
		id = s.VM.ID
	}
	if r.VMID != id && r.VMID != "" {
		s.Note(record.Event{Kind: record.VMDeleted})
		r.Keep, r.EarlyStart, r.Crash = record.Keep{}, record.EarlyStart{}, record.Crash{}
		r.Intents, r.Failures = nil, nil
	}
	r.VMID, r.ReadFailure = id, nil

	changing := s.Is(resource.Starting, resource.Stopping) || r.Request.Open() || len(r.Intents) > 0 || !r.Crash.At.IsZero() ||
		r.Status.State == "" || r.Status.State == string(resource.Stopping)
	if s.Policy.Enrolled() && changing || s.AnyOffVM() && !s.Is(resource.Stopped) {
		s.Facts.Operations() // The history, and whether the VM is up, must take account of them.
	}
	if stopAnnounced(s) {
		vm := *s.VM
		vm.Power, s.VM = resource.Stopping, &vm
	}
	trackMove(s)
}

// announcementLife is how long a VM may still read as running after the platform has said that it stops.
const announcementLife = 5 * time.Minute

// stopAnnounced reports a preemption, or the like, that the VM's status does not show yet.
// The platform's own operations are DONE from the start, so there is none to wait for.
func stopAnnounced(s *State) bool {
	last := s.Facts.OperationsIfAsked().PowerAttempt()
	return s.Is(resource.Running) && last != nil && last.User == "system" && last.Effect != resource.Starts &&
		last.Accepted.After(s.VM.LastStart) && s.Now.Sub(last.Accepted) < announcementLife
}

// recordPowerChanges copies finished starts and stops into the history, with who caused each.
func recordPowerChanges(s *State) {
	for _, op := range s.Facts.OperationsIfAsked() {
		if !op.Effect.ChangesPower() || !op.Accepted.After(s.Record.HistoryUntil) {
			continue
		}
		if !op.Done {
			return
		}
		s.Record.HistoryUntil = op.Accepted
		e := record.Event{At: op.Accepted, Kind: record.Stopped, By: op.User, Seconds: op.Seconds(), Detail: op.Type}
		if op.Own() {
			e.By = "diskpark"
		}
		switch {
		case op.Fault != nil && op.Own():
			continue // It is noted with its back-off.
		case op.Fault != nil:
			e.Kind, e.Detail = record.Failed, op.Type+": "+op.Fault.Message
		case op.Effect == resource.Starts:
			e.Kind = record.Started
		}
		s.Note(e)
	}
}

// restartWait is how long the platform gets to restart a VM after a crash. One restart is known to have taken 26 minutes.
// It may never come: it can fail, or the VM may have been stopping already.
const restartWait = 45 * time.Minute

// noticeCrash remembers a stop that the platform will undo by itself, since the
// operation that says so does not last.
func noticeCrash(s *State) {
	last := s.Facts.OperationsIfAsked().CrashOrSequel()
	switch vm := s.VM; {
	case vm == nil:
	case last != nil && last.Effect == resource.Crashes && vm.AutomaticRestart && s.Is(resource.Stopped):
		s.Record.Crash = record.Crash{At: last.Accepted, LastStart: vm.LastStart}
	case last != nil, s.Is(resource.Running), !vm.AutomaticRestart, !vm.LastStart.Equal(s.Record.Crash.LastStart):
		s.Record.Crash = record.Crash{}
	}
	if s.Now.Sub(s.Record.Crash.At) > restartWait {
		s.Record.Crash = record.Crash{}
	}
}

// endKeep lets an order to keep the disks lapse once the VM has started.
func endKeep(s *State) {
	keep := s.Record.Keep
	started := s.VM == nil || s.Is(resource.Running) || s.VM.LastStart.After(keep.At) && !s.AnyOffVM()
	if started || !keep.Until.IsZero() && !s.Now.Before(keep.Until) {
		s.Record.Keep = record.Keep{}
	}
}
