package cases_test

import (
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/shared/config"
)

var brakeCures = []cure{
	{advice.ReleaseBrake, "meant", func(r *reader) {
		r.waitsAtTheBrake()
		r.runs("diskpark resume")
		r.Settle("dev", plan.Parked)
	}},
	{advice.ReleaseBrake, "a mistake", func(r *reader) {
		r.waitsAtTheBrake()
		r.runs("diskpark pause")
		r.Pass(2 * time.Hour)
		r.Do(r.Cloud.LabelVM("dev", "diskpark", "snapshot"))
		r.diskpark(0, "resume")
		r.Pass(time.Hour)
		wantDisk(r.world, "data", true)
	}},
	{advice.ResetControl, "go on", func(r *reader) {
		r.meetsADamagedControl()
		r.sees(r.runs("diskpark resume"), "Replaced the damaged")
		r.Settle("dev", plan.Parked)
	}},
	{advice.ResetControl, "stay paused", func(r *reader) {
		r.meetsADamagedControl()
		r.runs("diskpark pause")
		r.Pass(time.Hour)
		wantDisk(r.world, "data", true)
	}},
	{advice.Unpause, "", func(r *reader) {
		r.AddVM("dev", parkNow, "data")
		r.diskpark(0, "pause")
		r.sees(r.diskpark(0, "stop dev"), "diskpark is paused")
		r.finds(r.diskpark(1, "park dev"))
		r.runs("diskpark resume")
		r.Settle("dev", plan.Parked)
	}},
	{advice.StopFirst, "", func(r *reader) {
		r.AddVM("dev", "diskpark=park", "data")
		r.finds(r.diskpark(1, "park dev"))
		r.sees(r.runs("diskpark stop"), "dev is parked")
	}},
}

func (r *reader) waitsAtTheBrake() {
	redeploy(r.world, func(c *config.Config) { c.FirstParksPerHour = 1 })
	r.AddVM("first", parkNow, "first-data")
	r.Park("first")
	r.AddVM("dev", parkNow, "data")
	r.Do(r.Cloud.Stop("dev"))
	r.Pass(10 * time.Minute)
	r.readsAlert()
	r.sees(r.diskpark(3, "status --check"), r.step)
	r.sees(r.diskpark(0, "plan"), "for the first time in an hour (the brake)")
}

func (r *reader) meetsADamagedControl() {
	r.AddVM("dev", parkNow, "data")
	storeControl(r.world, `{"format": 1, "pause": "damaged"}`)
	r.Do(r.Cloud.Stop("dev"))
	r.Pass(10 * time.Minute)
	r.readsAlert()
	r.sees(r.diskpark(3, "status --check"), r.step)
	r.sees(r.diskpark(1, "doctor"), r.step)
}
