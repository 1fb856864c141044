package record

import (
	"slices"
	"time"

	"github.com/diskpark/diskpark/internal/price"
	"github.com/diskpark/diskpark/internal/resource"
)

const (
	// RecentDays is the time over which a VM is judged to save or to lose.
	RecentDays = 30
	// maxMonths keeps a record small. Older months stay in the totals.
	maxMonths = 36
	// MonthForm spells a month, in UTC.
	MonthForm = "2006-01"
)

// Amounts are the money that diskpark has moved in some time.
type Amounts struct {
	// DiskSaved is what the disks would have cost while they were parked.
	DiskSaved      float64 `json:"diskSaved,omitempty"`
	SnapshotCost   float64 `json:"snapshotCost,omitempty"`
	RecycleBinCost float64 `json:"recycleBinCost,omitempty"`
	// FeeCost is for moving snapshots between regions, and for restoring archives.
	FeeCost float64 `json:"feeCost,omitempty"`
	// ScheduleCost is what parking has added to the bill for the disks' snapshot schedules.
	ScheduleCost float64 `json:"scheduleCost,omitempty"`
	Parks        int     `json:"parks,omitempty"`
	// BusySeconds is how long workers have spent on the VM.
	BusySeconds float64 `json:"busySeconds,omitempty"`
}

// Net is what parking has saved after everything that it has cost, diskpark's own running aside.
func (a Amounts) Net() float64 {
	return a.DiskSaved - a.SnapshotCost - a.RecycleBinCost - a.FeeCost - a.ScheduleCost
}

// Add returns a with b added so many times.
func (a Amounts) Add(b Amounts, times float64) Amounts {
	return Amounts{
		DiskSaved: a.DiskSaved + times*b.DiskSaved, SnapshotCost: a.SnapshotCost + times*b.SnapshotCost,
		RecycleBinCost: a.RecycleBinCost + times*b.RecycleBinCost, FeeCost: a.FeeCost + times*b.FeeCost,
		ScheduleCost: a.ScheduleCost + times*b.ScheduleCost, BusySeconds: a.BusySeconds + times*b.BusySeconds,
		Parks: a.Parks + int(times)*b.Parks,
	}
}

// Tally is a VM's account, in the prices in force at the time.
// It is brought up to date only when the record changes anyway (P8).
type Tally struct {
	// ID tells the account from any other, under whatever name the VM has.
	ID    string    `json:"id,omitempty"`
	Since time.Time `json:"since"`
	At    time.Time `json:"at"`
	Amounts
	// Months are the latest ones. They leave out what the first release tallied, which knew no months.
	Months []Month `json:"months,omitempty"`
	// Days are the nets of the latest days in UTC, up to that of At.
	Days []float64 `json:"days,omitempty"`
	// Charges are the standing costs that the disks' records do not imply.
	Charges []Charge `json:"charges,omitempty"`
	// Labels are the VM's as last seen, so that its savings can be grouped once it is gone.
	Labels map[string]string `json:"labels,omitempty"`
}

// Month is one month of a Tally.
type Month struct {
	Month string `json:"month"`
	Amounts
}

// Charge is a standing part of ScheduleCost, for one disk and schedule. A negative
// one stands for the chain that the disk would have if it were not parked.
type Charge struct {
	Disk     string  `json:"disk"`
	Schedule string  `json:"schedule"`
	PerHour  float64 `json:"perHour"`
	// Until is zero if no end is known. Fee falls due then.
	Until time.Time `json:"until,omitzero"`
	Fee   float64   `json:"fee,omitempty"`
}

// Account is the tally of a VM whose record is gone.
type Account struct {
	Format int            `json:"format"`
	VM     resource.VMRef `json:"vm"`
	Tally  Tally          `json:"tally"`
}

// TallyAt carries the tally forward to now, at the rates that the record implies.
func (r *Record) TallyAt(now time.Time, prices price.Table) Tally {
	t := r.Tally
	if t.Since.IsZero() {
		return Tally{Since: now, At: now}
	}
	var hourly Amounts
	for _, d := range r.Disks {
		// The disks of a VM that has moved are the new VM's to save.
		if r.Owns(d) && d.IsParked() && !r.Move.Retired(d.VMID) {
			hourly.DiskSaved += prices.DiskPerHour(d.Priced())
		}
		for _, s := range d.Snapshots {
			hourly.SnapshotCost += prices.StoragePerHour(s.Priced(d.Ref, s.Bytes))
		}
	}
	t.Months, t.Days, t.Charges = slices.Clone(t.Months), slices.Clone(t.Days), slices.Clone(t.Charges)
	if t.At.Before(t.Since) {
		t.At = t.Since
	}
	for t.At.Before(now) {
		midnight := t.At.Truncate(price.Day).Add(price.Day)
		if now.Before(midnight) {
			t.accrue(hourly, now)
			break
		}
		t.accrue(hourly, midnight)
		t.Days = append(t.Days[max(0, len(t.Days)-RecentDays):], 0)
	}
	return t
}

// RecentAt returns TallyAt(now, prices).Recent(). It skips the days before the recent ones,
// so a VM that has been parked for years costs each sweep no more than any other.
func (r *Record) RecentAt(now time.Time, prices price.Table) float64 {
	first := now.Truncate(price.Day).Add(-RecentDays * price.Day)
	recent := *r
	if t := r.Tally; t.At.Before(first) && t.Since.Before(first) {
		ended := func(c Charge) bool { return !c.Until.IsZero() && !c.Until.After(first) }
		recent.Tally = Tally{Since: t.Since, At: first, Charges: slices.DeleteFunc(slices.Clone(t.Charges), ended)}
	}
	return recent.TallyAt(now, prices).Recent()
}

// accrue moves At on, to no later than the next midnight.
func (t *Tally) accrue(hourly Amounts, to time.Time) {
	sum := Amounts{}.Add(hourly, to.Sub(t.At).Hours())
	t.Charges = slices.DeleteFunc(t.Charges, func(c Charge) bool {
		end, over := to, !c.Until.IsZero() && !c.Until.After(to)
		if over {
			end = c.Until
			sum.ScheduleCost += c.Fee
		}
		sum.ScheduleCost += c.PerHour * max(0, end.Sub(t.At).Hours())
		return over
	})
	t.post(sum)
	t.At = to.UTC()
}

// post adds amounts to the totals, and to the month and the day of At.
func (t *Tally) post(a Amounts) {
	if month := t.At.UTC().Format(MonthForm); len(t.Months) == 0 || t.Months[len(t.Months)-1].Month != month {
		t.Months = append(t.Months[max(0, len(t.Months)+1-maxMonths):], Month{Month: month})
	}
	if len(t.Days) == 0 {
		t.Days = []float64{0}
	}
	month := &t.Months[len(t.Months)-1]
	t.Amounts, month.Amounts = t.Add(a, 1), month.Add(a, 1)
	t.Days[len(t.Days)-1] += a.Net()
}

// Recent returns the net of today and the RecentDays before it. Until the tally has that many days, it is the whole net.
func (t Tally) Recent() (net float64) {
	if len(t.Days) <= RecentDays {
		return t.Net()
	}
	for _, day := range t.Days {
		net += day
	}
	return net
}
