package hub

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/session"
)

// A task starts at most once because of two things. It is claimed for one state file by an atomic
// change of its record, which is never undone. And it reaches that file with an idempotency key.
// So a message of the queue may come any number of times, to any number of hubs.

// holdTime is how soon another hub gets the tasks of one that has died.
const holdTime = 10 * time.Second

// maxInline is the size of the largest order that lies in the queue, and so in a hub's memory.
const maxInline = 4 << 10

// queued is a message of the queue. Its JSON is file format, as is that of an order.
type queued struct {
	// Record is the task's, in case its hub died before it had stored that.
	Record taskRecord `json:"record"`
	// Order is absent if it is in the object store, under ID. Messages for one task do not share it.
	Order json.RawMessage `json:"order,omitempty"`
	ID    string          `json:"id"`
	// Cancel makes it a message with no order, but with this caller's cancel for the task's node.
	Cancel *fleet.Caller `json:"cancel,omitempty"`
}

type order struct {
	Task           sessions.NewTask `json:"task"`
	Caller         fleet.Caller     `json:"caller"`
	IdempotencyKey string           `json:"idempotencyKey"`
}

// enqueue stores a new task, and returns its record, which may be that of a rival with the same key.
func (h *Hub) enqueue(ctx context.Context, record taskRecord, o order) (taskRecord, error) {
	q := queued{Record: record, ID: rand.Text()}
	data, err := json.Marshal(o)
	if err != nil {
		return record, err
	}
	if len(data) <= maxInline {
		q.Order = data
	} else if _, err := h.orders.PutBytes(ctx, q.ID, data); err != nil {
		return record, refuse(http.StatusServiceUnavailable, "the fleet's store did not take the task: %v", err)
	}
	if err := h.push(ctx, q); err != nil {
		return record, err
	}
	return h.createTask(ctx, record)
}

// queueCancel keeps a cancel until the task's node has it. The message comes first, so that the mark never stands alone.
func (h *Hub) queueCancel(ctx context.Context, record taskRecord) (taskRecord, error) {
	if record.Cancelling {
		return record, nil
	}
	brief := taskRecord{View: sessions.AgentTask{Key: record.View.Key}, Digest: record.Digest}
	if err := h.push(ctx, queued{Record: brief, ID: rand.Text(), Cancel: new(callerOf(ctx))}); err != nil {
		return record, err
	}
	return h.changeTask(ctx, record.View.Key, func(r *taskRecord) (bool, error) {
		r.Cancelling = r.View.Outcome == ""
		return r.Cancelling, nil
	})
}

func (h *Hub) push(ctx context.Context, q queued) error {
	data, err := json.Marshal(q)
	if err != nil {
		return err
	}
	return persist(ctx, func(ctx context.Context) error {
		_, err := h.js.Publish(ctx, queueSubject, data, jetstream.WithMsgID(q.ID))
		if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.Description == "maximum messages exceeded" {
			_ = h.orders.Delete(ctx, q.ID) // most have none
			return refuse(http.StatusTooManyRequests, "the fleet's queue is at its limit of %d tasks; wait, or cancel some", maxQueue)
		}
		return err
	})
}

func (h *Hub) consume() error {
	consuming, err := h.queue.Consume(func(m jetstream.Msg) {
		meta, err := m.Metadata()
		if err != nil {
			return
		}
		number := meta.Sequence.Stream
		if _, again := h.held.LoadOrStore(number, true); !again {
			h.spawn(func() {
				defer h.held.Delete(number)
				h.hold(m, number)
			})
		}
	}, jetstream.PullMaxMessages(64), jetstream.PullExpiry(2*fleet.Beat), jetstream.PullHeartbeat(fleet.Beat/2))
	if err == nil {
		context.AfterFunc(h.life, consuming.Stop)
	}
	return err
}

// hold keeps a message from other hubs until its task is on a node or over.
func (h *Hub) hold(m jetstream.Msg, number uint64) {
	var q queued
	if err := json.Unmarshal(m.Data(), &q); err != nil {
		slog.Error("a message of the queue cannot be read, and is left there", "number", number, "cause", err)
		return
	}
	done := make(chan struct{})
	h.spawn(func() {
		for ticks := time.Tick(holdTime / 3); ; {
			select {
			case <-ticks:
				_ = m.InProgress() // at worst another hub has it too
			case <-done:
				return
			}
		}
	})
	defer close(done)
	for wait := 100 * time.Millisecond; h.life.Err() == nil; {
		over, err := h.advance(q, number)
		if over {
			if q.Order == nil {
				_ = h.orders.Delete(h.life, q.ID) // another hub may have done so
			}
			_ = m.Ack() // if that is lost, the message comes again and is found to be over
			return
		} else if err != nil {
			fleet.Pause(h.life, wait)
			wait = min(2*wait, fleet.Beat/2)
		}
	}
	_ = m.NakWithDelay(time.Millisecond) // NATS stores only one with a delay, and the built-in one is about to stop
}

// advance takes a task one step towards a node.
func (h *Hub) advance(q queued, number uint64) (over bool, _ error) {
	key, sessionID := q.Record.View.Key, q.Record.View.SessionID
	changed, unwatch := h.watchTask(key)
	defer unwatch()
	record, err := h.createTask(h.life, q.Record)
	switch {
	case err != nil:
		return false, err
	case record.Digest != q.Record.Digest:
		return true, nil
	case q.Cancel != nil:
		err = h.recall(record, *q.Cancel)
		return err == nil, err
	case record.Delivered:
		time.AfterFunc(holdTime, func() { h.release(record.Node, sessionID) }) // its report usually comes first
		return true, nil
	case record.View.Outcome != "":
		h.release(record.Node, sessionID)
		return true, nil
	case record.Cancelling:
		fleet.Await(h.life, changed, fleet.Beat)
		return false, nil
	case record.Node != "":
		return false, h.deliver(q, record)
	}
	var overdue <-chan time.Time
	if !record.Deadline.IsZero() {
		overdue = time.After(time.Until(record.Deadline))
	}
	t := h.join(number, sessionID, record.Needs)
	defer h.leave(t)
	for err == nil && record.unclaimed() && !record.Cancelling { // with its ticket, or a later task would pass it
		select {
		case granted := <-t.granted:
			if !h.answers(granted, record.Deadline) {
				h.release(granted.Node, sessionID)
				return false, nil
			}
			record, err = h.changeTask(h.life, key, func(r *taskRecord) (bool, error) {
				if !r.unclaimed() || r.Cancelling {
					return false, nil
				}
				r.claim = granted
				return true, nil
			})
			if err != nil || record.Node != granted.Node {
				h.release(granted.Node, sessionID)
			}
		case <-overdue:
			if h.mustering() {
				overdue = time.After(time.Second)
				continue
			}
			record, err = h.changeTask(h.life, key, func(r *taskRecord) (bool, error) {
				return r.unclaimed() && r.end(session.TimedOut, "", "The deadline passed before a node could take the task."), nil
			})
		case <-changed:
			record, _, err = load[taskRecord](h.life, h, taskSubject+key)
		case <-h.life.Done():
			err = h.life.Err()
		}
	}
	return false, err
}
