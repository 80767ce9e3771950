package conversation

import (
	"cmp"
	"context"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/server"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/webhook"
)

const summaryUpdate = "summary_update"

// Summary is what a dashboard shows of one conversation among many.
type Summary struct {
	Instance        webhook.Instance       `json:"instance"`
	SessionID       string                 `json:"session_id"`
	Status          string                 `json:"status" enum:"running,stable"`
	Lifecycle       session.Lifecycle      `json:"lifecycle" enum:"starting,ready,running,restarting,exited,failed"`
	Attention       session.Attention      `json:"attention" enum:"login,request,dialog,limit,exited,none" doc:"The most pressing reason why the agent needs a person."`
	Title           string                 `json:"title" doc:"The session's name, or else the start of the latest prompt."`
	Tasks           int                    `json:"tasks" doc:"How many the conversation has."`
	PendingRequests int                    `json:"pending_requests"`
	QueuedMessages  int                    `json:"queued_messages"`
	Task            *Task                  `json:"task,omitempty" doc:"The latest."`
	SessionName     string                 `json:"session_name,omitempty"`
	AgentSessionID  string                 `json:"agent_session_id,omitempty"`
	TerminalPrompt  string                 `json:"terminal_prompt,omitempty"`
	LoginRequired   *session.LoginRequired `json:"login_required,omitempty"`
	LimitStop       *session.LimitStop     `json:"limit_stop,omitempty"`
	Usage           agent.Usage            `json:"usage,omitzero"`
}

func (d Deps) renderSummary(s *session.Summary) Summary {
	status := s.Status
	summary := Summary{
		Instance: d.Webhook.Instance(s.Spec), SessionID: s.ID, Status: session.Activity(status.Busy), Lifecycle: status.Lifecycle.Shown(),
		Attention: cmp.Or(s.Attention(), "none"), Title: cmp.Or(s.Name, status.Title, headline(s.LastTask.Prompt)),
		Tasks: s.Tasks, PendingRequests: status.PendingRequests, QueuedMessages: s.Queued,
		SessionName: status.Title, AgentSessionID: status.AgentSessionID, TerminalPrompt: status.Dialog,
		LoginRequired: status.Login, LimitStop: status.Limit, Usage: status.Usage,
	}
	if summary.Attention == session.AttendRequest && status.PendingRequests == 1 && status.Dialog != "" {
		summary.Attention = "dialog" // this API has its own word for that kind of request
	}
	if s.LastTaskKey != "" {
		summary.Task = taskOf(s.LastTaskID, s.LastTaskKey, s.LastTask)
	}
	return summary
}

func (r routes) summary() {
	reply(r, r.operation("GET /summary", "getSummary", "Get the conversation at a glance"),
		func(_ context.Context, s *session.Session, _ *struct{}) (Summary, error) {
			summary, _ := s.Settled()
			return r.renderSummary(summary), nil
		})
}

// streamSummary sends the latest summary whenever it differs. A slow client skips those between.
func (r routes) streamSummary(ctx context.Context, s *session.Session) *huma.StreamResponse {
	return wire.Stream(func(out *server.Stream) error {
		ctx, release := wire.OutlastShutdown(ctx, s.Log())
		defer release()
		beat := time.NewTicker(wire.HeartbeatEvery)
		defer beat.Stop()
		var sent Summary
		latest, _ := s.Settled()
		for ended := false; ; latest = s.Summary() {
			_, reconfigured := r.Webhook.Config()
			if summary := r.renderSummary(latest); !reflect.DeepEqual(summary, sent) {
				out.Event(0, summaryUpdate, summary)
				sent = summary
			}
			if err := out.Flush(); err != nil || ended {
				return err
			}
			select {
			case <-ctx.Done():
				return nil
			case <-s.Log().Closed():
				ended = true
			case at := <-beat.C:
				out.Event(0, "heartbeat", Heartbeat{at.UTC()})
			case <-latest.Replaced():
			case <-reconfigured:
			}
		}
	})
}
