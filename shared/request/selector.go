package request

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/diskpark/diskpark/internal/resource"
)

// Selector chooses the VMs of one project that have a label. An empty Zone stands for every zone.
type Selector struct{ Project, Zone, Key, Value string }

// maxLabelLength is the most characters that a label's key can have, and its value.
const maxLabelLength = 63

// labelForm allows what Compute Engine does, international letters included. It leaves the lengths
// out: counted repeats of these classes compile to 4 MiB, which every function would hold.
var labelForm = regexp.MustCompile(`^([\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]*)\s*=\s*([\p{Ll}\p{Lo}\p{N}_-]*)$`)

func parseSelector(project, zone, label string) (*Selector, error) {
	parts := labelForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(label)))
	if parts == nil || utf8.RuneCountInString(parts[1]) > maxLabelLength || utf8.RuneCountInString(parts[2]) > maxLabelLength {
		return nil, fmt.Errorf("%.80q is not one label, such as env=dev", label)
	}
	// A project and a zone are read as they are for one VM.
	place, err := resource.ParseVM(project, zone, "any")
	if err == nil && place.Project == "" {
		err = errors.New(`the message gives no "project" for its label`)
	}
	return &Selector{Project: place.Project, Zone: place.Zone, Key: parts[1], Value: parts[2]}, err
}
