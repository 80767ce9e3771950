// Package store keeps sessions in SQLite as records that change in a numbered order, and lets
// any number of readers follow them from a cursor.
package store

import "encoding/json"

// Kind says what a record holds. The values are part of the file format.
type Kind int

// The kinds of Record.
const (
	KindReceipt  Kind = 1 // an accepted message; the only kind that outlives Clear
	KindMessage  Kind = 2
	KindItem     Kind = 3
	KindTimeline Kind = 4
	KindTask     Kind = 5
	KindRequest  Kind = 6
	KindQueue    Kind = 7
	KindStatus   Kind = 8
	KindNotice   Kind = 9
)

// Record is one stored thing as it was at one moment.
type Record struct {
	Kind Kind
	// Num identifies the record among its kind, and grows with Born.
	Num int64
	// Key finds the record by name. Several may share one.
	Key string
	// Born and Seq are the numbers of the record's first and latest change.
	Born, Seq int64
	// Open marks an unfinished record, which a restart must deal with.
	Open bool
	Data json.RawMessage
	Text string
	// Rewrites counts the changes of Text that were not appends. While it stays the same, a
	// reader needs only the end of Text.
	Rewrites int64
}

func (r Record) size() int { return len(r.Data) + len(r.Text) }

// Cursor is a reader's position: it has seen every change up to Seq. A cursor is good only
// within its epoch, which ends when the log is cleared or changes may have been lost.
type Cursor struct {
	Epoch string
	Seq   int64
}
