package store

import (
	"database/sql"
	"encoding/json"
	"math"
)

// AppendAudit adds an entry to the audit trail, of which it keeps the latest.
func (s *Store) AppendAudit(entry json.RawMessage, keep int) (failure error) {
	s.db.commit(&commit{
		write: func(exec func(string, ...any)) {
			exec("INSERT INTO audit (entry) VALUES (?)", string(entry))
			exec("DELETE FROM audit WHERE id <= last_insert_rowid() - ?", keep)
		},
		then: func(err error) { failure = err },
	})
	return failure
}

// Audit reads entries, newest first, from before an ID or, if that is 0, from the end.
func (s *Store) Audit(before int64, limit int, each func(id int64, entry []byte) error) error {
	if before == 0 {
		before = math.MaxInt64
	}
	return s.db.query("SELECT id, entry FROM audit WHERE id < ? ORDER BY id DESC LIMIT ?", []any{before, limit}, func(row *sql.Rows) error {
		var id int64
		var entry []byte
		if err := row.Scan(&id, &entry); err != nil {
			return err
		}
		return each(id, entry)
	})
}
