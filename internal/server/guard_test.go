package server

import (
	"bufio"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
)

func TestWhoGetsIn(t *testing.T) {
	type attempt struct {
		from        visitor
		secret      string
		read, write int
	}
	for name, c := range map[string]struct {
		cfg      Config
		attempts []attempt
	}{
		"default": {Config{}, []attempt{
			{us, "", 200, 200},
			{us, "unasked", 200, 200},
			{visitor{address: "::1", uid: 0}, "", 200, 200},
			{visitor{address: "::ffff:127.0.0.1", uid: us.uid}, "", 200, 200},
			{otherUser, "", 403, 403},
			{visitor{address: "127.0.0.1", err: errors.New("lookup failed")}, "", 403, 403},
			{faraway, "", 403, 403},
		}},
		"token": {Config{Token: "token"}, []attempt{
			{us, "", 401, 401}, {us, "toke", 401, 401}, {us, "token2", 401, 401}, {us, "TOKEN", 401, 401},
			{otherUser, "token", 200, 200}, {faraway, "token", 200, 200},
		}},
		"token from a file": {Config{Token: "\ufefftoken\r\n"}, []attempt{{us, "token", 200, 200}}},
		"key": {Config{APIKey: "key", Bind: "0.0.0.0"}, []attempt{
			{us, "", 200, 401}, {us, "wrong", 200, 401}, {us, "key", 200, 200},
			{visitor{address: "192.0.2.1", uid: us.uid}, "", 200, 401}, // ourselves, by the machine's address
			{otherUser, "", 401, 401}, {faraway, "", 401, 401}, {faraway, "key", 200, 200},
		}},
		"token and key": {Config{Token: "token", APIKey: "key"}, []attempt{
			{us, "", 401, 401}, {faraway, "token", 200, 401}, {faraway, "key", 200, 200},
		}},
		"token equal to key": {Config{Token: "same", APIKey: "same"}, []attempt{{us, "", 401, 401}, {us, "same", 200, 200}}},
		"no auth":            {Config{NoAuth: true}, []attempt{{otherUser, "", 200, 200}, {faraway, "", 200, 200}}},
		"no auth and key":    {Config{NoAuth: true, APIKey: "key"}, []attempt{{faraway, "", 200, 401}, {faraway, "key", 200, 200}}},
	} {
		h := guarded(c.cfg)
		for _, a := range c.attempts {
			for method, want := range map[string]int{
				"GET": a.read, "HEAD": a.read, "POST": a.write, "PUT": a.write, "PATCH": a.write, "DELETE": a.write, "OPTIONS": a.write, "get": a.write,
			} {
				w := a.from.ask(h, method+" /messages", bearer(a.secret), "X-Forwarded-For: 127.0.0.1")
				if w.Code != want || w.Header().Get("X-Content-Type-Options") != "nosniff" {
					t.Errorf("%s: %s by %+v: %d %v", name, method, a, w.Code, w.Header())
				}
			}
		}
	}
}

func TestAuthorizationScheme(t *testing.T) {
	h := guarded(Config{Token: "token"})
	for value, want := range map[string]int{"bearer token": 200, "BEARER  token": 200, "Basic token": 401, "token": 401, "Bearer": 401} {
		if w := us.ask(h, "GET /status", "Authorization: "+value); w.Code != want {
			t.Errorf("%q: %d", value, w.Code)
		}
	}
}

func TestRefusalsExplainThemselves(t *testing.T) {
	for _, c := range []struct {
		w                      *httptest.ResponseRecorder
		error, says, challenge string
	}{
		{us.ask(guarded(Config{Token: "t"}), "GET /status"), "unauthorized", "API token", `Bearer realm="agentapi"`},
		{us.ask(guarded(Config{APIKey: "k"}), "POST /message"), "unauthorized", "API key", `Bearer realm="agentapi"`},
		{faraway.ask(guarded(Config{APIKey: "k"}), "GET /status"), "unauthorized", "API key", `Bearer realm="agentapi"`},
		{otherUser.ask(guarded(Config{}), "GET /status"), "forbidden", "--api-token", ""},
		{us.ask(guarded(Config{}), "POST /message", "Origin: https://a.example"), "forbidden", "--allowed-origins", ""},
	} {
		var body struct{ Error, Message, Detail string }
		if err := json.Unmarshal(c.w.Body.Bytes(), &body); err != nil || body.Error != c.error ||
			!strings.Contains(body.Message, c.says) || body.Detail != body.Message ||
			c.w.Header().Get("WWW-Authenticate") != c.challenge || !strings.HasSuffix(c.w.Header().Get("Content-Type"), "json") {
			t.Errorf("want %s naming %q, got %v %s", c.error, c.says, c.w.Header(), c.w.Body)
		}
	}
}

func TestHosts(t *testing.T) {
	machine := must(os.Hostname())
	loopbacks := []string{"localhost", "LocalHost.:1", "127.0.0.1:3284", "[::1]:3284", "[::1]"}
	for name, c := range map[string]struct {
		cfg       Config
		good, bad []string
	}{
		"default": {Config{}, loopbacks,
			[]string{"foreign.example", "localhost.foreign.example", "127.0.0.1.foreign.example", "192.0.2.1", "0.0.0.0:3284", "*", ""}},
		"listed": {Config{AllowedHosts: []string{"Example.com, b.example c.example", "[2001:DB8::0:1]"}},
			append(loopbacks, "example.com:8443", "b.example", "c.example", "[2001:db8::1]:80"), []string{"www.example.com"}},
		"any":             {Config{AllowedHosts: []string{"*"}}, []string{"foreign.example"}, nil},
		"bind address":    {Config{Bind: "127.0.0.2"}, []string{"127.0.0.2:3284"}, []string{"127.0.0.3"}},
		"wide":            {Config{Bind: "0.0.0.0", NoAuth: true}, []string{"192.0.2.1:3284", "[2001:db8::1]", machine}, []string{"foreign.example"}},
		"wide with list ": {Config{Bind: "0.0.0.0", NoAuth: true, AllowedHosts: []string{"a.example"}}, []string{"a.example"}, []string{"192.0.2.1"}},
	} {
		h := guarded(c.cfg)
		for _, host := range c.good {
			if w := us.ask(h, "GET /status", "Host: "+host); w.Code != 200 {
				t.Errorf("%s: %q gave %d", name, host, w.Code)
			}
		}
		for _, host := range c.bad {
			for _, line := range []string{"GET /status", "POST /message", "GET /chat/", "GET /auth/session"} {
				w := us.ask(h, line, "Host: "+host, "X-Forwarded-Host: localhost")
				if w.Code != 400 || !strings.HasPrefix(w.Body.String(), "Invalid host header.") {
					t.Errorf("%s: %s at %q gave %d %s", name, line, host, w.Code, w.Body)
				}
			}
		}
	}
}

func TestWideBindByName(t *testing.T) {
	h := guarded(Config{Bind: "0.0.0.0", APIKey: "key"})
	short, _, _ := strings.Cut(must(os.Hostname()), ".")
	for _, c := range []struct {
		from               visitor
		line, host, secret string
		want               int
	}{
		{faraway, "POST /message", "agent.internal", "key", 200},
		{faraway, "GET /status", "agent.internal", "wrong", 400},
		{us, "GET /status", "foreign.example", "", 400},
		{faraway, "GET /chat/", short + ".local", "", 200},
		{us, "GET /status", short + ".local", "", 401}, // a name that the local network can rebind
		{us, "GET /status", "192.0.2.1", "", 200},
	} {
		if w := c.from.ask(h, c.line, "Host: "+c.host, bearer(c.secret)); w.Code != c.want {
			t.Errorf("%+v: %d %s", c, w.Code, w.Body)
		}
	}
}

var pathTricks = []string{
	"/chat/../messages", "/chat/%2e%2e/messages", "/chat%2f..%2fmessages", "/chat/..%2Fmessages", "/chat%2Fx", "/chat/./../messages",
	"/chat//../messages", "//chat/", "//", "/chatter", "/Chat/", "/chat;/messages", "/messages?/chat/", "/messages/../chat/",
	"/health/", "/health/../messages", "/auth/session/../../messages", "/auth%2Fsession", "/s/x/auth/session", "/s/chat/messages",
	"http://localhost/chat/../messages", "http://localhost", "*",
}

func TestOpenPaths(t *testing.T) {
	for want, cfg := range map[int]Config{401: {Token: "t"}, 403: {}} {
		h := guarded(cfg)
		for _, line := range []string{"GET /", "GET /health", "HEAD /health", "GET /chat/", "GET /chat/embed", "GET /chat/a%20b.js", "GET /auth/session"} {
			if w := otherUser.ask(h, line); w.Code != 200 {
				t.Errorf("%s: %d", line, w.Code)
			}
		}
		closed := []string{"GET /docs", "GET /openapi.json", "GET /metrics", "POST /", "POST /health", "POST /chat/x"}
		for _, target := range pathTricks {
			closed = append(closed, "GET "+target)
		}
		for _, line := range closed {
			if w := otherUser.ask(h, line); w.Code != want {
				t.Errorf("%s: %d, want %d", line, w.Code, want)
			}
		}
	}
}

func TestChatBasePathOpensOnlyTheChat(t *testing.T) {
	for _, c := range []struct{ base, line, want string }{
		{"/@me/app/chat", "GET /@me/app/chat/embed", "chat /chat/embed"},
		{"/@me/app/chat", "GET /chat/embed", "chat /chat/embed"},
		{"ui/", "GET /ui/", "chat /chat/"},
		{"/v1", "GET /v1/sessions", "chat /chat/sessions"},
		{"/v1", "POST /v1/sessions", "unauthorized"},
		{"/ui", "GET /ui/../messages", "unauthorized"},
		{"/", "GET /messages", "unauthorized"},
	} {
		if w := us.ask(guarded(Config{Token: "t", ChatBasePath: c.base}), c.line); !strings.Contains(w.Body.String(), c.want) {
			t.Errorf("%+v: %d %s", c, w.Code, w.Body)
		}
	}
}

func FuzzNoPathReachesTheAPI(f *testing.F) {
	for _, target := range pathTricks {
		f.Add(target)
	}
	h := guarded(Config{Token: "a token that no input holds", ChatBasePath: "/ui"})
	f.Fuzz(func(t *testing.T, target string) {
		r, err := http.ReadRequest(bufio.NewReader(strings.NewReader("GET " + target + " HTTP/1.1\r\nHost: localhost\r\n\r\n")))
		if err != nil {
			return
		}
		w := httptest.NewRecorder()
		if h.ServeHTTP(w, r); strings.HasPrefix(w.Body.String(), "api") {
			t.Errorf("%q reached %s", target, w.Body)
		}
	})
}
