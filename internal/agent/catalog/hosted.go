package catalog

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/demo"
)

// Runtimes are the agents that can run with no command line of the user's.
func Runtimes() []Agent {
	agents, _ := Named(nil) // only a name can be wrong
	return append(agents, demoAgent(DemoCommand))
}

func demoAgent(agentType string) Agent {
	return Agent{Type: agentType, Name: "The demo agent", Commands: []string{DemoCommand}, Drivers: []Driver{{Native, demo.New}}, Distrusts: true}
}

// Runtime finds one of Runtimes.
func Runtime(agentType string) (Agent, error) {
	var types []string
	for _, a := range Runtimes() {
		if types = append(types, a.Type); a.Type == agentType {
			return a, nil
		}
	}
	return Agent{}, fmt.Errorf("unknown runtime %q: use one of %q", agentType, types)
}

// Installed says why the agent cannot be run by its command's name.
func (a Agent) Installed() error {
	if _, err := exec.LookPath(a.Commands[0]); err != nil && a.Commands[0] != DemoCommand {
		return fmt.Errorf("%s is not installed where agentapi runs: see `agentapi doctor`", a.Name)
	}
	return nil
}

// Plain makes the driver for the agent's bare command.
func (a Agent) Plain(transport Transport, mode agent.Mode, untrusted bool) (agent.Driver, error) {
	d, err := a.driver(transport)
	if err != nil {
		return nil, err
	}
	if untrusted && (!a.Distrusts || d.Transport != a.Best().Transport) {
		return nil, fmt.Errorf("%s cannot be kept from loading a project's own hooks, extensions and MCP servers: use another agent", a.Name)
	}
	return d.New(agent.Config{Argv: []string{cmp.Or(slices.Concat(a.Commands, []string{a.Type})...)}, Mode: mode, Untrusted: untrusted})
}

// modelsLife is how long a list of models is good, since making one takes a start of the agent.
const modelsLife = 10 * time.Minute

// ModelLister asks agents for their models. It is safe for concurrent use.
type ModelLister struct {
	Env []string

	mu    sync.Mutex
	lists map[string]*modelList
	// starting holds a token for each agent being asked.
	starting chan struct{}
}

type modelList struct {
	mu     sync.Mutex
	at     time.Time
	models []agent.ModelOption
}

// StartsAtOnce is how many agents are started side by side just to ask them something. Each takes
// hundreds of MiB.
const StartsAtOnce = 3

// Models lists the models that an agent offers. One that cannot start is an error.
func (l *ModelLister) Models(ctx context.Context, agentType string) ([]agent.ModelOption, error) {
	a, err := Runtime(agentType)
	if err == nil {
		err = a.Installed()
	}
	if err != nil || a.Best().Transport == PTY {
		return nil, err
	}
	l.mu.Lock()
	if l.lists == nil {
		l.lists, l.starting = map[string]*modelList{}, make(chan struct{}, StartsAtOnce)
	}
	if l.lists[agentType] == nil {
		l.lists[agentType] = &modelList{}
	}
	list := l.lists[agentType]
	l.mu.Unlock()

	list.mu.Lock()
	defer list.mu.Unlock()
	if time.Since(list.at) > modelsLife {
		l.starting <- struct{}{}
		defer func() { <-l.starting }()
		if list.models, err = a.greet(ctx, l.Env); err != nil {
			return nil, err
		}
		list.at = time.Now()
	}
	return list.models, nil
}

// Unusable is a driver that fails at each start, for a stored session whose agent cannot run now.
type Unusable struct{ Err error }

// Capabilities are none.
func (Unusable) Capabilities() agent.Capabilities { return agent.Capabilities{} }

// Start fails.
func (u Unusable) Start(context.Context, agent.Launch) (agent.Conn, error) {
	return nil, u.Err
}
