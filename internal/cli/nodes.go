package cli

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/app"
	"github.com/agentapi/agentapi/internal/console"
	"github.com/agentapi/agentapi/internal/fleet"
)

const nodesPath = "/v1/nodes"

func nodeCommand() *cobra.Command {
	var hub remote
	var dir string
	cmd := &cobra.Command{
		Use:   "node",
		Short: "Manage the nodes of a running hub",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := fromEnvironment(cmd.Flags())
			// The token of this machine's hub must not go to another.
			if u, _ := url.Parse(hub.client().URL); hub.token == "" && u != nil && fleet.Loopback(u.Hostname()) {
				hub.token = app.HubToken(dir)
			}
			return err
		},
	}
	f := cmd.PersistentFlags()
	f.StringVarP(&hub.url, "url", "u", fmt.Sprint("localhost:", hubPort), "the hub's API")
	f.StringVar(&hub.token, "api-token", "", "its token (default: that of the hub on this machine)")
	f.StringVar(&dir, "state-dir", "", "that hub's --state-dir")
	add := func(use, short string, args int, run func(context.Context, *client.Client, []string) error) {
		cmd.AddCommand(&cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(args), RunE: func(cmd *cobra.Command, args []string) error {
			return explain(run(cmd.Context(), hub.client(), args))
		}})
	}
	add("add NAME", "Make a node's key, and print the command that joins with it", 1, addNode)
	add("list", "List the nodes", 0, listNodes)
	add("remove NAME", "Revoke a node's key", 1, func(ctx context.Context, c *client.Client, args []string) error {
		return c.Do(ctx, http.MethodDelete, nodesPath+"/"+url.PathEscape(args[0]), nil, nil)
	})
	return cmd
}

func addNode(ctx context.Context, c *client.Client, args []string) error {
	var made sessions.NewNode
	if err := c.Do(ctx, http.MethodPost, nodesPath, map[string]string{"name": args[0]}, &made); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Run this on %s, in the directory of its projects. The key cannot be shown again.\n", console.Printable(made.Name))
	_, err := fmt.Printf("AGENTAPI_HUB_KEY=%s agentapi server --hub %s\n", agent.Quote(console.Printable(made.Key)), agent.Quote(console.Printable(made.Hub)))
	return err
}

func listNodes(ctx context.Context, c *client.Client, _ []string) error {
	var list sessions.NodeList
	if err := c.Do(ctx, http.MethodGet, nodesPath, nil, &list); err != nil {
		return err
	}
	rows := [][]string{{"NAME", "STATE", "RUNNING", "SESSIONS", "USD", "AGENTS", "LABELS"}}
	for _, n := range list.Nodes {
		state, labels := "away", ""
		if n.Online {
			state = "online"
		}
		for _, name := range slices.Sorted(maps.Keys(n.Labels)) {
			labels += " " + name + "=" + n.Labels[name]
		}
		rows = append(rows, []string{
			n.Name, state, fmt.Sprint(n.Running, "/", n.Capacity), fmt.Sprint(n.Sessions), fmt.Sprintf("%.2f", n.USD), strings.Join(n.Runtimes, " "), labels,
		})
	}
	return console.PrintTable(rows)
}
