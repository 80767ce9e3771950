package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/console"
)

func lsCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{Use: "ls [SESSION]", Short: "List a running server's sessions, or the tasks of one", Args: cobra.MaximumNArgs(1)}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return new(remote).command(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if len(args) > 0 {
			return listTasks(ctx, c, args, asJSON)
		}
		all, err := allSessions(ctx, c)
		if err != nil {
			return err
		} else if asJSON {
			return console.PrintJSON(all)
		}
		rows := [][]string{{"SESSION", "AGENT", "STATUS", "NEEDS", "UPDATED", "PROJECT", "TITLE"}}
		for _, s := range all {
			if s.Node != "" {
				s.ProjectPath = s.Node + ":" + s.ProjectPath
			}
			if s.NodeAway {
				s.Attention = "its node"
			}
			rows = append(rows, []string{
				shortID(s.ID), s.Runtime, s.Status, s.Attention, clock(cmp.Or(s.UpdatedAt, s.CreatedAt)), s.ProjectPath,
				agent.Excerpt(cmp.Or(s.Title, s.Prompt), 60),
			})
		}
		return console.PrintTable(rows)
	})
}

func listTasks(ctx context.Context, c *client.Client, args []string, asJSON bool) error {
	s, err := findSession(ctx, c, args)
	if err != nil {
		return err
	}
	tasks, rows := []client.Task{}, [][]string{{"TASK", "STATUS", "CREATED", "PROMPT", "ERROR"}}
	for t, err := range c.Tasks(ctx, s.ID) {
		if err != nil {
			return err
		}
		tasks = append(tasks, t)
		rows = append(rows, []string{
			t.Key, cmp.Or(string(t.Outcome), string(t.Status)), clock(t.CreatedAt), agent.Excerpt(t.Prompt, 60), console.Brief(t.Error),
		})
	}
	if asJSON {
		return console.PrintJSON(tasks)
	}
	return console.PrintTable(rows)
}

func clock(t time.Time) string { return t.Local().Format(time.DateTime) }
