package fleet_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/app"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
)

const parkNow = "diskpark=park diskpark-after=now"

// world is a sandbox and an operator. No sweep runs, so what people do during a question leaves the record as it was.
type world struct {
	*sandboxtest.World
	fleet *fleet.Fleet
}

type silent struct{}

func (silent) Update(_, _ fleet.VM) {}
func (silent) Notice(string)        {}
func (silent) Close()               {}

func inWorld(t *testing.T, test func(world)) {
	t.Helper()
	sandboxtest.Run(t, func(w *sandboxtest.World) {
		f := &fleet.Fleet{User: sandbox.Operator, Observer: silent{}, Warn: t.Logf}
		env := map[string]string{"DISKPARK_PROJECT": sandbox.Project}
		w.Must(f.Connect(w.T.Context(), func(name string) string { return env[name] }, app.Parts{Transport: w.Cloud.Transport(sandbox.Operator), Store: w.Store}))
		test(world{w, f})
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}

// pick selects the named VM, or all.
func (w world) pick(name ...string) fleet.Selection {
	w.T.Helper()
	selected, err := w.fleet.Select(w.T.Context(), name, fleet.ToChange)
	w.Must(err)
	return selected
}

func (w world) wantErr(err, want error) {
	w.T.Helper()
	if w.Pass(20 * time.Minute); !errors.Is(err, want) {
		w.T.Errorf("the error is %v, want %v", err, want)
	}
}

// meanwhile is an operator who takes a minute to say yes, during which something happens.
func meanwhile[T any](w world, happen func()) func(T) error {
	return func(T) error {
		happen()
		w.Pass(time.Minute)
		return nil
	}
}

func agree[T any](T) error { return nil }

// released returns the snapshot that is left of a VM that has its disk back.
func (w world) released() simulator.Snapshot {
	w.AddVM("dev", parkNow, "data")
	w.Park("dev")
	_, err := w.fleet.Release(w.T.Context(), w.pick("dev"), agree)
	w.Must(err)
	w.Do(w.Cloud.Detach("dev", "data"))
	w.Pass(time.Minute)
	return w.Cloud.Snapshots()[0]
}

func TestDeleteSnapshotsActsOnWhatIsTrueAfterItsQuestion(t *testing.T) {
	tests := []struct {
		name   string
		happen func(world, simulator.Snapshot)
		want   error
	}{
		{"nothing changes", func(world, simulator.Snapshot) {}, nil},
		{"it becomes the only copy", func(w world, _ simulator.Snapshot) { w.Do(w.Cloud.DeleteDisk("data")) }, fleet.ErrChanged},
		{"another snapshot is recorded under its name", func(w world, s simulator.Snapshot) {
			w.Do(w.Cloud.DeleteSnapshot(s.Name))
			w.Cloud.AddSnapshot("data", simulator.Snapshot{Name: s.Name, Description: s.Description, Labels: s.Labels})
			_, err := w.fleet.Rebuild(w.T.Context(), w.pick(), agree)
			w.Must(err)
		}, fleet.ErrChanged},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			inWorld(t, func(w world) {
				snapshot := w.released()
				_, err := w.fleet.DeleteSnapshots(w.T.Context(), w.pick(), nil, meanwhile[[]fleet.Deletion](w, func() { tt.happen(w, snapshot) }))
				w.wantErr(err, tt.want)
				if _, kept := w.Cloud.Snapshot(snapshot.Name); kept != (tt.want != nil) {
					w.T.Errorf("the snapshot is kept: %t", kept)
				}
			})
		})
	}
}

func TestDeleteSnapshotsDoesNotHideALossThatCameDuringItsQuestion(t *testing.T) {
	inWorld(t, func(w world) {
		w.Cloud.Configure(func(o *simulator.Options) { o.RecycleBinDays = -1 })
		w.AddVM("dev", "diskpark=park diskpark-after=1h", "data")
		w.Do(w.Cloud.Stop("dev"))
		w.Pass(5 * time.Minute)
		name := w.Cloud.Snapshots()[0].Name
		_, err := w.fleet.DeleteSnapshots(w.T.Context(), w.pick("dev"), []string{name}, meanwhile[[]fleet.Deletion](w, func() {
			w.Do(w.Cloud.LabelVM("dev", "diskpark-after", "now"))
			w.Settle("dev", plan.Parked)
			w.Do(w.Cloud.DeleteSnapshot(name))
		}))
		w.wantErr(err, fleet.ErrChanged)
		w.Pass(10 * time.Minute)
		w.WantStatus("dev", plan.Attention, "is gone")
	})
}

func TestDeleteSnapshotsFailsIfAWorkerKeepsWhatHasBecomeTheOnlyCopy(t *testing.T) {
	inWorld(t, func(w world) {
		snapshot := w.released()
		w.Inject("compute.snapshots.delete", -1, simulator.Fault{Refuse: simulator.ErrUnavailable})
		time.AfterFunc(10*time.Second, func() { w.Begin(w.Cloud.DeleteDisk("data")) })
		_, err := w.fleet.DeleteSnapshots(w.T.Context(), w.pick(), nil, agree)
		w.wantErr(err, fleet.ErrChanged)
		w.Heal()
		w.Pass(2 * time.Hour)
		if _, kept := w.Cloud.Snapshot(snapshot.Name); !kept {
			w.T.Error("the only copy was deleted")
		}
	})
}

func TestAnOnlyCopyIsDeletedOnlyIfItIsNamedAndAgreed(t *testing.T) {
	inWorld(t, func(w world) {
		name, declined := w.released().Name, errors.New("no")
		w.Do(w.Cloud.DeleteDisk("data"))
		deleted, err := w.fleet.DeleteSnapshots(w.T.Context(), w.pick("dev"), nil, func(shown []fleet.Deletion) error {
			if !slices.Equal(shown[0].Withheld, []string{name}) {
				w.T.Errorf("withheld %v, want %s", shown[0].Withheld, name)
			}
			return nil
		})
		w.wantErr(err, nil)
		_, err = w.fleet.DeleteSnapshots(w.T.Context(), w.pick("dev"), []string{name}, func([]fleet.Deletion) error { return declined })
		if w.wantErr(err, declined); deleted != 0 || len(w.Cloud.Snapshots()) != 1 {
			w.T.Fatal("the only copy was deleted")
		}
		deleted, err = w.fleet.DeleteSnapshots(w.T.Context(), w.pick("dev"), []string{name}, agree)
		if w.wantErr(err, nil); deleted != 1 || len(w.Cloud.Snapshots()) != 0 {
			w.T.Error("the only copy was named and agreed, and is still there")
		}
	})
}

func TestRestoreReplacesOnlyTheDiskThatWasAgreed(t *testing.T) {
	for name, want := range map[string]error{"the same disk": nil, "another disk of its name": fleet.ErrChanged} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w world) {
				w.AddVM("dev", parkNow, "data")
				w.Park("dev")
				w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data"}))
				var inTheWay simulator.Disk
				_, err := w.fleet.Restore(w.T.Context(), fleet.RestoreOrder{Replace: true}, meanwhile[[]fleet.Replacement](w, func() {
					if want != nil {
						w.Do(w.Cloud.DeleteDisk("data"))
						w.Do(w.Cloud.CreateDisk(simulator.Disk{Name: "data"}))
					}
					inTheWay, _ = w.Cloud.Disk("data")
				}), w.pick("dev").VMs...)
				w.wantErr(err, want)
				if now, _ := w.Cloud.Disk("data"); (now.ID == inTheWay.ID) != (want != nil) {
					w.T.Errorf("the disk has ID %d, and had %d", now.ID, inTheWay.ID)
				}
			})
		})
	}
}

func TestRebuildStoresNothingThatWouldHaveAnotherEffect(t *testing.T) {
	inWorld(t, func(w world) {
		w.AddVM("dev", "diskpark=park diskpark-after=7d", "data")
		w.Do(w.Cloud.Stop("dev"))
		w.Settle("dev", plan.State(resource.Stopped))
		w.Must(w.App.Ledger.Delete(w.T.Context(), w.Preview("dev").Entry))
		_, err := w.fleet.Rebuild(w.T.Context(), w.pick(), meanwhile[[]fleet.VM](w, func() {
			w.Do(w.Cloud.Detach("dev", "data"))
			w.Do(w.Cloud.DeleteDisk("data"))
		}))
		if w.wantErr(err, fleet.ErrChanged); len(fleet.OffVM(w.Record("dev"))) > 0 {
			w.T.Error("a disk that was shown as attached is recorded as parked")
		}
	})
}

func TestReleasingAllFailsUnlessEveryVMIsOut(t *testing.T) {
	const far = "europe-west1-c"
	cut := func(w world) { w.Cloud.Configure(func(o *simulator.Options) { o.UnreachableZones = []string{far} }) }
	nothing := func(world) {}
	tests := []struct {
		name           string
		before, during func(world)
		says           string
	}{
		{"a zone does not answer", func(w world) { w.AddVM(far+"/other", parkNow); cut(w) }, nothing, far + " did not answer"},
		{"a zone answers too late to be shown", cut, func(w world) { w.Cloud.Configure(func(o *simulator.Options) { o.UnreachableZones = nil }) }, far + " did not answer"},
		{"a zone stops answering", nothing, cut, far + " did not answer"},
		{"a VM joins", nothing, func(w world) { w.AddVM(far+"/other", parkNow) }, "VM other has been given a diskpark label"},
		{"a VM is made anew", func(w world) { w.AddVM(far+"/other", parkNow) }, func(w world) {
			w.Do(w.Cloud.DeleteVM(far + "/other"))
			w.AddVM(far+"/other", parkNow)
		}, "1 of 2 VMs are not released"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			inWorld(t, func(w world) {
				w.AddVM("dev", parkNow, "data")
				w.Park("dev")
				tt.before(w)
				released, err := w.fleet.Release(w.T.Context(), w.pick(), meanwhile[[]fleet.VM](w, func() { tt.during(w) }))
				if err == nil || !strings.Contains(err.Error(), tt.says) {
					w.T.Errorf("the error is %v, want %q", err, tt.says)
				}
				if len(released) != 1 || !w.Exists("data") {
					w.T.Errorf("%d VMs were released, want the one that could be, with its disk", len(released))
				}
				if other, exists := w.Cloud.VM(far + "/other"); exists && other.Labels["diskpark"] == "" {
					w.T.Error("a VM that was not shown has lost its label")
				}
			})
		})
	}
}

func TestNoOrderRestsOnARecordThatWasLostDuringTheQuestion(t *testing.T) {
	inWorld(t, func(w world) {
		w.released()
		_, err := w.fleet.DeleteSnapshots(w.T.Context(), w.pick("dev"), nil, meanwhile[[]fleet.Deletion](w, func() {
			w.Must(w.App.Ledger.Delete(w.T.Context(), w.Preview("dev").Entry))
		}))
		if err == nil {
			w.T.Fatal("the order was taken")
		}
		if _, next := fleet.Diagnose(err); next.Action != advice.RebuildLedger {
			w.T.Errorf("%v: the next step is %q, want a rebuild", err, next)
		}
	})
}
