package store

import (
	"database/sql"
	"encoding/json"
)

// Saved is a session found in a store.
type Saved struct {
	ID    string
	State json.RawMessage
}

// Sessions lists the stored sessions, oldest first.
func (s *Store) Sessions() ([]Saved, error) { return sessions(s.db) }

func sessions(db *database) ([]Saved, error) {
	var all []Saved
	err := db.query("SELECT id, state FROM sessions ORDER BY number", nil, func(rows *sql.Rows) error {
		var saved Saved
		err := rows.Scan(&saved.ID, (*[]byte)(&saved.State))
		all = append(all, saved)
		return err
	})
	return all, err
}

// Delete removes a session whose writer is closed. The keys of its messages stay spent.
func (s *Store) Delete(id string) error { return s.remove(id, false) }

// Discard is Delete for a session that never ran, whose keys may come again.
func (s *Store) Discard(id string) error { return s.remove(id, true) }

func (s *Store) remove(id string, withKeys bool) error {
	var number int64
	if err := s.db.row("SELECT number FROM sessions WHERE id = ?", []any{id}, &number); err != nil {
		return err
	}
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	return s.db.transaction(func(exec func(string, ...any)) {
		first := number << bornBits
		exec("DELETE FROM records WHERE id BETWEEN ? AND ?", first, first|lastBorn)
		exec("DELETE FROM chunks WHERE record BETWEEN ? AND ?", first, first|lastBorn)
		exec("DELETE FROM accepted WHERE session = ? AND ?", number, withKeys)
		exec("DELETE FROM sessions WHERE number = ?", number)
	})
}

// Setting is a value that belongs to no session, or nil.
func (s *Store) Setting(name string) (value json.RawMessage, err error) {
	err = s.db.row("SELECT value FROM settings WHERE name = ?", []any{name}, (*[]byte)(&value))
	return value, err
}

// SetSetting stores one.
func (s *Store) SetSetting(name string, value json.RawMessage) error {
	s.db.mu.Lock()
	defer s.db.mu.Unlock()
	return s.db.transaction(func(exec func(string, ...any)) {
		exec("INSERT OR REPLACE INTO settings VALUES (?, ?)", name, string(value))
	})
}
