package codex

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

func TestFork(t *testing.T) {
	l := newLab(t)
	start := func(launch agent.Launch) (*agenttest.Run, error) { return tryReal(t, l, launch) }
	agenttest.CheckForks(t, l.Model.Bodies, startReal(t, l, inMode(agent.ModeBypass)), start, "019a0000-0000-7000-8000-000000000000", "")
}

func TestOptions(t *testing.T) {
	l := newLab(t)
	extra, own := filepath.Join(l.Home, "extra"), filepath.Join(l.Home, "own")
	must(t, os.Mkdir(extra, 0o700))
	must(t, os.Mkdir(own, 0o700))
	var run *agenttest.Run
	// start resumes the last run's thread, unless there is none.
	start := func(settings agent.Settings, options agent.Options, sandbox string) {
		t.Helper()
		launch := agent.Launch{Settings: settings, Options: options}
		if run != nil {
			run.Close()
			launch.Resume = run.Current().Identified.ID
		}
		run = startReal(t, l, launch, "-s", sandbox, "-c", `sandbox_workspace_write={exclude_slash_tmp=true,writable_roots=["`+own+`"]}`)
	}
	writes := func(name string, mode agent.Mode, want string) {
		t.Helper()
		equal(t, name+": mode", run.Current().Settings.Mode, mode)
		completed(t, run.Ask(strings.ReplaceAll("[[run touch @ ../own/@ ../extra/@ ../@]]", "@", name)), "done")
		var written []string
		for _, dir := range []string{l.Dir, own, extra, l.Home} {
			if exists(dir, name) {
				written = append(written, strings.TrimPrefix(dir+"/", l.Home))
			}
		}
		equal(t, name+": written", strings.Join(written, " "), want)
	}
	search := func(name string, wantLive, wantCached bool) {
		t.Helper()
		body := run.Heard(l.Model.Bodies, "search "+name)
		live, cached := strings.Contains(body, `"external_web_access":true`), strings.Contains(body, `"external_web_access":false`)
		equal(t, name+": live and cached search", []bool{live, cached}, []bool{wantLive, wantCached})
	}

	options := agent.Options{Sandbox: "workspace-write", ExtraDirs: []string{extra}, WebSearchEnabled: new(true)}
	start(agent.Settings{Mode: agent.ModeBypass, Model: "gpt-6-sol"}, options, "read-only")
	writes("new", agent.ModeDontAsk, "/project/ /own/ /extra/")
	run.Configure(agent.Settings{Mode: agent.ModePlan})
	writes("plan", agent.ModePlan, "")
	run.Configure(agent.Settings{Mode: agent.ModeAuto})
	writes("auto", agent.ModeAuto, "/project/ /own/ /extra/")

	// Here the sandbox is the mode's.
	options.Sandbox, options.DefaultModel = "", true
	start(agent.Settings{Mode: agent.ModeAuto}, options, "read-only")
	writes("resumed", agent.ModeAuto, "/project/ /own/ /extra/")
	search("enabled", true, false)
	contains(t, "request", run.Heard(l.Model.Bodies, "which model"), `"model":"gpt-5.5"`)
	run.Configure(agent.Settings{Mode: agent.ModeDontAsk})
	run.Configure(agent.Settings{Mode: agent.ModeAuto})
	writes("switched", agent.ModeAuto, "/project/ /own/ /extra/")

	start(agent.Settings{}, agent.Options{WebSearch: "cached", WebSearchEnabled: new(false)}, "workspace-write")
	writes("withdrawn", "", "/project/ /own/")
	search("cached", false, true)

	start(agent.Settings{Mode: agent.ModeDontAsk}, agent.Options{Sandbox: "danger-full-access", WebSearchEnabled: new(false)}, "read-only")
	writes("full", agent.ModeBypass, "/project/ /own/ /extra/ /")
	search("disabled", false, false)

	start(agent.Settings{Mode: agent.ModeBypass}, agent.Options{Sandbox: "read-only", ExtraDirs: []string{extra}}, "workspace-write")
	writes("none", agent.ModeDontAsk, "")
}
