package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

// conversationOf calls a session under its own prefix.
func (s *server) conversationOf(id string) client { return s.under("/s/" + id) }

func gitIn(t *testing.T, l *lab.Lab, args ...string) string {
	t.Helper()
	out, err := l.Command("git", args...).CombinedOutput()
	if err != nil {
		t.Fatalf("git %q: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// Twelve jobs on four agents, a branch each, three at a time, and the server is killed halfway.
func TestANightOfTasksAcrossACrash(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	gitIn(t, l, "commit", "--allow-empty", "-m", "base")
	site := labSite(t, l).with("IS_SANDBOX=1")
	args := []string{"--max-running", "3", "--permission-mode", "bypass"}
	s := site.serve(args...)

	const jobs, firstHeld = 12, 5
	var ids, keys []string
	for i := range jobs {
		wish := obj{"runtime": []string{"claude", "codex", "pi", "opencode"}[i%4], "projectPath": l.Dir, "worktree": true}
		id := s.call("POST /v1/sessions", wish).hasStatus(http.StatusCreated).at("id").str()
		script := fmt.Sprintf("[[run echo job-%d >>work; echo %d >>%s/ran]] [[say done %d]]", i, i, l.Home, i)
		if i >= firstHeld {
			script += fmt.Sprintf(" [[hold job%d]]", i)
		}
		ids, keys = append(ids, id), append(keys, s.conversationOf(id).send(script))
	}
	lab.Eventually(t, "three tasks to be halfway", func() bool {
		var working int
		for i := firstHeld; i < jobs; i++ {
			if l.Model.Holding(fmt.Sprint("job", i)) {
				working++
			}
		}
		return working == 3
	})
	for i, id := range ids {
		if status := s.conversationOf(id).get("/status"); i >= firstHeld+3 {
			status.is(obj{"status": "running", "waiting_for": "capacity"})
		} else if i < firstHeld {
			lab.Eventually(t, "a finished agent to make room", func() bool { return s.conversationOf(id).get("/status").fits(obj{"parked": true}) })
		}
	}
	s.kill()
	lab.Eventually(t, "the first run's processes to end", func() bool { return len(l.Processes()) == 0 })
	for i := firstHeld; i < jobs; i++ {
		l.Model.Release(fmt.Sprint("job", i))
	}

	s = site.serve(args...)
	for i, id := range ids {
		if h := s.conversationOf(id); i >= firstHeld && i < firstHeld+3 {
			h.awaitTask(keys[i]).is(obj{"outcome": "interrupted"})
		} else {
			h.awaitReply(keys[i]).is(fmt.Sprint("done ", i))
			h.get("/tasks/" + keys[i] + "/changes").at("files").is(arr{obj{"path": "work", "status": "added"}})
		}
	}
	ran := strings.Fields(readFile(t, filepath.Join(l.Home, "ran")))
	slices.Sort(ran)
	expect(t, "the commands that ran, and how many differ", arr{len(ran), len(slices.Compact(ran))}, arr{jobs, jobs})
	s.conversationOf(ids[firstHeld]).ask("[[recall job-5]]").is("remembered")

	for i, id := range ids {
		kept := s.ok("DELETE /v1/sessions/"+id, nil).at("keptRef").str()
		expect(t, "the work on "+kept, gitIn(t, l, "show", kept+":work"), fmt.Sprint("job-", i))
	}
	expect(t, "the project's own tree, and the processes left", arr{gitIn(t, l, "status", "--porcelain"), len(l.Processes())}, arr{"", 1})
}

func TestAnIdleAgentIsParkedUnlessItWorksInTheBackground(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	s := labSite(t, l).with("IS_SANDBOX=1").serve("--idle-park", "100ms", "--permission-mode", "bypass")
	busy, idle := s.create("claude", l.Dir).conversation(), s.create("claude", l.Dir).conversation()
	expect(t, "the agents before any message", len(claudes(l)), 0)

	busy.ask(`[[tool Bash {"command":"until [ -e go ]; do sleep 0.1; done","run_in_background":true}]] [[say started]]`).is("started")
	// Each round takes longer than the other session's agent may idle.
	for _, script := range []string{"walrus [[run true]] [[say remembered]]", "[[recall walrus]]"} {
		idle.ask(script).is("remembered")
		idle.awaitStatus(obj{"parked": true, "status": "stable", "lifecycle": "ready"})
	}
	busy.get("/status").is(obj{"parked": absent})
	must(t, os.WriteFile(filepath.Join(l.Dir, "go"), nil, 0o600))
	busy.awaitStatus(obj{"parked": true})
	lab.Eventually(t, "the agents to end", func() bool { return len(claudes(l)) == 0 })
}

func TestAUsageLimitHoldsTheAccountsOtherSessions(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	s := site.serve()
	stopped, other := s.create(demo, site.dir).conversation(), s.create(demo, site.dir).conversation()
	stopped.awaitTask(stopped.send("limit")).is(obj{"outcome": "limited"})
	key := other.send("hello")
	other.get("/status").is(obj{"status": "running", "waiting_for": "limit"})
	stopped.ok("DELETE /limit", nil)
	other.awaitReply(key)

	s.call("GET /status", nil).problem(404).at("detail").is(containing("/v1/sessions"))
	s.stop()
	home, _ := strings.CutPrefix(site.env[slices.IndexFunc(site.env, func(e string) bool { return strings.HasPrefix(e, "HOME=") })], "HOME=")
	site.refusal("server", "--state-db", filepath.Join(home, ".local/state/agentapi/sessions.db"), "--", demo).is(containing("no command"))
}
