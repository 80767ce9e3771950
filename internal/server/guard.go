package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"strings"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/server/chat"
)

const (
	chatPath  = chat.Path
	challenge = `Bearer realm="agentapi"`
)

// guard applies the host, origin and access rules to every request.
type guard struct {
	hosts    hostRule
	origins  originRule
	access   accessRule
	chatBase string
}

func newGuard(cfg Config, bind binding) (*guard, error) {
	hosts, err := newHostRule(cfg.AllowedHosts, bind)
	if err != nil {
		return nil, err
	}
	origins, err := newOriginRule(cfg.AllowedOrigins)
	if err != nil {
		return nil, err
	}
	return &guard{hosts, origins, newAccessRule(cfg), cfg.ChatBasePath}, nil
}

func (g *guard) wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		write := r.Method != http.MethodGet && r.Method != http.MethodHead
		// CORS does not keep a page from reading a WebSocket.
		socket := isHandshake(r)
		origin, trusted := r.Header.Get("Origin"), g.origins.trusts(r)
		// A link or an image names no origin, and the page behind it cannot read the reply.
		who := g.access.identify(r, trusted || !write && !socket && origin == "")

		allowed, doubtful := g.hosts.judge(r.Host, who.showedSecret())
		if doubtful && !g.access.anyone {
			who.may = mayNothing
		}
		if !allowed {
			http.Error(w, fmt.Sprintf("Invalid host header. To serve %.260q, add it to --allowed-hosts, without the port.", r.Host), http.StatusBadRequest)
			return
		}
		if g.origins.setHeaders(w, r) {
			return
		}
		if (write || socket) && !trusted && g.origins.open == nil {
			what := "make changes"
			if socket {
				what = "open a WebSocket"
			}
			refuse(w, http.StatusForbidden, fmt.Sprintf("A page on another origin (%.260q) may not %s. To allow it, add it to --allowed-origins.", origin, what))
			return
		}

		need := mayRead
		switch p := plainPath(r); {
		case p == sessionPath:
			need, r = mayNothing, withSignIn(r, g.access, who)
		case write:
			need = mayWrite
		case within(p, g.chatBase):
			// Rewriting it means that no choice of base path can leave an API route open.
			need, r = mayNothing, withPath(r, chatPath+strings.TrimPrefix(p, g.chatBase))
		case p == "/" || p == "/health" || within(p, chatPath):
			need = mayNothing
		}
		if who.may < need {
			status, message := g.access.refusal(who)
			refuse(w, status, message)
			return
		}
		if who.grant != nil {
			var release func()
			r, release = whileValid(who.grant, w, r)
			defer release()
		}
		next.ServeHTTP(w, r.WithContext(access.With(r.Context(), g.access.describe(who))))
	})
}

// plainPath returns r's path, or "" if a router might take it for another one.
func plainPath(r *http.Request) string {
	p := r.URL.Path
	if clean := path.Clean(p); p != clean && p != clean+"/" || strings.Count(r.URL.EscapedPath(), "/") != strings.Count(p, "/") {
		return ""
	}
	return p
}

func within(p, dir string) bool {
	rest, ok := strings.CutPrefix(p, dir)
	return ok && (rest == "" || rest[0] == '/')
}

func withPath(r *http.Request, p string) *http.Request {
	r = r.Clone(r.Context())
	r.URL.Path, r.URL.RawPath = p, ""
	return r
}

// refuse answers with a body that suits clients reading error and message as well as those
// reading problem details.
func refuse(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/problem+json")
	if status == http.StatusUnauthorized {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("WWW-Authenticate", challenge)
	}
	// A connection remembers its peer's verdict, so a retry must come on a new one.
	w.Header().Set("Connection", "close")
	w.WriteHeader(status)
	title := http.StatusText(status)
	_ = json.NewEncoder(w).Encode(map[string]any{
		"error": strings.ToLower(title), "message": message,
		"title": title, "status": status, "detail": message,
	})
}
