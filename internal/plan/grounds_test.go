package plan_test

import (
	"slices"
	"testing"
	"time"

	"github.com/diskpark/diskpark/internal/plan"
	"github.com/diskpark/diskpark/internal/plan/evidence"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

func TestAnAttachRestsOnMemoryOnlyIfNoOtherVMHasHadTheDisk(t *testing.T) {
	now, ref := time.Now(), resource.DiskRef{Name: "data"}
	for _, lent := range []bool{false, true} {
		p := plan.Plan{
			Record:  &record.Record{Disks: []*record.Disk{{Ref: ref, OffVM: record.OffVM{Since: now, Written: lent}}}},
			Actions: []plan.Action{{Disk: ref.Name, Call: &resource.Call{Verb: resource.Attach}}},
		}
		if reread := slices.Contains(p.Grounds(now), evidence.Fact{Kind: evidence.DiskFact, Disk: ref}); reread != lent {
			t.Errorf("another VM has had the disk: %t; it is read again: %t", lent, reread)
		}
	}
}
