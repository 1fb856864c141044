package cli

import (
	"errors"
	"maps"
	"strings"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/policy"
)

// trialLabels is a flag for labels to try without setting them. An empty value stands for no label.
type trialLabels map[string]string

func (t trialLabels) flag(cmd *cobra.Command) {
	cmd.Flags().Func("labels", "show the result as if the VMs had these `KEY=VALUE` labels, such as diskpark=park,diskpark-after=now; KEY= removes a label", t.add)
}

func (t trialLabels) add(typed string) error {
	for pair := range strings.SplitSeq(strings.ToLower(typed), ",") {
		key, value, found := strings.Cut(pair, "=")
		if key = strings.TrimSpace(key); !found || !policy.Owns(key) {
			return errors.New("give diskpark's labels, such as diskpark=park,diskpark-after=12h")
		}
		t[key] = strings.TrimSpace(value)
	}
	tried := map[string]string{policy.Label: string(policy.Park)}
	maps.Copy(tried, t)
	maps.DeleteFunc(tried, func(_, value string) bool { return value == "" })
	if problems := policy.ForVM(tried).Problems; len(problems) > 0 {
		return errors.New(strings.Join(problems, "; "))
	}
	return nil
}
