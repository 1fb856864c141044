package cases_test

import (
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/app"
	"github.com/diskpark/diskpark/internal/cli"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/shared/request"
)

// Virtual time begins at midnight on 1 January 2000, in UTC.

const (
	snoozeLabel = "diskpark-snooze"
	fireOwnJob  = `{"schedule": "own-job"}`
)

// passUntil lets time go by until a time of the first day, or of a later one if the hour is past 23.
func passUntil(w *world, hour, minute int) {
	w.Pass(time.Until(time.Date(2000, time.January, 1, hour, minute, 0, 0, time.UTC)))
}

func declare(schedules string) func(*sandbox.Options) {
	return func(o *sandbox.Options) { o.Env = map[string]string{"DISKPARK_SCHEDULES": schedules} }
}

func TestWhatBecomesOfAStopThatASnoozePassesOver(t *testing.T) {
	label := func(key, value string) func(*world) {
		return func(w *world) { w.Do(w.Cloud.LabelVM("dev", key, value)) }
	}
	for _, tt := range []struct {
		name string
		// meanwhile happens at 01:00, after the stop and before the snooze ends at 03:00.
		meanwhile func(*world)
		// The VM's status at 02:55 and at 03:10.
		before, after string
	}{
		{"it is made at the end", func(*world) {}, "RUNNING", "TERMINATED"},
		{"a later start of the schedule cancels it", func(w *world) { publish(w, request.StartTopic, fireOwnJob) }, "RUNNING", "RUNNING"},
		{"a restart by hand does not cancel it", func(w *world) { w.Park("dev"); w.Start("dev") }, "RUNNING", "TERMINATED"},
		{"it is made when the label is removed", label(snoozeLabel, ""), "TERMINATED", "TERMINATED"},
		{"it is made when the label is set to the past", label(snoozeLabel, "19991231-0000"), "TERMINATED", "TERMINATED"},
		{"it waits for a longer snooze", label(snoozeLabel, "20000101-0400"), "RUNNING", "RUNNING"},
		{"it is dropped when the VM leaves the schedule", label("diskpark-schedule", "none"), "RUNNING", "RUNNING"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			run(t, func(w *world) {
				w.AddVM("dev", parkNow+" diskpark-schedule=own-job diskpark-snooze=20000101-0300", "data")
				publish(w, request.StopTopic, fireOwnJob)
				w.WantStatus("dev", running, "snoozed until 2000-01-01 03:00:00 UTC", "waits until then")
				passUntil(w, 1, 0)
				tt.meanwhile(w)
				passUntil(w, 2, 55)
				wantPower(w, "dev", tt.before)
				passUntil(w, 3, 10)
				wantPower(w, "dev", tt.after)
				wantAlerts(w, 0)
			})
		})
	}
}

func TestAPassedOverStopGivesWayToAStartSinceTheSnoozeEnded(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow+" diskpark-schedule=own-job diskpark-snooze=20000101-0301", "data")
		publish(w, request.StopTopic, fireOwnJob)
		w.Park("dev")
		passUntil(w, 3, 2)
		w.Start("dev")
		w.Pass(time.Hour)
		wantSent(w, stopVM, 0)
	})
}

func TestAPassedOverStopIsDroppedAtADeclaredStartWhoseMessageIsLost(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow+" diskpark-schedule=office diskpark-snooze=20000101-0300", "data")
		publish(w, request.StopTopic, `{"schedule": "office"}`)
		passUntil(w, 4, 0)
		wantSent(w, stopVM, 0)
	}, declare(`{"office": {"start": "0 3 * * *"}}`))
}

func TestASnoozeHoldsBackSchedulesAndNobodyElse(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow+" env=dev diskpark-schedule=own-job diskpark-snooze=20000102-0000", "data")
		publish(w, request.StopTopic, `{"label": "env=dev"}`)
		wantPower(w, "dev", "RUNNING")
		w.Request(request.StopTopic, "dev")
		w.Settle("dev", plan.Parked)
		publish(w, request.StartTopic, fireOwnJob)
		wantSent(w, createDisk, 0)

		// The schedule's stop comes while the disk is on its way for a person.
		w.Request(request.StartTopic, "dev")
		w.Pass(5 * time.Second)
		publish(w, request.StopTopic, fireOwnJob)
		wantPower(w, "dev", "RUNNING")
		wantAlerts(w, 0)
	})
}

func TestASnoozeEndsAScheduledStartThatIsStillBeingTried(t *testing.T) {
	run(t, func(w *world) {
		parkedVM(w, "diskpark-schedule=office")
		w.Inject(startVM, -1, simulator.Fault{Fail: simulator.ErrNoCapacity})
		publish(w, request.StartTopic, `{"schedule": "office"}`)
		w.Do(w.Cloud.LabelVM("dev", snoozeLabel, "20000102-0000"))
		w.Heal()
		w.Pass(time.Hour)
		w.WantStatus("dev", plan.Parked, "snoozed")
	}, declare(`{"office": {"stop": "0 19 * * *"}}`))
}

func TestASnoozeThatCannotBeReadHoldsAStopUntilItIsCorrected(t *testing.T) {
	run(t, func(w *world) {
		w.AddVM("dev", parkNow+" diskpark-schedule=own-job diskpark-snooze=2300", "data")
		publish(w, request.StopTopic, fireOwnJob)
		wantPower(w, "dev", "RUNNING")
		wantProblem(w, advice.LabelUnreadable, "YYYYMMDD-HHMM")
		w.Do(w.Cloud.LabelVM("dev", snoozeLabel, ""))
		w.Settle("dev", plan.Parked)
	})
}

func TestSnoozeNeedsOnlyTheRightsToReadAndLabelItsVM(t *testing.T) {
	const owner = "ana@example.com"
	run(t, func(w *world) {
		w.AddVM("dev", parkNow+" team=ml diskpark-schedule=office")
		w.Cloud.Grant(owner, sandbox.Project, getVM, "compute.instances.setLabels")
		// With no ledger among its parts, the CLI can open none.
		env := map[string]string{"DISKPARK_PROJECT": sandbox.Project, "DISKPARK_API_ENDPOINT": "http://simulator", "CLOUDSDK_CONFIG": w.T.TempDir(), "TZ": "Europe/Berlin"}
		snooze := func(args string, wantCode int, wantOutput, wantLabel string) {
			w.T.Helper()
			var output strings.Builder
			code := cli.Run(w.T.Context(), cli.Process{
				Args: strings.Fields("snooze " + args), Getenv: func(name string) string { return env[name] }, Out: &output, Err: &output,
				Parts: app.Parts{Transport: w.Cloud.Transport(owner)},
			})
			vm, _ := w.Cloud.VM("dev")
			if code != wantCode || !strings.Contains(output.String(), wantOutput) || vm.Labels[snoozeLabel] != wantLabel || vm.Labels["team"] != "ml" {
				w.T.Errorf("snooze %s exited with %d, left the labels %v and printed:\n%swant %d, %q and %q", args, code, vm.Labels, &output, wantCode, wantLabel, wantOutput)
			}
		}
		snooze("dev --until 23:00", 2, "add --zone", "")
		snooze("dev --until 23:00 --zone "+sandbox.Zone, 0, "dev is snoozed until Sat 2000-01-01 23:00 CET (22:00 UTC).", "20000101-2200")
		env["CLOUDSDK_COMPUTE_ZONE"] = sandbox.Zone
		snooze("DEV --until 2000-01-10", 0, "Mon 2000-01-10 00:00 CET", "20000109-2300")
		snooze("dev --until soon", 2, "is not a time of day", "20000109-2300")
		snooze("dev --until 4h --cancel", 2, "either --until", "20000109-2300")
		snooze("other --until 4h", 1, "there is no VM other", "20000109-2300")
		snooze("dev --cancel", 0, "follows its schedule again", "")
		snooze("dev --cancel", 0, "dev is not snoozed", "")
		env["TZ"] = "Europe/Bonn"
		snooze("dev --until 23:00", 2, "not a time zone", "")
	})
}

func TestSnoozeTakesASelector(t *testing.T) {
	r := &reader{installation: sandbox.Project}
	run(t, func(w *world) {
		r.world, r.transport = w, w.Cloud.Transport(sandbox.Operator)
		for name, labels := range map[string]string{"a": parkNow + " team=ml", "b": parkNow + " team=ml", "c": parkNow, "plain": "team=ml"} {
			w.AddVM(name, labels+" diskpark-schedule=office")
		}
		w.Pass(10 * time.Minute)
		r.diskpark(0, "snooze team=ml --until 2000-01-02T06:00Z")
		r.sees(r.diskpark(0, "schedules"), "a (snoozed until Sun 2000-01-02 06:00 UTC), b (snoozed until Sun 2000-01-02 06:00 UTC), c\n")
		r.sees(r.diskpark(1, "snooze plain --until 4h"), "has no diskpark label")
		r.diskpark(0, "snooze team=ml --cancel")
		r.sees(r.diskpark(0, "schedules"), "a, b, c\n")
	}, declare(`{"office": {"stop": "0 19 * * *"}}`))
}

func TestSnoozeSpeaksInTheSchedulesTimeAndAnnouncesTheStop(t *testing.T) {
	r := &reader{installation: sandbox.Project}
	run(t, func(w *world) {
		r.world, r.transport = w, w.Cloud.Transport(sandbox.Operator)
		w.AddVM("dev", parkNow+" diskpark-schedule=office", "data")
		w.Pass(10 * time.Minute)
		const snooze = "snooze dev --until 2000-01-01T23:00Z"
		r.sees(r.diskpark(0, snooze), "In the time zone of its schedule office, that is Sun 2000-01-02 12:45 +1345.")
		r.sees(r.diskpark(0, "snooze dev --cancel"), "If a stop was skipped")
		r.diskpark(0, snooze)
		publish(w, request.StopTopic, `{"schedule": "office"}`)
		w.Pass(10 * time.Minute)
		r.sees(r.diskpark(0, "snooze dev --cancel"), "so diskpark will now stop dev")
		w.Settle("dev", plan.Parked)
	}, declare(`{"office": {"stop": "0 19 * * *", "time_zone": "Pacific/Chatham"}}`))
}
