package server

import (
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/server/chat"
)

// Chat serves the chat's files under /chat. The allowed origins may frame it, and so may the sites
// at these URLs, of which any may be empty.
func (s *Server) Chat(files fs.FS, sites ...string) http.Handler {
	framers := slices.Clone(s.guard.origins.listed)
	for _, site := range sites {
		if u, err := url.Parse(strings.ToLower(trim(site))); err == nil {
			if origin, err := parseOrigin(u.Scheme + "://" + u.Host); err == nil && !slices.Contains(framers, origin) {
				framers = append(framers, origin)
			}
		}
	}
	return chat.Handler(files, framers)
}

// Home redirects to the chat: to that of one conversation, or for a host to that of all.
func (s *Server) Home(hosting bool) http.Handler {
	target := "chat/embed"
	if s.guard.chatBase != chatPath {
		target = s.guard.chatBase + "/embed"
	} else if hosting {
		target = "chat/"
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// http.Redirect would make it absolute, and so lose the prefix that a proxy has stripped.
		w.Header().Set("Location", (&url.URL{Path: target, RawQuery: r.URL.RawQuery}).String())
		w.WriteHeader(http.StatusTemporaryRedirect)
	})
}
