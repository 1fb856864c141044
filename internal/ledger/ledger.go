// Package ledger keeps one record per VM, and the sweep's heartbeat, in a store.
// Every write is a compare-and-swap. It may import record, resource and store.
package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

const (
	vms          = "vms"
	heartbeatKey = "meta/heartbeat"
	// maxConflicts bounds an Update that keeps losing the race.
	maxConflicts = 50
)

// ErrUnreadable marks a document that is damaged, or is from a newer release.
var ErrUnreadable = errors.New("cannot be read")

// Ledger reads and writes records.
type Ledger struct{ store store.Store }

// New returns the ledger kept in s.
func New(s store.Store) *Ledger { return &Ledger{store: s} }

// Entry is a record as it was stored at one moment.
type Entry struct {
	*record.Record
	version store.Version
	// indexed holds the IDs of the VMs that the record held when it was stored.
	indexed []string
}

// Exists reports whether the record came from the store.
func (e Entry) Exists() bool { return e.version != "" }

// Same reports whether nothing was written between the two reads.
func (e Entry) Same(other Entry) bool { return e.version == other.version }

func key(vm resource.VMRef) string { return vms + "/" + vm.String() }

// Get returns the VM's record, or a new one if it has none.
func (l *Ledger) Get(ctx context.Context, vm resource.VMRef) (Entry, error) {
	doc, err := l.store.Get(ctx, key(vm))
	if err != nil {
		return Entry{}, fmt.Errorf("read the record of %s: %w", vm, err)
	}
	return decode(vm, doc)
}

// decode gives an unreadable record no version, so that nothing can overwrite or delete it.
func decode(vm resource.VMRef, doc store.Document) (Entry, error) {
	e := Entry{Record: record.New(vm), version: doc.Version}
	if !e.Exists() {
		return e, nil
	}
	incomplete := func(d *record.Disk) bool {
		return d == nil || d.Ref.Project == "" || d.Ref.Zone+d.Ref.Region == "" || d.Ref.Name == ""
	}
	err := record.Decode(doc.Data, e.Record)
	if err == nil && (e.VM != vm || slices.ContainsFunc(e.Disks, incomplete)) {
		err = errors.New("it names another VM, or has a disk without a full name")
	}
	if err != nil {
		return Entry{Record: record.New(vm)}, fmt.Errorf("the record of %s %w: %w", vm, ErrUnreadable, err)
	}
	if e.Format > 1 {
		e.indexed = e.VMIDs()
	}
	return e, nil
}

// Put replaces the entry with next, or fails with store.ErrConflict if it has changed since it was read.
func (l *Ledger) Put(ctx context.Context, was Entry, next *record.Record) (Entry, error) {
	held := next.VMIDs()
	for _, id := range held {
		if slices.Contains(was.indexed, id) {
			continue
		}
		if err := l.index(ctx, next.VM, id, true); err != nil {
			return Entry{}, err
		}
	}
	version, err := put(ctx, l.store, key(next.VM), next, was.version)
	if err == nil {
		l.unindex(ctx, was, held)
	}
	return Entry{Record: next, version: version, indexed: held}, err
}

func put[T any, P record.Stored[T]](ctx context.Context, s store.Store, key string, value P, was store.Version) (store.Version, error) {
	data, err := record.Encode(value)
	if err == nil {
		was, err = s.Put(ctx, key, data, was)
	}
	if err != nil {
		return "", fmt.Errorf("write %s to the ledger: %w", key, err)
	}
	return was, nil
}

// Delete removes the entry, unless it has changed since it was read.
func (l *Ledger) Delete(ctx context.Context, e Entry) error {
	err := l.store.Delete(ctx, key(e.VM), e.version)
	if err == nil {
		l.unindex(ctx, e, nil)
	}
	return err
}

// Update applies change to the newest record and stores the result, starting
// again if someone else writes first. An error from change stores nothing.
func (l *Ledger) Update(ctx context.Context, vm resource.VMRef, change func(*record.Record) error) (e Entry, err error) {
	err = untilUnopposed("the record of "+vm.String(), func() (err error) {
		if e, err = l.Get(ctx, vm); err != nil {
			return err
		}
		if err := change(e.Record); err != nil {
			return err
		}
		e, err = l.Put(ctx, e, e.Record)
		return err
	})
	return e, err
}

// untilUnopposed repeats a read and a write of one document for as long as someone else writes in between.
func untilUnopposed(document string, update func() error) error {
	for range maxConflicts {
		if err := update(); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
	return fmt.Errorf("%s keeps changing: %w", document, store.ErrConflict)
}

// Await returns once the stored record is no longer the entry.
func (l *Ledger) Await(ctx context.Context, e Entry) error {
	return l.store.Await(ctx, key(e.VM), e.version)
}

// Each streams every record. One that cannot be read arrives empty, with the
// reason, so that it does not hide the rest of the fleet.
func (l *Ledger) Each(ctx context.Context, visit func(e Entry, unreadable error) error) error {
	return l.store.Each(ctx, vms, func(doc store.Document) error {
		parts := strings.Split(doc.Key, "/")
		if len(parts) != 4 {
			return nil // Not diskpark's document.
		}
		return visit(decode(resource.VMRef{Project: parts[1], Zone: parts[2], Name: parts[3]}, doc))
	})
}

// Heartbeat returns the last sweep; its time is zero if there has been none.
func (l *Ledger) Heartbeat(ctx context.Context) (record.Heartbeat, error) {
	beat, _, err := l.heartbeat(ctx)
	return beat, err
}

func (l *Ledger) heartbeat(ctx context.Context) (beat record.Heartbeat, version store.Version, err error) {
	doc, err := l.store.Get(ctx, heartbeatKey)
	if err != nil {
		return beat, "", fmt.Errorf("read the last sweep from the ledger: %w", err)
	}
	if err := record.Decode(doc.Data, &beat); err != nil && doc.Version != "" {
		return record.Heartbeat{}, doc.Version, fmt.Errorf("the ledger's entry about the last sweep (its heartbeat) %w: %w", ErrUnreadable, err)
	}
	return beat, doc.Version, nil
}

// Damaged reports whether the error is about a document that no release could read.
func Damaged(err error) bool {
	return errors.Is(err, ErrUnreadable) && !errors.Is(err, record.ErrNewerFormat)
}

// Beat stores a heartbeat, unless a later one is there. It replaces a damaged one, since each sweep says it all again.
func (l *Ledger) Beat(ctx context.Context, beat record.Heartbeat) error {
	last, version, err := l.heartbeat(ctx)
	if err != nil && !Damaged(err) || !beat.At.After(last.At) {
		return err
	}
	if beat.Thorough.IsZero() {
		beat.Thorough = last.Thorough
	}
	beat.RecordFormat = record.RecordFormat
	_, err = put(ctx, l.store, heartbeatKey, &beat, version)
	return err
}
