package fleet

import (
	"context"
	"errors"
	"slices"

	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/record"
)

// ErrOutdated refuses what the installation's functions could not read, or would ignore.
var ErrOutdated = errors.New("the installation runs an older release of diskpark than this CLI, and would not understand this command, so nothing was changed")

// CheckUpgraded returns ErrOutdated if the functions are known to be older than this CLI. Connect then makes
// the ledger read-only, so an operation needs this only if it asks a question or changes something else before it writes.
func (f *Fleet) CheckUpgraded() error {
	if f.InstalledFormat != 0 && f.InstalledFormat < record.RecordFormat {
		return ErrOutdated
	}
	return nil
}

// firstLabels are the VM labels that every release understands.
var firstLabels = []string{policy.Label, policy.AfterLabel, policy.KeepLabel, policy.RestartLabel, policy.ScheduleLabel}

// checkUnderstood refuses to set labels that the functions may not know.
func (f *Fleet) checkUnderstood(labels ...string) error {
	if slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(firstLabels, label) }) {
		return f.CheckUpgraded()
	}
	return nil
}

// installedFormat returns the newest record format that the functions are known to read, or 0 if nothing shows it.
// A recent heartbeat settles that. An old one may have come back with a backup, or date from before an
// upgrade after which no sweep has finished, so the records that workers have written count too.
func (f *Fleet) installedFormat(ctx context.Context) int {
	format := f.Heartbeat.WorkersFormat()
	if format >= record.RecordFormat || f.Now().Sub(f.Heartbeat.At) <= SweepOverdue {
		return format
	}
	enough := errors.New("the format is this release's")
	// If the records cannot be listed, the heartbeat is all that there is to go by.
	_ = f.Ledger.Each(ctx, func(e ledger.Entry, unreadable error) error {
		if unreadable == nil {
			format = max(format, e.Format)
		}
		if format == record.RecordFormat {
			return enough
		}
		return nil
	})
	return format
}
