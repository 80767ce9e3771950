package session

import (
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// receive applies an event from the agent.
func (s *Session) receive(r *run, event agent.Event) {
	if r.muted {
		return
	}
	s.lastActivity.Store(time.Now().UnixMilli())
	switch e := event.(type) {
	case agent.Delta:
		s.appendToItem(e)
		s.onlyText = true
	case agent.Item:
		if e.Kind == agent.ItemToolCall && r.firstToolCall.IsZero() {
			r.firstToolCall = time.Now()
		}
		if e.Kind == agent.ItemToolCall && s.turn != nil {
			s.turn.calledTool = true
		}
		if s.putItem(e); e.Kind == agent.ItemUsage && e.Tokens != nil {
			s.charge(agent.Call{Model: e.Model, Tokens: *e.Tokens, USD: e.USD})
		}
	case agent.TurnStarted:
		if s.turn == nil {
			s.closeItems()
			s.beginTurn(nil)
		}
	case agent.Steered:
		s.steered(e.PromptID)
	case agent.TurnEnded:
		// The end of unprompted work may cross a prompt on its way to the agent.
		if s.turn != nil && s.turn.promptID == e.PromptID {
			s.turnEnded(e)
		}
	case agent.RequestOpened:
		s.openRequest(e.Request)
	case agent.RequestWithdrawn:
		s.withdrawRequest(e.RequestID)
	case agent.ToolsListed:
		s.state.Tools, s.state.ToolsAt, s.stateDirty = e.Names, now(), true
	case agent.Readiness:
		r.unready = !e.Ready
	case agent.Greeted:
		s.greeted(e.Text)
	case agent.Notice:
		s.notify(e.Level, e.Message)
	case agent.Identified:
		s.identified(e)
	case agent.Titled:
		s.state.Title = e.Title
	case agent.CapabilitiesChanged:
		s.capabilities = e.Capabilities
	case agent.SettingsChanged:
		s.settingsChanged(e)
	case agent.UsageChanged:
		s.usageChanged(e.Usage)
	case agent.Exited:
		if !r.stopping {
			r.exit = &e
			if r.conn != nil {
				s.stop(0)
			}
		}
	}
}

func (s *Session) identified(e agent.Identified) {
	if s.state.Resumable && e.ID != s.state.AgentSessionID {
		s.state.AgentSessionID, s.state.Title, s.state.HasContext = e.ID, "", false
		// The new one may be any of the user's.
		s.state.Borrowed, s.usage.Context, s.usage.PromptCache = true, nil, nil
		if s.state.Next[store.KindMessage] > 0 {
			s.putItem(agent.Item{ID: "switch " + e.ID, Kind: agent.ItemSystem, Text: "session switched", Done: true})
		}
	}
	s.state.AgentSessionID, s.state.Resumable, s.stateDirty = e.ID, e.Resumable, true
	if e.Resumable {
		s.state.Fork = nil
	}
}

func (s *Session) usageChanged(u agent.Usage) {
	if u.Context != nil {
		s.usage.Context = u.Context
	}
	if u.RateLimits != nil {
		s.usage.RateLimits = nil
		for _, limit := range u.RateLimits {
			limit.ResetsAt = plausible(limit.ResetsAt)
			s.usage.RateLimits = append(s.usage.RateLimits, limit)
		}
	}
	if u.PromptCache != nil {
		s.usage.PromptCache = &agent.PromptCache{TTLSeconds: u.PromptCache.TTLSeconds, ExpiresAt: plausible(u.PromptCache.ExpiresAt)}
	}
}

// plausible drops a time from an agent that no reset can have, and that JSON may not hold.
func plausible(t time.Time) time.Time {
	if time.Until(t).Abs() > 2*365*24*time.Hour {
		return time.Time{}
	}
	return t.UTC()
}
