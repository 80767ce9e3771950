package e2e

import (
	"strings"
	"testing"
)

func TestV1Sessions(t *testing.T) {
	t.Parallel()
	s := hostDemo(t)
	dir := s.site.dir
	s.get("/v1/sessions").is(exactly(obj{"sessions": arr{}, "total": 0, "limit": 20, "offset": 0}))
	made := s.call("POST /v1/sessions", "\ufeff"+show(obj{"runtime": demo, "projectPath": dir, "title": "ignored", "model": 1})).hasStatus(201).value
	made.is(obj{"createdAt": milliseconds}).
		is(exactly(obj{"id": made.at("id"), "runtime": demo, "projectPath": dir, "status": "ready", "createdAt": made.at("createdAt"), "updatedAt": made.at("createdAt")}))
	a, b, c := s.session(made), s.create(demo, dir), s.create(demo, dir)
	a.info().is(made)

	a.ok("PATCH ", obj{"title": "  First \n"}).is(obj{"id": a.id, "title": "First"})
	a.ok("POST /tag", obj{"tag": " night "}).is(obj{"tag": "night"})
	for _, removal := range []any{nil, " "} {
		b.ok("POST /tag", obj{"tag": "x"})
		b.ok("POST /tag", obj{"tag": removal}).is(obj{"tag": absent})
	}
	a.get("/usage").is(exactly(obj{"costUsd": 0, "inputTokens": 0, "outputTokens": 0, "reasoningTokens": 0, "cacheReadTokens": 0, "cacheWriteTokens": 0}))
	a.ok("POST /model", obj{"model": " demo-deep "}).is(exactly(obj{"model": "demo-deep", "applied": "pending"}))
	a.ok("POST /permission-mode", obj{"mode": "bypass"}).is(exactly(obj{"mode": "bypassPermissions", "applied": "pending"}))
	a.say("approve").is(containing("allowed"))
	a.get("/usage").is(obj{"inputTokens": not(0), "outputTokens": not(0)})
	a.conversation().get("/status").at("settings").is(obj{"model": "demo-deep", "permission_mode": "bypass"})
	before := a.info().is(obj{"status": "completed", "outcome": "completed", "providerSessionId": present, "model": "demo-deep", "permissionMode": "bypassPermissions"})

	s.get("/v1/sessions").is(obj{"total": 3}).at("sessions").each("id").is(arr{c.id, b.id, a.id})
	s.get("/v1/sessions?status=ready&limit=1&offset=1").is(obj{"sessions": arr{obj{"id": b.id}}, "total": 2, "limit": 1, "offset": 1})
	s.get("/v1/sessions?limit=9223372036854775807&offset=9223372036854775807").is(obj{"sessions": arr{}, "total": 3})
	c.ok("DELETE ", nil).is(exactly(obj{"deleted": true}))
	c.call("GET ", nil).refused(404)

	s.stop()
	s = s.site.serve()
	s.get("/v1/sessions").at("sessions").is(arr{obj{"id": b.id}, before})
	a = s.session(before)
	a.ok("POST /model", obj{"model": nil}).is(exactly(obj{"model": nil, "applied": "pending"}))
	a.info().is(obj{"model": absent})
}

func TestV1Config(t *testing.T) {
	t.Parallel()
	s := hostDemo(t)
	on, off := exactly(obj{"enabled": true}), exactly(obj{"enabled": false})
	s.get("/v1/config").is(obj{"claude": on, "codex": on, "opencode": on, "pi": on, demo: on})
	s.get("/v1/agents").at("agents").is(arr{obj{"runtime": demo, "models": including(obj{"id": "demo-deep", "displayName": "Demo Deep", "description": present})}})
	for _, bad := range []any{nil, obj{}, obj{"hal": obj{"enabled": true}}, obj{"codex": true}, obj{"codex": obj{}}, obj{"claude": off, "codex": obj{"enabled": "no"}}, "[]", "null"} {
		s.call("PATCH /v1/config", bad).refused(400)
	}
	changed := s.ok("PATCH /v1/config", obj{demo: obj{"enabled": false, "more": 1}, "other": 1}).is(obj{demo: off, "claude": on, "other": absent})
	s.stop()
	s = s.site.serve()
	s.get("/v1/config").is(changed)
	s.get("/v1/agents").is(exactly(obj{"agents": arr{}}))
	s.call("POST /v1/sessions", obj{"runtime": demo, "projectPath": s.site.dir}).refused(400).is(containing("disabled"))
}

var agentNamedRoutes = map[string]any{
	"GET /claude-tools": nil, "POST /claude-tool-permissions": obj{"deny": arr{}}, "POST /claude-effort-level": obj{"effort": "low"},
	"POST /codex-sandbox-mode": obj{"mode": "read-only"}, "POST /codex-reasoning-effort": obj{"effort": "low"},
	"POST /codex-web-search": obj{"enabled": true}, "POST /codex-additional-directories": obj{"directories": arr{}},
}

func TestV1Refusals(t *testing.T) {
	t.Parallel()
	s := hostDemo(t)
	dir := s.site.dir
	for why, body := range map[string]any{
		"runtime": obj{"projectPath": dir}, "projectPath": obj{"runtime": demo}, "unknown runtime": obj{"runtime": "hal", "projectPath": dir},
		"not installed": obj{"runtime": "claude", "projectPath": dir}, "absolute": obj{"runtime": demo, "projectPath": "."},
		"no directory": obj{"runtime": demo, "projectPath": dir + "/gone"}, "worktree": obj{"runtime": demo, "projectPath": dir, "worktree": true},
		"not JSON": "{", "UTF-8": "{\"runtime\": \"\xff\"}", "expected object": "[]", "expected string": obj{"runtime": 1, "projectPath": dir},
	} {
		s.call("POST /v1/sessions", body).refused(400).is(containing(why))
	}
	for _, query := range []string{"status=busy", "limit=0", "limit=1.5", "offset=-1", "offset=x"} {
		s.call("GET /v1/sessions?"+query, nil).refused(400)
	}
	s.call("GET /v1/nothing", nil).refused(404)
	s.call("PUT /v1/sessions", nil).refused(405)

	h, unknown := s.create(demo, dir), s.under("/v1/sessions/unknown")
	before := h.info()
	withFile := func(file any) obj { return obj{"content": "x", "attachments": arr{file}} }
	for route, bodies := range map[string]arr{
		"PATCH ":                {nil, obj{"title": " "}, obj{"title": nil}},
		"POST /tag":             {nil, obj{"tag": 1}},
		"POST /model":           {obj{}, obj{"model": false}},
		"POST /permission-mode": {nil, obj{"mode": ""}, obj{"mode": "reckless"}},
		"POST /fork":            {obj{"upToMessageId": 1}},
		"POST /rewind":          {nil, obj{"userMessageId": ""}, obj{"userMessageId": "x", "dryRun": "yes"}},
		"GET /history?limit=0":  {nil},
		"POST /messages": {
			nil, obj{"content": " \n"}, obj{"content": 1}, obj{"content": "x", "attachments": "a"}, withFile(nil), withFile(attachment("image", "image/png", "")),
			withFile(attachment("video", "image/png", "a")), withFile(attachment("image", "image/bmp", "a")), withFile(attachment("image", "text/plain", "a")),
			withFile(obj{"kind": "image", "mediaType": "image/png", "data": "not base64"}),
		},
	} {
		for _, body := range bodies {
			h.call(route, body).refused(400)
			unknown.call(route, body).refused(404).is("Session not found")
		}
	}
	for route, body := range agentNamedRoutes {
		h.call(route, body).refused(400).is(containing(demo))
		unknown.call(route, body).refused(404)
	}
	for route, status := range map[string]int{
		"GET /history": 404, "POST /fork": 409, "POST /cancel": 409, "POST /permissions/x/approve": 404, "POST /permissions/x/reject": 404,
	} {
		h.call(route, nil).refused(status)
	}
	h.call("POST /rewind", obj{"userMessageId": "x"}).refused(409)
	unknown.call("GET /events", nil).refused(404)

	patient := h.header("Expect", "100-continue")
	patient.call("PATCH ", obj{"title": strings.Repeat("x", 1<<20)}).refused(413).is(containing("1 MiB"))
	patient.call("POST /messages", obj{"content": strings.Repeat("x", 32<<20)}).refused(413).is(containing("32 MiB"))
	h.info().is(before)
	h.say("large", attachment("document", "text/plain", strings.Repeat("x", 2<<20))).is(containing("1 document"))
}

func TestV1HistoryAndFork(t *testing.T) {
	t.Parallel()
	s := hostDemo(t)
	h := s.create(demo, s.site.dir)
	image := attachment("image", "image/png", picture(t))
	image["filename"] = "a.png"
	reply := h.say("hello", image).is(containing("1 image"))
	live := h.run("tools")
	history := h.history()
	history.at("0").is(exactly(obj{"type": "user.message", "sessionId": h.id, "text": "hello", "messageId": history.at("0.messageId"), "attachments": arr{image}}))
	history.at("1").is(obj{"type": "assistant.message", "text": reply, "messageId": present})
	history.at("2").is(obj{"text": "tools", "messageId": live.at("0.taskKey")})
	expect(t, "the second turn", as[arr](history)[3:], live.where(obj{"type": not(matching(`^agent\.|delta`))}))
	h.get("/history?offset=1&limit=2").at("events").is(arr{history.at("1"), history.at("2")})
	h.get("/history?offset=99").is(exactly(obj{"events": arr{}}))
	h.ok("POST /rewind", obj{"userMessageId": history.at("0.messageId")}).is(obj{"canRewind": false, "error": containing("git"), "filesChanged": absent})
	h.ok("POST /rewind", obj{"userMessageId": "unknown"}).is(obj{"canRewind": false, "error": containing("unknown")})

	h.ok("PATCH ", obj{"title": "Source"})
	h.ok("POST /tag", obj{"tag": "t"})
	h.ok("POST /model", obj{"model": "demo-deep"})
	h.ok("POST /permission-mode", obj{"mode": "default"})
	whole, part := h.fork(nil), h.fork(obj{"upToMessageId": history.at("1.messageId")})
	whole.info().is(obj{"title": "Source (fork)", "tag": absent, "model": absent, "permissionMode": "default", "forkedFromMessageId": absent, "outcome": absent})
	whole.history().each("type").is(history.each("type"))
	whole.get("/usage").is(obj{"inputTokens": 0})
	part.info().is(obj{"forkedFromMessageId": history.at("1.messageId")})
	part.history().is(arr{obj{"text": "hello", "sessionId": part.id}, obj{"text": reply}})
	part.say("more")
	part.info().is(obj{"status": "completed", "providerSessionId": not(h.info().at("providerSessionId"))})
	h.history().is(history)
	h.call("POST /fork", obj{"upToMessageId": "unknown"}).refused(404)
}

func TestV1OnAServerWithACommand(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	h := s.session(s.get("/v1/sessions").at("sessions").is(arr{obj{"id": s.get("/status").at("session_id"), "status": "ready", "projectPath": present}}).at("0"))
	h.say("hello").is(s.get("/messages").at("messages.1.content"))
	h.ok("PATCH ", obj{"title": "Mine"}).is(obj{"title": "Mine", "status": "completed"})
	runtime := h.info().at("runtime").str()
	s.get("/v1/config").is(exactly(obj{runtime: obj{"enabled": true}}))
	for route, body := range map[string]any{
		"POST /v1/sessions": obj{"runtime": demo, "projectPath": s.site.dir}, "PATCH /v1/config": obj{runtime: obj{"enabled": false}},
		"DELETE " + h.prefix: nil, "POST " + h.prefix + "/fork": nil,
	} {
		s.call(route, body).refused(409).is(containing("no command"))
	}
}
