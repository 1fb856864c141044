package record_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/price"
	"github.com/diskpark/diskpark/internal/record"
)

func TestTheFirstReleasesTallyGoesOnInMonths(t *testing.T) {
	was := &openAll[record.Record](t, "format-1/record-parked")[0]
	was.Tally.DiskSaved, was.Tally.RecycleBinCost = 100, 3
	r, now := was.Clone(), was.Tally.At.AddDate(4, 0, 0)
	r.Book(record.Change{Was: was, Now: now}, price.Terms{Table: price.Default()})

	const perHour = 100 * 0.10 / 730 // The snapshot is all but empty.
	got, last := r.Tally, r.Tally.Months[len(r.Tally.Months)-2]
	if want := 97 + now.Sub(was.Tally.At).Hours()*perHour; math.Abs(got.Net()-want) > 0.01 || got.Parks != was.Tally.Parks || got.ID == "" {
		t.Errorf("the tally is %+v, want a net of %.2f", got.Amounts, want)
	}
	if len(got.Months) != 36 || last.Month != "2003-12" || math.Abs(last.Net()-31*24*perHour) > 0.01 {
		t.Errorf("there are %d months, and the last whole one is %+v", len(got.Months), last)
	}
	if want := (30*24 + now.Sub(now.Truncate(24*time.Hour)).Hours()) * perHour; math.Abs(got.Recent()-want) > 0.01 {
		t.Errorf("the last 30 days come to %.2f, want %.2f", got.Recent(), want)
	}
	if len(was.Tally.Months) > 0 {
		t.Error("booking changed the record that it began from")
	}
}

func TestSkippingToTheRecentDaysGivesTheSameNet(t *testing.T) {
	parked := &openAll[record.Record](t, "format-1/record-parked")[0]
	began, random := parked.Tally.At.Truncate(price.Day), rand.New(rand.NewPCG(1, 1))
	// Steps of six hours make many of these times equal, or midnight.
	moment := func() time.Time { return began.Add(time.Duration(random.IntN(4*100)) * 6 * time.Hour) }
	for range 2000 {
		r, now := parked.Clone(), moment()
		r.Tally.Since, r.Tally.At = moment(), moment()
		for range random.IntN(record.RecentDays + 2) {
			r.Tally.Days = append(r.Tally.Days, random.NormFloat64())
		}
		firstDay := now.Truncate(price.Day).AddDate(0, 0, -record.RecentDays)
		for _, until := range []time.Time{{}, firstDay, moment()} {
			r.Tally.Charges = append(r.Tally.Charges, record.Charge{PerHour: 0.01, Until: until, Fee: 2})
		}
		if got, want := r.RecentAt(now, price.Default()), r.TallyAt(now, price.Default()).Recent(); got != want {
			t.Fatalf("at %v the recent net of %+v is %v, want %v", now, r.Tally, got, want)
		}
	}
}
