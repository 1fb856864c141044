package gce

import (
	"cmp"
	"context"
	"net/url"
	"time"

	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/share"
)

// betaDisk holds the settings that only the beta API shows. They are fixed when the disk is made.
type betaDisk struct {
	ID                  string
	MultiWriter, Locked bool
}

// hasBetaSettings asks the beta API, since v1 shows a multi-writer disk as an ordinary one.
func (c *Client) hasBetaSettings(ctx context.Context, _ *resource.VM, disk *resource.Disk) (_ string, err error) {
	beta, listed := c.betaDisks(ctx, disk.Ref.Scope())[disk.ID]
	if !listed {
		if c.listPages > 0 {
			followUp(ctx)
		}
		err = c.rest(ctx, c.host("compute")+"/compute/beta/"+disk.Ref.Path(), nil, &beta)
	}
	return cmp.Or(reasonIf(beta.MultiWriter, "it is a multi-writer disk"), reasonIf(beta.Locked, "it is locked")), err
}

// betaDisks returns, by ID, the disks that one shared list could get. However old it is, it is right about those.
func (c *Client) betaDisks(ctx context.Context, in resource.Scope) map[string]betaDisk {
	if c.listPages == 0 {
		return nil
	}
	byID, _ := share.Since(ctx, c.shared, "beta disks of "+in.Path(), time.Time{}, func(ctx context.Context) (map[string]betaDisk, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		disks, _, _ := firstPages(func(_ int, token string) ([]betaDisk, string, error) {
			var page struct {
				Items         []betaDisk
				NextPageToken string
			}
			query := url.Values{"fields": {"items(id,multiWriter,locked),nextPageToken"}, "pageToken": {token}}
			err := c.rest(ctx, c.host("compute")+"/compute/beta/"+in.Path()+"/disks?"+query.Encode(), nil, &page)
			return page.Items, page.NextPageToken, err
		}, c.listPages, func(d betaDisk) betaDisk { return d })
		byID := map[string]betaDisk{}
		for _, d := range disks {
			byID[d.ID] = d
		}
		return byID, nil
	})
	return byID
}
