package ledger

import (
	"context"

	"github.com/diskpark/diskpark/internal/ledger/store"
)

// ReadOnly returns a view of the ledger in which every write fails with the reason.
func (l *Ledger) ReadOnly(reason error) *Ledger { return New(readOnly{l.store, reason}) }

type readOnly struct {
	store.Store
	reason error
}

func (r readOnly) Put(context.Context, string, []byte, store.Version) (store.Version, error) {
	return "", r.reason
}

func (r readOnly) Delete(context.Context, string, store.Version) error { return r.reason }
