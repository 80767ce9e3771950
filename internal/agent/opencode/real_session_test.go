package opencode

import (
	"errors"
	"os"
	"path/filepath"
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

	// The agent is killed in its first turn, in the plan mode, while it waits for an approval.
	var pid int
	first := startReal(t, l, agent.Launch{Spawned: func(child proc.Identity) { pid = child.PID }}, "--agent", "plan", "-m", "lab/plain", "--pure")
	equal(t, "settings", first.Current().Settings, agent.Settings{Mode: agent.ModePlan, Model: "lab/plain"})
	first.Send("the-secret-word [[run touch x]]")
	request := first.AwaitRequest()
	session := first.Current().Identified
	equal(t, "resumable", session.Resumable, true)
	must(t, syscall.Kill(pid, syscall.SIGKILL))
	contains(t, "reason", agenttest.Await[agent.Exited](first.Recorder, nil).Reason, "killed")
	equal(t, "turns that ended", len(agenttest.All[agent.TurnEnded](first.Recorder)), 0)
	equal(t, "an answer", first.Conn.Respond(t.Context(), request.ID, option(optionAllow)), agent.ErrNotPending)

	// With no mode, the guards that are left in the session neither ask nor lift a new denial.
	configure(t, l, `{"permission": {"edit": "deny"}}`)
	second := startReal(t, l, agent.Launch{Resume: session.ID, Settings: agent.Settings{Model: "lab/retired", Effort: "max"}})
	equal(t, "session", second.Current().Identified, session)
	equal(t, "settings", second.Current().Settings, agent.Settings{Model: "lab/plain"})
	contains(t, "warnings", notices(second.Recorder), "lab/retired")
	contains(t, "warnings", notices(second.Recorder), `"max"`)
	equal(t, "items", len(completed(t, second.Ask("[[recall the-secret-word]]"), "remembered").Items), 2)
	unasked(t, second, "[[run touch y]]")
	unasked(t, second, write("z"))
	equal(t, "files", []bool{exists(l, "x"), exists(l, "y"), exists(l, "z")}, []bool{false, true, false})
	second.Close()

	_, err := tryReal(t, l, agent.Launch{Resume: "ses_missing"})
	equal(t, "a missing session is gone", errors.Is(err, agent.ErrSessionGone), true)
	equal(t, "processes left", l.Processes(), nil)
}

func TestRealUnusedSessionIsRemoved(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	configure(t, l, `{"agent": {"review": {"mode": "primary", "model": "lab/scripted", "variant": "high"}}}`)
	run := startReal(t, l, agent.Launch{}, "--agent=review", "--auto")
	equal(t, "settings", run.Current().Settings, agent.Settings{Mode: agent.ModeBypass, Model: "lab/scripted", Effort: "high"})
	equal(t, "modes", run.Current().Choices.Modes, []agent.Mode{agent.ModeAsk, agent.ModeAcceptEdits, agent.ModeDontAsk, agent.ModeBypass})
	run.Close()
	listed, err := l.Command(l.Bin("opencode"), "session", "list").Output()
	must(t, err)
	lacks(t, "the list of sessions", string(listed), run.Current().Identified.ID)
}

func TestRealLoggedOut(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	l.Unsetenv("ANTHROPIC_API_KEY")
	must(t, os.WriteFile(filepath.Join(l.Home, ".config/opencode/opencode.json"), []byte(`{"model": "anthropic/claude-sonnet-4-5"}`), 0o600))
	_, err := tryReal(t, l, agent.Launch{})
	failure, ok := errors.AsType[*agent.Failure](err)
	if !ok || failure.Kind != agent.FailureLogin {
		t.Fatalf("want a login failure, got %v", err)
	}
	equal(t, "command", failure.LoginCommand, l.Bin("opencode")+" auth login")
}

func TestRealBrokenConfigKeepsItsKeys(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	configure(t, l, `{"provider": {"lab": {"options": {"apiKey": "sk-very-secret"}}} oops`)
	_, err := tryReal(t, l, agent.Launch{})
	errorHas(t, err, filepath.Join(l.Dir, "opencode.json"))
	lacks(t, "the error", err.Error(), "sk-very-secret")
}
