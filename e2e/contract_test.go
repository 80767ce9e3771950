package e2e

import (
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/catalog"
	"github.com/agentapi/agentapi/internal/lab"
)

// A subject is a real agent behind the built server, on one transport.
type subject struct {
	*server
	lab *lab.Lab
	can agent.Capabilities
	// onScreen is set if replies are read from a terminal, which draws Markdown its own way.
	onScreen bool
	// touch is the script of a command that needs approval.
	touch string
	// chosen holds the settings that a scenario has changed.
	chosen obj
}

// The contract is the same for every agent. The scenarios share one conversation, since agents are
// slow to start, and each runs if the driver declares what it needs.
var scenarios = []struct {
	name   string
	needs  func(agent.Capabilities) bool
	verify func(*subject)
}{
	{"exact reply", nil, (*subject).repliesExactly},
	{"tool call", func(c agent.Capabilities) bool { return c.Tools }, (*subject).showsItsWork},
	{"queue", nil, (*subject).keepsAQueue},
	{"steer", func(c agent.Capabilities) bool { return c.Steer }, (*subject).isSteered},
	{"interrupt", func(c agent.Capabilities) bool { return c.Interrupt }, (*subject).isInterrupted},
	{"image", func(c agent.Capabilities) bool { return c.Images }, (*subject).takesAnImage},
	{"allow and deny", func(c agent.Capabilities) bool { return c.Approvals }, (*subject).asksFirst},
	{"crash", func(c agent.Capabilities) bool { return c.Resume }, (*subject).resumesAfterACrash},
	{"settings", func(c agent.Capabilities) bool { return c.Settings }, (*subject).takesSettings},
	{"restart", func(c agent.Capabilities) bool { return c.Resume || c.Settings }, (*subject).restarts},
	{"compact", func(c agent.Capabilities) bool { return c.Compact }, (*subject).compacts},
	{"refusals", nil, (*subject).refusesWhatItCannotDo},
	{"provider error", nil, (*subject).failsTruthfully},
	{"new conversation", nil, (*subject).forgets},
}

func TestContract(t *testing.T) {
	t.Parallel()
	for _, a := range catalog.Agents {
		for _, d := range a.Drivers {
			if a.Tested == "" {
				continue // the lab does not have it
			}
			t.Run(a.Type+" "+string(d.Transport), func(t *testing.T) {
				t.Parallel()
				driver, err := d.New(agent.Config{Argv: a.Commands[:1]})
				must(t, err)
				s := &subject{lab: lab.New(t), can: driver.Capabilities()}
				s.onScreen = d.Transport == catalog.PTY && !s.can.Tools
				flags := []string{"--state-db", filepath.Join(s.lab.Home, "state.db"), "--transport", string(d.Transport)}
				s.touch = "[[run touch %s]]"
				switch name := a.Type + " " + string(d.Transport); {
				case name == "opencode pty": // it has no flag for asking
					s.lab.Setenv("OPENCODE_PERMISSION", `{"bash":"ask"}`)
				case name == "kimi pty": // nor has this, which asks by default
				case name == "codex pty": // it asks only when the model wants to leave the sandbox
					s.touch = `[[tool exec_command {"cmd":"touch %s","sandbox_permissions":"require_escalated","justification":"to write"}]]`
					fallthrough
				case s.can.Approvals && !s.can.Settings:
					flags = append(flags, "--permission-mode", "ask")
				}
				s.server = labSite(t, s.lab).start(append(flags, "--", a.Commands[0])...)
				s.get("/status").is(obj{"agent_type": a.Type, "transport": d.Transport, "capabilities": s.can})
				for _, scenario := range scenarios {
					if scenario.needs != nil && !scenario.needs(s.can) {
						t.Logf("%s: not declared", scenario.name)
						continue
					}
					t.Log(scenario.name)
					scenario.verify(s)
				}
				s.stop()
				expect(t, "the processes left", s.lab.Processes(), nil)
			})
		}
	}
}

// lastRequest is the body of the latest model request that holds the text.
func (s *subject) lastRequest(text string) value {
	for _, request := range slices.Backward(s.lab.Model.Requests()) {
		if strings.Contains(string(request.Body), text) && strings.Contains(string(request.Body), `"tools"`) {
			return value{s.t, "the model request", request.Path + " " + string(request.Body)}
		}
	}
	s.t.Fatalf("the model never got %q", text)
	return value{}
}

// blocks are the blocks of a task's rich messages.
func (s *subject) blocks(key string) value {
	all := arr{}
	for _, m := range s.get("/rich-messages").at("messages").where(obj{"task_id": s.get("/tasks/" + key).at("task.id")}).list() {
		all = append(all, as[arr](m.at("content"))...)
	}
	return value{s.t, "the blocks", all}
}

func (s *subject) repliesExactly() {
	text := "# 你好，世界 🙂\n\n```go\n\tif a < b && c {}\n```\n> │ ❯ \"quoted\" \\n end"
	if s.onScreen {
		text = "你好，世界。\n\nThe answer is 42."
	} else if s.get("/status").fits(obj{"transport": "pty"}) {
		text = strings.ReplaceAll(text, "\t", "  ") // an input box turns the script's tab into spaces
	}
	for range 2 {
		s.ask("walrus [[say " + text + "]]").is(text)
	}
	s.ask("[[words 4 1]]").is(matching("^w0 w1 w2 w3 ?$"))
	roles := arr{"user", "agent", "user", "agent", "user", "agent"}
	if s.get("/status").fits(obj{"transport": "pty"}) {
		roles = append(arr{"agent"}, roles...) // the greeting
	}
	s.get("/messages").at("messages").each("role").is(roles)
	s.notices().where(obj{"level": "error"}).is(arr{})
}

func (s *subject) showsItsWork() {
	key := s.send("[[think pondering]] [[say before]] [[run echo made-$((6*7))]] [[say after]]")
	s.allowUntil("the task to end", func() bool { return s.get("/tasks/" + key).fits(obj{"outcome": present}) })
	s.awaitReply(key).is("before\n\nafter")
	blocks := s.blocks(key).is(including(obj{"type": "thinking", "thinking": containing("pondering")}))
	call := blocks.where(obj{"type": "tool_use"}).is(arr{obj{"tool_name": present, "status": "completed"}}).at("0")
	expect(s.t, "the tool's input", show(call.at("tool_input")), containing("echo made-"))
	blocks.where(obj{"type": "tool_result"}).is(arr{obj{"tool_use_id": call.at("tool_use_id"), "text": containing("made-42"), "is_error": absent}})
}

func (s *subject) keepsAQueue() {
	first := s.send("[[say first]] [[hold queue]]")
	s.lab.Model.AwaitHold("queue")
	second, third := s.send("[[say second]]"), s.send("[[recall second]]")
	s.queued().each("task_key").is(arr{second, third})
	s.get("/status").is(obj{"status": "running"})
	s.lab.Model.Release("queue")
	s.awaitReply(first).is("first")
	s.awaitReply(second).is("second")
	s.awaitReply(third).is("remembered")
}

func (s *subject) isSteered() {
	key := s.send("[[say straight]] [[hold steer]]")
	s.lab.Model.AwaitHold("steer")
	s.dispatch("steer", "[[say turned]]").is(obj{"steered": true, "task_key": key})
	s.lab.Model.Release("steer")
	s.awaitReply(key).is(matching("turned$"))
	s.get("/tasks").at("tasks.-1").is(obj{"task_key": key, "steered": arr{present}})
}

func (s *subject) isInterrupted() {
	key := s.runCommand(s.lab, "[[run sleep 9001]] [[say too late]]")
	s.ok("POST /interrupt", nil)
	s.awaitTask(key).is(obj{"status": "failed", "outcome": "cancelled"})
	lab.Eventually(s.t, "the command to end", func() bool { return len(commands(s.lab)) == 0 })

	key = s.send("[[say half]] [[hold interrupt]]")
	s.lab.Model.AwaitHold("interrupt")
	next := s.dispatch("interrupt", "[[say instead]]").at("task_key").str()
	s.awaitTask(key).is(obj{"outcome": "cancelled"})
	s.awaitReply(next).is("instead")
}

func (s *subject) takesAnImage() {
	data := picture(s.t)
	s.ask(`[[say seen]] @"` + s.upload("a.png", data) + `"`).is("seen")
	// Some agents encode it again, so only the file's signature is sure to stay.
	s.lastRequest("[[say seen]]").is(containing("image/png", base64.StdEncoding.EncodeToString([]byte(data[:9]))))
}

func (s *subject) asksFirst() {
	if s.can.Settings {
		s.ok("PUT /settings", obj{"permission_mode": "default"}).at("settings.permission_mode").is("ask")
	}
	for _, kind := range []string{"deny", "allow"} {
		key := s.send(fmt.Sprintf(s.touch, kind) + " [[say over]]")
		request := s.awaitRequest().is(obj{"kind": "approval"})
		expect(s.t, "the request", show(request), containing("touch "+kind))
		status := s.get("/status").is(obj{"status": "stable", "pending_requests": 1})
		if status.fits(obj{"transport": "pty"}) {
			status.at("terminal_prompt").is(containing(request.at("options.0.label").str()))
		}
		expect(s.t, "the file came before its answer", s.site.exists(kind), false)
		s.respond(request, optionOfKind(request, kind))
		// After a denial some agents go on and some stop.
		s.awaitTask(key).at("outcome").is(matching(map[string]string{"allow": "^completed$", "deny": "^(completed|cancelled)$"}[kind]))
		expect(s.t, "the file "+kind+" exists", s.site.exists(kind), kind == "allow")
	}
}

func (s *subject) resumesAfterACrash() {
	killed := s.runCommand(s.lab, "[[run sleep 9002]]")
	next := s.send("[[recall walrus]]")
	s.kill()
	lab.Eventually(s.t, "the first run's processes to end", func() bool { return len(s.lab.Processes()) == 0 })
	s.server = s.again()
	s.awaitReply(next).is("remembered")
	s.awaitTask(killed).is(obj{"outcome": "interrupted"})
	s.get("/messages").at("messages").where(obj{"content": "first"}).is(arr{obj{"role": "agent"}})
}

func (s *subject) takesSettings() {
	current := s.get("/settings")
	for _, bad := range []obj{{"model": "no such model"}, {"effort": "superhuman"}, {"permission_mode": "reckless"}} {
		s.call("PUT /settings", bad).problem(400)
	}
	s.get("/settings").is(current)

	change := obj{}
	for _, mode := range current.at("options.permission_modes").list() {
		if change["permission_mode"] == nil || mode.fits("plan") {
			change["permission_mode"] = mode
		}
	}
	for _, model := range current.at("options.models").where(obj{"efforts": present}).list() {
		if model.at("id").fits(current.at("settings.model")) {
			change["effort"] = model.at("efforts.-1")
		}
	}
	s.ok("PUT /settings", change).at("settings").is(change)
	s.ask("[[say set]]").is("set")
	s.chosen = change
}

func (s *subject) restarts() {
	before := s.snapshot()
	s.stop()
	s.server = s.again()
	s.snapshot().is(before)
	if s.can.Settings {
		s.get("/status").at("settings").is(s.chosen)
	}
	if s.can.Resume {
		s.ask("[[recall walrus]]").is("remembered")
	}
}

func (s *subject) compacts() {
	s.ask("[[words 100 0]]")
	calls, messages := len(s.lab.Model.Requests()), s.get("/messages")
	s.ok("POST /compact", nil)
	expect(s.t, "the model was asked for a summary", len(s.lab.Model.Requests()) > calls, true)
	s.get("/messages").is(messages)
	s.ask("[[say compacted]]").is("compacted")
}

func (s *subject) refusesWhatItCannotDo() {
	key := s.send("[[say busy]] [[hold refusals]]")
	s.lab.Model.AwaitHold("refusals")
	for _, c := range []struct {
		can   bool
		route string
		body  any
	}{
		{s.can.Steer, "POST /message", obj{"type": "user", "content": "x", "dispatch_mode": "steer"}},
		{s.can.Interrupt, "POST /interrupt", nil},
		{s.can.Compact, "POST /compact", nil},
		{s.can.Settings, "PUT /settings", obj{"model": "x"}},
	} {
		if !c.can {
			s.call(c.route, c.body).problem(400).at("detail").is(containing("cannot"))
		}
	}
	s.lab.Model.Release("refusals")
	s.awaitReply(key).is("busy")
}

func (s *subject) failsTruthfully() {
	s.awaitTask(s.send("[[fail 400]]")).is(obj{
		"status": "failed", "outcome": "failed", "failure_kind": "provider", "errors": arr{present}, "reply_id": absent,
	})
	s.ask("[[say recovered]]").is("recovered")
}

func (s *subject) forgets() {
	s.ok("DELETE /messages", nil)
	s.ask("[[recall recovered]]").is("forgotten")
}
