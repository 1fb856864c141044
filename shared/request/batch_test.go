package request

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAMessageCanNameFurtherVMsOfItsZone(t *testing.T) {
	const first = `"instance": "a", "zone": "europe-west1-b"`
	for body, want := range map[string]string{
		first + `, "also": [" B ", "a", "b"]`:                                  "[demo/europe-west1-b/a demo/europe-west1-b/b]",
		`"check": {` + first + `}, "also": ["b"]`:                              "[demo/europe-west1-b/a demo/europe-west1-b/b]",
		first + `, "also": ["projects/demo/zones/europe-west1-c/instances/b"]`: "europe-west1-c",
		first + `, "also": ["no such name"]`:                                   "no such name",
		`"schedule": "office", "also": ["b"]`:                                  `"also" can be used only together with`,
		first + `, "also": [` + strings.Repeat(`"b",`, MaxBatch-1) + `"b"]`:    "the limit is 500",
	} {
		m, err := Parse([]byte("{"+body+"}"), nil, time.Time{}, "demo")
		got := fmt.Sprint(m.VMs())
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) || (err == nil) != strings.HasPrefix(want, "[") {
			t.Errorf("%.100s gives %s, want %s", body, got, want)
		}
	}
}
