package e2e

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestApprovalsAndPlans(t *testing.T) {
	atBothAddresses(t, func(t *testing.T, c client) {
		key, request := c.occupy()
		pending := c.get(requestPath(request)).is(obj{
			"kind": "approval", "title": present, "status": "pending", "response_capability": "live", "created_at": present,
			"closed_at": absent, "response": absent, "tool_name": "Bash", "tool_use_id": present, "input": obj{"command": "mkdir build"},
			"feedback": true, "options": including(obj{"id": "allow", "label": present, "kind": "allow"}),
		})
		c.get("/status").is(obj{"status": "stable", "lifecycle": "running", "pending_requests": 1})
		c.get("/tasks").at("tasks").is(arr{obj{"status": "running", "outcome": absent, "ended_at": absent}})

		respond := "POST " + requestPath(request) + "/respond"
		for _, answer := range []obj{{}, {"option_id": "maybe"}, {"answers": obj{"q1": arr{"a"}}}, {"text": "no option"}} {
			c.call(respond, answer).problem(400)
		}
		c.get("/requests").at("requests").is(arr{pending})
		denial := obj{"option_id": "deny", "text": "use make"}
		resolved := c.respond(request, denial).is(obj{"response": denial, "closed_at": present})
		c.call(respond, allow).problem(409)
		c.awaitReply(key).is(containing("refused", "use make"))

		key = c.send("plan")
		plan := c.awaitRequest().is(obj{"kind": "plan", "detail": containing("## A simulated plan")})
		c.get("/requests").at("requests").is(arr{resolved, obj{"id": plan.at("id")}})
		c.respond(plan, obj{"option_id": "approve"})
		c.awaitReply(key).is(containing("approved"))
	})
}

func TestQuestionsAndSecretAnswers(t *testing.T) {
	t.Parallel()
	const secret = "hunter2-walrus"
	db := filepath.Join(t.TempDir(), "state.db")
	s := startDemo(t, "--state-db", db)
	events := s.stream("/events?sync=1")
	key := s.send("question")
	request := s.awaitRequest().is(obj{"kind": "question", "options": absent, "questions": arr{
		obj{"id": "language", "question": present, "header": present, "options": including(obj{"label": "Go", "description": present})},
		obj{"multi_select": true, "free_text": true}, obj{"id": "name"}, obj{"id": "token", "secret": true},
	}})
	answers := func(language any) obj {
		return obj{"answers": obj{"language": language, "checks": arr{"Lint", "mine"}, "name": arr{"plain-name"}, "token": arr{secret}}}
	}
	respond := "POST " + requestPath(request) + "/respond"
	for _, answer := range []obj{allow, answers(arr{}), answers(arr{"Rust"}), answers(arr{"Go", "Python"})} {
		s.call(respond, answer).problem(400)
	}
	// Errors end up in logs, so they must not repeat the body either.
	malformed := s.call(respond, answers("Go")).problem(422)
	cut := s.call(respond, strings.TrimSuffix(show(answers(arr{"Go"})), "}")).problem(400)

	resolved := s.respond(request, answers(arr{"Go"}))
	resolved.at("response.answers").is(obj{"language": arr{"Go"}, "checks": arr{"Lint", "mine"}, "token": arr{"[redacted]"}})
	s.awaitReply(key).is(containing("Lint, mine", "received, and not shown"))
	shown := show(arr{malformed, cut, resolved, s.snapshot(), events.until(event("task_update", obj{"outcome": "completed"}))})
	expect(t, "what clients see", shown, not(containing(secret)))

	s.kill()
	expect(t, "the log", s.stderr(), not(containing(secret)))
	stored := readFile(t, db) + readFile(t, db+"-wal")
	if !strings.Contains(stored, "plain-name") || strings.Contains(stored, secret) {
		t.Error("the state file must hold the other answers, and not the secret one")
	}
}

func TestSteerAndInterrupt(t *testing.T) {
	atBothAddresses(t, func(t *testing.T, c client) {
		c.call("POST /interrupt", nil).problem(409)
		key, request := c.occupy()
		c.dispatch("steer", "also\n  this").is(obj{"queued": false, "steered": true, "task_key": key})
		c.get("/title").is(obj{"task": "also this"})
		c.respond(request, allow)
		c.awaitReply(key).is(containing("also"))
		c.awaitTask(key).is(obj{"id": 0, "steered": arr{1}})

		key, request = c.occupy()
		last := c.send("last")
		c.dispatch("interrupt", "urgent").is(obj{"steered": absent})
		c.awaitTask(key).is(obj{"status": "failed", "outcome": "cancelled"})
		c.awaitReply(last)
		c.prompts().is(arr{"approve", "also\n  this", "approve", "urgent", "last"})
		c.get(requestPath(request)).is(obj{"status": "withdrawn", "response_capability": "not_resumable"})
		c.call("POST "+requestPath(request)+"/respond", allow).problem(409)

		key = c.send("question")
		request = c.awaitRequest()
		c.ok("POST /interrupt", nil).is(isOK)
		c.awaitTask(key).is(obj{"outcome": "cancelled"})
		c.get(requestPath(request)).is(obj{"status": "withdrawn", "response_capability": "message"})

		for _, mode := range []string{"queue", "steer", "interrupt"} {
			c.awaitReply(c.dispatch(mode, "idle").is(obj{"queued": false, "steered": absent}).at("task_key").str())
		}
	})
}

func TestSettingsAndCompaction(t *testing.T) {
	atBothAddresses(t, func(t *testing.T, c client) {
		c.get("/settings").is(obj{"settings": obj{"permission_mode": "acceptEdits", "model": "demo-swift"}, "options": obj{
			"permission_modes": including("bypass"),
			"models":           including(obj{"id": "demo-deep", "name": present, "efforts": arr{"low", "medium", "high"}, "default_effort": "high"}),
		}})
		c.ok("PUT /settings", obj{"model": "demo-deep", "effort": "medium"})
		chosen := obj{"settings": obj{"permission_mode": "bypass", "model": "demo-deep", "effort": "medium"}}
		c.ok("PUT /settings", obj{"permission_mode": "bypassPermissions"}).is(chosen)
		for _, change := range []obj{{"permission_mode": "yolo"}, {"model": "other"}, {"permission_mode": "ask", "effort": "max"}} {
			c.call("PUT /settings", change).problem(400)
		}
		c.ok("PUT /settings", obj{}).is(chosen)

		c.call("POST /compact", nil).problem(409)
		c.ask("approve").is(containing("allowed"))
		used := c.get("/status").is(chosen).at("usage.context.used")
		c.ok("POST /compact", nil).is(isOK)
		c.get("/status").at("usage.context.used").is(not(used))
		c.call("POST /login/retry", nil).problem(409)
	})
}

func TestUsageLimit(t *testing.T) {
	atBothAddresses(t, func(t *testing.T, c client) {
		c.call("POST /limit/continue", obj{"at": "now"}).problem(409)
		c.call("DELETE /limit/continue", nil).problem(409)
		c.call("DELETE /limit", nil).problem(409)

		stop := obj{"message": containing("limit"), "stopped_at": present, "resets_at": present, "continue_at": absent}
		hitLimit := func() (held string) {
			_, request := c.occupy()
			key, held := c.send("limit"), c.send("held")
			c.respond(request, allow)
			c.awaitTask(key).is(obj{"status": "limited", "outcome": "limited", "limit": stop})
			c.queued().each("content").is(arr{"held"})
			return held
		}
		held := hitLimit()
		c.call("POST /queue/"+show(c.queued().at("0.id"))+"/steer", nil).problem(409)
		c.ok("POST /limit/continue", obj{"at": "reset"}).is(isOK)
		c.get("/status").is(obj{"limit_stop": obj{"continue_at": present}})
		c.ok("DELETE /limit/continue", nil).is(isOK)
		c.get("/status").is(obj{"limit_stop": stop, "usage": obj{"rate_limits": arr{obj{"id": present, "label": present, "used_percent": 100}}}})
		c.ok("DELETE /limit", nil).is(isOK)
		c.awaitReply(held)

		held = hitLimit()
		c.ok("POST /limit/continue", obj{"at": "now"}).is(isOK)
		c.awaitReply(held)
		c.prompts().is(arr{"approve", "limit", "held", "approve", "limit", containing("Continue"), "held"})
		c.get("/status").is(obj{"limit_stop": absent})
	})
}

func TestAutoContinue(t *testing.T) {
	t.Parallel()
	s := startDemo(t, "--auto-continue")
	s.awaitTask(s.send("limit")).is(obj{"limit": obj{"continue_at": present}})
}
