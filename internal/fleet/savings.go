package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/savings"
)

// Loss returns what the VM has lost over the last 30 days, with the cure, or nil.
func (f *Fleet) Loss(v VM) *savings.Loss {
	if v.Err != nil {
		return nil
	}
	return savings.DefaultAssumptions(f.Options()).Loss(v.Input)
}

// Savings reports on the named VM or on all, with their labels changed as for a trial. It completes
// the query. Like any operation on a Selection, it goes on without what it cannot see, and returns why.
func (f *Fleet) Savings(ctx context.Context, names []string, trial map[string]string, q *savings.Query) (report savings.Report, incomplete, err error) {
	accounts, unread := f.Ledger.Accounts(ctx)
	all, err := f.Select(ctx, names, ToRead)
	accounts = slices.DeleteFunc(accounts, func(a record.Account) bool { return !f.concerns(a, names, all) })
	if err != nil && (len(names) == 0 || len(accounts) == 0) {
		return report, nil, err
	}
	incomplete = cmp.Or(all.Incomplete, unread)
	for _, v := range all.VMs {
		incomplete = cmp.Or(incomplete, v.Err)
	}
	vms := all.Where(func(v VM) bool { return v.Err == nil && (v.VM != nil || v.Entry.Exists()) })
	q.Fleet = len(names) == 0
	subjects := f.subjects(ctx, vms, trial, q)
	open, index := map[string]bool{}, map[resource.VMRef]int{}
	for i, v := range vms {
		open[v.Record.Tally.ID], index[v.Ref()] = true, i
	}
	for _, a := range accounts {
		if open[a.Tally.ID] {
			continue // Its record outlived the attempt to delete it.
		}
		if _, listed := index[a.VM]; !listed {
			gone := savings.Subject{}
			gone.Record, index[a.VM] = record.New(a.VM), len(subjects)
			subjects = append(subjects, gone)
		}
		s := &subjects[index[a.VM]]
		s.Closed = append(s.Closed, a.Tally)
	}
	return q.Report(subjects), incomplete, nil
}

// Forecast is Savings for VMs that have been read already, without those that are gone.
func (f *Fleet) Forecast(ctx context.Context, vms []VM, trial map[string]string, q *savings.Query) savings.Report {
	subjects := f.subjects(ctx, vms, trial, q)
	return q.Report(subjects)
}

// subjects returns the VMs as a report takes them, and completes the query.
func (f *Fleet) subjects(ctx context.Context, vms []VM, trial map[string]string, q *savings.Query) (subjects []savings.Subject) {
	habits := f.habits(ctx, vms)
	q.Terms, q.Starts, q.Schedules = f.Options().Terms(), f.Config.Schedules, f.snapshotSchedules(ctx, vms)
	for _, v := range vms {
		subjects = append(subjects, savings.Subject{
			Input: v.WithLabels(trial).Input, Enrolled: v.Enrolled(), Labels: cmp.Or(v.VM, &resource.VM{}).Labels, Habit: habits[v.Ref()], Loss: f.Loss(v),
		})
	}
	return subjects
}

// concerns reports whether a VM that may be gone is among those that were asked about.
func (f *Fleet) concerns(account record.Account, names []string, found Selection) bool {
	vm := account.VM
	inPlace := slices.Contains(f.Projects(), vm.Project) && cmp.Or(f.Zone, vm.Zone) == vm.Zone
	if len(names) == 0 {
		return inPlace
	}
	if IsSelector(names[0]) {
		s, err := parseSelector(names[0])
		return err == nil && inPlace && s.matches(account.Tally.Labels)
	}
	if len(found.VMs) == 1 && found.VMs[0].Record != nil {
		return found.VMs[0].Ref() == vm
	}
	want, err := resource.ParseVM(f.Project, f.Zone, names[0])
	return err == nil && vm == resource.VMRef{Project: cmp.Or(want.Project, vm.Project), Zone: cmp.Or(want.Zone, vm.Zone), Name: want.Name}
}

// habits replays the VMs' operations where the caller may list them, and else what their records remember.
func (f *Fleet) habits(ctx context.Context, vms []VM) map[resource.VMRef]savings.Habit {
	vms = slices.DeleteFunc(slices.Clone(vms), func(v VM) bool { return v.VM == nil })
	zoneOf := func(v VM) resource.Scope { return resource.Scope{Project: v.Ref().Project, Zone: v.Ref().Zone} }
	listed, errs := readEach(vms, zoneOf, func(in resource.Scope) ([]resource.Operation, error) {
		return f.Cloud.StartsAndStops(ctx, in.Project, in.Zone)
	})
	if len(errs) > 0 {
		f.Warn("The forecast lacks the real stops and starts of some VMs, because diskpark could not %v.", errs[0])
	}
	// Compute Engine does not say how far back it goes, but the oldest operation does.
	oldest, byVM := f.Now(), map[string][]resource.Operation{}
	for _, op := range slices.Concat(slices.Collect(maps.Values(listed))...) {
		byVM[op.TargetID] = append(byVM[op.TargetID], op)
		oldest = slices.MinFunc([]time.Time{oldest, op.Accepted}, time.Time.Compare)
	}
	habits := map[resource.VMRef]savings.Habit{}
	for _, v := range vms {
		if _, seen := listed[zoneOf(v)]; seen {
			habits[v.Ref()] = savings.FromOperations(v.VM, byVM[v.VM.ID], oldest, v.Now)
		} else if v.Entry.Exists() {
			habits[v.Ref()] = savings.FromHistory(v.VM, v.Record.History, v.Now)
		}
	}
	return habits
}

// snapshotSchedules lists those of the projects in which a disk has a resource policy.
func (f *Fleet) snapshotSchedules(ctx context.Context, vms []VM) map[string]map[string]resource.SnapshotSchedule {
	vms = slices.DeleteFunc(slices.Clone(vms), func(v VM) bool {
		return v.VM == nil || !slices.ContainsFunc(v.VM.Disks, func(a resource.AttachedDisk) bool {
			return v.Disks[a.Disk] != nil && len(v.Disks[a.Disk].Settings.Policies) > 0
		})
	})
	schedules, errs := readEach(vms, func(v VM) string { return v.Ref().Project }, func(project string) (map[string]resource.SnapshotSchedule, error) {
		return f.Cloud.AllSnapshotSchedules(ctx, project)
	})
	if len(errs) > 0 {
		f.Warn("The forecast assumes that snapshot schedules are like the console's default one, because diskpark could not %v.", errs[0])
	}
	return schedules
}

// readEach reads once for each key that the VMs have. It returns what could be read, and why the rest could not.
func readEach[K comparable, T any](vms []VM, keyOf func(VM) K, read func(K) (T, error)) (map[K]T, []error) {
	var keys []K
	for _, v := range vms {
		if key := keyOf(v); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	var mu sync.Mutex
	values, errs := map[K]T{}, make([]error, len(keys))
	_ = inParallel(keys, func(i int, key K) error {
		value, err := read(key)
		mu.Lock()
		defer mu.Unlock()
		if errs[i] = err; err == nil {
			values[key] = value
		}
		return nil
	})
	return values, slices.DeleteFunc(errs, func(err error) bool { return err == nil })
}
