package session

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/schema"
	"github.com/agentapi/agentapi/internal/store"
)

// Order is a task as one call asks for it. Its JSON makes the digest of a repeated call, so a new
// field must be left out while it is zero.
type Order struct {
	Prompt string
	// SessionID names its session. Otherwise Wish describes a new one, or is zero for the default.
	SessionID string `json:",omitzero"`
	Wish      Wish   `json:",omitzero"`
	// Settings become those of a new session. In another they hold for this task alone.
	Settings agent.Settings `json:",omitzero"`
	// Deny refuses each of the agent's requests.
	Deny   bool            `json:",omitzero"`
	Schema json.RawMessage `json:",omitzero"`
	// Timeout counts from now.
	Timeout        time.Duration `json:",omitzero"`
	MaxUSD         float64       `json:",omitzero"`
	IdempotencyKey string        `json:"-"`
}

func (o Order) terms() (*terms, error) {
	t := &terms{Settings: o.Settings, Deny: o.Deny, MaxUSD: o.MaxUSD}
	switch {
	case strings.TrimSpace(o.Prompt) == "":
		return nil, refuse(ErrInvalid, "the prompt is blank")
	case o.SessionID != "" && o.Wish != Wish{}:
		return nil, refuse(ErrInvalid, "name a session or describe a new one, not both")
	case o.Wish != Wish{} && (o.Wish.Agent == "" || o.Wish.Project == ""):
		return nil, refuse(ErrInvalid, "a new session needs both a runtime and a project's path")
	case o.Timeout > 0:
		t.Deadline = time.Now().UTC().Add(o.Timeout)
	}
	if o.Schema != nil {
		shape, err := schema.Compile(o.Schema)
		if err != nil {
			return nil, refuse(ErrInvalid, "the schema cannot be used: %v", err)
		}
		t.Schema = shape.JSON
	}
	return t, nil
}

// Check says what is wrong with the order wherever it goes.
func (o Order) Check() error {
	_, err := o.terms()
	if err == nil && o.Wish != (Wish{}) && !filepath.IsAbs(o.Wish.Project) {
		_, err = directory(o.Wish.Project)
	}
	return err
}

// TaskKey is the key of the task that a caller starts with an idempotency key. Each scoped token
// has keys of its own, so that none can take or probe another's.
func TaskKey(tokenID, idempotencyKey string) string {
	return uuid.NewSHA1(uuid.Nil, []byte("task\x00"+tokenID+"\x00"+idempotencyKey)).String()
}

// SessionFor is the ID of the session that is made for a task, which a hub names before it exists.
func SessionFor(key string) string { return uuid.NewSHA1(uuid.Nil, []byte("session\x00"+key)).String() }

// ErrNoTarget refuses an order that does not say where it goes.
var ErrNoTarget = refuse(ErrInvalid, "name a session, or a runtime and a project's path for a new one")

// Assign accepts a task, and returns its session and its key. It is on disk by then.
func (m *Manager) Assign(ctx context.Context, o Order) (s *Session, key string, err error) {
	t, err := o.terms()
	if err != nil {
		return nil, "", err
	}
	caller, id := access.From(ctx), uuid.New()
	value := receipt{Terms: t}
	t.Bound = !caller.Has(access.Admin)
	if o.IdempotencyKey != "" {
		id = uuid.MustParse(TaskKey(caller.TokenID, o.IdempotencyKey))
		value.Digest = digestOf(string(encode(o)))
		m.assigning[id[0]].Lock()
		defer m.assigning[id[0]].Unlock()
	}
	key = id.String()
	access.Note(ctx, "taskKey", key)
	noteSettings(ctx, o.Settings)
	if value.Digest != "" {
		var spent bool
		if s, spent, err = m.accepting(key); s != nil {
			return s, key, s.do(ctx, func() error {
				_, _, err := s.earlier(key, value.Digest)
				return err
			})
		} else if err != nil {
			return nil, "", storageError(err)
		} else if spent {
			return nil, "", refuse(ErrNotFound, "this idempotency key has had its task, whose session was deleted")
		}
	}
	if o.Wish != (Wish{}) {
		t.Founding = true
		s, err = m.assignNew(ctx, o, key, value)
	} else if s, err = m.assignee(ctx, o.SessionID); err == nil {
		err = s.assign(ctx, o.Prompt, key, value)
	}
	return s, key, err
}

// accepting finds the session that has accepted a message, or nil.
func (m *Manager) accepting(key string) (_ *Session, spent bool, _ error) {
	id, spent, err := m.db.SessionOf(key)
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.sessions[id], spent, err
}

func (m *Manager) assignee(ctx context.Context, id string) (*Session, error) {
	caller := access.From(ctx)
	if id = cmp.Or(id, caller.Session); id == "" && m.host != nil {
		return nil, ErrNoTarget
	}
	s, err := m.Get(cmp.Or(id, DefaultID))
	if caller.Session != "" && (err != nil || !caller.Sees(s.id)) {
		return nil, refuse(access.ErrDenied, "this token is only for the session %s", caller.Session)
	}
	return s, err
}

// assignNew stores the session and its task in one commit, so that a crash leaves both or neither.
func (m *Manager) assignNew(ctx context.Context, o Order, key string, value receipt) (*Session, error) {
	if err := access.From(ctx).Need(access.Admin, "make a session"); err != nil {
		return nil, err
	}
	spec, err := m.specOf(o.Wish)
	if err != nil {
		return nil, err
	}
	config, err := m.host.Configure(spec)
	if err != nil {
		return nil, err
	}
	if err := config.admits(value.Terms, config.Driver.Capabilities()); err != nil {
		return nil, err
	}
	// Only the agent knows its aliases and its own prices. If it cannot say, the task's start will.
	if model := o.Settings.Model; o.MaxUSD > 0 && model != "" && config.knowsPrice(model, nil) != nil && m.host.Models != nil {
		if offered, unknown := m.host.Models(ctx, spec.Agent); unknown == nil {
			if err := config.knowsPrice(model, offered); err != nil {
				return nil, err
			}
		}
	}
	return m.create(ctx, SessionFor(key), o.Wish, spec, func(s *Session) {
		s.state.Chosen, s.state.Prompted, value.Time = o.Settings, true, time.Now().UTC()
		s.enqueue(add(s.w, store.Record{Kind: store.KindReceipt, Num: s.next(store.KindReceipt), Key: key, Open: true, Text: o.Prompt}, value), 0)
	})
}

func (s *Session) assign(ctx context.Context, prompt, key string, value receipt) error {
	if err := s.maySend(ctx, prompt); err != nil {
		return err
	}
	t := value.Terms
	// Not ended by ctx, or a repeat could come before this one is stored.
	return s.await(context.WithoutCancel(ctx), func(reply func(error)) {
		err := s.config.admits(t, s.capabilities)
		if mode := t.Settings.Mode; err == nil && mode != "" {
			err = s.mayChoose(ctx, mode)
		}
		if err == nil && t.MaxUSD > 0 && s.up() && s.run.loan.Model == "" && !s.run.stale {
			err = s.config.knowsPrice(cmp.Or(t.Settings.Model, s.settings.Model), s.choices.Models)
		}
		if err != nil {
			reply(err)
			return
		}
		s.submit(Submission{Text: prompt}, key, value, func(_ Accepted, err error) { reply(err) })
		if !t.Deadline.IsZero() {
			s.watchDeadlines()
		}
		if s.turn == nil && len(s.requests) > 0 {
			s.unattended(s.requests[0])
		}
	})
}

// CancelTask stops the task with a key, or takes it out of the queue, and leaves the others alone.
func (s *Session) CancelTask(ctx context.Context, key string) error {
	return s.do(ctx, func() error {
		found, err := s.log.Named(store.KindReceipt, key)
		if len(found) == 0 {
			return cmp.Or(storageError(err), noSuchTask(key))
		}
		r, err := hold[receipt](s.w, found[0])
		switch position := s.position(r.value.QueueID); {
		case err != nil:
			return storageError(err)
		case s.turn != nil && s.turn.key() == cmp.Or(r.value.JoinedTask, key):
			s.interrupt(interruptGrace)
			return nil
		case position >= 0 && s.saveErr != nil:
			return storageError(s.saveErr) // a restart would run it after all
		case position >= 0:
			return s.drop(position, verdict{Outcome: Cancelled})
		case r.Open:
			return refuse(ErrConflict, "the message is on its way into the running task; try again shortly")
		}
		return refuse(ErrConflict, "the task has already ended")
	})
}
