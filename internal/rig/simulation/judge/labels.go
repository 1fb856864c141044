package judge

import (
	"slices"
	"strconv"
	"time"

	"github.com/diskpark/diskpark/internal/rig/simulator"
)

// terms are what the labels allow for one disk. This is the judge's own reading of the manual.
type terms struct {
	enrolled bool
	// given allows snapshots; wanted means that the labels ask for the disk to be parked.
	given, wanted bool
	// frozen forbids every detach, delete and prune; held forbids the first two.
	frozen, held bool
	after        time.Duration
	keep         int
	// keepsNone lets every snapshot go once the VM runs with the disk.
	keepsNone, archives bool
}

func (t terms) parks() bool { return t.wanted && !t.frozen && !t.held }

var waits = map[string]time.Duration{"now": 0, "2m": 2 * time.Minute, "30m": 30 * time.Minute, "auto": time.Hour, "": time.Hour}

func unreadable(vm *simulator.Instance) bool {
	if !labelled(vm) {
		return false
	}
	_, known := waits[vm.Labels["diskpark-after"]]
	return !known || !slices.Contains([]string{"snapshot", "park", "park-all"}, vm.Labels["diskpark"])
}

func (j *Judge) termsFor(h *Hold, vm *simulator.Instance, disk *simulator.Disk) (t terms) {
	if vm == nil || h.place == dropped {
		return terms{}
	}
	mode, own := vm.Labels["diskpark"], disk.Labels["diskpark"]
	t.enrolled, t.after = mode != "", waits[vm.Labels["diskpark-after"]]
	t.given = t.enrolled && own != "skip" && (!h.Attachment.Boot || mode != "park")
	t.wanted = t.given && mode != "snapshot" && own != "snapshot"
	t.frozen = j.NoDeletes || unreadable(vm) || h.id != 0 && !slices.Contains([]string{"", "skip", "snapshot"}, own) // A parked disk's cannot be corrected.
	t.held = vm.Labels["goog-terraform-provisioned"] != ""
	t.archives = vm.Labels["diskpark-storage"] == "archive"
	t.keepsNone = vm.Labels["diskpark-keep"] == "0"
	if t.keep, _ = strconv.Atoi(vm.Labels["diskpark-keep"]); t.keepsNone {
		t.keep = 1
	} else if t.keep == 0 {
		t.keep = map[bool]int{true: 1, false: 3}[t.parks()]
	}
	return t
}

// shortestWait is the least that the labels have asked for since the VM stopped.
func (j *Judge) shortestWait(h *Hold) time.Duration {
	least := time.Hour
	for _, state := range h.VM.past.since(h.VM.lastRan) {
		least = min(least, j.termsFor(h, state.value, h.Disk()).after)
	}
	return least
}

func (j *Judge) termsNow(h *Hold) terms { return j.termsFor(h, h.VM.past.now(), h.Disk()) }

// termsSeen are the terms as they stood when the worker last read the VM and the disk.
func (j *Judge) termsSeen(h *Hold, s Sight) terms {
	return j.termsFor(h, h.VM.past.at(s.of(vmFact)), h.past.at(s.of(h.fact())))
}

// mayPark reports whether the disk is one of its VM's set: the labels allow its park, and nothing would be lost by it.
// A disk that stands in the place of a parked one is never parked.
func (h *Hold) mayPark(t terms) bool {
	return t.parks() && h.hazard.IsZero() && !h.shared() && !h.intrudes()
}

// unpaid reports whether diskpark-after=auto leaves a VM's disks where they are, because all of them are billed through a storage pool.
func (j *Judge) unpaid(vm *VM) bool {
	return !slices.ContainsFunc(vm.Holds, func(h *Hold) bool {
		t := j.termsNow(h)
		return h.Belongs() && h.mayPark(t) && !j.givenUp(h) && (h.Disk().StoragePool == "" || t.after != waits["auto"])
	})
}
