package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/catalog"
	"github.com/agentapi/agentapi/internal/cost"
	"github.com/agentapi/agentapi/internal/server"
)

// generateToken is the value of a bare --api-token.
const generateToken = "(random)"

// The bounds of a terminal's width and height.
const minTerminal, maxTerminal = 10, 10_000

const defaultIdlePark = 10 * time.Minute

type serverFlags struct {
	listen        server.Config
	terminal      agent.TerminalConfig
	stateFile     string
	loadState     bool
	timeline      bool
	shell         bool
	agentType     string
	transport     string
	modeName      string
	maxRunning    int
	idlePark      time.Duration
	checkpoints   bool
	initialPrompt string
	stateDB       string
	pidFile       string
	pricesFile    string
	autoContinue  bool
	updateAgent   bool
	acp           bool
	printOpenAPI  bool
	operations    operationFlags
	fleet         joinFlags
	delegation    delegationFlags

	// These are worked out from the above.
	mode   agent.Mode
	env    []string
	prices *cost.Prices
	models *catalog.ModelLister
}

func serverCommand() *cobra.Command {
	var o serverFlags
	cmd := &cobra.Command{
		Use:   "server [flags] [-- COMMAND [ARG...]]",
		Short: "Serve one agent's conversation, or with no command many sessions",
		Long: "Run an agent and serve its conversation. With no command, host the sessions that clients make at /v1/sessions.\n\n" +
			"Each flag can also be a variable: AGENTAPI_ and its name in capitals, with _ for -.",
		Example: "  agentapi server -- claude\n  agentapi server --state-db ~/.agentapi/work.db -- claude --model sonnet\n" +
			"  agentapi server -- " + catalog.DemoCommand,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := fromEnvironment(cmd.Flags()); err != nil {
				return err
			}
			if o.printOpenAPI {
				return printOpenAPI(cmd.OutOrStdout())
			}
			if err := o.check(cmd, args); err != nil {
				return err
			}
			return runServer(o, args)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVarP(&o.agentType, "type", "t", "", "agent type, if the command's name does not tell: "+strings.Join(catalog.Types(), ", "))
	f.StringVar(&o.transport, "transport", "", "native, pty or acp (default: the agent's first in the list of agentapi doctor)")
	f.BoolVar(&o.acp, "experimental-acp", false, "the same as --transport acp")
	f.StringVar(&o.modeName, "permission-mode", "", "ask, acceptEdits, auto, plan, dontAsk or bypass (default: the agent's own policy)")
	f.StringVarP(&o.initialPrompt, "initial-prompt", "I", "", "first message of a new conversation (default: piped input)")
	f.StringVar(&o.stateDB, "state-db", "", "SQLite file that keeps the conversation across restarts (default with no command: in your state directory)")
	f.BoolVar(&o.autoContinue, "auto-continue", false, "go on with a task once the usage limit that stopped it resets")
	f.BoolVar(&o.updateAgent, "update-agent", false, "have the agent update itself when the conversation is cleared")
	f.StringVar(&o.pricesFile, "prices", "", "JSON file of models' prices, which add to the built-in ones or replace them")

	f.BoolVar(&o.checkpoints, "checkpoints", true, "in a git repository, take a snapshot around each task, for its diff and for rewind")
	f.IntVar(&o.maxRunning, "max-running", 0, "with no command: how many sessions may work at once (default: no limit, or with --hub one for each core and at least 2)")
	f.DurationVar(&o.idlePark, "idle-park", defaultIdlePark, "with no command: stop an idle agent after this long; 0 never does")
	f.BoolVar(&o.shell, "terminal", true, "offer a shell at /terminal, unless the agent has a terminal of its own")
	f.IntVarP(&o.terminal.Columns, "term-width", "W", 0, "width of the agent's terminal (default 80); implies --transport pty")
	f.IntVarP(&o.terminal.Rows, "term-height", "H", 0, "height of the agent's terminal (default 1000); implies --transport pty")
	f.BoolVar(&o.timeline, "timeline", true, "over pty, take replies and tool calls from the agent's session log")
	f.StringVar(&o.terminal.JournalDir, "timeline-dir", "", "where to look for that log")
	f.StringVarP(&o.stateFile, "state-file", "s", "", "a state file of coder/agentapi, imported once into a database beside it; implies --transport pty")
	f.BoolVar(&o.loadState, "load-state", true, "import the --state-file")
	f.Bool("save-state", true, "accepted for coder/agentapi's scripts; the state is always saved")

	f.IntVarP(&o.listen.Port, "port", "p", 3284, "port to listen on; 0 picks a free one")
	f.StringVar(&o.listen.Bind, "bind", "", "address to listen on (default: loopback)")
	f.StringVar(&o.listen.Token, "api-token", "", "require this Bearer token of every caller; with no value, make one and print it")
	f.Lookup("api-token").NoOptDefVal = generateToken
	f.StringVar(&o.listen.APIKey, "api-key", "", "require this Bearer key for every write")
	f.BoolVar(&o.listen.NoAuth, "no-auth", false, "let in whoever can connect")
	f.StringSliceVarP(&o.listen.AllowedHosts, "allowed-hosts", "a", nil, "Host headers to accept besides the loopback names; * for any")
	f.StringSliceVarP(&o.listen.AllowedOrigins, "allowed-origins", "o", nil, "browser origins to accept besides our own; * for any")
	f.StringVarP(&o.listen.ChatBasePath, "chat-base-path", "c", "/chat", "a second path for the chat, which / then leads to")
	f.DurationVar(&o.listen.ReadHeaderTimeout, "read-header-timeout", 10*time.Second, "time allowed to send a request's headers")
	f.DurationVar(&o.listen.ReadTimeout, "read-timeout", 5*time.Minute, "time allowed to send a whole request")
	f.DurationVar(&o.listen.WriteTimeout, "write-timeout", 0, "time allowed for a reply that is not a stream (default: no limit)")
	f.DurationVar(&o.listen.IdleTimeout, "idle-timeout", 2*time.Minute, "time that an unused connection stays open")

	o.delegation.add(f)
	o.operations.add(f)
	o.fleet.add(f)
	f.StringVar(&o.pidFile, "pid-file", "", "file that holds the server's process ID while it runs")
	f.BoolVarP(&o.printOpenAPI, "print-openapi", "P", false, "print the OpenAPI document and exit")
	return cmd
}

func (o *serverFlags) check(cmd *cobra.Command, args []string) error {
	// An unset shell variable must not leave a server open that was meant to be closed.
	for _, secret := range []string{"api-token", "api-key"} {
		if f := cmd.Flags().Lookup(secret); f.Changed && f.Value.String() == "" {
			return fmt.Errorf("--%s is empty: give it a value, or leave it out", secret)
		}
	}
	for name, size := range map[string]int{"term-width": o.terminal.Columns, "term-height": o.terminal.Rows} {
		if cmd.Flags().Changed(name) && (size < minTerminal || size > maxTerminal) {
			return fmt.Errorf("--%s %d is out of range: use %d to %d", name, size, minTerminal, maxTerminal)
		}
	}
	o.terminal.NoJournal = !o.timeline
	if o.stateDB == "" && o.stateFile != "" {
		o.stateDB = databaseBeside(o.stateFile)
	}
	if o.acp {
		if o.transport != "" && !strings.EqualFold(o.transport, string(catalog.ACP)) {
			return fmt.Errorf("--experimental-acp contradicts --transport %s: remove one of them", o.transport)
		}
		o.transport = string(catalog.ACP)
	}
	switch stray := cmd.ArgsLenAtDash(); {
	case o.listen.Token == generateToken && (stray > 0 || stray < 0 && len(args) > 1):
		// The first word may be the token, so no error may quote it.
		return errors.New("write --api-token=VALUE with an equals sign, and the agent's command after --")
	case stray > 0:
		return fmt.Errorf("unexpected %q before --: put the agent's whole command after it", args[0])
	case o.maxRunning < 0 || o.idlePark < 0:
		return errors.New("--max-running and --idle-park cannot be negative: use 0 for no limit")
	}
	misplaced, advice := []string{"max-running", "idle-park", "hub"}, "is for a server with no command: remove it, or the command"
	if len(args) == 0 {
		misplaced = []string{"type", "transport", "experimental-acp", "initial-prompt", "state-file", "term-width", "term-height", "timeline-dir"}
		advice = "needs an agent: name one, as in `agentapi server -- claude`"
	}
	if i := slices.IndexFunc(misplaced, cmd.Flags().Changed); i >= 0 {
		return fmt.Errorf("--%s %s", misplaced[i], advice)
	}
	if err := cmp.Or(o.operations.check(), o.fleet.check(cmd.Flags(), &o.maxRunning)); err != nil {
		return err
	}
	if err := o.delegation.check(false); err != nil {
		return err
	}
	var err error
	o.mode, err = agent.ParseMode(o.modeName)
	return err
}
