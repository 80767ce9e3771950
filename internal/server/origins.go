package server

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/rs/cors"
)

// originRule decides what pages on other origins may do.
type originRule struct {
	// named holds the listed origins, which may use the cookie. open stands for "*", which may
	// not. Each is nil when the list has no such entry.
	named, open *cors.Cors
	// listed is every entry, as browsers spell it.
	listed []string
}

func newOriginRule(list []string) (originRule, error) {
	var rule originRule
	var named []string
	for _, given := range entries(list) {
		if given == "*" {
			rule.open, rule.listed = newCORS([]string{"*"}, false), append(rule.listed, given)
			continue
		}
		origin, err := parseOrigin(given)
		if err != nil {
			return rule, fmt.Errorf("--allowed-origins %q %w: write it like https://example.com, https://*.example.com or http://localhost:3000, or * for any", given, err)
		}
		named, rule.listed = append(named, origin), append(rule.listed, origin)
	}
	if named != nil {
		rule.named = newCORS(named, true)
	}
	return rule, nil
}

func newCORS(origins []string, cookies bool) *cors.Cors {
	return cors.New(cors.Options{
		AllowedOrigins:   origins,
		AllowedMethods:   []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"},
		AllowedHeaders:   []string{"Accept", "Authorization", "Content-Type", "X-CSRF-Token", "Idempotency-Key", "Last-Event-ID"},
		ExposedHeaders:   []string{"Link"},
		AllowCredentials: cookies,
		MaxAge:           300,
	})
}

// parseOrigin returns an origin from a flag as browsers spell it. Its errors continue a sentence
// about the value.
func parseOrigin(given string) (string, error) {
	origin := strings.TrimSuffix(given, "/")
	scheme, host, _ := strings.Cut(origin, "://")
	defaultPort, ok := map[string]string{"http": ":80", "https": ":443"}[scheme]
	if !ok {
		return "", errors.New("does not start with http:// or https://")
	}
	u, err := url.Parse(strings.ReplaceAll(origin, "*", "0"))
	if err != nil || u.Host != strings.ReplaceAll(host, "*", "0") {
		return "", errors.New("is not just a scheme, a host and a port")
	}
	if _, err := parseHost(u.Hostname()); err != nil {
		return "", errors.New("has no valid host")
	}
	// With no domain after it, a wildcard in the host would hand the cookie to any site.
	_, after, wild := strings.Cut(host, "*")
	beforeDomain := strings.Contains(after, ".") && !strings.HasSuffix(u.Hostname(), ".")
	if wild && (strings.Contains(after, "*") || !beforeDomain && !strings.HasSuffix(host, ":*")) {
		return "", errors.New("may have one wildcard, before a domain or as the port")
	}
	return strings.TrimSuffix(origin, defaultPort), nil
}

// trusts reports whether r comes from no page at all, from our own, or from a listed origin.
func (o originRule) trusts(r *http.Request) bool { return ownOrigin(r) || o.lists(r) }

func (o originRule) lists(r *http.Request) bool { return o.named != nil && o.named.OriginAllowed(r) }

func ownOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "null" {
		return false
	}
	// The browser's own verdict holds behind any proxy, but it is sent only to HTTPS and loopback.
	if site := r.Header.Get("Sec-Fetch-Site"); site != "" {
		return site == "same-origin" || site == "none"
	}
	if origin == "" {
		return true
	}
	// The scheme is left out because a proxy may have ended TLS. No page can forge
	// X-Forwarded-Host: that takes a preflight, and ours never allows it.
	_, host, _ := strings.Cut(origin, "://")
	return host != "" && (strings.EqualFold(host, r.Host) || strings.EqualFold(host, forwarded(r, "X-Forwarded-Host")))
}

// URLOf is where a request's sender reaches this server, as far as the request tells.
func URLOf(r *http.Request) string {
	scheme := "http://"
	if overTLS(r) {
		scheme = "https://"
	}
	return scheme + cmp.Or(forwarded(r, "X-Forwarded-Host"), r.Host)
}

func overTLS(r *http.Request) bool {
	return r.TLS != nil || strings.EqualFold(forwarded(r, "X-Forwarded-Proto"), "https")
}

// forwarded returns what the proxy nearest to the client put in a header.
func forwarded(r *http.Request, header string) string {
	first, _, _ := strings.Cut(r.Header.Get(header), ",")
	return strings.TrimSpace(first)
}

// setHeaders adds the CORS headers for r. It reports whether r was a preflight, now answered.
func (o originRule) setHeaders(w http.ResponseWriter, r *http.Request) (answered bool) {
	policy := o.named
	if o.open != nil && !o.lists(r) {
		policy = o.open
	}
	preflight := r.Method == http.MethodOptions && r.Header.Get("Access-Control-Request-Method") != ""
	switch {
	case policy != nil:
		policy.HandlerFunc(w, r)
	case preflight:
		w.WriteHeader(http.StatusNoContent)
	default:
		// CORS alone would let a foreign page probe the workspace with <img> tags.
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
	}
	return preflight
}
