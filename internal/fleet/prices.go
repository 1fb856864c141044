package fleet

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/price"
	"github.com/diskpark/diskpark/internal/resource"
)

// ListPrices reads the Cloud Billing Catalog's prices for some regions, or for those that have a VM, and for
// the multi-regions that their snapshots may be in. It leaves out those that diskpark would assume anyway.
func (f *Fleet) ListPrices(ctx context.Context, regions []string) (map[string]float64, error) {
	if len(regions) == 0 {
		all, err := f.list(ctx, f.Projects(), f.Zone)
		if err := errors.Join(err, all.Incomplete); err != nil {
			return nil, err
		}
		for _, v := range all.VMs {
			regions = append(regions, v.Ref().Region())
		}
		if len(regions) == 0 {
			return nil, fmt.Errorf("there is no VM in %s, so give the regions with --region", Place(f.Projects(), f.Zone))
		}
	}
	catalog, err := f.Cloud.ListPrices(ctx)
	if errors.Is(err, resource.ErrDisabled) {
		return nil, advisedError{err, advice.Step{Action: advice.EnableBilling, VM: resource.VMRef{Project: f.Config.Project}}}
	} else if err != nil {
		return nil, err
	}
	places := map[string]bool{f.Config.SnapshotLocation: true}
	for _, region := range slices.Compact(slices.Sorted(slices.Values(regions))) {
		if _, known := catalog[region+"/"+price.SnapshotKey]; !known {
			return nil, fmt.Errorf("the Cloud Billing Catalog has no prices for a region called %.80q", region)
		}
		places[region], places[resource.NearestMultiRegion(region)] = true, true
	}
	assumed := price.Default()
	maps.DeleteFunc(catalog, func(key string, value float64) bool {
		place, name, _ := strings.Cut(key, "/")
		return !places[place] || name != price.TransferKey && value == assumed.At(place, name)
	})
	_, err = assumed.With(catalog)
	return catalog, err
}
