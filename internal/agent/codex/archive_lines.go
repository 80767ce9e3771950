package codex

import (
	"cmp"
	"time"
	"unique"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
	"github.com/agentapi/agentapi/internal/proc"
)

type rolloutHeader struct {
	Type    string
	Payload rolloutMeta
}

type rolloutMeta struct {
	ID, Cwd      string
	Timestamp    time.Time
	ForkedFromID string `json:"forked_from_id"`
	HistoryMode  string `json:"history_mode"`
	HistoryBase  struct {
		Rollout string `json:"thread_id"`
		End     int    `json:"end_ordinal_exclusive"`
	} `json:"history_base"`

	// The rest is a subagent's. Its lines before OwnFrom are copies of its parent's.
	OwnFrom        int    `json:"subagent_history_start_ordinal"`
	ParentThreadID string `json:"parent_thread_id"`
	AgentRole      string `json:"agent_role"`
	AgentPath      string `json:"agent_path"`
	AgentNickname  string `json:"agent_nickname"`
	Source         struct {
		Subagent struct {
			Spawn struct {
				ParentThreadID string `json:"parent_thread_id"`
			} `json:"thread_spawn"`
		}
	}
}

func (m *rolloutMeta) parent() string {
	return cmp.Or(m.ParentThreadID, m.Source.Subagent.Spawn.ParentThreadID)
}

// summaryLine has the fields that a summary needs. It copies no content, which is most of a log.
type summaryLine struct {
	Type      string
	Timestamp time.Time
	Ordinal   int
	Payload   struct {
		Type, Model string
		ThreadID    string `json:"thread_id"`
		TurnID      string `json:"turn_id"`
		Error       *struct{}
		Usage       callTokens
		Info        struct {
			Total callTokens `json:"total_token_usage"`
			Last  callTokens `json:"last_token_usage"`
		}
		Item struct {
			Type, ID, Tool, Kind string
			AgentThreadID        string   `json:"agent_thread_id"`
			ReceiverThreadIDs    []string `json:"receiver_thread_ids"`
		}
	}
}

// callTokens has the cache's share within InputTokens.
type callTokens struct {
	logTokens
	Reasoning int `json:"reasoning_output_tokens"`
}

// rolloutSummary is what is kept of a rollout. Its Calls are those that have a record each.
type rolloutSummary struct {
	logfile.Outline
	meta rolloutMeta
	// prompts has the ordinal of each.
	prompts []int
	spawns  []spawning
	// outcome is how the last turn ended, if it did.
	outcome     string
	turn, model string

	// totals are the steps of the running total, which is all that older versions logged.
	totals   []totalCall
	total    callTokens
	recorded bool
}

type spawning struct{ call, thread string }

type totalKey struct {
	turn  string
	total callTokens
}

type totalCall struct {
	totalKey
	call agent.Call
	// recorded: the call also has a record, and counts by that.
	recorded bool
}

func (s *rolloutSummary) take(line proc.Frame) {
	l := agent.Decode[summaryLine](line.Data)
	p := &l.Payload
	if s.Saw(l.Timestamp); s.meta.ID == "" {
		s.meta = agent.Decode[rolloutHeader](line.Data).Payload
		return
	}
	if l.Ordinal < s.meta.OwnFrom {
		return
	}
	s.turn = cmp.Or(p.TurnID, s.turn)
	switch l.Type {
	case "turn_context":
		s.model = p.Model
	case "token_usage_record":
		if s.recorded = true; cmp.Or(p.ThreadID, s.meta.ID) == s.meta.ID {
			s.Calls = append(s.Calls, s.call(cmp.Or(p.Model, s.model), p.Usage))
		}
	case "event_msg":
		s.takeEvent(&l, line)
	}
}

func (s *rolloutSummary) takeEvent(l *summaryLine, line proc.Frame) {
	switch p, item := &l.Payload, &l.Payload.Item; {
	case p.Type == "task_started":
		s.outcome = ""
	case p.Type == "turn_aborted", p.Type == "task_complete" && p.Error != nil:
		s.outcome = "failed"
	case p.Type == "task_complete":
		s.outcome = "completed"
	case p.Type == "token_count" && p.Info.Total != s.total && p.Info.Total != callTokens{}:
		if s.total = p.Info.Total; s.meta.HistoryMode != "paginated" && p.Info.Last.InputTokens+p.Info.Last.OutputTokens > 0 {
			s.totals = append(s.totals, totalCall{totalKey{s.turn, s.total}, s.call(s.model, p.Info.Last), s.recorded})
		}
	case item.Kind == "started" && item.AgentThreadID != "":
		s.spawns = append(s.spawns, spawning{item.ID, item.AgentThreadID})
	case item.Tool == "spawn_agent" && len(item.ReceiverThreadIDs) > 0:
		s.spawns = append(s.spawns, spawning{item.ID, item.ReceiverThreadIDs[0]})
	case item.Type == "UserMessage", p.Type == "user_message":
		parse(newLogParser(command{}, s.Note), l, line)
		for len(s.prompts) < s.Prompts {
			s.prompts = append(s.prompts, l.Ordinal)
		}
	}
}

func (s *rolloutSummary) call(model string, t callTokens) agent.Call {
	return agent.Call{Time: s.UpdatedAt, Model: unique.Make(model).Value(), Reasoning: t.Reasoning, Tokens: agent.Tokens{
		Input:  max(0, t.InputTokens-t.CachedInputTokens-t.CacheWriteInputTokens),
		Output: t.OutputTokens, CacheRead: t.CachedInputTokens, CacheWrite: t.CacheWriteInputTokens,
	}}
}

// parse gives a line to the parser, unless it is a prompt or a reply as older versions logged them.
func parse(p *logParser, l *summaryLine, line proc.Frame) {
	text := func() string {
		return agent.Decode[struct{ Payload struct{ Message string } }](line.Data).Payload.Message
	}
	switch l.Type + " " + l.Payload.Type {
	case "event_msg user_message":
		p.t.emit(agent.Prompted{Text: text()})
	case "event_msg agent_message":
		p.t.emit(agent.Item{ID: p.t.newID(), Kind: agent.ItemText, Text: text(), Done: true, Truncated: line.Truncated})
		if p.t.turn == nil { // the oldest logged no turns
			p.t.emit(agent.TurnEnded{})
		}
	default:
		p.Line(line)
	}
}

// retell gives the stretches as one log.
func retell(t *logfile.Teller, parts []stretch) {
	// prompted says that the turn has had a prompt, so that another is a steer.
	prompted := false
	p := newLogParser(command{}, func(event agent.Event) {
		if prompt, ok := event.(agent.Prompted); ok {
			prompt.Steer, prompted = prompted, true
			event = prompt
		} else if _, ended := event.(agent.TurnEnded); ended {
			prompted = false
		}
		t.Emit(event)
	})
	for _, part := range parts {
		for line := range logfile.Lines(part.path) {
			l := agent.Decode[summaryLine](line.Data)
			if l.Ordinal >= part.end || t.Stopped() {
				break
			}
			if l.Ordinal < part.OwnFrom {
				continue
			}
			t.At = cmp.Or(l.Timestamp, t.At)
			switch parse(p, &l, line); l.Payload.Type {
			case "task_started":
				prompted = false
			case "task_complete", "turn_aborted":
				t.Bookmark = l.Payload.TurnID
			}
		}
	}
}
