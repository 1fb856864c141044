// Package fleet is what operators do to an installation, with its guards and with no terminal.
// It changes no disk: it records or publishes what is wanted, and watches the functions do it.
// An operation that needs consent takes a confirm function. It reads the VM again once that
// has returned, and acts only on the resources, by ID, that confirm was shown.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/app"
	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/shared/config"
)

// SweepOverdue is three sweeps missed.
const SweepOverdue = 16 * time.Minute

// Fleet is one installation, as one operator sees it.
type Fleet struct {
	// Project and Zone, if set, narrow every search. DefaultZone chooses among VMs of one name, for reading.
	Project, Zone, DefaultZone string
	// User is who the history says gave an order. Nothing verifies it.
	User string
	// Warn takes remarks that are not failures.
	Warn func(format string, args ...any)
	// Observer follows the work. Without one, an operation returns as soon as the work is ordered.
	Observer Observer
	// Timeout, if set, limits the wait for each VM.
	Timeout time.Duration

	// Connect sets the rest.
	*app.App
	// Heartbeat is zero before the first sweep, or if it is damaged, which HeartbeatErr then says.
	Heartbeat    record.Heartbeat
	HeartbeatErr error
	// LedgerErr is why the ledger cannot be read. An empty one then stands in for it.
	LedgerErr error
	// InstalledFormat is the record format of the functions' release, or 0 if that is not known.
	InstalledFormat int

	rateLimitMentioned atomic.Bool
}

// Connect opens the installation that the environment names.
func (f *Fleet) Connect(ctx context.Context, getenv func(string) string, parts app.Parts) error {
	cfg, err := config.Load(getenv)
	if err != nil {
		return err
	}
	if f.App, err = app.New(ctx, cfg, parts); err == nil {
		if f.Heartbeat, err = f.Ledger.Heartbeat(ctx); err == nil || ledger.Damaged(err) {
			f.HeartbeatErr = err
			f.adoptSettings(ctx, getenv)
			// This is settled once, so that no operation is refused halfway.
			if f.InstalledFormat = f.installedFormat(ctx); f.CheckUpgraded() != nil {
				f.Ledger = f.Ledger.ReadOnly(ErrOutdated)
			}
			return nil
		}
		_ = f.Close() // The first error is the one to report.
	} else if errors.Is(err, app.ErrNoCredentials) {
		return err
	}
	f.LedgerErr, parts.Store = ledgerFailure(err, cfg), store.NewMemory()
	f.App, err = app.New(ctx, cfg, parts)
	return err
}

// adoptSettings takes the functions' settings from the heartbeat, so as to predict what they do. The environment wins.
func (f *Fleet) adoptSettings(ctx context.Context, getenv func(string) string) {
	beat, cfg := f.Heartbeat, &f.Config
	if f.HeartbeatErr != nil {
		// The records name every project in which a disk is parked.
		_ = f.Ledger.Each(ctx, func(e ledger.Entry, _ error) error { beat.Projects = append(beat.Projects, e.VM.Project); return nil })
	}
	if getenv("DISKPARK_WATCH") == "" {
		cfg.Watch = slices.DeleteFunc(slices.Compact(slices.Clone(beat.Projects)), cfg.Watches)
	}
	if beat.At.IsZero() {
		return
	}
	if getenv("DISKPARK_DELETE") == "" {
		cfg.Delete = beat.Delete
	}
	if getenv("DISKPARK_PRICES") == "" {
		cfg.Prices.Disks, cfg.Prices.Snapshot, cfg.Prices.Other = beat.Prices.Disks, beat.Prices.Snapshot, beat.Prices.Other
	}
	if getenv("DISKPARK_PURGE_PRUNED") == "" {
		cfg.PurgePruned = beat.Purge
	}
	if getenv("DISKPARK_FIRST_PARKS_PER_HOUR") == "" {
		cfg.FirstParksPerHour = beat.FirstParksPerHour
	}
	if getenv("DISKPARK_VERIFY_DAYS") == "" {
		cfg.VerifyDays = beat.VerifyDays
	}
	if cfg.Schedules == nil {
		cfg.Schedules = beat.Schedules
	}
	cfg.SnapshotLocation = cmp.Or(cfg.SnapshotLocation, beat.SnapshotLocation)
	if getenv("DISKPARK_RECYCLE_BIN_DAYS") == "" {
		cfg.Prices.RecycleBinDays = beat.Prices.RecycleBinDays
	}
}

// Projects returns where to look for VMs.
func (f *Fleet) Projects() []string {
	if f.Project != "" {
		return []string{f.Project}
	}
	return f.Config.Projects()
}

// CheckWatched refuses a project that the functions would ignore. Before a first sweep, nobody knows which those are.
func (f *Fleet) CheckWatched(project string) error {
	if f.Config.Watches(project) || f.Heartbeat.At.IsZero() {
		return nil
	}
	return Advise(advice.ChooseInstallation, "the installation in project %s does not watch project %s", f.Config.Project, project)
}

// Problems returns those of the installation as a whole.
func (f *Fleet) Problems(ctx context.Context) []advice.Problem {
	next := advice.Step{Action: advice.RunDoctor}
	if f.HeartbeatErr != nil {
		return []advice.Problem{{Code: advice.HeartbeatDamaged, Reason: f.HeartbeatErr.Error() + "; the next sweep will replace it", Next: next}}
	}
	overdue := func(t time.Time) bool { return !t.IsZero() && f.Now().Sub(t) > SweepOverdue }
	late, reason := overdue(f.Heartbeat.At), "the last sweep was "+humanize.RelTime(f.Heartbeat.At, f.Now(), "ago", "")
	if f.Heartbeat.At.IsZero() {
		// The oldest record tells how long diskpark has been at work.
		reason = "no sweep has been recorded yet"
		_ = f.Ledger.Each(ctx, func(e ledger.Entry, _ error) error { late = late || overdue(e.Tally.Since); return nil })
	}
	if !late {
		return nil
	}
	return []advice.Problem{{Code: advice.SweepOverdue, Reason: reason + ", so waiting disks are not being parked", Next: next}}
}

// Place says in words where VMs are looked for.
func Place(projects []string, zone string) string {
	where := "project " + projects[0]
	if len(projects) > 1 {
		where = fmt.Sprintf("the %d watched projects", len(projects))
	}
	if zone != "" {
		where = "zone " + zone + " of " + where
	}
	return where
}
