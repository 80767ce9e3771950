package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/catalog"
	"github.com/agentapi/agentapi/internal/api"
	"github.com/agentapi/agentapi/internal/api/conversation"
	"github.com/agentapi/agentapi/internal/app"
	"github.com/agentapi/agentapi/internal/server"
)

// generateToken is the value of a bare --api-token.
const generateToken = "(random)"

// The bounds of a terminal's width and height.
const minTerminal, maxTerminal = 10, 10_000

// timeouts are the defaults of a server, and all that a hub has.
var timeouts = server.Config{ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 5 * time.Minute, IdleTimeout: 2 * time.Minute}

type serverFlags struct {
	app.Server
	modeName                    string
	timeline, acp, printOpenAPI bool
	operations                  operationFlags
	fleet                       joinFlags
}

func serverCommand() *cobra.Command {
	o := serverFlags{Server: app.Server{Config: app.Defaults(Version)}}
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
			if o.Command.Argv = args; len(args) > 0 {
				if err := readInitialPrompt(&o.Command); err != nil {
					return err
				}
			}
			return o.Run()
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.StringVarP(&o.Command.Type, "type", "t", "", "agent type, if the command's name does not tell: "+strings.Join(catalog.Types(), ", "))
	f.StringVar(&o.Command.Transport, "transport", "", "native, pty or acp (default: the agent's first in the list of agentapi doctor)")
	f.BoolVar(&o.acp, "experimental-acp", false, "the same as --transport acp")
	f.StringVar(&o.modeName, "permission-mode", "", "ask, acceptEdits, auto, plan, dontAsk or bypass (default: the agent's own policy)")
	f.StringVarP(&o.Command.InitialPrompt, "initial-prompt", "I", "", "first message of a new conversation (default: piped input)")
	f.StringVar(&o.StateDB, "state-db", "", "SQLite file that keeps the conversation across restarts (default with no command: in your state directory)")
	f.BoolVar(&o.AutoContinue, "auto-continue", false, "go on with a task once the usage limit that stopped it resets")
	f.BoolVar(&o.UpdateAgent, "update-agent", false, "have the agent update itself when the conversation is cleared")
	f.StringVar(&o.PricesFile, "prices", "", "JSON file of models' prices, which add to the built-in ones or replace them")

	f.BoolVar(&o.Checkpoints, "checkpoints", o.Checkpoints, "in a git repository, take a snapshot around each task, for its diff and for rewind")
	f.IntVar(&o.MaxRunning, "max-running", 0, "with no command: how many sessions may work at once (default: no limit, or with --hub one for each core and at least 2)")
	f.DurationVar(&o.IdlePark, "idle-park", o.IdlePark, "with no command: stop an idle agent after this long; 0 never does")
	f.BoolVar(&o.Shell, "terminal", true, "offer a shell at /terminal, unless the agent has a terminal of its own")
	f.IntVarP(&o.Command.Terminal.Columns, "term-width", "W", 0, "width of the agent's terminal (default 80); implies --transport pty")
	f.IntVarP(&o.Command.Terminal.Rows, "term-height", "H", 0, "height of the agent's terminal (default 1000); implies --transport pty")
	f.BoolVar(&o.timeline, "timeline", true, "over pty, take replies and tool calls from the agent's session log")
	f.StringVar(&o.Command.Terminal.JournalDir, "timeline-dir", "", "where to look for that log")
	f.StringVarP(&o.Command.StateFile, "state-file", "s", "", "a state file of coder/agentapi, imported once into a database beside it; implies --transport pty")
	f.BoolVar(&o.Command.LoadState, "load-state", true, "import the --state-file")
	f.Bool("save-state", true, "accepted for coder/agentapi's scripts; the state is always saved")

	f.IntVarP(&o.Listen.Port, "port", "p", 3284, "port to listen on; 0 picks a free one")
	f.StringVar(&o.Listen.Bind, "bind", "", "address to listen on (default: loopback)")
	f.StringVar(&o.Listen.Token, "api-token", "", "require this Bearer token of every caller; with no value, make one and print it")
	f.Lookup("api-token").NoOptDefVal = generateToken
	f.StringVar(&o.Listen.APIKey, "api-key", "", "require this Bearer key for every write")
	f.BoolVar(&o.Listen.NoAuth, "no-auth", false, "let in whoever can connect")
	f.StringSliceVarP(&o.Listen.AllowedHosts, "allowed-hosts", "a", nil, "Host headers to accept besides the loopback names; * for any")
	f.StringSliceVarP(&o.Listen.AllowedOrigins, "allowed-origins", "o", nil, "browser origins to accept besides our own; * for any")
	f.StringVarP(&o.Listen.ChatBasePath, "chat-base-path", "c", "/chat", "a second path for the chat, which / then leads to")
	f.DurationVar(&o.Listen.ReadHeaderTimeout, "read-header-timeout", timeouts.ReadHeaderTimeout, "time allowed to send a request's headers")
	f.DurationVar(&o.Listen.ReadTimeout, "read-timeout", timeouts.ReadTimeout, "time allowed to send a whole request")
	f.DurationVar(&o.Listen.WriteTimeout, "write-timeout", 0, "time allowed for a reply that is not a stream (default: no limit)")
	f.DurationVar(&o.Listen.IdleTimeout, "idle-timeout", timeouts.IdleTimeout, "time that an unused connection stays open")

	addDelegationFlags(f, &o.Delegation)
	o.operations.add(f, &o.Config)
	o.fleet.add(f, &o.Node)
	f.StringVar(&o.PIDFile, "pid-file", "", "file that holds the server's process ID while it runs")
	f.BoolVarP(&o.printOpenAPI, "print-openapi", "P", false, "print the OpenAPI document and exit")
	return cmd
}

func (o *serverFlags) check(cmd *cobra.Command, args []string) error {
	if err := noneEmpty(cmd.Flags(), "api-token", "api-key"); err != nil {
		return err
	}
	for name, size := range map[string]int{"term-width": o.Command.Terminal.Columns, "term-height": o.Command.Terminal.Rows} {
		if cmd.Flags().Changed(name) && (size < minTerminal || size > maxTerminal) {
			return fmt.Errorf("--%s %d is out of range: use %d to %d", name, size, minTerminal, maxTerminal)
		}
	}
	o.Command.Terminal.NoJournal = !o.timeline
	o.MakeToken = o.Listen.Token == generateToken
	if o.acp {
		if o.Command.Transport != "" && !strings.EqualFold(o.Command.Transport, string(catalog.ACP)) {
			return fmt.Errorf("--experimental-acp contradicts --transport %s: remove one of them", o.Command.Transport)
		}
		o.Command.Transport = string(catalog.ACP)
	}
	switch stray := cmd.ArgsLenAtDash(); {
	case o.MakeToken && (stray > 0 || stray < 0 && len(args) > 1):
		// The first word may be the token, so no error may quote it.
		return errors.New("write --api-token=VALUE with an equals sign, and the agent's command after --")
	case stray > 0:
		return fmt.Errorf("unexpected %q before --: put the agent's whole command after it", args[0])
	case o.MaxRunning < 0 || o.IdlePark < 0:
		return errors.New("--max-running and --idle-park cannot be negative: use 0 for no limit")
	}
	misplaced, advice := []string{"max-running", "idle-park", "hub"}, "is for a server with no command: remove it, or the command"
	if len(args) == 0 {
		misplaced = []string{"type", "transport", "experimental-acp", "initial-prompt", "state-file", "term-width", "term-height", "timeline-dir"}
		advice = "needs an agent: name one, as in `agentapi server -- claude`"
	}
	if err := cmp.Or(noneGiven(cmd.Flags(), advice, misplaced...), o.operations.check(&o.Server), o.fleet.check(cmd.Flags(), &o.Node, &o.MaxRunning)); err != nil {
		return err
	}
	if err := checkDelegation(&o.Delegation, false); err != nil {
		return err
	}
	var err error
	o.Mode, err = agent.ParseMode(o.modeName)
	return err
}

func printOpenAPI(out io.Writer) error {
	spec, err := api.New(api.Deps{Deps: conversation.Deps{Version: Version}}).OpenAPI()
	if err == nil {
		_, err = out.Write(spec)
	}
	return err
}
