package session

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/store"
)

// Manager holds the sessions of one store. It is safe for concurrent use.
type Manager struct {
	db *store.Store

	mu       sync.RWMutex
	sessions map[string]*Session
	primary  *Session
}

// NewManager takes over a store, and closes it in Close.
func NewManager(db *store.Store) *Manager {
	return &Manager{db: db, sessions: map[string]*Session{}}
}

// Create starts a new session.
func (m *Manager) Create(config Config) (*Session, error) { return m.open(uuid.NewString(), config) }

// OpenDefault starts the session of a server that has just one: the stored one, or else a new one.
func (m *Manager) OpenDefault(config Config) (*Session, error) {
	saved, err := m.db.Sessions()
	if err != nil {
		return nil, err
	}
	id := uuid.NewString()
	if len(saved) > 0 {
		id = saved[0].ID
	}
	s, err := m.open(id, config)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.primary = s
	return s, err
}

func (m *Manager) open(id string, config Config) (*Session, error) {
	s, err := open(m.db, id, config)
	if err == nil {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.sessions[id] = s
	}
	return s, err
}

// DefaultID stands for the default session wherever an ID is taken.
const DefaultID = "default"

// Get finds a session.
func (m *Manager) Get(id string) (*Session, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	s := m.sessions[id]
	if id == DefaultID {
		s = m.primary
	}
	if s == nil {
		return nil, refuse(ErrNotFound, "no session has the id %q", id)
	}
	return s, nil
}

// Close closes all the sessions at once, and then the store.
func (m *Manager) Close() error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	var errs []error
	for _, s := range m.sessions {
		s.post(s.shutDown)
	}
	for _, s := range m.sessions {
		errs = append(errs, s.Close())
	}
	return errors.Join(append(errs, m.db.Close())...)
}

// Accept is a check for store.Open, which refuses a store whose default session is not for spec.
func (spec Spec) Accept(saved []store.Saved) error {
	if len(saved) == 0 {
		return nil
	}
	stored := state{Spec: spec}
	if err := json.Unmarshal(saved[0].State, &stored); err != nil {
		return fmt.Errorf("it is corrupt: %w", err)
	}
	switch was := stored.Spec; {
	case was.Agent != spec.Agent || was.Transport != spec.Transport:
		return fmt.Errorf("it holds a conversation with %s (%s), not %s (%s); name another file", was.Agent, was.Transport, spec.Agent, spec.Transport)
	case was.Dir != spec.Dir:
		return fmt.Errorf("it holds a conversation in the directory %s, not %s; start there or name another file", was.Dir, spec.Dir)
	}
	return nil
}
