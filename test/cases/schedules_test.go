package cases_test

import (
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/sandbox/sandboxtest"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

func publish(w *world, topic, body string) {
	w.Cloud.Publish(sandbox.Project, topic, []byte(body), nil)
	w.Pass(10 * time.Minute)
}

func TestAScheduleStartsNothingOnAClosedDayAndStillStops(t *testing.T) {
	const fire = `{"schedule": "office"}`
	run(t, func(w *world) {
		// Virtual time begins on 1 January 2000 in UTC, where it is still New Year's Eve in New York.
		w.AddVM("dev", parkNow+" diskpark-schedule=office", "data")
		publish(w, request.StopTopic, fire)
		publish(w, request.StartTopic, fire)
		w.WantStatus("dev", plan.Parked)
		wantSent(w, createDisk, 0)
		w.Pass(5 * time.Hour)
		publish(w, request.StartTopic, fire)
		wantPower(w, "dev", "RUNNING")
		wantAlerts(w, 0)
	}, func(o *sandbox.Options) {
		o.Env = map[string]string{"DISKPARK_SCHEDULES": `{"office": {"start": "0 8 * * *", "time_zone": "America/New_York", "closed": ["1999-12-31"]}}`}
	})
}

func TestTheTutorialsMessageActsOnTheEnrolledVMsThatMatch(t *testing.T) {
	const elsewhere = "demo/europe-west1-c/far"
	run(t, func(w *world) {
		w.AddVM("dev", parkNow+" env=dev", "data")
		w.AddVM(elsewhere, parkNow+" env=dev")
		w.AddVM("prod", parkNow+" env=prod")
		w.AddVM("plain", "env=dev")
		publish(w, request.StopTopic, `{"zone": "europe-west1-b", "label": " Env = Dev "}`)
		w.WantStatus("dev", plan.Parked)
		wantSent(w, stopVM, 1)
		publish(w, request.StopTopic, `{"label": "env=dev"}`)
		wantPower(w, elsewhere, "TERMINATED")
		wantSent(w, stopVM, 2)
		wantAlerts(w, 0)

		for i, body := range []string{`{"label": "env=test"}`, `{"label": "env=dev", "project": "other"}`, `{"label": "env=dev OR name:*"}`, `{"label": "env=dev", "instance": "dev"}`} {
			publish(w, request.StartTopic, body)
			wantAlerts(w, i+1)
		}
		wantSent(w, startVM, 0)
	})
}

func TestTheSchedulesAreListedWithTheirNextTimesAndTheirVMs(t *testing.T) {
	r := &reader{installation: sandbox.Project}
	run(t, func(w *world) {
		r.world, r.transport = w, w.Cloud.Transport(sandbox.Operator)
		w.AddVM("dev", parkNow+" diskpark-schedule=office")
		w.AddVM("batch", parkNow+" diskpark-schedule=own-job")
		w.AddVM("always", parkNow+" diskpark-schedule=none")
		w.Pass(10 * time.Minute)
		want := "SCHEDULE NEXT START NEXT STOP NOTE VMS " +
			"office Tue 2000-01-04 07:30 CET Mon 2000-01-03 19:00 CET dev own-job not defined in Terraform batch spare paused"
		if got := strings.Join(strings.Fields(r.diskpark(0, "schedules")), " "); got != want {
			t.Errorf("schedules printed\n%s, want\n%s", got, want)
		}
		r.sees(r.diskpark(0, "schedules --json"), `"nextStart": "2000-01-04T06:30:00Z"`)
	}, func(o *sandbox.Options) {
		o.Env = map[string]string{"DISKPARK_SCHEDULES": `{"spare": {"stop": "0 0 * * *", "paused": true},
			"office": {"start": "30 7 * * MON-FRI", "stop": "0 19 * * MON-FRI", "time_zone": "Europe/Berlin", "closed": ["2000-01-03"]}}`}
	})
}

func TestAScheduleIsKnownIfItIsDeclaredOrWasHeardInTheLastFiveWeeks(t *testing.T) {
	run(t, func(w *world) {
		publish(w, request.StopTopic, fireOwnJob)
		w.AddVM("dev", parkNow+" diskpark-schedule=ofice")
		for _, name := range []string{"office", "own-job", "none"} {
			w.AddVM(name, parkNow+" diskpark-schedule="+name)
		}
		w.Pass(record.HeardLife - time.Hour)
		wantProblem(w, advice.ScheduleUnknown, `"ofice"`, "the known schedules are office, own-job")
		wantAlerts(w, 1)
		w.Pass(2 * time.Hour)
		w.WantStatus("own-job", plan.Attention, "five weeks")
		w.WantStatus("office", running)
		w.WantStatus("none", running)

		// An unknown schedule is only reported. It still works.
		publish(w, request.StopTopic, fireOwnJob)
		w.WantStatus("own-job", stopped)
	}, declare(`{"office": {"stop": "0 19 * * *"}}`), func(o *sandbox.Options) { o.SweepEvery = 24 * time.Hour })
}

func TestTheFirstJobOfAnInstallationHasAWeekToFire(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow+" diskpark-schedule=own-job")
		w.Pass(6 * 24 * time.Hour)
		w.WantStatus("dev", running, "no Cloud Scheduler job has used that name yet")
		wantAlerts(w, 0)
		w.Pass(2 * 24 * time.Hour)
		wantProblem(w, advice.ScheduleUnknown, "diskpark knows of no schedule at all")
	}, func(o *sandbox.Options) { o.SweepEvery = 24 * time.Hour })
}

func TestAJobThatOnlyAnEarlierReleaseHeardIsKnown(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow+" diskpark-schedule=own-job", "data")
		// This is how that release passed a schedule's message on to each VM.
		w.Cloud.Publish(sandbox.Project, request.StopTopic, []byte(`{"instance": "dev", "zone": "europe-west1-b"}`), map[string]string{"by": "schedule own-job"})
		w.Pass(time.Hour)
		w.WantStatus("dev", plan.Parked)
	}, declare(`{"office": {"stop": "0 19 * * *"}}`))
}

func TestNoMessageReachesTheVMsWhoseScheduleIsNone(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow+" diskpark-schedule=none")
		publish(w, request.StopTopic, `{"schedule": "none"}`)
		w.WantStatus("dev", running)
		wantAlerts(w, 1)
	})
}

func TestOnlyAScheduleDiscardsALocalSSDAndOnlyWithItsLabel(t *testing.T) {
	run(t, func(w *world) {
		w.Cloud.AddVM(simulator.VMSpec{Name: "dev", Labels: sandboxtest.Labels(parkNow + " diskpark-schedule=own-job"), Data: []simulator.Disk{{Name: "data"}}, LocalSSDs: 1})
		w.Pass(time.Second)
		w.Put("dev", "data", "file-1")
		publish(w, request.StopTopic, fireOwnJob)
		wantProblem(w, advice.RequestDeclined, "diskpark-local-ssd=discard")

		w.Do(w.Cloud.LabelVM("dev", "diskpark-local-ssd", "discard"))
		publish(w, request.StopTopic, `{"instance": "dev", "zone": "europe-west1-b"}`)
		wantSent(w, stopVM, 0)
		publish(w, request.StopTopic, fireOwnJob)
		w.WantStatus("dev", plan.Parked)
		publish(w, request.StartTopic, fireOwnJob)
		w.WantFiles("dev", "data", "file-1")
	})
}
