package store

import (
	"bytes"
	"cmp"
	"database/sql"
	"errors"
	"iter"
	"math"
	"slices"
)

// A page bounds a reader's memory, and how long it holds the database.
const (
	pageRecords = 128
	pageBytes   = 1 << 20
)

const selectRecords = "SELECT id, kind, num, key, seq, open, rewrites, data, text FROM records "

// rows reads records from the disk. If paged, it stops at a page's end and reports that as more.
func (l *Log) rows(paged bool, clause string, args ...any) (rows []Record, more bool, err error) {
	size := 0
	err = l.db.query(selectRecords+clause, args, func(row *sql.Rows) error {
		var r Record
		if err := row.Scan(&r.Born, &r.Kind, &r.Num, &r.Key, &r.Seq, &r.Open, &r.Rewrites, (*[]byte)(&r.Data), &r.Text); err != nil {
			return err
		}
		r.Born &= lastBorn
		rows = append(rows, r)
		if size += r.size(); paged && (len(rows) == pageRecords || size > pageBytes) {
			more = true
			return errEnough
		}
		return nil
	})
	return rows, more, err
}

func (l *Log) all(match func(*Record) bool, clause string, args ...any) ([]Record, error) {
	v := l.view(match)
	rows, _, err := l.rows(false, clause, args...)
	return v.over(rows), err
}

// At finds a record by number.
func (l *Log) At(kind Kind, num int64) (Record, bool, error) {
	match := func(r *Record) bool { return r.Kind == kind && r.Num == num }
	if v := l.view(match); len(v.hot) > 0 {
		return v.hot[0], true, nil
	}
	found, err := l.all(match, "WHERE session = ? AND kind = ? AND num = ?", l.number, kind, num)
	if len(found) == 0 {
		return Record{}, false, err
	}
	return found[0], true, err
}

// Named finds the records with a key, oldest first.
func (l *Log) Named(kind Kind, key string) ([]Record, error) {
	return l.all(func(r *Record) bool { return r.Kind == kind && r.Key == key },
		"INDEXED BY records_by_key WHERE session = ? AND kind = ? AND key = ? AND key != ''", l.number, kind, key)
}

// Last finds the newest n records of a kind, oldest first.
func (l *Log) Last(kind Kind, n int) ([]Record, error) {
	return l.LastBefore(kind, n, math.MaxInt64, lastBorn)
}

// LastBefore is Last among the records with a number below num that were born by the change upTo.
func (l *Log) LastBefore(kind Kind, n int, num, upTo int64) ([]Record, error) {
	found, err := l.all(func(r *Record) bool { return r.Kind == kind && r.Num < num && r.Born <= upTo },
		"INDEXED BY records_by_num WHERE session = ? AND kind = ? AND num < ? AND id <= ? ORDER BY num DESC LIMIT ?",
		l.number, kind, num, l.rowID(upTo), n)
	return found[max(0, len(found)-n):], err
}

// Unfinished finds the open records of a kind, oldest first.
func (l *Log) Unfinished(kind Kind) ([]Record, error) {
	found, err := l.all(func(r *Record) bool { return r.Kind == kind },
		"INDEXED BY records_open WHERE session = ? AND open AND kind = ?", l.number, kind)
	return slices.DeleteFunc(found, func(r Record) bool { return !r.Open }), err
}

// After finds the record of a kind that follows the one with a number.
func (l *Log) After(kind Kind, num int64) (Record, bool, error) {
	found, err := l.all(func(r *Record) bool { return r.Kind == kind && r.Num > num },
		"INDEXED BY records_by_num WHERE session = ? AND kind = ? AND num > ? ORDER BY num LIMIT 1", l.number, kind, num)
	if len(found) == 0 {
		return Record{}, false, err
	}
	return found[0], true, err
}

// LastChange is the number of the latest change, up to upTo, to a record of one of the kinds.
// A record changed again since counts as changed at upTo.
func (l *Log) LastChange(upTo int64, kinds ...Kind) (int64, error) {
	var mask, last int64
	for _, kind := range kinds {
		mask |= 1 << kind
	}
	v := l.view(func(r *Record) bool { return mask&(1<<r.Kind) != 0 })
	err := l.db.row("SELECT seq FROM records INDEXED BY records_by_seq WHERE session = ? AND seq > ? AND (1 << kind) & ? ORDER BY seq DESC LIMIT 1",
		[]any{l.number, v.cleared, mask}, &last)
	for _, r := range v.hot {
		last = max(last, r.Seq)
	}
	return min(last, upTo), err
}

// Query chooses records of one kind.
type Query struct {
	Kind    Kind
	FromNum int64
	// Born, if set, is all of the log that is read.
	Born Range
	// DataPrefix leaves out records whose data starts otherwise, without reading their text.
	DataPrefix string
	// ChangedAfter leaves out records whose latest change is this one or earlier.
	ChangedAfter int64
	// At leaves out records born after it. A Clear since then fails the scan with ErrNewEpoch.
	At Cursor
}

// Range is the changes from one up to, but not with, another. A Before of 0 is no end.
type Range struct{ From, Before int64 }

// Has says whether a change is in the range.
func (r Range) Has(seq int64) bool { return seq >= r.From && (r.Before == 0 || seq < r.Before) }

// ErrNewEpoch tells a reader that its cursor is no longer good, and that it must start over.
var ErrNewEpoch = errors.New("the conversation was cleared")

// Scan yields the latest value of each chosen record, oldest first, holding a page at a time.
func (l *Log) Scan(q Query) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		from, err := l.firstNum(q)
		for more := true; more && err == nil; {
			var page []Record
			page, from, more, err = l.page(q, from)
			if q.Born != (Range{}) && len(page) > 0 {
				q.Born.From = page[len(page)-1].Born + 1
			}
			for _, r := range page {
				if r.Seq > q.ChangedAfter && r.Born <= q.At.Seq && !yield(r, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(Record{}, err)
		}
	}
}

// firstNum skips the unchanged past, so that a reconnection costs the same however long that is.
func (l *Log) firstNum(q Query) (int64, error) {
	if q.ChangedAfter == 0 {
		return q.FromNum, nil
	}
	v := l.view(func(r *Record) bool { return r.Kind == q.Kind && r.Seq > q.ChangedAfter })
	var first int64
	err := l.db.row("SELECT coalesce(min(num), ?) FROM records INDEXED BY records_by_seq WHERE session = ? AND seq > ? AND kind = ?",
		[]any{int64(math.MaxInt64), l.number, q.ChangedAfter, q.Kind}, &first)
	for _, r := range v.hot {
		first = min(first, r.Num)
	}
	return max(first, q.FromNum), err
}

func (l *Log) page(q Query, from int64) (page []Record, next int64, more bool, err error) {
	prefix := []byte(q.DataPrefix)
	v := l.view(func(r *Record) bool {
		return r.Kind == q.Kind && r.Num >= from && q.Born.Has(r.Born) && bytes.HasPrefix(r.Data, prefix)
	})
	oldest := v.cleared
	if q.Kind == KindReceipt {
		oldest = 0
	}
	const chosen = " WHERE session = ? AND kind = ? AND num >= ? AND id > ? AND id <= ? AND (?6 = '' OR substr(data, 1, length(?6)) = ?6) "
	clause, newest := "INDEXED BY records_by_num"+chosen+"ORDER BY num", q.At.Seq
	if q.Born != (Range{}) {
		// Rows lie in order of birth, whereas the index would be read to its end.
		clause, oldest = "NOT INDEXED"+chosen+"ORDER BY id", max(oldest, q.Born.From-1)
		if q.Born.Before != 0 {
			newest = min(newest, q.Born.Before-1)
		}
	}
	rows, more, err := l.rows(true, clause, l.number, q.Kind, from, l.rowID(oldest), l.rowID(newest), q.DataPrefix)
	if err = cmp.Or(err, l.sameEpoch(q.At)); err != nil {
		return nil, 0, false, err
	}
	if more {
		next = rows[len(rows)-1].Num + 1
		v.hot = slices.DeleteFunc(v.hot, func(r Record) bool { return r.Num >= next })
	}
	return v.over(rows), next, more, nil
}

func (l *Log) sameEpoch(c Cursor) error {
	if head, _ := l.Head(); head.Epoch != c.Epoch {
		return ErrNewEpoch
	}
	return nil
}

// Change is a record's latest value at its place in a reader's stream.
type Change struct {
	Record
	// Place is a safe point to resume from once this change is taken in. A record that is new to
	// the reader stands where it was born, so that records always appear in order. A task does not,
	// since its end must not overtake its reply.
	Place int64
}

// Changes returns the next page of what changed after from, and the cursor after it. Other
// readers may hold the same slice.
func (l *Log) Changes(from Cursor) ([]Change, Cursor, error) {
	l.mu.Lock()
	latest, head := l.latest, l.head
	l.mu.Unlock()
	if latest.changes != nil && latest.from == from {
		return latest.changes, head, nil
	}
	changes, to, err := l.readChanges(from)
	l.mu.Lock()
	defer l.mu.Unlock()
	// A short page from memory pins next to nothing.
	if to == l.head && len(changes) <= sharedChanges && from.Seq >= l.floor {
		l.latest = changePage{from, changes}
	}
	return changes, to, err
}

const sharedChanges = 8

func (l *Log) readChanges(from Cursor) ([]Change, Cursor, error) {
	v := l.view(func(r *Record) bool { return r.Seq > from.Seq })
	to := v.head
	if to.Epoch != from.Epoch {
		return nil, from, ErrNewEpoch
	}
	var rows []Record
	if from.Seq < v.floor {
		born, more, err := l.rows(true, "WHERE id > ? AND id <= ? ORDER BY id", l.rowID(from.Seq), l.rowID(to.Seq))
		if err != nil {
			return nil, from, err
		}
		if more {
			to.Seq = born[len(born)-1].Born
		}
		older, _, err := l.rows(false, "INDEXED BY records_by_seq WHERE session = ? AND seq > ? AND seq <= ? AND id <= ?",
			l.number, from.Seq, to.Seq, l.rowID(from.Seq))
		if err = cmp.Or(err, l.sameEpoch(from)); err != nil {
			return nil, from, err
		}
		rows = append(born, older...)
	}
	var changes []Change
	for _, r := range v.over(rows) {
		c := Change{r, r.Seq}
		if r.Born > from.Seq && r.Kind != KindTask {
			c.Place = r.Born
		}
		if c.Place <= to.Seq {
			changes = append(changes, c)
		}
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Place, b.Place) })
	return changes, to, nil
}
