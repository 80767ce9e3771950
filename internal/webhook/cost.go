package webhook

import (
	"context"
	"encoding/json"
)

// withFullCost gives the end of a task the cost in the agent's own log, which also has its
// subagents' calls. A session cannot wait for that log, so the stored event has only the calls that
// the agent reported, and those stand if the log is behind or the task is gone.
func (w *Webhook) withFullCost(ctx context.Context, e event) event {
	if e.Type != taskCompleted && e.Type != taskFailed {
		return e
	}
	var data taskData
	s, err := w.sessions.Get(e.SessionID)
	if err != nil || s.Archive() == nil || json.Unmarshal(e.Data, &data) != nil {
		return e
	}
	progress, err := s.Find(data.TaskKey)
	if err != nil || progress.Task == nil {
		return e
	}
	calls, err := s.TaskCalls(ctx, progress.Task.Num)
	if err == nil && len(calls) > 0 && (data.Cost == nil || len(calls) >= data.Cost.Calls) {
		data.Cost = new(w.prices.Total(calls).Sum)
		e.Data = encode(data)
	}
	return e
}
