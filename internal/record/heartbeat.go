package record

import (
	"time"

	"github.com/diskpark/diskpark/internal/price"
	"github.com/diskpark/diskpark/internal/schedule"
)

// Heartbeat is the last sweep, and the settings of the worker that heard of it.
// The CLI plans with those settings, so that it predicts what the functions will do.
type Heartbeat struct {
	Format      int       `json:"format"`
	At          time.Time `json:"at"`
	VMs         int       `json:"vms"`
	Checks      int       `json:"checks"`
	Unreachable []string  `json:"unreachable,omitempty"`
	// Thorough is the last sweep that had held disks inspected again.
	Thorough time.Time `json:"thorough,omitzero"`
	// RecordFormat is that of the worker's release. The first release left it out.
	RecordFormat int `json:"recordFormat,omitempty"`

	Projects         []string     `json:"projects"`
	Delete           bool         `json:"delete"`
	Prices           price.Table  `json:"prices"`
	SnapshotLocation string       `json:"snapshotLocation,omitempty"`
	Purge            bool         `json:"purge,omitempty"`
	Schedules        schedule.Set `json:"schedules,omitempty"`

	FirstParksPerHour int `json:"firstParksPerHour,omitempty"`
	VerifyDays        int `json:"verifyDays,omitempty"`
}

// WorkersFormat returns the newest record format that the worker could read, or 0 if there has been no sweep.
func (h Heartbeat) WorkersFormat() int {
	if h.At.IsZero() {
		return 0
	}
	return max(h.RecordFormat, 1)
}
