package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

// onFleet gives a command the flags that say where to look and completion of VM names, and connects before it runs.
func (s *session) onFleet(cmd *cobra.Command, run func(context.Context, []string) error) *cobra.Command {
	cmd.Flags().StringVar(&s.Project, "project", "", "look only in this `project`, and not in every project that diskpark watches")
	cmd.Flags().StringVar(&s.Zone, "zone", "", "look only in this `zone`")
	// A move is a decision about one VM, so it takes no selector.
	if strings.Contains(cmd.Use, "VM") && cmd.Name() != "move" {
		cmd.Long += selectorHelp
	}
	cmd.ValidArgsFunction, cmd.PreRunE = s.completeVM, s.checkFlags
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := s.connect(cmd.Context()); err != nil {
			return err
		}
		defer s.Close()
		if s.LedgerErr != nil && !maps.Equal(cmd.Annotations, needsNoLedger) {
			return s.LedgerErr
		}
		return run(cmd.Context(), args)
	}
	return cmd
}

// needsNoLedger annotates a command that has something to say even without a ledger.
var needsNoLedger = map[string]string{"ledger": "optional"}

func (s *session) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&s.json, "json", false, "print the result as JSON")
}

func (s *session) timeoutFlag(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&s.Timeout, "timeout", 0, "stop waiting after this long, such as 10m; the work continues in the cloud")
}

// checkFlags refuses wrong values and combinations of flags, whichever command has them, in plainer words than cobra's.
func (s *session) checkFlags(cmd *cobra.Command, _ []string) error {
	if s.Timeout < 0 {
		return errors.New("--timeout cannot be negative")
	}
	for _, flag := range []string{"csv", "rebuild-ledger"} {
		if cmd.Flags().Changed(flag) && cmd.Flags().Changed("json") {
			return fmt.Errorf("give --%s or --json, not both", flag)
		}
	}
	return nil
}

// oneVM accepts a VM's name or a selector, which may be left out if it is optional.
func oneVM(optional bool) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > 1:
			return fmt.Errorf("%s takes one VM, but you gave %d; to choose several VMs, give one label selector, such as env=dev,team=ml", cmd.Name(), len(args))
		case len(args) == 0 && !optional:
			return errors.New("give the name of a VM; to list the VMs, run diskpark status")
		}
		return nil
	}
}

// oneVMOrAll is oneVM for a command that has the flag --all.
func oneVMOrAll(all *bool) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if *all == (len(args) > 0) {
			return errors.New("give the name of one VM, a label selector such as env=dev, or --all")
		}
		return oneVM(true)(cmd, args)
	}
}

// completionTime is how long a press of Tab may take.
const completionTime = 3 * time.Second

func (s *session) completeVM(cmd *cobra.Command, args []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTime)
	defer cancel()
	if len(args) == 0 && s.connect(ctx) == nil {
		defer s.Close()
		names = s.RecordedNames(ctx)
	}
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
}

// confirm asks, unless --quiet has answered.
func (s *session) confirm(ctx context.Context, format string, args ...any) error {
	if s.quiet {
		return nil
	}
	return s.Confirm(ctx, fmt.Sprintf(format, args...))
}

// bareName reads a name as people paste it, in any case or as a URL.
func bareName(typed string) string {
	name, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(typed)), "?")
	name = strings.TrimRight(name, "/")
	return name[strings.LastIndex(name, "/")+1:]
}

func snapshotNames(typed []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(listOf(typed, bareName))))
}
