package simulation

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/resource"
	"github.com/diskpark/diskpark/internal/rig/simulation/judge"
)

func (p person) orderStart() bool { return p.setPower(resource.Start) }
func (p person) orderStop() bool  { return p.setPower(resource.Stop) }

func (p person) setPower(want resource.Verb) bool {
	return p.run(string(want), p.vm.Name, func(ctx context.Context, t *terminal, v fleet.VM) error {
		t.Observer = silent{}
		_, err := t.SetPower(ctx, want, v)
		if err == nil && want == resource.Start {
			p.judge.CheckWhole("start", v.Ref().Name)
		}
		return err
	})
}

// orderRelease releases the VM, or all of them.
func orderRelease(p person) bool {
	return p.run("release", p.vm.Name, func(ctx context.Context, t *terminal, v fleet.VM) (err error) {
		selected := fleet.Selection{VMs: []fleet.VM{v}, Named: true}
		if choose(p.pick, true, false) {
			if selected, err = t.List(ctx); err != nil {
				return err
			}
		}
		t.Observer = silent{}
		_, err = t.Release(ctx, selected, func([]fleet.VM) error { return t.think() })
		for _, s := range p.seats {
			if err == nil && (selected.All || s.vm.Name == v.Ref().Name) {
				p.judge.CheckWhole("release", s.vm.Name)
			}
		}
		return err
	})
}

// restore orders a VM's disks back, one of them from a snapshot if that is not nil.
func (p person) restore(name string, from *judge.Copy, replace bool) bool {
	what, order := "restore", fleet.RestoreOrder{Replace: replace}
	if from != nil {
		what, order.From = what+" --from "+from.String(), []string{from.Name}
	}
	if replace {
		what += " --replace"
	}
	return p.run(what, name, func(ctx context.Context, t *terminal, v fleet.VM) error {
		var agreed []string
		t.stored = func() { p.judge.NoteRestoreOrder(name, from, agreed) }
		_, err := t.Restore(ctx, order, func(shown []fleet.Replacement) error {
			for _, r := range shown {
				agreed = append(agreed, r.DiskID)
			}
			return t.think()
		}, v)
		return err
	})
}

func orderRestore(p person) bool {
	from := choose(p.pick.next().next(), nil, p.anySnapshot(), p.anySnapshot())
	if from != nil && (from.VM != p.vm || !p.vm.Exists()) {
		from = nil
	}
	return p.restore(p.vm.Name, from, choose(p.pick/7, true, true, false))
}

// deleteSnapshots deletes those named or, with no names, those that diskpark offers.
func (p person) deleteSnapshots(names ...string) bool {
	return p.run("delete-snapshots "+strings.Join(names, " "), p.vm.Name, func(ctx context.Context, t *terminal, v fleet.VM) error {
		_, err := t.DeleteSnapshots(ctx, fleet.Selection{VMs: []fleet.VM{v}, Named: true}, names, func(shown []fleet.Deletion) error {
			t.stored = func() {
				onlyCopy := map[string]bool{}
				for _, s := range shown[0].Snapshots {
					onlyCopy[s.ID] = s.OnlyCopy
				}
				p.judge.NoteDeletionOrder(onlyCopy)
			}
			return t.think()
		})
		return err
	})
}

func orderDeletion(p person) bool {
	if s := p.anySnapshot(); s != nil && choose(p.pick/7, true, true, false) {
		return p.deleteSnapshots(s.Name)
	}
	return p.deleteSnapshots()
}

var errDeclined = errors.New("the operator says no")

// backup is one write to the ledger. Its data is nil for a delete.
type backup struct {
	at   time.Time
	key  string
	data []byte
}

func rollBackLedger(p person) bool {
	if len(p.backups) == 0 {
		return false
	}
	// A backup holds the ledger as it stood at some moment, or at some write, which is more often in the middle of the work.
	moment := choose(p.pick.next(), p.began.Add(time.Since(p.began)*time.Duration(p.pick%16)/16), choose(p.pick, p.backups...).at)
	if moment.Before(p.backups[0].at) {
		moment = p.backups[0].at
	}
	if choose(p.pick.next().next(), false, false, false, true) {
		moment = p.began
	}
	return p.putLedgerBack(moment)
}

func (p person) putLedgerBack(moment time.Time) bool {
	p.tell(changes, "the ledger is put back to %v", moment.Sub(p.began).Round(time.Millisecond))
	var keys []string
	then := map[string][]byte{}
	for _, b := range p.backups {
		if !slices.Contains(keys, b.key) {
			keys = append(keys, b.key)
		}
		if !b.at.After(moment) {
			then[b.key] = b.data
		}
	}
	for _, key := range keys {
		// Nothing else writes while this person has the gate.
		if doc, _ := p.ledger.Get(p.ctx, key); then[key] != nil {
			_, _ = p.ledger.Put(p.ctx, key, then[key], doc.Version)
		} else if doc.Version != "" {
			_ = p.ledger.Delete(p.ctx, key, doc.Version)
		}
		p.backups = append(p.backups, backup{time.Now(), key, then[key]}) // A later backup holds the ledger as it is now.
	}
	p.judge.NoteRollback(moment, string(bytes.Join(slices.Collect(maps.Values(then)), nil)))
	return true
}

// followAdvice takes the step that the status under a name gives, and reports whether it could.
func (p person) followAdvice(name string, step advice.Step) bool {
	switch step.Action {
	case advice.RebuildLedger:
		return p.run("doctor --rebuild-ledger", name, func(ctx context.Context, t *terminal, _ fleet.VM) error {
			all, err := t.List(ctx)
			if err == nil {
				_, err = t.Rebuild(ctx, all, func([]fleet.VM) error { return t.think() })
			}
			if err == nil {
				p.judge.NoteRebuild()
			}
			return err
		})
	case advice.RestoreAsName, advice.RestoreOlderAsName:
		return p.run("restore --name", name, func(ctx context.Context, t *terminal, v fleet.VM) error {
			order := fleet.RestoreOrder{Names: map[string]string{step.Disk.Name: step.Disk.Name + "-of-" + name}}
			var from *judge.Copy
			for _, s := range p.judge.Copies {
				if step.Action == advice.RestoreOlderAsName && s.Name == step.Snapshot {
					from, order.From = s, []string{s.Name}
				}
			}
			t.stored = func() { p.judge.NoteRestoreOrder(name, from, nil) }
			_, err := t.Restore(ctx, order, func([]fleet.Replacement) error { return errDeclined }, v)
			return err
		})
	case advice.Replace:
		return p.restore(name, nil, true)
	case advice.RecoverSnapshot, advice.FindCopy, advice.ChooseSnapshot:
		for _, s := range slices.Backward(p.judge.Copies) {
			if s.Ready && s.VM != nil && s.VM.Exists() && s.VM.Name == name && s.Life.Away() && s.Life.Name == step.Disk.Name {
				return p.restore(name, s, false)
			}
		}
	case advice.RestoreOrDelete, advice.FinishCleanUp:
		_, exists := p.cloud.VM(name)
		return !exists && p.restore(name, nil, false)
	case advice.DetachDisk:
		vm := step.VM.Name
		instance, _ := p.cloud.VM(vm)
		for _, a := range slices.Backward(instance.Disks) {
			if disk := path.Base(a.Source); disk == step.Disk.Name {
				return p.does("detaches %s from %s", disk, vm)(p.cloud.Detach(vm, a.DeviceName))
			}
		}
	}
	return false
}
