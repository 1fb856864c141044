package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/advice"
	"github.com/diskpark/diskpark/internal/fleet"
	"github.com/diskpark/diskpark/internal/record"
	"github.com/diskpark/diskpark/internal/resource"
)

func (s *session) pauseCommand() *cobra.Command {
	return s.onInstallation(&cobra.Command{
		Use:   "pause",
		Short: "Stop diskpark from detaching or deleting anything",
		Long: `Stop diskpark from detaching disks, deleting disks and deleting old snapshots. The pause takes
effect within seconds, in every project that diskpark watches, and lasts until you run
"diskpark resume".

Snapshots, restores, starts and stops continue. If a disk has been detached but not yet deleted,
diskpark attaches it again.`,
		Example: "  diskpark pause",
	}, func(ctx context.Context) error {
		pause, err := s.Pause(ctx)
		if err == nil {
			s.Say("%s\nSnapshots and restores continue. To end the pause, run diskpark resume.", describePause(pause))
		}
		return err
	})
}

func (s *session) resumeCommand() *cobra.Command {
	return s.onInstallation(&cobra.Command{
		Use:   "resume",
		Short: "End a pause, and park the VMs that wait because of the hourly limit",
		Long: `End a pause, so that diskpark detaches and deletes disks, and deletes old snapshots, again.

This also parks the VMs that are waiting because of the brake, which limits how many VMs are parked
for the first time in an hour. To see which VMs those are, run "diskpark plan" first. The limit
still applies to VMs that reach it later.`,
		Example: "  diskpark resume",
	}, func(ctx context.Context) error {
		done, err := s.Resume(ctx)
		if err != nil {
			return err
		}
		switch {
		case done.Replaced:
			s.Say("Replaced the damaged ledger document that records a pause. diskpark is not paused.")
		case done.Ended.At.IsZero():
			s.Say("diskpark was not paused.")
		default:
			s.Say("Ended the pause that %s began at %s.", done.Ended.By, resource.When(done.Ended.At))
		}
		if len(done.LetGo) > 0 {
			s.Say("Lifted the hourly limit on first parks (the brake) for %s: %s.", count(len(done.LetGo), "VM"), strings.Join(fleet.Names(done.LetGo), ", "))
		}
		if !s.Config.Delete {
			s.Note("Deleting is still turned off (delete_disks, or DISKPARK_DELETE, is false), so diskpark parks no disks and deletes no old snapshots.")
		}
		return nil
	})
}

// onInstallation is onFleet for a command that applies to every VM alike, and so takes no name and no place.
func (s *session) onInstallation(cmd *cobra.Command, run func(context.Context) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = cobra.NoArgs, cobra.NoFileCompletions
	cmd.RunE = s.onFleet(&cobra.Command{}, func(ctx context.Context, _ []string) error { return run(ctx) }).RunE
	return cmd
}

func describePause(pause record.Pause) string {
	return "diskpark is paused. It was paused by " + pause.By + " at " + resource.When(pause.At) + ".\nUntil the pause ends, it does not detach disks, delete disks or delete old snapshots."
}

func (s *session) showRestraints(pause record.Pause, problem advice.Problem) {
	if s.json {
		return
	}
	if !pause.At.IsZero() {
		s.Say("\n%s\nNext: %s", describePause(pause), advice.Step{Action: advice.Unpause})
	}
	if problem.Exists() {
		s.Say("\n%s.\nNext: %s", strings.ToUpper(problem.Reason[:1])+problem.Reason[1:], problem.Next)
	}
}
