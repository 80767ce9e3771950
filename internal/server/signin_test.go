package server

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

// signInWith returns the Cookie header that a browser would send afterwards.
func signInWith(t *testing.T, h http.Handler, secret string) string {
	t.Helper()
	w := faraway.ask(h, "POST /auth/session", bearer(secret))
	wantSession(t, w, true, true)
	c := must(http.ParseSetCookie(w.Header().Get("Set-Cookie")))
	return "Cookie: " + c.Name + "=" + c.Value
}

func wantSession(t *testing.T, w *httptest.ResponseRecorder, required, authenticated bool) {
	t.Helper()
	var got map[string]any
	if err := json.Unmarshal(w.Body.Bytes(), &got); err != nil || w.Code != 200 || w.Header().Get("Cache-Control") != "no-store" ||
		got["auth_required"] != required || got["authenticated"] != authenticated {
		t.Fatalf("got %d %v %s, want required %t, authenticated %t", w.Code, w.Header(), w.Body, required, authenticated)
	}
}

func TestSignInAndOut(t *testing.T) {
	h := guarded(Config{Token: "hunter2"})
	wantSession(t, us.ask(h, "GET /auth/session"), true, false)
	cookie := signInWith(t, h, "hunter2")
	wantSession(t, us.ask(h, "GET /auth/session", cookie), true, true)
	if w := faraway.ask(h, "POST /message", cookie, "Origin: http://localhost:3284"); w.Code != 200 {
		t.Errorf("a write with the cookie: %d", w.Code)
	}
	for _, header := range []string{cookie, bearer("wrong"), ""} {
		w := us.ask(h, "POST /auth/session", header)
		if w.Code != 401 || w.Header().Get("Content-Type") != "application/problem+json" ||
			w.Header().Get("WWW-Authenticate") != challenge || w.Header().Get("Set-Cookie") != "" {
			t.Errorf("signing in with %q: %d %v", header, w.Code, w.Header())
		}
	}
	for header, authenticated := range map[string]bool{cookie: false, bearer("hunter2"): true} {
		w := us.ask(h, "DELETE /auth/session", header)
		wantSession(t, w, true, authenticated)
		if c := must(http.ParseSetCookie(w.Header().Get("Set-Cookie"))); c.MaxAge >= 0 || !strings.Contains(cookie, c.Name+"=") {
			t.Errorf("signing out set %v", c)
		}
	}
	if got := faraway.ask(h, "DELETE /auth/session").Header().Get("Set-Cookie"); got != "" {
		t.Errorf("a stranger learned %q", got)
	}
}

func TestCookie(t *testing.T) {
	h := guarded(Config{Token: "hunter2"})
	for proto, secure := range map[string]string{"": "", "http": "", "https": " Secure;", "HTTPS, http": " Secure;"} {
		got := us.ask(h, "POST /auth/session", bearer("hunter2"), "X-Forwarded-Proto: "+proto).Header().Get("Set-Cookie")
		if !regexp.MustCompile(`^agentapi_session_[0-9a-f]{8}=[0-9a-f]{64}; Path=/; HttpOnly;` + secure + ` SameSite=Strict$`).MatchString(got) {
			t.Errorf("over %q: %s", proto, got)
		}
	}
	cookie, other := signInWith(t, h, "hunter2"), signInWith(t, guarded(Config{Token: "other"}), "other")
	name, value, _ := strings.Cut(cookie, "=")
	otherName, otherValue, _ := strings.Cut(other, "=")
	if name == otherName {
		t.Errorf("two servers share %s", name)
	}
	restarted := guarded(Config{Token: "hunter2"})
	for header, want := range map[string]int{
		cookie: 200, name + "=stale; " + strings.TrimPrefix(cookie, "Cookie: "): 200,
		other: 401, name + "=" + otherValue: 401, name + "=hunter2": 401, name + "=": 401, bearer(value): 401,
	} {
		if w := us.ask(restarted, "GET /status", header); w.Code != want {
			t.Errorf("%s: %d", header, w.Code)
		}
	}
}

func TestCookieCarriesItsSecretsRights(t *testing.T) {
	h := guarded(Config{Token: "token", APIKey: "key"})
	token, key := signInWith(t, h, "token"), signInWith(t, h, "key")
	if read, write := us.ask(h, "GET /status", token).Code, us.ask(h, "POST /message", token).Code; read != 200 || write != 401 {
		t.Errorf("the token's cookie: read %d, write %d", read, write)
	}
	if w := us.ask(h, "POST /message", token, key); w.Code != 200 {
		t.Errorf("both cookies: %d", w.Code)
	}
	if got := us.ask(h, "DELETE /auth/session", token, key).Header().Values("Set-Cookie"); len(got) != 2 {
		t.Errorf("signing out removed %q", got)
	}
	wantSession(t, us.ask(guarded(Config{APIKey: "key"}), "GET /auth/session"), true, false)
}

func TestSignInWithNoSecret(t *testing.T) {
	h := guarded(Config{})
	for _, method := range []string{"GET", "POST", "DELETE"} {
		w := us.ask(h, method+" /auth/session", bearer("unasked"))
		wantSession(t, w, false, true)
		if got := w.Header().Get("Set-Cookie"); got != "" {
			t.Errorf("%s set %s", method, got)
		}
		wantSession(t, otherUser.ask(h, method+" /auth/session"), false, false)
	}
}

func TestSignInIsDescribedWithNoServer(t *testing.T) {
	api := humago.New(http.NewServeMux(), huma.DefaultConfig("test", "1"))
	RegisterAuth(api)
	doc := api.OpenAPI()
	if item := doc.Paths["/auth/session"]; item.Get == nil || item.Post == nil || item.Delete == nil || doc.Components.SecuritySchemes["bearer"] == nil {
		t.Errorf("got %s", must(doc.MarshalJSON()))
	}
	if w := us.ask(Docs(doc.MarshalJSON), "GET /docs"); !strings.Contains(w.Body.String(), "auth_required") {
		t.Errorf("the reference lacks it: %s", w.Body)
	}
}
