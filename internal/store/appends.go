package store

import (
	"maps"
	"slices"
	"sync"
	"time"
)

// appendDelay is how much streamed text a crash can cost.
const appendDelay = 250 * time.Millisecond

// appends writes the streamed text of all sessions in one transaction, for which none of them waits.
type appends struct {
	db *database

	mu sync.Mutex
	// due is set while a write is planned.
	due     bool
	waiting map[*Writer]map[*Entry]growth
}

// growth is a record's text as of a change.
type growth struct {
	seq  int64
	text string
}

// note plans to write what a writer is about to publish. A temporary store has no crash to survive.
func (a *appends) note(w *Writer) {
	if a.db.path == "" {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, e := range w.unpublished {
		if e.rowStale {
			continue
		}
		if a.waiting == nil {
			a.waiting = map[*Writer]map[*Entry]growth{}
		}
		if a.waiting[w] == nil {
			a.waiting[w] = map[*Entry]growth{}
		}
		a.waiting[w][e] = growth{e.Seq, e.Text}
		if !a.due {
			a.due = true
			time.AfterFunc(appendDelay, a.write)
		}
	}
}

// drop is for a writer whose own commit has the text. The caller holds the database.
func (a *appends) drop(w *Writer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.waiting, w)
}

func (a *appends) write() {
	failed := a.writeWaiting()
	for _, w := range failed {
		if w.TextUnsaved != nil {
			w.TextUnsaved()
		}
	}
}

func (a *appends) writeWaiting() (failed []*Writer) {
	a.db.mu.Lock()
	defer a.db.mu.Unlock()
	a.mu.Lock()
	waiting := a.waiting
	a.waiting, a.due = nil, false
	a.mu.Unlock()
	if len(waiting) == 0 {
		return nil
	}
	err := a.db.transaction(func(exec func(string, ...any)) {
		for w, entries := range waiting {
			var head int64
			for e, g := range entries {
				exec(insertChunk, w.log.rowID(e.Born), g.seq, g.text[e.saved:])
				head = max(head, g.seq)
			}
			exec("UPDATE sessions SET head = max(head, ?), closed = 0 WHERE number = ?", head, w.log.number)
		}
	})
	if err != nil {
		return slices.Collect(maps.Keys(waiting))
	}
	for _, entries := range waiting {
		for e, g := range entries {
			e.saved, e.chunked = len(g.text), true
		}
	}
	return nil
}

const insertChunk = "INSERT INTO chunks VALUES (?, ?, ?)"

// Flush writes the streamed text that still waits for the disk.
func (s *Store) Flush() { s.appends.write() }
