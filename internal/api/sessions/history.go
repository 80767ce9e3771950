package sessions

import (
	"encoding/base64"
	"iter"
	"math"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

func (r routes) history() {
	op := r.op("GET S/history", "getSessionHistory", "Get the conversation as events", pageParams("The default is all.")...)
	op.Responses = wire.ListResponses[AgentEvent](r.api, "events")
	serve(r, op, func(c call, _ none) (*huma.StreamResponse, error) {
		limit, offset, err := c.page(math.MaxInt)
		if err == nil && c.session.Summary().LastTaskKey == "" {
			err = huma.Error404NotFound("the session has no conversation yet")
		}
		return wire.List("events", pastEvents(c.session, offset, limit)), err
	})
}

func pastEvents(s *session.Session, skip, limit int) iter.Seq2[AgentEvent, error] {
	return func(yield func(AgentEvent, error) bool) {
		head, _ := s.Log().Head()
		for record, err := range s.Log().Scan(store.Query{Kind: store.KindItem, At: head}) {
			var item session.Item
			if err == nil {
				item, err = session.Decode[session.Item](record)
			}
			if err != nil {
				yield(AgentEvent{}, err)
				return
			}
			event := itemEvent(s.Spec().Agent, record, item)
			if event.Type == "" {
				continue
			} else if skip--; skip >= 0 {
				continue
			}
			event.SessionID, event.Attachments = s.ID(), attachmentsOf(s, item)
			if limit--; !yield(event, nil) || limit == 0 {
				return
			}
		}
	}
}

// itemEvent has no type for an item that is not shown, or not yet.
func itemEvent(runtime string, record store.Record, item session.Item) AgentEvent {
	switch {
	case item.Kind == agent.ItemToolCall:
		return callEvent(item)
	case record.Open:
	case item.FromUser:
		return AgentEvent{Type: userMessage, Text: record.Text, MessageID: record.Key}
	case item.Kind == agent.ItemText && record.Text != "":
		return AgentEvent{Type: assistantMessage, Text: record.Text, MessageID: record.Key}
	case item.Kind == agent.ItemToolResult && (!isTodoTool(item.ToolName) || item.Status == session.ToolFailed):
		return resultEvent(runtime, item, record.Text)
	}
	return AgentEvent{}
}

func attachmentsOf(s *session.Session, item session.Item) (attachments []MessageAttachment) {
	for _, a := range item.Attachments {
		data, _ := s.Uploads().Read(a.Checksum, a.Name) // a file that was removed is listed with no data
		attachments = append(attachments, MessageAttachment{
			Kind: kindOf(a.MediaType), MediaType: a.MediaType, Data: base64.StdEncoding.EncodeToString(data), Filename: a.Name,
		})
	}
	return attachments
}
