package conversation

import (
	"context"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/cost"
	"github.com/agentapi/agentapi/internal/session"
)

// Bill is what some model calls cost.
type Bill struct {
	Cost           cost.Cost         `json:"cost"`
	Calls          []cost.PricedCall `json:"calls" doc:"Oldest first."`
	AgentSessionID string            `json:"agent_session_id,omitempty"`
}

func (r routes) bill(s *session.Session, calls []agent.Call) Bill {
	return Bill{r.Prices.Total(calls), r.Prices.Itemize(calls), s.Summary().Status.AgentSessionID}
}

type costInput struct {
	Calls bool `query:"calls" default:"true" doc:"With false the list of calls is empty, which is quick however long the conversation is."`
}

func (r routes) taskCost(ctx context.Context, s *session.Session, in *taskInput) (Bill, error) {
	progress, err := s.Find(in.Key)
	var calls []agent.Call
	if progress.Record != nil {
		calls, err = s.TaskCalls(ctx, progress.Record.Num)
	}
	return r.bill(s, calls), err
}

func (r routes) cost() {
	op := r.operation("GET /cost", "getCost", "Get the conversation's model calls and what they cost")
	op.Responses = wire.Success("application/json", r.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Bill](), true, ""))
	serve(r, op, func(ctx context.Context, s *session.Session, in *costInput) (*huma.StreamResponse, error) {
		total, calls, err := s.Bill(ctx)
		head := struct {
			Cost           cost.Cost `json:"cost"`
			AgentSessionID string    `json:"agent_session_id,omitempty"`
		}{total, s.Summary().Status.AgentSessionID}
		return wire.Lists(head, wire.Field("calls", func(yield func(cost.PricedCall, error) bool) {
			if in.Calls {
				calls(func(call agent.Call, err error) bool { return yield(r.Prices.Priced(call), err) })
			}
		})), err
	})
	reply(r, r.operation("GET /tasks/{key}/cost", "getTaskCost", "Get the model calls from a task's start until the next task's"), r.taskCost)
}
