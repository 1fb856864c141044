package request

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/resource"
)

var (
	published = time.Date(2026, 3, 2, 18, 0, 0, 0, time.UTC)
	dev       = &resource.VMRef{Project: "demo", Zone: "europe-west1-b", Name: "dev-1"}
	other     = &resource.VMRef{Project: "ml", Zone: "europe-west1-b", Name: "dev-1"}
)

var accepted = map[string]Message{
	`{"instance": "dev-1", "zone": "europe-west1-b"}`:                                {VM: dev},
	`{"Instance": " DEV-1", "zone": "Europe-West1-B ", "project": "ML"}`:             {VM: other},
	`{"instance": "projects/ml/zones/europe-west1-b/instances/dev-1"}`:               {VM: other},
	`{"schedule": " Office-Hours"}`:                                                  {Schedule: "office-hours"},
	`{"check": {"project": "ml", "zone": "europe-west1-b", "instance": "dev-1"}}`:    {Check: other},
	`{"heartbeat": {"vms": 3, "checks": 1, "unreachable": ["z"], "thorough": true}}`: {Heartbeat: &Heartbeat{3, 1, []string{"z"}, true}},
}

var refused = map[string]string{
	``:                                   "not JSON",
	`{"schedule": "a"} x`:                "not JSON",
	`[]`:                                 "body cannot be a JSON array",
	`{}`:                                 "asks for nothing",
	`{"instance": 7}`:                    "instance cannot be a JSON number",
	`{"instance": "a"}`:                  `no "zone"`,
	`{"schedule": ""}`:                   "not a valid schedule name",
	`{"check": {}}`:                      "name is missing",
	`{"schedule": "a", "project": "ml"}`: "mixes a VM and a schedule",
	`{"instance": "a", "zone": "europe-west1-b", "check": {}}`:     "mixes a VM and a check",
	`{"instance": "a", "zone": "europe-west1-b", "projcet": "ml"}`: `unknown field "projcet"`,
	`{"check": {"instance": "a", "projcet": "ml"}}`:                `unknown field "projcet"`,
}

func TestEachFormIsRead(t *testing.T) {
	for data, want := range accepted {
		want.At = published
		if got, err := Parse([]byte(data), nil, published, "demo"); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", data, got, err, want)
		}
	}
}

func TestUnclearMessageIsRefusedWithItsCause(t *testing.T) {
	for data, want := range refused {
		if _, err := Parse([]byte(data), nil, published, "demo"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: error = %v, want %q", data, err, want)
		}
	}
}

func TestRequestCanBeOlderThanItsMessageButNeverNewer(t *testing.T) {
	for offset, want := range map[time.Duration]time.Duration{-time.Nanosecond: -time.Nanosecond, time.Nanosecond: 0} {
		data, attributes := Message{VM: dev, At: published.Add(offset)}.Encode()
		if got, err := Parse(data, attributes, published, ""); err != nil || got.At.Sub(published) != want {
			t.Errorf("claimed %v: got %v, %v; want %v after publishing", offset, got.At, err, want)
		}
	}
	if _, err := Parse([]byte(`{"schedule": "a"}`), map[string]string{"requested_at": "noon"}, published, ""); !strings.Contains(fmt.Sprint(err), "requested_at") {
		t.Errorf("error = %v, want it to name the unreadable attribute", err)
	}
}

func TestSendersClaimIsBoundedAndPrintable(t *testing.T) {
	got, err := Parse([]byte(`{"schedule": "a"}`), map[string]string{"by": "a\x1b\n\u202e" + strings.Repeat("é", 500), "handed_on": "true"}, published, "")
	if want := "a" + strings.Repeat("é", 199); err != nil || got.By != want || !got.HandedOn {
		t.Errorf("got %+v, %v; want it handed on by %s", got, err, want)
	}
}

func FuzzParsedMessageSurvivesEncoding(f *testing.F) {
	for data := range accepted {
		f.Add([]byte(data), "ana", "2026-03-02T17:00:00.5+01:00")
	}
	for data := range refused {
		f.Add([]byte(data), "", "")
	}
	f.Fuzz(func(t *testing.T, data []byte, by, at string) {
		first, err := Parse(data, map[string]string{"by": by, "requested_at": at, "handed_on": "true", "from_schedule": by}, published, "demo")
		if err != nil {
			if len(err.Error()) > 2500 || strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Fatalf("the error is not fit for a log: %q", err)
			}
			return
		}
		data, attributes := first.Encode()
		second, err := Parse(data, attributes, published, "elsewhere")
		if again, attributesAgain := second.Encode(); err != nil || first.At.After(published) || string(again) != string(data) || !reflect.DeepEqual(attributes, attributesAgain) {
			t.Fatalf("%+v came back as %+v, %v", first, second, err)
		}
	})
}

func TestRequestSavedWithAByteOrderMarkIsRead(t *testing.T) {
	const text = `{"instance": "dev-1", "zone": "europe-west1-b"}` + "\r\n"
	letters := strings.Split(text, "")
	for encoding, data := range map[string]string{
		"UTF-8":    "\xef\xbb\xbf" + text,
		"UTF-16LE": "\xff\xfe" + strings.Join(letters, "\x00") + "\x00",
		"UTF-16BE": "\xfe\xff\x00" + strings.Join(letters, "\x00"),
	} {
		if got, err := Parse([]byte(data), nil, published, "demo"); err != nil || !reflect.DeepEqual(got.VM, dev) {
			t.Errorf("%s: got %+v, %v; want %v", encoding, got, err, dev)
		}
	}
}

func TestHeartbeatLosesItsControlCharacters(t *testing.T) {
	got, err := Parse([]byte(`{"heartbeat": {"unreachable": ["\u001b[2Jzone\n\u009b"]}}`), nil, published, "")
	if err != nil || got.Heartbeat.Unreachable[0] != "[2Jzone" {
		t.Errorf("got %+v, %v", got.Heartbeat, err)
	}
}
