package hub

import (
	"context"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/session"
)

// taskRecord is a task as the fleet keeps it. Its result stays on its node. Its JSON is file format.
type taskRecord struct {
	View sessions.AgentTask `json:"view"`
	// Index is its number in the index.
	Index uint64 `json:"index"`
	// Digest, Needs and Deadline are those of a task that came through the queue.
	Digest   string    `json:"digest,omitempty"`
	Needs    needs     `json:"needs,omitzero"`
	Deadline time.Time `json:"deadline,omitzero"`
	claim
	// Delivered is set once its node is known to have it.
	Delivered bool        `json:"delivered,omitempty"`
	Stamp     fleet.Stamp `json:"stamp,omitzero"`
	// Charged is what it counts against its node's allowance.
	Charged int `json:"charged,omitempty"`
	// Obstacle is why its node did not take it at the last attempt.
	Obstacle string `json:"obstacle,omitempty"`
	// Cancelling is set while the queue has a cancel for it.
	Cancelling bool `json:"cancelling,omitempty"`
	// Deleted is set once its session is. The record stays, so that a repeated call starts nothing.
	Deleted bool `json:"deleted,omitempty"`
}

func (r *taskRecord) exists() bool    { return r.View.Key != "" }
func (r *taskRecord) unclaimed() bool { return r.exists() && r.Node == "" && r.View.Outcome == "" }

// onItsWay says that it is claimed, and that only its node can say whether it has arrived.
func (r *taskRecord) onItsWay() bool { return r.Node != "" && !r.Delivered && r.View.Outcome == "" }

func (r *taskRecord) end(outcome session.Outcome, kind agent.FailureKind, reason string) bool {
	v := &r.View
	v.Status, v.Outcome, v.ErrorKind, v.Error, v.EndedAt, v.Request = "ended", outcome, kind, reason, sessions.Timestamp(time.Now()), nil
	return true
}

// forget keeps only what stops a task of a deleted session from starting again.
func (r *taskRecord) forget() {
	r.View = sessions.AgentTask{Key: r.View.Key, SessionID: r.View.SessionID, CreatedAt: r.View.CreatedAt}
	r.Needs, r.Obstacle, r.Delivered, r.Deleted = needs{}, "", true, true
}

func (h *Hub) changeTask(ctx context.Context, key string, edit func(*taskRecord) (bool, error)) (taskRecord, error) {
	wrote := false
	record, err := change(ctx, h, taskSubject+key, func(r *taskRecord) (changed bool, err error) {
		changed, err = edit(r)
		wrote = wrote || changed
		return changed, err
	})
	if wrote {
		_ = h.nc.Publish(taskChanged+key, nil) // those who wait also look now and then
	}
	return record, err
}

// createTask stores a record unless its key has one, and returns the one that it has then.
func (h *Hub) createTask(ctx context.Context, record taskRecord) (taskRecord, error) {
	return h.changeTask(ctx, record.View.Key, func(r *taskRecord) (bool, error) {
		if r.exists() {
			return false, nil
		}
		*r = record
		return true, h.enlist(ctx, r)
	})
}

// enlist gives a new task its place in the index.
func (h *Hub) enlist(ctx context.Context, r *taskRecord) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	ack, err := h.js.Publish(ctx, indexSubject+r.View.SessionID, []byte(r.View.Key), jetstream.WithMsgID(r.View.Key))
	if err == nil {
		r.Index = ack.Sequence
	}
	return err
}

func (v *view) watchTask(key string) (changed chan struct{}, unwatch func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if changed = make(chan struct{}, 1); v.waiters[key] == nil {
		v.waiters[key] = map[chan struct{}]bool{}
	}
	v.waiters[key][changed] = true
	return changed, func() {
		v.mu.Lock()
		defer v.mu.Unlock()
		if delete(v.waiters[key], changed); len(v.waiters[key]) == 0 {
			delete(v.waiters, key)
		}
	}
}

func (v *view) takeChange(m *nats.Msg) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for changed := range v.waiters[strings.TrimPrefix(m.Subject, taskChanged)] {
		fleet.Nudge(changed)
	}
}
