package opencode

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
	scripted "github.com/agentapi/agentapi/internal/lab/model"
)

func TestRealFork(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	start := func(launch agent.Launch) (*agenttest.Run, error) { return tryReal(t, l, launch) }
	agenttest.CheckForks(t, l.Model.Bodies, startReal(t, l, inMode(agent.ModeBypass)), start, "ses_missing", "")
}

func TestRealCostsDocumentsAndDefaultModel(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	path := filepath.Join(l.Home, ".config/opencode/opencode.json")
	config, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, []byte(strings.Replace(string(config), `"model": "lab/scripted",`, "", 1)), 0o600))
	run := startReal(t, l, agent.Launch{})
	body := run.Heard(l.Model.Bodies, "read these", agenttest.Documents()...)
	for _, want := range []string{agenttest.PDFInRequest, agenttest.TextInRequest, "notes.txt"} {
		contains(t, "request", body, want)
	}
	equal(t, "OpenCode's own pick", run.Current().Settings.Model, "lab/scripted")
	agenttest.Await[agent.Titled](run.Recorder, nil) // its call is in no message

	calls, events := len(l.Model.Requests()), len(agenttest.All[agent.Item](run.Recorder))
	marked := completed(t, run.Ask(subagent("[[run true]] [[say kid]]")), "done")
	equal(t, "the calls of the agent and its subagent", len(marked.Of(agent.ItemUsage)), 4)
	run.Ask(strings.Repeat("[[run true]] ", 22)) // more than a page of messages
	must(t, run.Conn.Compact(t.Context()))
	for _, item := range agenttest.All[agent.Item](run.Recorder)[events:] {
		if item.Kind == agent.ItemUsage {
			calls++
			equal(t, "model and cost", []any{item.Model, *item.USD}, []any{"lab/scripted", (scripted.TokensIn*3 + scripted.TokensOut*15) / 1e6})
		}
	}
	equal(t, "calls counted", calls, len(l.Model.Requests()))

	run.Configure(agent.Settings{Model: "lab/plain"})
	contains(t, "request", run.Heard(l.Model.Bodies, "read again", agenttest.Documents()...), `"model":"plain"`)
	contains(t, "warnings", notices(run.Recorder), "no PDFs")
	equal(t, "the cost with no price", only(t, run.Ask("hi"), agent.ItemUsage).USD, nil)
	run.Close()

	launch := agent.Launch{Resume: run.Current().Identified.ID, Options: agent.Options{DefaultModel: true}}
	run = startReal(t, l, launch)
	contains(t, "request", run.Heard(l.Model.Bodies, "which model"), `"model":"scripted"`)
	run.Close()

	launch.Fork = &agent.Fork{After: marked.Bookmark}
	body = startReal(t, l, launch).Heard(l.Model.Bodies, "in a copy")
	contains(t, "request", body, "subagent_type")
	lacks(t, "the request", body, "[[run true]] [[run true]]")
}
