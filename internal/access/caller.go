// Package access says who a caller is and what they may do: scopes, the tokens that carry them,
// and the trail of what was done. It knows no HTTP.
package access

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// A Scope is a kind of thing that a token allows.
type Scope string

// The scopes. Admin includes the others, which do not include one another.
const (
	Read     Scope = "read"
	Send     Scope = "send"
	Approve  Scope = "approve"
	Terminal Scope = "terminal"
	Admin    Scope = "admin"
)

// Scopes are all that there are.
var Scopes = []Scope{Read, Send, Approve, Terminal, Admin}

// ErrDenied is wrapped by each refusal for lack of a right.
var ErrDenied = errors.New("not allowed")

// A Caller is the sender of one request.
type Caller struct {
	// Name is a token's name, or says how else the caller got in.
	Name string
	// TokenID is set for a scoped token.
	TokenID string
	Scopes  []Scope
	// Session, if set, is the only one that the caller may use.
	Session string

	mu    sync.Mutex
	notes map[string]string
}

type callerKey struct{}

// With gives a context its caller.
func With(ctx context.Context, c *Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// From finds a context's caller. Work that the server begins itself has none, and may do anything.
func From(ctx context.Context) *Caller {
	if c, ok := ctx.Value(callerKey{}).(*Caller); ok {
		return c
	}
	return &Caller{Name: "server", Scopes: []Scope{Admin}}
}

// Has says whether the caller has one of these scopes.
func (c *Caller) Has(scopes ...Scope) bool {
	return slices.ContainsFunc(c.Scopes, func(held Scope) bool { return held == Admin || slices.Contains(scopes, held) })
}

// Need refuses a caller who lacks a scope. what completes "it takes the scope to …".
func (c *Caller) Need(scope Scope, what string) error {
	if c.Has(scope) {
		return nil
	}
	return fmt.Errorf("%w: it takes the %s scope to %s", ErrDenied, scope, what)
}

// Sees says whether the caller may use a session.
func (c *Caller) Sees(session string) bool { return c.Session == "" || c.Session == session }
