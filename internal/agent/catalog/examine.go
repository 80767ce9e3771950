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
	Usable       Condition = "ready"
	NotInstalled Condition = "not installed"
	LoggedOut    Condition = "logged out"
	Broken       Condition = "does not start"
)

var versionNumber = regexp.MustCompile(`\d+(\.\d+)+`)

// Examine checks an agent by starting it as a server would, but sends it no prompt. It runs in an
// empty directory, so that no project's hooks do.
func (a Agent) Examine(ctx context.Context, env []string) Checkup {
	c := Checkup{Type: a.Type, Tested: a.Tested, Condition: NotInstalled}
	for _, d := range a.Drivers {
		c.Transports = append(c.Transports, d.Transport)
	}
	install := ""
	if a.Package != "" {
		install = "npm install -g " + a.Package + "@" + a.Tested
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
	switch failure, _ := errors.AsType[*agent.Failure](err); {
	case failure != nil && failure.Kind == agent.FailureLogin:
		c.Condition, c.Problem, c.Fix = LoggedOut, failure.Message, failure.LoginCommand
	case err != nil:
		c.Condition, c.Problem, c.Fix = Broken, err.Error(), install
	case c.Version != "" && a.Tested != "" && compareVersions(c.Version, a.Tested) < 0:
		c.Problem, c.Fix = "This version is older than the tested one.", install
	}
	return c
}

func (a Agent) try(ctx context.Context, c *Checkup, env []string) error {
	dir, err := os.MkdirTemp("", "agentapi-doctor-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // what an agent leaves there is of no use to anyone
	launch := agent.Launch{Dir: dir, Env: env, Emit: func(agent.Event) {}}

	limited, cancel := context.WithTimeout(ctx, agent.HandshakeTimeout)
	defer cancel()
	output, _, err := proc.Output(limited, launch.Spec([]string{c.Path, "--version"}))
	if err != nil {
		return err
	}
	c.Version = string(versionNumber.Find(output))

	driver, err := a.Drivers[0].New(agent.Config{Argv: []string{c.Path}})
	if err != nil {
		return err
	}
	conn, err := driver.Start(ctx, launch)
	if err == nil {
		conn.Close(time.Second)
	}
	return err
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
