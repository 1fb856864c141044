package resource

import (
	"errors"
	"strings"
	"time"
)

// Effect is what an operation does to a VM.
type Effect string

const (
	// Starts covers start, resume and the platform's automatic restart.
	Starts Effect = "starts"
	// Stops covers what a person does: stop, suspend and a shutdown in the guest.
	Stops Effect = "stops"
	// Reclaims covers preemption and the run-time limit.
	Reclaims Effect = "reclaims"
	// Crashes covers host errors and maintenance, after which the platform may restart the VM.
	Crashes  Effect = "crashes"
	Attaches Effect = "attaches"
	Detaches Effect = "detaches"
)

// ChangesPower reports whether the effect starts or stops a VM.
func (e Effect) ChangesPower() bool { return e != "" && e != Attaches && e != Detaches }

// Operation is a change that Compute Engine has accepted. Its times are the server's.
type Operation struct {
	Name      string
	Scope     Scope
	Type      string
	Effect    Effect
	RequestID string
	User      string
	// Target is such as "disks/data". It may end in the ID, if the call did.
	Target, TargetID string

	Accepted, Began, Ended time.Time

	Done  bool
	Fault *Fault
}

// Own reports whether diskpark sent the operation.
func (o Operation) Own() bool { return OwnRequest(o.RequestID) }

// MayMoveDisks reports whether the operation can attach or detach a disk, as making or deleting a VM does too.
func (o Operation) MayMoveDisks() bool {
	return o.Effect == Attaches || o.Effect == Detaches || strings.HasPrefix(o.Target, "instances/") && (o.Type == "insert" || o.Type == "delete")
}

// Succeeded reports whether the operation ended without an error.
func (o Operation) Succeeded() bool { return o.Done && o.Fault == nil }

// Seconds returns how long a finished operation took.
func (o Operation) Seconds() float64 { return max(0, o.Ended.Sub(o.Accepted).Seconds()) }

// Cause is why a call or an operation failed.
type Cause string

const (
	RateLimited Cause = "rate-limited"
	// TooFrequent is the limit of six snapshots, or six restores, an hour.
	TooFrequent Cause = "too-frequent"
	OutOfQuota  Cause = "quota"
	NoCapacity  Cause = "capacity"
	NotReady    Cause = "not-ready"
	InUse       Cause = "in-use"
	NotFound    Cause = "not-found"
	Exists      Cause = "exists"
	Denied      Cause = "denied"
	Refused     Cause = "refused"
	// TooSlow is diskpark's own refusal to delete anything on facts that took too long to read.
	TooSlow Cause = "too-slow"
	// Unknown means that the change may or may not have happened.
	Unknown Cause = "unknown"
)

// Passing reports whether the cause usually ends with nobody's help.
func (c Cause) Passing() bool {
	return c == RateLimited || c == NotReady || c == InUse || c == Exists || c == Unknown
}

// ErrDisabled marks an API that the caller's project has not enabled.
var ErrDisabled = errors.New("is not enabled")

// Fault is a failure in terms that the planner can act on.
type Fault struct {
	Cause   Cause  `json:"cause"`
	Message string `json:"message"`
}

func (f *Fault) Error() string { return f.Message }

// IsRateLimited reports whether the error is a fault that Compute Engine's rate limit caused.
func IsRateLimited(err error) bool {
	fault, isFault := errors.AsType[*Fault](err)
	return isFault && fault.Cause == RateLimited
}
