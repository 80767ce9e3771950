package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/app"
	"github.com/agentapi/agentapi/internal/console"
)

func attachCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "attach", Short: "Show a server's agent in this terminal, and type into it; Ctrl+C detaches", Args: cobra.NoArgs}
	return new(remote).command(cmd, func(_ context.Context, c *client.Client, _ []string) error {
		ctx, restoreSignals := app.OnStopSignal()
		defer restoreSignals()
		return console.Attach(ctx, c, os.Stdin, os.Stdout)
	})
}
