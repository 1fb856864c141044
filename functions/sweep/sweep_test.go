package sweep_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/logging"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// unlistable is a ledger whose records cannot be listed.
type unlistable struct{ store.Store }

func (unlistable) Each(context.Context, string, func(store.Document) error) error {
	return errors.New("unavailable")
}

func byHand(o *sandbox.Options) { o.SweepEvery = 0 }

func TestOnlyAWholeSweepHasAHeartbeat(t *testing.T) {
	tests := []struct {
		name  string
		spoil func(*sandbox.Options)
		whole bool
	}{
		{"all is read", func(*sandbox.Options) {}, true},
		{"the VMs cannot be listed", func(o *sandbox.Options) {
			o.Cloud.Fault = func(call simulator.Call) (fault simulator.Fault) {
				if call.Method == "compute.instances.aggregatedList" {
					fault.Refuse = simulator.ErrForbidden
				}
				return fault
			}
		}, false},
		{"the records cannot be listed", func(o *sandbox.Options) { o.Store = unlistable{o.Store} }, false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			sandboxtest.Run(t, func(w *sandboxtest.World) {
				_ = w.Sweep(w.T.Context()) // The log and the heartbeat are what the alert and the status go by.
				w.Pass(time.Minute)
				beat, err := w.App.Ledger.Heartbeat(w.T.Context())
				w.Must(err)
				if beats, logged := !beat.At.IsZero(), len(w.Logged("swept")) > 0; beats != tt.whole || logged != tt.whole {
					w.T.Errorf("there is a heartbeat: %t; a success is logged: %t", beats, logged)
				}
			}, byHand, tt.spoil)
		})
	}
}

func TestASweepCountsTheVMsThatNeedAttention(t *testing.T) {
	var log bytes.Buffer
	sandboxtest.Run(t, func(w *sandboxtest.World) {
		w.AddVM("fine", "diskpark=park", "one")
		w.AddVM("misspelt", "diskpark=prak", "two")
		for range 2 {
			w.Must(w.Sweep(w.T.Context()))
			w.Pass(time.Minute)
		}
	}, byHand, func(o *sandbox.Options) { o.Log = logging.New(&log) })
	if !strings.Contains(log.String(), `"attention":1`) {
		t.Errorf("no sweep counts one VM:\n%s", &log)
	}
}

func TestAKeptDiskIsInspectedAgainEachHour(t *testing.T) {
	sandboxtest.Run(t, func(w *sandboxtest.World) {
		w.AddVM("dev", "diskpark=park diskpark-after=now", "data")
		account := simulator.DefaultServiceAccount(sandbox.Project)
		w.Cloud.Revoke(sandbox.Worker, account, simulator.ActAs)
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(20 * time.Minute)
		w.Cloud.Grant(sandbox.Worker, account, simulator.ActAs)
		if w.Pass(30 * time.Minute); !w.Exists("data") {
			w.T.Fatal("the disk was not kept until the hour")
		}
		if w.Pass(30 * time.Minute); w.Exists("data") {
			w.T.Error("the disk is still kept")
		}
	})
}

func TestAnUnlabelledVMIsLeftOutThoughAParkedVMInAnotherZoneHasItsName(t *testing.T) {
	sandboxtest.Run(t, func(w *sandboxtest.World) {
		w.AddVM("dev", "diskpark=park diskpark-after=now", "data")
		w.Park("dev")
		w.Cloud.AddVM(simulator.VMSpec{Name: "projects/" + sandbox.Project + "/zones/europe-west1-c/instances/dev"})
		w.Pass(30 * time.Minute)
		beat, err := w.App.Ledger.Heartbeat(w.T.Context())
		if w.Must(err); beat.VMs != 1 || beat.Checks != 0 {
			w.T.Errorf("the sweep counts %d VMs and sends %d checks, want 1 and 0", beat.VMs, beat.Checks)
		}
	})
}
