package claude

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

func TestRealFork(t *testing.T) {
	l := lab.New(t)
	start := func(launch agent.Launch) (*agenttest.Run, error) { return tryReal(t, l, launch) }
	agenttest.CheckForks(t, l.Model.Bodies, startReal(t, l, inMode(agent.ModeAcceptEdits)), start, uuid.NewString(), agent.ModeAsk)
}

func TestRealForkAtTurnsWithNoModelCall(t *testing.T) {
	l := lab.New(t)
	source := startReal(t, l, agent.Launch{}, "--settings",
		`{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"if grep -q secret; then exit 2; fi"}]}]}}`)
	source.Ask("walrus")
	turns := []agenttest.Turn{source.Ask("a secret"), source.Ask("/cost")}
	source.Ask("otter")
	for _, turn := range turns {
		run := startReal(t, l, agent.Launch{Resume: source.Current().Identified.ID, Fork: &agent.Fork{After: turn.Bookmark}})
		body := run.Heard(l.Model.Bodies, turn.PromptID)
		equal(t, "before and after", []bool{strings.Contains(body, "walrus"), strings.Contains(body, "otter")}, []bool{true, false})
		run.Close()
	}
	equal(t, "the bookmark of an empty conversation", source.Ask("/clear").Bookmark, "")
}

func TestRealOptionsAndDocuments(t *testing.T) {
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{
		Settings: agent.Settings{Model: "unlisted", Effort: "extreme"},
		Options:  agent.Options{DeniedTools: []string{"Bash", "--version", "Write"}},
	}, "--disallowedTools", "Edit")
	body := run.Heard(l.Model.Bodies, "read these", agenttest.Documents()...)
	for _, want := range []string{`"model":"unlisted"`, agenttest.PDFInRequest, agenttest.TextInRequest, "notes.txt"} {
		contains(t, "request", body, want)
	}
	run.Ask("hi")
	lists := agenttest.All[agent.ToolsListed](run.Recorder)
	equal(t, "lists of tools in two turns", len(lists), 1)
	for name, offered := range map[string]bool{"Read": true, "Bash": false, "Write": false, "Edit": false} {
		equal(t, name+" is offered", strings.Contains(body, `"name":"`+name+`"`), offered)
		equal(t, name+" is listed", slices.Contains(lists[0].Names, name), offered)
	}
	run.Close()

	reset := agent.Launch{Resume: run.Current().Identified.ID, Options: agent.Options{DefaultModel: true}}
	asNew := func(model string, args ...string) {
		t.Helper()
		fresh, resumed := startReal(t, l, agent.Launch{}, args...), startReal(t, l, reset, args...)
		equal(t, "model", resumed.Current().Settings.Model, fresh.Current().Settings.Model)
		contains(t, "request", resumed.Heard(l.Model.Bodies, uuid.NewString())[:100], `"model":"claude-`+model)
		fresh.Close()
		resumed.Close()
	}
	asNew("opus")
	must(t, os.WriteFile(filepath.Join(l.Home, ".claude/settings.json"), []byte(`{"model": "haiku"}`), 0o600))
	asNew("haiku")
	l.Setenv(modelVariable, "sonnet")
	asNew("sonnet")
	asNew("opus", "--agent", "mine", "--agents", `{"mine": {"description": "d", "prompt": "p", "model": "opus"}}`)
}
