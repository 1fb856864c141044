package ledger

import (
	"context"
	"fmt"

	"github.com/diskpark/diskpark/internal/ledger/store"
	"github.com/diskpark/diskpark/internal/record"
)

const controlKey = "meta/control"

// Control returns the pause and the brake. Both are off until someone writes them.
func (l *Ledger) Control(ctx context.Context) (record.Control, error) {
	control, _, err := l.control(ctx)
	return control, err
}

func (l *Ledger) control(ctx context.Context) (control record.Control, version store.Version, err error) {
	doc, err := l.store.Get(ctx, controlKey)
	if err != nil {
		return control, "", fmt.Errorf("read %s from the ledger: %w", controlKey, err)
	}
	if err := record.Decode(doc.Data, &control); err != nil && doc.Version != "" {
		return record.Control{}, doc.Version, fmt.Errorf("%s in the ledger %w: %w", controlKey, ErrUnreadable, err)
	}
	return control, doc.Version, nil
}

// UpdateControl applies change to the newest control document, and stores it if change reports that it did
// anything. It starts again if someone else writes first. It leaves a damaged one alone, since that may have held a pause.
func (l *Ledger) UpdateControl(ctx context.Context, change func(*record.Control) bool) error {
	return l.updateControl(ctx, false, change)
}

// OverruleControl is UpdateControl for an operator, whose word replaces a damaged document.
func (l *Ledger) OverruleControl(ctx context.Context, change func(*record.Control) bool) error {
	return l.updateControl(ctx, true, change)
}

func (l *Ledger) updateControl(ctx context.Context, overrule bool, change func(*record.Control) bool) error {
	return untilUnopposed(controlKey, func() error {
		control, version, err := l.control(ctx)
		replace := overrule && Damaged(err)
		if err != nil && !replace || !change(&control) && !replace {
			return err
		}
		_, err = put(ctx, l.store, controlKey, &control, version)
		return err
	})
}
