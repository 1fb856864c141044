package judge

import (
	"errors"
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// attempt is a person's call to start a VM. If the platform refuses it because of diskpark, it counts as a request.
type attempt struct {
	wish
	vm *VM
	// operation is empty if the call was refused at once.
	operation string
	// diskAway means that diskpark had one of the VM's disks, and diskKnown that it still knew that it owed one.
	diskAway, diskKnown bool
}

// NoteStart takes a start that someone who has the right has just sent, and its operation or its refusal.
func (j *Judge) NoteStart(vm *VM, op simulator.Operation, refusal error) {
	if errors.Is(refusal, simulator.ErrUnavailable) {
		return // The zone could not be reached, which is never diskpark's doing, so it must not start the VM later.
	}
	away := slices.ContainsFunc(vm.Holds, (*Hold).owed)
	known := slices.ContainsFunc(vm.Holds, func(h *Hold) bool { return h.owed() && !h.forgotten && !h.forfeit && !j.givenUp(h) })
	j.attempts = append(j.attempts, attempt{wish{at: time.Now(), running: true, name: vm.Name}, vm, op.Name, away, known})
}

// NoteFailureLogged takes the time of a failed call whose log entry is on its way to diskpark.
func (j *Judge) NoteFailureLogged(at time.Time) { j.failuresLogged = append(j.failuresLogged, at) }

// refusedStarts returns the attempts that diskpark may take for requests. It must, if it caused the refusal and is told of it.
func (j *Judge) refusedStarts(vm *VM) (wishes []wish) {
	var ops []simulator.Operation
	for _, a := range j.attempts {
		if a.vm != vm {
			continue
		}
		if ops == nil {
			ops = j.cloud.Operations()
		}
		refused := a.at
		if i := slices.IndexFunc(ops, func(op simulator.Operation) bool { return op.Name == a.operation }); i >= 0 {
			if ops[i].Error == nil || ops[i].Error.Errors[0].Code == simulator.ErrNoCapacity.Code {
				continue
			}
			refused = ops[i].EndTime.Time
		}
		caused, near := a.diskKnown, a.diskAway || j.faulted.After(a.at.Add(-MaxPause))
		for _, op := range ops {
			if op.User == j.Worker && (op.OperationType == "createSnapshot" || op.OperationType == "detachDisk") && j.sightOf(op).vm == vm {
				inTheWay := op.Error == nil && op.InsertTime.Before(a.at) && (op.EndTime.IsZero() || op.EndTime.After(a.at))
				caused, a.forgotten = caused || inTheWay, a.forgotten || inTheWay && j.sightOf(op).of(vmFact).Before(j.rolledBack)
				near = near || op.InsertTime.Sub(a.at) < time.Minute+MaxSkew+MaxPause && (op.EndTime.IsZero() || a.at.Sub(op.EndTime.Time) < MaxPause)
			}
		}
		logged := slices.ContainsFunc(j.failuresLogged, func(at time.Time) bool { return tied(at, refused) })
		if a.optional, a.mistaken = !caused || !logged, !caused; caused || near {
			wishes = append(wishes, a.wish)
		}
	}
	return wishes
}
