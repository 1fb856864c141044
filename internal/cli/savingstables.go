package cli

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/diskpark/diskpark/internal/console"
	"github.com/diskpark/diskpark/internal/policy"
	"github.com/diskpark/diskpark/internal/price"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/savings"
)

// savingsView prints a report.
type savingsView struct {
	*session
	query savings.Query
	savings.Report
}

// show forecasts for the VMs outside diskpark, or for all that were asked about.
func (v savingsView) show(grouped, forecastAll bool) {
	if len(v.VMs) == 0 {
		v.Say("There are no VMs to calculate savings for.")
		return
	}
	all := v.placed()
	var past, future []savings.VM
	for _, vm := range all {
		if vm.Past != nil {
			past = append(past, vm)
		}
		if !vm.Deleted && (forecastAll || !vm.Enrolled || vm.Past == nil) {
			future = append(future, vm)
		}
	}
	switch {
	case len(past) > 0 && grouped:
		v.showMonths()
	case len(past) > 0:
		v.showPast(past)
	}
	for _, vm := range past {
		v.showLoss(vm.Name, vm.Loss, "%s\n")
	}
	switch {
	case v.Groups != nil:
		v.showGroups()
	case len(future) > 0 && (!grouped || len(past) == 0):
		v.showForecast(future)
	}
	if !grouped {
		v.showBest(all)
	}
	v.Say("%s", v.Paint(console.Faint, v.assumptions()))
}

// placed returns the VMs with only as much of their places as it takes to tell them apart.
func (v savingsView) placed() []savings.VM {
	where := placesAmong(listOf(v.VMs, func(vm savings.VM) resource.VMRef { return resource.VMRef{Project: vm.Project, Name: vm.Name} }))
	return listOf(v.VMs, func(vm savings.VM) savings.VM {
		vm.Project, vm.Zone = where.cells(vm.Project, vm.Zone)
		return vm
	})
}

func (s *session) gain(amount float64) string {
	if amount <= -0.005 {
		return s.Paint(console.Bad, money(amount))
	}
	return money(amount)
}

// showLoss names a VM that loses money, if it does. The layout places the two lines.
func (s *session) showLoss(name string, loss *savings.Loss, layout string) {
	if loss != nil {
		s.Say(layout, fmt.Sprintf("Parking %s has cost %s more than it saved in the last %d days.\nNext: %s",
			s.Paint(console.Busy, name), money(-loss.Net), record.RecentDays, loss.Next))
	}
}

// rank puts the largest gain first, and returns the largest gain or loss.
func rank(vms []savings.VM, by func(savings.VM) float64) float64 {
	slices.SortStableFunc(vms, func(a, b savings.VM) int { return cmp.Compare(by(b), by(a)) })
	return max(math.Abs(by(vms[0])), math.Abs(by(vms[len(vms)-1])))
}

var sumHeadings = []string{">PARKS", ">DISKS", ">SNAPSHOTS", ">RECYCLE BIN", ">FEES", ">SCHEDULES", ">NET"}

// sumCells leaves the rarer costs empty where the whole report has none, which hides their columns.
func (v savingsView) sumCells(s savings.Sums) []string {
	rare := func(amount, total float64) string {
		if total == 0 {
			return ""
		}
		return money(-amount)
	}
	return []string{
		fmt.Sprint(s.Parks), money(s.Disks), money(-s.Snapshots),
		rare(s.RecycleBin, v.Total.RecycleBin), rare(s.Fees, v.Total.Fees), rare(s.Schedules, v.Total.Schedules), v.gain(s.Net),
	}
}

func (v savingsView) ownCells(cost float64) []string {
	return append(make([]string, len(sumHeadings)-1), v.gain(-cost))
}

func (v savingsView) showPast(vms []savings.VM) {
	largest := rank(vms, func(vm savings.VM) float64 { return vm.Past.Net })
	rows := listOf(vms, func(vm savings.VM) []string {
		state := age(vm.Past.Since, v.Now())
		if vm.Deleted {
			state = "deleted"
		} else if !vm.Enrolled {
			state = "released"
		}
		return slices.Concat([]string{vm.Name, vm.Project, vm.Zone, state}, v.sumCells(vm.Past.Sums), []string{v.Bar(vm.Past.Net, largest)})
	})
	if v.query.Fleet {
		rows = append(rows, slices.Concat([]string{"diskpark itself", "", "", ""}, v.ownCells(v.Total.Own), []string{""}),
			slices.Concat([]string{v.Paint(console.Strong, "Total"), "", "", ""}, v.sumCells(v.Total.Sums), []string{""}))
	}
	v.Say("%s", v.Paint(console.Strong, "Saved so far"))
	v.Table(slices.Concat([]string{"VM", "PROJECT", "ZONE", "MANAGED FOR"}, sumHeadings, []string{""}), rows)
	v.Say("")
}

func (v savingsView) showMonths() {
	var rows [][]string
	lines := v.lines("")
	for _, m := range v.Total.Months {
		for _, l := range lines {
			cells := v.sumCells(l.Sums)
			if l.own {
				cells = v.ownCells(l.Own)
			}
			if l.Month.Month == m.Month {
				rows = append(rows, append([]string{m.Month, l.name(strings.Clone)}, cells...))
			}
		}
		if len(v.Total.Months) > 1 {
			rows = append(rows, append([]string{m.Month, v.Paint(console.Strong, "Total")}, v.sumCells(m.Sums)...))
		}
	}
	rows = append(rows, append([]string{v.Paint(console.Strong, "Total"), ""}, v.sumCells(v.Total.Sums)...))
	v.Say("%s", v.Paint(console.Strong, "Saved so far"))
	v.Table(append([]string{"MONTH", strings.ToUpper(cmp.Or(v.By, "VMs"))}, sumHeadings...), rows)
	v.Say("")
}

const forecastTitle = "What parking would save each month, depending on when the VM is stopped"

var (
	habitHeadings = []string{">EXPECTED", ">NIGHTS", ">OFFICE", ">WEEKENDS", ">ALWAYS"}
	yesOrNo       = map[bool]string{true: "yes", false: "no"}
)

func (v savingsView) habitCells(s savings.Saves, sign float64) []string {
	return listOf(s.Each(), func(amount *float64) string { return v.gain(sign * *amount) })
}

// totalRows has so many cells before the size, and so many between the cost and the habits.
func (v savingsView) totalRows(t savings.Totals, before, between int) [][]string {
	if !v.query.Fleet {
		return nil
	}
	return [][]string{
		slices.Concat([]string{"diskpark itself"}, make([]string, before+1+between), v.habitCells(t.Own, -1), []string{""}),
		slices.Concat([]string{v.Paint(console.Strong, "Total")}, make([]string, before-1), []string{fmt.Sprint(t.SizeGB), money(t.DiskCost)},
			make([]string, between), v.habitCells(t.Net, 1), []string{""}),
	}
}

func (v savingsView) showGroups() {
	var rows [][]string
	for _, g := range v.Groups {
		if m := g.Monthly; g.VMs > 0 {
			cells := []string{cmp.Or(g.Value, "(none)"), fmt.Sprint(g.VMs), fmt.Sprint(m.SizeGB), money(m.DiskCost)}
			rows = append(rows, slices.Concat(cells, v.habitCells(m.Saves, 1), []string{""}))
		}
	}
	v.Say("%s", v.Paint(console.Strong, forecastTitle))
	v.Table(slices.Concat([]string{strings.ToUpper(v.By), ">VMS", ">GB", ">DISK COST"}, habitHeadings, []string{""}), append(rows, v.totalRows(v.Monthly, 2, 0)...))
	v.Say("")
}

func (v savingsView) showForecast(vms []savings.VM) {
	largest := rank(vms, func(vm savings.VM) float64 { return vm.Forecast.Expected })
	var stopped, paying int
	var cost, gain float64
	rows := listOf(vms, func(vm savings.VM) []string {
		f := vm.Forecast
		if vm.Stopped && !vm.Enrolled {
			stopped, cost = stopped+1, cost+f.DiskCost
			if f.LeftStopped > 0 {
				paying, gain = paying+1, gain+f.LeftStopped
			}
		}
		return slices.Concat([]string{
			vm.Name, vm.Project, vm.Zone, cmp.Or(age(vm.StoppedAt, v.Now()), yesOrNo[vm.Stopped]), fmt.Sprint(f.SizeGB), money(f.DiskCost), string(vm.Label),
		}, v.habitCells(f.Saves, 1), []string{v.Bar(f.Expected, largest)})
	})
	v.Say("%s", v.Paint(console.Strong, forecastTitle))
	v.Table(slices.Concat([]string{"VM", "PROJECT", "ZONE", "STOPPED", ">GB", ">DISK COST", "LABEL"}, habitHeadings, []string{""}),
		append(rows, v.totalRows(v.query.Totals(vms), 4, 1)...))
	for _, vm := range vms {
		for _, kept := range vm.Forecast.Kept {
			v.Say("%s would keep disk %s", vm.Name, kept)
		}
	}
	if stopped > 0 {
		v.Say("The disks of %s cost %s a month.\nParking would save money on %d of them: %s a month, for as long as they stay stopped.",
			count(stopped, "stopped VM"), money(cost), paying, v.Paint(console.Strong, money(gain)))
	}
	v.Say("")
}

// drawbacks are what a suggested label gives up.
var drawbacks = [][3]string{
	{policy.KeepLabel, "0", "means that there is no snapshot to go back to while the VM runs"},
	{policy.StorageLabel, "archive", "uses archive snapshots, which are billed for at least 90 days and cannot be recovered from the recycle bin"},
}

func (v savingsView) showBest(vms []savings.VM) {
	vms = slices.DeleteFunc(vms, func(vm savings.VM) bool { return vm.Deleted || vm.Enrolled && len(vm.Forecast.Best.Labels) == 0 })
	if len(vms) == 0 {
		return
	}
	rank(vms, func(vm savings.VM) float64 { return vm.Forecast.Best.Saves })
	v.Say("%s", v.Paint(console.Strong, "The labels that would save the most, and what each VM would then save each month"))
	v.Table([]string{"VM", "PROJECT", "ZONE", ">EXPECTED", "LABELS TO SET", "NOTE"}, listOf(vms, func(vm savings.VM) []string {
		if len(vm.Forecast.Best.Labels) == 0 {
			return []string{vm.Name, vm.Project, vm.Zone, money(0), "none: parking would not save money", ""}
		}
		note := ""
		if f := vm.Forecast; vm.Stopped && !vm.Enrolled && f.OfficeHours < 0 && money(f.Expected) == money(f.LeftStopped) {
			note = "only if it stays stopped"
		}
		return []string{vm.Name, vm.Project, vm.Zone, v.gain(vm.Forecast.Best.Saves), vm.Forecast.Best.String(), note}
	}))
	for _, d := range drawbacks {
		if slices.ContainsFunc(vms, func(vm savings.VM) bool { return vm.Forecast.Best.Labels[d[0]] == d[1] }) {
			v.Say("%s=%s %s.", d[0], d[1], d[2])
		}
	}
	v.Say("")
}

func (v savingsView) assumptions() string {
	source := "your own prices"
	if v.Prices.IsDefault() {
		source = "the list prices of us-central1 (for your regions, run diskpark prices)"
	}
	lines := []string{
		"Assumptions", fmt.Sprintf("The prices per GB and month are %s:\n  %s.", source, strings.Join(v.rates(), ", ")),
		fmt.Sprintf("A disk that has no snapshot yet is assumed to be %d%% full. You can change that with --used.", v.UsedPercent), v.habits(), v.recycleBin(),
	}
	if t := v.Monthly; v.query.Fleet {
		lines = append(lines, fmt.Sprintf("For all these VMs, running diskpark costs %s a month if a snapshot takes %.0f minutes,\n  or %s if it takes %.0f minutes.",
			money(t.Own.Expected), savings.UsualSnapshot.Minutes(), money(t.OwnIfSlow), savings.SlowSnapshot.Minutes()))
	}
	return strings.Join(lines, "\n- ")
}

func (v savingsView) rates() (rates []string) {
	var snapshots []float64
	for _, name := range slices.Sorted(maps.Keys(v.Types)) {
		var prices []float64
		for _, region := range v.Types[name] {
			prices = append(prices, v.Prices.RatesIn(region, name).GB)
			snapshots = append(snapshots, v.Prices.At(cmp.Or(v.query.Location, region), price.SnapshotKey))
		}
		if _, known := v.Prices.Disks[name]; known {
			rates = append(rates, name+" "+priceRange(prices))
		} else {
			rates = append(rates, name+" (priced as pd-balanced)")
		}
	}
	if len(snapshots) == 0 {
		snapshots = append(snapshots, v.Prices.Snapshot)
	}
	return append(rates, "snapshots "+priceRange(snapshots))
}

// priceRange keeps fractions of a cent.
func priceRange(rates []float64) string {
	return strings.Join(slices.Compact(listOf([]float64{slices.Min(rates), slices.Max(rates)}, func(rate float64) string {
		return strings.TrimSuffix(strings.TrimSuffix(fmt.Sprintf("$%.4f", rate), "0"), "0")
	})), " to ")
}

func (v savingsView) habits() string {
	var days []float64
	unseen := 0
	for _, vm := range v.VMs {
		if habit := vm.Forecast.Habit; habit != nil {
			days = append(days, math.Round(habit.Days))
		} else if !vm.Deleted {
			unseen++
		}
	}
	const guess = "EXPECTED assumes that a stopped VM stays stopped, and that a running VM runs only in office hours."
	if len(days) == 0 {
		return "There is not enough history of these VMs' stops and starts.\n  So " + guess
	}
	seen := count(int(slices.Max(days)), "day")
	if slices.Min(days) < slices.Max(days) {
		seen = fmt.Sprint(slices.Min(days), " to ", seen)
	}
	text := "EXPECTED assumes that each VM keeps stopping and starting as it did in the last " + seen + "."
	if unseen > 0 {
		text += "\n  There is not enough history for " + count(unseen, "VM") + ".\n  For such VMs, " + guess
	}
	return text
}

const aboutPurging = `See "If Google bills the recycle bin" in docs/savings.md.`

func (v savingsView) recycleBin() string {
	switch days, t := v.Prices.RecycleBinDays, v.Monthly; {
	case days > 0 && v.query.Purge:
		return "Google bills the recycle bin for snapshots, so diskpark also removes from it the old snapshots that it deletes."
	case days > 0 && money(t.IfPurged) == money(t.Expected):
		return fmt.Sprintf("A deleted snapshot is billed for another %s in the recycle bin.", count(days, "day"))
	case days > 0:
		return fmt.Sprintf("A deleted snapshot is billed for another %s in the recycle bin.\n  All VMs together would save %s a month more if diskpark emptied its old snapshots from the bin.\n  %s",
			count(days, "day"), money(t.IfPurged-t.Expected), aboutPurging)
	case money(t.IfBilled) == money(t.Expected):
		return "The recycle bin for deleted snapshots is assumed to be free.\n  If Google starts to bill it, EXPECTED stays the same."
	default:
		return fmt.Sprintf("The recycle bin for deleted snapshots is assumed to be free.\n"+
			"  If Google starts to bill it, all VMs together would save %s a month less,\n  or %s less if diskpark emptied its old snapshots from the bin.\n  %s",
			money(t.Expected-t.IfBilled), money(t.Expected-t.IfPurged), aboutPurging)
	}
}
