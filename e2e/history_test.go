package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
	"github.com/agentapi/agentapi/internal/lab/model"
)

// A logger is an agent whose logs we read.
type logger struct {
	name string
	// oneShot runs a prompt without the server.
	oneShot []string
	// delegate is a directive that gives a subagent a script, if the agent has subagents.
	delegate func(script string) string
}

var loggers = []logger{
	{"claude", []string{"-p"}, func(script string) string {
		return agenttest.Tool("Agent", obj{"description": "errand", "prompt": script})
	}},
	{"codex", []string{"exec", "--skip-git-repo-check", "--sandbox=danger-full-access"}, func(script string) string {
		return agenttest.Tool("multi_agent_v1.spawn_agent", obj{"message": script, "fork_context": true})
	}},
	{"pi", []string{"-p"}, nil},
}

// listPrices are for input and output. The last is what Pi is told of the scripted model.
var listPrices = map[string][2]float64{"claude-sonnet-4-6": {3, 15}, "claude-haiku-4-5": {1, 5}, "gpt-5.5": {5, 30}, "scripted": {3, 15}}

func historyLab(t *testing.T) *lab.Lab {
	t.Parallel()
	l := lab.New(t)
	l.Setenv("ANTHROPIC_MODEL", "claude-sonnet-4-6")
	l.Setenv("ANTHROPIC_DEFAULT_HAIKU_MODEL", "claude-haiku-4-5")
	return l
}

func (a logger) runAlone(t *testing.T, l *lab.Lab, dir, prompt string) {
	t.Helper()
	cmd := l.Command(l.Bin(a.name), append(a.oneShot[:len(a.oneShot):len(a.oneShot)], prompt)...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", a.name, err, out)
	}
}

func (a logger) start(t *testing.T, l *lab.Lab, dir string) *server {
	t.Helper()
	args := []string{"--", a.name}
	if a.name == "codex" {
		args = append(args, "--sandbox=danger-full-access")
	}
	return labSite(t, l).in(dir).start(args...)
}

func about(want float64) rule {
	return rule{fmt.Sprint("about ", want), func(v any) bool {
		got, ok := v.(float64)
		return ok && math.Abs(got-want) < 1e-9
	}}
}

// answered lists the models of the calls that the scripted model has had.
func answered(l *lab.Lab) (models []string) {
	for _, request := range l.Model.Requests() {
		if !strings.Contains(request.Path, "count_tokens") {
			models = append(models, request.Model)
		}
	}
	return models
}

// costOf is the pattern of the cost of those calls.
func costOf(models []string) obj {
	var usd float64
	for _, name := range models {
		usd += (listPrices[name][0]*model.TokensIn + listPrices[name][1]*model.TokensOut) / 1e6
	}
	return obj{"usd": about(usd), "tokens": obj{"input": len(models) * model.TokensIn, "output": len(models) * model.TokensOut}}
}

func (c client) agentSession() string { return c.get("/status").at("agent_session_id").str() }

func (c client) resume(id string, fork bool) {
	c.t.Helper()
	c.ok("POST /sessions/"+id+"/resume", obj{"fork": fork}).is(isOK)
}

func TestEarlierConversationsAreResumedAndForked(t *testing.T) {
	t.Parallel()
	for _, a := range loggers {
		t.Run(a.name, func(t *testing.T) {
			l := historyLab(t)
			// Claude Code and Pi give both directories' logs the same folder.
			dir, alike, link := filepath.Join(l.Dir, "a-b"), filepath.Join(l.Dir, "a/b"), filepath.Join(l.Home, "link")
			must(t, os.MkdirAll(dir, 0o700))
			must(t, os.MkdirAll(alike, 0o700))
			must(t, os.Symlink(dir, link))
			a.runAlone(t, l, alike, "[[say elsewhere]]")
			skipped := len(answered(l))
			const first = "apple [[think hm]] [[run echo out]] [[say one]]"
			a.runAlone(t, l, link, first)

			s := a.start(t, l, link)
			s.get("/cost").is(obj{"calls": arr{}, "cost": obj{"usd": 0, "models": arr{}, "hourly": arr{}}})
			original := s.get("/sessions").at("sessions").
				is(arr{obj{"first_prompt": first, "prompts": 1, "cost": costOf(answered(l)[skipped:])}}).at("0.id").str()
			for _, id := range []string{"..%2F" + original, "..%2Fx", "--help", original[:8], "*"} {
				s.call("POST /sessions/"+id+"/resume", obj{}).problem(http.StatusNotFound)
			}

			s.ok("POST /sessions/"+original+"/resume", nil).is(isOK)
			s.get("/messages").at("messages").each("content").is(arr{first, "one"})
			s.get("/timeline?kind=tool_result").at("events").is(arr{obj{"content": containing("out")}})
			old := s.get("/tasks").at("tasks").is(arr{obj{"outcome": "completed"}}).at("0.task_key").str()
			firstCost := costOf(answered(l)[skipped:])
			before := len(answered(l))
			key := s.send("pear [[recall apple]]")
			s.awaitReply(key).is("remembered")
			s.get("/tasks/" + key + "/cost").at("cost").is(costOf(answered(l)[before:]))
			s.get("/tasks/" + old + "/cost").at("cost").is(firstCost)
			s.get("/sessions").is(obj{"current": original, "sessions": arr{obj{"prompts": 2}}})
			originalCost := costOf(answered(l)[skipped:])

			parent := original
			for _, word := range []string{"plum", "fig"} { // the second is a fork of the fork
				s.resume(parent, true)
				s.get("/cost").at("calls").is(arr{})
				before = len(answered(l))
				s.ask(word + " [[recall pear]]").is("remembered")
				s.get("/cost").is(obj{"cost": costOf(answered(l)[before:]), "agent_session_id": not(parent)})
				parent = s.agentSession()
			}
			s.resume(parent, false)
			s.prompts().is(arr{first, containing("pear"), containing("plum"), containing("fig")})
			s.get("/tasks").at("tasks").each("outcome").is(arr{"completed", "completed", "completed", "completed"})

			s.resume(original, false)
			s.get("/cost").at("cost").is(originalCost)
			s.ask("[[words 200 0]]")
			s.ask("[[recall plum]]").is("forgotten")
			s.ok("POST /compact", nil)
			// Claude Code accounts for a compaction only when it exits.
			s.resume(original, true)
			s.ask("[[say after]]").is("after")
			s.resume(original, false)
			s.get("/sessions").is(obj{"total_cost": costOf(answered(l)[skipped:])}).at("sessions").each("prompts").
				is(including(4)).is(including(3)).is(arr{present, present, present, present})
			if a.name == "claude" {
				s.get("/cost").at("calls").is(including(obj{"unitemized": true, "priced": true}))
			}
		})
	}
}

func TestSubagentsShowTheirStepsAndCosts(t *testing.T) {
	t.Parallel()
	for _, a := range loggers {
		t.Run(a.name, func(t *testing.T) {
			l := historyLab(t)
			a.runAlone(t, l, l.Dir, "[[say before]]")
			s := a.start(t, l, l.Dir)
			r := newReceiver(t)
			s.ok("PUT /webhook", obj{"url": r.url, "secret": hookSecret, "events": arr{"task.*"}})
			original := s.get("/sessions").at("sessions.0.id").str()
			s.resume(original, false)
			s.get("/subagents").at("subagents").is(arr{})
			s.call("GET /subagents/..%2F..%2F"+original, nil).problem(http.StatusNotFound)
			if a.delegate == nil {
				return
			}

			const errand = "[[think how]] [[run echo inner]] [[hold sub]] [[say found]]"
			before := len(answered(l))
			key := s.send(a.delegate(errand) + " [[say waiting]]")
			l.Model.AwaitHold("sub")
			s.call("POST /sessions/"+original+"/resume", obj{}).problem(http.StatusConflict)
			lab.Eventually(t, "the subagent to be listed as running", func() bool {
				return s.get("/subagents").at("subagents").fits(arr{obj{"status": "running"}})
			})
			l.Model.Release("sub")
			s.awaitReply(key)

			call := s.get("/timeline?kind=tool_call").at("events").is(arr{obj{"subagent_id": absent}}).at("0.tool_use_id")
			sub := s.get("/subagents").at("subagents").is(arr{obj{"status": "completed", "parent_tool_use_id": call, "description": present}}).at("0")
			id := sub.at("id").str()
			s.get("/subagents/" + id).is(obj{"subagent": sub, "prompt": errand, "messages": arr{
				obj{"role": "assistant", "usage": present, "content": arr{obj{"thinking": "how"}, obj{"type": "tool_use", "status": "completed"}}},
				obj{"role": "user", "content": arr{obj{"type": "tool_result", "text": containing("inner")}}},
				obj{"role": "assistant", "usage": present, "content": arr{obj{"text": "found"}}},
			}})
			own := s.get("/timeline").at("events").list()
			last := own[len(own)-1].at("id").int()
			s.get(fmt.Sprint("/timeline?subagents=true&since_id=", last)).at("events").is(arr{
				obj{"id": last + 1, "kind": "thinking", "subagent_id": id, "parent_tool_use_id": call},
				obj{"kind": "tool_call"}, obj{"kind": "tool_result"}, obj{"id": last + 4, "content": "found"},
			})
			s.get("/tasks/" + key + "/cost").is(obj{"cost": costOf(answered(l)[before:])}).at("calls").where(obj{"subagent_id": id}).is(arr{present, present})
			r.await("task.completed", obj{"task_key": key}).at("cost").is(costOf(answered(l)[before:]))
			r.all().is(arr{taskEvent("task.started", key), taskEvent("task.completed", key)}) // and nothing of the resumed history

			s.resume(original, true)
			s.ask("[[say copy]]")
			s.get("/subagents").at("subagents").is(arr{})
			s.resume(original, false)
			s.get("/subagents").at("subagents").is(arr{sub})
			s.get("/sessions").at("total_cost").is(costOf(answered(l)))
		})
	}
}

// A model that the table lacks would silently take the price of an older one.
func TestClaudesModelsCostWhatItSays(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	var want arr
	for _, alias := range []string{"haiku", "sonnet", "opus", "fable"} {
		out, err := l.Command(l.Bin("claude"), "-p", "--output-format=json", "--model", alias, "[[say hi]]").Output()
		must(t, err)
		var result struct {
			USD float64 `json:"total_cost_usd"`
		}
		must(t, json.Unmarshal(out, &result))
		want = append(arr{about(result.USD)}, want...)
	}
	loggers[0].start(t, l, l.Dir).get("/sessions").at("sessions").each("cost.usd").is(want)
}

func TestAnAgentWithNoArchiveStillHasCosts(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	s := site.start("--", demo)
	for _, route := range []string{"GET /sessions", "POST /sessions/x/resume", "GET /subagents", "GET /subagents/x"} {
		s.call(route, nil).problem(http.StatusBadRequest).at("detail").is(containing("demo agent cannot"))
	}
	s.call("GET /tasks/x/cost", nil).problem(http.StatusNotFound)
	s.ask("hello")
	s.get("/timeline?subagents=true").is(s.get("/timeline"))
	name := s.get("/cost").at("calls.0.model").str()

	prices := fmt.Sprintf(`{%q: {"input": 1e6, "output": 0, "cache_read": 0, "cache_write": 0}}`, strings.ToUpper(name))
	s = site.start("--prices", site.write("prices.json", "\ufeff"+prices+"\r\n"), "--", demo)
	key := s.send("hello")
	s.awaitReply(key)
	bill := s.get("/cost")
	bill.at("cost").is(obj{"usd": bill.at("cost.tokens.input").is(not(0)), "models": arr{obj{"model": name, "priced": true}}})
	s.get("/tasks/" + key + "/cost").is(bill)

	site.refusal("server", "--prices", site.write("bad.json", `{"m": {"inptu": 1}}`), "--", demo).is(containing("--prices", "bad.json", "inptu"))
	site.refusal("server", "--prices", "none.json", "--", demo).is(containing("--prices", "none.json"))
}

func TestCodexGoesOnInACopyOfAConversationHeldElsewhere(t *testing.T) {
	l, codex := historyLab(t), loggers[1]
	holder, s := codex.start(t, l, l.Dir), codex.start(t, l, l.Dir)
	holder.ask("walrus [[say one]]")
	id := holder.get("/status").at("agent_session_id").str()
	route := "POST /sessions/" + id + "/resume"
	s.call(route, nil).problem(http.StatusConflict).at("detail").is(containing("another process", `{"fork": true}`))
	s.get("/status").is(obj{"held_elsewhere": true, "agent_session_id": id})
	key := s.send("[[recall walrus]]")
	s.ok(route, obj{"fork": true})
	s.awaitReply(key).is("remembered")
	s.get("/status").is(obj{"held_elsewhere": absent, "agent_session_id": not(id)})
}
