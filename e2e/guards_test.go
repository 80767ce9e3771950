package e2e

import (
	"regexp"
	"strings"
	"testing"
)

// byFlagAndVariable runs a test with a setting given each way.
func byFlagAndVariable(t *testing.T, flag, text string, test func(*testing.T, *server)) {
	t.Parallel()
	t.Run("flag", func(t *testing.T) { test(t, newSite(t).serve("--"+flag+"="+text, "--", demo)) })
	t.Run("variable", func(t *testing.T) {
		name := "AGENTAPI_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
		test(t, newSite(t).with(name+"="+strings.ReplaceAll(text, ",", " ")+"\r").serve("--", demo))
	})
}

func TestDefaultGuards(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	expect(t, "the address", s.url, matching(`^http://localhost:\d+$`))
	s.header("Host", "other.example").call("GET /status", nil).hasStatus(400).is(containing("Invalid host header."))
	page := s.header("Origin", "http://localhost:3000")
	for _, contentType := range []string{"application/json", "text/plain", "application/x-www-form-urlencoded"} {
		page.header("Content-Type", contentType).call("POST /message", userMessage("hi")).problem(403)
	}
	page.under("/s/default").call("DELETE /messages", nil).problem(403)
	s.prompts().is(arr{})
	s.get("/auth/session").is(obj{"auth_required": false, "authenticated": true})
}

func TestAPIToken(t *testing.T) {
	byFlagAndVariable(t, "api-token", "s3cret", func(t *testing.T, s *server) {
		for _, path := range []string{"/status", "/events", "/openapi.json", "/s/default/messages", "/s/nobody/messages"} {
			refused := s.bearer("wrong").call("GET "+path, nil).hasStatus(401)
			refused.is(obj{"error": "unauthorized", "message": present})
			expect(t, "the challenge", refused.header.Get("WWW-Authenticate"), `Bearer realm="agentapi"`)
		}
		s.get("/health")
		s.bearer("s3cret").ask("hi")

		s.call("POST /auth/session", nil).problem(401)
		cookie, _, _ := strings.Cut(s.bearer("s3cret").call("POST /auth/session", nil).hasStatus(200).header.Get("Set-Cookie"), ";")
		s.header("Cookie", cookie).prompts().is(arr{"hi"})
		s.header("Cookie", cookie).ok("DELETE /auth/session", nil).is(obj{"auth_required": true, "authenticated": false})
		expect(t, "the log", s.stderr(), not(containing("s3cret")))
	})
}

func TestGeneratedToken(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--api-token", "--bind=0.0.0.0"} {
		s := newSite(t).serve(flag, "--", demo)
		printed := regexp.MustCompile(`API token: (\S{20,})\n`).FindStringSubmatch(s.stderr())
		if printed == nil {
			t.Fatalf("%s printed no token", flag)
		}
		s.call("GET /status", nil).hasStatus(401)
		s.bearer(printed[1]).get("/status")
	}
}

func TestAPIKey(t *testing.T) {
	byFlagAndVariable(t, "api-key", "s3cret", func(t *testing.T, s *server) {
		s.call("POST /message", userMessage("no key")).hasStatus(401)
		s.under("/s/default").call("PUT /settings", obj{}).hasStatus(401)
		s.awaitReply(s.bearer("s3cret").send("hi"))
		s.prompts().is(arr{"hi"})
	})
}

func TestAllowedHosts(t *testing.T) {
	byFlagAndVariable(t, "allowed-hosts", "a.example,b.example", func(t *testing.T, s *server) {
		s.header("Host", "b.example:8080").get("/status")
		s.header("Host", "c.example").call("GET /status", nil).hasStatus(400)
	})
}

func TestAllowedOrigins(t *testing.T) {
	byFlagAndVariable(t, "allowed-origins", "https://a.example,https://b.example", func(t *testing.T, s *server) {
		sent := s.header("Origin", "https://b.example").call("POST /message", userMessage("hi")).hasStatus(200)
		expect(t, "the origin allowed", sent.header.Get("Access-Control-Allow-Origin"), "https://b.example")
		s.header("Origin", "https://c.example").call("POST /message", userMessage("hi")).problem(403)
	})
}

func TestBind(t *testing.T) {
	byFlagAndVariable(t, "bind", "127.0.0.1", func(t *testing.T, s *server) {
		expect(t, "the address", s.url, matching(`^http://127\.0\.0\.1:\d+$`))
		s.get("/status")
	})
}
