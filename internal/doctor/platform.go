package doctor

import (
	"context"
	"strings"

	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/shared/request"
)

// services are the APIs that a running installation depends on.
var services = []string{
	"cloudfunctions", "cloudresourcemanager", "cloudscheduler", "compute", "eventarc",
	"firestore", "iam", "logging", "monitoring", "pubsub", "run",
}

// permissions are those that the CLI needs in each watched project.
var permissions = []string{
	"compute.disks.get", "compute.disks.list",
	"compute.instances.get", "compute.instances.list", "compute.instances.setLabels",
	"compute.snapshots.get", "compute.snapshots.list",
}

func (in installation) apis(ctx context.Context) Finding {
	var off []string
	for _, name := range services {
		name += ".googleapis.com"
		enabled, err := in.Cloud.ServiceEnabled(ctx, in.Config.Project, name)
		if err != nil {
			return fromError(Unchecked, err)
		}
		if !enabled {
			off = append(off, name)
		}
	}
	if len(off) > 0 {
		return found(Failed, "these APIs are not enabled: %s", strings.Join(off, ", ")).
			fix("gcloud services enable %s --project %s", strings.Join(off, " "), in.Config.Project)
	}
	return found(OK, "all %d required APIs are enabled", len(services))
}

func (in installation) permissions(ctx context.Context) Finding {
	for _, project := range in.Projects() {
		missing, err := in.Cloud.MissingPermissions(ctx, project, permissions)
		if err != nil {
			return fromError(Unchecked, err)
		}
		if len(missing) > 0 {
			return found(Failed, "in project %s, you lack these permissions: %s", project, strings.Join(missing, ", ")).fix("ask the person who installed diskpark to add you to the Terraform variable operators")
		}
	}
	return found(OK, "you have the permissions that you need in %s", abridge(in.Projects()))
}

// topics must not publish: even a check can set off a restart that is due.
func (in installation) topics(ctx context.Context) Finding {
	for _, topic := range []string{request.StartTopic, request.StopTopic} {
		allowed, err := in.Bus.MayPublish(ctx, topic)
		if err != nil {
			return fromError(Unchecked, fleet.PublishFailure(err, topic, in.Config))
		}
		if !allowed {
			return found(Failed, "you lack the permission pubsub.topics.publish on topic %s of project %s, or that topic does not exist", topic, in.Config.Project).
				fix("ask the person who installed diskpark to add you to the Terraform variable operators")
		}
	}
	return found(OK, "you can publish to %s and %s", request.StartTopic, request.StopTopic)
}
