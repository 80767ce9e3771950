package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/app"
	"github.com/agentapi/agentapi/internal/console"
	"github.com/agentapi/agentapi/internal/workspace"
)

type runFlags struct {
	order        client.NewTask
	server       remote
	local        app.Config
	input        input
	schemaFile   string
	labels       []string
	timeout      time.Duration
	asJSON, deny bool
}

func runCommand() *cobra.Command {
	o := runFlags{local: app.Defaults(Version)}
	cmd := &cobra.Command{
		Use:   "run [flags] PROMPT",
		Short: "Run one task, and print its reply",
		Long: "Run one task, and print its reply. Piped input is added to the prompt as data, or is the prompt if there is none.\n\n" +
			"Exit codes: 0 completed, 1 failed, 2 usage, 3 deadline or budget, 4 login or limit, 5 invalid output, 130 cancelled.",
		Example: "  agentapi run --agent claude 'Fix the failing test'\n" +
			"  git diff | agentapi run --agent codex --untrusted --schema review.json --timeout 10m 'Review this change'",
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := o.check(cmd.Flags(), args); err != nil {
				return usage(err)
			}
			return o.run(append(args, "-")[0])
		},
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usage(flagError(cmd, err)) })
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVarP(&o.order.Runtime, "agent", "a", "", "the agent (default: the only one that is installed)")
	f.StringVarP(&o.order.ProjectPath, "dir", "C", "", "the project (default: the working directory)")
	f.StringVar(&o.order.Model, "model", "", "the model (default: the agent's own)")
	f.StringVar(&o.order.Effort, "effort", "", "the reasoning effort (default: the agent's own)")
	f.StringVar(&o.order.PermissionMode, "permission-mode", "", "ask, acceptEdits, auto, plan, dontAsk or bypass (default: the agent's own policy)")
	f.BoolVar(&o.deny, "deny", false, "deny the agent's requests even on a terminal")
	f.BoolVar(&o.order.Untrusted, "untrusted", false, "keep the project's own hooks, extensions and MCP servers from loading")
	f.BoolVar(&o.order.Worktree, "worktree", false, "work in a new git worktree, on a branch of its own")
	f.StringVar(&o.schemaFile, "schema", "", "file with a JSON Schema; print JSON that fits it in place of the reply")
	f.BoolVar(&o.asJSON, "json", false, "print the whole task as JSON, however it ends")
	f.DurationVar(&o.timeout, "timeout", 0, "stop the task after this long, such as 10m (default: no limit)")
	f.Float64Var(&o.order.MaxUSD, "max-usd", 0, "stop the task once it has cost more than this (default: no limit)")
	f.StringVar(&o.local.PricesFile, "prices", "", "JSON file of models' prices, which add to the built-in ones or replace them")
	o.input.addFlag(f)
	f.StringVarP(&o.server.url, "url", "u", "", "run it on this server (default: in this process, with no server)")
	f.StringVar(&o.order.SessionID, "session", "", "with --url: go on in this session; the start of its ID will do")
	f.StringSliceVar(&o.labels, "label", nil, "with the --url of a hub: NAME=VALUE that the task's node must have")
	o.server.addSecretFlags(f)
	return cmd
}

func (o *runFlags) check(flags *pflag.FlagSet, args []string) (err error) {
	if err := noneEmpty(flags); err != nil {
		return err
	}
	switch usd := o.order.MaxUSD; {
	case len(args) > 1:
		return fmt.Errorf("there are %d arguments: put the prompt in quotes", len(args))
	case flags.Changed("timeout") && o.timeout <= 0:
		return errors.New("--timeout must be more than 0")
	case flags.Changed("max-usd") && (usd <= 0 || math.IsNaN(usd) || math.IsInf(usd, 0)):
		return errors.New("--max-usd must be a number above 0")
	case o.server.url == "" && o.order.SessionID != "":
		return errors.New("--session needs --url: only a server keeps sessions")
	case o.server.url != "" && o.local.PricesFile != "":
		return errors.New("--prices has no effect with --url: give it to the server")
	}
	o.order.TimeoutSeconds = o.timeout.Seconds()
	if o.local.Mode, err = agent.ParseMode(o.order.PermissionMode); err != nil {
		return err
	}
	if o.order.Labels, err = parseLabels(o.labels); err != nil {
		return err
	} else if flags.Changed("label") && o.order.Labels == nil {
		return errors.New("--label is empty: give it a value, or leave it out")
	}
	if o.schemaFile != "" {
		if o.order.OutputSchema, err = readSchema(o.schemaFile); err != nil {
			return fmt.Errorf("--schema: %w", err)
		}
	}
	return taskVariables(flags)
}

// impatience is how long after a first signal another one ends us at once. Two at the same moment,
// as timeout(1) sends them, count as one.
const impatience = time.Second

func (o *runFlags) run(argument string) (err error) {
	app.OutliveReaders()
	ctx, restoreSignals := app.OnStopSignal()
	defer restoreSignals()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(impatience, restoreSignals) })()

	c, closeHost := o.server.client(), func() error { return nil }
	if o.server.url == "" {
		if c, closeHost, err = app.OpenLocal(o.local, func(w workspace.Worktree) { noteWorktree(w.Path, w.Branch) }); err != nil {
			return usage(err)
		}
		o.order.PermissionMode = "" // the host starts the agent in it
	}
	task, err := o.perform(ctx, c, argument)
	if ctx.Err() != nil {
		err = console.ErrCancelled
	} else if o.server.url != "" {
		err = explain(err)
	}
	if task.Worktree != nil && o.server.url != "" {
		noteWorktree(task.Worktree.Path, task.Worktree.Branch)
	}
	if err := closeHost(); err != nil {
		console.Note("Could not tidy up: %v", err)
	}
	if task.Status != client.Ended {
		return err
	}
	if err == nil {
		err = failureOf(task)
	}
	return cmp.Or(err, o.print(task, err == nil))
}

func noteWorktree(path, branch string) {
	console.Note("The work is in %s, on the branch %s.", path, branch)
}

// perform may return an error and the task as it ended because of that.
func (o *runFlags) perform(ctx context.Context, c *client.Client, argument string) (task client.Task, err error) {
	if err := place(ctx, c, &o.order); err != nil {
		return task, blame(err)
	}
	if o.order.Prompt, err = o.readPrompt(ctx, argument); err != nil {
		return task, usage(err)
	}
	var user *console.User
	if !o.deny {
		user = console.Open()
	}
	if user == nil {
		o.order.OnRequest = "deny"
	}
	o.order.IdempotencyKey = rand.Text()
	// A start that we walked away from would leave a task that we could not cancel.
	if task, err = c.Start(context.WithoutCancel(ctx), o.order); err != nil {
		return task, blame(err)
	}
	if o.server.url == "" {
		console.Note("Running %s.", task.Runtime)
	} else {
		console.Note("Running %s in the session %s.", task.Runtime, task.SessionID)
	}
	if task.WaitingFor != "" && task.WaitingFor != "start" {
		console.Note("Waiting for: %s.", cmp.Or(task.WaitReason, task.WaitingFor))
	}
	if task, err = console.Attend(ctx, c, task, user); task.Status == client.Ended {
		console.Note("%s", tally(task))
	}
	return task, err
}

func (o *runFlags) readPrompt(ctx context.Context, argument string) (string, error) {
	if o.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, o.timeout,
			exitError{exitCutShort, errors.New("--timeout passed before the piped input ended")})
		defer cancel()
	}
	return o.input.prompt(ctx, argument)
}

func tally(task client.Task) string {
	parts := []string{"Ended after " + task.EndedAt.Sub(task.CreatedAt).Round(100*time.Millisecond).String()}
	if task.Cost != nil && task.Cost.Priced {
		parts = append(parts, fmt.Sprintf("$%.4f", task.Cost.USD))
	}
	if c := task.Changes; c != nil && len(c.Files) > 0 {
		parts = append(parts, fmt.Sprintf("%d changed file(s), +%d -%d", len(c.Files), c.Insertions, c.Deletions))
	}
	return strings.Join(parts, ", ") + "."
}

func (o *runFlags) print(task client.Task, good bool) error {
	switch {
	case o.asJSON:
		return console.PrintJSON(task)
	case !good:
		return nil
	case o.order.OutputSchema != nil:
		return console.PrintJSON(task.Output)
	}
	return console.Print(task.Reply)
}
