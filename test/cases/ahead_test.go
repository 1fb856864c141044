package cases_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/shared/request"
)

const (
	onOffice   = "diskpark-schedule=office"
	fireOffice = `{"schedule": "office"}`
)

func TestDisksComeBackAheadOfAStartByWhatTheirLastRestoreTook(t *testing.T) {
	for _, tt := range []struct {
		restore time.Duration
		// tooEarly is a time before the second start at which the disk is still parked.
		tooEarly int
	}{{20 * time.Second, 8}, {40 * time.Minute, 70}} {
		t.Run(tt.restore.String(), func(t *testing.T) {
			run(t, func(w *world) {
				parkedVM(w, onOffice)
				w.Request(request.StartTopic, "dev")
				passUntil(w, 1, 0)
				w.Park("dev")
				passUntil(w, 4, -tt.tooEarly)
				wantDisk(w, "data", false)
				passUntil(w, 4, 0)
				w.WantStatus("dev", stopped, "about to start")
				wantSent(w, attachDisk, 2)
				wantSent(w, startVM, 1)

				w.Cloud.Publish(sandbox.Project, request.StartTopic, []byte(fireOffice), nil)
				w.Pass(time.Minute)
				w.WantFiles("dev", "data", "file-1")
				wantSent(w, createSnapshot, 2)
				wantAlerts(w, 0)
			}, declare(`{"office": {"start": "0 4 * * *"}}`), func(o *sandbox.Options) { o.Cloud.Times.Restore, o.Cloud.Times.Jitter = tt.restore, 0 })
		})
	}
}

func TestNothingIsRestoredForAStartThatWillNotBeMade(t *testing.T) {
	for name, tt := range map[string]struct{ schedule, labels string }{
		"closed":  {schedule: `, "closed": ["2000-01-01"]`},
		"paused":  {schedule: `, "paused": true`},
		"snoozed": {labels: " diskpark-snooze=20000101-0201"},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(w *world) {
				parkedVM(w, onOffice+tt.labels)
				passUntil(w, 3, 0)
				wantSent(w, createDisk, 0)
			}, declare(`{"office": {"start": "0 2 * * *"`+tt.schedule+`}}`))
		})
	}
}

func TestNothingIsRestoredOnAClosedDayForTheNextDaysStart(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, onOffice)
		passUntil(w, 1, 59)
		wantSent(w, createDisk, 0)
		passUntil(w, 2, 9)
		wantSent(w, createDisk, 1)
	}, declare(`{"office": {"start": "10 0 * * *", "time_zone": "Etc/GMT+2", "closed": ["1999-12-31"]}}`)) // Midnight there is at 02:00.
}

func TestDisksParkAgainIfTheStartDoesNotCome(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, onOffice)
		passUntil(w, 2, 14)
		wantDisk(w, "data", true)
		passUntil(w, 2, 30)
		w.WantStatus("dev", plan.Parked)
		if !slices.ContainsFunc(w.Record("dev").History, func(e record.Event) bool { return strings.Contains(e.Detail, "02:00:00 UTC did not happen") }) {
			w.T.Errorf("the history does not say why: %+v", w.Record("dev").History)
		}
		passUntil(w, 6, 0)
		wantSent(w, createDisk, 1)
		wantSent(w, startVM, 0)
		w.Start("dev")
		w.WantFiles("dev", "data", "file-1")
	}, declare(`{"office": {"start": "0 2 * * *"}}`))
}

func TestASnoozeOrAnOrderToParkTurnsTheDisksBack(t *testing.T) {
	for _, command := range []string{"snooze dev --until 4h", "park dev"} {
		r := &reader{installation: sandbox.Project}
		run(t, func(w *world) {
			r.world, r.transport = w, w.Cloud.Transport(sandbox.Operator)
			parkedVM(w, onOffice)
			passUntil(w, 1, 54)
			wantDisk(w, "data", true)
			r.diskpark(0, command)
			passUntil(w, 2, 10)
			w.WantStatus("dev", plan.Parked)
			wantSent(w, createDisk, 1)
		}, declare(`{"office": {"start": "0 2 * * *"}}`))
	}
}

func TestAnEarlierOrderToParkDoesNotDelayAScheduledStart(t *testing.T) {
	r := &reader{installation: sandbox.Project}
	run(t, func(w *world) {
		r.world, r.transport = w, w.Cloud.Transport(sandbox.Operator)
		w.AddVM("dev", "diskpark=park "+onOffice, "data")
		r.diskpark(0, "stop dev")
		r.diskpark(0, "park dev")
		passUntil(w, 2, 0)
		wantSent(w, attachDisk, 1)
		wantDisk(w, "data", true)
	}, declare(`{"office": {"start": "0 2 * * *"}}`))
}

func TestAVMThatStopsJustBeforeItsStartIsSnapshottedAndKeepsItsDisks(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow+" "+onOffice, "data")
		passUntil(w, 1, 50)
		w.Do(w.Cloud.Stop("dev"))
		passUntil(w, 2, 1)
		w.WantStatus("dev", stopped, "stays attached for the scheduled start at 2000-01-01 02:00:00 UTC")
		wantSnapshots(w, 1)
		wantSent(w, detachDisk, 0)
		passUntil(w, 2, 25)
		w.WantStatus("dev", plan.Parked)
	}, declare(`{"office": {"start": "0 2 * * *"}}`))
}

func TestAutoDoesNotCountTheTimeForWhichTheDisksAreBackEarly(t *testing.T) {
	// The wait ends at about 01:05, and the disk begins to come back 21.5 minutes before the start.
	for start, parks := range map[string]int{"20 1": 0, "0 2": 1} {
		run(t, func(w *world) {
			w.AddVM("dev", "diskpark=park "+onOffice, "data")
			w.Do(w.Cloud.Stop("dev"))
			passUntil(w, 0, 30)
			w.WantStatus("dev", stopped, []string{"too soon", "will be parked"}[parks])
			passUntil(w, 1, 19)
			wantSent(w, deleteDisk, parks)
		}, declare(`{"office": {"start": "`+start+` * * *"}}`))
	}
}

func TestTheTallyStopsSavingWhenTheDisksComeBack(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, onOffice)
		saved := func() float64 { return w.Record("dev").TallyAt(time.Now(), w.App.Config.Prices).DiskSaved }
		passUntil(w, 1, 50)
		before := saved()
		passUntil(w, 2, 10)
		if after := saved(); before <= 0 || math.Abs(after-before) > 1e-9 {
			w.T.Errorf("the saving went from $%f to $%f while the disk was back", before, after)
		}
	}, declare(`{"office": {"start": "0 2 * * *"}}`))
}
