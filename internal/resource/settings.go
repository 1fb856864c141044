package resource

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Settings is everything about a disk, its bytes aside, that must come back (P3).
// Lists are sorted, and a default is spelt one way.
type Settings struct {
	Type         string            `json:"type"`
	SizeGB       int64             `json:"sizeGb"`
	Description  string            `json:"description,omitempty"`
	Labels       map[string]string `json:"labels,omitempty"`
	BlockSize    int64             `json:"blockSize,omitempty"`
	IOPS         int64             `json:"iops,omitempty"`
	Throughput   int64             `json:"throughput,omitempty"`
	AccessMode   string            `json:"accessMode,omitempty"`
	KMSKey       string            `json:"kmsKey,omitempty"`
	KMSAccount   string            `json:"kmsAccount,omitempty"`
	Confidential bool              `json:"confidential,omitempty"`
	StoragePool  string            `json:"storagePool,omitempty"`
	Policies     []string          `json:"policies,omitempty"`
	ReplicaZones []string          `json:"replicaZones,omitempty"`
	Inherited
}

// Inherited holds the settings that a snapshot passes on to a new disk by itself.
type Inherited struct {
	Architecture    string   `json:"architecture,omitempty"`
	Licenses        []string `json:"licenses,omitempty"`
	GuestOSFeatures []string `json:"guestOsFeatures,omitempty"`
	// LicenseCodes also stand for the licences that are not public, which Licenses leaves out.
	LicenseCodes []string `json:"licenseCodes,omitempty"`
}

// SingleWriter is the access mode of a disk that serves one VM.
const SingleWriter = "READ_WRITE_SINGLE"

// ReadOnlyMany is the access mode of a disk that no VM can write to.
const ReadOnlyMany = "READ_ONLY_MANY"

// DiskType says which settings a type of disk takes. Google refuses the others,
// though it may report a value for them.
type DiskType struct{ IOPS, Throughput, AccessMode, Regional bool }

// DiskTypes lists the types that diskpark knows how to bring back. Google's pages
// differ on whether Hyperdisk Extreme takes an access mode, so it gets the default.
var DiskTypes = map[string]DiskType{
	"pd-standard":                          {Regional: true},
	"pd-balanced":                          {Regional: true},
	"pd-ssd":                               {Regional: true},
	"pd-extreme":                           {IOPS: true},
	"hyperdisk-extreme":                    {IOPS: true},
	"hyperdisk-balanced":                   {IOPS: true, Throughput: true, AccessMode: true},
	"hyperdisk-balanced-high-availability": {IOPS: true, Throughput: true, AccessMode: true, Regional: true},
	"hyperdisk-throughput":                 {Throughput: true},
	"hyperdisk-ml":                         {Throughput: true, AccessMode: true},
}

// Differences describes each field in which got is not what was wanted.
// It walks the fields so that a new setting cannot be left out.
func Differences[T Settings | Attachment](want, got T) []string {
	var found []string
	wanted, gotten := reflect.ValueOf(want), reflect.ValueOf(got)
	if reflect.DeepEqual(want, got) {
		return nil
	}
	for _, field := range reflect.VisibleFields(wanted.Type()) {
		if field.Anonymous {
			continue
		}
		// Printing makes an empty list equal to none.
		w := fmt.Sprint(wanted.FieldByIndex(field.Index))
		g := fmt.Sprint(gotten.FieldByIndex(field.Index))
		if w != g {
			found = append(found, fmt.Sprintf("%s is %q, was %q", field.Name, g, w))
		}
	}
	return found
}

// HasLesser reports whether there are settings that a disk can come back without, if it must.
// An encryption key is not one of them.
func (s Settings) HasLesser() bool {
	return len(s.Policies) > 0 || s.StoragePool != "" || len(s.Labels) > 0
}

// OtherFamily suggests a type for a VM that does not take this one. Newer machine
// series take only Hyperdisk, and some older ones only Persistent Disk.
func (s Settings) OtherFamily() string {
	switch {
	case !strings.HasPrefix(s.Type, "pd-"):
		return "pd-balanced"
	case len(s.ReplicaZones) > 0:
		return "hyperdisk-balanced-high-availability"
	}
	return "hyperdisk-balanced"
}

// AsType returns the settings for a disk of that type, outside any storage pool.
// If the type is another, its performance is left to Google's defaults.
func (s Settings) AsType(name string) (Settings, error) {
	takes, known := DiskTypes[name]
	if !known {
		return s, fmt.Errorf("%.80q is not a disk type; the types are %s", name, strings.Join(slices.Sorted(maps.Keys(DiskTypes)), ", "))
	}
	if regional := len(s.ReplicaZones) > 0; regional && !takes.Regional {
		return s, fmt.Errorf("a regional disk cannot be of type %s", name)
	} else if !regional && takes.Regional && !strings.HasPrefix(name, "pd-") {
		return s, fmt.Errorf("a zonal disk cannot be of type %s", name)
	}
	if s.StoragePool = ""; name != s.Type {
		s.Type, s.IOPS, s.Throughput, s.AccessMode = name, 0, 0, ""
		if takes.AccessMode {
			s.AccessMode = SingleWriter
		}
	}
	return s, nil
}
