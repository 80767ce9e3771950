package pi

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
	"github.com/agentapi/agentapi/internal/proc"
)

func TestRealResume(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	var child proc.Identity
	run := startReal(t, l, agent.Launch{Spawned: func(id proc.Identity) { child = id }}, "--name=named")
	first := run.Current().Identified
	equal(t, "resumable before a turn", first.Resumable, false)
	equal(t, "title", run.Current().Title, "named")

	run.Send("the word is walnut [[hold never]]")
	agenttest.Await(run.Recorder, func(e agent.Identified) bool { return e.Resumable })
	must(t, syscall.Kill(child.PID, syscall.SIGKILL))
	agenttest.Await[agent.Exited](run.Recorder, nil)

	run = startReal(t, l, agent.Launch{Resume: first.ID, Settings: agent.Settings{Model: "lab/retired", Effort: "low"}})
	now := run.Current()
	equal(t, "conversation", []any{now.Identified, now.Title}, []any{agent.Identified{ID: first.ID, Resumable: true}, "named"})
	equal(t, "settings", now.Settings, agent.Settings{Mode: agent.ModeBypass, Model: "lab/scripted", Effort: "low"})
	contains(t, "warning", agenttest.Await[agent.Notice](run.Recorder, nil).Message, "lab/retired")
	completed(t, run.Ask("[[recall walnut]]"), "remembered")

	for _, id := range []string{"agentapi-unknown", "../x"} {
		_, err := tryReal(t, l, agent.Launch{Resume: id})
		equal(t, id+" is gone", errors.Is(err, agent.ErrSessionGone), true)
	}
}

func TestRealSettings(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{Settings: agent.Settings{Model: "lab/plain"}}, "--model", "lab/scripted")
	takesImages := func() bool { return agenttest.Await[agent.CapabilitiesChanged](run.Recorder, nil).Capabilities.Images }
	equal(t, "settings", run.Current().Settings, agent.Settings{Mode: agent.ModeBypass, Model: "lab/plain"})
	equal(t, "modes", run.Current().Choices.Modes, []agent.Mode{agent.ModeBypass})
	equal(t, "the plain model takes images", takesImages(), false)
	equal(t, "model", only(t, run.Ask("hi"), agent.ItemUsage).Model, "plain")

	change := agent.Settings{Mode: agent.ModeBypass, Model: "lab/scripted", Effort: "off"}
	equal(t, "settings", run.Configure(change), change)
	equal(t, "the scripted model takes images", takesImages(), true)
	equal(t, "settings after no change", run.Configure(change), change)
	errorHas(t, run.Conn.Configure(t.Context(), agent.Settings{Effort: "max"}), "not on offer")
	equal(t, "effort", run.Configure(agent.Settings{Effort: "high"}).Effort, "high")
	turn := run.Ask("[[run echo $PI_MODEL $PI_REASONING_LEVEL]]")
	equal(t, "what Pi runs with", only(t, turn, agent.ItemToolResult).Text, "scripted high\n")
}

func TestRealThinkingLevelsAreThoseThatPiOffers(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	cmd := l.Command(l.Bin("pi"), "--mode", "rpc", "--no-session")
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	defer func() { must(t, errors.Join(in.Close(), cmd.Wait())) }()
	frames := proc.NewFrames(out)
	call := func(command object) []byte {
		must(t, json.NewEncoder(in).Encode(command))
		for {
			line, err := frames.Next()
			must(t, err)
			if f := agent.Decode[frame](line.Data); f.Type == "response" {
				must(t, f.err())
				return f.Data
			}
		}
	}

	distinct := map[string]bool{}
	for _, m := range agent.Decode[struct{ Models []model }](call(object{"type": "get_available_models"})).Models {
		call(object{"type": "set_model", "provider": m.Provider, "modelId": m.ID})
		want := agent.Decode[struct{ Levels []string }](call(object{"type": "get_available_thinking_levels"})).Levels
		if !m.Reasoning && slices.Equal(want, []string{"off"}) {
			want = nil
		}
		equal(t, m.key(), m.levels(), want)
		distinct[strings.Join(want, " ")] = true
	}
	equal(t, "the models differ in their levels", len(distinct) > 3, true)
}

func TestRealCompaction(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{})
	errorHas(t, run.Conn.Compact(t.Context()), "Nothing to compact")
	run.Ask("[[say a]]")
	run.Ask("[[words 100 0]]")
	must(t, run.Conn.Compact(t.Context()))
	agenttest.Await(run.Recorder, hasText("Context compacted from 1100 tokens."))
	equal(t, "the context's fill is new", run.Current().Usage.Context.Used != 1100, true)
	equal(t, "turns that Pi began", agenttest.All[agent.TurnStarted](run.Recorder), nil)
	equal(t, "notices", agenttest.All[agent.Notice](run.Recorder), nil)
	completed(t, run.Ask("[[say on]]"), "on")
}

func TestRealAutomaticCompaction(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	run := startWith(t, l, `{"compaction": {"keepRecentTokens": 50, "reserveTokens": 199000}}`)
	run.Ask("[[say a]]")
	long := strings.TrimSpace(strings.Repeat("word ", 100))
	turn := completed(t, run.Ask("[[say "+long+"]]"), long)
	contains(t, "note", only(t, turn, agent.ItemSystem).Text, "Context compacted")
	equal(t, "the reply and the summary are counted", len(turn.Of(agent.ItemUsage)), 2)
}

func TestRealLogin(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	failed(t, startReal(t, l, agent.Launch{}, "--model", "groq/openai/gpt-oss-20b").Ask("hi"), agent.FailureLogin, "No API key found for groq")

	for _, entry := range l.Env {
		if name, _, _ := strings.Cut(entry, "="); strings.HasSuffix(name, "_KEY") || strings.HasSuffix(name, "_TOKEN") {
			l.Unsetenv(name)
		}
	}
	empty := filepath.Join(l.Home, "no logins")
	_, err := tryReal(t, l, agent.Launch{}, "--agent-dir", empty)
	failure, ok := errors.AsType[*agent.Failure](err)
	if !ok || failure.Kind != agent.FailureLogin {
		t.Fatalf("want a login failure, got %v", err)
	}
	equal(t, "login command", failure.LoginCommand, l.Bin("pi")+" --agent-dir '"+empty+"'")
	startReal(t, l, agent.Launch{}, "--agent-dir", empty, "--model", "groq/openai/gpt-oss-20b", "--api-key=scripted")
}

func TestRealStartErrors(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	_, err := tryReal(t, l, agent.Launch{}, "--no-such-flag")
	errorHas(t, err, "--no-such-flag")

	write(t, l.Dir, "early.ts", `export default (pi) => pi.on("session_start", async (_, ctx) => { await ctx.ui.confirm("Begin?", "") })`)
	_, err = tryReal(t, l, agent.Launch{}, "-e", "early.ts")
	errorHas(t, err, `an extension asks "Begin?" while pi starts`)
}
