package simulator

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// serviceRequest reads a call to one of the APIs outside Compute Engine.
func serviceRequest(verb, path string, query url.Values) (*request, error) {
	resource, action := path, ""
	// A project's ID may have a colon too, as in example.com:lab.
	if i := strings.LastIndexByte(path, ':'); i > strings.LastIndexByte(path, '/') {
		resource, action = path[:i], path[i+1:]
	}
	parts := append(strings.Split(resource, "/"), "", "", "", "", "", "")
	version, at := parts[1], address{project: parts[3], scope: global, collection: parts[4], name: parts[5]}
	get, post := verb == http.MethodGet, verb == http.MethodPost
	switch {
	case get && path == "/v3/tagBindings":
		at, _ = splitLink(query.Get("parent"), "")
		if at.collection == "instances" {
			return newRequest("resourcemanager.tagBindings.list", at, route{"compute.instances.listTagBindings", on(vmsOf, (*Cloud).listVMTagBindings)}), nil
		}
		if at.collection != "disks" {
			return nil, invalidField("parent", query.Get("parent"), "Must be the full resource name of a disk or a VM.")
		}
		return newRequest("resourcemanager.tagBindings.list", at, route{"compute.disks.listTagBindings", on(disksOf, (*Cloud).listTagBindings)}), nil
	case get && path == "/v1/services/"+computeBillingID+"/skus":
		return newRequest("cloudbilling.skus.list", address{scope: global}, route{"", (*Cloud).listSKUs}), nil
	case parts[2] != "projects":
	case post && version == "v1" && at.collection == "topics" && action == "publish":
		r := newRequest("pubsub.topics.publish", at, route{"", (*Cloud).publish})
		r.Write = true
		return r, nil
	case post && version == "v1" && at.collection == "topics" && action == "testIamPermissions":
		return newRequest("pubsub.topics.testIamPermissions", at, route{"", (*Cloud).testPermissions}), nil
	case post && version == "v1" && at.collection == "serviceAccounts" && action == "testIamPermissions":
		return newRequest("iam.serviceAccounts.testIamPermissions", at, route{"", (*Cloud).testPermissions}), nil
	case post && at.collection == "" && action == "testIamPermissions":
		return newRequest("resourcemanager.projects.testIamPermissions", at, route{"", (*Cloud).testPermissions}), nil
	case get && version == "v1" && at.collection == "services" && at.name != "":
		return newRequest("serviceusage.services.get", at, route{"serviceusage.services.get", (*Cloud).getService}), nil
	case get && version == "v1" && at.collection == "locations" && parts[6] == "backupPlanAssociations" && parts[7] == "":
		return newRequest("backupdr.backupPlanAssociations.list", at, route{"", (*Cloud).listBackupAssociations}), nil
	}
	return nil, unserved(verb, path)
}

// A serviceError is a refusal as the APIs outside Compute Engine spell it.
type serviceError struct {
	Code    int         `json:"code"`
	Message string      `json:"message"`
	Status  string      `json:"status"`
	Details []errorInfo `json:"details,omitempty"`
}

func newServiceError(code int, status, message string) *serviceError {
	return &serviceError{Code: code, Status: status, Message: message}
}

func (e *serviceError) Error() string { return e.Message }

func (e *serviceError) because(reason, domain string, metadata map[string]string) *serviceError {
	e.Details = append(e.Details, errorInfo{errorInfoType, reason, domain, metadata})
	return e
}

// A Message is a Pub/Sub message that was published.
type Message struct {
	Project     string            `json:"-"`
	Topic       string            `json:"-"` // the bare name
	Publisher   string            `json:"-"`
	ID          string            `json:"messageId"`
	PublishTime time.Time         `json:"publishTime"`
	Data        []byte            `json:"data,omitempty"`
	Attributes  map[string]string `json:"attributes,omitempty"`
}

func (m Message) topicName() string { return "projects/" + m.Project + "/topics/" + m.Topic }

// Publish publishes a message as Google's own services do, such as Cloud
// Scheduler: with no permission, fault or count. Options.OnPublish gets it too.
func (c *Cloud) Publish(project, topic string, data []byte, attributes map[string]string) Message {
	c.enter()
	defer c.leave()
	return c.post(Message{Project: project, Topic: topic, Publisher: System, Data: data, Attributes: attributes})
}

func (c *Cloud) post(m Message) Message {
	c.sequence++
	m.ID, m.PublishTime = decimal(1e16+c.sequence+c.opts.Seed%1e6*1e9), c.now.UTC().Truncate(time.Millisecond)
	notify(c, c.opts.OnPublish, m)
	return m
}

func (c *Cloud) hasTopic(name string) bool {
	return c.opts.Topics == nil || slices.Contains(c.opts.Topics, name)
}

func (c *Cloud) publish(r *request) (any, error) {
	template := Message{Project: r.project.id, Topic: r.Name, Publisher: r.Principal}
	if !c.hasTopic(template.topicName()) {
		return nil, newServiceError(http.StatusNotFound, "NOT_FOUND", "Resource not found (resource="+r.Name+").")
	}
	if !c.use(r.Principal, "pubsub.topics.publish", template.Project, template.topicName()) {
		return nil, ErrForbidden.withf("User not authorized to perform this action.")
	}
	var body struct {
		Messages []struct {
			Data       urlBytes
			Attributes map[string]string
		}
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	if n := len(body.Messages); n == 0 || n > 1000 {
		return nil, invalidField("messages", n, "A request holds 1 to 1000 messages.")
	}
	for _, m := range body.Messages {
		if len(m.Data) == 0 && len(m.Attributes) == 0 {
			return nil, ErrInvalid.withf("Each message must contain either non-empty data, or at least one attribute.")
		}
	}
	var ids []string
	for _, m := range body.Messages {
		template.Data, template.Attributes = m.Data, m.Attributes
		ids = append(ids, c.post(template).ID)
	}
	return map[string][]string{"messageIds": ids}, nil
}

func (c *Cloud) testPermissions(r *request) (any, error) {
	var body struct {
		Permissions []string `json:"permissions,omitempty"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	resources := []string{r.project.id}
	switch r.at.collection {
	case "serviceAccounts":
		resources = []string{r.Name, c.projectOfAccount(r.Name)}
	case "topics":
		topic := Message{Project: r.project.id, Topic: r.Name}.topicName()
		if resources = append(resources, topic); !c.hasTopic(topic) {
			body.Permissions = nil // Google documents an empty set for a missing resource, not NOT_FOUND.
		}
	}
	body.Permissions = slices.DeleteFunc(body.Permissions, func(permission string) bool {
		return !c.holds(r.Principal, permission, resources...)
	})
	return body, nil
}

func (c *Cloud) listTagBindings(r *request, d *disk) (any, error) {
	type binding struct {
		Name     string `json:"name"`
		Parent   string `json:"parent"`
		TagValue string `json:"tagValue"`
	}
	var answer struct {
		TagBindings []binding `json:"tagBindings,omitempty"`
	}
	parent := r.query.Get("parent")
	for _, value := range d.TagValues {
		answer.TagBindings = append(answer.TagBindings, binding{"tagBindings/" + url.QueryEscape(parent) + "/" + value, parent, value})
	}
	return answer, nil
}

func (c *Cloud) getService(r *request) (any, error) {
	service := struct {
		Name  string `json:"name"`
		State string `json:"state"`
	}{"projects/" + r.project.number + "/services/" + r.Name, "ENABLED"}
	if slices.Contains(c.opts.DisabledServices, r.Name) {
		service.State = "DISABLED"
	}
	return service, nil
}
