package zone

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/resource"
)

func TestAPassThatOnlyConfirmsGivesWayAfterAMinuteInWhichOthersHadToWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		vm := resource.VMRef{Project: "demo", Zone: "europe-west1-b", Name: "dev"}
		z := &Zone{vms: 100, pacer: newPacer(Options{Ledger: ledger.New(store.NewMemory()), VM: vm, VMs: 100, Quota: 100})}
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
		if turn, wait := admit(true); turn != nil || wait != time.Minute-leftovers {
			t.Errorf("in the next minute: turn %v and a wait of %s, want a wait for the minute's end", turn, wait)
		}
		time.Sleep(time.Minute)
		if turn, wait := admit(true); turn == nil {
			t.Errorf("after a quiet minute: a wait of %s, want a turn", wait)
		}
	})
}
