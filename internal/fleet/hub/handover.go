package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/session"
)

// answers asks a node before a claim, which is for good: one that has died or is stopping still
// counts as online for a while. Its room stays promised meanwhile, so that other tasks pass it by.
func (h *Hub) answers(c claim, deadline time.Time) bool {
	end := time.Now().Add(fleet.Silence)
	if !deadline.IsZero() && deadline.Before(end) {
		end = deadline
	}
	ctx, cancel := context.WithDeadline(h.life, end)
	defer cancel()
	for ; ctx.Err() == nil; fleet.Pause(ctx, fleet.Beat/10) {
		to, err := h.reach(c)
		if err != nil {
			return false
		}
		if h.knock(ctx, to, http.MethodGet, fleet.ProbePath) == http.StatusNoContent {
			return true
		}
	}
	return false
}

// knock gives the status of a call with no body, which is 503 if the node does not answer.
func (h *Hub) knock(ctx context.Context, to host, method, path string) int {
	request, _ := http.NewRequestWithContext(ctx, method, path, http.NoBody) // the path is ours
	response, err := h.send(to, fleet.Caller{}, request)
	if err != nil {
		return http.StatusServiceUnavailable
	}
	_ = response.Body.Close()
	return response.StatusCode
}

// deliver hands a task to the node that it is claimed for.
func (h *Hub) deliver(q queued, record taskRecord) (err error) {
	var task sessions.AgentTask
	settle := func(edit func(*taskRecord) bool) error {
		_, err := h.changeTask(h.life, record.View.Key, func(r *taskRecord) (bool, error) { return r.onItsWay() && edit(r), nil })
		return err
	}
	if lost := h.lost(record.claim); lost != "" {
		return settle(func(r *taskRecord) bool { return r.end(session.Interrupted, "", lost) })
	}
	host, err := h.reach(record.claim)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(h.life, 5*time.Minute) // a worktree may take long
	defer cancel()
	data := []byte(q.Order)
	if data == nil {
		if data, err = h.orders.GetBytes(ctx, q.ID); err != nil {
			return err
		}
	}
	var o order
	if err := json.Unmarshal(data, &o); err != nil {
		return err
	}
	if !record.Deadline.IsZero() {
		o.Task.TimeoutSeconds = max(time.Until(record.Deadline), time.Nanosecond).Seconds()
	}
	err = h.call(ctx, host, o.Caller, call{method: http.MethodPost, path: "/v1/tasks", key: o.IdempotencyKey, in: o.Task, out: &task})
	switch {
	case passing(err):
		obstacle := fmt.Sprintf("%.500v", err)
		return errors.Join(err, settle(func(r *taskRecord) bool {
			differs := r.Obstacle != obstacle
			r.Obstacle = obstacle
			return differs
		}))
	case err == nil || statusIn(err) == http.StatusUnprocessableEntity: // it has it already, with more time left
		return settle(func(r *taskRecord) bool {
			r.Delivered = true
			return true
		})
	case statusIn(err) == http.StatusNotFound: // it had it, and the session was deleted there
		return settle(func(r *taskRecord) bool {
			r.forget()
			return true
		})
	}
	reason := fmt.Sprintf("The node %s refused the task: %.2000v", record.Node, err)
	return settle(func(r *taskRecord) bool { return r.end(session.Failed, agent.FailureRefused, reason) })
}

// recall brings a cancel to the node of a task, if it has one. An error says that it must be tried again.
func (h *Hub) recall(record taskRecord, caller fleet.Caller) (err error) {
	if record.unclaimed() {
		if h.mustering() {
			return errors.New("a node may yet report the task")
		}
		if record, err = h.changeTask(h.life, record.View.Key, func(r *taskRecord) (bool, error) {
			return r.unclaimed() && r.end(session.Cancelled, "", ""), nil
		}); err != nil {
			return err
		}
	}
	lost, had, has := h.lost(record.claim), false, false
	if lost == "" && record.View.Outcome == "" {
		if had, has, err = h.cancelOnNode(record, caller); err != nil {
			return err
		}
	}
	_, err = h.changeTask(h.life, record.View.Key, func(r *taskRecord) (bool, error) {
		switch r.Cancelling = false; {
		case !r.onItsWay():
		case lost != "":
			r.end(session.Interrupted, "", lost)
		case has:
			r.Delivered = true // its node reports how it ends
		case had:
			r.forget() // its session was deleted there
		default:
			r.end(session.Cancelled, "", "")
		}
		return true, nil
	})
	return err
}

// cancelOnNode says whether the node ever had the task, and whether it still has. If not, it never will.
func (h *Hub) cancelOnNode(record taskRecord, caller fleet.Caller) (had, has bool, _ error) {
	to, err := h.reach(record.claim)
	if err != nil {
		return false, false, err
	}
	ctx, cancel := context.WithTimeout(h.life, fleet.Silence)
	defer cancel()
	if had = record.Delivered; !had {
		status := h.knock(ctx, to, http.MethodPost, fleet.WithdrawPath+record.View.Key)
		if had = status == http.StatusConflict; !had && status != http.StatusNoContent {
			return false, false, errors.New("the task may be arriving")
		}
	}
	err = h.call(ctx, to, caller, call{method: http.MethodPost, path: "/v1/tasks/" + record.View.Key + "/cancel", out: new(struct{})})
	if passing(err) {
		return false, false, err
	}
	return had, statusIn(err) != http.StatusNotFound, nil
}

// lost says why a claim can never be met, if it cannot.
func (v *view) lost(c claim) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	switch m := v.nodes[c.Node]; {
	case m != nil && m.keyID == "":
		return fmt.Sprintf("The node %s was removed as it was given this task, so it is not sent again.", c.Node)
	case m != nil && m.online && !m.keeps(c):
		return fmt.Sprintf("The node %s has come back with another state file, so this task is not sent again.", c.Node)
	}
	return ""
}
