package advice

import (
	"fmt"
	"time"

	"github.com/diskpark/diskpark/internal/price"
	"github.com/diskpark/diskpark/internal/resource"
)

// Weighed is a disk, with what its park changes in the bill.
type Weighed struct {
	Ref       resource.DiskRef
	Candidate price.Candidate
	Park      price.Park
}

// Together adds up the parks of a VM's disks.
func Together(set []Weighed) (sum price.Park) {
	for i, d := range set {
		if i == 0 {
			sum = d.Park
		} else {
			sum = sum.Plus(d.Park)
		}
	}
	return sum
}

// NeverPays tells one of a VM's disks why no stop is long enough for their park to pay, and what would change that. It is "" if one is.
func NeverPays(vm resource.VMRef, disk resource.DiskRef, set []Weighed) string {
	sum := Together(set)
	if sum.Wait(0) != price.Never {
		return ""
	}
	why := "at these prices, parking it would save nothing; " + parkAnyway(vm)
	for _, d := range set {
		switch stranding := whyStranded(d); {
		case d.Ref == disk && d.Candidate.Pooled && sum.Forever == 0:
			return "its storage pool is billed whether or not the disk exists, so parking saves nothing; " + parkAnyway(vm)
		case d.Ref == disk && stranding != "":
			return stranding
		case stranding != "":
			why = "it can only be parked together with disk " + d.Ref.Name + ", whose " + stranding
		}
	}
	return why
}

func whyStranded(d Weighed) string {
	for _, s := range d.Candidate.Schedules {
		if s.Strands() {
			return fmt.Sprintf("snapshot schedule %s would leave a full snapshot behind for ever each time the disk is parked, and each would cost $%.2f a month; %s",
				s.Name, d.Park.Forever*price.HoursPerMonth, Step{Action: DropSchedule, Disk: d.Ref, Schedule: s.Name})
		}
	}
	return ""
}

// StartsTooSoon says that a park would not pay before the VM's schedule starts it.
func StartsTooSoon(vm resource.VMRef, start time.Time) string {
	return "its schedule starts the VM at " + resource.When(start) + ", which is too soon for parking to save money; " + parkAnyway(vm)
}

func parkAnyway(vm resource.VMRef) string {
	return "to park it anyway, " + Step{Action: Relabel, VM: vm, Labels: "diskpark-after=1h"}.String()
}

// ParkCosts is a clause that says what each park costs. It is "" for less than a cent.
func ParkCosts(c price.Candidate, p price.Park) string {
	switch once, monthly := p.Cost(0), p.Forever*price.HoursPerMonth; {
	case monthly >= 0.01:
		return fmt.Sprintf("; parking it costs $%.2f each time, and adds $%.2f a month for ever, because its snapshot schedule then leaves a snapshot behind", once, monthly)
	case c.Pooled:
		return "; parking saves nothing, because its storage pool is billed whether or not the disk exists"
	case once >= 0.01:
		return fmt.Sprintf("; parking it costs up to $%.2f each time, and saves $%.2f a day", once, p.PerHour*24)
	}
	return ""
}
