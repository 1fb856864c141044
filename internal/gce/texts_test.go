package gce_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"testing"

	"github.com/diskpark/diskpark/internal/record"
)

func TestListedSnapshotsKeepTheirOwnLabelsAndManifests(t *testing.T) {
	labels := []map[string]string{{"a": "b", "c": "d"}, {"a": "b c:d"}, {"a": "b"}, {"a": "b", "c": "d"}, nil}
	disk := &record.Disk{Ref: zonal, VMID: "1", Latest: record.Latest{Snapshot: "copy"}}
	disk.Latest.Requested = disk.Latest.Requested.AddDate(2000, 0, 0)
	disk.Latest.Settings.Description = "a { of the owner's"
	taken, _ := record.New(dev).Describe(disk)
	var items []map[string]any
	for _, set := range labels {
		items = append(items, map[string]any{"name": taken.Name, "description": taken.Description, "labels": set})
	}
	answer := &canned{status: http.StatusOK, body: string(must(json.Marshal(map[string]any{"items": items})))}

	listed := must(connect(t, answer).Snapshots(t.Context(), dev.Project))
	for i, want := range labels {
		if got := listed[i].Labels; !maps.Equal(got, want) {
			t.Errorf("snapshot %d has the labels %v, want %v", i, got, want)
		}
		if m, err := record.ReadManifest(listed[i]); err != nil || m.Settings.Description != disk.Latest.Settings.Description {
			t.Errorf("snapshot %d has the manifest %+v: %v", i, m, err)
		}
	}
}
