package e2e

import (
	"crypto/rand"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

func TestTheHubServesItsNodesAPI(t *testing.T) {
	t.Parallel()
	project := labSite(t, lab.New(t))
	h := newSite(t).hub("--nats-port=0")
	all := h.stream("/v1/events")
	n := h.node("one", project, "--label", "os=linux")
	all.until(event("node.updated", obj{"name": "one", "online": true, "labels": obj{"os": "linux"}, "projects": arr{project.dir}}))
	h.get("/v1/server").is(obj{"hub": true, "runtimes": including(obj{"runtime": demo})})
	n.get("/v1/nodes").is(obj{"nodes": arr{}})
	admin := func(t *testing.T) client {
		c := h.client
		c.t = t
		return c
	}

	t.Run("Claude Code's approval", func(t *testing.T) {
		c := admin(t)
		task := c.order(obj{"runtime": "claude", "projectPath": project.dir, "permissionMode": "ask", "prompt": "[[run touch allowed]] [[say marigold]]"})
		waiting := c.result(task).is(obj{"status": "waiting", "node": "one", "request": obj{"kind": "approval"}})
		id := waiting.at("sessionId").str()
		c.comesTo("/v1/sessions", obj{"sessions": including(obj{"id": id, "node": "one", "status": "waiting_permission"})})
		expect(t, "the command has run unasked", project.exists("allowed"), false)
		approver, _ := holder(c, nil, "approve")
		approver.under("/s/"+id).respond(waiting.at("request"), allow)
		c.result(task).is(obj{"outcome": "completed", "reply": "marigold", "changes": obj{"files": arr{obj{"path": "allowed"}}}})
		expect(t, "the command has run", project.exists("allowed"), true)
		c.comesTo("/v1/nodes", obj{"nodes": arr{obj{"running": 0, "usd": not(0)}}})
		c.get("/v1/audit").at("entries").is(including(obj{"actor": "approve", "status": 200}))
	})

	t.Run("streams", func(t *testing.T) {
		s := admin(t).create(demo, project.dir).conversation()
		streams := []*stream{s.stream("/events?sync=1&delta=1"), s.socket("/events?sync=1&delta=1")}
		key := s.send("slow")
		for _, events := range streams {
			events.until(event("item_delta", obj{"text": matching(`^(\d+ )+$`)}))
		}
		s.ok("POST /interrupt", nil)
		for _, events := range streams {
			events.until(event("task_update", obj{"task_key": key, "outcome": "cancelled"}))
		}
		admin(t).comesTo("/v1/tasks/"+key, obj{"outcome": "cancelled", "node": "one"})
	})

	t.Run("uploads and the terminal", func(t *testing.T) {
		s := admin(t).create(demo, project.dir).conversation()
		data := make([]byte, 3<<20)
		_, _ = rand.Read(data) // it never fails
		if readFile(t, s.upload("noise.bin", string(data))) != string(data) {
			t.Error("the upload has changed on its way")
		}
		s.call("PUT /settings", `{"model": "`+strings.Repeat("x", 3<<20)+`"}`).problem(http.StatusRequestEntityTooLarge)
		shell := s.socket("/terminal")
		s.ok("POST /terminal/input", obj{"data": "echo shell-$((6*7))\n"})
		shellShows(shell, "shell-42")
	})

	t.Run("fork and delete", func(t *testing.T) {
		c := admin(t)
		first := c.create(demo, project.dir)
		task := c.order(obj{"sessionId": first.id, "prompt": "echo walrus"})
		c.get("/v1/tasks?limit=1").at("tasks").is(arr{obj{"prompt": "echo walrus", "sessionId": first.id}})
		c.result(task).is(obj{"reply": containing("walrus")})
		fork := c.session(first.call("POST /fork", nil).hasStatus(http.StatusCreated).is(obj{"forkedFrom": first.id, "node": "one"}))
		c.get("/v1/sessions").at("sessions").is(including(obj{"id": fork.id}))
		fork.say("echo again").is(containing("again"))
		fork.conversation().prompts().is(arr{"echo walrus", "echo again"})

		events := c.stream("/v1/events")
		events.until(obj{"event": "sessions.synced"})
		first.ok("DELETE ", nil)
		events.until(event("session.deleted", obj{"id": first.id}))
		first.call("GET ", nil).refused(404)
		c.call("GET "+task, nil).refused(404)
		c.allTasks(200).is(not(including(obj{"sessionId": first.id})))
		c.call("GET /status", nil).problem(404).at("detail").is(containing("/s/{id}/"))
	})

	t.Run("run and MCP", func(t *testing.T) {
		newSite(t).in(project.dir).with("AGENTAPI_API_TOKEN="+h.token).runDemo("--url", h.url, "echo heron").is(obj{"code": 0, "out": containing("heron")})
		d := admin(t).delegator()
		d.ok("list_agents", nil).is(obj{"directories": arr{project.dir}})
		task := d.ok("start_task", obj{"prompt": "echo otter", "agent": demo, "directory": project.dir}).is(obj{"outcome": "completed", "reply": containing("otter")})
		d.ok("follow_up", obj{"sessionId": task.at("sessionId"), "prompt": "echo stoat"}).is(obj{"reply": containing("stoat")})
	})

	t.Run("every route needs its scope", func(t *testing.T) {
		c := admin(t)
		id, holders := c.create(demo, project.dir).id, map[string]client{}
		nobody := h.stranger()
		nobody.t = t
		parameter := regexp.MustCompile(`\{\w+\}`)
		for route, needs := range operations(t) {
			if needs == nil {
				continue
			}
			others := slices.DeleteFunc([]string{"read", "send", "approve", "terminal"}, func(scope string) bool { return slices.Contains(needs, scope) })
			name := strings.Join(others, " ")
			if _, made := holders[name]; !made {
				holders[name], _ = holder(c, nil, others...)
			}
			call := parameter.ReplaceAllString(strings.Replace(route, "{sessionId}", id, 1), "1")
			for _, prefix := range []string{"", "/s/" + id} {
				expect(t, prefix+" "+route, arr{nobody.under(prefix).status(call), holders[name].under(prefix).status(call)}, arr{401, 403})
			}
		}
		// Only the node can judge this, so it must have the caller's scopes and not the hub's.
		bot, _ := holder(c, nil, "read", "send")
		bot.under("/s/"+id).call("PUT /settings", obj{"permission_mode": "bypass"}).problem(403)
		bot.header("Agentapi-Caller", `{"scopes": ["admin"]}`).under("/s/"+id).call("PUT /settings", obj{"permission_mode": "bypass"}).problem(403)
		bot.call("POST /v1/tasks", demoTask(project.dir, "hi")).refused(403)
	})

	t.Run("a token for one session", func(t *testing.T) {
		mine, other := admin(t).create(demo, project.dir), admin(t).create(demo, project.dir)
		foreign := admin(t).order(obj{"sessionId": other.id, "prompt": "echo theirs"})
		c, _ := holder(admin(t), obj{"sessionId": mine.id}, "read", "send")
		c.result(c.order(obj{"prompt": "echo mine"})).is(obj{"sessionId": mine.id, "outcome": "completed"})
		c.get("/v1/tasks").at("tasks").is(arr{obj{"prompt": "echo mine"}})
		c.get("/v1/sessions").is(obj{"total": 1, "sessions": arr{obj{"id": mine.id}}})
		c.stream("/v1/events").until(obj{"event": "sessions.synced"}).is(arr{obj{"data": obj{"id": mine.id}}, obj{"data": obj{"total": 1}}})
		for _, route := range []string{
			"GET /s/" + other.id + "/messages", "POST /s/" + other.id + "/message", "GET /v1/sessions/" + other.id, "GET /s/" + mine.id + "/sessions",
			"GET /s/" + mine.id + "/v1/sessions/" + other.id + "/history", "GET /s/" + mine.id + "/metrics", "GET /v1/tasks?sessionId=" + other.id,
			"GET /v1/nodes", "GET /v1/agents",
		} {
			expect(t, route, c.status(route), 403)
		}
		c.call("POST /v1/tasks", obj{"sessionId": other.id, "prompt": "hi"}).refused(403)
		c.call("GET "+foreign, nil).refused(404)
		c.call("POST "+foreign+"/cancel", nil).refused(404)
	})
}
