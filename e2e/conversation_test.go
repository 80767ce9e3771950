package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// atBothAddresses runs a test of the simulated agent at / and at /s/{id}/.
func atBothAddresses(t *testing.T, test func(*testing.T, client)) {
	t.Parallel()
	t.Run("root", func(t *testing.T) { test(t, startDemo(t).client) })
	t.Run("session", func(t *testing.T) {
		s := startDemo(t)
		test(t, s.under("/s/"+s.get("/status").at("session_id").str()))
	})
}

func (c client) port() int {
	c.t.Helper()
	port, err := strconv.Atoi(c.url[strings.LastIndex(c.url, ":")+1:])
	must(c.t, err)
	return port
}

func TestNewConversation(t *testing.T) {
	atBothAddresses(t, func(t *testing.T, c client) {
		version := c.get("/version").is(obj{"version": matching(`^\d+\.\d+\.\d+$`)}).at("version")
		c.get("/status").is(obj{
			"status": "stable", "lifecycle": "ready", "agent_type": "custom", "transport": "native", "turn": 0,
			"server_id": present, "epoch": present, "agentapi_version": version, "terminal_prompt": "", "agent_session_id": present,
			"capabilities": obj{"steer": true, "interrupt": true, "resume": true, "settings": true, "compact": true, "images": true},
			"settings":     obj{"model": "demo-swift"}, "usage": obj{"context": obj{"used": present, "size": present}},
			"pending_requests": absent, "limit_stop": absent, "login_required": absent, "session_name": absent,
		})
		c.snapshot().is(obj{
			"/messages": obj{"messages": arr{}}, "/rich-messages": obj{"messages": arr{}}, "/timeline": obj{"events": arr{}},
			"/tasks": obj{"tasks": arr{}}, "/queue": obj{"messages": arr{}}, "/requests": obj{"requests": arr{}},
		})
		c.get("/messages/count").is(obj{"count": 0})
		c.get("/title").is(obj{"title": "Ready · AgentAPI", "task": "", "status": "stable", "agent_type": "custom"})
		c.get("/workspace").is(obj{"url": ""})
		c.get("/health").is(obj{"status": "ok", "version": version})
		c.get("/ready").is(obj{"ready": true})
		c.get("/config").is(obj{"agent_type": "custom", "port": c.port()})
		c.get("/info").is(obj{"version": version, "agent_type": "custom", "features": obj{
			"messages": true, "events": true, "upload": true, "pagination": true, "slashCmd": true, "timeline": true, "mcp": present,
		}})
	})
}

func TestMessagesAndTasks(t *testing.T) {
	atBothAddresses(t, func(t *testing.T, c client) {
		const text = "  <b>\"hi\"</b> & 你好\u2028🙂\n\tsecond line\x00 "
		body := obj{"$schema": "ignored", "type": "user", "content": text}
		key := c.ok("POST /message?unknown=1", body).is(obj{"ok": true, "queued": false, "steered": absent}).at("task_key").str()
		reply := c.awaitReply(key).is(containing("[Simulated]", "你好"))
		long := strings.Repeat("界", 400)
		c.ask(long)

		c.get("/messages").at("messages").is(arr{
			obj{"id": 0, "role": "user", "content": text, "time": present}, obj{"id": 1, "role": "agent", "content": reply, "time": present},
			obj{"id": 2, "role": "user", "content": long}, obj{"id": 3, "role": "agent"},
		})
		c.get("/messages/count").is(obj{"count": 4})
		c.get("/messages?offset=1&limit=2").at("messages").each("id").is(arr{1, 2})
		c.get("/messages?offset=4").is(obj{"messages": arr{}})
		c.get("/tasks").at("tasks").is(arr{
			obj{"id": 0, "task_key": key, "status": "completed", "prompt": text, "started_at": present, "ended_at": present, "reply_id": 1},
			obj{"id": 2, "prompt": strings.Repeat("界", 1024/len("界")), "reply_id": 3, "steered": absent, "limit": absent},
		})
		c.get("/status").is(obj{"status": "stable", "turn": 2, "session_name": present, "last_activity_at": present})
		short := strings.Repeat("界", 59) + "…"
		c.get("/title").is(obj{"title": "Ready · " + short + " — AgentAPI", "task": short})

		c.awaitTask(c.send("fail")).is(obj{
			"status": "failed", "outcome": "failed", "failure_kind": "provider", "errors": arr{containing("overloaded")}, "reply_id": absent,
		})
		c.ask("warn")
		c.notices().is(arr{obj{"level": "error", "message": containing("overloaded")}, obj{"level": "warning", "time": present}})
	})
}

func TestRichMessagesAndTimeline(t *testing.T) {
	atBothAddresses(t, func(t *testing.T, c client) {
		reply := c.ask("tools")
		rich := c.get("/rich-messages").at("messages")
		call := rich.at("1.content.1.tool_use_id").is(present)
		step := func(role string, blocks ...any) obj {
			return obj{"message_id": present, "role": role, "timestamp": present, "task_id": 0, "content": blocks}
		}
		rich.is(arr{
			step("user", obj{"type": "text", "text": "tools"}),
			step("assistant", obj{"type": "thinking", "thinking": present, "text": absent},
				obj{"type": "tool_use", "tool_name": "Bash", "tool_input": obj{"command": present}, "status": "completed"}),
			step("user", obj{"type": "tool_result", "tool_use_id": call, "text": containing("PASS"), "is_error": absent}),
			step("assistant", obj{"tool_name": "Read", "status": "failed"}), step("user", obj{"is_error": true}),
			step("assistant", obj{"tool_name": "Edit"}), step("user", obj{"type": "tool_result"}),
			step("assistant", obj{"tool_name": "Read"}), step("user", obj{"images": arr{obj{"media_type": "image/png"}}}),
			step("assistant", obj{"type": "text", "text": reply}),
		})
		rich.at("-1").is(obj{"model": "demo-swift", "stop_reason": "end_turn", "usage": obj{
			"input_tokens": present, "output_tokens": present, "cache_creation_input_tokens": 0, "cache_read_input_tokens": present,
		}})
		c.get(rich.at("8.content.0.images.0.url").str()).is(containing("PNG"))

		events := c.get("/timeline").at("events")
		events.each("kind").is(strings.Fields("text thinking " + strings.Repeat("tool_call tool_result ", 4) + "system text"))
		session := c.get("/status").at("agent_session_id")
		for i, e := range events.list() {
			e.is(obj{"id": i + 1, "time": present, "agent_session_id": session, "session_id": session})
		}
		events.at("0").is(obj{"role": "user", "content": "tools", "source_id": rich.at("0.message_id")})
		events.at("2").is(obj{"role": "assistant", "tool_name": "Bash", "tool_use_id": call, "tool_input": obj{"command": present}})
		events.at("3").is(obj{"tool_use_id": call, "content": containing("PASS")})
		for query, ids := range map[string]arr{
			"kind=tool_call": {3, 5, 7, 9}, "kind=tool_call&since_id=5": {7, 9}, "kind=system&subagents=1": {11},
			"since_id=10&kind=": {11, 12}, "since_id=12": {}, "since_id=9223372036854775807": {},
		} {
			c.get("/timeline?" + query).at("events").each("id").is(ids)
		}
		for _, query := range []string{"since_id=-1", "since_id=0", "since_id=-9223372036854775808", "subagents=true"} {
			c.get("/timeline?" + query).at("events").is(events)
		}
	})
}

func TestClearing(t *testing.T) {
	atBothAddresses(t, func(t *testing.T, c client) {
		c.ok("PUT /settings", obj{"model": "demo-deep"})
		c.ask("warn")
		_, request := c.occupy()
		c.send("never sent")
		before, lastQueued, lastEvent := c.get("/status"), c.queued().at("0.id").int(), c.get("/timeline").at("events.-1.id").int()
		empty := obj{
			"/messages": obj{"messages": arr{}}, "/rich-messages": obj{"messages": arr{}}, "/timeline": obj{"events": arr{}},
			"/tasks": obj{"tasks": arr{}}, "/queue": obj{"messages": arr{}}, "/requests": obj{"requests": arr{}},
			"/messages/count": obj{"count": 0}, "/title": obj{"task": ""},
		}
		c.call("DELETE /messages?new_session=false", nil).problem(409)

		c.ok("DELETE /messages", nil).is(obj{"ok": true, "restarted": true, "new_session": true, "count": 3})
		c.awaitStatus(obj{"lifecycle": "ready"})
		c.snapshot("/messages/count", "/title").is(empty)
		c.call("POST "+requestPath(request)+"/respond", allow).problem(404)
		fresh := c.get("/status").is(obj{
			"epoch": not(before.at("epoch")), "agent_session_id": not(before.at("agent_session_id")), "session_name": absent,
			"server_id": before.at("server_id"), "session_id": before.at("session_id"), "settings": obj{"model": "demo-deep"},
		})

		_, request = c.occupy()
		next := c.send("next")
		c.queued().each("id").is(arr{lastQueued + 1})
		c.respond(request, allow)
		c.awaitReply(next)
		c.get("/messages").at("messages").each("id").is(arr{0, 1, 2, 3})
		c.get(fmt.Sprint("/timeline?since_id=", lastEvent)).at("events.0").is(obj{"content": "approve"})
		c.notices().is(arr{})

		c.ok("DELETE /messages?new_session=0", nil).is(obj{"ok": true, "restarted": false, "new_session": false, "count": 4})
		c.snapshot("/messages/count", "/title").is(empty)
		c.get("/status").is(obj{"lifecycle": "ready", "epoch": not(fresh.at("epoch")), "agent_session_id": fresh.at("agent_session_id")})
	})
}

func TestSessionAddresses(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	own := "/s/" + s.get("/status").at("session_id").str()
	s.under(own).ask("hello")
	s.under("/s/default").snapshot().is(s.snapshot())
	s.prompts().is(arr{"hello"})

	for _, id := range []string{"nobody", "..%2Fx", "a%20b"} {
		for _, route := range []string{"GET /status", "GET /events", "GET /health", "DELETE /messages", "POST /message"} {
			s.under("/s/"+id).call(route, userMessage("lost")).problem(404)
		}
	}
	// A base URL that ends in a slash must not send a client to another session.
	redirect := s.under("/s/nobody/").call("POST /message", userMessage("lost")).hasStatus(307)
	expect(t, "Location", redirect.header.Get("Location"), "/s/nobody/message")
	s.prompts().is(arr{"hello"})
}

func TestWorkspace(t *testing.T) {
	t.Parallel()
	site := newSite(t).with("CODER_URL=https://coder.example/", "CODER_WORKSPACE_OWNER_NAME=ada")
	site.serve("--", demo).get("/workspace").is(obj{"url": ""})
	site.with("CODER_WORKSPACE_NAME=dev").serve("--", demo).get("/workspace").is(obj{"url": "https://coder.example/@ada/dev"})
}
