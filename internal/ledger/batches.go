package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/diskpark/diskpark/internal/record"
)

const batchesKey = "meta/batches"

// WeighBatches returns the weight of a batch and of the others in its region. With join, it also notes
// that the batch is at work. It replaces a damaged document, since each batch says it all again within a minute.
func (l *Ledger) WeighBatches(ctx context.Context, batch record.Batch, join bool) (total int, err error) {
	err = untilUnopposed(batchesKey, func() error {
		doc, err := l.store.Get(ctx, batchesKey)
		if err != nil {
			return fmt.Errorf("read %s from the ledger: %w", batchesKey, err)
		}
		var batches record.Batches
		if err := record.Decode(doc.Data, &batches); errors.Is(err, record.ErrNewerFormat) {
			return fmt.Errorf("%s in the ledger %w: %w", batchesKey, ErrUnreadable, err)
		}
		var changed bool
		if total, changed = batches.Join(batch); changed && join {
			_, err = put(ctx, l.store, batchesKey, &batches, doc.Version)
		}
		return err
	})
	return total, err
}
