package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/diskpark/diskpark/internal/app"
	"github.com/diskpark/diskpark/internal/logging"
	"github.com/diskpark/diskpark/internal/server"
	"github.com/diskpark/diskpark/shared/config"
)

func serveCommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Run diskpark's three functions on this computer",
		Long:    "Serve diskpark's functions at /onstop, /onstart and /sweep, on the loopback address only.\nThey read their settings from the environment, as they do when they are deployed.",
		Example: "  DISKPARK_PROJECT=my-project diskpark serve --port 8080",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Load(os.Getenv)
			if err != nil {
				return err
			}
			a, err := app.New(cmd.Context(), cfg, app.Parts{Log: logging.New(cmd.ErrOrStderr())})
			if err != nil {
				return err
			}
			defer a.Close()
			return server.Serve(cmd.Context(), a, port)
		},
	}
	cmd.Flags().Uint16Var(&port, "port", 8080, "the port to listen on, or 0 for any free port")
	return cmd
}
