package schedule

import (
	"fmt"
	"strings"
	"time"
)

// ClosedAt reports whether t falls on a closed day, in the schedule's time zone.
func (s Schedule) ClosedAt(t time.Time) bool { return !s.reopensAfter(t).IsZero() }

// reopensAfter returns the end of the closed days that t falls in, or zero if its day is open.
func (s Schedule) reopensAfter(t time.Time) time.Time {
	for _, days := range s.Closed {
		first, last, err := parseDays(days)
		midnight := func(day time.Time) time.Time {
			return time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, s.Location())
		}
		if end := midnight(last.AddDate(0, 0, 1)); err == nil && !t.Before(midnight(first)) && t.Before(end) {
			return end
		}
	}
	return time.Time{}
}

func parseDays(days string) (first, last time.Time, err error) {
	from, to, isRange := strings.Cut(days, "..")
	if !isRange {
		to = from
	}
	first, firstErr := time.Parse(time.DateOnly, strings.TrimSpace(from))
	last, lastErr := time.Parse(time.DateOnly, strings.TrimSpace(to))
	if firstErr != nil || lastErr != nil || last.Before(first) {
		return first, last, fmt.Errorf("%.80q is not a day such as 2026-12-25, or a range from an earlier to a later day such as 2026-12-28..2026-12-31", days)
	}
	return first, last, nil
}
