package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/lab"
)

func TestAUsageLimitHoldsTheQueueAndContinuesAtTheReset(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	// Only a subscription has usage limits.
	l.Unsetenv("ANTHROPIC_API_KEY")
	l.Setenv("CLAUDE_CODE_OAUTH_TOKEN", "scripted")
	s := labSite(t, l).serve("--auto-continue", "--state-db", filepath.Join(l.Home, "state.db"), "--", "claude")
	stopped, waiting := s.send("[[limit 8]] [[say finished]]"), s.send("[[say next]]")
	s.awaitTask(stopped).is(obj{"status": "limited", "outcome": "limited", "failure_kind": "limit", "limit": obj{"resets_at": present}})
	stop := s.get("/status").is(obj{"status": "stable", "usage": obj{"rate_limits": including(obj{"id": "five_hour", "status": "rejected"})}}).
		at("limit_stop").is(obj{"message": containing("limit"), "continue_at": present})

	s.kill()
	s = s.again()
	s.get("/status").at("limit_stop").is(stop)
	s.queued().each("task_key").is(arr{waiting})
	s.awaitReply(waiting).is("next")
	s.get("/messages").at("messages").each("content").is(arr{containing("[[limit"), containing("Continue"), "finished", "[[say next]]", "next"})
	moment := func(v value) time.Time {
		at, err := time.Parse(time.RFC3339, v.str())
		must(t, err)
		return at
	}
	expect(t, "it went on before the reset", moment(s.get("/tasks").at("tasks.1.started_at")).Before(moment(stop.at("resets_at"))), false)
	s.get("/status").is(obj{"limit_stop": absent})
}

func TestAnAgentIsUpdatedOnlyOnRequest(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	site := labSite(t, l)
	// A real update would need the network, and would change the lab's pinned copy.
	wrapper := site.write("claude", "#!/bin/sh\n[ \"$1\" = update ] || exec "+l.Bin("claude")+" \"$@\"\necho >>updates; echo offline >&2; exit 1\n")
	must(t, os.Chmod(wrapper, 0o700))

	for _, c := range []struct {
		flag    string
		notices arr
	}{{"--update-agent=false", arr{}}, {"--update-agent", arr{obj{"level": "warning", "message": containing("not updated", "offline")}}}} {
		s := site.start(c.flag, "--", wrapper)
		expect(t, "it was updated at the start", site.exists("updates"), false)
		s.ok("DELETE /messages", nil)
		s.ask("[[say running]]").is("running")
		s.notices().is(c.notices)
		s.stop()
	}
	expect(t, "the updates", readFile(t, site.path("updates")), "\n")
	site.refusal("server", "--update-agent", "--type", "claude", "--", "sh", "-c", "claude").is(containing("--update-agent"))
}

func TestDoctorWithRealAgents(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	var checkups any
	must(t, json.Unmarshal([]byte(labSite(t, l).output("doctor", "--json")), &checkups))
	tested := value{t, "the checkups", checkups}.where(obj{"tested": present}).list()
	expect(t, "the tested agents", len(tested), len(lab.Agents()))
	for _, checkup := range tested {
		checkup.is(obj{"condition": "ready", "version": checkup.at("tested"), "transports": including(present), "fix": absent})
	}
	expect(t, "the model requests and the processes left", len(modelCalls(t, l))+len(l.Processes()), 0)

	l.Unsetenv("ANTHROPIC_API_KEY")
	p := labSite(t, l).spawn("doctor", "claude")
	expect(t, "the exit code and the report", arr{p.wait(), p.stdout()}, arr{1, containing("logged out", "claude auth login")})
}

func TestDoctorSaysHowToMendAnAgent(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	must(t, os.Chmod(site.write("codex", "#!/bin/sh\necho codex-cli 0.9.1\nprintf 'too \\033]0;x\\007old' >&2\n"), 0o700))
	p := site.with("PATH=" + site.dir).spawn("doctor")
	expect(t, "the exit code and stderr", arr{p.wait(), p.stderr()}, arr{1, containing("no agent is ready")})
	value{t, "the report", p.stdout()}.
		is(matching(`claude +not installed +- +[\d.]+ +native`)).is(containing("npm install -g @anthropic-ai/claude-code@")).
		is(matching(`codex +does not start +0\.9\.1`)).is(containing("too old", "npm install -g @openai/codex@")).is(not(containing("\x1b")))
	site.refusal("doctor", "hal").is(containing(`"hal"`, "claude"))
}
