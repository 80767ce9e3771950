package app

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/catalog"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// A Command is the agent of a server that has just one session.
type Command struct {
	Argv            []string
	Type, Transport string
	Terminal        agent.TerminalConfig
	// StateFile is one of coder/agentapi's. It is imported only with LoadState.
	StateFile     string
	LoadState     bool
	InitialPrompt string
	// LatePrompt, if set, will carry an initial prompt that is still being read.
	LatePrompt <-chan Prompt
}

// A Prompt is a text, or why it could not be read.
type Prompt struct {
	Text string
	Err  error
}

func (o *Config) sessionConfig(c Command) (config session.Config, err error) {
	request := catalog.Request{
		Config: agent.Config{Argv: c.Argv, Mode: o.Mode, Terminal: c.Terminal}, Type: c.Type, Transport: catalog.Transport(c.Transport),
		// These flags come from scripts written for a terminal.
		PreferTerminal: c.StateFile != "" || c.Terminal.Columns != 0 || c.Terminal.Rows != 0,
	}
	choice, err := catalog.Choose(request)
	if err != nil {
		return config, err
	}
	dir, err := WorkingDirectory()
	if err != nil {
		return config, fmt.Errorf("cannot use the working directory: %w", err)
	}
	config = o.configFor(choice, c.Argv, dir)
	config.InitialPrompt, config.PromptFollows = c.InitialPrompt, c.LatePrompt != nil
	if choice.Transport == catalog.PTY {
		config.Columns = cmp.Or(c.Terminal.Columns, config.Columns)
	}
	config.Archive = choice.Agent.OpenArchive(c.Argv, o.env)
	if c.StateFile != "" && c.LoadState {
		config.History = func() (session.History, error) { return readStateFile(c.StateFile) }
	}
	if o.UpdateAgent {
		config.Update, err = choice.Agent.Updater(c.Argv[0], dir, o.env)
	}
	return config, err
}

func openSession(stateDB string, config session.Config) (*session.Manager, error) {
	open := store.Temporary
	if stateDB != "" {
		open = func() (*store.Store, error) { return store.Open(stateDB, config.Accept) }
	}
	db, err := open()
	if err != nil {
		return nil, err
	}
	sessions := session.NewManager(db)
	if _, err := sessions.OpenDefault(config); err != nil {
		return nil, errors.Join(err, sessions.Close())
	}
	return sessions, nil
}
