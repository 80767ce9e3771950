package store

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
)

// Log is one session's records as readers see them. It is safe for concurrent use.
//
// The latest changes stay in memory, so that readers who keep up never touch the disk. So does
// every record whose row is behind, and reads lay those over what the disk has.
type Log struct {
	db     *database
	number int64
	closed chan struct{}
	// Followers is for readers to count themselves in, so that a crowd can read less often.
	Followers atomic.Int32

	mu     sync.Mutex
	head   Cursor
	status Record
	hot    map[int64]hotRecord
	// Every record changed after floor is hot.
	floor int64
	// Records born up to cleared are gone, receipts apart, even if their rows are not yet.
	cleared  int64
	reshaped int64
	// Each channel is made when a reader first waits, and closed at the next such change.
	onChange, onReshape chan struct{}
	// latest is the page that ends at head. Readers who keep up all ask for the same one.
	latest changePage
}

type changePage struct {
	from    Cursor
	changes []Change
}

type hotRecord struct {
	Record
	onDisk bool
}

// How much that is also on disk stays in memory.
const (
	hotRecords = 64
	hotBytes   = 64 << 10
)

const lastBorn = 1<<bornBits - 1

func newLog(db *database, number int64, head Cursor) *Log {
	return &Log{db: db, number: number, head: head, floor: head.Seq, hot: map[int64]hotRecord{}, closed: make(chan struct{})}
}

func (l *Log) rowID(born int64) int64 { return l.number<<bornBits | born }

// Head is the position of the latest change, and the status record in force there.
func (l *Log) Head() (Cursor, Record) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.head, l.status
}

// Closed is closed after the last change.
func (l *Log) Closed() <-chan struct{} { return l.closed }

var already = func() chan struct{} {
	c := make(chan struct{})
	close(c)
	return c
}()

// Changed returns a channel that is closed once there is a change after from.
func (l *Log) Changed(from Cursor) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return signal(&l.onChange, l.head != from)
}

// Reshaped is like Changed, but lets appends of text pass.
func (l *Log) Reshaped(from Cursor) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return signal(&l.onReshape, l.head.Epoch != from.Epoch || l.reshaped > from.Seq)
}

func signal(c *chan struct{}, happened bool) <-chan struct{} {
	if happened {
		return already
	}
	if *c == nil {
		*c = make(chan struct{})
	}
	return *c
}

func wake(c *chan struct{}) {
	if *c != nil {
		close(*c)
		*c = nil
	}
}

func (l *Log) advance(head Cursor, reshaped int64) {
	if head == l.head {
		return
	}
	wake(&l.onChange)
	if reshaped != l.reshaped || head.Epoch != l.head.Epoch {
		wake(&l.onReshape)
	}
	l.head, l.reshaped, l.latest = head, reshaped, changePage{}
}

func (l *Log) remember(r Record, onDisk bool) {
	l.hot[r.Born] = hotRecord{r, onDisk}
	if r.Kind == KindStatus && r.Born > l.status.Born {
		l.status = r
	}
}

func (l *Log) forget(cleared int64) {
	l.cleared = cleared
	for born, r := range l.hot {
		if r.Kind != KindReceipt {
			delete(l.hot, born)
		}
	}
}

func (l *Log) evict(keep int) {
	type candidate struct {
		born, seq int64
		size      int
	}
	candidates := make([]candidate, 0, len(l.hot))
	for _, r := range l.hot {
		if r.onDisk {
			candidates = append(candidates, candidate{r.Born, r.Seq, r.size()})
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(b.seq, a.seq) })
	size := 0
	for i, c := range candidates {
		if size += c.size; i >= keep || size > hotBytes {
			delete(l.hot, c.born)
			l.floor = max(l.floor, c.seq)
		}
	}
}

// view is the state of the memory at one moment. Taken before the disk is read, the two together
// hold every record, because a record leaves memory only after it is written.
type view struct {
	head           Cursor
	floor, cleared int64
	hot            []Record
}

func (l *Log) view(match func(*Record) bool) view {
	l.mu.Lock()
	defer l.mu.Unlock()
	v := view{head: l.head, floor: l.floor, cleared: l.cleared}
	var r hotRecord // outside the loop, so that it is allocated once
	for _, r = range l.hot {
		if match(&r.Record) {
			v.hot = append(v.hot, r.Record)
		}
	}
	return v
}

// over merges the view with rows from the disk, in order of birth.
func (v view) over(rows []Record) []Record {
	rows = slices.DeleteFunc(rows, func(r Record) bool {
		return r.Born > v.head.Seq || r.Born <= v.cleared && r.Kind != KindReceipt
	})
	all := append(rows, v.hot...)
	slices.SortFunc(all, func(a, b Record) int { return cmp.Or(cmp.Compare(a.Born, b.Born), cmp.Compare(b.Seq, a.Seq)) })
	return slices.CompactFunc(all, func(a, b Record) bool { return a.Born == b.Born })
}
