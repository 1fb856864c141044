package resource

import "time"

// DiskRef names a disk. Exactly one of Zone and Region is set.
type DiskRef struct {
	Project string `json:"project"`
	Zone    string `json:"zone,omitempty"`
	Region  string `json:"region,omitempty"`
	Name    string `json:"name"`
}

// Scope returns where the disk and its operations live.
func (r DiskRef) Scope() Scope {
	return Scope{Project: r.Project, Zone: r.Zone, Region: r.Region}
}

// Path returns the disk's link, from "projects/" on.
func (r DiskRef) Path() string { return r.Scope().Path() + "/disks/" + r.Name }

// Scope is a zone or a region of a project or, with neither, the whole project.
type Scope struct{ Project, Zone, Region string }

// Path returns the scope's link, from "projects/" on.
func (s Scope) Path() string {
	switch {
	case s.Zone != "":
		return "projects/" + s.Project + "/zones/" + s.Zone
	case s.Region != "":
		return "projects/" + s.Project + "/regions/" + s.Region
	}
	return "projects/" + s.Project + "/global"
}

// Status is the state of a disk or a snapshot.
type Status string

const (
	Ready  Status = "ready"
	Failed Status = "failed"
	// Changing means that the resource is being made or deleted.
	Changing Status = "changing"
	// Unusable is a disk that can be neither attached nor detached for now.
	Unusable Status = "unusable"
)

// Disk is one incarnation of a disk: a restored disk has its old name and a new ID.
type Disk struct {
	Ref              DiskRef
	ID               string
	Status           Status
	Settings         Settings
	Users            []VMRef
	Created          time.Time
	LastAttach       time.Time
	LastDetach       time.Time
	SourceSnapshotID string
	// CustomerKey marks a customer-supplied key, without which not even a snapshot can be taken.
	CustomerKey bool
	Replicated  bool
}

// OtherUser returns a VM besides vm that has the disk attached.
func (d *Disk) OtherUser(vm VMRef) (VMRef, bool) {
	for _, user := range d.Users {
		if user != vm {
			return user, true
		}
	}
	return VMRef{}, false
}

// SeemsAttached goes by the disk's timestamps, since Google does not promise to list a stopped VM among its users.
func (d *Disk) SeemsAttached() bool { return d.LastAttach.After(d.LastDetach) }

// Snapshot is a snapshot in the project of the disk that it was taken from.
type Snapshot struct {
	Name         string
	ID           string
	Status       Status
	SourceDisk   DiskRef
	SourceDiskID string
	Description  string
	Labels       map[string]string
	Inherited    Inherited
	// StoredBytes is what the snapshot is billed for; it shares the rest of FullBytes with older ones.
	StoredBytes, FullBytes int64
	// Location is the region or multi-region that stores it.
	Location string
	Archive  bool
}

// Bin is what a look in a project's recycle bin found.
type Bin struct {
	Snapshots []Binned
	// Closed says why diskpark cannot look: the API, which is in beta, or the permission is missing.
	Closed string
}

// Binned is a deleted snapshot that can still be recovered.
type Binned struct {
	// Snapshot is as it was, with its old ID. Its Status is the entry's: Changing while it is recovered or purged.
	Snapshot
	// Entry is its name in the bin.
	Entry string
	// Until is when Google purges it.
	Until time.Time
}

// Entry returns the name in the bin of the snapshot that had this ID, or "".
func (b Bin) Entry(id string) string {
	for _, binned := range b.Snapshots {
		if binned.ID == id {
			return binned.Entry
		}
	}
	return ""
}
