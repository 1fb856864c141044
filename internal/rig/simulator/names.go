package simulator

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	linkPrefix = "https://www.googleapis.com/compute/v1/"
	global     = "global"
)

var (
	namePattern   = regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`)
	scopePattern  = regexp.MustCompile(`^(global|aggregated|zones/[a-z]+(-[a-z]+)+\d+-[a-z]|regions/[a-z]+(-[a-z]+)+\d+)$`)
	requestIDForm = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

	// A count such as {0,63} would copy Unicode's tables that often, which takes megabytes. Lengths are checked apart.
	labelKeyForm = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*$`)
	labelValForm = regexp.MustCompile(`^[\p{Ll}\p{Lo}\p{N}_-]*$`)
)

// An address is a link taken apart.
type address struct {
	project    string
	scope      string // "zones/Z", "regions/R", "global" or "aggregated"
	collection string
	name       string // or numeric ID
}

func (a address) scopeLink() string { return linkPrefix + "projects/" + a.project + "/" + a.scope }

func (a address) link() string {
	return linkPrefix + "projects/" + a.project + "/" + a.scope + "/" + a.collection + "/" + a.name
}

func (a address) location() string { return lastPart(a.scope) }
func (a address) zonal() bool      { return strings.HasPrefix(a.scope, "zones/") }
func (a address) regional() bool   { return strings.HasPrefix(a.scope, "regions/") }

func (a address) region() string {
	if a.zonal() {
		return regionOf(a.location())
	}
	return a.location()
}

// beside names another resource in the same project and scope.
func (a address) beside(collection, name string) address {
	return address{a.project, a.scope, collection, name}
}

func (a address) in(scope string) address {
	a.scope = scope
	return a
}

func regionOf(zone string) string { return zone[:max(strings.LastIndexByte(zone, '-'), 0)] }
func lastPart(link string) string { return link[strings.LastIndexByte(link, '/')+1:] }
func relative(link string) string { return strings.TrimPrefix(link, linkPrefix) }

// scopeOf tells a zone from a region by the letter at its end.
func scopeOf(location string) string {
	switch {
	case location == global:
		return global
	case len(location)-len(regionOf(location)) == 2:
		return "zones/" + location
	}
	return "regions/" + location
}

// splitLink reads a full or partial link of any host and API version. What
// follows the resource's name is returned too.
func splitLink(link, project string) (a address, rest string) {
	if _, path, ok := strings.Cut("/"+link, "/projects/"); ok {
		project, link, _ = strings.Cut(path, "/")
	}
	a.project = project
	a.scope, link, _ = strings.Cut(link, "/")
	if a.scope == "zones" || a.scope == "regions" {
		var location string
		location, link, _ = strings.Cut(link, "/")
		a.scope += "/" + location
	}
	a.collection, link, _ = strings.Cut(link, "/")
	a.name, rest, _ = strings.Cut(link, "/")
	return a, rest
}

// parseLink reads a field of the request that must name a resource of the collection.
func (c *Cloud) parseLink(r *request, field, link, collection string) (address, error) {
	a, rest := splitLink(link, r.at.project)
	if a.collection != collection || a.name == "" || rest != "" || !scopePattern.MatchString(a.scope) {
		return a, invalidField(field, link, "The URL is malformed.")
	}
	a.project = c.project(a.project).id
	return a, nil
}

// resolve reads a name in any of the forms that Go methods take.
func (c *Cloud) resolve(collection, ref string) address {
	parts := strings.Split(ref, "/")
	if len(parts) > 3 || len(parts) == 3 && parts[1] == collection {
		a, _ := splitLink(ref, c.opts.Project)
		return a
	}
	a := address{c.opts.Project, "zones/" + c.opts.Zone, collection, parts[len(parts)-1]}
	if len(parts) == 3 {
		a.project = parts[0]
	}
	switch region := a.in("regions/" + a.region()); {
	case len(parts) > 1:
		a.scope = scopeOf(parts[len(parts)-2])
	case collection == "snapshots" || collection == "recoverableSnapshots":
		a.scope = global
	case collection == "resourcePolicies":
		a = region
	case collection == "disks":
		if disks := &c.project(a.project).disks; disks.find(a) == nil && disks.find(region) != nil {
			a = region
		}
	}
	return a
}

// checkNaming applies the limits that all new resources share.
func checkNaming(name, description string, labels map[string]string) error {
	if !namePattern.MatchString(name) {
		return invalidField("resource.name", name, "Must be a match of regex '(?:[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?)'")
	}
	if utf8.RuneCountInString(description) > 2048 {
		return invalidField("resource.description", "...", "Must be at most 2048 characters.")
	}
	return checkLabels(labels)
}

func checkLabels(labels map[string]string) error {
	if len(labels) > 64 {
		return invalidField("resource.labels", len(labels), "A resource can have at most 64 labels.")
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		tooLong := max(utf8.RuneCountInString(key), utf8.RuneCountInString(labels[key])) > 63
		if tooLong || !labelKeyForm.MatchString(key) || !labelValForm.MatchString(labels[key]) {
			return invalidField("resource.labels", key+"="+labels[key], "Keys and values hold at most 63 lowercase "+
				"letters, digits, underscores and dashes, and keys start with a letter.")
		}
	}
	return nil
}

// fingerprint hashes content, so that a change and its undoing go unnoticed.
func fingerprint(labels map[string]string) string {
	if len(labels) == 0 {
		return "42WmSpB8rSM="
	}
	return digest(fmt.Sprintf("%q", labels))
}

func digest(content string) string {
	return base64.StdEncoding.EncodeToString(binary.BigEndian.AppendUint64(nil, hash(content)))
}
