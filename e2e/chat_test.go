package e2e

import (
	"bufio"
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/agentapi/agentapi/internal/lab"
)

func (c client) home() string { return c.call("GET /", nil).hasStatus(307).header.Get("Location") }

func TestChatIsServedToAnyone(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve("--api-token=s3cret", "--", demo)
	expect(t, "where / leads, and the log", arr{s.home(), s.stderr()}, arr{"chat/embed", containing("Chat: " + s.url + "/chat/\n")})
	for path, base := range map[string]string{"/chat": "chat/", "/chat/": "../chat/", "/chat/embed": "../chat/"} {
		page := s.call("GET "+path, nil).hasStatus(200)
		page.is(containing(`<base href="` + base + `"`))
		expect(t, "the policy", page.header.Get("Content-Security-Policy"), matching(`^default-src 'none'; .*; frame-ancestors 'self'$`))
		expect(t, "the resource policy", page.header.Get("Cross-Origin-Resource-Policy"), "cross-origin")
	}
	s.call("GET /chat/nothing.js", nil).hasStatus(404)

	host := hostDemo(t, "--api-token")
	token := regexp.MustCompile(`API token: (\S+)`).FindStringSubmatch(host.stderr())[1]
	expect(t, "where / leads, and the log", arr{host.home(), host.stderr()}, arr{"chat/", containing("Chat: " + host.url + "/chat/#token=" + token + "\n")})
}

func TestChatInsideCoder(t *testing.T) {
	t.Parallel()
	const base = "/@me/work/apps/agent/chat"
	s := newSite(t).with("CODER_URL=https://Coder.example:443/a", "CODER_AGENT_URL=http://inner.example:3000/").
		serve("-c", base, "-o", "https://*.app.example", "--", demo)
	expect(t, "where / leads", s.home(), base+"/embed")
	page := s.call("GET "+base+"/embed", nil).hasStatus(200)
	page.is(containing(`<base href="../../../../../chat/"`))
	expect(t, "the policy", page.header.Get("Content-Security-Policy"),
		matching(regexp.QuoteMeta(`frame-ancestors 'self' https://*.app.example https://coder.example http://inner.example:3000`)+"$"))

	open := newSite(t).with("CODER_URL=https://a.example; script-src *").serve("-o", "*", "--", demo)
	expect(t, "the policy", open.call("GET /chat/", nil).header.Get("Content-Security-Policy"), matching(`frame-ancestors 'self' \*$`))
}

func TestServerDescribesItself(t *testing.T) {
	t.Parallel()
	s := newSite(t).with("CODER_URL=https://coder.example", "CODER_WORKSPACE_OWNER_NAME=me", "CODER_WORKSPACE_NAME=work").serve("--", demo)
	dir, err := filepath.EvalSymlinks(s.site.dir)
	must(t, err)
	s.get("/v1/server").is(obj{"hosting": false, "version": present, "directory": dir, "workspaceUrl": "https://coder.example/@me/work",
		"runtimes": arr{obj{"runtime": present, "name": present, "installed": true, "enabled": true}}})

	host := hostDemo(t)
	host.ok("PATCH /v1/config", obj{"codex": obj{"enabled": false}})
	host.get("/v1/server").is(obj{"hosting": true, "workspaceUrl": absent}).at("runtimes").
		is(including(obj{"runtime": "claude", "name": "Claude Code", "installed": false, "enabled": true})).
		is(including(obj{"runtime": "codex", "enabled": false})).is(including(obj{"runtime": demo, "installed": true}))
}

func TestSessionsSayWhatNeedsAttention(t *testing.T) {
	t.Parallel()
	s := hostDemo(t)
	h, all := s.create(demo, t.TempDir()), s.stream("/v1/events")
	h.info().is(obj{"updatedAt": h.info().at("createdAt"), "prompt": absent, "attention": absent})
	key := h.post(obj{"content": "approve " + strings.Repeat("é", 300)})
	all.until(event("session.updated", obj{"attention": "request", "prompt": "approve " + strings.Repeat("é", 192)}))
	h.conversation().respond(h.conversation().awaitRequest(), allow)
	ended := strings.TrimSuffix(h.conversation().awaitTask(key).at("ended_at").str(), "Z")
	all.until(event("session.updated", obj{"status": "completed", "attention": absent, "updatedAt": containing(ended)}))
	h.post(obj{"content": "limit"})
	all.until(event("session.updated", obj{"attention": "limit", "prompt": "limit"}))

	newSite(t).serve(standIn("broken")...).stream("/v1/events").until(event("session.updated", obj{"attention": "exited"}))
}

func TestWindowAndTranscript(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	s.get("/transcript").is(obj{"earlier": false, "tasks": arr{}, "items": arr{}, "requests": arr{}})
	key, request := s.occupy()
	s.respond(request, allow)
	s.awaitReply(key)
	s.ask("two")
	s.ask("three")

	replay := s.stream("/events?delta=1&tail=1").until(obj{"id": present})
	epoch := replay.at("0").is(event("session_sync", obj{"full": true, "earlier": true})).at("data.epoch")
	last := replay.where(obj{"event": "task_update"}).is(arr{obj{"data": obj{"prompt": "three"}}}).at("0.data.id").int()
	s.get(fmt.Sprint("/transcript?tasks=1&before=", last)).is(obj{"earlier": true, "epoch": epoch, "tasks": arr{obj{"prompt": "two"}}, "requests": arr{}}).
		at("items.0").is(obj{"from_user": true, "text": "two", "done": true})
	s.get(fmt.Sprint("/transcript?before=", last)).is(obj{"earlier": false, "tasks": arr{present, present}, "requests": arr{obj{"id": request.at("id")}}})
	s.get("/transcript?before=0").is(obj{"earlier": false, "tasks": arr{}})

	for path, status := range map[string]int{
		"/transcript?before=1": 404, "/transcript?before=99": 404, "/transcript?before=x": 422, "/transcript?tasks=0": 422,
		"/events?sync=1&tail=1": 422, "/events?delta=1&tail=0": 422, "/events?delta=1&tail=1001": 422,
	} {
		s.call("GET "+path, nil).problem(status)
	}
}

// socket is stream over WebSocket.
func (c client) socket(path string) *stream {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), lab.Patience)
	c.t.Cleanup(cancel)
	conn, response, err := websocket.Dial(ctx, c.url+c.prefix+path, &websocket.DialOptions{HTTPClient: &http.Client{Transport: c}})
	must(c.t, err)
	messages := websocket.NetConn(ctx, conn, websocket.MessageBinary)
	s := &stream{c.t, c.documented(path), response.Header, bufio.NewReader(messages), func() { _ = messages.Close() }}
	c.t.Cleanup(s.close)
	return s
}

func TestStreamsOverWebSocket(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	s.ask("hi")
	events, all := s.under("/s/default").socket("/events?delta=1"), s.socket("/v1/events")
	events.until(obj{"id": present}).is(s.stream("/events?delta=1").until(obj{"id": present}))
	all.until(obj{"event": "sessions.synced"})

	handshake := s.header("Connection", "Upgrade").header("Upgrade", "websocket")
	handshake.call("GET /events?tail=1", nil).problem(422)
	handshake.header("Origin", "http://localhost:3000").call("GET /events", nil).problem(403)

	key, _ := s.occupy()
	s.stop()
	events.until(event("task_update", obj{"task_key": key, "outcome": "interrupted"}))
	for more := true; more; { // until a clean end
		_, more = events.read()
	}
}

func TestStyledScreen(t *testing.T) {
	t.Parallel()
	s := newSite(t).start(replCommand("-W", "40")...)
	screen := s.stream("/internal/screen?styled=1")
	screen.until(event("screen", obj{"screen": "a tiny program\r\n>\r\x1b[2C\x1b[?25h\x1b[?1l\x1b[?2004l"}))
	s.ok("POST /message", keys(" ")) // moves only the cursor
	screen.until(event("screen", obj{"screen": containing("\x1b[3C")}))
}
