// Package policy reads what the owners of VMs and disks ask for in their labels.
// It may import the standard library and resource.
package policy

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The labels that people set.
const (
	Label         = "diskpark"
	AfterLabel    = "diskpark-after"
	KeepLabel     = "diskpark-keep"
	LocalSSDLabel = "diskpark-local-ssd"
	RestartLabel  = "diskpark-restart"
	ScheduleLabel = "diskpark-schedule"
	SnoozeLabel   = "diskpark-snooze"
	StorageLabel  = "diskpark-storage"
)

const (
	// NoSchedule is the value of ScheduleLabel for a VM that has none.
	NoSchedule = "none"
	// SnoozeLayout is the form of SnoozeLabel's value, a time in UTC.
	SnoozeLayout = "20060102-1504"
)

// StateLabel is the one label that diskpark writes on a VM. It asks for nothing.
const StateLabel = "diskpark-state"

var vmLabels = []string{Label, AfterLabel, KeepLabel, LocalSSDLabel, RestartLabel, ScheduleLabel, SnoozeLabel, StorageLabel}

// Mode is the value of the diskpark label.
type Mode string

const (
	// Unset leaves a VM alone, and makes a disk follow its VM.
	Unset    Mode = ""
	Skip     Mode = "skip"
	Snapshot Mode = "snapshot"
	Park     Mode = "park"
	ParkAll  Mode = "park-all"
	// HandedOver lets a disk be deleted although Terraform or Pulumi made it or its VM.
	HandedOver Mode = "handed-over"
	// Unreadable stands for any other value: snapshots and restores go on, deletes do not.
	Unreadable Mode = "unreadable"
)

const (
	maxKeep  = 100
	day      = 24 * time.Hour
	maxAfter = 365 * day
)

// Policy is what a VM's labels ask for.
type Policy struct {
	Mode Mode
	// After is how long a disk outlives the stop, unless Auto leaves that to the prices.
	After time.Duration
	Auto  bool
	// Keep is the number of snapshots per disk, or 0 for the default. KeepNone is diskpark-keep=0.
	Keep     int
	KeepNone bool
	// Archive asks for archive snapshots.
	Archive   bool
	Schedule  string
	NoRestart bool
	// SnoozedUntil is when the schedule may start and stop the VM again.
	SnoozedUntil     time.Time
	SnoozeUnreadable bool
	// DiscardLocalSSD lets a schedule stop the VM although that wipes its Local SSD.
	DiscardLocalSSD bool
	// Problems name each label that could not be read, with the allowed values.
	Problems []string
}

// Enrolled reports whether the VM was given to diskpark (P5).
func (p Policy) Enrolled() bool { return p.Mode != Unset }

// KeepOr returns the number of snapshots that the label asks for, or else the default.
func (p Policy) KeepOr(usual int) int {
	if p.Keep > 0 || p.KeepNone {
		return p.Keep
	}
	return usual
}

// ForVM reads a VM's labels.
func ForVM(labels map[string]string) Policy {
	p := Policy{Auto: true}
	if _, enrolled := labels[Label]; !enrolled {
		return p
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if allowed, ok := p.read(key, tidy(labels[key])); !ok {
			p.Problems = append(p.Problems, problem(key, labels[key], allowed))
		}
	}
	return p
}

func (p *Policy) read(key, value string) (allowed string, ok bool) {
	switch key {
	case Label:
		p.Mode = oneOf(value, Snapshot, Park, ParkAll)
		return "snapshot, park or park-all", p.Mode != Unreadable
	case AfterLabel:
		p.Auto = value == "auto"
		p.After, ok = parseAfter(value)
		return "auto, now, or a time up to 365d such as 30m, 12h or 7d", ok || p.Auto
	case KeepLabel:
		keep, err := strconv.Atoi(value)
		if ok = err == nil && keep >= 0 && keep <= maxKeep; ok {
			p.Keep, p.KeepNone = keep, keep == 0
		}
		return "a number from 0 to 100", ok
	case RestartLabel:
		// Whoever set this label did not want the default, whatever they typed.
		p.NoRestart = true
		return "never", value == "never"
	case StorageLabel:
		p.Archive = value == "archive"
		return "archive or standard", p.Archive || value == "standard"
	case ScheduleLabel:
		p.Schedule = value
		return "the name of a schedule, or none", value != ""
	case SnoozeLabel:
		until, err := time.Parse(SnoozeLayout, value)
		p.SnoozedUntil, p.SnoozeUnreadable = until, err != nil
		return "a time in UTC as YYYYMMDD-HHMM, such as 20260131-2300", err == nil
	case LocalSSDLabel:
		p.DiscardLocalSSD = value == "discard"
		return "discard or keep", p.DiscardLocalSSD || value == "keep"
	}
	return "the labels " + strings.Join(vmLabels, ", "), !madeUp(key)
}

// ForDisk reads a disk's labels, and describes the problem if it cannot. Tools copy a VM's
// labels to its disks, and the copies go stale, so a label that is meant for VMs asks for
// nothing here. Whoever made up any other label probably meant to protect the disk.
func ForDisk(labels map[string]string) (Mode, string) {
	const allowed = "on a disk, diskpark=skip, snapshot or handed-over"
	mode := Unset
	if value, set := labels[Label]; set {
		switch mode = oneOf(tidy(value), Skip, Snapshot, HandedOver, Park, ParkAll); mode {
		case Unreadable:
			return mode, problem(Label, value, allowed)
		case Park, ParkAll:
			mode = Unset
		}
	}
	unknown := ""
	for key := range labels {
		if madeUp(key) {
			unknown = max(unknown, key)
		}
	}
	if unknown != "" && mode != Skip {
		return Unreadable, problem(unknown, labels[unknown], allowed)
	}
	return mode, ""
}

// Owns reports whether a label is a setting of diskpark's, and so diskpark's to remove. The StateLabel is no setting.
func Owns(key string) bool {
	return key == Label || strings.HasPrefix(key, Label+"-") && key != StateLabel || strings.HasPrefix(key, Label+"_")
}

// madeUp reports whether a label looks meant for diskpark, which does not know it. This is wider
// than Owns: a doubtful label is reason enough to keep a disk, but not to remove the label.
func madeUp(key string) bool {
	return strings.HasPrefix(key, Label) && key != StateLabel && !slices.Contains(vmLabels, key)
}

func tidy(value string) string { return strings.ToLower(strings.TrimSpace(value)) }

func oneOf(value string, modes ...Mode) Mode {
	if slices.Contains(modes, Mode(value)) {
		return Mode(value)
	}
	return Unreadable
}

func problem(key, value, allowed string) string {
	return fmt.Sprintf("label %q is not valid (allowed: %s)", key+"="+value, allowed)
}

var afterForm = regexp.MustCompile(`^(?:(\d{1,3})d)?((?:\d{1,6}[hms]){0,3})$`)

// parseAfter adds days and "now" to Go's durations.
func parseAfter(value string) (time.Duration, bool) {
	if value == "now" || value == "0" {
		return 0, true
	}
	parts := afterForm.FindStringSubmatch(value)
	if parts == nil || value == "" {
		return 0, false
	}
	days, _ := strconv.Atoi("0" + parts[1]) // The form allows three digits.
	rest, err := time.ParseDuration("0s" + parts[2])
	if err != nil || rest > maxAfter || time.Duration(days)*day+rest > maxAfter {
		return 0, false
	}
	return time.Duration(days)*day + rest, true
}
