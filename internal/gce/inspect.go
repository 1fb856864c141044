package gce

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	compute "cloud.google.com/go/compute/apiv1"
	"cloud.google.com/go/compute/apiv1/computepb"
	"golang.org/x/sync/errgroup"

	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/share"
)

// inspections look for what a disk's own fields do not show. Each returns why the disk must be kept, or "".
var inspections = []struct {
	what string
	run  func(*Client, context.Context, *resource.VM, *resource.Disk) (string, error)
	// forMove is how a move names the inspection.
	forMove string
}{
	{"diskpark's permissions", (*Client).lacksPermissions, parkOnly},
	{"diskpark's permission to act as the VM's service account", (*Client).lacksActAs, parkOnly},
	{"whether it is multi-writer", (*Client).hasBetaSettings, "beta settings"},
	{"which VMs share it", (*Client).hasOtherReader, "other readers"},
	{"its instant snapshots", (*Client).hasInstantSnapshots, parkOnly},
	{"its IAM policy", (*Client).hasIAMPolicy, "IAM bindings"},
	{"its tags", (*Client).hasTags, "tag bindings"},
	{"its resource policies", (*Client).inConsistencyGroup, "consistency groups"},
	{"its Backup and DR plans", (*Client).hasBackupPlan, "Backup and DR plans"},
}

// parkOnly marks an inspection that a move skips: it tests its own permissions, and leaves the old disk in place.
const parkOnly = ""

// Inspect returns why the disk could not be brought back the same if it were
// deleted now, or "". Not being allowed to find out is such a reason.
func (c *Client) Inspect(ctx context.Context, vm *resource.VM, disk *resource.Disk) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	hazards := make([]string, len(inspections))
	var group errgroup.Group
	for i, inspection := range inspections {
		group.Go(func() (err error) {
			if hazards[i], err = inspection.run(c, ctx, vm, disk); err == nil {
				return nil
			}
			if fault := callFault(err); !fault.Cause.Passing() {
				hazards[i] = inspection.what + " could not be checked: " + fault.Message
				return nil
			}
			return failed(err, "check %s for disk %s", inspection.what, disk.Ref.Name)
		})
	}
	err := group.Wait()
	return cmp.Or(hazards...), err
}

// SharedAnswerLife is how much older than its inspection an answer can be that other disks' inspections share.
const SharedAnswerLife = 10 * time.Second

func shared[T any](ctx context.Context, c *Client, key string, get func(context.Context) (T, error)) (T, error) {
	return share.Since(ctx, c.shared, key, time.Now().Add(-SharedAnswerLife), func(ctx context.Context) (T, error) {
		ctx, cancel := context.WithTimeout(ctx, callTimeout)
		defer cancel()
		return get(ctx)
	})
}

// sharedREST is rest for a question that is the same for many disks. The caller must not change the answer.
func sharedREST[T any](ctx context.Context, c *Client, url string, body any) (T, error) {
	return shared(ctx, c, fmt.Sprint(url, body), func(ctx context.Context) (answer T, err error) {
		err = c.rest(ctx, url, body, &answer)
		return answer, err
	})
}

const createDisks = "compute.disks.create"

// The permissions that it takes to give a new disk each of its lesser settings.
var (
	toLabel    = []string{"compute.disks.setLabels"}
	toSchedule = []string{"compute.resourcePolicies.use", "compute.disks.addResourcePolicies"}
	toUsePool  = []string{"compute.storagePools.use"}
)

func (c *Client) lacksPermissions(ctx context.Context, vm *resource.VM, disk *resource.Disk) (string, error) {
	needed := []string{createDisks, "compute.snapshots.useReadOnly", "compute.instances.attachDisk", "compute.disks.use"}
	if a := vm.Attachment(disk.Ref); a != nil && a.ReadOnly {
		needed = append(needed, "compute.disks.useReadOnly")
	}
	if len(disk.Settings.Labels) > 0 {
		needed = append(needed, toLabel...)
	}
	if len(disk.Settings.Policies) > 0 {
		needed = append(needed, toSchedule...)
	}
	if disk.Settings.StoragePool != "" {
		needed = append(needed, toUsePool...)
	}
	missing, err := c.missing(ctx, c.projectURL(disk.Ref.Project), needed)
	return reasonIf(len(missing) > 0, "diskpark could not restore it, because its worker lacks "+strings.Join(missing, ", ")), err
}

// lacksActAs matters because the lack would show only inside the attach, with the disk long gone.
func (c *Client) lacksActAs(ctx context.Context, vm *resource.VM, _ *resource.Disk) (string, error) {
	if vm.ServiceAccount == "" {
		return "", nil
	}
	account := c.host("iam") + "/v1/projects/-/serviceAccounts/" + url.PathEscape(vm.ServiceAccount)
	missing, err := c.missing(ctx, account, []string{"iam.serviceAccounts.actAs"})
	return reasonIf(len(missing) > 0, "diskpark could not attach it again, because its worker lacks iam.serviceAccounts.actAs on "+vm.ServiceAccount+"; "+
		"add that account to the Terraform variable vm_service_accounts"), err
}

func (c *Client) projectURL(project string) string {
	return c.host("cloudresourcemanager") + "/v3/projects/" + project
}

// missing returns the permissions that the caller lacks on a resource.
func (c *Client) missing(ctx context.Context, resourceURL string, wanted []string) ([]string, error) {
	type permissions struct {
		Permissions []string `json:"permissions"`
	}
	held, err := sharedREST[permissions](ctx, c, resourceURL+":testIamPermissions", permissions{wanted})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(wanted), func(p string) bool { return slices.Contains(held.Permissions, p) }), nil
}

func (c *Client) hasInstantSnapshots(ctx context.Context, _ *resource.VM, disk *resource.Disk) (string, error) {
	ref := disk.Ref
	instants, err := shared(ctx, c, "instant snapshots of "+ref.Scope().Path(), func(ctx context.Context) ([]*computepb.InstantSnapshot, error) {
		if ref.Region != "" {
			return collect(ctx, c, compute.NewRegionInstantSnapshotsRESTClient, (*compute.RegionInstantSnapshotsClient).List,
				&computepb.ListRegionInstantSnapshotsRequest{Project: ref.Project, Region: ref.Region})
		}
		return collect(ctx, c, compute.NewInstantSnapshotsRESTClient, (*compute.InstantSnapshotsClient).List,
			&computepb.ListInstantSnapshotsRequest{Project: ref.Project, Zone: ref.Zone})
	})
	found := slices.ContainsFunc(instants, func(s *computepb.InstantSnapshot) bool { return s.GetSourceDiskId() == disk.ID })
	return reasonIf(found, "its instant snapshots would be deleted with it"), err
}

func (c *Client) hasIAMPolicy(ctx context.Context, _ *resource.VM, disk *resource.Disk) (string, error) {
	var iam *computepb.Policy
	var err error
	if ref := disk.Ref; ref.Region != "" {
		iam, err = c.regionDisks.GetIamPolicy(ctx, &computepb.GetIamPolicyRegionDiskRequest{Project: ref.Project, Region: ref.Region, Resource: ref.Name}, once)
	} else {
		iam, err = c.disks.GetIamPolicy(ctx, &computepb.GetIamPolicyDiskRequest{Project: ref.Project, Zone: ref.Zone, Resource: ref.Name}, once)
	}
	return reasonIf(len(iam.GetBindings()) > 0, "its own IAM policy would be lost"), err
}

func (c *Client) hasTags(ctx context.Context, _ *resource.VM, disk *resource.Disk) (string, error) {
	var answer struct{ TagBindings []struct{} }
	host := c.host(cmp.Or(disk.Ref.Zone, disk.Ref.Region) + "-cloudresourcemanager")
	parent := "//compute.googleapis.com/" + disk.Ref.Scope().Path() + "/disks/" + disk.ID
	err := c.rest(ctx, host+"/v3/tagBindings?parent="+url.QueryEscape(parent), nil, &answer)
	return reasonIf(len(answer.TagBindings) > 0, "its tag bindings would be lost"), err
}

func (c *Client) inConsistencyGroup(ctx context.Context, _ *resource.VM, disk *resource.Disk) (string, error) {
	for _, link := range disk.Settings.Policies {
		if p, err := c.resourcePolicy(ctx, link); err != nil || p.GetDiskConsistencyGroupPolicy() != nil {
			return "it is in consistency group " + path.Base(link), err
		}
	}
	return "", nil
}

func (c *Client) resourcePolicy(ctx context.Context, link string) (*computepb.ResourcePolicy, error) {
	scope, name := place(link)
	return shared(ctx, c, link, func(ctx context.Context) (*computepb.ResourcePolicy, error) {
		return c.policies.Get(ctx, &computepb.GetResourcePolicyRequest{Project: scope.Project, Region: scope.Region, ResourcePolicy: name}, once)
	})
}

func reasonIf(found bool, reason string) string {
	if found {
		return reason
	}
	return ""
}
