package gce

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"cloud.google.com/go/compute/apiv1/computepb"
	"google.golang.org/api/googleapi"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/diskpark/diskpark/internal/resource"
)

// ErrNoRecycleBin means that Compute Engine does not serve the recycle bin's API, which is in Preview.
var ErrNoRecycleBin = errors.New("the recycle bin's API is not available")

// asV1 reads a beta resource into the type that v1 has for it.
var asV1 = protojson.UnmarshalOptions{DiscardUnknown: true}

func (c *Client) betaURL(project, collection string) string {
	return c.host("compute") + "/compute/beta/projects/" + project + "/global/" + collection
}

// RecycleBin lists the deleted snapshots that had this name. A bin that diskpark
// cannot look in is a result, not an error: everything else works without it.
func (c *Client) RecycleBin(ctx context.Context, project, name string) (resource.Bin, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var bin resource.Bin
	for query := (url.Values{"filter": {fmt.Sprintf("originalResource.name = %q", name)}}); ; {
		var page struct {
			Items []struct {
				Name, Status     string
				PurgeTimestamp   time.Time
				OriginalResource json.RawMessage
			}
			NextPageToken string
		}
		if err := c.rest(ctx, c.betaURL(project, "recoverableSnapshots?"+query.Encode()), nil, &page); err != nil {
			if why := whyClosed(err); why != "" {
				return resource.Bin{Closed: why}, nil
			}
			return resource.Bin{}, failed(err, "list the recycle bin of project %s", project)
		}
		for _, item := range page.Items {
			var original computepb.Snapshot
			if err := asV1.Unmarshal(item.OriginalResource, &original); err != nil {
				return resource.Bin{}, failed(err, "read %s in the recycle bin", item.Name)
			}
			if original.Status = &item.Status; original.GetName() == name {
				bin.Snapshots = append(bin.Snapshots, resource.Binned{Snapshot: *toSnapshot(&original), Entry: item.Name, Until: item.PurgeTimestamp.UTC()})
			}
		}
		if page.NextPageToken == "" {
			return bin, nil
		}
		query.Set("pageToken", page.NextPageToken)
	}
}

// whyClosed explains a refusal that asking again will not change. It is "" for any other error.
func whyClosed(err error) string {
	api, answered := errors.AsType[*googleapi.Error](err)
	switch fault := callFault(err); {
	case fault.Cause == resource.Denied:
		return "diskpark does not have permission to list the recycle bin: " + fault.Message
	case fault.Cause == resource.NotFound, fault.Cause == resource.Refused, answered && api.Code == http.StatusNotImplemented:
		return "the recycle bin's API is not available: " + fault.Message
	}
	return ""
}

// sendToBin recovers or purges an entry. The operation is an ordinary global one.
func (c *Client) sendToBin(ctx context.Context, call resource.Call) (*resource.Operation, *resource.Fault) {
	method, link := http.MethodDelete, c.betaURL(call.VM.Project, "recoverableSnapshots/"+url.PathEscape(call.BinEntry))
	query := url.Values{"requestId": {call.RequestID}}
	if call.Verb == resource.Recover {
		method, link = http.MethodPost, link+"/recover"
		query.Set("snapshotName", call.Snapshot.Name)
	}
	var answer json.RawMessage
	var op computepb.Operation
	err := c.restBy(ctx, method, link+"?"+query.Encode(), nil, &answer)
	if err == nil {
		err = asV1.Unmarshal(answer, &op)
	}
	if err != nil {
		return nil, callFault(err)
	}
	return toOperation(&op), nil
}

// RecycleBinDays returns how long the project's default rule keeps a deleted
// snapshot. It does not see rules for tags, or an organisation's.
func (c *Client) RecycleBinDays(ctx context.Context, project string) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	type rule struct {
		StandardSnapshots struct {
			Days int `json:"retentionDurationDays,string"`
		}
	}
	var policy struct{ Rules, SystemRules map[string]*rule }
	err := c.rest(ctx, c.betaURL(project, "snapshotRecycleBinPolicy"), nil, &policy)
	if err != nil && whyClosed(err) != "" && callFault(err).Cause != resource.Denied {
		return 0, fmt.Errorf("%w in project %s", ErrNoRecycleBin, project)
	}
	days := cmp.Or(policy.Rules["default"], policy.SystemRules["default"], &rule{}).StandardSnapshots.Days
	return days, failed(err, "read the recycle bin policy of project %s", project)
}
