package decide

import (
	"cmp"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/price"
	"github.com/diskpark/diskpark/internal/resource"
)

// setBill is what parking a VM's disks changes in the bill. They are weighed as one, since all of them park or none.
type setBill struct {
	disks []advice.Weighed
	// wait is what diskpark-after=auto makes of it, and nextStart the start that a schedule has in store, if any.
	wait      time.Duration
	nextStart time.Time
}

func billOf(s scene) (bill setBill) {
	for _, d := range s.set().all {
		c := weigh(s, d)
		bill.disks = append(bill.disks, advice.Weighed{Ref: d.Ref, Candidate: c, Park: s.Terms().Park(c)})
	}
	var untilStart time.Duration
	if bill.nextStart = s.ScheduledStart(s.Now); !bill.nextStart.IsZero() {
		// The disks are billed again from when they begin to come back.
		untilStart = max(time.Second, bill.nextStart.Sub(resource.Later(s.set().waitFrom, s.Now.Add(-price.MinWait)))-s.Lead())
	}
	bill.wait = advice.Together(bill.disks).Wait(untilStart)
	return bill
}

// keepUnpaid keeps the disks under diskpark-after=auto if their park would cost more than it saves.
func keepUnpaid(s scene, d *track.Disk) (Step, bool) {
	why := whyUnpaid(s, d)
	return Step{State: DiskHeld, Reason: "it is snapshotted but kept: " + why}, why != ""
}

func whyUnpaid(s scene, d *track.Disk) string {
	if !s.Policy.Auto || d.IsBeingReplaced() || s.ParkOrdered() || s.bill().wait != price.Never {
		return ""
	}
	return cmp.Or(advice.NeverPays(s.Record.VM, d.Ref, s.bill().disks), advice.StartsTooSoon(s.Record.VM, s.bill().nextStart))
}

// waitOutDelay spares a VM that starts again soon the delay and the cost of a restore.
func waitOutDelay(s scene, d *track.Disk) (Step, bool) {
	at, why := due(s, d), "as the label diskpark-after says"+costOfAsking(s, d)
	switch {
	case s.Policy.Auto && !at.IsZero() && s.bill().wait > price.MinWait:
		why = "when keeping the disk will have cost as much as parking it"
	case s.Policy.Auto:
		why = "an hour after its snapshot"
	}
	return Step{State: DiskWaiting, Until: at, Reason: "it is snapshotted, and will be parked at " + resource.When(at) + ", " + why}, s.Now.Before(at)
}

// costOfAsking is a remark on what each park costs, where an explicit wait has taken that out of diskpark's hands.
func costOfAsking(s scene, d *track.Disk) string {
	if s.Policy.Auto || !s.Policy.Enrolled() {
		return ""
	}
	c := weigh(s, d)
	return advice.ParkCosts(c, s.Terms().Park(c))
}

// due returns when a snapshotted disk is to be detached.
func due(s scene, d *track.Disk) time.Time {
	if d.IsBeingReplaced() || s.ParkOrdered() || !s.Policy.Auto && s.Policy.After == 0 {
		return time.Time{} // Not even another worker's clock delays "now".
	}
	from := resource.Later(d.Latest.WaitFrom, s.set().waitFrom)
	if !s.Policy.Auto {
		return from.Add(s.Policy.After)
	}
	return from.Add(s.bill().wait)
}

// weigh describes the disk for the one calculation of whether parking pays.
func weigh(s scene, d *track.Disk) price.Candidate {
	settings, snapshot := d.Settings(), cmp.Or(d.ReadyLatest(), &resource.Snapshot{})
	c := price.Candidate{
		Disk: price.Of(d.Ref, settings), Bytes: max(snapshot.FullBytes, snapshot.StoredBytes), Archive: s.Policy.Archive,
		Keep: s.Policy.KeepOr(keepParked), Cycle: price.Day, Schedules: d.SchedulesAmong(settings.Policies),
	}
	// The next stop is taken to be as far off as the last one was.
	for _, earlier := range d.Snapshots {
		if earlier.Requested.Before(d.Latest.WaitFrom) && earlier.Name != d.Latest.Snapshot {
			c.Cycle = d.Latest.WaitFrom.Sub(earlier.Requested)
		}
	}
	return c
}
