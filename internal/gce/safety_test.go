package gce_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/diskpark/diskpark/internal/gce"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/rig/simulator"
)

func TestAnInspectionThatIsRefusedKeepsTheDisk(t *testing.T) {
	for _, refusal := range []*simulator.Error{nil, simulator.ErrInvalid, simulator.ErrForbidden, simulator.ErrNotFound, simulator.ErrUnavailable} {
		cloud := simulator.New(simulator.Options{Fault: func(call simulator.Call) (fault simulator.Fault) {
			if call.Method == "compute.disks.getIamPolicy" {
				fault.Refuse = refusal
			}
			return fault
		}})
		cloud.AddVM(simulator.VMSpec{Name: "dev", Data: []simulator.Disk{{Name: "data"}}})
		client := connect(t, cloud.Transport(""))
		reason, err := client.Inspect(t.Context(), must(client.VM(t.Context(), dev)), must(client.Disk(t.Context(), zonal)))
		if passes := reason == "" && err == nil; passes != (refusal == nil) {
			t.Errorf("answered %v, Inspect = %q, %v", refusal, reason, err)
		}
	}
}

func TestWhatIsDeletedIsNamedByItsID(t *testing.T) {
	for want, call := range map[string]resource.Call{
		"/zones/europe-west1-b/disks/7":    {Verb: resource.Delete, Disk: zonal, DiskID: "7"},
		"/regions/europe-west1/disks/7":    {Verb: resource.Delete, Disk: regional, DiskID: "7"},
		"/zones/europe-west1-b/disks/data": {Verb: resource.Delete, Disk: zonal, DiskID: "7", ByName: true},
		"/global/snapshots/3":              {Verb: resource.Prune, VM: dev, Snapshot: resource.Snapshot{Name: "old", ID: "3"}},
	} {
		google := &canned{status: http.StatusOK, body: `{"id": "7"}`}
		if _, refusal := connect(t, google).Send(t.Context(), call); refusal != nil {
			t.Error(refusal)
		}
		if !slices.ContainsFunc(google.seen, func(r string) bool { return strings.HasPrefix(r, "DELETE ") && strings.Contains(r, want+"?") }) {
			t.Errorf("the requests are %q, want a delete of %s", google.seen, want)
		}
	}
}

func TestOnlyAVMThatHasFinishedStoppingCountsAsStopped(t *testing.T) {
	for status := range strings.FieldsSeq("TERMINATED STOPPED PENDING PROVISIONING STAGING RUNNING PENDING_STOP STOPPING SUSPENDING SUSPENDED REPAIRING DEPROVISIONING") {
		vm := must(connect(t, &canned{status: http.StatusOK, body: `{"status": "` + status + `"}`}).VM(t.Context(), dev))
		if (vm.Power == resource.Stopped) != (status == "TERMINATED" || status == "STOPPED") {
			t.Errorf("%s is read as %s", status, vm.Power)
		}
	}
}

func TestEveryOperationThatRunsTheGuestCountsAsAStart(t *testing.T) {
	for kind, starts := range map[string]bool{
		"start": true, "startWithEncryptionKey": true, "resume": true, "compute.instances.automaticRestart": true, "stop": false, "setLabels": false,
	} {
		op := must(connect(t, &canned{status: http.StatusOK, body: `{"operationType": "` + kind + `"}`}).Operation(t.Context(), zonal.Scope(), "op"))
		if (op.Effect == resource.Starts) != starts {
			t.Errorf("%s has the effect %q", kind, op.Effect)
		}
	}
}

func TestOperationsComeOldestFirstHoweverTheyAreListed(t *testing.T) {
	const body = `{"items": [{"name": "second", "insertTime": "2026-03-02T04:00:01-08:00"}, {"name": "first", "insertTime": "2026-03-02T12:00:00Z"}]}`
	ops := must(connect(t, &canned{status: http.StatusOK, body: body}).Operations(t.Context(), dev, "1"))
	if len(ops) != 2 || ops[0].Name != "first" {
		t.Errorf("the operations are %+v", ops)
	}
}

func TestAnInspectionSaysWhenOneCallHadToWaitForAnother(t *testing.T) {
	for mode, want := range map[string]bool{"READ_WRITE": false, "READ_ONLY": true} {
		cloud := simulator.New(simulator.Options{})
		cloud.AddVM(simulator.VMSpec{Name: "dev", Attach: []simulator.AttachedDisk{{Source: cloud.AddDisk(simulator.Disk{Name: "data"}).SelfLink, Mode: mode}}})
		client, followedUp := connect(t, cloud.Transport("")), false
		must(client.Inspect(gce.OnFollowUp(t.Context(), func() { followedUp = true }), must(client.VM(t.Context(), dev)), must(client.Disk(t.Context(), zonal))))
		if followedUp != want {
			t.Errorf("for a disk that is attached %s, followedUp = %v", mode, followedUp)
		}
	}
}
