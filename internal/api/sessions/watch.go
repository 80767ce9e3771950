package sessions

import (
	"context"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/server"
	"github.com/agentapi/agentapi/internal/session"
)

// The events of the stream of all sessions.
const (
	SessionUpdated = "session.updated"
	SessionRemoved = "session.deleted"
	sessionsSynced = "sessions.synced"
	nodeUpdated    = "node.updated"
	nodeRemoved    = "node.deleted"
)

// SessionGone names a deleted session.
type SessionGone struct {
	ID string `json:"id"`
}

// SessionsSynced follows the sessions that there were when the stream opened.
type SessionsSynced struct {
	Total int `json:"total"`
}

func (r routes) watch() {
	op := r.op("GET /v1/events", "streamSessions", "Follow every session, without its usage, as server-sent events")
	op.Responses = wire.StreamResponses(r.api, wire.Frame{Name: SessionUpdated, Data: AgentSession{}},
		wire.Frame{Name: SessionRemoved, Data: SessionGone{}}, wire.Frame{Name: sessionsSynced, Data: SessionsSynced{}},
		wire.Frame{Name: nodeUpdated, Data: Node{}}, wire.Frame{Name: nodeRemoved, Data: NodeGone{}})
	serve(r, op, func(c call, _ none) (*huma.StreamResponse, error) {
		return wire.Stream(func(out *server.Stream) error { return r.followAll(c.Context(), out) }), nil
	})
}

// shown is what a client has of a session, and the latest summary that looks so.
type shown struct {
	summary  *session.Summary
	rendered *AgentSession
}

func (r routes) followAll(ctx context.Context, out *server.Stream) error {
	var had map[string]shown
	for {
		summaries, changed := r.Sessions.Visible(ctx)
		has := make(map[string]shown, len(summaries))
		for _, summary := range summaries {
			s := had[summary.ID]
			if s.summary != summary {
				rendered, err := r.renderSession(summary)
				if err != nil {
					return err
				}
				if !reflect.DeepEqual(&rendered, s.rendered) {
					out.Event(0, SessionUpdated, rendered)
				}
				s = shown{summary, &rendered}
			}
			has[summary.ID] = s
			delete(had, summary.ID)
		}
		for id := range had {
			out.Event(0, SessionRemoved, SessionGone{id})
		}
		if had == nil {
			out.Event(0, sessionsSynced, SessionsSynced{len(has)})
		}
		had = has
		if err := wire.WaitQuietly(ctx, out, changed, nil); err != nil {
			return err
		}
	}
}
