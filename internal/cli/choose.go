package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/diskpark/diskpark/internal/fleet"
)

// selectorHelp ends the help of each command that takes a VM.
const selectorHelp = `

In place of VM, you can give a label selector such as env=dev or env=dev,team!=ml.
The command then applies to every VM that matches.`

// choose returns the VMs that a command is to change: the one that is named or, once the
// user has agreed to the list, those that match a selector and that the command applies to.
func (s *session) choose(ctx context.Context, typed, verb string, purpose fleet.Purpose, applies func(fleet.VM) bool) (fleet.Selection, error) {
	chosen, err := s.Select(ctx, []string{typed}, purpose)
	if err != nil || chosen.Named {
		return chosen, err
	}
	matched := len(chosen.VMs)
	if chosen.VMs = chosen.Where(applies); len(chosen.VMs) == 0 {
		return chosen, fmt.Errorf("%s matches %s, but this command does not apply to any of them", typed, count(matched, "VM"))
	}
	if passed := matched - len(chosen.VMs); passed > 0 {
		s.Note("Skipping %s that this command does not apply to.", count(passed, "matching VM"))
	}
	s.narrate(chosen.VMs)
	s.listVMs(chosen.VMs)
	return chosen, s.confirm(ctx, "%s %s?", strings.ToUpper(verb[:1])+verb[1:], count(len(chosen.VMs), "VM"))
}

// listVMs names the VMs that a question is about.
func (s *session) listVMs(vms []fleet.VM) {
	where := placesOf(vms)
	s.Note("%s: %s.", count(len(vms), "VM"), strings.Join(listOf(vms, where.name), ", "))
}

// name is the VM's, with as much of its place as it takes to tell it from the others.
func (p places) name(v fleet.VM) string {
	switch ref := v.Ref(); {
	case p.project:
		return ref.String()
	case p.zone:
		return ref.Zone + "/" + ref.Name
	default:
		return ref.Name
	}
}

// narrate has the work on these VMs share one display.
func (s *session) narrate(vms []fleet.VM) { s.Observer = s.newNarrator(vms) }
