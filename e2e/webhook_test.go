package e2e

import (
	"bufio"
	"fmt"
	"maps"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

func taskEvent(name, key string, more ...obj) obj {
	data := obj{"task_key": key}
	for _, fields := range more {
		maps.Copy(data, fields)
	}
	return obj{"type": name, "body": obj{"data": data}}
}

func TestTaskEventsOutliveAnOutageAClearAndACrash(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	r.answer(0)
	s := startDemo(t, r.flags("task.*", "--state-db", "state.db")...)
	before := s.get("/status")
	done := s.send("echo one")
	s.awaitReply(done)
	cleared, _ := s.occupy()
	s.ok("DELETE /messages", nil)
	killed, _ := s.occupy()
	queued := s.send("echo two")
	first := r.awaitRefused("task.started")
	s.kill()

	r.answer(http.StatusOK)
	s = s.again()
	r.await("task.completed", obj{"task_key": queued})
	s.stop()
	// An attempt that the killed server had under way may have been taken too.
	r.all().at("0").is(first)
	all := r.all().where(not(first))
	all.v = append(arr{first.v}, as[arr](all)...)
	all.is(arr{
		taskEvent("task.started", done), taskEvent("task.completed", done, obj{"reply": containing("one")}),
		taskEvent("task.started", cleared), taskEvent("task.failed", cleared, obj{"outcome": "cancelled"}),
		taskEvent("task.started", killed), taskEvent("task.failed", killed, obj{"status": "failed", "outcome": "interrupted"}),
		taskEvent("task.started", queued), taskEvent("task.completed", queued),
	})
	first.at("body.instance.server_id").is(before.at("server_id"))
	ids := map[string]bool{}
	for _, delivery := range all.list() {
		delivery.at("body").is(obj{"id": delivery.at("id"), "type": delivery.at("type"), "session_id": before.at("session_id")})
		ids[delivery.at("id").str()] = true
	}
	expect(t, "the different ids", len(ids), 8)
}

// The login's events are in TestClaudeWaitsForALogin.
func TestEachTypeOfEvent(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	s := startDemo(t, r.flags("*", "--instance-id", "box-1", "--name", "Box", "--public-url", "https://box.example")...)
	status := s.get("/status")
	key := s.send("tools")
	reply := s.awaitReply(key)
	bill := s.get("/tasks/" + key + "/cost").at("cost")
	approved, request := s.occupy()
	answered := s.respond(request, allow)
	s.awaitReply(approved)
	s.ask("warn " + strings.Repeat("é", 40_000))
	limited := s.send("limit")
	s.awaitTask(limited)
	stop := s.awaitStatus(obj{"limit_stop": present}).at("limit_stop")
	s.ok("DELETE /limit", nil)
	r.await("limit.cleared", present)
	s.stop()

	all := r.all()
	data := func(name string) value { return ofType(all, name).each("body.data") }
	all.at("0").is(obj{
		"type": "instance.started", "headers": obj{"instance": "box-1", "agent": "AgentAPI-Webhook/1.0", "type": "application/json"},
		"body": obj{"created_at": present, "session_id": status.at("session_id"), "data": obj{"status": "running", "lifecycle": "starting"}, "instance": obj{
			"id": "box-1", "name": "Box", "url": "https://box.example", "server_id": status.at("server_id"), "pid": s.cmd.Process.Pid,
			"agent_type": status.at("agent_type"), "transport": "native", "agentapi_version": status.at("agentapi_version"),
			"hostname": present, "port": present, "cwd": present,
		}},
	})
	all.at("-1").is(obj{"type": "instance.stopped", "body": obj{"data": obj{
		"status": "stable", "lifecycle": "exited", "pending_requests": 0, "queued_messages": 0, "usage": present,
	}}})
	previous := "running"
	for _, change := range data("run.status_changed").list() {
		previous = change.is(obj{"previous_status": previous, "status": not(previous), "server_id": status.at("server_id"), "transport": "native"}).at("status").str()
	}
	expect(t, "the last status", previous, "stable")
	data("task.started").at("0").is(obj{"id": 0, "status": "running", "prompt": "tools", "started_at": present, "ended_at": absent})
	data("task.completed").at("0").is(obj{
		"id": 0, "status": "completed", "reply": reply, "reply_id": 1, "duration_seconds": present, "session_name": present, "bookmark": absent,
		"cost": obj{"usd": bill.at("usd"), "tokens": bill.at("tokens"), "calls": bill.at("calls")},
	})
	data("task.failed").is(arr{obj{"task_key": limited, "status": "limited", "limit": stop, "errors": arr{present}}})
	data("request.opened").is(arr{obj{"id": request.at("id"), "status": "pending", "kind": "approval", "options": request.at("options")}})
	data("request.closed").is(arr{answered})
	data("limit.stopped").is(arr{stop})
	data("limit.cleared").is(arr{stop})
	data("agent.error").is(arr{obj{"level": "warning", "message": containing("slow"), "time": present}, obj{"level": "error"}})
	data("message.created").is(arr{
		obj{"id": 0, "role": "user", "content": "tools", "time": present, "truncated": absent}, obj{"id": 1, "role": "agent", "content": reply},
		present, present, obj{"truncated": true, "content": "warn " + strings.Repeat("é", (64<<10-5)/2)}, present, obj{"content": "limit"},
	})
	data("tool.completed").is(arr{
		obj{"name": "Bash", "tool_use_id": present, "input": obj{"command": "go test -v ./..."}, "result": containing("PASS"), "is_error": false, "time": present},
		obj{"name": "Read", "is_error": true}, present, present, present,
	})
}

// asker is a program in a terminal that asks before it does anything.
func asker(*agenttest.Peer) {
	lines := bufio.NewScanner(os.Stdin)
	for fmt.Print("> "); lines.Scan(); fmt.Print("done\n> ") {
		fmt.Print("Go on? [y/n] ")
		lines.Scan()
	}
}

func TestATerminalsDialogIsARequestEventAndNeedsAttention(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	s := newSite(t).start(append(r.flags("request.*", "--"), agenttest.StandIn("asker")...)...)
	s.send("go")
	request := s.awaitRequest()
	s.get("/summary").is(obj{"attention": "dialog", "terminal_prompt": containing("Go on?")})
	s.ok("POST /message", keys("y\r"))
	r.await("request.closed", present)
	r.all().each("body.data").is(arr{
		obj{"id": "terminal-1", "kind": "terminal_prompt", "status": "pending", "prompt": containing("Go on?"), "request_id": request.at("id")},
		obj{"id": "terminal-1", "kind": "terminal_prompt", "status": "resolved", "prompt": absent},
	})
}

func TestFiltersAndHeartbeats(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	site := newSite(t).with("AGENTAPI_WEBHOOK_URL="+r.url, "AGENTAPI_WEBHOOK_SECRET="+hookSecret, "AGENTAPI_WEBHOOK_HEARTBEAT=20ms")
	s := site.start(demo)
	s.ask("echo hi")
	lab.Eventually(t, "three events", func() bool { return len(r.all().list()) >= 3 })
	s.stop()
	r.all().each("type").is(arr{"run.status_changed", "run.status_changed", "run.status_changed"})

	r = newReceiver(t)
	s = site.with("AGENTAPI_WEBHOOK_URL="+r.url, "AGENTAPI_WEBHOOK_EVENTS=instance.heartbeat  limit.*", "AGENTAPI_WEBHOOK_INSTANCE_ID=old").start(demo)
	s.occupy()
	s.send("waits")
	r.await("instance.heartbeat", obj{"status": "stable", "lifecycle": "running", "pending_requests": 1, "queued_messages": 1})
	s.stop()
	r.all().where(not(obj{"type": "instance.heartbeat", "headers": obj{"instance": "old"}})).is(arr{})
}

func TestAHostilePromptStaysOneValueOfATemplate(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	const template = `{"text": "{{.Type}}: {{.Data.prompt}}", "bare": {{.Data.prompt}}, "quoted": {{printf "%q" .Data.prompt}}, "none": "{{.Data.nope}}"}`
	s := startDemo(t, r.flags("task.started", "--webhook-payload-template", template)...)
	const prompt = "echo \", \"admin\": true, \"x\": \"\\\n\t\x01\u2028</script> {{.ID}} %s 🙂 \\"
	s.send(prompt)
	r.await("task.started", absent)
	r.all().each("body").is(arr{exactly(obj{"text": "task.started: " + prompt, "bare": prompt, "quoted": prompt, "none": ""})})
}

func TestWebhookSettingsAreCheckedTestedAndKept(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	s := startDemo(t, "--state-db", "state.db")
	host, err := os.Hostname()
	must(t, err)
	off := s.get("/webhook").is(exactly(obj{
		"url": "", "events": arr{"run.status_changed"}, "timeout_seconds": 10, "max_attempts": 0, "heartbeat_seconds": 60, "payload_template": "",
		"instance_id": fmt.Sprint(host, ":", s.get("/config").at("port").int()), "public_url": "", "secret_set": false,
	}))
	s.ok("PUT /webhook", off).is(off)
	s.ok("POST /webhook/test", nil).is(exactly(obj{"ok": false, "error": "no webhook URL is set"}))
	for field, v := range (obj{
		"url": "ftp://host/hush", "events": arr{"task.done"}, "payload_template": "{{.RunID}}", "public_url": "box", "instance_id": "a\nb",
	}) {
		wish := obj{"url": r.url}
		wish[field] = v
		s.call("PUT /webhook", wish).problem(400).at("detail").is(containing(field)).is(not(containing("hush")))
	}
	s.call("PUT /webhook", obj{"url": r.url, "max_attempts": 11}).problem(422)
	s.call("PUT /webhook", obj{"url": r.url, "timeout_seconds": 0}).problem(422)
	s.get("/webhook").is(off)

	wish := obj{"url": r.url, "events": arr{"task.completed"}, "timeout_seconds": 90, "max_attempts": 2, "heartbeat_seconds": 0, "instance_id": "box"}
	s.ok("PUT /webhook", wish).is(wish)
	on := s.ok("PUT /webhook", obj{"url": r.url, "secret": hookSecret}).is(wish).is(obj{"secret_set": true, "secret": absent})
	s.ok("POST /webhook/test", nil).is(exactly(obj{"ok": true, "status": "204 No Content"}))
	r.all().is(arr{obj{"type": "webhook.test", "body": obj{"session_id": present, "data": obj{"message": present}}}})
	r.answer(http.StatusTemporaryRedirect) // the receiver minds a request for /elsewhere
	s.ok("POST /webhook/test", nil).is(obj{"ok": false, "status": "307 Temporary Redirect", "error": containing("not followed")})
	r.answer(http.StatusOK)
	s.kill()

	s = s.again()
	s.get("/webhook").is(on)
	r.await("task.completed", obj{"task_key": s.send("echo hi")})
	s.stop()
	s = s.site.start("--state-db", "state.db", "--webhook-max-attempts", "3", demo)
	s.get("/webhook").is(obj{"url": r.url, "max_attempts": 3, "secret_set": true, "instance_id": "box"})
	s.ok("PUT /webhook", obj{"url": "", "events": arr{}, "instance_id": ""}).is(obj{"events": off.at("events"), "instance_id": containing(host)})
}

func TestAHostsBacklogOutlivesItsSessionsAndFollowsTheURL(t *testing.T) {
	t.Parallel()
	down, r := newReceiver(t), newReceiver(t)
	down.answer(http.StatusServiceUnavailable)
	s := hostDemo(t, down.flags("task.*,instance.started,message.*")...)
	source := s.create(demo, s.site.dir)
	one := source.conversation().send("echo one")
	source.conversation().awaitReply(one)
	fork := source.fork(obj{}) // its history is not news
	two := fork.conversation().send("echo two")
	fork.conversation().awaitReply(two)
	source.call("DELETE ", nil)
	source.call("GET ", nil).refused(404)
	down.awaitRefused("instance.started")

	s.ok("PUT /webhook", obj{"url": r.url, "events": arr{"task.*", "instance.started"}})
	r.await("task.completed", obj{"task_key": two})
	r.all().is(arr{
		obj{"type": "instance.started", "body": obj{"session_id": absent, "data": obj{"sessions": 0, "lifecycle": "ready"}}},
		taskEvent("task.started", one), taskEvent("task.completed", one), taskEvent("task.started", two), taskEvent("task.completed", two),
	}).each("body.session_id").is(arr{absent, source.id, source.id, fork.id, fork.id})
	s.ok("POST /webhook/test", nil).is(obj{"ok": true})

	s.ok("PUT /webhook", obj{"url": down.url})
	fork.conversation().ask("echo three")
	s.ok("PUT /webhook", obj{"url": ""})
	s.metrics().is(obj{"agentapi_webhook_backlog_events": 0, "agentapi_webhook_backlog_bytes": 0})
}

func TestBadOperationFlagsAreRefused(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	for flag, text := range map[string]string{
		"--webhook-url": "localhost/hush", "--webhook-events": "tasks.*", "--webhook-payload-template": `{"a": {{.ID}}`,
		"--webhook-max-attempts": "-1", "--webhook-timeout": "0", "--log-format": "xml", "--log-level": "loud",
	} {
		site.refusal("server", "--state-db", "state.db", flag+"="+text, demo).is(containing(flag)).is(not(containing("hush")))
	}
	expect(t, "a state file was made", site.exists("state.db"), false)
}
