package catalog

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
)

// Checkup is how an agent stands on this machine.
type Checkup struct {
	Type       string      `json:"type"`
	Condition  Condition   `json:"condition"`
	Path       string      `json:"path,omitempty"`
	Version    string      `json:"version,omitempty"`
	Tested     string      `json:"tested,omitempty"`
	Transports []Transport `json:"transports"`
	// Problem is what is wrong or worth knowing, and Fix the command that mends it.
	Problem string `json:"problem,omitempty"`
	Fix     string `json:"fix,omitempty"`
}

// Condition sums up a Checkup.
type Condition string

// The conditions of an agent.
const (
	Usable Condition = "ready"
	// Installed is all that can be told of an agent that we reach only through its terminal.
	Installed    Condition = "installed"
	NotInstalled Condition = "not installed"
	LoggedOut    Condition = "logged out"
	Broken       Condition = "does not start"
)

var versionNumber = regexp.MustCompile(`\d+(\.\d+)+`)

// Examine checks an agent, by starting it if it has a protocol.
func (a Agent) Examine(ctx context.Context, env []string) Checkup {
	c := Checkup{Type: a.Type, Tested: a.Tested, Condition: NotInstalled}
	for _, d := range a.Drivers {
		c.Transports = append(c.Transports, d.Transport)
	}
	install := ""
	if a.Package != "" {
		install = "npm install -g " + strings.TrimSuffix(a.Package+"@"+a.Tested, "@")
	}
	for _, command := range a.Commands {
		if path, err := exec.LookPath(command); err == nil && c.Path == "" {
			c.Path = path
		}
	}
	if c.Path == "" {
		c.Fix = install
		return c
	}

	c.Condition = Usable
	err := a.try(ctx, &c, env)
	older := a.Tested != "" && compareVersions(c.Version, a.Tested) < 0
	switch failure, _ := errors.AsType[*agent.Failure](err); {
	case failure != nil && failure.Kind == agent.FailureLogin:
		c.Condition, c.Problem, c.Fix = LoggedOut, failure.Message, failure.LoginCommand
	case err != nil:
		c.Condition, c.Problem = Broken, err.Error()
		if older {
			c.Fix = install
		}
	case older:
		c.Problem, c.Fix = "This version is older than the tested one.", install
	case a.Tested != "" && c.Version != a.Tested:
		c.Problem = "This version is newer than the tested one, which you can go back to if it misbehaves."
	}
	return c
}

func (a Agent) try(ctx context.Context, c *Checkup, env []string) error {
	limited, cancel := context.WithTimeout(ctx, agent.HandshakeTimeout)
	defer cancel()
	output, _, err := proc.Output(limited, proc.Spec{Argv: []string{c.Path, "--version"}, Dir: "/", Env: env})
	if c.Version = string(versionNumber.Find(output)); err != nil {
		return err
	}
	if a.Best().Transport == PTY {
		c.Condition = Installed
		return nil
	}
	_, err = a.greet(ctx, env)
	return err
}

// Best is the driver that tells the most: a protocol that we have tested, or else the terminal.
func (a Agent) Best() Driver {
	if i := slices.IndexFunc(a.Drivers, func(d Driver) bool { return d.Transport != PTY }); i >= 0 && a.Tested != "" {
		return a.Drivers[i]
	}
	return a.Drivers[0]
}

// greet starts the agent as a server would, sends it no prompt, and returns the models that it
// offers. It runs in an empty directory, so that no project's hooks do.
func (a Agent) greet(ctx context.Context, env []string) (models []agent.ModelOption, err error) {
	driver, err := a.Best().New(agent.Config{Argv: a.Commands[:1]})
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "agentapi-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }() // what an agent leaves there is of no use to anyone
	var mu sync.Mutex
	conn, err := driver.Start(ctx, agent.Launch{Dir: dir, Env: env, Emit: func(e agent.Event) {
		if changed, ok := e.(agent.SettingsChanged); ok && changed.Choices != nil {
			mu.Lock()
			defer mu.Unlock()
			models = changed.Choices.Models
		}
	}})
	if err != nil {
		return nil, err
	}
	conn.Close(time.Second)
	return models, nil
}

func compareVersions(a, b string) int {
	numbers := func(version string) (parts []int) {
		for part := range strings.SplitSeq(version, ".") {
			n, _ := strconv.Atoi(part) // only digits get here, and too many give the largest int
			parts = append(parts, n)
		}
		return parts
	}
	return slices.Compare(numbers(a), numbers(b))
}
