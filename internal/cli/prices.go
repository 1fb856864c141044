package cli

import (
	"context"
	"encoding/json"

	"github.com/spf13/cobra"
)

func (s *session) pricesCommand() *cobra.Command {
	var regions []string
	cmd := &cobra.Command{
		Use:   "prices",
		Short: "Read your regions' prices from the Cloud Billing Catalog",
		Long: `Print Google's list prices, in US dollars, for the regions that your VMs are in. Only prices that
differ from diskpark's built-in ones are printed. The output is one line of JSON, which you can use
as the Terraform variable prices, or as the environment variable DISKPARK_PRICES.`,
		Example: `  deploy/install.sh --set "prices=$(diskpark prices)"
  DISKPARK_PRICES=$(diskpark prices --region europe-west2) diskpark savings`,
		Args: cobra.NoArgs, Annotations: needsNoLedger,
	}
	cmd.Flags().StringSliceVar(&regions, "region", nil, "read the prices of these `regions` (default: the regions that your VMs are in)")
	s.onFleet(cmd, func(ctx context.Context, _ []string) error {
		prices, err := s.ListPrices(ctx, listOf(regions, bareName))
		if err != nil {
			return err
		}
		return json.NewEncoder(s.Out).Encode(prices)
	}).ValidArgsFunction = cobra.NoFileCompletions
	return cmd
}
