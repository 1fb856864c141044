package move_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/app"
	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
)

var errKilled = errors.New("the command has been killed")

// To the rest of the world, a death before or after a read is the same as one just before the next write.
var killAtReads = flag.Bool("kill-at-reads", false, "kill the command at each read too, which takes several times as long")

// mortal is a command's way to Google and to the ledger. From its death on, nothing gets through.
type mortal struct {
	store.Store
	cloud http.RoundTripper
	// left counts down to the fatal call, which takes effect if after is set.
	left  atomic.Int64
	after bool
	die   context.CancelFunc
}

func during[T any](m *mortal, writes bool, call func() (T, error)) (none T, err error) {
	left := m.left.Load()
	if writes = writes || *killAtReads; writes {
		left = m.left.Add(-1)
	}
	if left > 0 {
		return call()
	}
	if writes && left == 0 {
		if m.after {
			_, _ = call() // The answer reaches nobody.
		}
		m.die()
	}
	return none, errKilled
}

// RoundTrip takes every POST for a write, so a wait for an operation is one too.
func (m *mortal) RoundTrip(r *http.Request) (*http.Response, error) {
	return during(m, r.Method != http.MethodGet, func() (*http.Response, error) { return m.cloud.RoundTrip(r) })
}

func (m *mortal) Get(ctx context.Context, key string) (store.Document, error) {
	return during(m, false, func() (store.Document, error) { return m.Store.Get(ctx, key) })
}

func (m *mortal) Put(ctx context.Context, key string, data []byte, ifVersion store.Version) (store.Version, error) {
	return during(m, true, func() (store.Version, error) { return m.Store.Put(ctx, key, data, ifVersion) })
}

// killed runs a command until it dies before or after its nth call, and reports whether it made that many.
func (w *world) killed(args string, n int, after bool) bool {
	ctx, die := context.WithCancel(w.T.Context())
	defer die()
	m := &mortal{Store: w.Store, cloud: w.transport(), after: after, die: die}
	m.left.Store(int64(n))
	w.runWith(ctx, app.Parts{Transport: m, Store: m}, args+" --quiet")
	return m.left.Load() <= 0
}

// atEachCall plays a test once before and once after each call of the command that it kills.
func atEachCall(t *testing.T, test func(w *world, kill func(args string))) {
	t.Helper()
	t.Parallel()
	deaths := 0
	for n, more := 1, true; more && !t.Failed(); n++ {
		for _, after := range []bool{false, true} {
			more = false // Set here, because -run and -failfast can skip the subtest.
			t.Run(fmt.Sprintf("call %d, after %v", n, after), func(t *testing.T) {
				inWorld(t, func(w *world) {
					test(w, func(args string) {
						if more = w.killed(args, n, after); more {
							deaths++
						}
					})
				}, func(o *sandbox.Options) {
					// No operation is long enough to be waited for twice, which would only repeat a case.
					o.Cloud.Times.Snapshot, o.Cloud.Times.Restore, o.Cloud.Times.Stop = 10*time.Second, 10*time.Second, 10*time.Second
					o.Cloud.Quirks = simulator.Quirks{NoDeleteByID: n%2 == 0}
				})
			})
		}
	}
	t.Logf("the command was killed at %d points", deaths)
}

func TestAKilledMoveCarriesOn(t *testing.T) {
	atEachCall(t, func(w *world, kill func(string)) {
		w.parkDev("park")
		w.fill(zoneB, zoneC)
		before := w.inventory()
		kill("move dev --to any")

		w.diskpark(0, "move dev --to any", "dev is running in zone "+zoneD)
		w.Pass(time.Minute)
		w.wantInUse(inD)
		w.wantOnly(before, zoneD)
		inherited := w.recordIn(zoneD)
		if moves := slices.DeleteFunc(inherited.History, func(e record.Event) bool { return e.Kind != record.Moved }); len(moves) != 1 || inherited.Tally.Parks != 2 {
			w.T.Errorf("the new VM's record has %d moves and %d parks, want 1 and 2", len(moves), inherited.Tally.Parks)
		}
	})
}

func TestAKilledMoveCanBeTakenBack(t *testing.T) {
	atEachCall(t, func(w *world, kill func(string)) {
		w.parkDev("park-all")
		before := w.inventory()
		kill("move dev --to " + zoneC)

		_, made := w.Cloud.VM(inC)
		if made {
			w.Do(w.Cloud.LabelVM(inC, "diskpark", "")) // It is not parked, so that what is left can be counted.
			w.Do(w.Cloud.Stop(inC))
		}
		if w.Record(oldVM).Move != nil {
			w.diskpark(0, "move dev --undo")
		}
		if w.Pass(time.Minute); made {
			w.wantOnly(before, zoneC)
		} else {
			w.wantOnly(before)
		}
		w.fill()
		w.diskpark(0, "start dev")
		w.wantInUse(oldVM)
	})
}

func TestAKilledUndoCarriesOn(t *testing.T) {
	atEachCall(t, func(w *world, kill func(string)) {
		w.parkDev("park")
		w.diskpark(0, "move dev --to "+zoneC)
		w.Do(w.Cloud.Stop(inC))
		kill("move dev --undo --zone " + zoneB)
		if w.Record(oldVM).Move != nil {
			w.diskpark(0, "move dev --undo")
		}
		w.fill()
		w.diskpark(0, "start dev")
		w.wantInUse(oldVM)
	})
}
