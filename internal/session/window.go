package session

import (
	"cmp"
	"iter"
	"math"

	"github.com/agentapi/agentapi/internal/store"
)

// A Window is a stretch of the conversation that is cut where tasks begin, so that windows fit
// together with no gap or overlap. Finding and reading one costs the same however long the rest is.
type Window struct {
	// At is the moment that it shows.
	At   store.Cursor
	Born store.Range
	// lastLeftOut is the birth of the task before it, or 0.
	lastLeftOut int64
}

// Earlier says whether there are tasks before the window.
func (w Window) Earlier() bool { return w.lastLeftOut != 0 }

// Reaches says whether the window, if it runs to the end, has every task that started after a change.
func (w Window) Reaches(seq int64) bool { return w.lastLeftOut <= seq }

// Tail is the window of the latest n tasks. With no more tasks than that, or an n of 0, it is the
// whole conversation.
func (s *Session) Tail(at store.Cursor, n int) (Window, error) {
	return s.widen(Window{At: at}, math.MaxInt64, n)
}

// Before is Tail for the conversation as far as the start of a task.
func (s *Session) Before(at store.Cursor, taskID int64, n int) (Window, error) {
	task, found, err := s.log.At(store.KindTask, taskID)
	if !found || task.Born > at.Seq {
		return Window{}, cmp.Or(err, refuse(ErrNotFound, "no task has the id %d", taskID))
	}
	w := Window{At: at}
	if w.Born.Before, err = s.beginningOf(taskID); err != nil {
		return w, err
	}
	return s.widen(w, taskID, n)
}

// widen sets a window's start n tasks before the one with this ID.
func (s *Session) widen(w Window, taskID int64, n int) (Window, error) {
	if n == 0 {
		return w, nil
	}
	tasks, err := s.log.LastBefore(store.KindTask, n+1, taskID, w.At.Seq)
	if len(tasks) > n {
		w.lastLeftOut = tasks[0].Born
		w.Born.From, err = s.beginningOf(tasks[1].Num)
	}
	return w, err
}

// beginningOf is the birth of a task's first record: its prompt's message, which the prompt's item
// and the task follow at once.
func (s *Session) beginningOf(taskID int64) (int64, error) {
	prompt, found, err := s.log.At(store.KindMessage, taskID)
	if !found {
		return 0, cmp.Or(err, store.ErrNewEpoch)
	}
	return prompt.Born, nil
}

// Records yields a window's records of one kind, oldest first.
func (s *Session) Records(w Window, kind store.Kind) iter.Seq2[store.Record, error] {
	return s.log.Scan(store.Query{Kind: kind, Born: w.Born, At: w.At})
}
