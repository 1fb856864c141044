package fleet_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// flaky is a store whose first listeners break.
type flaky struct {
	store.Store
	breaks, opened int
}

func (f *flaky) Watch(ctx context.Context, keys []string, visit func([]store.Document) error) error {
	if f.opened++; f.opened <= f.breaks {
		return errors.New("the stream broke")
	}
	return f.Store.Watch(ctx, keys, visit)
}

func (w world) start(typed string) error {
	w.T.Helper()
	selected, err := w.fleet.Select(w.T.Context(), []string{typed}, fleet.ToRequest)
	w.Must(err)
	_, err = w.fleet.SetPower(w.T.Context(), resource.Start, selected.VMs...)
	return err
}

func (w world) wantWords(err error, words string) {
	w.T.Helper()
	if (err == nil) != (words == "") || err != nil && !strings.Contains(err.Error(), words) {
		w.T.Errorf("the error is %v, want %q", err, words)
	}
}

func TestOneListenerServesEveryVMAndIsOpenedAgainIfItBreaks(t *testing.T) {
	for _, tt := range []struct {
		breaks, opened int
		says           string
	}{{0, 1, ""}, {4, 5, ""}, {5, 5, "2 of 2 VMs are not started"}} {
		inWorld(t, func(w world) {
			for _, vm := range []string{"one", "two"} {
				w.AddVM(vm, parkNow+" env=dev", vm+"-data")
				w.Park(vm)
			}
			s := &flaky{Store: w.Store, breaks: tt.breaks}
			w.fleet.Ledger = ledger.New(s)
			w.wantWords(w.start("env=dev"), tt.says)
			if running := w.Power("one") == "RUNNING" && w.Power("two") == "RUNNING"; s.opened != tt.opened || running != (tt.says == "") {
				t.Errorf("with %d breaks, %d listeners were opened and the VMs run: %t", tt.breaks, s.opened, running)
			}
		})
	}
}

func TestAStartIsSentWithoutTheLedger(t *testing.T) {
	inWorld(t, func(w world) {
		w.AddVM("dev", parkNow, "data")
		w.Park("dev")
		w.fleet.Ledger, w.fleet.LedgerErr = ledger.New(store.NewMemory()), errors.New("the ledger refused you")
		w.wantWords(w.start("dev"), "was sent, but its progress cannot be shown: the ledger refused you")
		w.Until("the VM runs", func() bool { return w.Power("dev") == "RUNNING" })
	})
}

func TestARequestWaitsForAsLongAsTheFunctionsAreBusyWithOtherVMs(t *testing.T) {
	for busy, says := range map[time.Duration]string{10 * time.Minute: "", 2 * time.Minute: "no worker has begun"} {
		inWorld(t, func(w world) {
			w.AddVM("dev", parkNow, "data")
			w.Park("dev")
			_, err := w.App.Ledger.Update(w.T.Context(), sandboxtest.Ref("other"), func(r *record.Record) error {
				r.Lease = record.Lease{Holder: "a worker", Until: time.Now().Add(busy)}
				return nil
			})
			w.Must(err)
			w.Cloud.Configure(func(o *simulator.Options) {
				deliver := o.OnPublish
				o.OnPublish = func(m simulator.Message) { time.AfterFunc(5*time.Minute, func() { deliver(m) }) }
			})
			w.wantWords(w.start("dev"), says)
			w.Until("the VM runs", func() bool { return w.Power("dev") == "RUNNING" })
		})
	}
}

func TestAStaleListNeitherFailsNorEndsTheWorkOnManyVMs(t *testing.T) {
	inWorld(t, func(w world) {
		const vms = "abcdefghijkl"
		for vm := range strings.SplitSeq(vms, "") {
			w.AddVM(vm, parkNow, vm+"-data")
			w.Park(vm)
		}
		all := w.pick()
		w.Cloud.Configure(func(o *simulator.Options) { o.ListLag = 10 * time.Minute })
		released, err := w.fleet.Release(w.T.Context(), all, agree)
		if err != nil || len(released) != len(vms) || len(w.Cloud.Disks()) != 2*len(vms) {
			t.Errorf("%d VMs are released and %d disks exist, with the error %v", len(released), len(w.Cloud.Disks()), err)
		}
	})
}
