package simulator_test

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"
	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/api/iterator"
	"google.golang.org/api/option"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

func TestFaultsStrikeWhereTheySay(t *testing.T) {
	tests := []struct {
		name            string
		fault           simulator.Fault
		outcome, status string
	}{
		{"refused", simulator.Fault{Refuse: simulator.ErrRateLimit}, "rateLimitExceeded", ""},
		{"answer lost", simulator.Fault{LoseAnswer: simulator.ErrInternal}, "internalError", "READY"},
		{"operation fails", simulator.Fault{Fail: simulator.ErrQuota}, "QUOTA_EXCEEDED", ""},
		{"left FAILED by a clean operation", simulator.Fault{LeaveFailed: true}, "ok", "FAILED"},
		{"fails after the effect", simulator.Fault{FailAfterEffect: true}, "INTERNAL_ERROR", "READY"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			onWrites := func(call simulator.Call) simulator.Fault {
				if call.Write {
					return tt.fault
				}
				return simulator.Fault{}
			}
			simulate(t, simulator.Options{Fault: onWrites}, func(t *testing.T, w *world) {
				w.AddSnapshot("data", simulator.Snapshot{Name: "old"})
				equal(t, w.outcome(w.snapshot("data", "new")), tt.outcome)
				equal(t, w.outcome(w.restore("back", "old")), tt.outcome)
				time.Sleep(time.Hour)
				s, _ := w.Snapshot("new")
				d, _ := w.Disk("back")
				equal(t, []string{s.Status, d.Status}, []string{tt.status, tt.status})
			})
		})
	}
}

func TestWaitGivesUpAfterTwoMinutes(t *testing.T) {
	simulate(t, simulator.Options{}, func(t *testing.T, w *world) {
		began := time.Now()
		op := get(w.With(simulator.Fault{Takes: 40 * time.Minute}).CreateSnapshot("data", simulator.Snapshot{Name: "slow"}))(t)
		w.answers("POST", zonePath+"/operations/"+op.Name+"/wait", "", 200, `"status":"RUNNING"`)
		equal(t, time.Since(began), 2*time.Minute)
		w.must(op, nil)
		equal(t, time.Since(began), 40*time.Minute)
	})
}

func TestRequestIDReplaysItsOperationWhileThatIsKept(t *testing.T) {
	simulate(t, simulator.Options{OperationRetention: time.Hour}, func(t *testing.T, w *world) {
		w.must(w.Detach("dev", "data"))
		req := &computepb.DeleteDiskRequest{Project: project, Zone: zone, Disk: "data", RequestId: new(uuid)}
		first := get(w.disks.Delete(t.Context(), req))(t)
		time.Sleep(time.Hour)
		equal(t, get(w.disks.Delete(t.Context(), req))(t).Name(), first.Name())
		time.Sleep(time.Minute)
		equal(t, w.outcome(w.disks.Delete(t.Context(), req)), "notFound")
		w.answers("GET", zonePath+"/operations/"+first.Name(), "", 404, "notFound")
		w.answers("POST", zonePath+"/instances/dev/stop?requestId=1", "", 400, "UUID")
	})
}

func TestOperationFilters(t *testing.T) {
	simulate(t, simulator.Options{}, func(t *testing.T, w *world) {
		w.AddVM(simulator.VMSpec{Name: "dev-2"})
		w.must(w.Shutdown("dev"))
		w.must(w.Suspend("dev-2"))
		w.must(w.LabelDisk("dev", "a", "b"))
		w.send("POST", zonePath+"/instances/dev/start?requestId="+uuid, "")
		id := decimal(w.readVM().GetId())
		for filter, want := range map[string]string{
			`clientOperationId = "` + uuid + `"`:                       "start",
			`targetLink eq ".*/instances/(dev|` + id + `)"`:            "compute.instances.guestTerminate start",
			`targetLink eq .*/instances/dev.*`:                         "compute.instances.guestTerminate suspend start",
			`(targetId = ` + id + `) (status != DONE)`:                 "start",
			`(operationType = "suspend") OR (operationType = "start")`: "suspend start",
		} {
			var kinds []string
			for op, err := range w.operations.List(t.Context(), &computepb.ListZoneOperationsRequest{Project: project, Zone: zone, Filter: &filter}).All() {
				ok(t, err)
				kinds = append(kinds, op.GetOperationType())
			}
			equal(t, strings.Join(kinds, " "), want)
		}
		for _, filter := range []string{`(name = a) (status eq b)`, `(name = a`, `name`, `name = "a`, `name eq "("`, `colour = red`} {
			w.answers("GET", zonePath+"/operations?filter="+url.QueryEscape(filter), "", 400, "filter")
		}
	})
}

func (w *world) listVMs(filter string) (names, unreachable []string) {
	it := w.vms.AggregatedList(w.t.Context(), &computepb.AggregatedListInstancesRequest{Project: project, Filter: &filter})
	for {
		pair, err := it.Next()
		if errors.Is(err, iterator.Done) {
			return names, it.Response.(*computepb.InstanceAggregatedList).GetUnreachables()
		}
		ok(w.t, err)
		for _, vm := range pair.Value.GetInstances() {
			names = append(names, vm.GetName())
		}
	}
}

func TestAggregatedListPagesAcrossZonesAndSkipsUnreachableOnes(t *testing.T) {
	simulate(t, simulator.Options{}, func(t *testing.T, w *world) {
		for i := range 1200 {
			w.AddVM(simulator.VMSpec{Name: fmt.Sprintf("us-east1-%c/vm-%d", 'b'+i%3, i), Labels: map[string]string{"odd": fmt.Sprint(i % 2)}})
		}
		names, _ := w.listVMs("labels.odd:*")
		slices.Sort(names)
		equal(t, len(slices.Compact(names)), 1200)
		equal(t, w.Calls().By(worker).Reads(), 3)

		w.Configure(func(o *simulator.Options) { o.UnreachableZones = []string{"us-east1-c"} })
		names, unreachable := w.listVMs(`labels.odd = "1"`)
		equal(t, len(names), 400)
		equal(t, unreachable, []string{"zones/us-east1-c"})
		w.answers("GET", "/compute/v1/projects/demo/zones/us-east1-c/instances/vm-1", "", 503, "unavailable")
	})
}

func TestListsLagWhileGetsStayFresh(t *testing.T) {
	simulate(t, simulator.Options{ListLag: 5 * time.Minute}, func(t *testing.T, w *world) {
		w.must(w.Stop("dev"))
		equal(t, w.readVM().GetStatus(), "TERMINATED")
		names, _ := w.listVMs("status = RUNNING")
		equal(t, names, []string{"dev"})
		time.Sleep(5 * time.Minute)
		names, _ = w.listVMs("status = RUNNING")
		equal(t, names, nil)
	})
}

func TestQuotaIsPerRegionAndKindAndRefillsOnTheMinute(t *testing.T) {
	simulate(t, simulator.Options{ReadsPerMinute: 1, WritesPerMinute: 1}, func(t *testing.T, w *world) {
		time.Sleep(59 * time.Second)
		w.readVM()
		w.answers("GET", "/compute/v1/projects/demo/zones/europe-west1-c/disks", "", 403, "rateLimitExceeded")
		w.answers("GET", "/compute/v1/projects/demo/zones/us-east1-b/disks", "", 200, "")
		equal(t, w.outcome(w.start()), "ok")
		equal(t, w.outcome(w.start()), "rateLimitExceeded")
		time.Sleep(time.Second)
		equal(t, w.outcome(w.start()), "ok")
	})
}

func TestMissingActAsShowsOnlyInsideTheAttach(t *testing.T) {
	simulate(t, simulator.Options{EnforceIAM: true}, func(t *testing.T, w *world) {
		w.must(w.Detach("dev", "data"))
		w.Grant(worker, project, "compute.instances.attachDisk", "compute.zoneOperations.get", "compute.disks.delete")
		equal(t, w.outcome(w.attach("data", false)), "forbidden")
		w.Grant(worker, project, "compute.disks.use")
		equal(t, w.outcome(w.attach("data", false)), "SERVICE_ACCOUNT_ACCESS_DENIED")

		account := simulator.DefaultServiceAccount(project)
		test, asked := "/v1/projects/-/serviceAccounts/"+account+":testIamPermissions", `{"permissions":["`+simulator.ActAs+`"]}`
		w.answers("POST", test, asked, 200, "{}")
		w.Grant(worker, account, simulator.ActAs)
		w.answers("POST", test, asked, 200, asked)
		w.answers("POST", "/v3/projects/demo:testIamPermissions", `{"permissions":["compute.disks.get","compute.disks.delete"]}`, 200, `["compute.disks.delete"]`)
		equal(t, w.outcome(w.attach("data", false)), "ok")
		equal(t, w.UsedPermissions(worker), []string{"compute.disks.use", "compute.instances.attachDisk", "compute.zoneOperations.get", simulator.ActAs})
	})
}

func TestATopicsPermissionsCanBeTested(t *testing.T) {
	opts := simulator.Options{EnforceIAM: true, Topics: []string{"projects/demo/topics/open", "projects/demo/topics/closed"}}
	simulate(t, opts, func(_ *testing.T, w *world) {
		const topics, asked = "/as/ann/v1/projects/demo/topics/", `{"permissions":["pubsub.topics.delete","pubsub.topics.publish"]}`
		w.Grant("ann", "projects/demo/topics/open", "pubsub.topics.publish")
		w.answers("POST", topics+"open:testIamPermissions", asked, 200, `["pubsub.topics.publish"]`)
		w.answers("POST", topics+"closed:testIamPermissions", asked, 200, "{}")
		w.Grant("ann", "demo", "pubsub.topics.publish")
		w.answers("POST", topics+"closed:testIamPermissions", asked, 200, `["pubsub.topics.publish"]`)
		w.answers("POST", topics+"missing:testIamPermissions", asked, 200, "{}")
	})
}

func TestPublishingNeedsItsPermissionOnTheTopic(t *testing.T) {
	var published []simulator.Message
	opts := simulator.Options{EnforceIAM: true, OnPublish: func(m simulator.Message) { published = append(published, m) }}
	simulate(t, opts, func(t *testing.T, w *world) {
		const body = `{"messages":[{"data":"aGk="}]}`
		w.Grant("ann", "projects/demo/topics/open", "pubsub.topics.publish")
		w.answers("POST", "/v1/projects/demo/topics/open:publish", body, 403, "not authorized")
		w.answers("POST", "/as/ann/v1/projects/demo/topics/closed:publish", body, 403, "not authorized")

		topics := get(pubsub.NewTopicAdminRESTClient(t.Context(),
			option.WithHTTPClient(w.client), option.WithEndpoint("http://127.0.0.1:1/as/ann"), option.WithoutAuthentication()))(t)
		answer := get(topics.Publish(t.Context(), &pubsubpb.PublishRequest{
			Topic: "projects/demo/topics/open", Messages: []*pubsubpb.PubsubMessage{{Data: []byte("hi")}},
		}))(t)
		equal(t, answer.GetMessageIds(), []string{published[0].ID})
		equal(t, fmt.Sprintf("%d %s %s", len(published), published[0].Publisher, published[0].Data), "1 ann hi")
	})
}

func TestServiceUsageReportsDisabledServices(t *testing.T) {
	simulate(t, simulator.Options{DisabledServices: []string{"run.googleapis.com"}}, func(_ *testing.T, w *world) {
		w.answers("GET", "/v1/projects/demo/services/run.googleapis.com", "", 200, `"DISABLED"`)
		w.answers("GET", "/v1/projects/demo/services/compute.googleapis.com", "", 200, `"ENABLED"`)
	})
}
