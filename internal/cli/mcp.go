package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api/mcp"
	"github.com/agentapi/agentapi/internal/app"
	"github.com/agentapi/agentapi/internal/workspace"
)

type mcpFlags struct {
	server    remote
	local     app.Config
	modeName  string
	untrusted bool
}

func mcpCommand() *cobra.Command {
	o := mcpFlags{local: app.Defaults(Version)}
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Let an agent delegate to others, as an MCP server on stdio",
		Long: "Serve MCP on stdin and stdout, with tools that give tasks to other agents.\n\n" +
			"With no --url the agents run inside this command and end with it, and whatever they ask approval for is denied.",
		Example: "  claude mcp add agentapi -- agentapi mcp\n  codex mcp add agentapi -- agentapi mcp --url localhost:3284",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("url") {
				if err := noneGiven(cmd.Flags(), "does not go with --url: give it to that server", "permission-mode", "prices"); err != nil {
					return err
				}
			}
			if err := cmp.Or(noneEmpty(cmd.Flags()), taskVariables(cmd.Flags())); err != nil {
				return err
			}
			return o.run()
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVarP(&o.server.url, "url", "u", "", "a running server, where the tasks go and a person answers their requests")
	o.server.addSecretFlags(f)
	f.StringVar(&o.modeName, "permission-mode", "", "the agents' mode, which no caller can widen (default: each agent's own policy)")
	f.BoolVar(&o.untrusted, "untrusted", false, "keep a project's own hooks, extensions and MCP servers out of new sessions")
	addDelegationFlags(f, &o.local.Delegation)
	f.StringVar(&o.local.PricesFile, "prices", "", "JSON file of models' prices, which add to the built-in ones or replace them")
	return cmd
}

func (o *mcpFlags) run() (err error) {
	if o.local.Mode, err = agent.ParseMode(o.modeName); err != nil {
		return err
	}
	if err := checkDelegation(&o.local.Delegation, o.server.url != ""); err != nil {
		return err
	}
	stopping, restoreSignals := app.OnStopSignal()
	defer restoreSignals()
	app.OutliveReaders()

	config := mcp.Config{Client: o.server.client(), Version: Version, Limits: o.local.Delegation.Limits(o.untrusted), Unattended: o.server.url == ""}
	if config.Unattended {
		var closeHost func() error
		config.Client, closeHost, err = app.OpenLocal(o.local, func(w workspace.Worktree) {
			fmt.Fprintf(os.Stderr, "agentapi: work is kept in %s, on the branch %s\n", w.Path, w.Branch)
		})
		if err != nil {
			return err
		}
		// Clients close stdin and signal soon after, so a signal must not cut this short.
		defer func() { err = errors.Join(err, closeHost()) }()
	}
	return mcp.ServeStdio(stopping, config, o.local.Delegation.Chain(os.Getpid()))
}
