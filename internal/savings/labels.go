package savings

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/price"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// worthALabel is the share of the disks' cost that a label must save to be suggested, since each has a drawback.
const worthALabel = 0.05

// Choice is some labels to set on a VM, and what it would then save in a month.
type Choice struct {
	Labels map[string]string `json:"labels"`
	Saves  float64           `json:"saves"`
}

// String spells the labels as gcloud takes them.
func (c Choice) String() string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(c.Labels)) {
		pairs = append(pairs, key+"="+c.Labels[key])
	}
	return strings.Join(pairs, ",")
}

// withLabels returns the input as it would be if the VM had these labels too.
func withLabels(in plan.Input, labels map[string]string) plan.Input {
	vm := *in.VM
	vm.Labels = map[string]string{}
	maps.Copy(vm.Labels, in.VM.Labels)
	maps.Copy(vm.Labels, labels)
	in.VM = &vm
	return in
}

// alternatives lists, for each label, the values worth trying.
func (a Assumptions) alternatives(in plan.Input) map[string][]string {
	values := map[string][]string{
		policy.Label: {string(policy.Park), string(policy.ParkAll)}, policy.AfterLabel: {"auto", "now"},
		policy.KeepLabel: {"1", "0"}, policy.StorageLabel: {"standard"},
	}
	// Two weeks of operations cannot show months. A VM is taken to stay stopped for as long again as it has been.
	if vm := in.VM; vm.Power == resource.Stopped && !vm.LastStop.IsZero() && in.Now.Sub(vm.LastStop) >= a.ArchivePaysAfter(vm.Ref.Region()) {
		values[policy.StorageLabel] = []string{"archive"}
	}
	return values
}

// choices tries every mix of labels under the habit. The first changes none.
func (a Assumptions) choices(in plan.Input, h Habit) (all []Choice) {
	trials := []map[string]string{{}}
	alternatives := a.alternatives(in)
	for _, key := range slices.Sorted(maps.Keys(alternatives)) {
		for _, base := range trials {
			for _, value := range alternatives[key] {
				trial := maps.Clone(base)
				trial[key] = value
				trials = append(trials, trial)
			}
		}
	}
	disks := map[policy.Mode][]disk{}
	for _, trial := range trials {
		tried := withLabels(in, trial)
		labels := policy.ForVM(tried.VM.Labels)
		if disks[labels.Mode] == nil {
			disks[labels.Mode] = disksOf(tried)
		}
		// A cost that never ends is for the owner to choose, however long the VM has been stopped.
		strands := func(d disk) bool { return d.Snapshotted && a.Park(a.candidate(d, labels, 0)).Forever > 0 }
		if trial[policy.AfterLabel] != "now" || !slices.ContainsFunc(disks[labels.Mode], strands) {
			all = append(all, Choice{trial, a.replay(disks[labels.Mode], labels, h).saves})
		}
	}
	return all
}

// best returns the changes that save the most under the habit. It may be none.
func (a Assumptions) best(in plan.Input, h Habit, diskCost float64) Choice {
	score := func(c Choice) float64 { return c.Saves - float64(len(c.Labels))*max(worthALabel*diskCost, 0.01) }
	return slices.MaxFunc(a.choices(in, h), func(x, y Choice) int { return cmp.Compare(score(x), score(y)) })
}

// cure returns the fewest changes that end a VM's losses.
func (a Assumptions) cure(in plan.Input) advice.Step {
	step := advice.Step{Action: advice.DropSnapshots, VM: in.Record.VM}
	if in.VM == nil || !policy.ForVM(in.VM.Labels).Enrolled() {
		return step
	}
	habit := FromHistory(in.VM, in.Record.History, in.Now).orLikeliest(in.VM, in.Now)
	cures := slices.DeleteFunc(a.choices(in, habit), func(c Choice) bool { return c.Saves < 0 })
	if step.Action = advice.Leave; len(cures) > 0 {
		step.Action, step.Labels = advice.Relabel, slices.MinFunc(cures, func(x, y Choice) int { return len(x.Labels) - len(y.Labels) }).String()
		if step.Labels == "" {
			step.Action = advice.KeepLabels
		}
	}
	return step
}

// Loss describes a VM that has cost more than it saved over the last 30 days.
type Loss struct {
	Net float64 `json:"net"`
	// Next is the cure, spelt from Step.
	Next string      `json:"next"`
	Step advice.Step `json:"step"`
}

// Loss returns nil for a VM that has not lost a cent, or that diskpark has not had for 30 days.
func (a Assumptions) Loss(in plan.Input) *Loss {
	if in.Record.Tally.Since.IsZero() || in.Now.Sub(in.Record.Tally.Since) < record.RecentDays*price.Day {
		return nil
	}
	net := in.Record.RecentAt(in.Now, a.Table)
	if net > -0.01 {
		return nil
	}
	step := a.cure(in)
	return &Loss{Net: net, Next: step.String(), Step: step}
}
