package request

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/diskpark/diskpark/internal/resource"
)

// MaxBatch is the most VMs that one message can be for.
const MaxBatch = 500

// Batch names further VMs in the zone of a message's VM or Check.
type Batch struct{ Also []string }

// VMs returns those that a request or a check names.
func (m Message) VMs() []resource.VMRef {
	first := cmp.Or(m.VM, m.Check)
	if first == nil {
		return nil
	}
	vms := []resource.VMRef{*first}
	for _, name := range cmp.Or(m.Batch, &Batch{}).Also {
		vms = append(vms, resource.VMRef{Project: first.Project, Zone: first.Zone, Name: name})
	}
	return vms
}

// parseBatch leaves out repeats, since two workers for one VM would only be in each other's way.
func parseBatch(m Message, typed []string) (*Batch, error) {
	first := cmp.Or(m.VM, m.Check)
	switch {
	case first == nil:
		return nil, errors.New("\"also\" can be used only together with \"instance\" or \"check\"")
	case len(typed) >= MaxBatch:
		return nil, fmt.Errorf("the message names %d VMs, and the limit is %d", 1+len(typed), MaxBatch)
	}
	var names []string
	for _, name := range typed {
		vm, err := resource.ParseVM(first.Project, first.Zone, name)
		if err != nil {
			return nil, err
		}
		if vm.Project != first.Project || vm.Zone != first.Zone {
			return nil, fmt.Errorf("VM %s is not in the zone of the message's first VM", vm.Name)
		}
		if vm != *first && !slices.Contains(names, vm.Name) {
			names = append(names, vm.Name)
		}
	}
	if names == nil {
		return nil, nil
	}
	return &Batch{names}, nil
}
