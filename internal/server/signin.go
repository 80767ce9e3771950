package server

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/access"
)

const sessionPath = "/auth/session"

// AuthSession is the reply of the sign-in routes.
type AuthSession struct {
	AuthRequired  bool           `json:"auth_required" doc:"Whether the server has a token or an API key."`
	Authenticated bool           `json:"authenticated" doc:"Whether the caller showed one, or gets in without."`
	Scopes        []access.Scope `json:"scopes,omitempty" enum:"read,send,approve,terminal,admin" doc:"Those of a scoped token."`
}

type sessionReply struct {
	SetCookie    []http.Cookie `header:"Set-Cookie"`
	CacheControl string        `header:"Cache-Control" hidden:"true"`
	Body         AuthSession
}

// RegisterAuth adds the cookie sign-in routes and the Bearer scheme to api. Describing them needs
// no Server; they answer behind Server.Serve.
func RegisterAuth(api huma.API) {
	doc := api.OpenAPI()
	if doc.Components.SecuritySchemes == nil {
		doc.Components.SecuritySchemes = map[string]*huma.SecurityScheme{}
	}
	doc.Components.SecuritySchemes["bearer"] = &huma.SecurityScheme{
		Type: "http", Scheme: "bearer",
		Description: "If the server has a token (`--api-token`) or a key (`--api-key`), send it, or a scoped token, " +
			"in the header `Authorization: Bearer SECRET`. Each operation names the scopes of which it needs one; `admin` will always do.",
	}
	doc.Security = []map[string][]string{{"bearer": {}}, {}}

	register := func(op huma.Operation, answer func(signIn) (*sessionReply, error)) {
		op.Path, op.Tags = sessionPath, []string{"Authentication"}
		huma.Register(api, op, func(ctx context.Context, _ *struct{}) (*sessionReply, error) {
			s, ok := ctx.Value(signInKey{}).(signIn)
			if !ok {
				return nil, huma.Error404NotFound("Sign-in is served at " + sessionPath + " only.")
			}
			return answer(s)
		})
	}
	register(huma.Operation{
		OperationID: "get-auth-session", Method: http.MethodGet, Summary: "Check sign-in",
		Description: "Tells whether the server asks for a secret and whether the caller is in. Open to everyone.",
	}, signIn.check)
	register(huma.Operation{
		OperationID: "create-auth-session", Method: http.MethodPost, Summary: "Sign a browser in",
		Description: "Trades the secret in the `Authorization` header for a cookie, which event streams and images can carry.",
		Errors:      []int{http.StatusUnauthorized},
	}, signIn.start)
	register(huma.Operation{
		OperationID: "delete-auth-session", Method: http.MethodDelete, Summary: "Sign a browser out",
		Description: "Removes the cookie. `authenticated` then reflects the `Authorization` header alone.",
	}, signIn.stop)
}

// signIn is what the guard hands to the sign-in routes.
type signIn struct {
	r      *http.Request
	access accessRule
	caller caller
}

type signInKey struct{}

func withSignIn(r *http.Request, access accessRule, c caller) *http.Request {
	return r.WithContext(context.WithValue(r.Context(), signInKey{}, signIn{r, access, c}))
}

func (s signIn) check() (*sessionReply, error) { return s.reply(s.caller), nil }

func (s signIn) start() (*sessionReply, error) {
	c := s.access.identify(s.r, false)
	reply := s.reply(c)
	if c.secret != nil {
		reply.SetCookie = []http.Cookie{s.cookie(c.secret.cookieName, c.secret.cookieValue, 0)}
	} else if c.grant != nil {
		// An earlier sign-in would win over this one.
		reply.SetCookie = append(s.expired(), s.cookie(tokenCookie+c.grant.ID, access.CookieOf(bearerOf(s.r)), 0))
	} else if reply.Body.AuthRequired || c.badToken {
		return nil, huma.ErrorWithHeaders(
			huma.Error401Unauthorized("The token is missing or wrong. Send it in the header Authorization: Bearer TOKEN."),
			http.Header{"Www-Authenticate": {challenge}})
	}
	return reply, nil
}

func (s signIn) stop() (*sessionReply, error) {
	reply := s.reply(s.access.identify(s.r, false))
	reply.SetCookie = s.expired()
	return reply, nil
}

// expired are the cookies that end the caller's sign-ins.
func (s signIn) expired() (cookies []http.Cookie) {
	for _, g := range s.access.cookieGrants(s.r) {
		cookies = append(cookies, s.cookie(tokenCookie+g.ID, "", -1))
	}
	for _, secret := range s.access.secrets {
		// A stranger who learned the cookie's name could test guesses at the secret offline.
		if secret.inHeader(s.r) || secret.inCookie(s.r) {
			cookies = append(cookies, s.cookie(secret.cookieName, "", -1))
		}
	}
	return cookies
}

func (s signIn) reply(c caller) *sessionReply {
	reply := &sessionReply{CacheControl: "no-store", Body: AuthSession{
		AuthRequired:  len(s.access.secrets) > 0,
		Authenticated: c.secret != nil || c.may == mayWrite,
	}}
	if c.grant != nil {
		reply.Body.Scopes = c.grant.Scopes
	}
	return reply
}

func (s signIn) cookie(name, value string, maxAge int) http.Cookie {
	return http.Cookie{
		Name: name, Value: value, MaxAge: maxAge, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: overTLS(s.r),
	}
}
