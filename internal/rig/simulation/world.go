package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/diskpark/diskpark/internal/app"
	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/price"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulation/judge"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/config"
)

// detail is how much of a history is told.
type detail int

const (
	nothing detail = iota
	// changes are what people did, what went wrong, and what changed in the cloud.
	changes
	// everything adds each call and each line of the log.
	everything
)

// outcome is what became of one history.
type outcome struct {
	violation *judge.Violation
	tally     tally
	windows   windows
	story     []string
}

// world is one history under way. Only the goroutine that last passed the gate may touch it.
type world struct {
	outcome
	ctx    context.Context
	rng    *rand.Rand
	gate   *gate
	detail detail
	began  time.Time

	setup          setup
	cloud          *simulator.Cloud
	ledger         store.Store
	judge          *judge.Judge
	seats          []*seat
	functions, cli *app.App

	traps   []*step
	outages map[kind]outage
	// injected is the fault for the call in hand.
	injected simulator.Fault
	calm     bool
	lastMove time.Time
	// The VM reads REPAIRING until repairEnds, and every log entry is lost until logSilent.
	repairEnds, logSilent time.Time
	backups               []backup
	// lastWrite numbers the guests' writes.
	lastWrite int

	spawned, calls, writes int
	// busy counts the people at work and the events not yet acknowledged.
	busy    atomic.Int32
	running sync.WaitGroup
	logging sync.Mutex
}

// play runs one history.
func play(t *testing.T, roles sandbox.Roles, s script, d detail) (o outcome) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		w := &world{ctx: ctx, rng: rand.New(rand.NewPCG(s.seed, 1)), detail: d, began: time.Now(), outages: map[kind]outage{}}
		w.tally, w.windows, w.gate = tally{}, windows{}, newGate(w.rng)
		if err := w.build(s, roles); err != nil {
			t.Fatal(err)
		}
		over := false
		w.running.Go(func() { w.cloud.Run(ctx) })
		w.running.Go(w.sweepOnTimer)
		w.running.Go(func() {
			if w.follow(s.steps) {
				w.conclude()
			}
			over = true
		})
		w.gate.run(func() bool {
			if !over && w.violation == nil {
				return false
			}
			w.cloud.Configure(func(o *simulator.Options) { o.OnEffect, o.OnLog, o.OnPublish = nil, nil, nil })
			cancel()
			return true
		})
		w.running.Wait()
		o = w.outcome
	})
	return o
}

func (w *world) build(s script, roles sandbox.Roles) (err error) {
	w.setup = newSetup()
	for _, t := range s.traits {
		t.apply(&w.setup)
		w.tally[counted{"settings", t.name}]++
	}
	options := w.setup.cloud
	options.Seed, options.OnEffect, options.OnLog, options.OnPublish = s.seed, w.onEffect, w.onLog, w.onPublish
	options.Fault = func(simulator.Call) simulator.Fault { return w.takeInjected() }
	w.cloud, w.ledger = simulator.New(options), store.NewMemory()
	roles.Enforce(w.cloud, sandbox.Project)
	w.cloud.AddStoragePool(pool)
	if w.setup.purges {
		w.cloud.Grant(sandbox.Worker, sandbox.Project, "compute.recoverableSnapshots.list", "compute.recoverableSnapshots.delete")
	}
	w.judge = judge.New(w.cloud, judge.Installation{Worker: sandbox.Worker, NoDeletes: w.setup.noDeletes, Purges: w.setup.purges, NoBinAPI: options.NoRecycleBinAPI, FirstParks: w.setup.firstParks}, clerk{w})
	for _, spec := range w.setup.vms() {
		w.seats = append(w.seats, &seat{spec, w.addVM(spec)})
	}

	cfg := config.Config{Project: sandbox.Project, Endpoint: "http://simulator", Delete: !w.setup.noDeletes, FirstParksPerHour: 25, Prices: price.Default(), PurgePruned: w.setup.purges}
	cfg.FirstParksPerHour, cfg.VerifyDays, cfg.APIQuota = w.setup.firstParks, 30, 1500
	cfg.Schedules = schedules
	if w.functions, err = app.New(w.ctx, cfg, app.Parts{Transport: network{}, Store: gatedLedger{w.ledger}}); err != nil {
		return err
	}
	w.functions.Bus.LeastBatch = 2 // The sweep and a schedule then make batches of a history's few VMs.
	w.cli, err = app.New(w.ctx, cfg, app.Parts{Transport: terminalNetwork{w}, Store: terminalLedger{w.ledger}})
	return err
}

// takeInjected writes nothing if there is no fault, since the operator's calls run side by side.
func (w *world) takeInjected() simulator.Fault {
	fault := w.injected
	if fault != (simulator.Fault{}) {
		w.injected = simulator.Fault{}
	}
	return fault
}

// follow plays the steps, and is false if the history ended first.
func (w *world) follow(steps []step) bool {
	for _, s := range steps {
		if s.cue.kind != "" {
			w.traps = append(w.traps, &s)
			continue
		}
		if !w.sleep(s.delay) {
			return false
		}
		s.delay = 0
		w.begin(s, nil)
	}
	return w.sleep(time.Minute)
}

// spring begins the steps that were waiting for this moment of this call, and reports whether there were any.
func (w *world) spring(c *call, m moment) (sprung bool) {
	if o := w.outages[c.kind]; m == before && time.Now().Before(o.until) {
		c.fault = o.fault
		w.judge.NoteFault()
	}
	for _, s := range w.traps {
		if s.cue.moment == m && (s.cue.kind == c.kind || s.cue.kind == anyCall) {
			if s.cue.nth--; s.cue.nth == 0 {
				w.begin(*s, c)
				sprung = true
			}
		}
	}
	return sprung
}

func (w *world) begin(s step, c *call) {
	w.lastMove = time.Now()
	if s.move.strike != nil {
		if how := s.move.strike(c, s.pick); how != "" {
			w.tally[s.move.counted()]++
			w.tell(changes, "FAULT %s the %s of %s: %s", s.cue.moment, c.kind, c.name, how)
		}
		return
	}
	w.spawn(func(name string) {
		if p := (person{world: w, seat: w.seats[s.seat%len(w.seats)], name: name, pick: s.pick}); p.pause(s.delay) && s.move.act(p) && w.ctx.Err() == nil {
			w.tally[s.move.counted()]++
		}
	})
}

// spawn starts something that the history waits for, under a name that can be its key at the gate.
func (w *world) spawn(run func(name string)) {
	w.spawned++
	name := fmt.Sprint("#", w.spawned)
	w.busy.Add(1)
	w.running.Go(func() {
		defer w.busy.Add(-1)
		run(name)
	})
}

func (w *world) sleep(d time.Duration) bool { return w.gate.pass("script", d) }

const sweepEvery = 5 * time.Minute

// sweepOnTimer skips more and more sweeps while nobody does anything, since they would take most of the CPU.
func (w *world) sweepOnTimer() {
	var last time.Time
	for d := w.setup.firstSweep; w.gate.pass("timer", d) && !w.calm; d = sweepEvery {
		if time.Since(last) >= last.Sub(w.lastMove) {
			last = time.Now()
			w.sweep()
		}
	}
}

// maxCalls is far more than any history needs.
const maxCalls = 20_000

func (w *world) count(c *call) {
	w.tell(everything, "%s", c.key)
	if c.kind.changesCompute() {
		w.writes++
	}
	if w.calls++; w.calls > maxCalls {
		w.judge.Fail("P7", "the functions have made %d calls, and go on", maxCalls)
	}
}

// wrote notes a write to the ledger, any of which can become a backup.
func (w *world) wrote(key string, data []byte) {
	if key != "meta/heartbeat" {
		w.writes++
		w.backups = append(w.backups, backup{time.Now(), key, data})
	}
}

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.rng.Int64N(int64(d))) }

func (w *world) tell(d detail, format string, args ...any) {
	if w.detail >= d && w.violation == nil {
		at := time.Time{}.Add(time.Since(w.began)).Format("15:04:05.000")
		w.story = append(w.story, at+"  "+strings.TrimSpace(fmt.Sprintf(format, args...)))
	}
}

// clerk writes the judge's findings into the outcome.
type clerk struct{ *world }

func (c clerk) Count(group, name string)             { c.tally[counted{group, name}]++ }
func (c clerk) Measure(what string, d time.Duration) { c.windows[what] = append(c.windows[what], d) }
func (c clerk) Tell(format string, args ...any)      { c.tell(changes, format, args...) }

func (c clerk) Fail(v judge.Violation) {
	if c.violation == nil {
		c.tell(changes, "%s IS BROKEN: %s", v.Promise, v.Text)
		c.violation = &v
		c.gate.nudge()
	}
}
