package judge

import (
	"maps"
	"slices"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

const stateLabel = "diskpark-state"

// checkRelabel lets diskpark change one label of a VM, and nothing else.
func (j *Judge) checkRelabel(e simulator.Effect, _ Sight) {
	vm := j.vmOf(e.VM)
	was, is := maps.Clone(vm.past.now().Labels), maps.Clone(e.VM.Labels)
	delete(was, stateLabel)
	if delete(is, stateLabel); !maps.Equal(was, is) || e.Operation.OperationType != "setLabels" {
		j.Fail("P5", "it changed the labels of %s from %v to %v", vm, was, is)
	}
}

// checkStateLabel holds the label of a VM at rest to what is true.
func (j *Judge) checkStateLabel(vm *VM, alerted bool) {
	if !labelled(vm.past.now()) {
		return
	}
	known := func(h *Hold) bool {
		return h.owed() && !j.givenUp(h) && !h.madeWay() && !h.forgotten && !h.forfeit
	}
	got, stopped := vm.past.now().Labels[stateLabel], j.power(vm) == "TERMINATED"
	switch {
	case alerted != (got == "attention"),
		got == "parked" && (!stopped || !slices.ContainsFunc(vm.Holds, (*Hold).owed) && j.rolledBack.IsZero() && !j.missedStandIns(vm)),
		got == "" && stopped && slices.ContainsFunc(vm.Holds, known):
		j.Fail("P7", "%s has settled, and its state label is %q", vm, got)
	}
}
