package gce

import (
	"fmt"
	"strings"

	"cloud.google.com/go/compute/apiv1/computepb"

	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

// sharedTexts gives a list's items one copy of each name. A name is cut from a
// long link, all of which it would otherwise keep in memory.
// Items also share equal sets of labels, and the lists of what disks inherit from one image. Nothing changes those.
type sharedTexts struct {
	texts     map[string]string
	inherited map[string]resource.Inherited
	labelSets map[string]map[string]string
}

func newSharedTexts() sharedTexts {
	return sharedTexts{map[string]string{}, map[string]resource.Inherited{}, map[string]map[string]string{}}
}

func (t sharedTexts) inherit(from *resource.Inherited) {
	key := fmt.Sprintf("%q", *from)
	if _, known := t.inherited[key]; !known {
		t.inherited[key] = *from
	}
	*from = t.inherited[key]
}

func (t sharedTexts) labels(labels map[string]string) map[string]string {
	if len(labels) == 0 {
		return labels
	}
	set := fmt.Sprintf("%q", labels) // It is sorted by key.
	if t.labelSets[set] == nil {
		shared := make(map[string]string, len(labels))
		for key, value := range labels {
			t.share(&key, &value)
			shared[key] = value
		}
		t.labelSets[set] = shared
	}
	return t.labelSets[set]
}

func (t sharedTexts) snapshot(in *computepb.Snapshot) *resource.Snapshot {
	s := toSnapshot(in)
	t.share(&s.SourceDisk.Project, &s.SourceDisk.Zone, &s.SourceDisk.Region, &s.SourceDisk.Name, &s.Location)
	t.inherit(&s.Inherited)
	s.Labels = t.labels(s.Labels)
	s.Description = record.ManifestText(s.Description) // The rest is for people.
	return s
}

func (t sharedTexts) share(texts ...*string) {
	for _, text := range texts {
		kept, known := t.texts[*text]
		if !known {
			kept = strings.Clone(*text)
			t.texts[kept] = kept
		}
		*text = kept
	}
}

func (t sharedTexts) vm(in *computepb.Instance) *resource.VM {
	vm := toVM(in)
	t.share(&vm.Ref.Project, &vm.Ref.Zone, &vm.Ref.Name, &vm.ServiceAccount)
	vm.Labels = t.labels(vm.Labels)
	for i := range vm.Disks {
		ref := &vm.Disks[i].Disk
		t.share(&ref.Project, &ref.Zone, &ref.Region, &ref.Name)
	}
	return vm
}

func (t sharedTexts) disk(in *computepb.Disk) *resource.Disk {
	disk := toDisk(in)
	t.share(&disk.Ref.Project, &disk.Ref.Zone, &disk.Ref.Region, &disk.Ref.Name, &disk.Settings.Type)
	t.inherit(&disk.Settings.Inherited)
	disk.Settings.Labels = t.labels(disk.Settings.Labels)
	for i := range disk.Users {
		t.share(&disk.Users[i].Project, &disk.Users[i].Zone, &disk.Users[i].Name)
	}
	return disk
}
