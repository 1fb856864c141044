package cli_test

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/record"
)

const upgradeFirst = "upgrade the installation first"

// storeHeartbeat stores a heartbeat of that age. With no more fields, it is the first release's.
func (w world) storeHeartbeat(age time.Duration, more string) {
	at := time.Now().Add(-age).Format(time.RFC3339)
	w.Must(overwrite(w.T, w.Store, heartbeatKey, fmt.Appendf(nil, `{"format": 1, "at": %q, "projects": ["demo"], "delete": true%s}`, at, more)))
}

func (w world) ledgerVersions() map[string]store.Version {
	versions := map[string]store.Version{}
	for _, collection := range []string{"vms", "meta", "names", "savings"} {
		w.Must(w.Store.Each(w.T.Context(), collection, func(doc store.Document) error { versions[doc.Key] = doc.Version; return nil }))
	}
	return versions
}

func TestAnOlderInstallationIsSentNothingThatItWouldNotUnderstand(t *testing.T) {
	inWorld(t, func(w world) {
		for vm, labels := range map[string]string{"dev": parkNow, "twin": parkNow, "waiting": "diskpark=park diskpark-after=7d"} {
			w.addVM(vm, labels, "pd-ssd", 100)
			w.mustRun("stop", vm)
		}
		w.addVM("plain", "", "pd-ssd", 100)
		w.Pass(time.Minute)
		w.storeHeartbeat(0, "")

		before := w.ledgerVersions()
		w.Cloud.ResetCalls()
		// Without --quiet, a command that asked its question first would fail for want of an answer.
		for _, command := range []string{
			"pause", "restore dev", "verify dev", "verify diskpark-after=now --quiet", "park waiting", "release dev", "release --all --quiet",
			"delete-snapshots dev", "move dev --to any", "doctor --rebuild-ledger", "snooze dev --until 4h", "enroll plain --labels diskpark-storage=archive",
		} {
			if output, code := w.diskpark(strings.Fields(command)...); code != 1 || strings.Count(output, upgradeFirst) != 1 {
				w.T.Errorf("diskpark %s exited with %d, and should say once to upgrade:\n%s", command, code, output)
			}
		}
		for call := range w.Cloud.Calls() {
			if call.Write {
				w.T.Errorf("a refused command called %s", call.Method)
			}
		}
		if !maps.Equal(before, w.ledgerVersions()) {
			w.T.Error("a refused command wrote to the ledger")
		}

		w.want(1, "pause", "NOT paused", "delete_disks")
		w.want(1, "doctor", "the installation runs the first release", upgradeFirst, "1 check failed")
		for _, command := range []string{
			"status --check", "history dev", "plan", "savings", "schedules", "resume", "start dev", "stop dev", "snooze dev --cancel",
			"enroll plain --quiet --labels diskpark-after=12h",
		} {
			w.want(0, command)
		}

		w.sweep()
		w.Pass(time.Second)
		w.want(0, "doctor", "both use record format")
		w.want(0, "release --all --quiet")
	}, withoutEvents)
}

func TestWithoutARecentHeartbeatTheRecordsShowTheInstalledRelease(t *testing.T) {
	firstReleasesRecord := func(w world) {
		doc, err := w.Store.Get(w.T.Context(), devKey)
		w.Must(err)
		w.Must(overwrite(w.T, w.Store, devKey, regexp.MustCompile(`^\{"format":\d+`).ReplaceAll(doc.Data, []byte(`{"format":1`))))
	}
	tests := []struct {
		name    string
		then    func(world)
		refused bool
	}{
		{"no sweep has run yet", func(world) {}, false},
		{"the ledger is empty", func(w world) { w.loseRecord("dev") }, false},
		{"the heartbeat is damaged", func(w world) { w.Must(overwrite(w.T, w.Store, heartbeatKey, []byte(`{}`))) }, false},
		{"a backup of this release is back", func(w world) { w.storeHeartbeat(day, fmt.Sprintf(`, "recordFormat": %d`, record.RecordFormat)) }, false},
		{"workers have written since the first release last swept", func(w world) { w.storeHeartbeat(day, "") }, false},
		{"the first release has not swept yet", firstReleasesRecord, true},
		{"all that the ledger holds is the first release's", func(w world) { firstReleasesRecord(w); w.storeHeartbeat(day, "") }, true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			inWorld(t, func(w world) {
				w.addVM("dev", parkNow, "pd-ssd", 100)
				w.mustRun("stop", "dev")
				w.Pass(time.Minute)
				if tt.then(w); tt.refused {
					w.want(1, "pause", upgradeFirst)
					w.sweep()
					w.Pass(time.Second)
				}
				w.want(0, "pause", "diskpark is paused")
			}, withoutEvents)
		})
	}
}

func TestDoctorReportsAnInstallationThatIsNewerThanTheCLI(t *testing.T) {
	inWorld(t, func(w world) {
		w.storeHeartbeat(0, fmt.Sprintf(`, "recordFormat": %d`, record.RecordFormat+1))
		w.want(1, "doctor", "runs a newer release", "get the CLI of the installation's release")
		w.want(0, "pause") // Every release reads what earlier ones stored.
	}, withoutEvents)
}
