package e2e

import (
	"os"
	"testing"
)

func TestV1TurnsEndTruthfully(t *testing.T) {
	t.Parallel()
	s := hostDemo(t)
	h := s.create(demo, s.site.dir)
	events := h.run("tools")
	ofType(events, "tool.started").at("0").is(exactly(obj{
		"type": "tool.started", "sessionId": h.id, "tool": "Bash", "input": obj{"command": "go test -v ./...", "description": "Run the tests"},
	}))
	ofType(events, "tool.completed").is(arr{obj{"tool": "Bash", "output": containing("PASS")}, obj{"output": containing("no such file")}, obj{}, obj{}})
	h.run("warn").each("type").is(not(including("agent.error")))
	for text, outcome := range map[string]string{"fail": "failed", "limit": "limited"} {
		end := h.run(text).is(arr{obj{}, obj{"type": "agent.error", "outcome": outcome, "message": present}}).at("-1")
		h.info().is(obj{"status": "error", "outcome": outcome, "error": end.at("message"), "taskKey": end.at("taskKey")})
	}

	feed := h.stream("/events")
	slow := h.post(obj{"content": "slow"})
	h.info().is(obj{"status": "running"})
	feed.until(obj{"event": "assistant.delta"})
	h.call("POST /messages", obj{"content": "no"}).refused(409)
	h.call("DELETE ", nil).refused(409)
	h.call("POST /rewind", obj{"userMessageId": slow}).refused(409)
	h.ok("POST /model", obj{"model": "demo-deep"}).is(obj{"applied": "live"})
	queued := h.post(obj{"content": "later", "queue": true})
	h.info().is(obj{"status": "running", "queued": 1, "outcome": absent})
	readers := []*stream{feed, h.stream("/events")} // the second comes in mid-turn
	h.ok("POST /cancel", nil).is(exactly(obj{"cancelled": true}))
	for _, reader := range readers {
		rest := reader.turn()
		rest.at("-2").is(obj{"type": "assistant.message"})
		rest.at("-1").is(obj{"type": "agent.cancelled", "taskKey": slow})
		reader.turn().is(arr{obj{"type": "agent.started", "taskKey": queued}, obj{"type": "agent.cancelled", "taskKey": queued}})
	}
	h.info().is(obj{"status": "cancelled", "queued": absent})
	h.ok("POST /model", obj{"model": "demo-swift"}).is(obj{"applied": "pending"})

	once := hosted{h.header("Idempotency-Key", "k"), h.id}
	key := once.post(obj{"content": "slow"})
	expect(t, "the key of a retry", once.post(obj{"content": "slow"}), key)
	once.call("POST /messages", obj{"content": "other"}).refused(400)
	feed.until(obj{"event": "assistant.delta"})
	s.stop()
	feed.turn().at("-1").is(obj{"type": "agent.error", "outcome": "interrupted", "taskKey": key})
	_, more := feed.read()
	expect(t, "the stream goes on", more, false)

	id := value{t, "the session", obj{"id": h.id}}
	s = s.site.serve()
	s.session(id).asked("approve")
	s.kill()
	h = s.site.serve().session(id)
	h.info().is(obj{"status": "error", "outcome": "interrupted", "error": containing("died"), "permissions": absent})
	h.say("again")
}

func TestV1Permissions(t *testing.T) {
	t.Parallel()
	s := hostDemo(t)
	h := s.create(demo, s.site.dir)
	for _, c := range []struct {
		prompt, verb string
		body         any
		reply        string
	}{
		{"approve", "approve", nil, "was allowed"}, {"approve", "reject", nil, "Rejected by user"}, {"approve", "reject", obj{"reason": "not today"}, "not today"},
		{"plan", "approve", nil, "You approved"}, {"plan", "reject", obj{"reason": "shorter"}, "shorter"},
	} {
		feed, asked := h.asked(c.prompt)
		asked.is(map[string]obj{
			"approve": {"tool": "Bash", "kind": "approval", "description": containing("mkdir build")},
			"plan":    {"tool": "plan", "kind": "plan", "description": containing("Run the tests")},
		}[c.prompt])
		h.info().is(obj{"status": "waiting_permission", "permissions": arr{obj{"permissionId": asked.at("permissionId")}}})
		h.call("POST /messages", obj{"content": "no"}).refused(409)
		h.call("DELETE ", nil).refused(409)
		route := "POST " + permissionPath(asked) + "/" + c.verb
		h.ok(route, c.body).is(exactly(map[string]obj{"approve": {"approved": true}, "reject": {"rejected": true}}[c.verb]))
		h.call(route, c.body).refused(404)
		ofType(feed.turn(), "assistant.message").at("-1.text").is(containing(c.reply))
	}

	feed, asked := h.asked("question")
	where := "/s/" + h.id + "/requests/" + asked.at("permissionId").str()
	asked.is(obj{"kind": "question", "description": containing("Which language", where)})
	h.call("POST "+permissionPath(asked)+"/approve", nil).refused(400).is(containing(where))
	h.ok("POST "+permissionPath(asked)+"/reject", nil)
	feed.turn().at("-1.type").is("agent.cancelled")

	feed, _ = h.asked("approve")
	h.ok("POST /cancel", nil)
	feed.turn().at("-1.type").is("agent.cancelled")
	h.ok("DELETE ", nil)
	_, more := feed.read()
	expect(t, "the stream of a deleted session goes on", more, false)
}

func TestV1AFailedStartIsAnErrorEvent(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	must(t, os.Chmod(site.write("claude", "#!/bin/sh\necho no licence was found >&2\nexit 3\n"), 0o700))
	h := site.with("PATH="+site.dir).serve().create("claude", site.dir)
	feed := h.stream("/events")
	for range 2 {
		key := h.post(obj{"content": "hello"})
		feed.turn().is(arr{obj{"type": "agent.error", "message": containing("did not start"), "retrying": true}})
		h.info().is(obj{"status": "running", "waitingFor": "start", "queued": 1, "error": containing("did not start")})
		h.ok("POST /cancel", nil)
		feed.turn().is(arr{obj{"type": "agent.started"}, obj{"type": "agent.cancelled", "taskKey": key}})
		h.info().is(obj{"status": "cancelled", "waitingFor": absent, "error": absent})
	}
}

func TestV1StreamOfAllSessions(t *testing.T) {
	t.Parallel()
	s := hostDemo(t, "--max-running", "1")
	a := s.create(demo, s.site.dir)
	all := s.stream("/v1/events")
	all.until(obj{"event": "sessions.synced"}).is(arr{event("session.updated", a.info()), event("sessions.synced", obj{"total": 1})})
	becomes := func(h hosted, pattern obj) {
		t.Helper()
		pattern["id"] = h.id
		all.until(event("session.updated", pattern))
	}
	b := s.create(demo, s.site.dir)
	becomes(b, obj{"status": "ready"})
	_, asked := a.asked("approve")
	becomes(a, obj{"status": "waiting_permission", "permissions": arr{obj{"permissionId": asked.at("permissionId")}}})
	b.post(obj{"content": "hello"})
	becomes(b, obj{"status": "running", "waitingFor": "capacity"})
	a.ok("POST "+permissionPath(asked)+"/approve", nil)
	becomes(b, obj{"status": "completed", "waitingFor": absent})

	a.run("limit")
	b.post(obj{"content": "hello"})
	becomes(b, obj{"status": "running", "waitingFor": "limit"})
	a.ok("DELETE ", nil)
	all.until(event("session.deleted", exactly(obj{"id": a.id})))
}
