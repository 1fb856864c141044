package cli_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/shared/request"
)

func TestDoctorSetsOffNoRestartAndChangesNothing(t *testing.T) {
	inWorld(t, func(w world) {
		w.addVM("dev", parkNow, "pd-ssd", 100)
		w.mustRun("stop", "dev")
		w.sweep()
		w.Pass(time.Minute)
		w.Do(w.Cloud.Start("dev"))
		before, published := w.Record("dev"), w.Cloud.Calls().Of("pubsub.topics.publish")
		w.want(0, "doctor", "you can publish to diskpark-start and diskpark-stop")
		w.Pass(10 * time.Minute)
		if w.Cloud.Calls().Of("pubsub.topics.publish") != published || w.Exists("dev-data") || !reflect.DeepEqual(w.Record("dev"), before) {
			w.T.Error("doctor published a message, or a worker has been at the VM")
		}
	}, withoutEvents)
}

func TestDoctorNamesTheTopicThatItsUserMayNotPublishTo(t *testing.T) {
	inWorld(t, func(w world) {
		w.Pass(time.Minute)
		w.Cloud.Revoke(sandbox.Operator, "projects/"+sandbox.Project+"/topics/"+request.StopTopic, "pubsub.topics.publish")
		w.want(1, "doctor", "you lack the permission pubsub.topics.publish on topic diskpark-stop", "1 check failed")
	})
}

func TestEscapeCodesInAStoredHeartbeatStayText(t *testing.T) {
	inWorld(t, func(w world) {
		w.Must(w.App.Ledger.Beat(w.T.Context(), record.Heartbeat{At: time.Now(), Unreachable: []string{"zone\x1b[2J\u009b"}}))
		for _, args := range []string{"doctor", "doctor --json"} {
			if output, _ := w.diskpark(strings.Fields(args)...); !strings.Contains(output, `zone\u001b[2J\u009b`) || strings.ContainsAny(output, "\x1b\u009b") {
				w.T.Errorf("diskpark %s printed %q", args, output)
			}
		}
	}, withoutEvents)
}

func TestAnOverdueSweepFailsTheCheck(t *testing.T) {
	inWorld(t, func(w world) {
		w.addVM("dev", parkNow, "pd-ssd", 100)
		w.sweep()
		w.Pass(15 * time.Minute)
		w.want(0, "doctor")
		w.want(0, "status --check --json", `"problems": []`)
		w.Pass(2 * time.Minute)
		w.want(1, "doctor", "waiting disks are not being parked")
		w.want(0, "status", "The last sweep was 17 minutes ago", "Run diskpark doctor")
		w.want(3, "status dev --check", "attention is needed for the sweep")
		w.want(3, "status --check --json", `"code": "sweep-overdue"`, `"action": "run-doctor"`)
		w.sweep()
		w.Pass(time.Second)
		w.want(0, "status --check")
	}, withoutEvents)
}

func TestAFirstSweepIsOverdueOnlyOnceARecordIsOld(t *testing.T) {
	inWorld(t, func(w world) {
		w.addVM("dev", parkNow, "pd-ssd", 100)
		w.addVM("new", parkNow, "pd-ssd", 100)
		w.Pass(time.Hour)
		w.want(0, "status --check")
		w.mustRun("stop", "dev", "--async")
		w.Pass(15 * time.Minute)
		w.want(0, "status --check")
		w.Pass(2 * time.Minute)
		w.want(3, "status --check", "No sweep has been recorded yet")
		w.want(3, "status new --check --json", `"code": "sweep-overdue"`)
	}, withoutEvents)
}

func TestADomainScopedProjectIsParkedAndStarted(t *testing.T) {
	const project, vm = "example.com:lab", "example.com:lab/" + sandbox.Zone + "/dev"
	inWorld(t, func(w world) {
		w.AddVM(vm, parkNow, "data")
		w.Put(vm, "data", "file")
		w.Pass(6 * time.Minute)
		w.want(0, "stop dev", "dev is parked")
		w.want(0, "status dev --project Example.com:Lab", "--project="+project)
		w.want(0, "start https://www.googleapis.com/compute/v1/projects/example.com%3Alab/zones/"+sandbox.Zone+"/instances/dev")
		w.WantFiles(vm, "data", "file")
		w.want(0, "doctor", "that you need in demo, "+project)
	}, func(o *sandbox.Options) { o.Env = map[string]string{"DISKPARK_WATCH": project} })
}
