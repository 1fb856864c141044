package cli_test

import (
	"encoding/csv"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/price"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
	"github.com/diskpark/diskpark/internal/savings"
)

// unswept leaves the sweeps to the test, so that months pass at once.
func unswept(o *sandbox.Options) { o.SweepEvery = 0 }

func (w world) wantNear(what string, got, want, within float64) {
	w.T.Helper()
	if math.Abs(got-want) > within {
		w.T.Errorf("%s is %.4f, want %.4f", what, got, want)
	}
}

// table reads what savings --csv prints after its assumptions.
func (w world) table(heading string, args ...string) (rows []map[string]string) {
	output := w.mustRun(append([]string{"savings", "--csv"}, args...)...)
	_, rest, _ := strings.Cut(output, "\n"+heading)
	records, err := csv.NewReader(strings.NewReader(heading + rest)).ReadAll()
	w.Must(err)
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, name := range records[0] {
			row[name] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestSavingsAddUpByLabelAndMonthAndOutliveTheVM(t *testing.T) {
	inWorld(t, func(w world) {
		for vm, team := range map[string]string{"kept": "team=ml", "released": "team=ml", "deleted": "team=-a1", "nobodys": ""} {
			w.addVM(vm, "diskpark=park diskpark-after=now "+team, "pd-balanced", 1000)
			w.Park(vm)
		}
		w.Pass(40 * day)
		w.sweep()
		for _, vm := range []string{"released", "deleted"} {
			w.mustRun("release", vm, "--quiet")
			w.mustRun("delete-snapshots", vm, "--quiet")
			if w.Pass(time.Minute); w.Record(vm).Tally.ID != "" {
				t.Fatalf("%s still has a record", vm)
			}
		}
		w.Do(w.Cloud.DeleteVM("deleted"))
		w.Pass(30 * day)

		report, vms := w.savings("--by", " Team ")
		const perDay = 24 * (diskPerHour - snapshotPerHour)
		for vm, days := range map[string]float64{"kept": 70, "nobodys": 70, "released": 40, "deleted": 40} {
			w.wantNear(vm, vms[vm].Past.Net, days*perDay, 0.1)
		}
		if _, alone := w.savings("deleted"); len(alone) != 1 || alone["deleted"].Past.Net != vms["deleted"].Past.Net {
			t.Errorf("asked about the deleted VM alone, savings says %+v", alone)
		}
		w.wantNear("a parked VM's disk cost", vms["kept"].Forecast.DiskCost, 101, 1e-9)
		w.wantNear("April", vms["kept"].Past.Months[1].Net, 30*perDay, 1e-6)
		var byGroup, byMonth savings.Sums
		for _, g := range report.Groups {
			byGroup.Net += g.Total.Net
			w.wantNear("team "+g.Value, g.Total.Net, map[string]float64{"ml": 110, "-a1": 40, "": 70}[g.Value]*perDay, 0.2)
		}
		for _, m := range report.Total.Months {
			byMonth.Net, byMonth.Own = byMonth.Net+m.Net, byMonth.Own+m.Own
		}
		w.wantNear("the groups' sum", byGroup.Net, report.Saved, 1e-6)
		w.wantNear("the months' sum", byMonth.Net, report.Saved-report.Total.Own, 1e-6)
		w.wantNear("diskpark's own cost", byMonth.Own, 70*24.0/730*0.27+0.07, 0.03)

		sum := 0.0
		for _, row := range w.table("month,", "--by", "team") {
			net, err := strconv.ParseFloat(row["net_saved"], 64)
			if sum += net; err != nil || strings.HasPrefix(row["group"], "-") {
				t.Errorf("a spreadsheet would misread %v", row)
			}
		}
		w.wantNear("the CSV's sum", sum, report.Total.Net, 0.1)
		for _, args := range [][]string{{"savings"}, {"savings", "--by", "team"}, {"savings", "--by", "month"}} {
			if shown := w.mustRun(args...); !strings.Contains(shown, "$"+strconv.FormatFloat(sum, 'f', 2, 64)+"\n") {
				t.Errorf("%v does not come to the CSV's $%.2f:\n%s", args, sum, shown)
			}
		}
	}, unswept)
}

func TestAForecastReplaysEachVMsOwnStopsBeforeInstalling(t *testing.T) {
	inWorld(t, func(w world) {
		for _, vm := range []string{"office", "busy", "forgotten"} {
			w.addVM(vm, "", "pd-balanced", 1000)
		}
		w.setPower("forgotten", false)
		for range 70 {
			if weekday := time.Now().Weekday(); weekday != time.Saturday && weekday != time.Sunday {
				w.setPower("office", true)
			}
			w.Pass(10 * time.Hour)
			w.setPower("office", false)
			w.Pass(14 * time.Hour)
		}
		w.Pass(time.Minute)
		_, vms := w.savings()
		for vm, want := range map[string]struct {
			stops  int
			saves  float64
			labels string
		}{
			"office":    {10, 100*113.0/168 - 30, "diskpark=park,diskpark-keep=0"},
			"busy":      {0, 0, ""},
			"forgotten": {1, 70, "diskpark=park,diskpark-storage=archive"},
		} {
			f := vms[vm].Forecast
			if f.Habit == nil || math.Round(f.Habit.Days) != 14 || f.Habit.Stops != want.stops || f.Best.String() != want.labels {
				t.Errorf("%s: the habit is %+v and the best labels %s, want %+v", vm, f.Habit, f.Best, want)
			}
			w.wantNear(vm, f.Expected, want.saves, 2.5)
		}
		w.wantNear("office hours", vms["busy"].Forecast.OfficeHours, 100*113.0/168-30, 1e-6)
		for _, phrase := range []string{"in the last 14 days", "cannot be recovered from the recycle bin", "none: parking would not save money"} {
			if shown := w.mustRun("savings"); !strings.Contains(shown, phrase) {
				t.Errorf("%q is not in:\n%s", phrase, shown)
			}
		}

		w.Cloud.Configure(func(o *simulator.Options) { o.OperationRetention = 3 * day })
		if _, vms := w.savings(); math.Round(vms["office"].Forecast.Habit.Days) != 3 {
			t.Errorf("with three days of operations, the habit is %+v", vms["office"].Forecast.Habit)
		}
	}, unswept)
}

func TestTheCatalogsPricesMakeSavingsRightInADearRegion(t *testing.T) {
	dear := func(o *sandbox.Options) {
		o.SweepEvery, o.Cloud.Prices = 0, simulator.ListPrices()
		o.Cloud.Prices.Regions = map[string]float64{"europe-west1": 1.2, "asia-east2": 1.1}
	}
	var setting string
	inWorld(t, func(w world) {
		w.addVM("dev", "", "pd-ssd", 1000)
		setting = w.mustRun("prices")
		var prices map[string]float64
		w.Must(json.Unmarshal([]byte(setting), &prices))
		if prices["europe-west1/pd-ssd"] != 0.204 || prices["europe-west1/hyperdisk-balanced-iops"] != 0.006 || strings.Contains(setting, "asia") {
			t.Errorf("prices prints %s", setting)
		}
		// The built-in prices are us-central1's, free tier and all.
		if got := w.mustRun("prices", "--region", "US-CENTRAL1"); got != `{"us/transfer":0.02}`+"\n" {
			t.Errorf("for us-central1, prices prints %s", got)
		}
		if output, code := w.diskpark("prices", "--region", "europe-west1-b"); code != 1 || !strings.Contains(output, `a region called "europe-west1-b"`) {
			t.Errorf("for a zone, prices exits with %d: %s", code, output)
		}
	}, dear)
	inWorld(t, func(w world) {
		w.addVM("dev", "diskpark=park diskpark-after=now", "pd-ssd", 1000)
		w.addVM("twin", "", "pd-ssd", 1000)
		w.setPower("dev", false)
		w.Settle("dev", plan.Parked)
		w.sweep()
		w.Pass(price.HoursPerMonth * time.Hour)
		_, vms := w.savings()
		w.wantNear("a month's saving", vms["dev"].Past.Net, w.Cloud.Bill("twin-data").Total()-w.Cloud.Bill("dev-data").Total(), 0.01)
	}, dear, func(o *sandbox.Options) { o.Env = map[string]string{"DISKPARK_PRICES": setting} })
}
