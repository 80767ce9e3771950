package hub

import (
	"context"
	"net/http"
	"path"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api/sessions"
	"github.com/agentapi/agentapi/internal/fleet"
)

// locate names the node of a session that the caller may use.
func (h *Hub) locate(ctx context.Context, id string) (node string, err error) {
	if caller := access.From(ctx); !caller.Sees(id) {
		return "", refuse(http.StatusForbidden, "this token is only for the session %s", caller.Session)
	}
	s, _ := h.known(id)
	if s == nil && isID(id) {
		var changed <-chan struct{}
		var record sessionRecord
		if record, _, err = load[sessionRecord](ctx, h, sessionSubject+id); err == nil && record.Node == "" {
			if node, err = h.locateByTask(ctx, id); node != "" {
				return node, nil
			}
		}
		// One that was made a moment ago may not be reported yet.
		for end := time.Now().Add(reportLag); err == nil && ctx.Err() == nil; fleet.Await(ctx, changed, time.Until(end)) {
			if s, changed = h.known(id); s != nil || record.Node != "" || !time.Now().Before(end) {
				break
			}
		}
	}
	if s != nil {
		return s.Node, nil
	} else if err == nil {
		err = refuse(http.StatusNotFound, "no session has the id %.100q", id)
	}
	return "", err
}

// locateByTask finds a session that a task of the queue has made, or is to make.
func (h *Hub) locateByTask(ctx context.Context, id string) (node string, _ error) {
	var entry *jetstream.RawStreamMsg
	if err := persist(ctx, func(ctx context.Context) (err error) {
		entry, err = h.index.GetLastMsgForSubject(ctx, indexSubject+id)
		return unlessMissing(err)
	}); entry == nil {
		return "", err
	}
	record, _, err := load[taskRecord](ctx, h, taskSubject+string(entry.Data))
	if record.Delivered {
		return record.Node, nil
	} else if err == nil && record.View.Outcome == "" {
		err = refuse(http.StatusServiceUnavailable, "the session does not exist yet: its task waits for a node")
	}
	return "", err
}

func (h *Hub) hostOf(ctx context.Context, sessionID string) (host, error) {
	node, err := h.locate(ctx, sessionID)
	if err != nil {
		return host{}, err
	}
	return h.reach(claim{Node: node})
}

func (h *Hub) callSession(ctx context.Context, id string, c call) (node string, _ error) {
	to, err := h.hostOf(ctx, id)
	if err != nil {
		return "", err
	}
	return to.name, h.call(ctx, to, callerOf(ctx), c)
}

// Session gets one from its node, or as it was last reported if that is away.
func (h *Hub) Session(ctx context.Context, id string) (s sessions.AgentSession, err error) {
	node, err := h.callSession(ctx, id, call{method: http.MethodGet, path: "/v1/sessions/" + id, out: &s})
	if last, _ := h.known(id); last != nil && passing(err) {
		s, node, err = *last, last.Node, nil
		s.NodeAway = true
	} else if last != nil {
		s.USD = last.USD
	}
	s.ID, s.Node = id, node
	return s, err
}

// Create makes a session on the node that has the most room for it. It needs none yet.
func (h *Hub) Create(ctx context.Context, wish sessions.NewSession) (s sessions.AgentSession, err error) {
	if !path.IsAbs(wish.ProjectPath) {
		return s, refuse(http.StatusBadRequest, "the project's path must be absolute, and %.200q is not", wish.ProjectPath)
	}
	n := needs{wish.Runtime, wish.ProjectPath, wish.Labels}
	h.mu.Lock()
	m, l := h.best(n)
	h.mu.Unlock()
	if l < lacksRoom {
		return s, refuse(http.StatusConflict, "%s", l.explain(n))
	}
	to, err := h.reach(claim{Node: m.name})
	if wish.Labels = nil; err == nil {
		err = h.call(ctx, to, callerOf(ctx), call{method: http.MethodPost, path: "/v1/sessions", in: wish, out: &s})
	}
	if err != nil {
		return s, err
	}
	return h.made(ctx, to.name, s)
}

// Fork copies a session on its node.
func (h *Hub) Fork(ctx context.Context, id string, body any) (s sessions.AgentSession, err error) {
	node, err := h.callSession(ctx, id, call{method: http.MethodPost, path: "/v1/sessions/" + id + "/fork", in: body, out: &s})
	if err != nil {
		return s, err
	}
	return h.made(ctx, node, s)
}

// made waits for the report of a new session, so that the next call finds it, and no node can pass
// another's session off as the new one. The report may be behind many others, or meet an election.
func (h *Hub) made(ctx context.Context, node string, s sessions.AgentSession) (sessions.AgentSession, error) {
	end := time.Now().Add(2 * fleet.Silence)
	reported, changed := h.known(s.ID)
	for ; reported == nil && ctx.Err() == nil && time.Now().Before(end); reported, changed = h.known(s.ID) {
		fleet.Await(ctx, changed, time.Until(end))
	}
	if reported == nil || reported.Node != node {
		return s, refuse(http.StatusBadGateway, "the node %s has made the session, but not reported it", node)
	}
	s.Node = node
	return s, nil
}

// listTime lets a node start its agents to ask for their models, but not hold up the whole list for ever.
const listTime = agent.HandshakeTimeout + fleet.Silence

// Runtimes asks one node for each runtime.
func (h *Hub) Runtimes(ctx context.Context) sessions.Runtimes {
	all, asked := sessions.Runtimes{Agents: []*sessions.Runtime{}}, map[string]bool{}
	for _, node := range h.Nodes() {
		to, err := h.reach(claim{Node: node.Name})
		if err != nil || !slices.ContainsFunc(node.Runtimes, func(runtime string) bool { return !asked[runtime] }) {
			continue
		}
		var some sessions.Runtimes
		attempt, cancel := context.WithTimeout(ctx, listTime)
		err = h.call(attempt, to, callerOf(ctx), call{method: http.MethodGet, path: "/v1/agents", out: &some})
		if cancel(); err != nil {
			continue
		}
		for _, r := range some.Agents {
			if r != nil && !asked[r.Runtime] {
				all.Agents, asked[r.Runtime] = append(all.Agents, r), true
			}
		}
		for _, runtime := range node.Runtimes {
			asked[runtime] = true
		}
	}
	return all
}
