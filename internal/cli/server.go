package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent/catalog"
	"github.com/agentapi/agentapi/internal/api"
	"github.com/agentapi/agentapi/internal/api/conversation"
	"github.com/agentapi/agentapi/internal/cost"
	"github.com/agentapi/agentapi/internal/metrics"
	"github.com/agentapi/agentapi/internal/server"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/shell"
	"github.com/agentapi/agentapi/internal/webhook"
	"github.com/agentapi/agentapi/web"
)

// drainTime is how long replies under way may take once the agent has stopped.
const drainTime = 2 * time.Second

func printOpenAPI(out io.Writer) error {
	spec, err := api.New(api.Deps{Deps: conversation.Deps{Version: Version}}).OpenAPI()
	if err == nil {
		_, err = out.Write(spec)
	}
	return err
}

// runServer checks all that it can before it starts an agent, and serves until a signal.
func runServer(o serverFlags, argv []string) (err error) {
	defer o.operations.startLogging()()
	if err := o.prepare(); err != nil {
		return err
	}
	var latePrompt <-chan pipedPrompt
	shells := shell.NewSet(o.env)
	defer shells.Close()
	open := func(observe session.Observe) (*session.Manager, error) { return o.openHost(shells.Remove, observe) }
	if len(argv) > 0 {
		var config session.Config
		if config, latePrompt, err = o.sessionConfig(argv); err != nil {
			return err
		}
		open = func(observe session.Observe) (*session.Manager, error) {
			config.Observe = observe
			return openSession(o.stateDB, config)
		}
	}
	stopping, restoreSignals := onStopSignal()
	defer restoreSignals()
	flush := make(chan os.Signal, 1)
	signal.Notify(flush, syscall.SIGUSR1)

	generated := ""
	if o.listen.Token == generateToken {
		generated = server.NewToken()
		o.listen.Token = generated
	}
	listener, err := server.Listen(o.listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	if o.pidFile != "" {
		remove, err := writePIDFile(o.pidFile)
		if err != nil {
			return err
		}
		defer remove()
	}
	if len(argv) == 0 {
		keepHeapTight() // before a host loads its sessions
	}
	dir, _ := workingDirectory() // a host can do without one
	deps, err := o.assemble(open, o.operations.instance(listener.Port(), dir), logEvent)
	if err != nil {
		return err
	}
	sessions, hook := deps.Sessions, deps.Webhook
	listener.AcceptTokens(deps.Tokens)
	if o.shell {
		deps.Shells = shells
	}
	deps.Home = listener.Home(sessions.Hosting())
	deps.Chat = listener.Chat(web.Files(), os.Getenv("CODER_URL"), os.Getenv("CODER_AGENT_URL")) // Coder frames it
	handler := api.New(deps)
	node, err := o.fleet.join(sessions.Store(), handler)
	if err != nil {
		return errors.Join(err, sessions.Close())
	}
	keepHeapTight()
	served := make(chan error, 1)
	go func() { served <- listener.Serve(handler) }()
	announce("agentapi", listener.URL(), cmp.Or(generated, listener.GeneratedToken()))
	hook.Start()

	for running := true; running; {
		select {
		case piped := <-latePrompt:
			if err, running = piped.err, piped.err == nil; running {
				s, _ := sessions.Get(session.DefaultID) // only a server with a command reads a prompt
				s.SetInitialPrompt(piped.text)
			}
		case <-flush:
			sessions.Flush()
		case err = <-served:
			running = false
		case <-stopping.Done():
			running = false
		}
	}
	restoreSignals() // a second signal ends us at once
	if node != nil {
		node.Retire()
	}
	// The store closes last, since streams read from it how the last task ended.
	_ = sessions.Stop() // sessions.Close reports its error
	drain, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	_ = listener.Shutdown(drain) // it fails only for clients too slow to wait for
	if node != nil {
		node.Leave()
	}
	hook.Stop()
	return errors.Join(err, sessions.Close())
}

// prepare works out what all sessions share.
func (o *serverFlags) prepare() (err error) {
	o.env = catalog.Environ(os.Environ())
	o.models = &catalog.ModelLister{Env: o.env}
	if o.prices, err = cost.Load(o.pricesFile); err != nil {
		return fmt.Errorf("--prices: %w", err)
	}
	return nil
}

// assemble opens the sessions, and gives what the routes need of them.
func (o *serverFlags) assemble(
	open func(session.Observe) (*session.Manager, error), instance webhook.Instance, observers ...session.Observer,
) (api.Deps, error) {
	var hook *webhook.Webhook
	counters := metrics.New(Version, o.prices)
	sessions, err := open(func(m *session.Manager) (_ []session.Observer, err error) {
		hook, err = webhook.Open(m, o.operations.webhook, instance, o.prices)
		return append([]session.Observer{hook.Observe, counters.Observe}, observers...), err
	})
	if err != nil {
		return api.Deps{}, err
	}
	tokens, err := access.LoadTokens(sessions.Store())
	if err != nil {
		return api.Deps{}, errors.Join(err, sessions.Close())
	}
	counters.Watch(sessions, hook)
	return api.Deps{
		Deps: conversation.Deps{
			Sessions: sessions, Version: Version, ServerID: instance.ServerID, Port: instance.Port, WorkspaceURL: instance.WorkspaceURL,
			Prices: o.prices, Webhook: hook,
		},
		Models: o.models.Models, Directory: instance.Dir,
		Tokens: tokens, Trail: access.NewTrail(sessions.Store()), Metrics: counters,
		Mode: o.mode, Delegation: api.Delegation{Dirs: func() []string { return o.delegation.dirs }, ChainOf: o.delegation.chainOf},
	}, nil
}

// announce prints only a token that the server made: the user knows any other.
func announce(program, url, token string) {
	chat := url + "/chat/"
	if token != "" {
		fmt.Fprintln(os.Stderr, "API token:", token)
		chat += "#token=" + token
	}
	fmt.Fprintf(os.Stderr, "%s %s listening on %s\nChat: %s\n", program, Version, url, chat)
}

// keepHeapTight collects early. Sessions and streams live long and pin the heap's pages, so the
// server keeps about as much memory as its peak was.
func keepHeapTight() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(20)
	}
}

func onStopSignal() (context.Context, context.CancelFunc) {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), signals...)
}

func workspaceURL() string {
	site, owner, name := os.Getenv("CODER_URL"), os.Getenv("CODER_WORKSPACE_OWNER_NAME"), os.Getenv("CODER_WORKSPACE_NAME")
	if site == "" || owner == "" || name == "" {
		return ""
	}
	return strings.TrimRight(site, "/") + "/@" + owner + "/" + name
}
