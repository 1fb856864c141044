package fleet

import (
	"context"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/diskpark/diskpark/internal/resource"
)

const (
	// maxRateLimited is how long a rate limit may last before it is taken for a quota that is simply too low.
	maxRateLimited = 30 * time.Minute
	// maxRatePause keeps a laptop whose clock is wrong from missing every refill of the quota.
	maxRatePause = 15 * time.Second
)

// patiently makes calls to Compute Engine, and makes them again for as long as its rate limit refuses one.
func (f *Fleet) patiently(ctx context.Context, calls func() error) error {
	for began := time.Now(); ; {
		err := calls()
		if !resource.IsRateLimited(err) || time.Since(began) > maxRateLimited {
			return err
		}
		if f.Observer != nil && !f.rateLimitMentioned.Swap(true) {
			f.Observer.Notice("Compute Engine's API rate limit has been reached. Waiting until it allows more requests.")
		}
		if gax.Sleep(ctx, min(maxRatePause, resource.UntilQuotaRefills(time.Now(), ""))) != nil {
			return err
		}
	}
}
