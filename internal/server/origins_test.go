package server

import (
	"net/http"
	"strings"
	"testing"
)

func TestWritesFromPages(t *testing.T) {
	h := guarded(Config{AllowedHosts: []string{"agent.example"}})
	for want, cases := range map[int][][]string{
		200: {
			{},
			{"Origin: http://localhost:3284"},
			{"Origin: http://localhost:3284", "Sec-Fetch-Site: same-origin"},
			// Behind proxies that end TLS, and keep or replace Host.
			{"Origin: https://agent.example", "Host: agent.example"},
			{"Origin: https://agent.example", "Sec-Fetch-Site: same-origin"},
			{"Origin: http://agent.example:8080", "X-Forwarded-Host: agent.example:8080, inner"},
		},
		403: {
			{"Origin: https://foreign.example"},
			{"Origin: https://foreign.example", "Content-Type: text/plain"},
			{"Origin: https://foreign.example", "Content-Type: application/json"},
			{"Origin: http://localhost:3000"},
			{"Origin: http://localhost:3000", "Sec-Fetch-Site: same-site"},
			{"Origin: http://localhost"},
			{"Origin: http://127.0.0.1:3284"},
			{"Origin: http://agent.example", "Host: agent.example", "Sec-Fetch-Site: cross-site"},
			{"Origin: null"},
			{"Origin: null", "Sec-Fetch-Site: same-origin"},
			{"Origin: nonsense"},
			{"Sec-Fetch-Site: cross-site"},
			{"Sec-Fetch-Site: same-site"},
		},
	} {
		for _, headers := range cases {
			for _, line := range []string{"POST /message", "DELETE /messages", "DELETE /auth/session"} {
				if w := us.ask(h, line, headers...); w.Code != want {
					t.Errorf("%s %q: %d, want %d", line, headers, w.Code, want)
				}
			}
		}
	}
}

func preflight(h http.Handler, origin, headers string) http.Header {
	w := faraway.ask(h, "OPTIONS /message", "Origin: "+origin, "Access-Control-Request-Method: PATCH", "Access-Control-Request-Headers: "+headers)
	if w.Code != http.StatusNoContent {
		panic(w.Body.String())
	}
	return w.Header()
}

func TestForeignPagesCannotRead(t *testing.T) {
	h := guarded(Config{})
	read := us.ask(h, "GET /messages", "Origin: http://localhost:3000").Header()
	if read.Get("Access-Control-Allow-Origin") != "" || read.Get("Cross-Origin-Resource-Policy") != "same-origin" {
		t.Errorf("read: %v", read)
	}
	if got := preflight(h, "http://localhost:3000", "content-type"); got.Get("Access-Control-Allow-Origin") != "" {
		t.Errorf("preflight: %v", got)
	}
}

func TestListedOrigins(t *testing.T) {
	h := guarded(Config{Token: "t", AllowedOrigins: []string{"HTTPS://App.example:443/,https://*.example.com", "http://localhost:* http://[::1]:3000"}})
	cookie := signInWith(t, h, "t")
	for origin, listed := range map[string]bool{
		"https://app.example": true, "https://a.b.example.com": true, "http://localhost:5173": true, "http://[::1]:3000": true,
		"http://app.example": false, "https://app.example:8443": false, "https://example.com": false, "https://badexample.com": false,
		"https://a.example.com.foreign.example": false, "http://localhost.foreign.example": false, "null": false,
	} {
		w := us.ask(h, "POST /message", "Origin: "+origin, "Sec-Fetch-Site: cross-site", cookie)
		pre := preflight(h, origin, "authorization,content-type,idempotency-key,last-event-id")
		for _, got := range []http.Header{w.Header(), pre} {
			if (got.Get("Access-Control-Allow-Origin") == origin) != listed || (got.Get("Access-Control-Allow-Credentials") == "true") != listed {
				t.Errorf("%s: %v", origin, got)
			}
		}
		if (w.Code == 200) != listed {
			t.Errorf("%s: %d", origin, w.Code)
		}
	}
	if w := us.ask(h, "GET /status", "Origin: https://app.example"); w.Code != 401 || w.Header().Get("Access-Control-Allow-Origin") == "" {
		t.Errorf("a listed page cannot read its 401: %d %v", w.Code, w.Header())
	}
	if got := preflight(h, "https://app.example", "x-forwarded-host"); got.Get("Access-Control-Allow-Origin") != "" {
		t.Errorf("a page may forge X-Forwarded-Host: %v", got)
	}
}

func TestAnyOriginNeverUsesCookies(t *testing.T) {
	h := guarded(Config{Token: "t", AllowedOrigins: []string{"*", "https://app.example"}})
	cookie := signInWith(t, h, "t")
	for _, line := range []string{"GET /messages", "POST /message"} {
		w := us.ask(h, line, "Origin: http://localhost:3000", bearer("t"))
		if w.Code != 200 || w.Header().Get("Access-Control-Allow-Origin") != "*" || w.Header().Get("Access-Control-Allow-Credentials") != "" {
			t.Errorf("%s with the token: %d %v", line, w.Code, w.Header())
		}
		for origin, want := range map[string]int{"http://localhost:3000": 401, "null": 401, "https://app.example": 200, "http://localhost:3284": 200} {
			if w := us.ask(h, line, "Origin: "+origin, cookie); w.Code != want {
				t.Errorf("%s from %s with the cookie: %d", line, origin, w.Code)
			}
		}
	}
	if w := us.ask(h, "POST /message", "Sec-Fetch-Site: same-site", cookie); w.Code != 401 {
		t.Errorf("a write from an unnamed page with the cookie: %d", w.Code)
	}
}

func FuzzListedOriginAdmitsNoStranger(f *testing.F) {
	for _, seed := range []string{"https://*.example.com", "http://localhost:*", "https://*", "http://[::1]:3000/", "https://s*", "https://*."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, given string) {
		rule, err := newOriginRule([]string{given})
		if err != nil || strings.Contains(strings.ToLower(given), ".invalid") {
			return
		}
		for _, origin := range []string{"null", "https://stranger.invalid", "http://stranger.invalid:80", "https://stranger.invalid."} {
			if rule.lists(&http.Request{Header: http.Header{"Origin": {origin}}}) {
				t.Errorf("%q admits %s", given, origin)
			}
		}
	})
}
