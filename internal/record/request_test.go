package record_test

import (
	"cmp"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

func TestARequestThatArrivesLateDoesNotReplaceANewerOne(t *testing.T) {
	now := time.Date(2026, 3, 2, 8, 0, 0, 0, time.UTC)
	for _, schedule := range []string{"", "office"} {
		var r record.Record
		r.Accept(record.Request{Want: resource.Start, At: now, Schedule: schedule})
		accepted := r.Accept(record.Request{Want: resource.Stop, At: now.Add(-time.Second), Schedule: schedule})
		if want := cmp.Or(r.Turn.Want, r.Request.Want); accepted || want != resource.Start {
			t.Errorf("with schedule %q, the late stop was accepted: %t, and the record wants a %s", schedule, accepted, want)
		}
	}
}
