package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/ledger"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// Purpose says how sure an operation must be of its VM.
type Purpose int

const (
	// ToRead lets the default zone choose among VMs of one name.
	ToRead Purpose = iota
	// ToChange guesses nothing, and needs a VM that the functions will act on.
	ToChange
	// ToRequest is ToChange for a start or a stop, which the workers check for themselves. It reads as little as it can.
	ToRequest
)

// Select returns the VM that the first argument names, the VMs that it selects by label or, if there is none, every VM.
func (f *Fleet) Select(ctx context.Context, args []string, purpose Purpose) (Selection, error) {
	switch {
	case len(args) == 0:
		return f.List(ctx)
	case IsSelector(args[0]):
		return f.matching(ctx, args[0])
	}
	v, err := f.Find(ctx, args[0], purpose)
	return Selection{VMs: []VM{v}, Named: true}, err
}

// Find returns the one VM that a person means by a name, an ID or a URL. For reading, that can be a disk's or a snapshot's.
func (f *Fleet) Find(ctx context.Context, typed string, purpose Purpose) (VM, error) {
	if purpose == ToRequest {
		if v, found := f.addressee(ctx, typed); found {
			return v, f.CheckWatched(v.Ref().Project)
		}
	}
	ref, err := f.locate(ctx, typed, purpose)
	if err != nil {
		return VM{}, err
	}
	v, err := f.Get(ctx, ref)
	if purpose != ToRead {
		return v, cmp.Or(f.CheckWatched(ref.Project), err, v.Err)
	}
	return f.withOperations(ctx, v), err
}

func (f *Fleet) locate(ctx context.Context, typed string, purpose Purpose) (resource.VMRef, error) {
	if p, isLink := parsePartLink(typed); isLink && purpose == ToRead {
		return f.holderOfLink(ctx, p)
	}
	want, err := resource.ParseVM(f.Project, f.Zone, typed)
	if err != nil {
		return want, NameError{err}
	}
	projects := f.projectsFor(want)
	var matches []resource.VMRef
	incomplete := f.patiently(ctx, func() error {
		vms, err := f.existing(ctx, want, projects)
		matches = refsOf(vms)
		return err
	})
	if len(matches) > 0 {
		if incomplete != nil {
			f.Warn("Not every project could be searched: %v", incomplete)
		}
		return f.oneOf(matches, purpose)
	}
	// A deleted VM still has its record or its snapshots.
	all, err := f.list(ctx, projects, "")
	if err != nil {
		return want, err
	}
	for _, v := range all.VMs {
		if (v.Ref().Name == want.Name || v.id() == want.Name) && cmp.Or(want.Zone, v.Ref().Zone) == v.Ref().Zone {
			matches = append(matches, v.Ref())
		}
	}
	switch none := cmp.Or(incomplete, all.Incomplete, noSuchVM(want, projects, all)); {
	case len(matches) > 0:
		return f.oneOf(matches, purpose)
	case purpose == ToRead && incomplete == nil:
		return f.holder(part{zone: want.Zone, name: want.Name}, all, none)
	default:
		return want, none
	}
}

// addressee finds the VM for a request with one read in each project, or with none if Compute Engine does not answer.
// Whatever is less plain than one enrolled VM is left to the full search, which says what is wrong.
func (f *Fleet) addressee(ctx context.Context, typed string) (v VM, found bool) {
	want, err := resource.ParseVM(f.Project, f.Zone, typed)
	if err != nil {
		return v, false
	}
	projects := f.projectsFor(want)
	live, unread := f.existing(ctx, want, projects)
	refs := refsOf(live)
	if len(live) == 0 && unread != nil {
		refs = f.presumed(ctx, want, projects)
	}
	if len(refs) != 1 {
		return v, false
	}
	entry, err := f.Ledger.Get(ctx, refs[0])
	if errors.Is(err, ledger.ErrUnreadable) {
		return v, false
	} else if err != nil {
		entry.Record = record.New(refs[0])
	}
	if v = f.asRecorded(entry); len(live) == 0 {
		f.Warn("Could not %v. The request is sent anyway.", unread)
		v.unread = true
		return v, true
	}
	if v.VM = live[0]; v.Enrolled() && unread != nil {
		f.Warn("Not every project could be searched: %v", unread)
	}
	return v, v.Enrolled()
}

// presumed returns the VM whose place was given in full, or else the VMs that the ledger has under the name or the ID.
func (f *Fleet) presumed(ctx context.Context, want resource.VMRef, projects []string) (refs []resource.VMRef) {
	if isID := want.Name[0] <= '9'; want.Zone != "" && len(projects) == 1 && !isID {
		return []resource.VMRef{{Project: projects[0], Zone: want.Zone, Name: want.Name}}
	}
	err := f.Ledger.Each(ctx, func(e ledger.Entry, _ error) error {
		if (e.VM.Name == want.Name || e.VMID == want.Name) && cmp.Or(want.Zone, e.VM.Zone) == e.VM.Zone && slices.Contains(projects, e.VM.Project) {
			refs = append(refs, e.VM)
		}
		return nil
	})
	if err != nil {
		return nil // Part of the ledger cannot show that a name is unique.
	}
	return refs
}

// projectsFor returns where to look for a VM whose project may not be given.
func (f *Fleet) projectsFor(want resource.VMRef) []string {
	if want.Project != "" {
		return []string{want.Project}
	}
	return f.Projects()
}

func refsOf(vms []*resource.VM) (refs []resource.VMRef) {
	for _, vm := range vms {
		refs = append(refs, vm.Ref)
	}
	return refs
}

// existing returns the VMs of that name, and why a project could not be searched.
func (f *Fleet) existing(ctx context.Context, want resource.VMRef, projects []string) ([]*resource.VM, error) {
	found := make([][]*resource.VM, len(projects))
	err := inParallel(projects, func(i int, project string) error {
		if want.Zone == "" {
			list, err := f.Cloud.VMsNamed(ctx, project, want.Name)
			found[i] = list.Items
			return err
		}
		vm, err := f.Cloud.VM(ctx, resource.VMRef{Project: project, Zone: want.Zone, Name: want.Name})
		if vm != nil {
			found[i] = append(found[i], vm)
		}
		return err
	})
	return f.withoutRetired(ctx, slices.Concat(found...)), err
}

func (f *Fleet) oneOf(matches []resource.VMRef, purpose Purpose) (resource.VMRef, error) {
	if len(matches) == 1 {
		return matches[0], nil
	}
	name, choices := matches[0].Name, ""
	for _, ref := range matches {
		choices += "\n  " + advice.PlaceFlags(ref)
	}
	usual := slices.DeleteFunc(slices.Clone(matches), func(ref resource.VMRef) bool { return ref.Zone != f.DefaultZone })
	if purpose == ToRead && len(usual) == 1 {
		f.Warn("%d VMs are named %s. This is the one in gcloud's default zone. To choose one yourself, add one of these:%s", len(matches), name, choices)
		return usual[0], nil
	}
	return resource.VMRef{}, NameError{fmt.Errorf("%d VMs are named %s; to choose one, add one of these:%s", len(matches), name, choices)}
}

func noSuchVM(want resource.VMRef, projects []string, all Selection) error {
	const maxSuggestions = 3
	distance := func(v VM) int { return levenshtein.ComputeDistance(want.Name, v.Ref().Name) }
	near := all.Where(func(v VM) bool {
		return distance(v) <= max(2, len(want.Name)/3) || strings.Contains(v.Ref().Name, want.Name)
	})
	slices.SortStableFunc(near, func(a, b VM) int { return distance(a) - distance(b) })
	var names []string
	for _, v := range near[:min(len(near), maxSuggestions)] {
		names = append(names, v.Ref().Name+" ("+v.Ref().Zone+")")
	}
	if len(names) == 0 {
		return Advise(advice.ListVMs, "there is no VM %s in %s", want.Name, Place(projects, want.Zone))
	}
	return fmt.Errorf("there is no VM %s in %s; did you mean %s?", want.Name, Place(projects, want.Zone), strings.Join(names, " or "))
}
