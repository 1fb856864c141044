// Package cli is the diskpark command: flags, questions and printing.
// What the commands do, and their guards, are in fleet.
package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/app"
	"github.com/diskpark/diskpark/internal/console"
	"github.com/diskpark/diskpark/internal/fleet"
)

// Process is what a run takes from its surroundings.
type Process struct {
	Args     []string
	Getenv   func(string) string
	In       io.Reader
	Out, Err io.Writer
	// Parts stand in for Google's APIs and the ledger, for a run in virtual time.
	Parts app.Parts
}

// Main runs the command line, and returns the exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return Run(ctx, Process{Args: os.Args[1:], Getenv: os.Getenv, In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
}

// session is one run, with the flags that commands share.
type session struct {
	*console.Console
	// Fleet takes its flags at once, and is connected before a command runs.
	fleet.Fleet
	process Process

	quiet, json bool
	// parsed is set once the command line has been accepted.
	parsed bool
}

// Run runs one command, and returns the exit code.
func Run(ctx context.Context, p Process) int {
	s := &session{Console: console.New(p.In, p.Out, p.Err, p.Getenv), process: p}
	root := s.rootCommand()
	root.SetArgs(p.Args)
	cmd, err := root.ExecuteContextC(ctx)
	if err = cmp.Or(err, s.Unwritten); err == nil {
		return exitDone
	}
	if ctx.Err() != nil && !errors.Is(err, fleet.ErrInterrupted) {
		err = errors.New("interrupted")
	}
	s.Note("diskpark: %s", fleet.Explain(err))
	switch {
	case !s.parsed:
		s.Note("See %s --help.", cmd.CommandPath())
		return exitUsage
	case errors.As(err, new(usageError)), errors.As(err, new(fleet.NameError)):
		return exitUsage
	case errors.As(err, new(checkFailedError)):
		return exitCheckFailed
	}
	return exitFailed
}

// Scripts rely on the exit codes.
const (
	exitDone = iota
	exitFailed
	exitUsage
	exitCheckFailed
)

// usageError is a wrong command line; checkFailedError is a check that was asked for and did not hold.
type (
	usageError       struct{ error }
	checkFailedError struct{ error }
)

func (s *session) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "diskpark",
		Short: "Stop paying for the disks of stopped VMs",
		Long: `diskpark saves money on the disks of stopped VMs. When a VM stops, diskpark takes a snapshot of its
disks and deletes them, which is called parking. When the VM starts, diskpark restores the disks.
It manages only the VMs that have the label diskpark=park, diskpark=park-all or diskpark=snapshot.

diskpark runs in your own Google Cloud project. Its messages use these words for its parts:

  worker   a Cloud Run function that snapshots, deletes and restores a VM's disks
  ledger   the Firestore database that records each VM's disks and snapshots
  sweep    a check of all VMs every five minutes, which calls a worker when there is work to do

Set DISKPARK_PROJECT to the project that diskpark is installed in. If you do not, the commands use
gcloud's default project.`,
		Example: `  diskpark savings        # see what parking would save, even before you install diskpark
  diskpark status         # list the VMs that diskpark manages
  diskpark start gpu-1    # restore the disks, then start the VM`,
		Version:      version(),
		SilenceUsage: true, SilenceErrors: true,
	}
	root.SetOut(s.Out)
	root.SetErr(s.Err)
	root.PersistentFlags().BoolVarP(&s.quiet, "quiet", "q", false, "do not ask for confirmation; answer yes to every question")
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Everyday commands:", []*cobra.Command{s.statusCommand(), s.startCommand(), s.stopCommand(), s.parkCommand(), s.moveCommand(), s.schedulesCommand(), s.snoozeCommand(), s.savingsCommand(), s.enrollCommand(), s.pricesCommand(), s.planCommand(), s.historyCommand()}},
		{"Fixing problems, and leaving diskpark:", []*cobra.Command{s.doctorCommand(), s.pauseCommand(), s.resumeCommand(), s.verifyCommand(), s.restoreCommand(), s.acceptSnapshotsCommand(), s.deleteSnapshotsCommand(), s.releaseCommand()}},
		{"Trying diskpark without a cloud account:", []*cobra.Command{demoCommand(), sandboxCommand(), serveCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			run := cmd.RunE
			cmd.GroupID, cmd.RunE = group.title, func(cmd *cobra.Command, args []string) error {
				s.parsed = true
				return run(cmd, args)
			}
			root.AddCommand(cmd)
		}
	}
	// Left to itself, cobra answers an unknown help topic or shell with help, and no error.
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = knownTopic
		case "completion":
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		}
	}
	return root
}

func knownTopic(help *cobra.Command, args []string) error {
	topic, rest, err := help.Root().Find(args)
	return cmp.Or(err, cobra.NoArgs(topic, rest))
}

func init() { cobra.EnableCommandSorting = false }

// version is the tag or the commit that Go stamped on the binary.
func version() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(cmp.Or(info, &debug.BuildInfo{}).Main.Version, "(devel)")
}
