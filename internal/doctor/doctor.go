// Package doctor checks an installation, and gives the fix for what is wrong.
// It changes nothing. Only the CLI imports it.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/diskpark/diskpark/internal/fleet"
)

// Verdict is how a check came out. Scripts rely on the values.
type Verdict string

const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Failed  Verdict = "failed"
	// Unchecked means that the caller could not find out.
	Unchecked Verdict = "unchecked"
)

// Finding is the result of one check.
type Finding struct {
	Check   string  `json:"check"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
	Fix     string  `json:"fix,omitempty"`
}

// installation is what the checks look at.
type installation struct {
	*fleet.Fleet
	// known holds the VMs that diskpark has anything of.
	known fleet.Selection
}

var checks = []struct {
	name        string
	run         func(installation, context.Context) Finding
	needsLedger bool
}{
	{"APIs", installation.apis, false},
	{"your permissions", installation.permissions, false},
	{"topics", installation.topics, false},
	{"ledger", installation.ledger, false},
	{"version", installation.version, true},
	{"sweep", installation.sweep, true},
	{"worker's permissions", installation.worker, true},
	{"deleting", installation.deleting, false},
	{"brake", installation.brake, true},
	{"rehearsals", installation.rehearsals, true},
	{"recycle bin", installation.recycleBin, false},
	{"savings", installation.savings, true},
	{"VMs", installation.fleet, true},
}

// Examine runs every check, side by side.
func Examine(ctx context.Context, f *fleet.Fleet) []Finding {
	all, err := f.List(ctx)
	in := installation{f, fleet.Selection{VMs: all.Where(fleet.VM.Known), Incomplete: cmp.Or(err, all.Incomplete)}}
	findings := make([]Finding, len(checks))
	var running sync.WaitGroup
	for i, check := range checks {
		running.Go(func() {
			if findings[i] = found(Unchecked, "this cannot be checked without the ledger"); !check.needsLedger || f.LedgerErr == nil {
				findings[i] = check.run(in, ctx)
			}
			findings[i].Check = check.name
		})
	}
	running.Wait()
	return findings
}

func found(verdict Verdict, format string, args ...any) Finding {
	return Finding{Verdict: verdict, Detail: fmt.Sprintf(format, args...)}
}

func (f Finding) fix(format string, args ...any) Finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

func fromError(verdict Verdict, err error) Finding {
	what, next := fleet.Diagnose(err)
	if verdict == Unchecked {
		return found(verdict, "%s", what)
	}
	return found(verdict, "%s", what).fix("%s", next)
}

// maxNamed keeps a finding about a whole fleet to a line or two.
const maxNamed = 5

func abridge(names []string) string {
	if names = slices.Compact(names); len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}
