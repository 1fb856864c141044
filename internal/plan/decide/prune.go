package decide

import (
	"slices"

	"github.com/diskpark/diskpark/internal/plan/track"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// The snapshots kept per disk, unless diskpark-keep says otherwise.
const (
	keepParked = 1
	keepOthers = 3
)

// Prune is the deletion of one snapshot, or its purge from the recycle bin, where it is called BinEntry.
type Prune struct {
	Step
	Snapshot record.Snapshot
	BinEntry string
}

// candidate is what a prune rule sees.
type candidate struct {
	record.Snapshot
	state *track.State
	disk  *track.Disk
	// step is what the disk does next.
	step Step
	// ahead counts the snapshots that diskpark-keep keeps before this one: the latest, and newer ones that are not spared.
	ahead int
}

// pruneRules are tried in order on each snapshot, and the first that applies decides.
// A rule with no reason keeps it. Those that keep P4 stand apart from the arithmetic of diskpark-keep.
var pruneRules = []struct {
	name    string
	applies func(candidate) bool
	reason  string
}{
	{"keepWhileFrozen", mayBeFrozen, ""},
	{"awaitPrune", func(c candidate) bool { return c.disk.RunsFor(resource.Prune, c.Name) }, ""},
	{"keepDuringDelete", func(c candidate) bool { return c.step.Verb == resource.Delete && c.Name == c.disk.Latest.Snapshot }, ""},
	{"pruneMarked", func(c candidate) bool { return c.ToDelete }, "has failed, or an operator has asked to delete it"},
	{"keepSpared", func(c candidate) bool { return c.Spared }, ""},
	{"keepOrphaned", func(c candidate) bool { return !c.disk.Owned() || !c.disk.Given() }, ""},
	{"keepUntilAtRest", func(c candidate) bool { return !atRest(c) }, ""},
	{"pruneOnceInUse", func(c candidate) bool { return c.state.Policy.KeepNone && inUse(c) }, "is no longer needed, because the VM runs with the disk and has the label diskpark-keep=0"},
	{"keepLatest", func(c candidate) bool { return c.Name == c.disk.Latest.Snapshot }, ""},
	{"keepRecent", func(c candidate) bool { return c.ahead < keepCount(c) }, ""},
	{"pruneSuperseded", func(c candidate) bool { return c.disk.ReadyLatest() != nil }, "is no longer needed, because there are newer ones"},
}

// choosePrunes returns the disk's snapshots to delete now, oldest first.
func choosePrunes(d *track.Disk, step Step, s *track.State, applied func(string)) []Prune {
	var prunes []Prune
	c := candidate{state: s, disk: d, step: step, ahead: 1}
	for _, c.Snapshot = range slices.Backward(d.Snapshots) {
		for _, rule := range pruneRules {
			if !rule.applies(c) {
				continue
			}
			if applied(rule.name); rule.reason != "" {
				prune := Step{Verb: resource.Prune, Reason: "snapshot " + c.Name + " " + rule.reason}
				prunes = append(prunes, Prune{Step: backOff(s.Now, &d.Calls, prune), Snapshot: c.Snapshot})
			}
			break
		}
		if !c.Spared && !c.ToDelete && c.Name != d.Latest.Snapshot {
			c.ahead++
		}
	}
	slices.Reverse(prunes)
	return prunes
}

// mayBeFrozen also goes by the disk's labels if a deleted VM took the snapshot, and a new VM of that name now has the disk.
func mayBeFrozen(c candidate) bool {
	return track.WhyFrozen(c.disk) != "" ||
		c.state.AnyOwned(func(d *track.Disk) bool { return d.ID == c.disk.ID && (!d.Seen || track.WhyFrozen(d) != "") })
}

func atRest(c candidate) bool {
	// A disk whose delete keeps failing is never idle for long, and gets a snapshot with each try.
	idle := c.step.Verb == "" || c.step.Verb == resource.TakeSnapshot && !c.step.Until.IsZero()
	return idle && !c.step.Problem.Exists() && !c.disk.IsBeingReplaced() && !c.state.Record.Request.Open()
}

// inUse reports whether the VM runs with the disk, which is then a newer copy than any snapshot (P4).
// While the disk has come back different, or a paused worker may yet move it, its snapshots are still of use.
func inUse(c candidate) bool {
	d := c.disk
	if !c.state.Is(resource.Running) {
		return false
	}
	moving := slices.ContainsFunc(d.Intents, func(i record.Intent) bool {
		// No call is sent again once the VM runs.
		mayLand := i.Verb != resource.TakeSnapshot && c.state.Now.Sub(resource.Later(i.At, c.state.VM.LastStart)) < track.LongestPause
		return !i.Verb.RemovesSnapshot() && !i.Verb.OnScratch() && (mayLand || d.Runs(i.Verb))
	})
	return !c.state.AnyOffVM() && len(c.state.Record.Unrecorded) == 0 &&
		d.Exists() && d.Live.Status == resource.Ready && d.Attachment() != nil && d.Drift == "" && !moving
}

func keepCount(c candidate) int {
	switch {
	case c.state.Policy.Keep > 0:
		return c.state.Policy.Keep
	case c.state.Policy.KeepNone:
		return keepParked
	case track.WhyLabelsKeep(c.disk) != "" || !c.disk.IsParked() && track.WhyKeep(c.disk) != "":
		return keepOthers
	default:
		return keepParked
	}
}
