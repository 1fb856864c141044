package zone

import (
	"context"
	"crypto/rand"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/share"
)

// Compute Engine allows a region so many reads and writes a minute. The batches that are at work in a
// region divide most of that between them, and leave the rest to single VMs and to other programs.
// Safety does not rest on this: a call that Compute Engine refuses is tried again in the next minute.

const (
	// batchesPercent is the part of the quota that batches may use.
	batchesPercent = 93
	// leastWeight lets a small batch pay for its polls while a large one is at work.
	leastWeight = 50
	// shareLife is how soon a batch notices that another has begun.
	shareLife = 10 * time.Second
	// leftovers is the end of each minute, in which work that can wait takes the quota that is left.
	leftovers = 10 * time.Second
	// sparePercent of a batch's reads are out of reach of that work, so that it does not hold up a call that falls due then.
	sparePercent = 10
)

// maxUnderWay is just under the 500 operations of one kind that a region takes at once.
func maxUnderWay(verb resource.Verb) float64 {
	switch verb {
	case resource.Restore:
		return math.Inf(1) // These have a higher limit, which Google does not publish.
	case resource.TakeSnapshot:
		return 498 // A place that is left empty costs minutes, and no start ever needs one.
	default:
		return 490
	}
}

// Cost is a number of calls to Compute Engine in the zone's region.
type Cost struct{ Reads, Writes int }

type pacer struct {
	ledger *ledger.Ledger
	batch  record.Batch
	quota  int

	hasWritten atomic.Bool
	// joined belongs to takeShare, which never runs twice at once.
	joined bool

	mu sync.Mutex
	// used counts this minute's calls, and held is what is set aside for the passes that are under way.
	minute     time.Time
	used, held Cost
	reserved   map[resource.Verb]int
	// ranOut is the last minute whose allowance was not enough, and crowded the last in which a pass had to wait for quota or for room.
	ranOut, crowded time.Time
}

func newPacer(o Options) *pacer {
	batch := record.Batch{ID: rand.Text(), Region: o.VM.Project + "/" + o.VM.Region(), Weight: max(o.VMs, leastWeight)}
	return &pacer{ledger: o.Ledger, batch: batch, quota: o.Quota * batchesPercent / 100, reserved: map[resource.Verb]int{}}
}

// lock also begins a new minute if it is time.
func (p *pacer) lock() {
	p.mu.Lock()
	if minute := time.Now().Truncate(time.Minute); !minute.Equal(p.minute) {
		p.minute, p.used = minute, Cost{}
	}
}

func (p *pacer) count(write bool) {
	p.lock()
	defer p.mu.Unlock()
	if write {
		p.used.Writes++
		p.hasWritten.Store(true)
	} else {
		p.used.Reads++
	}
}

// spent reports whether the batch is waiting for the next minute.
func (p *pacer) spent() bool {
	p.lock()
	defer p.mu.Unlock()
	return p.ranOut.Equal(p.minute)
}

// A Turn is the quota that is set aside for one pass over a VM. The zero value is a turn outside any limit.
type Turn struct {
	zone  *Zone
	share float64
	cost  Cost
	verbs []resource.Verb
}

// Admit returns a turn, or else how long to wait for one. A worker asks before it reads, so that no fact
// grows old while its call waits for quota. A pass that can wait is one that only confirms what has been done.
func (z *Zone) Admit(ctx context.Context, cost Cost, canWait bool) (*Turn, time.Duration) {
	p := z.pacer
	if !z.Batch() || p.quota == 0 {
		return &Turn{}, 0
	}
	part, _ := share.Since(ctx, z.reads, "share of the quota", time.Now().Add(-shareLife), p.takeShare)
	allowance := int(part * float64(p.quota))

	p.lock()
	defer p.mu.Unlock()
	cost = Cost{min(cost.Reads, allowance/2), min(cost.Writes, allowance/2)}
	spare := 0
	if canWait {
		spare = allowance * sparePercent / 100
	}
	fits := func(also Cost) bool {
		return p.used.Reads+also.Reads+cost.Reads <= allowance && p.used.Writes+also.Writes+cost.Writes <= allowance
	}
	left := time.Until(p.minute.Add(time.Minute))
	switch scarce := p.minute.Sub(p.crowded) <= time.Minute; {
	case !fits(Cost{}):
		p.ranOut, p.crowded = p.minute, p.minute
		return nil, left
	case canWait && scarce && left > leftovers:
		return nil, left - leftovers
	case !fits(Cost{Reads: spare}):
		return nil, left
	case !fits(Cost{p.held.Reads + spare, p.held.Writes}):
		p.crowded = p.minute
		return nil, min(left, time.Second)
	}
	p.held = Cost{p.held.Reads + cost.Reads, p.held.Writes + cost.Writes}
	return &Turn{zone: z, share: part, cost: cost}, 0
}

// Reserve reports whether the batch may have one more call of this kind under way, and keeps that place until the turn ends.
func (t *Turn) Reserve(verb resource.Verb) bool {
	if t.zone == nil || slices.Contains(t.verbs, verb) {
		return true
	}
	p := t.zone.pacer
	p.lock()
	defer p.mu.Unlock()
	if float64(p.reserved[verb]+t.zone.feed.underWay(verb)) >= t.share*maxUnderWay(verb) {
		p.crowded = p.minute
		return false
	}
	p.reserved[verb]++
	t.verbs = append(t.verbs, verb)
	return true
}

// End gives back what was set aside. By then the pass's calls count for themselves. It may be called again.
func (t *Turn) End() {
	if t.zone == nil {
		return
	}
	p := t.zone.pacer
	p.lock()
	defer p.mu.Unlock()
	p.held = Cost{p.held.Reads - t.cost.Reads, p.held.Writes - t.cost.Writes}
	for _, verb := range t.verbs {
		p.reserved[verb]--
	}
	t.zone = nil
}

// takeShare returns the batch's part of what all may use. If the ledger cannot say, the batch takes itself to be alone.
func (p *pacer) takeShare(ctx context.Context) (float64, error) {
	batch := p.batch
	batch.Minute = time.Now().UTC().Truncate(time.Minute)
	// A batch that changes nothing writes nothing (P8), so it joins the others in the ledger only after its first call.
	// It takes half at most until the next weighing after that, by when those that began with it have joined too.
	least := batch.Weight
	if !p.joined {
		least *= 2
	}
	p.joined = p.hasWritten.Load()
	total, _ := p.ledger.WeighBatches(ctx, batch, p.joined)
	return float64(batch.Weight) / float64(max(total, least)), nil
}
