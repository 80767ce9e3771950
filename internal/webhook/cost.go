package webhook

import (
	"context"
	"encoding/json"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/session"
)

// An agent may write its log a moment after it has ended its turn.
const (
	logPatience = time.Second
	logRecheck  = 50 * time.Millisecond
)

// withFullCost gives the end of a task the cost in the agent's own log, which also has its
// subagents' calls. A session cannot wait for that log, so the stored event has only the calls that
// the agent reported, and those stand if the log stays behind or the task is gone.
func (w *Webhook) withFullCost(ctx context.Context, e event) event {
	if e.Type != taskCompleted && e.Type != taskFailed {
		return e
	}
	var data taskData
	s, err := w.sessions.Get(e.SessionID)
	if err != nil || s.Archive() == nil || json.Unmarshal(e.Data, &data) != nil {
		return e
	}
	for {
		calls := loggedCalls(ctx, s, data.TaskKey)
		if data.Cost == nil || ownCalls(calls) >= data.Cost.Calls {
			if len(calls) > 0 {
				data.Cost = new(w.prices.Total(calls).Sum)
				e.Data = encode(data)
			}
			return e
		}
		if time.Since(e.CreatedAt).Abs() > logPatience {
			return e
		}
		time.Sleep(logRecheck)
	}
}

func loggedCalls(ctx context.Context, s *session.Session, key string) []agent.Call {
	progress, _ := s.Find(key)
	if progress.Record == nil {
		return nil
	}
	calls, _ := s.TaskCalls(ctx, progress.Record.Num)
	return calls
}

func ownCalls(calls []agent.Call) (n int) {
	for _, call := range calls {
		if call.SubagentID == "" {
			n++
		}
	}
	return n
}
