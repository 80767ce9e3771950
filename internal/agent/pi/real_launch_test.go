package pi

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

func TestRealFork(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	source := startReal(t, l, agent.Launch{})
	start := func(launch agent.Launch) (*agenttest.Run, error) { return tryReal(t, l, launch) }
	agenttest.CheckForks(t, l.Model.Bodies, source, start, "agentapi-unknown", agent.ModeBypass)

	_, err := start(agent.Launch{Resume: source.Current().Identified.ID[:20], Fork: &agent.Fork{}})
	equal(t, "the start of an ID is gone", errors.Is(err, agent.ErrSessionGone), true)
	logs, err := filepath.Glob(filepath.Join(l.Home, ".pi/agent/sessions/*/*.jsonl"))
	must(t, err)
	equal(t, "logs of the source and four copies", len(logs), 5)
}

func TestRealDefaultModel(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{Settings: agent.Settings{Model: "lab/plain"}})
	contains(t, "request", run.Heard(l.Model.Bodies, "at first"), `"model":"plain"`)
	run.Close()
	run = startReal(t, l, agent.Launch{Resume: run.Current().Identified.ID, Options: agent.Options{DefaultModel: true}})
	contains(t, "request", run.Heard(l.Model.Bodies, "and then"), `"model":"scripted"`)
}
