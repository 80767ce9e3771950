package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/agentapi/agentapi/internal/api"
	"github.com/agentapi/agentapi/internal/fleet/node"
	"github.com/agentapi/agentapi/internal/server"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/shell"
	"github.com/agentapi/agentapi/web"
)

// drainTime is how long replies under way may take once the agent has stopped.
const drainTime = 2 * time.Second

// A Server serves the one session of its Command, or with none hosts many.
type Server struct {
	Config
	Command Command
	Listen  server.Config
	// MakeToken has it make a token for Listen, and print it.
	MakeToken        bool
	Logging          Logging
	StateDB, PIDFile string
	// Shell offers each session a shell.
	Shell bool
	// Node has a URL if the server is to join a fleet.
	Node node.Config
}

// Run checks all that it can before it starts an agent, and serves until a signal.
func (o Server) Run() (err error) {
	defer o.Logging.start()()
	if err := o.prepare(); err != nil {
		return err
	}
	shells := shell.NewSet(o.env)
	defer shells.Close()
	open := func(observe session.Observe) (*session.Manager, error) { return o.openHost(shells.Remove, observe) }
	if len(o.Command.Argv) > 0 {
		config, err := o.sessionConfig(o.Command)
		if err != nil {
			return err
		}
		open = func(observe session.Observe) (*session.Manager, error) {
			config.Observe = observe
			return openSession(cmp.Or(o.StateDB, databaseBeside(o.Command.StateFile)), config)
		}
	}
	stopping, restoreSignals := OnStopSignal()
	defer restoreSignals()
	flush := make(chan os.Signal, 1)
	signal.Notify(flush, syscall.SIGUSR1)

	generated := ""
	if o.MakeToken {
		generated = server.NewToken()
		o.Listen.Token = generated
	}
	listener, err := server.Listen(o.Listen)
	if err != nil {
		return err
	}
	defer listener.Close()
	if o.PIDFile != "" {
		remove, err := writePIDFile(o.PIDFile)
		if err != nil {
			return err
		}
		defer remove()
	}
	if len(o.Command.Argv) == 0 {
		keepHeapTight() // before a host loads its sessions
	}
	deps, err := o.assemble(open, listener.Port(), logEvent)
	if err != nil {
		return err
	}
	sessions, hook := deps.Sessions, deps.Webhook
	listener.AcceptTokens(deps.Tokens)
	if o.Shell {
		deps.Shells = shells
	}
	deps.Home = listener.Home(sessions.Hosting())
	deps.Chat = listener.Chat(web.Files(), os.Getenv("CODER_URL"), os.Getenv("CODER_AGENT_URL")) // Coder frames it
	handler := api.New(deps)
	node, err := join(o.Node, sessions.Store(), handler)
	if err != nil {
		return errors.Join(err, sessions.Close())
	}
	keepHeapTight()
	served := make(chan error, 1)
	go func() { served <- listener.Serve(handler) }()
	announce("agentapi "+o.Version, listener.URL(), cmp.Or(generated, listener.GeneratedToken()))
	hook.Start()

	for running := true; running; {
		select {
		case late := <-o.Command.LatePrompt:
			if err, running = late.Err, late.Err == nil; running {
				s, _ := sessions.Get(session.DefaultID) // only a server with a command reads a prompt
				s.SetInitialPrompt(late.Text)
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
	drain(listener)
	if node != nil {
		node.Leave()
	}
	hook.Stop()
	return errors.Join(err, sessions.Close())
}

// announce prints only a token that the server made: the user knows any other.
func announce(program, url, token string) {
	chat := url + "/chat/"
	if token != "" {
		fmt.Fprintln(os.Stderr, "API token:", token)
		chat += "#token=" + token
	}
	fmt.Fprintf(os.Stderr, "%s listening on %s\nChat: %s\n", program, url, chat)
}

func drain(listener *server.Server) {
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	_ = listener.Shutdown(ctx) // it fails only for clients too slow to wait for
}
