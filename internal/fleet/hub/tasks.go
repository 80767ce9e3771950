package hub

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/fleet"
	"github.com/agentapi/agentapi/internal/session"
)

// Start queues a task for a new session, or gives it to the node of its session.
func (h *Hub) Start(ctx context.Context, task sessions.NewTask, idempotencyKey string) (out sessions.AgentTask, err error) {
	caller := callerOf(ctx)
	if task.Runtime != "" {
		err = access.From(ctx).Need(access.Admin, "make a session")
	} else if task.SessionID = cmp.Or(task.SessionID, caller.Session); task.SessionID == "" {
		err = session.ErrNoTarget
	}
	if err != nil {
		return out, err
	}
	mac := hmac.New(sha256.New, []byte(h.secrets.Salt))
	mac.Write([]byte(caller.TokenID + "\x00" + cmp.Or(idempotencyKey, rand.Text())))
	idempotencyKey = fmt.Sprintf("%x", mac.Sum(nil))
	key := session.TaskKey(caller.TokenID, idempotencyKey)
	access.Note(ctx, "taskKey", key)
	record, _, err := load[taskRecord](ctx, h, taskSubject+key)
	if err != nil {
		return out, err
	}
	reused := refuse(http.StatusUnprocessableEntity, "this idempotency key was already used for a different task")
	if task.SessionID != "" {
		if record.exists() && record.View.SessionID != task.SessionID {
			return out, reused
		}
		view := queuedView(key, task.SessionID, "", task.Prompt) // now, or it would have started before it was made
		node, err := h.callSession(ctx, task.SessionID, call{method: http.MethodPost, path: "/v1/tasks", key: idempotencyKey, in: task, out: &out})
		if out.Key, out.SessionID, out.Node = key, task.SessionID, node; err == nil && !record.exists() {
			// The node may die before it reports the task, whose key must be known all the same. If this fails, the report will do.
			view.Runtime = fmt.Sprintf("%.200s", out.Runtime)
			_, _ = h.createTask(ctx, taskRecord{View: view, claim: claim{Node: node}, Delivered: true})
		}
		return out, err
	}
	if len(encode(task.Labels)) > fleet.MaxOffer {
		return out, refuse(http.StatusBadRequest, "the labels come to over %d KiB, which no node can have", fleet.MaxOffer>>10)
	}
	body, err := json.Marshal(task)
	if err != nil {
		return out, err
	}
	digest := fmt.Sprintf("%x", sha256.Sum256(body))
	if !record.exists() {
		record = taskRecord{
			Digest: digest, Needs: needs{task.Runtime, task.ProjectPath, task.Labels},
			View: queuedView(key, session.SessionFor(key), task.Runtime, task.Prompt),
		}
		if task.Labels = nil; task.TimeoutSeconds > 0 {
			record.Deadline = time.Now().UTC().Add(time.Duration(task.TimeoutSeconds * float64(time.Second)))
		}
		if record, err = h.enqueue(ctx, record, order{task, caller, idempotencyKey}); err != nil {
			return out, err
		}
	}
	if record.Digest != digest {
		return out, reused
	} else if record.Delivered {
		return h.Task(ctx, key, 0, "")
	}
	return h.show(record), nil
}

func queuedView(key, sessionID, runtime, prompt string) sessions.AgentTask {
	return sessions.AgentTask{
		Key: key, SessionID: sessionID, Runtime: runtime, Status: "queued", Prompt: session.StartOf(prompt), CreatedAt: sessions.Timestamp(time.Now()),
	}
}

// show is a task as the fleet last heard of it.
func (v *view) show(r taskRecord) sessions.AgentTask {
	v.mu.Lock()
	defer v.mu.Unlock()
	task, m := r.View, v.nodes[r.Node]
	if task.Node = r.Node; r.Node != "" && (m == nil || !m.online) {
		if task.NodeAway, task.Request = true, nil; task.Status == "waiting" { // nobody can answer it now
			task.Status = "running"
		}
	}
	what, reason := "node", ""
	switch {
	case task.Outcome != "":
	case r.unclaimed() && r.Cancelling:
		reason = "a hub has just started, and will cancel it once the nodes have reported"
	case r.unclaimed():
		what, reason = v.delay(r.Needs)
	case r.Cancelling && task.NodeAway:
		reason = "its node " + r.Node + " is away, and will be told to cancel it"
	case r.Cancelling:
		reason = "its node " + r.Node + " has yet to answer the cancel"
	case task.NodeAway:
		reason = "its node " + r.Node + " is away"
	case r.onItsWay() && r.Obstacle != "":
		reason = "its node " + r.Node + " has not taken it yet: " + r.Obstacle
	}
	if reason != "" {
		task.WaitingFor, task.WaitReason = what, reason
	}
	return task
}

// reportLag is how long a task or a session that a node has just made may take to be known here.
const reportLag = 2 * time.Second

func isID(text string) bool {
	id, err := uuid.Parse(text)
	return err == nil && id.String() == text
}

// findTask gives the record of a task that the caller may see.
func (h *Hub) findTask(ctx context.Context, key string) (record taskRecord, err error) {
	if isID(key) {
		changed, unwatch := h.watchTask(key)
		defer unwatch()
		if record, _, err = load[taskRecord](ctx, h, taskSubject+key); err == nil && !record.exists() {
			fleet.Await(ctx, changed, reportLag)
			record, _, err = load[taskRecord](ctx, h, taskSubject+key)
		}
	}
	if err == nil && (!record.exists() || record.Deleted || !access.From(ctx).Sees(record.View.SessionID)) {
		err = refuse(http.StatusNotFound, "no task has the key %.100q, or its session was deleted", key)
	}
	return record, err
}

// askNode calls a route of a task that its node has.
func (h *Hub) askNode(ctx context.Context, r taskRecord, method, rest string) (task sessions.AgentTask, err error) {
	host, err := h.reach(claim{Node: r.Node})
	if err == nil {
		err = h.call(ctx, host, callerOf(ctx), call{method: method, path: "/v1/tasks/" + r.View.Key + rest, out: &task})
	}
	// A node must not send a client to another's session.
	task.Key, task.SessionID, task.CreatedAt, task.Node, task.NodeAway = r.View.Key, r.View.SessionID, r.View.CreatedAt, r.Node, false
	return task, err
}

// Task gets a task, and waits as a server does, also for a node to take it or to come back.
func (h *Hub) Task(ctx context.Context, key string, patience time.Duration, past string) (sessions.AgentTask, error) {
	changed, unwatch := h.watchTask(key)
	defer unwatch()
	for end := time.Now().Add(patience); ; {
		record, err := h.findTask(ctx, key)
		if err != nil {
			return sessions.AgentTask{}, err
		}
		if record.Delivered {
			query := url.Values{"wait": {strconv.FormatFloat(max(0, time.Until(end).Seconds()), 'f', 3, 64)}, "past": {past}}
			var task sessions.AgentTask
			if task, err = h.askNode(ctx, record, http.MethodGet, "?"+query.Encode()); !passing(err) {
				return task, err
			}
		}
		switch task, left := h.show(record), time.Until(end); {
		case task.Outcome != "" && !record.Delivered:
			return task, nil
		case left > 0 && ctx.Err() == nil:
			fleet.Await(ctx, changed, min(left, fleet.Beat/2))
		case task.Outcome != "": // without its reply it would pass for one that has none
			return task, refuse(http.StatusServiceUnavailable, "the task has ended as %s, but its result is out of reach: %v", task.Outcome, err)
		default:
			return task, nil
		}
	}
}

// Cancel ends a task in the queue, or has its node do so, now or when that answers again.
func (h *Hub) Cancel(ctx context.Context, key string) (sessions.AgentTask, error) {
	changed, unwatch := h.watchTask(key)
	defer unwatch()
	record, err := h.findTask(ctx, key)
	ours := false
	if err == nil && !h.mustering() {
		record, err = h.changeTask(ctx, key, func(r *taskRecord) (bool, error) {
			waits := r.unclaimed()
			ours = ours || waits
			return waits && r.end(session.Cancelled, "", ""), nil
		})
	}
	if err != nil {
		return sessions.AgentTask{}, err
	}
	if record.Delivered {
		if task, err := h.askNode(ctx, record, http.MethodPost, "/cancel"); !passing(err) || h.lost(record.claim) != "" {
			return task, err
		}
	}
	if record.View.Outcome == "" {
		record, err = h.queueCancel(ctx, record)
	} else if !ours {
		err = refuse(http.StatusConflict, "the task has already ended")
	}
	// A node that is there answers soon, and then the reply has the outcome.
	for end := time.Now().Add(reportLag); err == nil && record.onItsWay() && time.Now().Before(end) && !h.show(record).NodeAway; {
		fleet.Await(ctx, changed, time.Until(end))
		record, err = h.findTask(ctx, key)
	}
	task := h.show(record)
	if !access.From(ctx).Has(access.Read) { // as on a server, a sender learns only how it stands
		task = sessions.AgentTask{
			Key: task.Key, SessionID: task.SessionID, Runtime: task.Runtime, Status: task.Status, Outcome: task.Outcome, CreatedAt: task.CreatedAt,
			WaitingFor: task.WaitingFor, WaitReason: task.WaitReason, Node: task.Node, NodeAway: task.NodeAway,
		}
	}
	return task, err
}

// maxSkipped bounds the search for one page among the tasks of deleted sessions.
const maxSkipped = 1000

// Tasks lists those of one session, from its node, or of all.
func (h *Hub) Tasks(ctx context.Context, sessionID, before string, limit int) (page sessions.TaskPage, err error) {
	if sessionID != "" {
		query := url.Values{"sessionId": {sessionID}, "before": {before}, "limit": {strconv.Itoa(limit)}}
		node, err := h.callSession(ctx, sessionID, call{method: http.MethodGet, path: "/v1/tasks?" + query.Encode(), out: &page})
		for i := range page.Tasks {
			page.Tasks[i].SessionID, page.Tasks[i].Node = sessionID, node
		}
		return page, err
	}
	var from taskRecord
	if isID(before) {
		from, _, err = load[taskRecord](ctx, h, taskSubject+before)
	}
	if err != nil || before != "" && !from.exists() {
		return page, cmp.Or(err, refuse(http.StatusNotFound, "no task has the key %.100q", before))
	}
	page.Tasks = []sessions.AgentTask{}
	seen, last := 0, ""
	err = h.backwards(ctx, h.index, from.Index, func(m *jetstream.RawStreamMsg) (bool, error) {
		if seen++; last != "" && (len(page.Tasks) == limit || seen > limit+maxSkipped) {
			page.Next = last
			return false, nil
		}
		record, _, err := load[taskRecord](ctx, h, taskSubject+string(m.Data))
		if record.Index == m.Sequence { // a hub that died may have left a second entry
			if last = record.View.Key; !record.Deleted {
				page.Tasks = append(page.Tasks, h.show(record))
			}
		}
		return true, err
	})
	return page, err
}
