package doctor

import (
	"context"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/record"
)

// version compares record formats, since two releases with the same format work together.
func (in installation) version(context.Context) Finding {
	switch theirs, ours := in.InstalledFormat, record.RecordFormat; {
	case theirs == 0:
		return found(Unchecked, "this cannot be checked until a sweep has run")
	case theirs < ours:
		release := "an older release"
		if theirs == 1 {
			release = "the first release"
		}
		return found(Failed, "the installation runs %s (record format %d), and this CLI is newer (format %d), so it refuses commands such as pause, restore and release", release, theirs, ours).
			fix("%s", advice.Step{Action: advice.UpgradeInstallation})
	case theirs > ours:
		return found(Failed, "the installation runs a newer release (record format %d) than this CLI (format %d), so this CLI cannot read its records", theirs, ours).
			fix("get the CLI of the installation's release; see docs/get-the-cli.md")
	default:
		return found(OK, "the installation and this CLI both use record format %d", ours)
	}
}
