package store

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Writer changes one session's log. It belongs to one goroutine. Changes are staged: Publish
// shows them to readers, and Commit writes them to disk first.
type Writer struct {
	// TextUnsaved, if set, is called on another goroutine when published text could not be written.
	// The next Commit has that text.
	TextUnsaved func()

	log     *Log
	outbox  *Outbox
	appends *appends
	// at is the latest staged change, and cleared the one before the latest Clear.
	at      Cursor
	cleared int64

	unpublished map[int64]*Entry
	unsaved     map[int64]*Entry
	letters     []Letter
	// urgent is set while an unsaved change is more than an append.
	urgent       bool
	clearUnsaved bool
	// untouched is set while the disk still has the log as it was last closed.
	untouched bool
	// reshaped is the number of the latest change that was more than an append.
	reshaped int64
}

// Entry is the writer's handle on a record. Its fields are for reading.
type Entry struct {
	Record
	grown strings.Builder
	// saved is how much of Text is on disk, rowStale that the row needs writing whole, and
	// chunked that part of Text is in the chunks table. The database's lock guards saved and chunked.
	saved    int
	rowStale bool
	chunked  bool
}

// Writer opens the log of the session with this ID, creating it if needed. It returns the state
// last committed, which is nil for a new session.
func (s *Store) Writer(id string) (*Writer, json.RawMessage, error) {
	var (
		number int64
		at     Cursor
		closed bool
		state  []byte
	)
	const find = "SELECT number, epoch, head, closed, state FROM sessions WHERE id = ?"
	if err := s.db.row(find, []any{id}, &number, &at.Epoch, &at.Seq, &closed, &state); err != nil {
		return nil, nil, err
	}
	if !closed {
		// Readers may have seen appends that never reached the disk.
		at.Epoch = newEpoch()
	}
	if number == 0 {
		const create = "INSERT INTO sessions (id, epoch, head, closed, state) VALUES (?, ?, 0, 0, 'null')"
		s.db.mu.Lock()
		err := s.db.transaction(func(exec func(string, ...any)) { exec(create, id, at.Epoch) })
		s.db.mu.Unlock()
		if err = cmp.Or(err, s.db.row("SELECT number FROM sessions WHERE id = ?", []any{id}, &number)); err != nil {
			return nil, nil, err
		}
	}
	log := newLog(s.db, number, at)
	if err := log.foldChunks(); err != nil {
		return nil, nil, err
	}
	statuses, err := log.Last(KindStatus, 1)
	if err != nil {
		return nil, nil, err
	}
	if len(statuses) > 0 {
		log.status = statuses[0]
	}
	w := &Writer{
		log: log, outbox: s.Outbox, appends: s.appends, at: at, urgent: !closed, untouched: closed,
		unpublished: map[int64]*Entry{}, unsaved: map[int64]*Entry{},
	}
	if string(state) == "null" {
		state = nil
	}
	return w, state, nil
}

func newEpoch() string { return strings.ToLower(rand.Text()[:16]) }

func (l *Log) foldChunks() error {
	l.db.mu.Lock()
	defer l.db.mu.Unlock()
	return l.db.transaction(func(exec func(string, ...any)) {
		exec(`UPDATE records SET (seq, text) =
			(SELECT max(c.seq), records.text || group_concat(c.text, '' ORDER BY c.seq) FROM chunks c WHERE record = id)
			WHERE id IN (SELECT record FROM chunks WHERE record BETWEEN ? AND ?)`, l.rowID(0), l.rowID(lastBorn))
		exec("DELETE FROM chunks WHERE record BETWEEN ? AND ?", l.rowID(0), l.rowID(lastBorn))
	})
}

// Log is the readers' side.
func (w *Writer) Log() *Log { return w.log }

// Add stages a new record.
func (w *Writer) Add(r Record) *Entry {
	r.Born = w.at.Seq + 1
	e := &Entry{Record: r}
	w.reshape(e)
	return e
}

// At finds a record that must exist, staged or not.
func (w *Writer) At(kind Kind, num int64) (Record, error) {
	for _, e := range w.unsaved {
		if e.Kind == kind && e.Num == num {
			return e.Record, nil
		}
	}
	r, found, err := w.log.At(kind, num)
	if err == nil && !found {
		err = fmt.Errorf("record %d of kind %d is missing", num, kind)
	}
	return r, err
}

// Edit returns a handle on a record read from the log, for which the caller holds none.
func (w *Writer) Edit(r Record) *Entry {
	if e, ok := w.unsaved[r.Born]; ok {
		return e
	}
	return &Entry{Record: r, saved: len(r.Text)}
}

// Update stages a record's new data, and whether it is still open.
func (w *Writer) Update(e *Entry, data json.RawMessage, open bool) {
	if open != e.Open || !bytes.Equal(data, e.Data) {
		e.Data, e.Open = data, open
		w.reshape(e)
	}
}

// SetText stages a record's new text, as an append if it is one.
func (w *Writer) SetText(e *Entry, text string) {
	if rest, ok := strings.CutPrefix(text, e.Text); ok {
		w.Append(e, rest)
	} else {
		w.Rewrite(e, text)
	}
}

// Rewrite stages a record's new text as more than an append.
func (w *Writer) Rewrite(e *Entry, text string) {
	e.Text = text
	e.grown.Reset()
	e.Rewrites++
	w.reshape(e)
}

// Append stages more text for an open record.
func (w *Writer) Append(e *Entry, text string) {
	if text == "" {
		return
	}
	if e.grown.Len() == 0 {
		e.grown.WriteString(e.Text)
	}
	// A Builder never changes what it has handed out, so readers can share it without a copy.
	e.grown.WriteString(text)
	e.Text = e.grown.String()
	w.touch(e)
}

func (w *Writer) touch(e *Entry) {
	w.at.Seq++
	e.Seq = w.at.Seq
	w.unpublished[e.Born], w.unsaved[e.Born] = e, e
}

func (w *Writer) reshape(e *Entry) {
	w.touch(e)
	e.rowStale, w.urgent, w.reshaped = true, true, e.Seq
}

// Clear stages the removal of all records but receipts, and a new epoch. The handles of the
// removed records must not be used again.
func (w *Writer) Clear() {
	for _, staged := range []map[int64]*Entry{w.unpublished, w.unsaved} {
		for born, e := range staged {
			if e.Kind != KindReceipt {
				delete(staged, born)
			}
		}
	}
	w.at.Epoch, w.cleared = newEpoch(), w.at.Seq
	w.urgent, w.clearUnsaved = true, true
}

// NeedsCommit says whether a staged change is more than an append.
func (w *Writer) NeedsCommit() bool { return w.urgent }

// Trim frees the memory that serves readers who keep up, for a log that will be quiet a while.
func (w *Writer) Trim() {
	l := w.log
	l.mu.Lock()
	defer l.mu.Unlock()
	l.evict(0)
	// A map never shrinks.
	l.hot, w.unpublished = maps.Collect(maps.All(l.hot)), maps.Collect(maps.All(w.unpublished))
}

// Publish shows the staged changes to readers. Appended text is written within appendDelay.
func (w *Writer) Publish() {
	w.appends.note(w)
	w.publish(nil)
}

// Commit writes every unsaved change together with the session's state, then publishes. After an
// error the changes are published all the same, and stay in memory for the next Commit.
func (w *Writer) Commit(state json.RawMessage) error { return w.commit(state, false, nil) }

// Insert commits a new record, or after an error leaves no trace of it.
func (w *Writer) Insert(r Record, state json.RawMessage) (*Entry, error) {
	e := w.Add(r)
	if err := w.commit(state, false, e); err != nil {
		return nil, err
	}
	return e, nil
}

// Close commits for the last time, so that cursors stay good, and releases waiting readers.
func (w *Writer) Close(state json.RawMessage) error {
	defer close(w.log.closed)
	if w.untouched && !w.urgent && len(w.unsaved) == 0 {
		return nil
	}
	return w.commit(state, true, nil)
}

// commit holds the database until it has published, so that no reader finds a row there that the
// next read would not show.
func (w *Writer) commit(state json.RawMessage, closed bool, orForget *Entry) (failure error) {
	w.untouched = false
	w.log.db.commit(&commit{
		write: func(exec func(string, ...any)) { w.write(exec, state, closed) },
		then: func(err error) {
			if failure = err; err == nil || closed {
				w.appends.drop(w)
			}
			if err == nil {
				w.written()
				return
			}
			if orForget != nil {
				delete(w.unsaved, orForget.Born)
				delete(w.unpublished, orForget.Born)
			}
			w.publish(nil)
		},
	})
	return failure
}

func (w *Writer) write(exec func(string, ...any), state json.RawMessage, closed bool) {
	l := w.log
	if w.clearUnsaved {
		exec("DELETE FROM records WHERE id BETWEEN ? AND ? AND kind != ?", l.rowID(0), l.rowID(w.cleared), KindReceipt)
		exec("DELETE FROM chunks WHERE record BETWEEN ? AND ? AND record NOT IN (SELECT id FROM records)", l.rowID(0), l.rowID(w.cleared))
	}
	for _, born := range slices.Sorted(maps.Keys(w.unsaved)) { // receipts are listed as they were written
		e := w.unsaved[born]
		id := l.rowID(e.Born)
		if !e.rowStale {
			if e.saved < len(e.Text) {
				exec(insertChunk, id, e.Seq, e.Text[e.saved:])
			}
			continue
		}
		if e.chunked {
			exec("DELETE FROM chunks WHERE record = ?", id)
		}
		exec(`INSERT INTO records VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)
			ON CONFLICT (id) DO UPDATE SET seq = ?6, open = ?7, rewrites = ?8, data = ?9, text = ?10`,
			id, l.number, e.Kind, e.Num, e.Key, e.Seq, e.Open, e.Rewrites, string(e.Data), e.Text)
	}
	insertLetters(exec, w.letters)
	exec("UPDATE sessions SET epoch = ?, head = ?, closed = ?, state = ? WHERE number = ?",
		w.at.Epoch, w.at.Seq, closed, string(state), l.number)
}

func (w *Writer) written() {
	saved := w.unsaved
	for _, e := range saved {
		e.saved, e.chunked, e.rowStale = len(e.Text), !e.rowStale, false
	}
	w.unsaved, w.urgent, w.clearUnsaved = map[int64]*Entry{}, false, false
	w.publish(saved)
	// Only now, so that whoever gets a letter can read what it reports.
	w.outbox.stored(w.letters)
	w.letters = nil
}

func (w *Writer) publish(saved map[int64]*Entry) {
	l := w.log
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.head.Epoch != w.at.Epoch {
		l.forget(w.cleared)
	}
	for _, e := range w.unpublished {
		l.remember(e.Record, false)
	}
	clear(w.unpublished)
	for _, e := range saved {
		l.remember(e.Record, !e.chunked)
	}
	if len(saved) > 0 {
		l.evict(hotRecords)
	}
	l.advance(w.at, w.reshaped)
}
