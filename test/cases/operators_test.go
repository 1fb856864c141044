package cases_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/orders"
	"github.com/diskpark/diskpark/internal/reconcile"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/config"
	"github.com/diskpark/diskpark/shared/request"
)

func wantNoWrites(w *world) {
	w.T.Helper()
	if n := w.Cloud.Calls().Writes(); n != 0 {
		w.T.Errorf("diskpark made %d writes to Compute Engine, want none", n)
	}
}

func TestD2ADiskChangedDuringTheWaitComesBackAsItLastWas(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=park diskpark-after=30m", "data")
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(29 * time.Minute)
		w.Do(w.Cloud.Resize("data", 250))
		w.Do(w.Cloud.LabelDisk("data", "team", "ml"))
		w.Pass(time.Hour)
		wantDisk(w, "data", false)
		w.Start("dev")
		if disk, _ := w.Cloud.Disk("data"); disk.SizeGB != 250 || disk.Labels["team"] != "ml" {
			t.Errorf("the disk came back with %d GB and labels %v", disk.SizeGB, disk.Labels)
		}
	})
}

func TestD3RemovingOrLoweringTheLabelBringsTheDisksBack(t *testing.T) {
	for name, value := range map[string]string{"removed": "", "lowered": "snapshot"} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				parkedVM(w, "")
				w.Do(w.Cloud.LabelVM("dev", "diskpark", value))
				w.Pass(20 * time.Minute)
				wantPower(w, "dev", "TERMINATED")
				w.Do(w.Cloud.Start("dev"))
				w.WantFiles("dev", "data", "file-1")
				wantSent(w, deleteDisk, 1)
			})
		})
	}
}

func TestD5ARequestForAVMThatWasNotGivenDoesNothing(t *testing.T) {
	tests := map[string]struct{ body, event, why string }{
		"no label":          {`{"instance": "plain", "zone": "europe-west1-b"}`, "request", "no diskpark label"},
		"no such VM":        {`{"instance": "nobody", "zone": "europe-west1-b"}`, "request", "no such VM"},
		"unwatched project": {`{"instance": "dev", "zone": "europe-west1-b", "project": "other"}`, "ignored", "not watched"},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				w.AddVM("plain", "", "plain-data")
				w.AddVM("other/europe-west1-b/dev", parkNow)
				w.Cloud.Publish("demo", request.StopTopic, []byte(tt.body), nil)
				w.Pass(20 * time.Minute)
				wantNoWrites(w)
				if said := w.Logged(tt.event); len(said) != 1 || !strings.Contains(said[0].Message+said[0].Detail, tt.why) {
					t.Errorf("the log says %+v, want %q once", said, tt.why)
				}
				if w.Preview("plain").Entry.Exists() {
					t.Error("a record was made for a VM with no label")
				}
			})
		})
	}
}

func TestAWatchedProjectsVMsAreParkedAndStartedToo(t *testing.T) {
	run(t, func(w *world) {
		const vm, disk = "other/europe-west1-b/dev", "other/europe-west1-b/data"
		w.AddVM(vm, parkNow+" diskpark-schedule=office", "data")
		w.Put(vm, "data", "file-1")
		w.Do(w.Cloud.Stop(vm))
		w.Until("the disk is gone", func() bool { return !w.Exists(disk) })
		waysToStart["schedule"](w)
		w.Pass(5 * time.Minute)
		w.WantFiles(vm, "data", "file-1")
	}, func(o *sandbox.Options) { o.SweepEvery, o.Env = 0, map[string]string{"DISKPARK_WATCH": "other"} })
}

func TestD6AnUnreachableZonesVMsAreNotTakenForDeleted(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Pass(10 * time.Minute)
		before := w.Preview("dev").Entry
		w.Cloud.Configure(func(o *simulator.Options) { o.UnreachableZones = []string{sandbox.Zone} })
		w.Pass(time.Hour)
		beat, err := w.App.Ledger.Heartbeat(w.T.Context())
		if err != nil || len(beat.Unreachable) != 1 || beat.Unreachable[0] != sandbox.Zone {
			t.Errorf("heartbeat = %+v, %v; want it to name the zone", beat, err)
		}
		w.Cloud.Configure(func(o *simulator.Options) { o.UnreachableZones = nil })
		if !w.Preview("dev").Entry.Same(before) || len(w.Logged("attention")) > 0 {
			t.Errorf("the record changed, or there were alerts: %v", w.Logged("attention"))
		}
	})
}

func TestRetentionKeepsWhatTheLabelsAsk(t *testing.T) {
	for labels, want := range map[string]int{parkNow: 1, parkNow + " diskpark-keep=4": 4, "diskpark=snapshot": 2 * 3} {
		t.Run(labels, func(t *testing.T) {
			run(t, func(w *world) {
				w.AddVM("dev", labels, "data")
				theirs := w.Cloud.AddSnapshot("data", simulator.Snapshot{Name: "theirs", Labels: sandboxtest.Labels("diskpark-vm=dev")})
				for range 5 {
					w.Do(w.Cloud.Stop("dev"))
					w.Pass(15 * time.Minute)
					w.Start("dev")
				}
				wantSnapshots(w, want+1)
				if _, kept := w.Cloud.Snapshot(theirs.Name); !kept {
					t.Error("someone else's snapshot was pruned")
				}
			})
		})
	}
}

func TestDiskLabelsOverrideTheVMs(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "parked", "skipped", "kept")
		w.Do(w.Cloud.LabelDisk("skipped", "diskpark", "skip"))
		w.Do(w.Cloud.LabelDisk("kept", "diskpark", "snapshot"))
		w.Park("dev")
		wantSnapshots(w, 2)
		for disk, exists := range map[string]bool{"dev": true, "parked": false, "skipped": true, "kept": true} {
			wantDisk(w, disk, exists)
		}
	})
}

func TestWithDeletesOffSnapshotsAndRestoresGoOn(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		redeploy(w, func(c *config.Config) { c.Delete = false })
		w.Cloud.ResetCalls()
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
		w.Do(w.Cloud.Stop("dev"))
		w.Settle("dev", stopped)
		w.WantStatus("dev", stopped, "DISKPARK_DELETE")
		wantSnapshots(w, 2)
		wantSent(w, detachDisk, 0)
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}

func TestAnUnreadableLabelIsNamedAndStopsDeletes(t *testing.T) {
	for label, allowed := range map[string]string{
		"diskpark=prak":        "snapshot, park or park-all",
		"diskpark-after=soon":  "30m, 12h or 7d",
		"diskpark-keep=101":    "0 to 100",
		"diskpark-restart=yes": "never",
		"diskpark-aftr=7d":     "diskpark-after",
	} {
		t.Run(label, func(t *testing.T) {
			run(t, func(w *world) {
				w.AddVM("dev", parkNow+" "+label, "data")
				w.Do(w.Cloud.Stop("dev"))
				w.Pass(2 * time.Hour)
				w.WantStatus("dev", plan.Attention, label, allowed)
				wantSent(w, detachDisk, 0)
				if len(w.Cloud.Snapshots()) == 0 {
					t.Error("no snapshot was taken")
				}
			})
		})
	}
}

func TestAMadeUpLabelOnADiskIsNamedOnceAndKeepsThatDisk(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark-after=now", "data", "logs")
		w.Do(w.Cloud.LabelDisk("data", "diskpark-skip", "true"))
		w.Do(w.Cloud.LabelDisk("logs", "diskpark-after", "7d"))
		w.Do(w.Cloud.Stop("dev"))
		w.Do(w.Cloud.LabelVM("dev", "diskpark", "park"))
		w.Pass(2 * time.Hour)
		w.WantStatus("dev", plan.Attention, "on disk data", "diskpark-skip=true", "skip, snapshot or handed-over")
		if !w.Exists("data") || w.Exists("logs") {
			t.Errorf("data exists = %v, logs exists = %v", w.Exists("data"), w.Exists("logs"))
		}
		w.Request(request.StartTopic, "dev")
		w.Pass(time.Hour)
		if alerts := w.Logged("attention"); len(alerts) != 1 || w.Power("dev") != "RUNNING" {
			t.Errorf("the VM is %s after the alerts %v, want one", w.Power("dev"), alerts)
		}
		w.Do(w.Cloud.LabelDisk("data", "diskpark-skip", ""))
		w.Park("dev")
	})
}

func TestAnEventThatCanNeverSucceedIsLoggedOnceAndAcknowledged(t *testing.T) {
	audit := func(service, resource string) string {
		return `{"protoPayload": {"serviceName": "` + service + `", "methodName": "v1.compute.instances.stop", "resourceName": "` + resource + `"}}`
	}
	for cause, body := range map[string]string{
		"JSON":    "<html>",
		"storage": audit("storage.googleapis.com", "projects/_/buckets/b"),
		"VM":      audit("compute.googleapis.com", "projects/demo/global/networks/n"),
		"512":     `{"padding": "` + strings.Repeat("x", 512<<10) + `"}`,
	} {
		t.Run(cause, func(t *testing.T) {
			run(t, func(w *world) {
				r, err := http.NewRequestWithContext(w.T.Context(), http.MethodPost, "http://sandbox/onstop", strings.NewReader(body))
				w.Must(err)
				r.Header = http.Header{
					"Ce-Id": {"1"}, "Ce-Source": {"//test"}, "Ce-Specversion": {"1.0"},
					"Ce-Type": {"google.cloud.audit.log.v1.written"}, "Content-Type": {"application/json"},
				}
				w.Must(w.Deliver(r))
				if said := w.Logged("dropped"); len(said) != 1 || !strings.Contains(said[0].Cause, cause) {
					t.Errorf("the log says %+v, want one entry that mentions %s", said, cause)
				}
				if calls := w.Cloud.Calls().By(sandbox.Worker); len(calls) > 0 {
					t.Errorf("diskpark made calls: %v", calls)
				}
			})
		})
	}
}

func TestARecordFromANewerReleaseIsRefusedAndNeverOverwritten(t *testing.T) {
	run(t, func(w *world) {
		key := "vms/" + sandboxtest.Ref("dev").String()
		version, err := w.Store.Put(w.T.Context(), key, []byte(`{"format": 999, "disks": "of another shape"}`), "")
		w.Must(err)
		w.AddVM("dev", parkNow, "data")
		w.Do(w.Cloud.Stop("dev"))
		w.Request(request.StartTopic, "dev")
		w.Pass(20 * time.Minute)
		wantNoWrites(w)
		if doc, err := w.Store.Get(w.T.Context(), key); err != nil || doc.Version != version {
			t.Errorf("the record was rewritten: %s, %v", doc.Data, err)
		}
		if said := w.Logged("attention"); len(said) == 0 || !strings.Contains(said[0].Reason, "newer release") {
			t.Errorf("alerts = %+v", said)
		}
	})
}

func TestACycleStaysWithinItsCalls(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "")
		w.Start("dev")
		w.Pass(time.Minute)
		w.Cloud.ResetCalls()
		w.Park("dev")
		w.Start("dev")
		w.Pass(time.Minute)
		if calls := w.Cloud.Calls(); calls.Writes() != 9 || calls.Reads() > 50 {
			t.Errorf("a cycle took %d writes and %d reads, want 9 and at most 50: %v", calls.Writes(), calls.Reads(), calls)
		}
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}

func TestARequestToStopAVMWithLocalSSDIsDeclined(t *testing.T) {
	run(t, func(w *world) {
		w.Cloud.AddVM(simulator.VMSpec{Name: "dev", Labels: map[string]string{"diskpark": "park"}, LocalSSDs: 1})
		w.Pass(time.Second)
		w.Request(request.StopTopic, "dev")
		w.Pass(time.Minute)
		wantSent(w, stopVM, 0)
		if q := w.Record("dev").Request; q.Outcome != record.Declined || !strings.Contains(q.Reason, "Local SSD") {
			t.Errorf("the request ended as %q (%s), want it declined for the Local SSD", q.Outcome, q.Reason)
		}
	})
}

func TestThePlanSaysWhetherAWorkerWouldDetachOrSnapshotAgain(t *testing.T) {
	for name, tt := range map[string]struct {
		retention time.Duration
		denied    bool
		want      string
	}{
		"the stop is still listed":     {retention: 24 * time.Hour, want: `"action": "detach"`},
		"its operation has expired":    {retention: time.Hour, want: `"action": "snapshot"`},
		"the operator may not list it": {time.Hour, true, "it is snapshotted again first if"},
	} {
		t.Run(name, func(t *testing.T) {
			r := &reader{installation: sandbox.Project}
			run(t, func(w *world) {
				r.world, r.transport = w, w.Cloud.Transport(sandbox.Operator)
				w.AddVM("dev", "diskpark=park diskpark-after=2h", "data")
				w.Do(w.Cloud.Stop("dev"))
				if w.Pass(3 * time.Hour); tt.denied {
					w.Cloud.Revoke(sandbox.Operator, sandbox.Project, "compute.zoneOperations.list")
				}
				r.sees(r.diskpark(0, "plan dev --json"), tt.want)
				r.sees(r.diskpark(0, "plan --json"), tt.want)
			}, func(o *sandbox.Options) { o.SweepEvery, o.Cloud.OperationRetention = 0, tt.retention })
		})
	}
}

func TestARunThatNoWorkerHasSeenCancelsAReplacement(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", "diskpark=snapshot diskpark-keep=2", "data")
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(10 * time.Minute)
		w.LoseEvents(true)
		ordered, err := orders.Restore(w.Preview("dev").Input, orders.RestoreOrder{From: []string{w.Cloud.Snapshots()[0].Name}, Replace: true})
		w.Must(err)
		overwrite(w, ordered)
		w.Do(w.Cloud.Start("dev"))
		w.Put("dev", "data", "file-2")
		w.Do(w.Cloud.Stop("dev"))
		runWorker(w, reconcile.Trigger{VM: ordered.VM})
		w.Pass(10 * time.Minute)
		w.Do(w.Cloud.Start("dev"))
		w.WantFiles("dev", "data", "file-2")
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}

func TestAnOrphansNewestSnapshotIsKeptAfterAnOperatorChoosesAnOlderOne(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "diskpark-keep=2")
		older := w.Cloud.Snapshots()[0].Name
		w.Start("dev")
		w.Do(w.Cloud.LabelVM("dev", "diskpark", "snapshot"))
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(10 * time.Minute)
		w.Do(w.Cloud.Detach("dev", "data"))
		w.Do(w.Cloud.LabelVM("dev", "diskpark-keep", "1"))
		w.Pass(10 * time.Minute)
		w.Must(order(w, orders.RestoreOrder{From: []string{older}}))
		w.Pass(time.Minute)
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		w.Start("dev")
		w.Pass(10 * time.Minute)
		wantSent(w, deleteSnapshot, 0)
	})
}

func TestABadLabelOnADiskAlsoKeepsTheSnapshotsThatADeletedVMTookOfIt(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow, "data")
		w.Inject(createSnapshot, 1, simulator.Fault{LeaveFailed: true})
		w.Do(w.Cloud.Stop("dev"))
		w.Until("the snapshot is under way", func() bool { return w.Sent(createSnapshot) > 0 })
		w.Inject(deleteSnapshot, -1, simulator.Fault{Refuse: simulator.ErrTooManyRequests})
		w.Do(w.Cloud.DeleteVM("dev"))
		w.AddVM("dev", parkNow)
		w.Do(w.Cloud.Attach("dev", simulator.AttachedDisk{Source: "data", DeviceName: "data"}))
		w.Do(w.Cloud.LabelDisk("data", "diskpark", "keep"))
		w.Pass(10 * time.Minute)
		w.Heal()
		w.Pass(2 * time.Hour)
		wantSnapshots(w, 1)

		w.Do(w.Cloud.LabelDisk("data", "diskpark", "snapshot"))
		w.Pass(2 * time.Hour)
		wantSnapshots(w, 0)
	})
}
