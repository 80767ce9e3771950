package store

import (
	"database/sql"
	"errors"
	"sync"
)

// Letter is an event on its way out of the server.
type Letter struct {
	// ID gives the order, which is one for all sessions. It is never used again.
	ID   int64
	Type string
	Body []byte
}

// Backlog is what an outbox holds, and how many letters it has had no room for since it was opened.
type Backlog struct{ Letters, Bytes, Overflowed int64 }

// Outbox holds letters until they are removed, whatever becomes of their sessions. It is safe for
// concurrent use.
type Outbox struct {
	db    *database
	added chan struct{}
	// Past either bound the oldest letters are dropped.
	maxLetters, maxBytes int64

	// backlog changes only while the database is held too.
	mu      sync.Mutex
	backlog Backlog
}

func newOutbox(db *database) *Outbox {
	return &Outbox{db: db, added: make(chan struct{}, 1), maxLetters: 50_000, maxBytes: 64 << 20}
}

func (o *Outbox) load() error {
	return o.db.row("SELECT count(*), coalesce(sum(octet_length(body)), 0) FROM outbox", nil, &o.backlog.Letters, &o.backlog.Bytes)
}

// Post stages a letter. It reaches the outbox in the same transaction as the other staged changes,
// and Clear leaves it alone.
func (w *Writer) Post(letter Letter) { w.letters, w.urgent = append(w.letters, letter), true }

// Add stores letters that report no change of a session.
func (o *Outbox) Add(letters ...Letter) error {
	if len(letters) == 0 {
		return nil
	}
	o.db.mu.Lock()
	defer o.db.mu.Unlock()
	err := o.db.transaction(func(exec func(string, ...any)) { insertLetters(exec, letters) })
	if err == nil {
		o.stored(letters)
	}
	return err
}

func insertLetters(exec func(string, ...any), letters []Letter) {
	for _, letter := range letters {
		exec("INSERT INTO outbox (type, body) VALUES (?, ?)", letter.Type, string(letter.Body))
	}
}

// stored follows the commit of some letters. The caller holds the database.
func (o *Outbox) stored(letters []Letter) {
	if len(letters) == 0 {
		return
	}
	change := Backlog{Letters: int64(len(letters))}
	for _, letter := range letters {
		change.Bytes += int64(len(letter.Body))
	}
	o.count(change)
	_ = o.trim() // the next letter tries again
	select {
	case o.added <- struct{}{}:
	default:
	}
}

func (o *Outbox) count(change Backlog) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.backlog.Letters += change.Letters
	o.backlog.Bytes += change.Bytes
	o.backlog.Overflowed += change.Overflowed
}

func (o *Outbox) trim() error {
	left := o.Backlog()
	fits := func() bool { return left.Letters <= o.maxLetters && left.Bytes <= o.maxBytes }
	if fits() {
		return nil
	}
	var last int64
	err := o.db.eachRow("SELECT id, octet_length(body) FROM outbox ORDER BY id", nil, func(row *sql.Rows) error {
		var size int64
		if err := row.Scan(&last, &size); err != nil {
			return err
		}
		if left.Letters, left.Bytes = left.Letters-1, left.Bytes-size; fits() {
			return errEnough
		}
		return nil
	})
	if err != nil {
		return err
	}
	removed, err := o.remove("id <= ?", last)
	o.count(Backlog{Overflowed: removed})
	return err
}

// remove says how many letters it removed. The caller holds the database.
func (o *Outbox) remove(condition string, args ...any) (int64, error) {
	var change Backlog
	err := o.db.eachRow("SELECT -count(*), -coalesce(sum(octet_length(body)), 0) FROM outbox WHERE "+condition, args,
		func(row *sql.Rows) error { return row.Scan(&change.Letters, &change.Bytes) })
	if err != nil || change.Letters == 0 {
		return 0, err
	}
	if err := o.db.transaction(func(exec func(string, ...any)) { exec("DELETE FROM outbox WHERE "+condition, args...) }); err != nil {
		return 0, err
	}
	o.count(change)
	return -change.Letters, nil
}

// RemoveThrough removes a letter and all before it.
func (o *Outbox) RemoveThrough(id int64) error {
	o.db.mu.Lock()
	defer o.db.mu.Unlock()
	_, err := o.remove("id <= ?", id)
	return err
}

// Discard removes the letters of some types, and says how many that was.
func (o *Outbox) Discard(types ...string) (total int64, err error) {
	o.db.mu.Lock()
	defer o.db.mu.Unlock()
	for _, name := range types {
		if o.Backlog().Letters == 0 {
			break
		}
		removed, failure := o.remove("type = ?", name)
		total, err = total+removed, errors.Join(err, failure)
	}
	return total, err
}

// Next gives the first letter after an ID. Its own ID is 0 if there is none.
func (o *Outbox) Next(after int64) (letter Letter, err error) {
	if o.Backlog().Letters > 0 {
		err = o.db.row("SELECT id, type, body FROM outbox WHERE id > ? ORDER BY id LIMIT 1", []any{after}, &letter.ID, &letter.Type, &letter.Body)
	}
	return letter, err
}

// Holds says whether a letter of a type waits.
func (o *Outbox) Holds(name string) (found bool, err error) {
	err = o.db.row("SELECT 1 FROM outbox WHERE type = ? LIMIT 1", []any{name}, &found)
	return found, err
}

// Added tells the outbox's one reader that there may be new letters.
func (o *Outbox) Added() <-chan struct{} { return o.added }

// Backlog is what waits now.
func (o *Outbox) Backlog() Backlog {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.backlog
}
