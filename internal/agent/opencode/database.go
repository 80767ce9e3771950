package opencode

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	_ "modernc.org/sqlite" // the driver

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
)

// database is one consistent view of OpenCode's SQLite file. Its API tells the same, but a server
// takes seconds to start.
type database struct {
	ctx context.Context
	tx  *sql.Tx
}

// storedSession is a conversation, or the work of a subagent.
type storedSession struct {
	id, parent, dir, title, agent string
	created                       int64
	// rewoundFrom is the first of the messages that go at the next prompt.
	rewoundFrom string
}

type storedMessage struct {
	info
	parts []part
}

func databasePath(run logfile.Run) string {
	name := cmp.Or(run.Getenv("OPENCODE_DB"), "opencode.db")
	if filepath.IsAbs(name) {
		return name
	}
	return run.File(filepath.Join("opencode", name), run.Getenv("XDG_DATA_HOME"), "~/.local/share")
}

// readDatabase does not call read if OpenCode has stored nothing yet.
func readDatabase(ctx context.Context, path string, read func(database) error) (err error) {
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot read OpenCode's %s: %w", path, err)
		}
	}()
	address := url.URL{Scheme: "file", Path: path, RawQuery: "mode=ro&_pragma=busy_timeout(5000)"}
	pool, err := sql.Open("sqlite", address.String())
	if err != nil {
		return err
	}
	defer func() { _ = pool.Close() }() // nothing is written
	tx, err := pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	var made bool
	if err := tx.QueryRowContext(ctx, `SELECT count(*) FROM sqlite_schema WHERE name = 'session'`).Scan(&made); err != nil || !made {
		return err
	}
	return read(database{ctx, tx})
}

func rowsOf[T any](d database, query string, arg any, scan func(*sql.Rows, *T) error) (all []T, _ error) {
	rows, err := d.tx.QueryContext(d.ctx, query, arg)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }() // Err tells
	for rows.Next() {
		var one T
		if err := scan(rows, &one); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}

func (d database) sessions(where, arg string) ([]storedSession, error) {
	return rowsOf(d, `SELECT id, coalesce(parent_id, ''), directory, title, coalesce(agent, ''), time_created, coalesce(revert ->> 'messageID', '')
		FROM session WHERE `+where+` ORDER BY time_created, id`, arg, func(rows *sql.Rows, s *storedSession) error {
		return rows.Scan(&s.id, &s.parent, &s.dir, &s.title, &s.agent, &s.created, &s.rewoundFrom)
	})
}

func (d database) conversationsIn(dir string) ([]storedSession, error) {
	return d.sessions(`directory = ? AND parent_id IS NULL`, dir)
}

// subagentsOf includes those that subagents have started.
func (d database) subagentsOf(id string) ([]storedSession, error) {
	return d.sessions(`id IN (WITH RECURSIVE below(id) AS (
		SELECT id FROM session WHERE parent_id = ? UNION SELECT s.id FROM session s JOIN below ON s.parent_id = below.id
	) SELECT id FROM below)`, id)
}

// messages reads the parts of those with one of the roles.
func (d database) messages(session string, withParts ...string) ([]storedMessage, error) {
	messages, err := rowsOf(d, `SELECT id, json_remove(data, '$.summary.diffs') FROM message WHERE session_id = ? ORDER BY time_created, id`, session,
		func(rows *sql.Rows, m *storedMessage) error {
			var id string
			var data []byte
			err := rows.Scan(&id, &data)
			m.info = agent.Decode[info](data)
			m.ID = id
			return err
		})
	for i := 0; i < len(messages) && err == nil; i++ {
		if m := &messages[i]; slices.Contains(withParts, m.Role) {
			m.parts, err = d.parts(`message_id = ?`, m.ID)
		}
	}
	return messages, err
}

// delegations are a session's calls of the tool that starts a subagent.
func (d database) delegations(session string) ([]part, error) {
	return d.parts(`session_id = ? AND data ->> 'tool' = 'task'`, session)
}

func (d database) parts(where, arg string) ([]part, error) {
	return rowsOf(d, `SELECT id, data FROM part WHERE `+where+` ORDER BY id`, arg, func(rows *sql.Rows, p *part) error {
		var id string
		var data []byte
		err := rows.Scan(&id, &data)
		*p = agent.Decode[part](data)
		p.ID = id
		return err
	})
}
