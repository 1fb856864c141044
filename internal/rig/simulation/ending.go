package simulation

import (
	"cmp"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/rig/simulation/judge"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// conclude ends the faults, and checks where that leaves the VMs (P7, P8). Then an
// operator follows whatever advice there is and asks for starts, to see every disk come back.
func (w *world) conclude() {
	w.tell(changes, "the faults end")
	w.calm, w.traps, w.outages = true, nil, nil
	w.cloud.Configure(func(o *simulator.Options) { o.ListLag = 0 })
	w.endBlindRetries()
	if w.drain() && w.judge.Paused() && !w.operator().resume() {
		w.judge.Fail("P7", "diskpark cannot be resumed")
	}
	if !w.settle() {
		return
	}
	w.judge.CheckRest(w.statuses())
	for _, name := range w.judge.Names() {
		w.tally[counted{"end states", string(w.look(name).Plan.Status.State)}]++
		if !w.cure(name) {
			return
		}
	}
	for _, s := range w.seats {
		if vm, _ := w.cloud.VM(s.vm.Name); s.vm.Exists() && vm.Status == "TERMINATED" && vm.Labels["diskpark"] != "" {
			w.request(request.StartTopic, vm.Name)
		}
	}
	if w.drain() {
		w.judge.CheckReturn(w.statuses())
		w.judge.CheckLosses()
	}
}

// endBlindRetries turns off a quirk under which an attach would be refused for ever, with no way to tell but to try it.
// diskpark rightly keeps trying, so the history would never come to rest.
func (w *world) endBlindRetries() {
	bootless := slices.ContainsFunc(w.seats, func(s *seat) bool { return w.judge.Bootless(s.vm) })
	heldUnseen := w.judge.HeldUnseen()
	var ended bool
	w.cloud.Configure(func(o *simulator.Options) {
		was := o.Quirks
		o.Quirks.BootlessRefusesDataDisk = was.BootlessRefusesDataDisk && !bootless
		o.Quirks.UsersOmitStoppedVMs = was.UsersOmitStoppedVMs && !heldUnseen
		ended = o.Quirks != was
	})
	if ended {
		w.judge.NoteBlindRetries()
	}
}

func (w *world) operator() person { return person{world: w, seat: w.seats[0], name: "operator"} }

// cure follows the advice under one name until there is no new step to take. It is false if the history ended first.
func (w *world) cure(name string) bool {
	const maxAdvice = 6
	var last advice.Step
	for range maxAdvice {
		status := w.look(name).Plan.Status
		if status.State != plan.Attention || status.Next == last || !w.operator().followAdvice(name, status.Next) {
			break
		}
		last = status.Next
		w.tally[counted{"people", "follow the advice"}]++
		if w.sweep(); !w.drain() {
			return false
		}
	}
	return w.ctx.Err() == nil
}

// look returns a VM as diskpark status and diskpark plan would show it.
func (w *world) look(name string) fleet.VM {
	v, err := (&fleet.Fleet{App: w.cli}).Get(w.ctx, refOf(name))
	if err = cmp.Or(err, v.Err); err != nil && w.ctx.Err() == nil {
		w.judge.Fail("P7", "the status of %s cannot be read: %v", name, err)
	}
	w.judge.NoteProblem(string(v.Plan.Status.Code), v.Plan.Status.Next.Disk.Name)
	return v
}

func (w *world) statuses() (all []judge.Status) {
	for _, name := range w.judge.Names() {
		p := w.look(name).Plan
		w.tell(changes, "%s is %s: %s; %s", name, p.Status.State, p.Status.Reason, p.Status.Next.Action)
		all = append(all, judge.Status{Name: name, Code: string(p.Status.Code), Advised: p.Status.Next.Action != "", Planned: len(p.Actions) > 0})
	}
	return all
}

// drain waits until no person, function or operation is at work.
func (w *world) drain() bool {
	const patience = 3 * time.Hour
	for end := time.Now().Add(patience); w.sleep(15 * time.Second); {
		if w.busy.Load() == 0 && !w.cloud.Busy() {
			return true
		}
		if time.Now().After(end) {
			w.judge.Fail("P7", "the functions are still at work after %v", patience)
		}
	}
	return false
}

// settle sweeps until one changes nothing although every wait and back-off has had time to end.
func (w *world) settle() bool {
	const (
		longestWait = 65 * time.Minute
		maxSweeps   = 30
	)
	for i := range maxSweeps {
		if !w.drain() {
			return false
		}
		w.endBlindRetries()
		gap, writes := longestWait, w.writes
		if w.judge.Pending() {
			gap = sweepEvery // A request must get its chances before it expires.
		} else if i == 0 {
			gap = time.Minute // What people last did must be seen before its operations expire.
		}
		if !w.sleep(gap) {
			return false
		}
		if w.sweep(); !w.drain() {
			return false
		}
		if gap == longestWait && w.writes == writes {
			return true
		}
	}
	w.judge.Fail("P8", "sweeps still cause writes, long after the last fault")
	return false
}
