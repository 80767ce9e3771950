package conversation

import (
	"context"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/cost"
	"github.com/agentapi/agentapi/internal/session"
)

// EarlierSession is a conversation that the agent has stored.
type EarlierSession struct {
	ID          string    `json:"id"`
	Title       string    `json:"title,omitempty"`
	FirstPrompt string    `json:"first_prompt" doc:"Its first 500 characters."`
	Prompts     int       `json:"prompts"`
	CreatedAt   time.Time `json:"created_at"`
	UpdatedAt   time.Time `json:"updated_at"`
	Cost        cost.Cost `json:"cost"`
}

// EarlierSessions are those of the working directory.
type EarlierSessions struct {
	Sessions  []EarlierSession `json:"sessions" doc:"Latest first."`
	TotalCost cost.Cost        `json:"total_cost"`
	Current   string           `json:"current,omitempty" doc:"The one that the agent has open. It is listed once it has a prompt."`
}

func (r routes) listSessions(ctx context.Context, s *session.Session, _ *struct{}) (EarlierSessions, error) {
	conversations, err := s.Conversations(ctx)
	out := EarlierSessions{Sessions: []EarlierSession{}, Current: s.Summary().Status.AgentSessionID}
	var calls [][]agent.Call
	for _, c := range conversations {
		calls = append(calls, c.Calls)
		out.Sessions = append(out.Sessions, EarlierSession{c.ID, c.Title, c.FirstPrompt, c.Prompts, c.CreatedAt, c.UpdatedAt, r.Prices.Total(c.Calls)})
	}
	out.TotalCost = r.Prices.Total(calls...)
	return out, err
}

// Resumption says how to open an earlier conversation.
type Resumption struct {
	Tolerant
	Fork bool `json:"fork,omitempty" doc:"Open a copy, and leave the conversation as it is."`
}

type resumeInput struct {
	ID   string `path:"id"`
	Body *Resumption
}

func (r routes) history() {
	reply(r, r.operation("GET /sessions", "listEarlierSessions", "List the agent's conversations in this directory, with their costs"), r.listSessions)
	command(r, r.operation("POST /sessions/{id}/resume", "resumeEarlierSession", "Replace the conversation with an earlier one, or a copy of it"),
		func(ctx context.Context, s *session.Session, in *resumeInput) error {
			return s.Resume(ctx, in.ID, in.Body != nil && in.Body.Fork)
		})
}
