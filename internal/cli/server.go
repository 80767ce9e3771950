package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/catalog"
	"github.com/agentapi/agentapi/internal/api"
	"github.com/agentapi/agentapi/internal/api/conversation"
	"github.com/agentapi/agentapi/internal/server"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/shell"
	"github.com/agentapi/agentapi/internal/store"
)

// drainTime is how long replies under way may take once the agent has stopped.
const drainTime = 2 * time.Second

func printOpenAPI(out io.Writer) error {
	spec, err := api.New(conversation.Deps{Version: Version}).OpenAPI()
	if err == nil {
		_, err = out.Write(spec)
	}
	return err
}

// runServer checks all that it can before it starts the agent, and serves until a signal.
func runServer(o serverFlags, argv []string) (err error) {
	config, err := o.sessionConfig(argv)
	if err != nil {
		return err
	}
	var latePrompt <-chan pipedPrompt
	if config.InitialPrompt == "" {
		if config.InitialPrompt, latePrompt, err = promptFrom(os.Stdin); err != nil {
			return err
		}
		config.PromptFollows = latePrompt != nil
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
	sessions, s, err := openSession(o.stateDB, config)
	if err != nil {
		return err
	}

	deps := conversation.Deps{
		Sessions: sessions, Version: Version, ServerID: uuid.NewString(), Port: listener.Port(), WorkspaceURL: workspaceURL(),
	}
	if o.shell {
		deps.Shells = shell.NewSet(config.Env)
		defer deps.Shells.Close()
	}
	handler := api.New(deps)
	served := make(chan error, 1)
	go func() { served <- listener.Serve(handler) }()
	if token := cmp.Or(generated, listener.GeneratedToken()); token != "" {
		fmt.Fprintln(os.Stderr, "API token:", token)
	}
	fmt.Fprintf(os.Stderr, "agentapi %s listening on %s\n", Version, listener.URL())

	for running := true; running; {
		select {
		case piped := <-latePrompt:
			if err, running = piped.err, piped.err == nil; running {
				s.SetInitialPrompt(piped.text)
			}
		case <-flush:
			s.Flush()
		case err = <-served:
			running = false
		case <-stopping.Done():
			running = false
		}
	}
	restoreSignals() // a second signal ends us at once
	// The store closes last, since streams read from it how the last task ended.
	_ = s.Close() // sessions.Close reports its error
	drain, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	_ = listener.Shutdown(drain) // it fails only for clients too slow to wait for
	return errors.Join(err, sessions.Close())
}

func onStopSignal() (context.Context, context.CancelFunc) {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), signals...)
}

func (o *serverFlags) sessionConfig(argv []string) (session.Config, error) {
	mode, err := agent.ParseMode(o.mode)
	if err != nil {
		return session.Config{}, err
	}
	choice, err := catalog.Choose(catalog.Request{
		Config: agent.Config{Argv: argv, Mode: mode, Terminal: o.terminal}, Type: o.agentType, Transport: catalog.Transport(o.transport),
		// These flags come from scripts written for a terminal.
		PreferTerminal: o.stateFile != "" || o.terminal.Columns != 0 || o.terminal.Rows != 0,
	})
	if err != nil {
		return session.Config{}, err
	}
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return session.Config{}, fmt.Errorf("cannot use the working directory: %w", err)
	}
	config := session.Config{
		Spec:      session.Spec{Agent: choice.Agent.Type, Transport: string(choice.Transport), Dir: dir},
		AgentName: choice.Agent.Name, Driver: choice.Driver, Env: catalog.Environ(os.Environ()),
		Mode: mode, AutoContinue: o.autoContinue,
	}
	if choice.Transport == catalog.PTY {
		config.Columns, config.RepromptIfChanged = cmp.Or(o.terminal.Columns, agent.DefaultColumns), true
	}
	if o.stateFile != "" && o.loadState {
		config.History = func() (session.History, error) { return readStateFile(o.stateFile) }
	}
	if o.updateAgent {
		if config.Update, err = choice.Agent.Updater(argv[0], dir, config.Env); err != nil {
			return config, err
		}
	}
	config.InitialPrompt, err = cleanPrompt("--initial-prompt", o.initialPrompt)
	return config, err
}

func openSession(stateDB string, config session.Config) (*session.Manager, *session.Session, error) {
	open := store.Temporary
	if stateDB != "" {
		open = func() (*store.Store, error) { return store.Open(stateDB, config.Accept) }
	}
	db, err := open()
	if err != nil {
		return nil, nil, err
	}
	sessions := session.NewManager(db)
	s, err := sessions.OpenDefault(config)
	if err != nil {
		return nil, nil, errors.Join(err, sessions.Close())
	}
	return sessions, s, nil
}

func workspaceURL() string {
	site, owner, name := os.Getenv("CODER_URL"), os.Getenv("CODER_WORKSPACE_OWNER_NAME"), os.Getenv("CODER_WORKSPACE_NAME")
	if site == "" || owner == "" || name == "" {
		return ""
	}
	return strings.TrimRight(site, "/") + "/@" + owner + "/" + name
}
