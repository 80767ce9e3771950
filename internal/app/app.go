// Package app wires the other packages into a server, a hub, or a host of sessions with no port.
package app

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/catalog"
	"github.com/agentapi/agentapi/internal/api"
	"github.com/agentapi/agentapi/internal/api/conversation"
	"github.com/agentapi/agentapi/internal/cost"
	"github.com/agentapi/agentapi/internal/mcpconfig"
	"github.com/agentapi/agentapi/internal/metrics"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/webhook"
)

// Config is what a server and a local host have in common.
type Config struct {
	Version string
	// Name is what a dashboard calls the server.
	Name string
	// Mode is what a session starts in. Empty leaves each agent its own policy.
	Mode       agent.Mode
	PricesFile string
	// MaxRunning is how many sessions may work at once. 0 is no limit.
	MaxRunning                             int
	IdlePark                               time.Duration
	Checkpoints, AutoContinue, UpdateAgent bool
	Delegation                             Delegation
	Webhook                                webhook.Config

	// prepare works these out.
	env    []string
	prices *cost.Prices
	models *catalog.ModelLister
}

// Defaults is the Config of a user who has chosen nothing.
func Defaults(version string) Config {
	return Config{
		Version: version, IdlePark: 10 * time.Minute, Checkpoints: true,
		Webhook: webhook.Config{Heartbeat: time.Minute, Timeout: 10 * time.Second},
	}
}

// prepare works out what all sessions share.
func (o *Config) prepare() (err error) {
	o.env = catalog.Environ(os.Environ())
	o.models = &catalog.ModelLister{Env: o.env}
	if o.prices, err = cost.Load(o.PricesFile); err != nil {
		return fmt.Errorf("--prices: %w", err)
	}
	return nil
}

// configFor is what every session of this server has in common.
func (o *Config) configFor(choice catalog.Choice, argv []string, dir string) session.Config {
	config := session.Config{
		Spec:      session.Spec{Agent: choice.Agent.Type, Transport: string(choice.Transport), Dir: dir},
		AgentName: choice.Agent.Name, Driver: choice.Driver, Env: o.env,
		Mode: o.Mode, AutoContinue: o.AutoContinue, Checkpoints: o.Checkpoints, Prices: o.prices,
	}
	config.MCP = func() *mcpconfig.Place { return choice.Agent.FindMCP(argv, o.env, dir) }
	config.MCPFiles = func() []string { return catalog.MCPFiles(o.env, dir) }
	config.CheckMode = func(mode agent.Mode) error {
		_, err := choice.Agent.Plain(choice.Transport, mode, false)
		return err
	}
	if choice.Transport == catalog.PTY {
		config.Columns, config.RepromptIfChanged = agent.DefaultColumns, true
	}
	return config
}

// assemble opens the sessions, and gives what the routes need of them.
func (o *Config) assemble(open func(session.Observe) (*session.Manager, error), port int, observers ...session.Observer) (api.Deps, error) {
	instance := o.instance(port)
	var hook *webhook.Webhook
	counters := metrics.New(o.Version, o.prices)
	sessions, err := open(func(m *session.Manager) (_ []session.Observer, err error) {
		hook, err = webhook.Open(m, o.Webhook, instance, o.prices)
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
			Sessions: sessions, Version: o.Version, ServerID: instance.ServerID, Port: instance.Port, WorkspaceURL: instance.WorkspaceURL,
			Prices: o.prices, Webhook: hook,
		},
		Models: o.models.Models, Directory: instance.Dir,
		Tokens: tokens, Trail: access.NewTrail(sessions.Store()), Metrics: counters,
		Mode: o.Mode, Delegation: o.Delegation.forRoutes(func() []string { return o.Delegation.Dirs }),
	}, nil
}

// instance is what does not change while the server runs.
func (o *Config) instance(port int) webhook.Instance {
	dir, _ := WorkingDirectory() // a host can do without one
	host, _ := os.Hostname()     // the port alone will do
	instance := webhook.Instance{
		ID: fmt.Sprintf("%s:%d", host, port), Name: o.Name, ServerID: uuid.NewString(), Hostname: host, Port: port, PID: os.Getpid(),
		Dir: dir, Version: o.Version, WorkspaceURL: workspaceURL(),
	}
	if o.Name == "" && dir != "" {
		instance.Name = filepath.Base(dir)
	}
	return instance
}

func workspaceURL() string {
	site, owner, name := os.Getenv("CODER_URL"), os.Getenv("CODER_WORKSPACE_OWNER_NAME"), os.Getenv("CODER_WORKSPACE_NAME")
	if site == "" || owner == "" || name == "" {
		return ""
	}
	return strings.TrimRight(site, "/") + "/@" + owner + "/" + name
}
