package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

func claudes(l *lab.Lab) []lab.Process {
	return slices.DeleteFunc(l.Processes(), func(p lab.Process) bool { return !strings.Contains(p.Command, "--input-format stream-json") })
}

func TestServerKilledMidTurn(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	s := startClaude(t, l, "--state-db", filepath.Join(l.Home, "state.db"))
	image := s.upload("a.png", picture(t))
	s.ask("walrus [[say noted]]")
	killed := s.runCommand(l, longCommand)
	first, second := s.send("first-in-line [[recall walrus]]"), s.send(`second-in-line [[say two]] @"`+image+`"`)
	status, approval := s.get("/status"), s.get("/requests").at("requests.0")

	s.kill()
	lab.Eventually(t, "the first run's processes to end with no restart", func() bool { return len(l.Processes()) == 0 })
	calls := len(modelCalls(t, l))

	s = s.again()
	s.awaitReply(first).is("remembered")
	s.awaitReply(second).is("two")
	s.get("/tasks").at("tasks").is(arr{
		obj{"outcome": "completed"}, obj{"task_key": killed, "status": "failed", "outcome": "interrupted"}, obj{"task_key": first}, obj{"task_key": second},
	})
	since := modelCalls(t, l)[calls:]
	expect(t, "the calls since the restart", since, arr{not(containing("second-in-line")), containing(`"image/png"`)})
	expect(t, "how often the model has each message",
		arr{strings.Count(since[0], "first-in-line"), strings.Count(since[1], "first-in-line"), strings.Count(since[1], "second-in-line")}, arr{1, 1, 1})
	expect(t, "the commands", commands(l), arr{})
	s.get("/requests").at("requests").is(arr{approval})
	s.get(uploadURL(image))
	s.get("/status").is(obj{"epoch": not(status.at("epoch")), "agent_session_id": status.at("agent_session_id")})

	key := s.send("[[run touch unanswered]]")
	request := s.awaitRequest()
	s.kill()
	s = s.again()
	s.get(requestPath(request)).is(obj{"status": "expired", "response_capability": "not_resumable", "closed_at": present})
	s.call("POST "+requestPath(request)+"/respond", allow).problem(409)
	s.awaitTask(key).is(obj{"outcome": "interrupted"})
	s.ask("[[recall second-in-line]]").is("remembered")
	expect(t, "the command ran", s.site.exists("unanswered"), false)
}

func TestNextStartEndsWhatTheWatchdogCouldNot(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	s := startClaude(t, l, "--state-db", filepath.Join(l.Home, "state.db"))
	s.runCommand(l, longCommand)
	firstRun := l.Processes()
	// As when everything is killed at once for want of memory, but the commands are spared.
	s.signal(syscall.SIGSTOP)
	for _, p := range firstRun {
		if p.PID != s.cmd.Process.Pid && !strings.Contains(p.Command, "sleep 900") {
			_ = syscall.Kill(p.PID, syscall.SIGKILL) // it may have just ended
		}
	}
	s.kill()
	expect(t, "the commands left", len(commands(l)), 2)

	s.again()
	for _, p := range l.Processes() {
		if slices.Contains(firstRun, p) {
			t.Errorf("the first run left %v", p)
		}
	}
}

func TestServerStoppedMidCommand(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	s := startClaude(t, l, "--state-db", filepath.Join(l.Home, "state.db"))
	// The subshell leaves an orphan too.
	stopped := s.runCommand(l, "walrus [[run (setsid sleep 9000 &); setsid sleep 9001 & sleep 9002]]")
	next, epoch := s.send("[[recall walrus]]"), s.get("/status").at("epoch")
	s.stop()
	expect(t, "the processes left", len(l.Processes()), 0)

	s = s.again()
	s.awaitTask(stopped).is(obj{"outcome": "interrupted"})
	s.awaitReply(next).is("remembered")
	s.get("/status").is(obj{"epoch": epoch})
}

func TestAgentKilledMidTurn(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	s := startClaude(t, l)
	crashed := s.runCommand(l, "walrus "+longCommand)
	next, session := s.send("[[recall walrus]]"), s.get("/status").at("agent_session_id")
	statuses := s.stream("/events?events=status_change")
	agents := claudes(l)
	expect(t, "the agents", agents, arr{present})
	must(t, syscall.Kill(agents[0].PID, syscall.SIGKILL))

	s.awaitTask(crashed).is(obj{"status": "failed", "outcome": "failed", "failure_kind": "crash", "errors": arr{containing("kill")}})
	expect(t, "the commands left", commands(l), arr{})
	s.awaitReply(next).is("remembered")
	statuses.until(event("status_change", obj{"status": "stable"})).
		is(including(event("status_change", obj{"lifecycle": "restarting"}))).
		at("-1.data").is(obj{"turn": 2, "agent_session_id": session})
}

func TestRestartWithNothingToResume(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	s := startClaude(t, l, "--state-db", filepath.Join(l.Home, "state.db"))
	s.stop()
	s = s.again()
	s.ask("walrus [[say noted]]")
	s.notices().is(arr{})
	session := s.get("/status").at("agent_session_id")
	s.stop()

	transcripts, err := filepath.Glob(filepath.Join(l.Home, ".claude/projects/*", session.str()+".jsonl"))
	must(t, err)
	expect(t, "the transcripts", transcripts, arr{present})
	must(t, os.Remove(transcripts[0]))
	s = s.again()
	s.ask("[[recall walrus]]").is("forgotten")
	s.notices().is(arr{obj{"level": "warning", "message": containing("without the earlier context")}})
	s.get("/status").is(obj{"agent_session_id": not(session)})
	s.prompts().is(arr{containing("walrus"), present})
}
