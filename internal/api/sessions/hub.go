package sessions

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/server"
	"github.com/agentapi/agentapi/internal/session"
)

// Fleet is what a hub has in place of sessions of its own. What it returns must not be changed.
type Fleet interface {
	Nodes() []*Node
	AddNode(ctx context.Context, name string) (NewNode, error)
	RemoveNode(ctx context.Context, name string) error
	Offers() ServerInfo
	Runtimes(context.Context) Runtimes

	// Sessions gives those that the caller may see, newest first, and a channel that is closed at the
	// next change to them or to the nodes.
	Sessions(context.Context) ([]*AgentSession, <-chan struct{})
	Session(ctx context.Context, id string) (AgentSession, error)
	Create(context.Context, NewSession) (AgentSession, error)
	Fork(ctx context.Context, id string, body any) (AgentSession, error)

	Start(ctx context.Context, task NewTask, idempotencyKey string) (AgentTask, error)
	Task(ctx context.Context, key string, patience time.Duration, past string) (AgentTask, error)
	Cancel(ctx context.Context, key string) (AgentTask, error)
	Tasks(ctx context.Context, sessionID, before string, limit int) (TaskPage, error)
}

// RegisterHub adds the routes that a hub answers itself. They are described where a server adds them.
func RegisterHub(api huma.API, deps Deps) {
	r := routes{deps, api, "Hub"}
	r.nodes()
	r.tokens()
	r.hubServer()
	r.hubSessions()
	r.hubTasks()
}

func (r routes) hubOp(route string) operation { return r.op(route, route, "") }

func (r routes) hubServer() {
	serve(r, r.hubOp("GET /v1/server"), func(call, none) (ServerInfo, error) {
		info := r.Fleet.Offers()
		info.Hosting, info.Hub, info.Version = true, true, r.Version
		return info, nil
	})
	serve(r, r.hubOp("GET /v1/agents"), func(c call, _ none) (Runtimes, error) { return r.Fleet.Runtimes(c.Context()), nil })
	serve(r, r.hubOp("GET /v1/config"), func(call, none) (map[string]RuntimeConfig, error) {
		config := map[string]RuntimeConfig{}
		for _, runtime := range r.Fleet.Offers().Runtimes {
			config[runtime.Runtime] = RuntimeConfig{true}
		}
		return config, nil
	})
	serve(r, r.hubOp("PATCH /v1/config"), func(call, none) (none, error) {
		return none{}, huma.Error409Conflict("each node has its own configuration: change it there")
	})
}

func (r routes) hubSessions() {
	serve(r, r.hubOp("POST /v1/sessions").answers(http.StatusCreated), func(c call, in NewSession) (AgentSession, error) {
		s, err := r.Fleet.Create(c.Context(), in)
		access.Note(c.Context(), "made", s.ID)
		return s, err
	})
	serve(r, r.hubOp("POST S/fork").answers(http.StatusCreated), func(c call, in forkBody) (AgentSession, error) {
		s, err := r.Fleet.Fork(c.Context(), c.PathValue("sessionId"), in)
		access.Note(c.Context(), "made", s.ID)
		return s, err
	})
	serve(r, r.hubOp("GET S"), func(c call, _ none) (AgentSession, error) {
		return r.Fleet.Session(c.Context(), c.PathValue("sessionId"))
	})
	serve(r, r.hubOp("GET /v1/sessions"), func(c call, _ none) (SessionPage, error) {
		all, _ := r.Fleet.Sessions(c.Context())
		return pageOf(c, all, func(s *AgentSession) string { return s.Status }, func(s *AgentSession) (AgentSession, error) { return *s, nil })
	})
	serve(r, r.hubOp("GET /v1/events"), func(c call, _ none) (*huma.StreamResponse, error) {
		return wire.Stream(func(out *server.Stream) error { return r.followFleet(c.Context(), out) }), nil
	})
}

// mirror sends what differs between two lists of values that never change, and returns the new one by name.
func mirror[T any](had map[string]*T, now []*T, name func(*T) string, updated func(*T), gone func(name string)) map[string]*T {
	if had == nil {
		had = make(map[string]*T, len(now))
	}
	for _, value := range now {
		if had[name(value)] != value {
			had[name(value)] = value
			updated(value)
		}
	}
	if len(had) > len(now) {
		has := make(map[string]*T, len(now))
		for _, value := range now {
			has[name(value)] = value
			delete(had, name(value))
		}
		for name := range had {
			gone(name)
		}
		return has
	}
	return had
}

func (r routes) followFleet(ctx context.Context, out *server.Stream) error {
	var sessions map[string]*AgentSession
	var nodes map[string]*Node
	for first := true; ; first = false {
		began := time.Now()
		all, changed := r.Fleet.Sessions(ctx)
		if access.From(ctx).Session == "" {
			nodes = mirror(nodes, r.Fleet.Nodes(), func(n *Node) string { return n.Name },
				func(n *Node) { out.Event(0, nodeUpdated, n) }, func(name string) { out.Event(0, nodeRemoved, NodeGone{name}) })
		}
		sessions = mirror(sessions, all, func(s *AgentSession) string { return s.ID },
			func(s *AgentSession) { out.Event(0, SessionUpdated, s) }, func(id string) { out.Event(0, SessionRemoved, SessionGone{id}) })
		if first {
			out.Event(0, sessionsSynced, SessionsSynced{len(all)})
		}
		// A pass reads every session, so in a large fleet a reader rests for ten times as long.
		rested := time.After(min(10*time.Since(began), time.Second))
		if err := wire.WaitQuietly(ctx, out, changed, nil); err != nil {
			return err
		}
		<-rested
	}
}

func (r routes) hubTasks() {
	start := r.hubOp("POST /v1/tasks")
	start.MaxBodyBytes, start.strict = session.MaxMessage, true
	serve(r, start.answers(http.StatusAccepted), func(c call, in NewTask) (AgentTask, error) {
		order, err := c.orderOf(in)
		if err == nil {
			err = order.Check()
		}
		if err != nil {
			return AgentTask{}, err
		} else if in.Runtime == "" && len(in.Labels) > 0 {
			return AgentTask{}, errLabels
		}
		task, err := r.Fleet.Start(c.Context(), in, order.IdempotencyKey)
		access.Note(c.Context(), "session", task.SessionID)
		return task, err
	})
	serve(r, r.hubOp("GET /v1/tasks/{key}"), func(c call, _ none) (AgentTask, error) {
		patience, err := c.patience()
		if err != nil {
			return AgentTask{}, err
		}
		return r.Fleet.Task(c.Context(), c.PathValue("key"), patience, c.URL.Query().Get("past"))
	})
	serve(r, r.hubOp("POST /v1/tasks/{key}/cancel"), func(c call, _ none) (AgentTask, error) {
		return r.Fleet.Cancel(c.Context(), c.PathValue("key"))
	})
	serve(r, r.hubOp("GET /v1/tasks"), func(c call, _ none) (TaskPage, error) {
		limit, err := c.number("limit", 1, 20)
		if err != nil {
			return TaskPage{}, err
		}
		query := c.URL.Query()
		return r.Fleet.Tasks(c.Context(), cmp.Or(query.Get("sessionId"), access.From(c.Context()).Session), query.Get("before"), min(limit, maxTaskPage))
	})
}
