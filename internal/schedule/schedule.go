// Package schedule knows when the module's schedules start and stop their VMs.
// Cloud Scheduler is what fires them. It imports nothing of diskpark, and reads no clock.
package schedule

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // A function's image need not have the zones.

	"github.com/robfig/cron/v3"
)

// Schedule is one entry of the module's variable schedules.
type Schedule struct {
	Start    string `json:"start,omitempty"`
	Stop     string `json:"stop,omitempty"`
	TimeZone string `json:"time_zone,omitempty"`
	Paused   bool   `json:"paused,omitempty"`
	// Closed holds the days on which nothing is started: 2026-12-25, or 2026-12-28..2026-12-31.
	Closed []string `json:"closed,omitempty"`
}

// Set holds schedules by name.
type Set map[string]Schedule

// Parse reads a Set from JSON.
func Parse(text string) (Set, error) {
	var set Set
	if json.Unmarshal([]byte(text), &set) != nil {
		return nil, errors.New(`use a JSON object such as {"office": {"start": "30 7 * * MON-FRI", "time_zone": "Europe/Berlin"}}`)
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		for _, times := range []string{set[name].Start, set[name].Stop} {
			if _, err := set[name].parse(times); err != nil && times != "" {
				return nil, fmt.Errorf("schedule %.80q: %w", name, err)
			}
		}
		for _, days := range set[name].Closed {
			if _, _, err := parseDays(days); err != nil {
				return nil, fmt.Errorf("schedule %.80q: %w", name, err)
			}
		}
	}
	return set, nil
}

// NextStart returns when the named schedule first starts its VMs after t. It is zero if that is never, or unknown.
func (s Set) NextStart(name string, t time.Time) time.Time {
	schedule := s[name]
	for {
		next := schedule.next(schedule.Start, t)
		reopens := schedule.reopensAfter(next)
		if reopens.IsZero() {
			return next
		}
		t = reopens.Add(-time.Second)
	}
}

// NextStop is NextStart for a stop, which closed days do not affect.
func (s Set) NextStop(name string, t time.Time) time.Time { return s[name].next(s[name].Stop, t) }

func (s Schedule) next(times string, t time.Time) time.Time {
	if times == "" || s.Paused {
		return time.Time{}
	}
	parsed, err := s.parse(times)
	if err != nil {
		return time.Time{}
	}
	return parsed.Next(t).UTC()
}

// Location returns the schedule's time zone.
func (s Schedule) Location() *time.Location {
	zone, _ := loadZone(s.TimeZone) // Parse has checked it.
	return cmp.Or(zone, time.UTC)
}

// zones spares a sweep from reading a zone's file again for each VM.
var zones sync.Map

func loadZone(name string) (*time.Location, error) {
	cached, _ := zones.Load(name)
	if zone, known := cached.(*time.Location); known {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	if err == nil {
		zones.Store(name, zone)
	}
	return zone, err
}

var weekdayNumbers = strings.NewReplacer("sun", "0", "mon", "1", "tue", "2", "wed", "3", "thu", "4", "fri", "5", "sat", "6")

func (s Schedule) parse(times string) (cron.Schedule, error) {
	zone, err := loadZone(s.TimeZone)
	if err != nil {
		return nil, fmt.Errorf("%.80q is not a time zone such as Europe/Berlin", s.TimeZone)
	}
	fields := strings.Fields(strings.ToLower(times))
	if len(fields) != 5 {
		return nil, fmt.Errorf("%.80q is not a cron expression with five fields, such as 30 7 * * MON-FRI", times)
	}
	// Cloud Scheduler also takes 7 for Sunday, and the library does not. So the days of the week are read as hours.
	days, daysErr := cron.NewParser(cron.Hour).Parse(weekdayNumbers.Replace(fields[4]))
	rest, err := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month).Parse(strings.Join(fields[:4], " "))
	spec, isSpec := rest.(*cron.SpecSchedule)
	weekdays, areSpec := days.(*cron.SpecSchedule)
	if err != nil || daysErr != nil || !isSpec || !areSpec {
		return nil, fmt.Errorf("%.80q is not a valid cron expression, such as 30 7 * * MON-FRI", times)
	}
	if spec.Location, spec.Dow = zone, weekdays.Hour; !strings.HasPrefix(fields[4], "*") {
		spec.Dow |= weekdays.Hour >> 7 & 1
	}
	return spec, nil
}
