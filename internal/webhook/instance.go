package webhook

import (
	"log/slog"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/session"
)

// instanceData is how the one session stands, or a host's taken together.
type instanceData struct {
	Status          string                 `json:"status"`
	Lifecycle       session.Lifecycle      `json:"lifecycle"`
	PendingRequests int                    `json:"pending_requests"`
	QueuedMessages  int                    `json:"queued_messages"`
	Sessions        *int                   `json:"sessions,omitempty"`
	SessionName     string                 `json:"session_name,omitempty"`
	AgentSessionID  string                 `json:"agent_session_id,omitempty"`
	TerminalPrompt  string                 `json:"terminal_prompt,omitempty"`
	LoginRequired   *session.LoginRequired `json:"login_required,omitempty"`
	LimitStop       *session.LimitStop     `json:"limit_stop,omitempty"`
	Usage           agent.Usage            `json:"usage,omitzero"`
	Settings        agent.Settings         `json:"settings,omitzero"`
}

func (w *Webhook) instanceEvent(name string, all []*session.Summary) event {
	from, data := w.origin(all), instanceData{Lifecycle: session.Ready}
	busy := false
	for _, s := range all {
		data.PendingRequests += s.Status.PendingRequests
		data.QueuedMessages += s.Queued
		if busy = busy || s.Status.Busy; s.Working() {
			data.Lifecycle = session.Running
		}
	}
	if from.SessionID == "" {
		data.Sessions = new(len(all))
	} else {
		s := all[0].Status
		data.Lifecycle, data.SessionName, data.AgentSessionID, data.TerminalPrompt = s.Lifecycle, s.Title, s.AgentSessionID, s.Dialog
		data.LoginRequired, data.LimitStop, data.Usage, data.Settings = s.Login, s.Limit, s.Usage, s.Settings
	}
	if name == instanceStopped {
		busy, data.Lifecycle = false, session.Exited
	}
	data.Status = session.Activity(busy)
	return w.newEvent(name, from, data)
}

// origin is the session that the server's own events name. A host's name none.
func (w *Webhook) origin(all []*session.Summary) session.Event {
	if w.sessions.Hosting() || len(all) == 0 {
		return session.Event{}
	}
	return session.Event{SessionID: all[0].ID, Spec: all[0].Spec}
}

func (w *Webhook) announce(name string) {
	if !w.settings.Load().wanted[name] {
		return
	}
	all, _ := w.sessions.Summaries()
	if err := w.outbox.Add(w.instanceEvent(name, all).letter()); err != nil {
		slog.Error("a webhook event could not be stored", "type", name, "error", err)
	}
}

// beat has no timer unless heartbeats are wanted.
func (w *Webhook) beat() {
	for {
		s := w.settings.Load()
		var due <-chan time.Time
		if s.wanted[instanceHeartbeat] && s.Heartbeat > 0 {
			due = time.After(s.Heartbeat)
		}
		select {
		case <-w.stopBeat:
			return
		case <-s.replaced:
		case <-due:
			// An outage must not fill the outbox with them.
			if waits, _ := w.outbox.Holds(instanceHeartbeat); !waits {
				w.announce(instanceHeartbeat)
			}
		}
	}
}
