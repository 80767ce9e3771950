package codex

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

func TestResume(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, agent.Launch{})
	id := run.Current().Identified.ID
	equal(t, "resumable with no turn", run.Current().Identified.Resumable, false)
	run.Send("kept-word [[hold never]]")
	agenttest.Await(run.Recorder, func(e agent.Identified) bool { return e.Resumable })

	if _, err := tryReal(t, l, agent.Launch{Resume: id}); !errors.Is(err, agent.ErrSessionBusy) {
		t.Errorf("with an active writer: %v", err)
	}
	for _, p := range l.Processes() {
		_ = syscall.Kill(p.PID, syscall.SIGKILL) // it may have ended with its parent
	}
	agenttest.Await[agent.Exited](run.Recorder, nil)

	for range 2 { // the second time, Codex repeats the last call's tokens
		run = startReal(t, l, agent.Launch{Resume: id})
		equal(t, "identity", run.Current().Identified, agent.Identified{ID: id, Resumable: true})
		only(t, completed(t, run.Ask("[[recall kept-word]]"), "remembered"), agent.ItemUsage)
		run.Close()
	}
	for _, missing := range []string{"019a0000-0000-7000-8000-000000000000", "../x"} {
		if _, err := tryReal(t, l, agent.Launch{Resume: missing}); !errors.Is(err, agent.ErrSessionGone) {
			t.Errorf("%s: %v", missing, err)
		}
	}
}

func TestResumeKeepsNoEarlierMode(t *testing.T) {
	l := newLab(t)
	id := ""
	for _, mode := range []agent.Mode{agent.ModeBypass, "", agent.ModePlan, "", agent.ModeAsk} {
		run := startReal(t, l, agent.Launch{Resume: id, Settings: agent.Settings{Mode: mode}}, "-c", `sandbox_mode="read-only"`)
		equal(t, "mode", run.Current().Settings.Mode, mode)
		if id == "" {
			run.Configure(agent.Settings{Model: "gpt-6-sol", Effort: "high"})
		}
		equal(t, "the thread's model and effort", run.Current().Settings, agent.Settings{Mode: mode, Model: "gpt-6-sol", Effort: "high"})
		if id = run.Current().Identified.ID; mode != agent.ModeAsk {
			completed(t, run.Ask("[[run touch in-"+string(mode)+"]]"), "done")
			equal(t, "written in mode "+string(mode), exists(l.Dir, "in-"+string(mode)), mode == agent.ModeBypass)
		}
		run.Close()
	}
}

func TestThreadNameIsTheTitle(t *testing.T) {
	l := newLab(t)
	run := startTapped(t, l, func(tr *translator, frame object) {
		if frame["method"] == "turn/start" {
			tr.rpc.Call("thread/name/set", object{"threadId": tr.main.id, "name": "Named"}, nil)
		}
	})
	completed(t, run.Ask("hello"), "ok")
	equal(t, "title", agenttest.Await[agent.Titled](run.Recorder, nil).Title, "Named")
	run.Close()
	equal(t, "title after a resume", startReal(t, l, agent.Launch{Resume: run.Current().Identified.ID}).Current().Title, "Named")
}

func TestSettings(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, agent.Launch{Settings: agent.Settings{Model: "unlisted", Effort: "extreme"}},
		"-c", "sandbox_workspace_write={exclude_slash_tmp=true}", "-c", "model_reasoning_summary=concise")
	equal(t, "settings", run.Current().Settings, agent.Settings{Model: "unlisted", Effort: "extreme"})
	body := run.Heard(l.Model.Bodies, "any name")
	contains(t, "request", body, `"model":"unlisted"`)
	contains(t, "request", body, `"effort":"extreme"`)

	run.Configure(agent.Settings{Model: "gpt-6-sol", Effort: "ultra"})
	equal(t, "an effort that the model lacks", run.Configure(agent.Settings{Model: "gpt-5.5"}).Effort, "medium")
	run.Configure(agent.Settings{Effort: "high"})
	completed(t, run.Ask("[[say a]]"), "a")
	equal(t, "requests", modelSaw(l, `"effort":"high","summary":"concise"`), 1)

	// The user's sandbox comes back after a mode that had none.
	for _, mode := range []agent.Mode{agent.ModeBypass, agent.ModeAuto, agent.ModeDontAsk} {
		equal(t, "settings", run.Configure(agent.Settings{Mode: mode}), agent.Settings{Mode: mode, Model: "gpt-5.5", Effort: "high"})
		completed(t, run.Ask("[[run touch "+string(mode)+" ../"+string(mode)+"]]"), "done")
		equal(t, "written inside and outside", []bool{exists(l.Dir, string(mode)), exists(l.Home, string(mode))}, []bool{true, mode == agent.ModeBypass})
	}

	// The scripted model is no reviewer, so the review denies.
	run.Configure(agent.Settings{Mode: agent.ModeAuto})
	turn := run.Ask(tool(commandTool, object{"cmd": "touch ../out", "sandbox_permissions": "require_escalated", "justification": "why"}))
	equal(t, "denied, written", []bool{only(t, turn, agent.ItemToolResult).IsError, exists(l.Home, "out")}, []bool{true, false})
	equal(t, "requests", len(agenttest.All[agent.RequestOpened](run.Recorder)), 0)

	run.Send("[[hold h]]")
	l.Model.AwaitHold("h")
	errorHas(t, run.Conn.Configure(t.Context(), agent.Settings{Mode: agent.ModeAsk, Effort: "low"}), "middle of a turn")
	equal(t, "settings", run.Current().Settings, agent.Settings{Mode: agent.ModeAuto, Model: "gpt-5.5", Effort: "high"})
	run.Configure(agent.Settings{Mode: agent.ModeBypass})
	contains(t, "warnings", strings.Join(warnings(run.Recorder), "\n"), "keeps the earlier permissions")
}

func TestOwnPermissionProfileHoldsInEveryModeButBypass(t *testing.T) {
	l := newLab(t)
	note(filepath.Join(l.Dir, "private"), "private-text")
	flags := []string{"-c", `default_permissions="mine"`, "-c", `permissions.mine={extends=":workspace",filesystem={"` + l.Dir + `/private"="deny"}}`}
	run := startReal(t, l, agent.Launch{}, flags...)
	run.Configure(agent.Settings{Mode: agent.ModeBypass})
	for _, mode := range []agent.Mode{agent.ModeAuto, agent.ModeDontAsk} {
		run.Configure(agent.Settings{Mode: mode})
		completed(t, run.Ask("[[run cat private; touch "+string(mode)+"]]"), "done")
		equal(t, "command ran", exists(l.Dir, string(mode)), true)
	}
	equal(t, "requests with the file's text", modelSaw(l, "private-text"), 0)
}

func TestFlagsAndWrapper(t *testing.T) {
	l := newLab(t)
	other, wrapper := filepath.Join(l.Home, "other"), filepath.Join(l.Home, "wrapper")
	must(t, l.Command("git", "init", "-q", other).Run())
	note(wrapper, `exec codex "$@"`)
	config := read(t, l.Home, ".codex/config.toml")
	driver := newDriver(t, "/bin/sh", wrapper, "-C", "../other", "-mlocal-model", bypassFlag)
	run := agenttest.Start(t, driver, agent.Launch{Dir: l.Dir, Env: l.Env})
	equal(t, "settings", run.Current().Settings, agent.Settings{Mode: agent.ModeBypass, Model: "local-model"})
	completed(t, run.Ask("[[run env > env]]"), "done")
	equal(t, "config, which must not come to trust the folder", read(t, l.Home, ".codex/config.toml"), config)
	run.Configure(agent.Settings{Model: "gpt-5.5"})
	run.Configure(agent.Settings{Model: "local-model"})

	markers := 0
	for line := range strings.Lines(read(t, other, "env")) {
		if name, value, _ := strings.Cut(line, "="); Marker(name, value) {
			markers++
		} else if strings.HasPrefix(name, "CODEX_") {
			t.Errorf("%s is not known as a marker", name)
		}
	}
	if markers == 0 || Marker("CODEX_HOME", "x") || Marker("CODEX_API_KEY", "x") {
		t.Errorf("%d markers, or a setting taken for one", markers)
	}
}

func TestStartFailures(t *testing.T) {
	l := newLab(t)
	const needsLogin = "--config=model_providers.lab.requires_openai_auth=true"
	_, err := tryReal(t, l, agent.Launch{}, needsLogin)
	failure, ok := errors.AsType[*agent.Failure](err)
	if !ok || failure.Kind != agent.FailureLogin || !strings.HasSuffix(failure.LoginCommand, "codex login --device-auth") {
		t.Fatalf("logged out: %#v", err)
	}
	login := l.Command(l.Bin("codex"), "login", "--with-api-key")
	login.Stdin = strings.NewReader("scripted")
	must(t, login.Run())
	completed(t, startReal(t, l, agent.Launch{}, needsLogin).Ask("[[say in]]"), "in")

	must(t, os.WriteFile(filepath.Join(l.Home, ".codex/config.toml"), []byte("model = ="), 0o600))
	_, err = tryReal(t, l, agent.Launch{})
	errorHas(t, err, "config.toml")
}
