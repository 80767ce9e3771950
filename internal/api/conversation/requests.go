package conversation

import (
	"context"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/session"
)

// Requests are the pending requests and the 50 latest closed ones, oldest first.
type Requests struct {
	Requests []session.Request `json:"requests"`
}

// AnswerRequest is an answer to a request.
type AnswerRequest struct {
	Tolerant
	agent.Answer
}

type requestInput struct {
	ID string `path:"id"`
}

type respondInput struct {
	ID   string `path:"id"`
	Body AnswerRequest
}

func (r routes) requests() {
	reply(r, r.operation("GET /requests", "listRequests", "List the approvals, questions and plans"),
		func(_ context.Context, s *session.Session, _ *struct{}) (Requests, error) {
			requests, err := s.Requests()
			return Requests{requests}, err
		})
	reply(r, r.operation("GET /requests/{id}", "getRequest", "Get a request"),
		func(_ context.Context, s *session.Session, in *requestInput) (session.Request, error) {
			return s.Request(in.ID)
		})
	reply(r, r.operation("POST /requests/{id}/respond", "respond", "Answer a pending request"),
		func(ctx context.Context, s *session.Session, in *respondInput) (session.Request, error) {
			return s.Respond(ctx, in.ID, in.Body.Answer)
		})
	r.handoff()
}
