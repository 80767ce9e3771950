package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
)

// database is one SQLite connection with its prepared statements. One is enough because readers
// take a page at a time, and it lets us hold the file's lock.
type database struct {
	pool  *sql.DB
	group group

	mu         sync.Mutex
	conn       *sql.Conn
	statements map[string]*sql.Stmt
	// path is set for a file that is ours to write.
	path string
	// damage is set once SQLite has met any. Nothing is written from then on.
	damage error
}

// checked takes note of an error that shows damage, so that the next start checks the whole file.
// The caller holds mu.
func (d *database) checked(err error) error {
	if err == nil || d.path == "" || !errors.Is(explain(err), errCorrupt) {
		return err
	}
	if d.damage == nil {
		d.damage = fmt.Errorf("cannot use %s: %w", d.path, errCorrupt)
		breakSeal(d.path)
	}
	return d.damage
}

// reseal follows a write. The caller holds mu.
func (d *database) reseal() {
	if d.path != "" && d.damage == nil {
		seal(d.path)
	}
}

func connect(dsn string) (*database, error) {
	pool, err := sql.Open("sqlite", dsn)
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(context.Background())
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &database{pool: pool, conn: conn, statements: map[string]*sql.Stmt{}}, nil
}

func (d *database) close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var errs []error
	for _, statement := range d.statements {
		errs = append(errs, statement.Close())
	}
	clear(d.statements)
	return errors.Join(append(errs, d.conn.Close(), d.pool.Close())...)
}

func (d *database) prepared(query string) (*sql.Stmt, error) {
	if statement, ok := d.statements[query]; ok {
		return statement, nil
	}
	statement, err := d.conn.PrepareContext(context.Background(), query)
	if err == nil {
		d.statements[query] = statement
	}
	return statement, err
}

// script runs statements that are used once.
func (d *database) script(statements string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	_, err := d.conn.ExecContext(context.Background(), statements)
	if err == nil {
		d.reseal()
	}
	return d.checked(err)
}

// errEnough ends a query early without failing it.
var errEnough = errors.New("enough rows")

func (d *database) query(query string, args []any, row func(*sql.Rows) error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	// SQLite's calls go deep, and each event stream would keep a stack of that size.
	done := make(chan error)
	go func() { done <- d.eachRow(query, args, row) }()
	return <-done
}

func (d *database) eachRow(query string, args []any, row func(*sql.Rows) error) error {
	statement, err := d.prepared(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return d.checked(err)
	}
	for err == nil && rows.Next() {
		err = row(rows)
	}
	if errors.Is(err, errEnough) {
		err = nil
	}
	return d.checked(errors.Join(err, rows.Err(), rows.Close()))
}

// row scans the first row, and leaves the targets alone if there is none.
func (d *database) row(query string, args []any, targets ...any) error {
	return d.query(query, args, func(rows *sql.Rows) error {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		return errEnough
	})
}

// transaction runs the statements that body passes to exec, all of them or none. The caller holds mu.
func (d *database) transaction(body func(exec func(query string, args ...any))) error {
	if d.damage != nil {
		return d.damage
	}
	var err error
	exec := func(query string, args ...any) {
		if err != nil {
			return
		}
		var statement *sql.Stmt
		if statement, err = d.prepared(query); err == nil {
			_, err = statement.Exec(args...)
		}
	}
	exec("BEGIN")
	body(exec)
	exec("COMMIT")
	if err != nil {
		// After some errors SQLite has rolled back already, and then this fails harmlessly.
		_, _ = d.conn.ExecContext(context.Background(), "ROLLBACK")
		return d.checked(err)
	}
	d.reseal()
	return nil
}
