package session

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// How many messages, and how much text, may wait in one session.
const (
	MaxQueue      = 1000
	MaxQueueBytes = 128 << 20
)

// waiting is a place in the queue. The message's text stays on disk until it is needed.
type waiting struct {
	queueID, receipt int64
	size             int
	since            time.Time
	ahead            bool
	terms            *terms
}

func waitingOf(r *held[receipt]) waiting {
	return waiting{queueID: r.value.QueueID, receipt: r.Num, size: len(r.Text), since: r.value.Time, terms: r.value.Terms}
}

// Queued is a message that waits for the agent.
type Queued struct {
	ID        int64     `json:"id"`
	TaskKey   string    `json:"task_key"`
	Content   string    `json:"content"`
	Time      time.Time `json:"time"`
	Truncated bool      `json:"truncated,omitempty" doc:"Only in a stream of deltas: content is just the start."`
}

// Queue yields the waiting messages, next first.
func (s *Session) Queue() iter.Seq2[Queued, error] {
	return func(yield func(Queued, error) bool) {
		var order queueOrder
		record, found, err := s.log.At(store.KindQueue, 0)
		if found {
			order, err = Decode[queueOrder](record)
		}
		for _, num := range order.Receipts {
			var r receipt
			if record, _, err = s.log.At(store.KindReceipt, num); err == nil {
				r, err = Decode[receipt](record)
			}
			if err != nil {
				break
			}
			// One that is not open left the queue a moment ago.
			if record.Open && !yield(Queued{ID: r.QueueID, TaskKey: record.Key, Content: record.Text, Time: r.Time}, nil) {
				return
			}
		}
		if err != nil {
			yield(Queued{}, err)
		}
	}
}

// idle says whether the agent could take a message now.
func (s *Session) idle() bool {
	return s.up() && !s.run.unready && !s.working() && !s.closing && s.dialog() == ""
}

// hasNext says whether the agent could take the head of the queue, and due whether it may.
func (s *Session) hasNext() bool {
	return len(s.queue) > 0 && s.idle() && s.state.Limit == nil && s.login == nil
}

func (s *Session) due() bool { return s.hasNext() && (s.gate == nil || s.admitted) }

func (s *Session) dispatch() {
	if s.run.stale { // no task runs with preferences that the user has replaced
		s.restart(func(error) {})
		return
	}
	if s.refuseNext() {
		return
	}
	if !s.suits() {
		s.noteUsual()
		s.restart(func(error) {})
		return
	}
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

// roomFor refuses more messages or bytes than the queue can take.
func (s *Session) roomFor(messages, bytes int) error {
	for _, w := range s.queue {
		bytes += w.size + w.terms.size()
	}
	switch {
	case len(s.queue)+messages > MaxQueue:
		return refuse(ErrQueueFull, "the queue is at its limit of %d messages; wait, or remove some", MaxQueue)
	case bytes > MaxQueueBytes:
		return refuse(ErrQueueFull, "the queue is at its limit of %d MiB of text; wait, or remove some", MaxQueueBytes>>20)
	}
	return nil
}

// enqueueAhead puts a message before all but those put ahead earlier, and those given.
func (s *Session) enqueueAhead(r *held[receipt], after ...waiting) {
	position := slices.IndexFunc(s.queue, func(w waiting) bool { return !w.ahead && !slices.Contains(after, w) })
	if position < 0 {
		position = len(s.queue)
	}
	s.enqueue(r, position)
	s.queue[position].ahead = len(after) == 0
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
	s.queue = slices.Insert(s.queue, position, waitingOf(r))
	s.saveOrder()
	if !s.closing && s.gate == nil {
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
		s.discard(r, nil)
	}
	return err
}

// discard ends a message that will never start: with a verdict, or else as cancelled.
func (s *Session) discard(r *held[receipt], v *verdict) {
	r.value.Removed, r.value.Verdict, r.value.EndedAt = true, v, now()
	task := r.value.removedTask()
	task.Prompt = StartOf(r.Text)
	s.closeReceipt(r)
	s.tell(TaskDropped{r.Key, task})
}

func (r receipt) removedTask() Task {
	v := cmp.Or(r.Verdict, &verdict{Outcome: Cancelled})
	task := Task{Outcome: v.Outcome, FailureKind: v.Kind, EndedAt: r.EndedAt}
	if v.Reason != "" {
		task.Errors = []string{v.Reason}
	}
	return task
}

func notQueued(id int64) error { return refuse(ErrNotFound, "no queued message has the id %d", id) }

// EditQueued replaces the text of a waiting message.
func (s *Session) EditQueued(ctx context.Context, id int64, text string) error {
	if text = strings.TrimSpace(text); text == "" {
		return refuse(ErrInvalid, "the message is blank")
	}
	if err := s.maySend(ctx, text); err != nil {
		return err
	}
	return s.change(ctx, func() error {
		position := s.position(id)
		if position < 0 {
			return notQueued(id)
		}
		if err := s.mayJoin(ctx, s.queue[position].terms); err != nil {
			return err
		}
		if err := s.roomFor(0, len(text)-s.queue[position].size); err != nil {
			return err
		}
		r, err := s.peek(position)
		if err == nil {
			r.value.Literal = r.value.Literal || literalFrom(ctx)
			r.save(s.w)
			s.w.Rewrite(r.Entry, text)
			s.queue[position].size = len(text)
			s.saveOrder()
		}
		return err
	})
}

// RemoveQueued takes a message out of the queue.
func (s *Session) RemoveQueued(ctx context.Context, id int64) error {
	return s.change(ctx, func() error {
		position := s.position(id)
		if position < 0 {
			return notQueued(id)
		}
		return s.remove(position)
	})
}

// ReorderQueue puts the queue in the order of ids, which must name each message once.
func (s *Session) ReorderQueue(ctx context.Context, ids []int64) error {
	return s.change(ctx, func() error {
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
		case s.queue[position].terms != nil:
			reply(refuse(ErrConflict, "this message is a task with terms of its own, so it cannot join another"))
		case !s.canSteer():
			reply(noTurn)
		default:
			if err := s.mayJoin(ctx, s.turn.terms); err != nil {
				reply(err)
				return
			}
			before := slices.Clone(s.queue[:position])
			r, err := s.take(position)
			if err != nil {
				reply(err)
				return
			}
			s.steer(r, func(err error) {
				if errors.Is(err, agent.ErrNoTurn) {
					s.enqueueAhead(r, before...)
					err = noTurn
				}
				reply(err)
			})
		}
	})
}
