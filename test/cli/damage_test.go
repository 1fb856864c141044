package cli_test

import (
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/firestore"

	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/logging"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/internal/rig/testenv"
	"github.com/diskpark/diskpark/shared/request"
)

const (
	devKey       = "vms/" + sandbox.Project + "/" + sandbox.Zone + "/dev"
	heartbeatKey = "meta/heartbeat"
)

// damages are the ways to spoil a document of one store, by name.
type damages map[string]func(key string) error

// storedName is a key's path in a directory or in Firestore.
func storedName(key string) string {
	collection, id, _ := strings.Cut(key, "/")
	return collection + "/" + strings.ReplaceAll(id, "/", ".~")
}

func overwrite(t *testing.T, s store.Store, key string, data []byte) error {
	doc, err := s.Get(t.Context(), key)
	if err == nil {
		_, err = s.Put(t.Context(), key, data, doc.Version)
	}
	return err
}

var stores = map[string]func(*testing.T) (store.Store, damages, error){
	"memory": func(*testing.T) (store.Store, damages, error) { return store.NewMemory(), damages{}, nil },
	"directory": func(t *testing.T) (store.Store, damages, error) {
		dir := t.TempDir()
		truncate := func(size int64) func(string) error {
			return func(key string) error { return os.Truncate(filepath.Join(dir, storedName(key)+".json"), size) }
		}
		s, err := store.OpenDir(dir)
		return s, damages{"empty": truncate(0), "truncated": truncate(80)}, err
	},
	"Firestore": func(t *testing.T) (store.Store, damages, error) {
		t.Setenv("FIRESTORE_EMULATOR_HOST", testenv.Firestore(t))
		database := "db-" + strings.ToLower(rand.Text())
		client, err := firestore.NewClientWithDatabase(t.Context(), sandbox.Project, database)
		if err != nil {
			return nil, nil, err
		}
		t.Cleanup(func() { _ = client.Close() })
		set := func(field string, value any) func(string) error {
			return func(key string) error {
				_, err := client.Doc(storedName(key)).Set(t.Context(), map[string]any{field: value})
				return err
			}
		}
		s, err := store.OpenFirestore(t.Context(), sandbox.Project, database)
		return s, damages{"empty": set("json", ""), "truncated": set("json", `{"format":1,"vm"`), "no json field": set("nonce", "x"), "a number": set("json", 7)}, err
	},
}

// lent is a store that outlives each command.
type lent struct{ store.Store }

func (lent) Close() error { return nil }

// onEveryStore runs in real time, which Firestore's emulator needs, once for each kind of damage.
func onEveryStore(t *testing.T, spoilt string, test func(w world, damage func(key string) error)) {
	for name, open := range stores {
		t.Run(name, func(t *testing.T) {
			s, kinds, err := open(t)
			w := world{&sandboxtest.World{T: t, Store: lent{s}}, operatorsEnv(t)}
			w.Must(err)
			defer s.Close()
			kinds[spoilt] = func(key string) error { return overwrite(t, s, key, []byte(spoilt)) }
			w.Sandbox, err = sandbox.Start(t.Context(), sandbox.Options{Store: s, NoEvents: true, Log: logging.New(w), Env: map[string]string{"DISKPARK_WATCH": "other"}}, "")
			w.Must(err)
			defer w.Stop()
			for _, vm := range []string{"dev", "other/" + sandbox.Zone + "/web"} {
				w.Cloud.AddVM(simulator.VMSpec{Name: vm, Labels: sandboxtest.Labels(parkNow), Data: []simulator.Disk{{Name: "data"}}})
			}
			w.sweepToTheEnd()
			w.mustRun("stop", "web")
			for _, kind := range slices.Sorted(maps.Keys(kinds)) {
				t.Log("damage:", kind)
				test(w, kinds[kind])
			}
		})
	}
}

func (w world) eventually(what string, holds func() bool) {
	w.T.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(end) {
			w.T.Fatalf("after %v, still waiting until %s", patience, what)
		}
	}
}

func (w world) sweepToTheEnd() {
	w.T.Helper()
	time.Sleep(2 * time.Millisecond) // Times are in milliseconds.
	began := time.Now().Truncate(time.Millisecond)
	w.sweep()
	w.eventually("the sweep's heartbeat is stored", func() bool {
		beat, _ := w.App.Ledger.Heartbeat(w.T.Context())
		return !beat.At.Before(began)
	})
}

func TestDamageToARecordStaysWithItsVM(t *testing.T) {
	const web = "other/" + sandbox.Zone + "/web"
	onEveryStore(t, `{"format":1,"disks":[null]}`, func(w world, damage func(string) error) {
		ctx := w.T.Context()
		w.mustRun("stop", "dev")
		w.Must(damage(devKey))
		damaged, err := w.Store.Get(ctx, devKey)
		w.Must(err)

		// Only the sweep can notice this start, and it comes to web after dev.
		w.Do(w.Cloud.LabelVM(web, "diskpark-restart", "never"))
		w.Do(w.Cloud.Start(web))
		w.sweepToTheEnd()
		w.eventually("web has its disk", func() bool { vm, _ := w.Cloud.VM(web); return len(vm.Disks) == 2 })
		w.want(0, "stop web", "web is parked")

		w.want(0, "status", "2 VMs: 1 in need of attention, 1 parked", "Next: delete the VM's document")
		w.want(3, "status dev --check", "attention", "cannot be read", "only copy", "gcloud compute disks create data", "attach-disk dev")
		w.want(0, "status dev --json", `"code": "record-unreadable"`, `"action": "delete-record"`, "gcloud compute disks create data")
		for _, command := range []string{"start dev", "restore dev", "release dev", "delete-snapshots -q", "doctor --rebuild-ledger -q"} {
			w.want(1, command, "cannot be read", "Next: delete the VM's document")
		}
		alerts := len(w.Logged("attention"))
		w.Request(request.StartTopic, "dev")
		w.eventually("a worker raises the alert", func() bool { return len(w.Logged("attention")) > alerts })
		if now, err := w.Store.Get(ctx, devKey); err != nil || now.Version != damaged.Version || w.Exists("data") {
			w.T.Fatalf("the damaged record was overwritten or acted on: %s, %v", now.Data, err)
		}

		// The advice works.
		w.Must(w.Store.Delete(ctx, devKey, damaged.Version))
		w.want(0, "doctor --rebuild-ledger -q", "the disk will be restored from this snapshot")
		w.want(0, "start dev", "dev is running, with its disks")
	})
}

func TestADamagedHeartbeatHidesNoVMAndIsReplaced(t *testing.T) {
	onEveryStore(t, `{"format":1,"at":"noon"}`, func(w world, damage func(string) error) {
		w.Must(damage(heartbeatKey))
		w.want(0, "status", "web", "1 parked", "(its heartbeat) cannot be read")
		w.want(3, "status --check --json", `"code": "heartbeat-damaged"`)
		w.want(1, "doctor", "the next sweep will replace it")
		w.want(0, "start web")
		w.want(0, "stop web")
		w.sweepToTheEnd()
		w.want(0, "status --check")
	})
}

// nulled returns the value once for each part of it, with that part null.
func nulled(value any) []any {
	variants := []any{nil}
	switch whole := value.(type) {
	case map[string]any:
		for key, part := range whole {
			for _, variant := range nulled(part) {
				changed := maps.Clone(whole)
				changed[key], variants = variant, append(variants, changed)
			}
		}
	case []any:
		for i, part := range whole {
			for _, variant := range nulled(part) {
				changed := slices.Clone(whole)
				changed[i], variants = variant, append(variants, changed)
			}
		}
	}
	return variants
}

func TestStatusSurvivesTheLossOfAnyPartOfARecord(t *testing.T) {
	inWorld(t, func(w world) {
		w.parkedDev("")
		w.Inject("compute.disks.insert", 1, simulator.Fault{Fail: simulator.ErrNoCapacity})
		w.Request(request.StartTopic, "dev")
		w.Until("a restore has failed, and another is under way", func() bool {
			disk := w.Record("dev").Disks[0]
			return len(disk.Failures) > 0 && len(disk.Intents) > 0
		})
		doc, err := w.Store.Get(w.T.Context(), devKey)
		w.Must(err)
		var whole any
		w.Must(json.Unmarshal(doc.Data, &whole))
		w.Store = store.NewMemory() // The workers keep theirs.
		for _, variant := range nulled(whole) {
			data, err := json.Marshal(variant)
			w.Must(err)
			w.Must(overwrite(w.T, w.Store, devKey, data))
			w.want(0, "status dev", "State:")
			w.want(0, "status", "1 VM")
		}
	}, func(o *sandbox.Options) { o.SweepEvery = 0 })
}
