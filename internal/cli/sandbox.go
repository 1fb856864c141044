package cli

import (
	"fmt"
	"os"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/logging"
	"github.com/diskpark/diskpark/internal/rig/demo"
	"github.com/diskpark/diskpark/internal/rig/sandbox"
	"github.com/diskpark/diskpark/internal/rig/simulator"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Watch diskpark park and restore a disk on a simulated cloud",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return demo.Run(cmd.Context(), cmd.OutOrStdout()) },
	}
}

func sandboxCommand() *cobra.Command {
	var dir, roles string
	var realistic bool
	var options sandbox.Options
	cmd := &cobra.Command{
		Use:   "sandbox --dir DIR",
		Short: "Run a simulated cloud for diskpark, gcloud and Terraform",
		Long: `Run a simulated Compute Engine with diskpark's real functions, until you press Ctrl-C.

When the sandbox is ready, it writes the file DIR/env. Source that file in another shell, and the
commands in that shell talk only to the sandbox. The functions take their settings, such as
DISKPARK_SCHEDULES, DISKPARK_DELETE and DISKPARK_WATCH, from this command's environment.

The sandbox has no Cloud Scheduler, so a schedule never starts or stops a VM by itself. Publish
the schedule's messages yourself, as the second example does.`,
		Example: `  diskpark sandbox --dir /tmp/cloud
  . /tmp/cloud/env   # in another shell

  DISKPARK_SCHEDULES='{"office-hours": {"start": "30 7 * * MON-FRI", "stop": "0 19 * * MON-FRI"}}' \
    diskpark sandbox --dir /tmp/cloud
  . /tmp/cloud/env   # in another shell
  gcloud compute instances create dev-1 --labels diskpark=park,diskpark-schedule=office-hours
  gcloud pubsub topics publish diskpark-stop --message '{"schedule": "office-hours"}'
  gcloud pubsub topics publish diskpark-start --message '{"schedule": "office-hours"}'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			options.Log, options.SweepEvery = logging.New(cmd.ErrOrStderr()), 2*time.Second
			if realistic {
				options.Cloud.Times, options.SweepEvery = simulator.Realistic, 5*time.Minute
			}
			if options.NoEvents {
				options.SweepEvery = 0
			}
			return runSandbox(cmd, options, dir, roles)
		},
	}
	cmd.Flags().StringVar(&dir, "dir", "", "the directory for the ledger and the env file")
	cmd.Flags().BoolVar(&options.NoEvents, "no-events", false, "send no log events and run no sweeps; Pub/Sub messages are still delivered")
	cmd.Flags().BoolVar(&realistic, "realistic", false, "make operations take as long as on Compute Engine, and run a sweep every five minutes")
	cmd.Flags().StringVar(&roles, "enforce-iam", "", "give the functions only the permissions in this `file`, such as terraform/permissions.json")
	cobra.CheckErr(cmd.MarkFlagRequired("dir"))
	return cmd
}

func runSandbox(cmd *cobra.Command, options sandbox.Options, dir, rolesFile string) error {
	options.Env = sandbox.Settings(os.Environ())
	served, err := sandbox.Serve(cmd.Context(), options, dir)
	if err != nil {
		return err
	}
	defer served.Stop()
	if rolesFile != "" {
		roles, err := sandbox.ReadRoles(rolesFile)
		if err != nil {
			return err
		}
		roles.Enforce(served.Cloud, served.App.Config.Projects()...)
	}
	if err := served.Announce(); err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "The sandbox is at %s. To use it, run this in another shell:\n\n  . %s\n\n", served.URL, shellescape.Quote(served.EnvFile()))
	<-cmd.Context().Done()
	return nil
}
