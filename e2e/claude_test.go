package e2e

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

// startClaude runs the real Claude Code.
func startClaude(t *testing.T, l *lab.Lab, flags ...string) *server {
	t.Helper()
	return labSite(t, l).start(append(flags, "--", "claude")...)
}

// modelCalls lists the conversation that each request for a turn held. Side jobs, such as titles,
// offer no tools.
func modelCalls(t *testing.T, l *lab.Lab) (calls []string) {
	t.Helper()
	for _, request := range l.Model.Requests() {
		var body struct {
			Messages json.RawMessage
			Tools    []struct{}
		}
		must(t, json.Unmarshal(request.Body, &body))
		if len(body.Tools) > 0 && !strings.Contains(request.Path, "count_tokens") {
			calls = append(calls, string(body.Messages))
		}
	}
	return calls
}

func lastModelCall(t *testing.T, l *lab.Lab) value {
	t.Helper()
	return value{t, "the model's calls", asJSON(modelCalls(t, l))}.at("-1")
}

// longCommand runs until it is ended, and leaves a child in a session of its own.
const longCommand = "[[run setsid sleep 9001 & sleep 9002]]"

func commands(l *lab.Lab) []lab.Process {
	return slices.DeleteFunc(l.Processes(), func(p lab.Process) bool { return !strings.HasPrefix(p.Command, "sleep 900") })
}

func optionOfKind(request value, kind string) obj {
	return obj{"option_id": request.at("options").where(obj{"kind": kind}).at("0.id")}
}

// allowUntil grants every approval until the condition holds.
func (c client) allowUntil(what string, done func() bool) {
	c.t.Helper()
	lab.Eventually(c.t, what, func() bool {
		for _, request := range c.get("/requests").at("requests").where(obj{"status": "pending"}).list() {
			c.respond(request, optionOfKind(request, "allow"))
		}
		return done()
	})
}

// runCommand sends a script with one command, allows it, and waits for its processes.
func (c client) runCommand(l *lab.Lab, script string) (key string) {
	c.t.Helper()
	key = c.send(script)
	c.allowUntil("the command to run", func() bool { return len(commands(l)) == strings.Count(script, "sleep 900") })
	return key
}

func TestClaudeRepliesExactly(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	s := startClaude(t, l)
	s.get("/status").is(obj{"agent_type": "claude", "transport": "native", "status": "stable", "settings": obj{"permission_mode": "ask"}})

	const text = "# 你好，世界 🙂\n\n```go\n\tif a < b && c {}\n```\n> │ ❯ \"quoted\" \\n\u2028end"
	const script = "[[think pondering]] [[say " + text + "]]"
	var want arr
	var key string
	for i := range 3 {
		key = s.send(script)
		want = append(want, obj{"id": 2 * i, "role": "user", "content": script}, obj{"id": 2*i + 1, "role": "agent", "content": text})
	}
	s.awaitTask(key)
	s.get("/messages").at("messages").is(want)
	s.get("/rich-messages").at("messages.1").is(obj{
		"role": "assistant", "model": present, "stop_reason": "end_turn", "usage": obj{"input_tokens": 1000, "output_tokens": 100},
		"content": arr{obj{"type": "thinking", "thinking": "pondering"}, obj{"type": "text", "text": text}},
	})
	s.awaitStatus(obj{"status": "stable", "session_name": "Scripted title", "usage": obj{"context": obj{"used": present}}})

	data := picture(t)
	s.ask(`[[say seen]] @"` + s.upload("a picture.png", data) + `"`).is("seen")
	lastModelCall(t, l).is(containing(`"image/png"`, base64.StdEncoding.EncodeToString([]byte(data))))

	s.awaitTask(s.send("[[fail 400]]")).is(obj{
		"status": "failed", "outcome": "failed", "failure_kind": "provider", "errors": arr{containing("scripted failure")}, "reply_id": absent,
	})
	s.get("/messages").at("messages.-1").is(obj{"role": "user"})
	s.ask("[[say recovered]]").is("recovered")

	s.ok("DELETE /messages?new_session=false", nil)
	s.ask("[[recall recovered]]").is("remembered")
	s.ok("DELETE /messages", nil)
	s.ask("[[recall recovered]]").is("forgotten")
}

func TestClaudeApprovals(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	s := startClaude(t, l)

	key := s.send("[[run touch denied]] [[say understood]]")
	s.respond(s.awaitRequest(), obj{"option_id": "deny", "text": "leave it alone"})
	s.awaitReply(key).is("understood")
	lastModelCall(t, l).is(containing("leave it alone"))

	key = s.send("[[run touch allowed]] [[say made]]")
	request := s.awaitRequest().is(obj{"kind": "approval", "tool_name": "Bash", "input": obj{"command": "touch allowed"}, "feedback": true})
	request.at("options").each("id").is(arr{"allow", "allow_always", "deny"})
	s.get("/status").is(obj{"status": "stable", "pending_requests": 1})
	expect(t, "the file came before its approval", s.site.exists("allowed"), false)
	s.respond(request, allow)
	s.awaitReply(key).is("made")
	expect(t, "the allowed and denied files exist", arr{s.site.exists("allowed"), s.site.exists("denied")}, arr{true, false})

	s.get("/rich-messages").at("messages").each("content.0").where(obj{"type": "tool_use"}).is(arr{
		obj{"status": "failed"}, obj{"status": "completed", "tool_use_id": request.at("tool_use_id")},
	})
}

func TestClaudeQuestionAndPlan(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	s := startClaude(t, l, "--permission-mode", "plan")
	s.get("/settings").at("settings.permission_mode").is("plan")

	key := s.send(`[[tool AskUserQuestion {"questions":[{"question":"Which?","header":"Pick","multiSelect":false,` +
		`"options":[{"label":"A","description":"a"},{"label":"B","description":"b"}]}]}]]`)
	request := s.awaitRequest().is(obj{"kind": "question", "questions": arr{
		obj{"id": "q1", "question": "Which?", "header": "Pick", "free_text": true, "options": arr{obj{"label": "A"}, obj{"label": "B"}}},
	}})
	s.call("POST "+requestPath(request)+"/respond", allow).problem(400)
	s.respond(request, obj{"answers": obj{"q1": arr{"a third way"}}})
	s.awaitReply(key)
	lastModelCall(t, l).is(containing("a third way"))

	key = s.send(`[[tool Write {"file_path":"$PLAN","content":"# The plan"}]] [[tool ExitPlanMode {}]] ` +
		`[[tool Write {"file_path":"built","content":"yes"}]]`)
	request = s.awaitRequest().is(obj{"kind": "plan", "detail": "# The plan", "feedback": true})
	request.at("options").each("id").is(arr{"default", "acceptEdits", "deny"})
	s.respond(request, obj{"option_id": "acceptEdits"})
	s.awaitReply(key)
	expect(t, "the file", readFile(t, s.site.path("built")), "yes")
	s.get("/status").at("settings.permission_mode").is("acceptEdits")
}

func TestClaudeSteerAndInterrupt(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	s := startClaude(t, l)

	key := s.send("[[say working]] [[hold steer]]")
	l.Model.AwaitHold("steer")
	s.await("message_update", obj{"role": "agent", "message": "working"})
	s.get("/status").is(obj{"status": "running"})
	s.dispatch("steer", "[[say turned]]").is(obj{"steered": true, "task_key": key})
	l.Model.Release("steer")
	s.awaitReply(key).is("turned")
	s.get("/tasks").at("tasks").is(arr{obj{"steered": arr{2}}})
	s.get("/messages").at("messages").each("content").is(arr{present, "working", "[[say turned]]", "turned"})

	key = s.runCommand(l, longCommand)
	next := s.send("[[recall turned]]")
	s.ok("POST /interrupt", nil)
	s.awaitTask(key).is(obj{"status": "failed", "outcome": "cancelled"})
	lab.Eventually(t, "the command to end", func() bool { return len(commands(l)) == 0 })
	s.awaitReply(next).is("remembered")
}

func TestClaudeShellGetsProviderSettingsAndNoSecrets(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	s := labSite(t, l).with(
		"AGENTAPI_API_TOKEN=leaked-token", "AGENTAPI_API_KEY=leaked-key", "AGENTAPI_WEBHOOK_SECRET=leaked-secret",
		"CLAUDE_CODE_SESSION_ID=leaked-session", "CLAUDE_CODE_MESSAGING_TOKEN=leaked-message", "CLAUDE_CODE_CHILD_NOTES_DIR=/leaked",
		"AWS_REGION=kept-region", "IS_SANDBOX=1",
	).serve("--permission-mode", "bypass", "--", "claude")
	// The shell's variables have passed through Claude Code, which sets some of these itself.
	s.bearer("leaked-key").ask(`[[run env > shell.env; tr '\0' '\n' < /proc/$CLAUDE_PID/environ > agent.env]]`)
	for _, name := range []string{"shell.env", "agent.env"} {
		env := value{t, name, readFile(t, s.site.path(name))}
		env.is(containing("AWS_REGION=kept-region\n", "ANTHROPIC_BASE_URL="+l.Model.URL+"\n")).is(not(containing("leaked")))
	}
}

func TestClaudeWaitsForALogin(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	l.Unsetenv("ANTHROPIC_API_KEY")
	site := labSite(t, l)
	r := newReceiver(t)
	s := site.serve(r.flags("login.*", "--", "claude")...)
	s.awaitStatus(obj{"login_required": present}).at("login_required").is(obj{"agent": "Claude Code", "command": "claude auth login", "message": present})
	key := s.dispatch("queue", "[[say in]]").is(obj{"queued": true}).at("task_key").str()
	s.ok("POST /login/retry", nil).is(isOK)

	site.write("../.claude/settings.json", `{"env":{"ANTHROPIC_API_KEY":"scripted"}}`)
	s.awaitReply(key).is("in")
	s.get("/status").is(obj{"login_required": absent})
	login := r.await("login.completed", obj{"command": "claude auth login"})
	r.all().is(arr{obj{"type": "login.required", "body": obj{"data": login}}, obj{"type": "login.completed"}})
}
