package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/access"
)

// A level is what a caller may do. Each includes those below it.
type level int

const (
	mayNothing level = iota
	mayRead
	mayWrite
)

// A secret is the token or the API key, kept only as values derived from it.
type secret struct {
	name   string
	grants level
	digest [sha256.Size]byte
	// The cookie's name is derived too, so that servers on one host keep their sign-ins apart.
	cookieName, cookieValue string
}

func newSecret(name, text string, grants level) *secret {
	derive := func(purpose string) string {
		mac := hmac.New(sha256.New, []byte(text))
		mac.Write([]byte(purpose))
		return hex.EncodeToString(mac.Sum(nil))
	}
	return &secret{
		name:        name,
		grants:      grants,
		digest:      sha256.Sum256([]byte(text)),
		cookieName:  "agentapi_session_" + derive("agentapi cookie name")[:8],
		cookieValue: derive("agentapi cookie value"),
	}
}

// inHeader compares digests, so that not even the secret's length shows in the time taken.
func (s *secret) inHeader(r *http.Request) bool {
	digest := sha256.Sum256([]byte(bearerOf(r)))
	return hmac.Equal(digest[:], s.digest[:])
}

func (s *secret) inCookie(r *http.Request) bool {
	for _, c := range r.CookiesNamed(s.cookieName) {
		if hmac.Equal([]byte(c.Value), []byte(s.cookieValue)) {
			return true
		}
	}
	return false
}

// accessRule is the one place that decides who a caller is and what they may do.
type accessRule struct {
	// secrets has the strongest first.
	secrets []*secret
	// keyless is what a caller who shows no secret may do, if they are our user or anyone is set.
	keyless level
	anyone  bool
	// tokens may be nil.
	tokens *access.Tokens
}

func newAccessRule(cfg Config) accessRule {
	rule := accessRule{anyone: cfg.NoAuth}
	// Each secret takes its rights away from the callers below it.
	rest := mayWrite
	if cfg.APIKey != "" {
		rule.secrets = append(rule.secrets, newSecret("api-key", cfg.APIKey, rest))
		rest = mayRead
	}
	if cfg.Token != "" {
		rule.secrets = append(rule.secrets, newSecret("api-token", cfg.Token, rest))
		rest = mayNothing
	}
	rule.keyless = rest
	return rule
}

// A caller is the sender of one request.
type caller struct {
	may level
	// secret is the strongest that the caller showed, or nil.
	secret *secret
	// grant is set instead if the caller showed a scoped token. Its scopes are judged route by route.
	grant *access.Grant
	// badToken is set if that token is not in force.
	badToken bool
	// stranger says why the caller did not pass as our user, when that would have counted.
	stranger error
}

// identify judges r by its header, its cookies if they count, and its connection.
func (a accessRule) identify(r *http.Request, cookies bool) caller {
	// A scoped token sets the caller's rights even where they would have more without it.
	if text := bearerOf(r); a.tokens != nil && strings.HasPrefix(text, access.SecretPrefix) {
		if g := a.tokens.BySecret(text); g != nil {
			return caller{may: mayWrite, grant: g}
		} else if !slices.ContainsFunc(a.secrets, func(s *secret) bool { return s.inHeader(r) }) {
			return caller{badToken: true}
		}
	}
	for _, s := range a.secrets {
		if s.inHeader(r) || cookies && s.inCookie(r) {
			return caller{may: s.grants, secret: s}
		}
	}
	if grants := a.cookieGrants(r); cookies && grants != nil {
		return caller{may: mayWrite, grant: grants[0]}
	}
	if a.keyless != mayNothing && !a.anyone {
		if err := checkPeer(r.Context()); err != nil {
			return caller{stranger: err}
		}
	}
	return caller{may: a.keyless}
}

func (c caller) showedSecret() bool { return c.secret != nil || c.grant != nil }

// The scopes that stand for each level. A reader may watch the terminals, and the guard refuses its writes.
var scopesAt = map[level][]access.Scope{mayRead: {access.Read, access.Terminal}, mayWrite: {access.Admin}}

// describe gives the routes what they need to know of a caller.
func (a accessRule) describe(c caller) *access.Caller {
	name := "local"
	switch {
	case c.grant != nil && c.may == mayWrite:
		return c.grant.Caller()
	case c.secret != nil:
		name = c.secret.name
	case a.anyone:
		name = "anyone"
	}
	return &access.Caller{Name: name, Scopes: scopesAt[c.may]}
}

// refusal explains to a caller why they may not do what they asked.
func (a accessRule) refusal(c caller) (status int, message string) {
	switch {
	case c.badToken:
		return http.StatusUnauthorized, "This scoped token is unknown, revoked or expired."
	case len(a.secrets) == 0:
		return http.StatusForbidden, "With no token set, only the user who runs the server may call it, and " +
			c.stranger.Error() + ". Start the server with --api-token to let others in."
	case c.may == mayRead:
		return http.StatusUnauthorized, "Changes need the API key. Send it in the header Authorization: Bearer KEY."
	case a.keyless == mayRead:
		return http.StatusUnauthorized, "The API key is missing or wrong. Send it in the header Authorization: Bearer KEY."
	default:
		return http.StatusUnauthorized, "The API token is missing or wrong. Send it in the header Authorization: Bearer TOKEN."
	}
}
