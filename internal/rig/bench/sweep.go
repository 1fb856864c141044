package main

import (
	"net/http"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// sweepCost is what one sweep of a settled fleet takes.
type sweepCost struct {
	computeCalls, ledgerCalls, ledgerReads float64
	// cpu is the median of the sweeps; peakMiB is the process's over all of them.
	cpu     time.Duration
	peakMiB float64
}

func (b *bench) sweep(t *testing.T) {
	small, large := b.sweepCosts(t)[1000], b.sweepCosts(t)[10_000]
	r := &b.report
	r.target("sweep_calls_10k", large.computeCalls, "calls", 80, "Compute calls in a sweep of 10,000 settled VMs, half of them parked")
	r.target("sweep_growth", ratio(large.cpu, small.cpu), "ratio", 11, "That sweep's CPU time over a sweep of 1,000")
	r.target("sweep_mib_10k", large.peakMiB, "MiB", 128, "Its peak memory")
	r.note("sweep_ledger_reads_10k", large.ledgerReads, "documents", "Ledger reads in the sweep of 10,000")
	r.note("sweep_cpu_10k", large.cpu.Seconds(), "s", "Its CPU time")
	r.note("record_kib", float64(len(b.pair.records[parkedVM]))/1024, "KiB", "A parked VM's record with a full history")
}

// sweepCosts measures fleets of three sizes. They take turns, because even CPU time
// depends on what else the machine is doing, and each keeps its process, as a warm instance would.
func (b *bench) sweepCosts(t *testing.T) map[int]sweepCost {
	if b.sweeps != nil {
		return b.sweeps
	}
	aged := b.agedPair(t)
	tiny, small, large := newSweeper(t, aged, 10), newSweeper(t, aged, 1000), newSweeper(t, aged, 10_000)
	for range 7 {
		for _, next := range []*sweeper{tiny, small, small, large, small} {
			next.sweep()
		}
	}
	b.sweeps = map[int]sweepCost{tiny.vms: tiny.cost(), small.vms: small.cost(), large.vms: large.cost()}
	return b.sweeps
}

// sweeper is the sweep's process, and the fleet that it sees.
type sweeper struct {
	child
	vms       int
	fleet     *replica
	records   *firestore
	published chan simulator.Message
	cpu       []float64
}

func newSweeper(t *testing.T, aged *pair, vms int) *sweeper {
	s := &sweeper{vms: vms, fleet: &replica{pair: aged, copies: vms / 2}, published: make(chan simulator.Message, vms+1)}
	s.fleet.rest = simulator.New(simulator.Options{OnPublish: func(m simulator.Message) { s.published <- m }})
	s.records = s.fleet.ledger()
	s.child = startChild(t, "Sweep", s.fleet, s.records)
	return s
}

func (s *sweeper) sweep() {
	before := s.footprint()
	response, err := http.Post(s.url+"/sweep", "", nil)
	must(s.t, err)
	if must(s.t, response.Body.Close()); response.StatusCode != http.StatusOK {
		s.t.Fatalf("the sweep of %d VMs answered %s", s.vms, response.Status)
	}
	s.cpu = append(s.cpu, float64(s.footprint().CPU-before.CPU))

	sent := <-s.published
	m, err := request.Parse(sent.Data, sent.Attributes, sent.PublishTime, sandbox.Project)
	if err != nil || m.Heartbeat == nil || m.Heartbeat.VMs != s.vms || m.Heartbeat.Checks != 0 {
		s.t.Fatalf("the sweep did not find %d settled VMs: it published %s", s.vms, sent.Data)
	}
}

func (s *sweeper) cost() sweepCost {
	sweeps := float64(len(s.cpu))
	calls, reads := s.records.counts()
	return sweepCost{
		computeCalls: float64(s.fleet.computeCalls.Load()) / sweeps,
		ledgerCalls:  float64(calls) / sweeps, ledgerReads: float64(reads) / sweeps,
		cpu: time.Duration(percentile(s.cpu, 50)), peakMiB: s.footprint().PeakMiB,
	}
}
