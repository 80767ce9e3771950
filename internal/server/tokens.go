package server

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/access"
)

// The cookie of a scoped token is named after it, so that servers on one host keep their sign-ins apart.
const tokenCookie = "agentapi_token_"

// AcceptTokens lets the holders of scoped tokens in. Call it before Serve.
func (s *Server) AcceptTokens(tokens *access.Tokens) { s.guard.access.tokens = tokens }

func bearerOf(r *http.Request) string {
	scheme, text, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(text)
}

// cookieGrants are the tokens in force that r has a cookie of.
func (a accessRule) cookieGrants(r *http.Request) (grants []*access.Grant) {
	for _, c := range r.Cookies() {
		if a.tokens == nil || !strings.HasPrefix(c.Name, tokenCookie) {
			continue
		}
		if g := a.tokens.ByCookie(c.Value); g != nil {
			grants = append(grants, g)
		}
	}
	return grants
}

// whileValid ends a request when its token ends. The handler must call release before it returns.
func whileValid(g *access.Grant, w http.ResponseWriter, r *http.Request) (_ *http.Request, release func()) {
	ctx, cancel := context.WithCancel(r.Context())
	cut := make(chan struct{})
	stop := context.AfterFunc(g.Life, func() {
		defer close(cut)
		cancel()
		// A stream whose client has stopped reading must not go on later. A reply still has time to go out.
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(stallLimit))
	})
	return r.WithContext(ctx), func() {
		if !stop() {
			<-cut
		}
		cancel()
	}
}
