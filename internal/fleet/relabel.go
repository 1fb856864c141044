package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/googleapis/gax-go/v2"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

const (
	// labelTime is how long an accepted change of labels may take to show.
	labelTime = time.Minute
	// interruptGrace is how long after an interrupt the workers may still be told of labels that have been changed.
	interruptGrace = 10 * time.Second
)

// overtaken reports whether a VM's labels have changed since they were last read. If they are still not as wanted, the
// wanted change may have been accepted and then lost to another, such as that of the state label, and must be sent again.
func overtaken(last *string, vm *resource.VM) bool {
	if vm == nil {
		return false
	}
	was := *last
	*last = vm.LabelFingerprint
	return was != *last
}

// orderOnceLabelled sends each VM its labels, waits until it shows them, stores the record that edit returns
// unless that is nil, and tells the workers. An operator may not read operations, so it is the VM that is polled.
func (f *Fleet) orderOnceLabelled(interruptible context.Context, jobs []*job, send func(context.Context, VM) error, shows func(VM) bool, edit func(VM) *record.Record) {
	attempt(jobs, func(j *job) error { return send(interruptible, j.before) })
	ctx, cancel := context.WithCancel(context.WithoutCancel(interruptible))
	defer cancel()
	defer context.AfterFunc(interruptible, func() { _ = gax.Sleep(ctx, interruptGrace); cancel() })()

	errNotYet := errors.New("its labels have not changed")
	attempt(jobs, func(j *job) error {
		fingerprint, lost := cmp.Or(j.before.VM, &resource.VM{}).LabelFingerprint, false
		for pause, began := 50*time.Millisecond, time.Now(); ; pause = min(2*pause, time.Second) {
			err := f.storeOrder(ctx, j.before, f.glance, func(v VM) (*record.Record, error) {
				if !shows(v) {
					lost = overtaken(&fingerprint, v.VM)
					return nil, errNotYet
				}
				return edit(v), nil
			})
			if !errors.Is(err, errNotYet) {
				return err
			}
			if lost {
				if err := send(ctx, j.before); err != nil {
					return err
				}
			}
			if time.Since(began) > labelTime || gax.Sleep(ctx, pause) != nil {
				return fmt.Errorf("VM %s: %w; try again", j.before.Ref().Name, err)
			}
		}
	})
	f.announce(ctx, jobs)
}

// LabelList spells labels as gcloud takes them.
func LabelList(labels map[string]string) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		pairs = append(pairs, key+"="+labels[key])
	}
	return strings.Join(pairs, ",")
}
