package conversation

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"math"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// RichMessage is a prompt, a model call or a tool's result, block by block.
type RichMessage struct {
	MessageID  string        `json:"message_id"`
	Role       string        `json:"role" enum:"user,assistant"`
	Content    []Block       `json:"content"`
	Timestamp  time.Time     `json:"timestamp"`
	Model      string        `json:"model,omitempty"`
	StopReason string        `json:"stop_reason,omitempty"`
	Usage      *agent.Tokens `json:"usage,omitempty"`
	TaskID     *int64        `json:"task_id,omitempty"`

	// first and latest are the ID of the first item, and the number of the latest change.
	first, latest int64
}

// Block is a part of a RichMessage.
type Block struct {
	Type      string             `json:"type" enum:"text,thinking,tool_use,tool_result"`
	Text      string             `json:"text,omitempty"`
	Thinking  string             `json:"thinking,omitempty"`
	ToolUseID string             `json:"tool_use_id,omitempty"`
	ToolName  string             `json:"tool_name,omitempty"`
	ToolInput json.RawMessage    `json:"tool_input,omitempty"`
	Status    session.ToolStatus `json:"status,omitempty" enum:"running,completed,failed"`
	IsError   bool               `json:"is_error,omitempty"`
	Images    []session.Image    `json:"images,omitempty"`
	Truncated bool               `json:"truncated,omitempty"`
}

func roleOf(item session.Item) string {
	switch {
	case item.FromUser || item.Kind == agent.ItemToolResult:
		return "user"
	case item.Kind == agent.ItemSystem:
		return "system"
	}
	return "assistant"
}

// richView renders the rich message that an item is part of.
type richView struct {
	log *store.Log
	// lastStep spares rendering a model call again for each of its items.
	lastStep string
}

func (v *richView) render(r store.Record) (*RichMessage, error) {
	if r.Key == v.lastStep {
		return nil, nil
	}
	item, err := session.Decode[session.Item](r)
	if err != nil || item.Kind == agent.ItemSystem {
		return nil, err
	}
	m := &RichMessage{MessageID: r.Key, Role: roleOf(item), Content: []Block{}}
	step := []store.Record{r}
	if m.Role == "assistant" {
		v.lastStep = r.Key
		if step, err = v.log.Named(store.KindItem, r.Key); err != nil {
			return nil, err
		}
	}
	for _, r := range step {
		if err := m.add(r); err != nil {
			return nil, err
		}
	}
	if len(m.Content) == 0 { // only a cost, such as a subagent's
		return nil, nil
	}
	return m, nil
}

func (m *RichMessage) add(r store.Record) error {
	item, err := session.Decode[session.Item](r)
	m.addItem(r, item)
	return err
}

func (m *RichMessage) addItem(r store.Record, item session.Item) {
	if m.first == 0 {
		m.first, m.Timestamp, m.TaskID = r.Num, item.Time, item.TaskID
	}
	m.latest, m.Model = max(m.latest, r.Seq), cmp.Or(item.Model, m.Model)
	block := Block{
		Type: string(item.Kind), Text: r.Text, ToolUseID: item.ToolUseID, ToolName: item.ToolName, ToolInput: item.ToolInput,
		Status: item.Status, Images: item.Images, Truncated: item.Truncated,
	}
	switch item.Kind {
	case agent.ItemUsage:
		m.StopReason, m.Usage = item.StopReason, item.Tokens
		return
	case agent.ItemThinking:
		block.Text, block.Thinking = "", r.Text
	case agent.ItemToolCall:
		block.Type = "tool_use"
	case agent.ItemToolResult:
		block.IsError = item.Status == session.ToolFailed
	case agent.ItemText, agent.ItemSystem:
	}
	m.Content = append(m.Content, block)
}

// TimelineEvent is a finished piece of the conversation.
type TimelineEvent struct {
	ID              int64           `json:"id" doc:"From 1, and never used again, even after a clear."`
	Kind            agent.ItemKind  `json:"kind" enum:"system,text,thinking,tool_call,tool_result"`
	Time            time.Time       `json:"time"`
	Role            string          `json:"role" enum:"assistant,user,system"`
	Content         string          `json:"content,omitempty"`
	ToolName        string          `json:"tool_name,omitempty"`
	ToolInput       json.RawMessage `json:"tool_input,omitempty"`
	ToolUseID       string          `json:"tool_use_id,omitempty"`
	SourceID        string          `json:"source_id" doc:"The message_id of its rich message."`
	AgentSessionID  string          `json:"agent_session_id,omitempty"`
	SessionID       string          `json:"session_id,omitempty" doc:"The same as agent_session_id."`
	Truncated       bool            `json:"truncated,omitempty"`
	SubagentID      string          `json:"subagent_id,omitempty"`
	ParentToolUseID string          `json:"parent_tool_use_id,omitempty" doc:"The call that started the subagent."`
}

func renderTimeline(log *store.Log, r store.Record) (*TimelineEvent, error) {
	entry, err := session.Decode[session.TimelineEntry](r)
	if err != nil {
		return nil, err
	}
	record, found, err := log.At(store.KindItem, entry.Item)
	if !found {
		return nil, err
	}
	item, err := session.Decode[session.Item](record)
	return renderStep(r.Num, record, item), err
}

func renderStep(id int64, record store.Record, item session.Item) *TimelineEvent {
	return &TimelineEvent{
		ID: id, Kind: item.Kind, Time: item.Time, Role: roleOf(item), Content: record.Text,
		ToolName: item.ToolName, ToolInput: item.ToolInput, ToolUseID: item.ToolUseID, SourceID: record.Key,
		AgentSessionID: item.AgentSessionID, SessionID: item.AgentSessionID, Truncated: item.Truncated,
	}
}

type timelineInput struct {
	SinceID   int64          `query:"since_id" default:"-1" doc:"Only the events after this one."`
	Kind      agent.ItemKind `query:"kind" enum:"system,text,thinking,tool_call,tool_result"`
	Subagents bool           `query:"subagents" doc:"Add the subagents' steps at the end. They are numbered on from the last event, anew each time."`
}

func (r routes) details() {
	list(r, r.operation("GET /rich-messages", "listRichMessages", "List the messages with thinking, tool calls and usage"), "messages",
		func(s *session.Session, _ *struct{}) iter.Seq2[*RichMessage, error] {
			view := richView{log: s.Log()}
			return scan(s, store.KindItem, 0, func(r store.Record) (*RichMessage, error) {
				m, err := view.render(r)
				if m == nil || m.first != r.Num {
					return nil, err
				}
				return m, err
			})
		})

	list(r, r.operation("GET /links", "listLinks", "List the addresses that the conversation mentions"), "links", links)

	timeline := r.operation("GET /timeline", "listTimeline", "List the finished steps in the order that they happened")
	timeline.Responses = wire.ListResponses[*TimelineEvent](r.api, "events")
	serve(r, timeline, func(ctx context.Context, s *session.Session, in *timelineInput) (*huma.StreamResponse, error) {
		events := scan(s, store.KindTimeline, min(in.SinceID, math.MaxInt64-1)+1, func(r store.Record) (*TimelineEvent, error) {
			event, err := renderTimeline(s.Log(), r)
			if event == nil || in.Kind != "" && event.Kind != in.Kind {
				return nil, err
			}
			return event, err
		})
		if in.Subagents && s.Archive() != nil {
			events = withSubagents(ctx, s, in, events)
		}
		return wire.List("events", events), nil
	})
}
