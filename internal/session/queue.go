package session

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// MaxQueue is how many messages may wait in one session.
const MaxQueue = 1000

// waiting is a place in the queue. The message's text stays on disk until it is needed.
type waiting struct{ queueID, receipt int64 }

// Queued is a message that waits for the agent.
type Queued struct {
	ID      int64     `json:"id"`
	TaskKey string    `json:"task_key"`
	Content string    `json:"content"`
	Time    time.Time `json:"time"`
}

// Queue lists the waiting messages, next first.
func (s *Session) Queue() ([]Queued, error) {
	queue := []Queued{}
	record, found, err := s.log.At(store.KindQueue, 0)
	if !found {
		return queue, err
	}
	order, err := Decode[queueOrder](record)
	if err != nil {
		return nil, err
	}
	for _, num := range order.Receipts {
		record, _, err := s.log.At(store.KindReceipt, num)
		if err != nil {
			return nil, err
		}
		if !record.Open { // it left the queue a moment ago
			continue
		}
		r, err := Decode[receipt](record)
		if err != nil {
			return nil, err
		}
		queue = append(queue, Queued{ID: r.QueueID, TaskKey: record.Key, Content: record.Text, Time: r.Time})
	}
	return queue, nil
}

func (s *Session) idle() bool { return s.up() && !s.working() && !s.closing }

// dispatch sends the next message if the agent can take it.
func (s *Session) dispatch() {
	for len(s.queue) > 0 && s.idle() && s.state.Limit == nil && s.login == nil {
		r, err := s.take(0)
		if err == nil {
			s.send(r)
			return
		}
		// Its receipt stays open, so the next start finds it again.
		s.notify(agent.LevelError, "A queued message cannot be read, and is left for the next start: "+err.Error())
		s.queue = s.queue[1:]
		s.saveOrder()
	}
}

func (s *Session) numberInQueue(r *held[receipt]) {
	if r.value.QueueID == 0 {
		s.state.LastQueueID++
		r.value.QueueID = s.state.LastQueueID
	}
	r.save(s.w)
}

func (s *Session) enqueue(r *held[receipt], position int) {
	s.numberInQueue(r)
	s.queue = slices.Insert(s.queue, position, waiting{r.value.QueueID, r.Num})
	s.saveOrder()
	if !s.closing {
		s.wake()
	}
}

func (s *Session) saveOrder() {
	order := queueOrder{Receipts: make([]int64, len(s.queue))}
	for i, w := range s.queue {
		order.Receipts[i] = w.receipt
	}
	if s.order == nil {
		s.order = add(s.w, store.Record{Kind: store.KindQueue}, order)
		return
	}
	order.Revision = s.order.value.Revision + 1
	s.order.value = order
	s.order.save(s.w)
}

func (s *Session) position(queueID int64) int {
	return slices.IndexFunc(s.queue, func(w waiting) bool { return w.queueID == queueID })
}

func (s *Session) peek(position int) (*held[receipt], error) {
	record, err := s.w.At(store.KindReceipt, s.queue[position].receipt)
	if err != nil {
		return nil, storageError(err)
	}
	r, err := hold[receipt](s.w, record)
	return r, storageError(err)
}

func (s *Session) take(position int) (*held[receipt], error) {
	r, err := s.peek(position)
	if err == nil {
		s.queue = slices.Delete(s.queue, position, position+1)
		s.saveOrder()
	}
	return r, err
}

func (s *Session) remove(position int) error {
	r, err := s.take(position)
	if err == nil {
		r.value.Removed = true
		s.closeReceipt(r)
	}
	return err
}

func notQueued(id int64) error { return refuse(ErrNotFound, "no queued message has the id %d", id) }

// EditQueued replaces the text of a waiting message.
func (s *Session) EditQueued(ctx context.Context, id int64, text string) error {
	if text = strings.TrimSpace(text); text == "" {
		return refuse(ErrInvalid, "the message is blank")
	}
	return s.do(ctx, func() error {
		position := s.position(id)
		if position < 0 {
			return notQueued(id)
		}
		r, err := s.peek(position)
		if err == nil {
			s.w.Rewrite(r.Entry, text)
			s.saveOrder()
		}
		return err
	})
}

// RemoveQueued takes a message out of the queue.
func (s *Session) RemoveQueued(ctx context.Context, id int64) error {
	return s.do(ctx, func() error {
		position := s.position(id)
		if position < 0 {
			return notQueued(id)
		}
		return s.remove(position)
	})
}

// ReorderQueue puts the queue in the order of ids, which must name each message once.
func (s *Session) ReorderQueue(ctx context.Context, ids []int64) error {
	return s.do(ctx, func() error {
		rest := slices.Clone(s.queue)
		var queue []waiting
		for _, id := range ids {
			i := slices.IndexFunc(rest, func(w waiting) bool { return w.queueID == id })
			if i < 0 {
				return refuse(ErrConflict, "message %d is not in the queue, or is listed twice", id)
			}
			queue = append(queue, rest[i])
			rest = slices.Delete(rest, i, i+1)
		}
		if len(rest) > 0 {
			return refuse(ErrConflict, "queued message %d is missing: list every queued message once", rest[0].queueID)
		}
		s.queue = queue
		s.saveOrder()
		return nil
	})
}

// SteerQueued moves a waiting message into the running turn.
func (s *Session) SteerQueued(ctx context.Context, id int64) error {
	noTurn := refuse(ErrConflict, "no turn is running, so the message stays queued")
	return s.await(ctx, func(reply func(error)) {
		position := s.position(id)
		switch {
		case !s.capabilities.Steer:
			reply(s.cannot("be steered"))
		case position < 0:
			reply(notQueued(id))
		case !s.canSteer():
			reply(noTurn)
		default:
			r, err := s.take(position)
			if err != nil {
				reply(err)
				return
			}
			s.steer(r, func(err error) {
				if errors.Is(err, agent.ErrNoTurn) {
					err = noTurn
				}
				reply(err)
			})
		}
	})
}
