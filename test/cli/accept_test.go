package cli_test

import (
	"testing"
	"time"
)

func TestAcceptedSnapshotsNeedNoAttentionUntilTheDateAndOutliveIt(t *testing.T) {
	inWorld(t, func(w world) {
		orphan := func() {
			w.addVM("old", parkNow+" team=ml", "pd-ssd", 100)
			w.mustRun("stop", "old")
			w.want(1, "accept-snapshots live --until 2d", "nothing to accept")
			w.Do(w.Cloud.DeleteVM("old"))
			w.Pass(10 * time.Minute)
			w.want(3, "status --check", "snapshots that it left behind (1)")
		}
		w.env["TZ"] = "UTC"
		w.addVM("live", parkNow, "pd-ssd", 100)
		orphan()
		w.want(0, "delete-snapshots old", "each remaining snapshot is the only copy")
		w.want(0, "release old", "a snapshot is still the only copy of 1 disk", "diskpark restore old --from old-data-")

		w.want(0, "accept-snapshots team=ml --until 2026-03-03 --quiet", "accepted until 2026-03-03 00:00:00 UTC")
		w.want(0, "status --check", "1 deleted")
		w.want(0, "status old", "a month, and an operator has accepted that until 2026-03-03")
		w.want(0, "accept-snapshots old --cancel")
		w.want(3, "status --check")
		w.want(0, "accept-snapshots old --until 3h")
		w.Pass(3*time.Hour - time.Minute)
		w.want(0, "status --check")

		alerts := len(w.Logged("attention"))
		w.Pass(time.Hour)
		w.want(3, "status --check", "snapshots that it left behind (1)")
		if len(w.Logged("attention")) != alerts+1 || len(w.Cloud.Snapshots()) != 1 {
			t.Errorf("after the date there are %d new alerts and %d snapshots, want one of each", len(w.Logged("attention"))-alerts, len(w.Cloud.Snapshots()))
		}

		// What a later VM of the name leaves is not covered.
		w.want(0, "accept-snapshots old --until 90d")
		orphan()
		for _, wrong := range []string{"", " --until 2020-01-01", " --until 2207-01-01", " --until soon", " --until 2d --cancel"} {
			w.want(2, "accept-snapshots old"+wrong)
		}
	})
}
