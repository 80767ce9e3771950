// Package demo is native-demo, a simulated agent for trying the product. It runs no process,
// calls no model and touches no file.
package demo

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// idPrefix starts the ID of a conversation. Any such ID resumes, as there is nothing to store.
const idPrefix = "demo-"

// defaults let the tools scene run unattended, while the approve scene asks.
var defaults = agent.Settings{Mode: agent.ModeAcceptEdits, Model: "demo-swift"}

var choices = agent.Choices{
	Modes: []agent.Mode{agent.ModeAsk, agent.ModeAcceptEdits, agent.ModeAuto, agent.ModePlan, agent.ModeDontAsk, agent.ModeBypass},
	Models: []agent.ModelOption{
		{ID: "demo-swift", Name: "Demo Swift", Description: "Simulated, with two efforts", Efforts: []string{"low", "medium"}, DefaultEffort: "low"},
		{ID: "demo-deep", Name: "Demo Deep", Description: "Simulated, with three efforts", Efforts: []string{"low", "medium", "high"}, DefaultEffort: "high"},
		{ID: "demo-plain", Name: "Demo Plain", Description: "Simulated, with no choice of effort"},
	},
}

type driver struct{}

// New returns the demo's driver.
func New(config agent.Config) (agent.Driver, error) {
	if len(config.Argv) > 1 {
		return nil, fmt.Errorf("native-demo takes no arguments: remove %q", config.Argv[1:])
	}
	if err := choices.Check(defaults, agent.Settings{Mode: config.Mode}); err != nil {
		return nil, err
	}
	return driver{}, nil
}

func (driver) Capabilities() agent.Capabilities {
	return agent.Capabilities{
		Steer: true, Interrupt: true, Resume: true, Settings: true, Compact: true, Images: true, Approvals: true, Tools: true,
		Documents: true, Fork: true, Schema: true, Budget: true,
	}
}

func (driver) Start(ctx context.Context, launch agent.Launch) (agent.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := &conn{emit: launch.Emit, id: idPrefix + rand.Text(), settings: defaults.With(agent.Settings{Mode: launch.Settings.Mode}), trusted: map[string]bool{}}
	if err := choices.Check(defaults, c.settings); err != nil {
		return nil, err
	}
	if launch.Resume != "" {
		if !strings.HasPrefix(launch.Resume, idPrefix) {
			return nil, agent.ErrSessionGone
		}
		c.begun, c.history = true, resumedTokens
		if launch.Fork == nil {
			c.id = launch.Resume
		} else if after := launch.Fork.After; after != "" {
			tokens, err := strconv.Atoi(after)
			if err != nil {
				return nil, fmt.Errorf("the conversation has no turn with the bookmark %s", after)
			}
			c.history = tokens
		}
	}
	for _, change := range []agent.Settings{{Model: launch.Settings.Model}, {Effort: launch.Settings.Effort}} {
		if err := choices.Check(c.settings, change); err != nil {
			c.emit(agent.Notice{Level: agent.LevelWarning, Message: fmt.Sprintf("%sThe demo runs without one of the chosen settings: %v.", label, err)})
		} else {
			c.settings = c.settings.With(change)
		}
	}
	c.settings = fitEffort(c.settings)
	c.emit(agent.Identified{ID: c.id, Resumable: c.begun})
	c.emit(agent.SettingsChanged{Settings: c.settings, Choices: &choices})
	c.reportContext()
	return c, nil
}

// fitEffort replaces an effort that the model lacks with the model's default.
func fitEffort(s agent.Settings) agent.Settings {
	for _, m := range choices.Models {
		if m.ID == s.Model && !slices.Contains(m.Efforts, s.Effort) {
			s.Effort = m.DefaultEffort
		}
	}
	return s
}
