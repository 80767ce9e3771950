package session

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/store"
)

// Manager holds the sessions of one store: either one default session, or as many as clients ask a
// host for. It is safe for concurrent use.
type Manager struct {
	db   *store.Store
	host *Host
	gate *gate
	// observers never change once a session is open.
	observers []Observer

	mu       sync.RWMutex
	sessions map[string]*Session
	primary  *Session
	stopped  bool
	onChange chan struct{}
	// lifecycle keeps sessions from being made and removed at the same time, since they may share
	// a worktree or a stored conversation.
	lifecycle sync.Mutex
	// assigning keeps a repeated call behind the first. It is indexed by the first byte of the task's key.
	assigning [256]sync.Mutex
}

// NewManager takes over a store, and closes it in Close.
func NewManager(db *store.Store) *Manager {
	return &Manager{db: db, sessions: map[string]*Session{}, onChange: make(chan struct{})}
}

// Store is for what the server keeps beside its sessions.
func (m *Manager) Store() *store.Store { return m.db }

// OpenDefault starts the session of a server that has just one: the stored one, or else a new one.
func (m *Manager) OpenDefault(config Config) (*Session, error) {
	if err := m.observe(config.Observe); err != nil {
		return nil, err
	}
	saved, err := m.db.Sessions()
	if err != nil {
		return nil, err
	}
	id := uuid.NewString()
	if len(saved) > 0 {
		id = saved[0].ID
	}
	s, err := m.open(id, config, nil)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.primary = s
	return s, err
}

// open loads a session, or creates it and lets begin, if set, fill it in.
func (m *Manager) open(id string, config Config, begin func(*Session)) (*Session, error) {
	s, err := open(m, id, config, begin)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	stopped := m.stopped
	m.sessions[id] = s
	m.mu.Unlock()
	if m.changed(); stopped {
		return nil, errors.Join(ErrClosed, s.Close())
	}
	return s, nil
}

// DefaultID stands for the default session wherever an ID is taken.
const DefaultID = "default"

// Get finds a session.
func (m *Manager) Get(id string) (*Session, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	switch s := m.sessions[id]; {
	case s != nil:
		return s, nil
	case id != DefaultID:
		return nil, refuse(ErrNotFound, "no session has the id %q", id)
	case m.primary == nil:
		return nil, refuse(ErrNotFound, "this server has no default session: make one with POST /v1/sessions, and call it under /s/{id}/")
	}
	return m.primary, nil
}

func (m *Manager) all() []*Session {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Collect(maps.Values(m.sessions))
}

// Summaries lists the sessions, newest first, with a channel that is closed at the next change.
func (m *Manager) Summaries() ([]*Summary, <-chan struct{}) {
	m.mu.RLock()
	changed := m.onChange
	m.mu.RUnlock()
	var summaries []*Summary
	for _, s := range m.all() {
		summaries = append(summaries, s.Summary())
	}
	slices.SortFunc(summaries, func(a, b *Summary) int { return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(a.ID, b.ID)) })
	return summaries, changed
}

func (m *Manager) find(match func(*Summary) bool) *Summary {
	for _, s := range m.all() {
		if summary := s.Summary(); match(summary) {
			return summary
		}
	}
	return nil
}

func (m *Manager) changed() {
	m.mu.Lock()
	defer m.mu.Unlock()
	close(m.onChange)
	m.onChange = make(chan struct{})
}

// Flush writes the streamed text that still waits for the disk.
func (m *Manager) Flush() { m.db.Flush() }

// Stop closes all the sessions at once. Their logs can still be read.
func (m *Manager) Stop() error {
	m.mu.Lock()
	m.stopped = true
	m.mu.Unlock()
	if m.gate != nil {
		m.gate.close()
	}
	sessions := m.all()
	for _, s := range sessions {
		s.post(s.shutDown)
	}
	var first error
	for _, s := range sessions {
		first = cmp.Or(first, s.Close())
	}
	return first
}

// Close stops the sessions and closes the store.
func (m *Manager) Close() error {
	err := m.Stop()
	for _, s := range m.all() {
		if s.checkpoints != nil && !m.db.Durable() {
			_ = s.checkpoints.Delete(context.Background()) // nothing could ever ask for them again
		}
	}
	return cmp.Or(err, m.db.Close())
}

func storedState(saved store.Saved) (*state, error) {
	var stored *state
	if err := json.Unmarshal(saved.State, &stored); err != nil {
		return nil, fmt.Errorf("it is corrupt: %w", err)
	}
	return stored, nil
}

// Accept is a check for store.Open, which refuses a store whose default session is not for spec.
func (spec Spec) Accept(saved []store.Saved) error {
	if len(saved) == 0 {
		return nil
	}
	switch stored, err := storedState(saved[0]); {
	case stored == nil:
		return err
	case stored.Hosted:
		return errors.New("it holds the sessions of a server started with no command; start that way or name another file")
	case stored.Spec.Agent != spec.Agent || stored.Spec.Transport != spec.Transport:
		return fmt.Errorf("it holds a conversation with %s (%s), not %s (%s); name another file",
			stored.Spec.Agent, stored.Spec.Transport, spec.Agent, spec.Transport)
	case stored.Spec.Dir != spec.Dir:
		return fmt.Errorf("it holds a conversation in the directory %s, not %s; start there or name another file", stored.Spec.Dir, spec.Dir)
	}
	return nil
}
