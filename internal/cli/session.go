package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/catalog"
	"github.com/agentapi/agentapi/internal/mcpconfig"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// configFor is what every session of this server has in common.
func (o *serverFlags) configFor(choice catalog.Choice, argv []string, dir string) session.Config {
	config := session.Config{
		Spec:      session.Spec{Agent: choice.Agent.Type, Transport: string(choice.Transport), Dir: dir},
		AgentName: choice.Agent.Name, Driver: choice.Driver, Env: o.env,
		Mode: o.mode, AutoContinue: o.autoContinue, Checkpoints: o.checkpoints, Prices: o.prices,
	}
	config.MCP = func() *mcpconfig.Place { return choice.Agent.FindMCP(argv, o.env, dir) }
	config.MCPFiles = func() []string { return catalog.MCPFiles(o.env, dir) }
	config.CheckMode = func(mode agent.Mode) error {
		_, err := choice.Agent.Plain(choice.Transport, mode, false)
		return err
	}
	if choice.Transport == catalog.PTY {
		config.Columns, config.RepromptIfChanged = cmp.Or(o.terminal.Columns, agent.DefaultColumns), true
	}
	return config
}

// sessionConfig describes the one session of a server with a command. Its initial prompt may come
// later, on the channel.
func (o *serverFlags) sessionConfig(argv []string) (config session.Config, latePrompt <-chan pipedPrompt, err error) {
	request := catalog.Request{
		Config: agent.Config{Argv: argv, Mode: o.mode, Terminal: o.terminal}, Type: o.agentType, Transport: catalog.Transport(o.transport),
		// These flags come from scripts written for a terminal.
		PreferTerminal: o.stateFile != "" || o.terminal.Columns != 0 || o.terminal.Rows != 0,
	}
	choice, err := catalog.Choose(request)
	if err != nil {
		return config, nil, err
	}
	dir, err := workingDirectory()
	if err != nil {
		return config, nil, fmt.Errorf("cannot use the working directory: %w", err)
	}
	config = o.configFor(choice, argv, dir)
	config.Archive = choice.Agent.OpenArchive(argv, o.env)
	if o.stateFile != "" && o.loadState {
		config.History = func() (session.History, error) { return readStateFile(o.stateFile) }
	}
	if o.updateAgent {
		if config.Update, err = choice.Agent.Updater(argv[0], dir, o.env); err != nil {
			return config, nil, err
		}
	}
	if config.InitialPrompt, err = cleanPrompt("--initial-prompt", o.initialPrompt); err == nil && config.InitialPrompt == "" {
		config.InitialPrompt, latePrompt, err = promptFrom(os.Stdin)
		config.PromptFollows = latePrompt != nil
	}
	return config, latePrompt, err
}

func workingDirectory() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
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
