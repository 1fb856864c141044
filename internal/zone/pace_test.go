package zone

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/share"
)

// batchIn returns a batch of 100 VMs in a region whose quota is 100 calls a minute.
func batchIn(t *testing.T, l *ledger.Ledger) *Zone {
	vm := resource.VMRef{Project: "demo", Zone: "europe-west1-b", Name: "dev"}
	return &Zone{vms: 100, reads: share.New(t.Context()), feed: newFeed(time.Now()), pacer: newPacer(Options{Ledger: l, VM: vm, VMs: 100, Quota: 100})}
}

func TestAPassThatOnlyConfirmsGivesWayAfterAMinuteInWhichOthersHadToWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := batchIn(t, ledger.New(store.NewMemory()))
		admit := func(canWait bool) (*Turn, time.Duration) { return z.Admit(t.Context(), Cost{Reads: 20}, canWait) }

		// The passes under way hold the whole allowance, but end without having used it up.
		var turns []*Turn
		for turn, _ := admit(false); turn != nil; turn, _ = admit(false) {
			turns = append(turns, turn)
		}
		for _, turn := range turns {
			turn.End()
		}

		time.Sleep(time.Minute)
		if turn, wait := admit(true); turn != nil || wait.Round(time.Second) != time.Minute-leftovers {
			t.Errorf("in the next minute: turn %v and a wait of %s, want a wait for the minute's end", turn, wait)
		}
		time.Sleep(time.Minute)
		if turn, wait := admit(true); turn == nil {
			t.Errorf("after a quiet minute: a wait of %s, want a turn", wait)
		}
	})
}

func TestPassesThatOnlyConfirmLeaveReadsForOneThatFallsDue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		z := batchIn(t, ledger.New(store.NewMemory()))
		admit := func(canWait bool) *Turn { turn, _ := z.Admit(t.Context(), Cost{Reads: 1}, canWait); return turn }
		for turn := admit(true); turn != nil; turn = admit(true) {
			z.pacer.count(false)
			turn.End()
		}
		if z.pacer.used.Reads == 0 || admit(false) == nil {
			t.Errorf("after %d confirming reads, want some of those and then a turn for a pass that cannot wait", z.pacer.used.Reads)
		}
	})
}

func TestBatchesThatBeginTogetherStayWithinTheLimitOnOperations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, reserved := ledger.New(store.NewMemory()), 0
		for _, z := range []*Zone{batchIn(t, l), batchIn(t, l)} {
			z.pacer.count(true) // The first to join finds no other batch in the ledger.
			for turn, _ := z.Admit(t.Context(), Cost{}, false); turn.Reserve(resource.Stop); turn, _ = z.Admit(t.Context(), Cost{}, false) {
				reserved++
			}
		}
		if reserved != 490 {
			t.Errorf("the batches may have %d stops under way, want 490", reserved)
		}
	})
}
