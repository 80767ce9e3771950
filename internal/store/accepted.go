package store

import (
	"cmp"
	"database/sql"
	"math"
)

// Accepted is where a message went. Its key is that of its receipt.
type Accepted struct{ Key, SessionID string }

const selectAccepted = "SELECT key, sessions.id FROM accepted JOIN sessions ON number = session "

// SessionOf names the session that accepted the message with a key, unless it is deleted.
// spent says whether any ever did.
func (s *Store) SessionOf(key string) (id string, spent bool, err error) {
	err = s.db.row("SELECT coalesce(sessions.id, ''), 1 FROM accepted LEFT JOIN sessions ON number = session WHERE key = ?", []any{key}, &id, &spent)
	return id, spent, err
}

// AcceptedBefore lists messages, newest first: from before the one with a key, which must exist,
// or else from the end. With no sessionID they are those of every session.
func (s *Store) AcceptedBefore(key, sessionID string, limit int) (found []Accepted, err error) {
	var place int64
	if err := s.db.row("SELECT id FROM accepted WHERE key = ?", []any{key}, &place); err != nil {
		return nil, err
	}
	clause, args := "WHERE accepted.id < ?", []any{cmp.Or(place, math.MaxInt64)}
	if sessionID != "" {
		clause, args = clause+" AND sessions.id = ?", append(args, sessionID)
	}
	err = s.db.query(selectAccepted+clause+" ORDER BY accepted.id DESC LIMIT ?", append(args, limit), func(rows *sql.Rows) error {
		found = append(found, Accepted{})
		return rows.Scan(&found[len(found)-1].Key, &found[len(found)-1].SessionID)
	})
	return found, err
}
