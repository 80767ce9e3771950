package e2e

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

const master = "the-master-token"

// holder is a client with a new scoped token, which admin makes.
func holder(admin client, wish obj, scopes ...string) (c client, id string) {
	admin.t.Helper()
	body := obj{"name": strings.Join(scopes, "+"), "scopes": scopes}
	for key, v := range wish {
		body[key] = v
	}
	made := admin.call("POST /v1/tokens", body).hasStatus(http.StatusCreated)
	return admin.bearer(made.at("token").str()), made.at("id").str()
}

// operations gives each operation of the document, with the scopes of which it needs one.
func operations(t *testing.T) map[string][]string {
	c, err := loadContract()
	must(t, err)
	all := map[string][]string{}
	for path, methods := range c.document.at("paths").v.(obj) {
		for method, op := range methods.(obj) {
			var scopes []string
			for _, way := range (value{t, path, op}).at("security").where(obj{"bearer": present}).list() {
				scopes = append(scopes, way.at("bearer.0").str())
			}
			all[strings.ToUpper(method)+" "+path] = scopes
		}
	}
	return all
}

// status makes a call without reading its reply, which may be a stream.
func (c client) status(route string) int {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	response, cancel := c.begin(method, path, nil)
	defer cancel()
	must(c.t, response.Body.Close())
	return response.StatusCode
}

func TestEveryRouteRefusesAMissingOrUnderScopedToken(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve("--api-token="+master, "--", demo)
	admin := s.bearer(master)
	id := admin.get("/status").at("session_id").str()
	lesser := []string{"read", "send", "approve", "terminal"}
	holders := map[string]client{}
	holding := func(scopes ...string) client {
		key := strings.Join(scopes, " ")
		if _, made := holders[key]; !made {
			holders[key], _ = holder(admin, nil, scopes...)
		}
		return holders[key]
	}
	parameter := regexp.MustCompile(`\{\w+\}`)
	var open []string
	for route, needs := range operations(t) {
		if needs == nil {
			open = append(open, route)
			continue
		}
		call := parameter.ReplaceAllString(strings.Replace(route, "{sessionId}", id, 1), "1")
		all := holding(slices.DeleteFunc(slices.Clone(lesser), func(scope string) bool { return slices.Contains(needs, scope) })...)
		for _, prefix := range []string{"", "/s/" + id} {
			got := arr{s.under(prefix).status(call), s.bearer("agt_GUESSED").under(prefix).status(call), all.under(prefix).status(call)}
			expect(t, prefix+" "+route, got, arr{401, 401, 403})
		}
		if needs[0] != "admin" {
			expect(t, route+" with "+needs[0], holding(needs[0]).status(call), not(403))
		}
		if route == "POST /v1/mcp" || route == "POST /a2a" {
			continue // what they do is judged call by call, which their own tests show
		}
		if method, path, _ := strings.Cut(route, " "); method != http.MethodGet && slices.Contains(needs, "read") ||
			regexp.MustCompile(`mcp|webhook|tokens|audit`).MatchString(path) && needs[0] != "admin" {
			t.Errorf("%s needs only %q", route, needs)
		}
	}
	slices.Sort(open)
	expect(t, "the open routes", open, arr{"DELETE /auth/session", "GET /auth/session", "GET /health", "POST /auth/session"})
}

func TestOnlyAdminWidensWhatTheAgentMayDo(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	bot, _ := holder(s.client, nil, "read", "send", "approve")
	v1 := bot.under("/v1/sessions/default")
	bot.call("PUT /settings", obj{"permission_mode": "bypass"}).problem(403).at("detail").is(containing("admin", "widen"))
	v1.call("POST /permission-mode", obj{"mode": "bypassPermissions"}).refused(403)
	bot.ok("PUT /settings", obj{"permission_mode": "ask", "model": "demo-deep"})
	bot.call("PUT /settings", obj{"permission_mode": "acceptEdits"}).problem(403)

	key, request := bot.occupy()
	bot.call("POST "+requestPath(request)+"/respond", obj{"option_id": "always"}).problem(403)
	bot.respond(request, allow)
	bot.awaitReply(key)

	v1.call("POST /permission-mode", obj{"mode": "dontAsk"}).refused(403)
	bot.call("POST /message", userMessage("/clear")).problem(403)
	bot.ask("/usr/bin is a path")
	s.ok("PUT /settings", obj{"permission_mode": "plan"})
	bot.call("PUT /settings", obj{"permission_mode": "ask"}).problem(403)
	key, request = bot.send("plan"), bot.await("request_update", obj{"status": "pending", "kind": "plan"})
	bot.call("POST "+requestPath(request)+"/respond", obj{"option_id": "approve_edits"}).problem(403)
	bot.respond(request, obj{"option_id": "approve"})
	bot.awaitReply(key)
	s.get("/settings").at("settings.permission_mode").is("ask")

	admin, _ := holder(s.client, nil, "admin")
	admin.ok("PUT /settings", obj{"permission_mode": "bypass"})
}

func TestKeysAndCommandsNeedMoreThanSend(t *testing.T) {
	t.Parallel()
	s := newSite(t).start(replCommand()...)
	sender, _ := holder(s.client, nil, "read", "send")
	typist, _ := holder(s.client, nil, "terminal")
	sender.call("POST /message", keys("y")).problem(403)
	for _, command := range []string{" \u200b/permissions", "hi\n/run x", "hi\r!ls"} {
		sender.call("POST /message", userMessage(command)).problem(403)
	}
	typist.call("POST /message", userMessage("hi")).problem(403)
	sender.ask("a/b").is("you said: a/b")
	for _, key := range "abc" {
		typist.ok("POST /message", keys(string(key)))
	}
	s.get("/v1/audit").at("entries").where(obj{"actor": "terminal", "status": 200}).is(arr{obj{"details": exactly(obj{"keys": "true"})}})
}

func TestATokenForOneSessionSeesNoOther(t *testing.T) {
	t.Parallel()
	s := hostDemo(t)
	mine, other := s.create(demo, s.site.dir), s.create(demo, s.site.dir)
	c, _ := holder(s.client, obj{"sessionId": mine.id}, "read", "send")
	c.under("/s/" + mine.id).ask("hello")
	c.get("/v1/sessions").is(obj{"total": 1, "sessions": arr{obj{"id": mine.id}}})
	c.stream("/v1/events").until(obj{"event": "sessions.synced"}).is(arr{obj{"data": obj{"id": mine.id}}, obj{"data": obj{"total": 1}}})
	for _, route := range []string{
		"GET /s/" + other.id + "/messages", "POST /s/" + other.id + "/message", "GET /v1/sessions/" + other.id, "GET /s/" + mine.id + "/sessions",
		"GET /s/" + mine.id + "/v1/sessions/" + other.id + "/history", fmt.Sprintf("GET /v1/sessions/%%%x%s", other.id[0], other.id[1:]), "GET /v1/agents",
	} {
		expect(t, route, c.status(route), 403)
	}
	for _, wish := range []obj{
		{"name": "x", "scopes": arr{"admin"}, "sessionId": mine.id}, {"name": "x", "scopes": arr{"read"}, "sessionId": "nobody"},
		{"name": "x", "scopes": arr{"write"}}, {"name": "x", "scopes": arr{}}, {"name": "a\nb", "scopes": arr{"read"}},
		{"name": "x", "scopes": arr{"read"}, "expiresAt": "2001-01-01T00:00:00Z"}, {"name": "x", "scopes": arr{"read"}, "expiresAt": "soon"},
	} {
		s.call("POST /v1/tokens", wish).refused(400)
	}
}

// drained waits for the end of a stream, however abrupt.
func drained(s *stream) {
	s.t.Helper()
	if _, err := io.Copy(io.Discard, s.lines); err != nil && strings.Contains(err.Error(), "deadline") {
		s.t.Fatalf("%s did not end", s.path)
	}
}

func TestRevokingOrExpiryEndsATokenAndItsStreams(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	c, id := holder(s.client, nil, "read", "terminal")
	signedIn := c.call("POST /auth/session", nil)
	signedIn.is(obj{"authenticated": true, "scopes": arr{"read", "terminal"}})
	cookie, _, _ := strings.Cut(signedIn.header.Get("Set-Cookie"), ";")
	browser := s.header("Cookie", cookie)
	browser.call("POST /message", userMessage("hi")).problem(403)
	streams := []*stream{c.stream("/events"), browser.stream("/v1/events"), c.stream("/v1/sessions/default/events")}

	s.ok("DELETE /v1/tokens/"+id, nil)
	for _, stream := range streams {
		drained(stream)
	}
	c.call("GET /status", nil).hasStatus(401).at("message").is(containing("revoked"))
	s.call("DELETE /v1/tokens/"+id, nil).refused(404)

	// On a slow machine a token may be over before it is used, so its life grows until one is not.
	for life := 500 * time.Millisecond; ; life *= 4 {
		made := s.call("POST /v1/tokens", obj{"name": "brief", "scopes": arr{"read"}, "expiresAt": time.Now().Add(life)})
		if made.status != http.StatusCreated {
			continue
		}
		brief := s.bearer(made.at("token").str())
		response, cancel := brief.begin(http.MethodGet, "/events", nil)
		_, _ = io.Copy(io.Discard, response.Body)
		cancel()
		if brief.call("GET /status", nil).hasStatus(401); response.StatusCode == http.StatusOK {
			break
		}
	}
	s.get("/v1/tokens").at("tokens").is(arr{})
}

func TestTokensAndTheirTrailOutliveACrash(t *testing.T) {
	t.Parallel()
	site := newSite(t).with("AGENTAPI_API_TOKEN=" + master)
	s := site.serve("--state-db", "state.db", "--", demo)
	made := site.spawn("token", "create", "chat bot", "--url", s.url, "--scopes", "Read,send,approve", "--expires", "1h")
	expect(t, "token create", arr{made.wait(), made.stdout()}, arr{0, matching(`^agt_\w{26}\n$`)})
	secret := strings.TrimSpace(made.stdout())
	site.refusal("token", "create", "x", "--url", s.url, "--scopes", "everything").is(containing("everything", "approve"))
	site.refusal("token", "create", "x", "--url", s.url, "--session", "").is(containing("--session"))

	bot := s.bearer(secret)
	key := bot.send("approve my private plan")
	request := bot.awaitRequest()
	bot.respond(request, obj{"option_id": "deny", "text": "private feedback"})
	bot.awaitTask(key)
	for range 3 {
		bot.call("DELETE /messages", nil).problem(403)
	}
	upload := s.bearer(master).upload("other.txt", "of any session")
	for _, route := range []string{"preview?path=state.db-wal", "content?path=state.db", "content?path=" + upload} {
		bot.call("GET /files/"+route, nil).problem(403)
	}
	s.kill()
	expect(t, "the store", readFile(t, site.path("state.db"))+readFile(t, site.path("state.db-wal")), not(containing(secret[4:])))

	s = site.serve("--state-db", "state.db", "--", demo)
	admin := s.bearer(master)
	id, session := admin.get("/v1/tokens").at("tokens.0.id").str(), s.bearer(secret).get("/status").at("session_id")
	trail := admin.get("/v1/audit").at("entries").is(arr{
		obj{"actor": "api-token", "action": "POST /upload"},
		obj{"actor": "chat bot", "action": "DELETE /messages", "status": 403},
		obj{"actor": "chat bot", "action": "POST /requests/{id}/respond", "details": obj{"id": request.at("id"), "tool": "Bash", "decision": "deny"}},
		obj{"actor": "chat bot", "tokenId": id, "action": "POST /message", "sessionId": session, "status": 200, "details": obj{"taskKey": key}},
		obj{"actor": "api-token", "action": "POST /v1/tokens", "status": 400},
		obj{"actor": "api-token", "action": "POST /v1/tokens", "status": 201, "details": obj{"tokenId": id, "name": "chat bot"}},
	})
	expect(t, "the trail", show(trail), not(matching("private|agt_")))
	admin.get("/v1/audit?limit=1&before=" + show(trail.at("1.id"))).at("entries").is(arr{trail.at("2")})

	expect(t, "token list", site.output("token", "list", "--url", s.url), matching(id+` +chat bot +approve read send +all +\d{4}-`))
	site.output("token", "revoke", id, "--url", s.url)
	s.bearer(secret).call("GET /status", nil).hasStatus(401)
}
