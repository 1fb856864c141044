package schedule

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestTheNextStartIsCloudSchedulers(t *testing.T) {
	friday := time.Date(2026, time.March, 27, 18, 0, 0, 0, time.UTC) // Europe's clocks change on the Sunday.
	for fields, want := range map[string]string{
		`"start": "30 7 * * MON-FRI", "time_zone": "Europe/Berlin"`:                       "Mon 30 05:30",
		`"start": " 0  22 * * * ", "stop": null`:                                          "Fri 27 22:00",
		`"start": "0 9 * * 7"`:                                                            "Sun 29 09:00",
		`"start": "0 9 * * 1-7/2"`:                                                        "Sun 29 09:00",
		`"start": "0 9 1 apr *"`:                                                          "Wed 01 09:00",
		`"start": "0 9 1 * sat"`:                                                          "Sat 28 09:00",
		`"start": "*/15 0-6,22-23 1,31 jan-DEC 0-7/2"`:                                    "Sat 28 00:00",
		`"start": "0 9 31 feb *"`:                                                         "",
		`"start": "0 9 * * *", "paused": true`:                                            "",
		`"start": "0 9 * * *", "closed": ["2026-03-28"]`:                                  "Sun 29 09:00",
		`"start": "0 0 * * *", "closed": ["2026-03-31", " 2026-03-27 .. 2026-03-30 "]`:    "Wed 01 00:00",
		`"start": "0 8 * * *", "time_zone": "Pacific/Auckland", "closed": ["2026-03-28"]`: "Sat 28 19:00",
		`"start": "0 9 * * *", "closed": ["2026-03-27", "2026-03-29"]`:                    "Sat 28 09:00",
		`"stop": "0 9 * * *"`:                                                             "",
	} {
		set, err := Parse(`{"office": {` + fields + `}}`)
		next := set.NextStart("office", friday)
		if err != nil || next.IsZero() != (want == "") || want != "" && next.Format("Mon 02 15:04") != want {
			t.Errorf("%s: the next start is %v, %v; want %s", fields, next, err, want)
		}
		if other := set.NextStart("other", friday); !other.IsZero() {
			t.Errorf("an unknown schedule starts at %v", other)
		}
	}
}

func TestABadScheduleIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": {"closed": ["25.12.2026"]}}`:             `"a": "25.12.2026" is not a day`,
		`{"a": {"closed": ["2026-12-31..2026-12-28"]}}`: "a range from an earlier to a later day",
		`[]`:                            "a JSON object",
		`{"a": {"start": "07:30"}}`:     `"a": "07:30" is not a cron expression with five fields, such as 30 7 * * MON-FRI`,
		`{"a": {"stop": "0 24 * * *"}}`: "not a valid cron expression",
		`{"a": {"start": "0 7 * * *", "time_zone": "Europe/Bonn"}}`: "not a time zone",
	} {
		if _, err := Parse(text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}
