package access

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"
)

// SecretPrefix starts every scoped token, so that scanners can spot one.
const SecretPrefix = "agt_"

const (
	maxTokens  = 1000
	nameLength = 100
)

// The refusals of Tokens.
var (
	ErrBadToken = errors.New("no token was made")
	ErrNoToken  = errors.New("no token has this id")
)

// A Token is what is known of a scoped token. Its JSON is file format.
type Token struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Scopes    []Scope   `json:"scopes" enum:"read,send,approve,terminal,admin"`
	SessionID string    `json:"sessionId,omitempty" doc:"The only session that it may use."`
	CreatedAt time.Time `json:"createdAt"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

// stored has hashes only, so that a copy of the store lets nobody in.
type stored struct {
	Token
	SecretHash string `json:"secretHash"`
	CookieHash string `json:"cookieHash"`
}

// A Grant is a token in force.
type Grant struct {
	stored
	// Life ends when the token is revoked or expires.
	Life context.Context
	end  context.CancelFunc
}

// Caller is a request's sender who has shown the token.
func (g *Grant) Caller() *Caller {
	return &Caller{Name: g.Name, TokenID: g.ID, Scopes: g.Scopes, Session: g.SessionID}
}

// The wall clock is asked as well, since timers stand still while a machine sleeps.
func (g *Grant) valid() bool {
	return g.Life.Err() == nil && (g.ExpiresAt.IsZero() || time.Now().Before(g.ExpiresAt))
}

// A secret is random and long, so a fast hash will do.
func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// CookieOf is what a browser holds in place of a secret.
func CookieOf(secret string) string { return hash("agentapi cookie\x00" + secret) }

const tokensSetting = "tokens"

// Settings keep values by name. Others may change them too, as the hubs of a fleet do.
type Settings interface {
	Setting(name string) (json.RawMessage, error)
	SetSetting(name string, value json.RawMessage) error
}

// Tokens are a server's scoped tokens. It is safe for concurrent use.
type Tokens struct {
	db Settings
	// changing is held while db is used, and by whoever replaces grants.
	changing sync.Mutex

	mu     sync.RWMutex
	grants map[string]*Grant // by SecretHash
}

// LoadTokens reads those of a store.
func LoadTokens(db Settings) (*Tokens, error) {
	t := &Tokens{db: db}
	return t, t.Reload()
}

// Reload puts in force what another has stored.
func (t *Tokens) Reload() error {
	t.changing.Lock()
	defer t.changing.Unlock()
	return t.load()
}

func (t *Tokens) load() error {
	var all []stored
	data, err := t.db.Setting(tokensSetting)
	if data != nil {
		err = json.Unmarshal(data, &all)
	}
	if err != nil {
		return fmt.Errorf("cannot load the tokens: %w", err)
	}
	next := map[string]*Grant{}
	for _, s := range all {
		if next[s.SecretHash] = t.grants[s.SecretHash]; next[s.SecretHash] == nil {
			next[s.SecretHash] = newGrant(s)
		}
	}
	t.replace(next)
	return nil
}

func (t *Tokens) replace(next map[string]*Grant) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, g := range t.grants {
		if next[key] == nil {
			g.end()
		}
	}
	t.grants = next
}

func newGrant(s stored) *Grant {
	g := &Grant{stored: s}
	if s.ExpiresAt.IsZero() {
		g.Life, g.end = context.WithCancel(context.Background())
	} else {
		g.Life, g.end = context.WithDeadline(context.Background(), s.ExpiresAt)
	}
	return g
}

// BySecret finds a token in force, or nil.
func (t *Tokens) BySecret(secret string) *Grant {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if g := t.grants[hash(secret)]; g != nil && g.valid() {
		return g
	}
	return nil
}

// ByCookie is BySecret for the value of CookieOf.
func (t *Tokens) ByCookie(cookie string) *Grant {
	wanted := hash(cookie)
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, g := range t.grants {
		if g.CookieHash == wanted && g.valid() {
			return g
		}
	}
	return nil
}

// List gives the tokens in force, oldest first.
func (t *Tokens) List() []Token {
	t.mu.RLock()
	defer t.mu.RUnlock()
	all := []Token{}
	for _, g := range t.grants {
		if g.valid() {
			all = append(all, g.Token)
		}
	}
	slices.SortFunc(all, func(a, b Token) int { return cmp.Or(a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return all
}

func (token Token) check() error {
	unknown := slices.IndexFunc(token.Scopes, func(s Scope) bool { return !slices.Contains(Scopes, s) })
	switch {
	case token.Name == "" || utf8.RuneCountInString(token.Name) > nameLength || strings.ContainsFunc(token.Name, unicode.IsControl):
		return fmt.Errorf("its name must be one line of 1 to %d characters", nameLength)
	case len(token.Scopes) == 0:
		return fmt.Errorf("it needs at least one scope of %q", Scopes)
	case unknown >= 0:
		return fmt.Errorf("%.40q is not one of the scopes %q", token.Scopes[unknown], Scopes)
	case token.SessionID != "" && slices.Contains(token.Scopes, Admin):
		return errors.New("admin concerns the whole server, so it cannot be for one session")
	case !token.ExpiresAt.IsZero() && !token.ExpiresAt.After(token.CreatedAt):
		return errors.New("its expiry has passed")
	}
	return nil
}

// Create makes a token like the wish. This is the only time that its secret is known.
func (t *Tokens) Create(wish Token) (token Token, secret string, err error) {
	token = Token{
		ID: strings.ToLower(rand.Text()[:12]), Name: strings.TrimSpace(wish.Name), Scopes: slices.Compact(slices.Sorted(slices.Values(wish.Scopes))),
		SessionID: wish.SessionID, CreatedAt: time.Now().UTC().Truncate(time.Millisecond), ExpiresAt: wish.ExpiresAt.UTC(),
	}
	if err := token.check(); err != nil {
		return Token{}, "", fmt.Errorf("%w: %w", ErrBadToken, err)
	}
	secret = SecretPrefix + rand.Text()
	return token, secret, t.change(func(grants map[string]*Grant) error {
		if len(grants) >= maxTokens {
			return fmt.Errorf("%w: there are already %d; revoke one", ErrBadToken, maxTokens)
		}
		grants[hash(secret)] = newGrant(stored{token, hash(secret), hash(CookieOf(secret))})
		return nil
	})
}

// Revoke ends a token, and with it the requests and streams that it has open.
func (t *Tokens) Revoke(id string) error {
	return t.change(func(grants map[string]*Grant) error {
		for key, g := range grants {
			if g.ID == id {
				delete(grants, key)
				return nil
			}
		}
		return ErrNoToken
	})
}

// change puts an edit in force only once it is stored. Expired tokens go with it.
func (t *Tokens) change(edit func(map[string]*Grant) error) error {
	t.changing.Lock()
	defer t.changing.Unlock()
	if err := t.load(); err != nil {
		return err
	}
	next := maps.Clone(t.grants)
	maps.DeleteFunc(next, func(_ string, g *Grant) bool { return !g.valid() })
	if err := edit(next); err != nil {
		return err
	}
	all := []stored{}
	for _, g := range next {
		all = append(all, g.stored)
	}
	data, err := json.Marshal(all)
	if err == nil {
		err = t.db.SetSetting(tokensSetting, data)
	}
	if err != nil {
		return fmt.Errorf("the store failed, so the tokens are as they were: %w", err)
	}
	t.replace(next)
	return nil
}
