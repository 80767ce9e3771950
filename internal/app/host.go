package app

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/catalog"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// openHost loads the sessions of a server with no command.
func (o *Server) openHost(vacate func(id string), observe session.Observe) (*session.Manager, error) {
	path := o.StateDB
	if path == "" {
		dir, err := stateDirectory()
		if err != nil {
			return nil, fmt.Errorf("there is no place for the sessions (%w): name a file with --state-db", err)
		}
		path = filepath.Join(dir, "sessions.db")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(path, session.AcceptHosted)
	if err != nil {
		return nil, err
	}
	return o.hostOn(db, path+".worktrees", vacate, observe)
}

// hostOn takes over a store, even if it fails.
func (o *Config) hostOn(db *store.Store, worktrees string, vacate func(id string), observe session.Observe) (*session.Manager, error) {
	host := session.Host{
		MaxRunning: o.MaxRunning, IdlePark: o.IdlePark, WorktreeDir: worktrees, Choose: o.chooseRuntime, Vacate: vacate,
		Describe: describeRuntime, Models: o.models.Models,
	}
	archives := map[string]agent.Archive{}
	for _, a := range catalog.Runtimes() {
		host.Agents, archives[a.Type] = append(host.Agents, a.Type), a.OpenArchive(a.Commands[:1], o.env)
	}
	host.Configure = func(spec session.Spec) (session.Config, error) {
		a, err := catalog.Runtime(spec.Agent)
		if err != nil {
			return session.Config{}, err
		}
		choice := catalog.Choice{Agent: a, Transport: catalog.Transport(spec.Transport)}
		if choice.Driver, err = a.Plain(choice.Transport, o.Mode, spec.Untrusted); err != nil {
			choice.Driver = catalog.Unusable{Err: err}
		}
		config := o.configFor(choice, a.Commands[:1], spec.Dir)
		config.Spec, config.Archive = spec, archives[a.Type]
		config.Env = o.Delegation.environ(config.Env, spec.Depth)
		if o.UpdateAgent {
			config.Update, _ = a.Updater(a.Commands[0], spec.Dir, o.env) // an agent that cannot is left as it is
		}
		return config, nil
	}
	sessions := session.NewManager(db)
	err := sessions.OpenHost(host)
	if err == nil {
		err = sessions.Load(observe)
	}
	if err != nil {
		_ = sessions.Close() // the first error says more
		return nil, err
	}
	return sessions, nil
}

func describeRuntime(agentType string) (name string, installed bool) {
	a, err := catalog.Runtime(agentType)
	return a.Name, err == nil && a.Installed() == nil
}

func (o *Config) chooseRuntime(wish session.Wish) (session.Spec, error) {
	a, err := catalog.Runtime(wish.Agent)
	if err != nil {
		return session.Spec{}, err
	}
	transport := a.Best().Transport
	_, err = a.Plain(transport, o.Mode, wish.Untrusted)
	return session.Spec{Agent: a.Type, Transport: string(transport)}, cmp.Or(a.Installed(), err)
}
