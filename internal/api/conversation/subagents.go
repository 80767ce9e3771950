package conversation

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// Subagents are those of the conversation.
type Subagents struct {
	Subagents []agent.Subagent `json:"subagents" doc:"In the order of their start."`
}

// SubagentSteps is what a subagent was asked, and what it has done so far.
type SubagentSteps struct {
	Subagent agent.Subagent `json:"subagent"`
	Prompt   string         `json:"prompt"`
	Messages []*RichMessage `json:"messages"`
}

// A step is an item of a subagent's, in the form that the session gives its own.
type step struct {
	record store.Record
	item   session.Item
}

func stepsOf(ctx context.Context, s *session.Session, sub agent.Subagent) (prompt string, steps []*step, _ error) {
	moments, err := s.SubagentSteps(ctx, sub.ID)
	unanswered := session.ToolFailed
	if sub.Status == "running" {
		unanswered = session.ToolRunning
	}
	calls := map[string]*step{}
	for i, m := range moments {
		next := &step{store.Record{Num: int64(i + 1), Key: fmt.Sprint(sub.ID, "/", i)}, session.Item{Time: m.Time.UTC()}}
		switch e := m.Event.(type) {
		case agent.Prompted:
			if prompt == "" && steps == nil {
				prompt = e.Text
				continue
			}
			next.record.Text, next.item.Kind, next.item.FromUser = e.Text, agent.ItemText, true
		case agent.Item:
			next.fill(e)
			if e.Kind == agent.ItemToolCall {
				next.item.Status = unanswered
				if earlier := calls[e.ToolUseID]; earlier != nil {
					earlier.item = next.item
					continue
				}
				calls[e.ToolUseID] = next
			} else if call := calls[e.ToolUseID]; call != nil {
				call.item.Status = next.item.Status
			}
		default:
			continue
		}
		steps = append(steps, next)
	}
	return prompt, steps, err
}

func (s *step) fill(e agent.Item) {
	s.record.Text = e.Text
	s.item = session.Item{
		Kind: e.Kind, Time: s.item.Time, Truncated: e.Truncated, ToolUseID: e.ToolUseID, ToolName: e.ToolName, ToolInput: e.ToolInput,
		Model: e.Model, StopReason: e.StopReason, Tokens: e.Tokens,
	}
	if e.Kind != agent.ItemToolResult {
		s.record.Key = cmp.Or(e.Step, s.record.Key)
	} else if s.item.Status = session.ToolCompleted; e.IsError {
		s.item.Status = session.ToolFailed
	}
	for _, image := range e.Images {
		s.item.Images = append(s.item.Images, session.Image{MediaType: image.MediaType})
	}
}

type subagentInput struct {
	ID string `path:"id"`
}

func getSubagent(ctx context.Context, s *session.Session, in *subagentInput) (SubagentSteps, error) {
	subagents, err := s.Subagents(ctx)
	i := slices.IndexFunc(subagents, func(sub agent.Subagent) bool { return sub.ID == in.ID })
	if i < 0 {
		return SubagentSteps{}, cmp.Or[error](err, huma.Error404NotFound(fmt.Sprintf("the conversation has no subagent %.100q", in.ID)))
	}
	prompt, steps, err := stepsOf(ctx, s, subagents[i])
	out := SubagentSteps{subagents[i], prompt, []*RichMessage{}}
	messages := map[string]*RichMessage{}
	for _, step := range steps {
		if step.item.Kind == agent.ItemSystem {
			continue
		}
		key := step.record.Key
		if messages[key] == nil {
			messages[key] = &RichMessage{MessageID: key, Role: roleOf(step.item), Content: []Block{}}
			out.Messages = append(out.Messages, messages[key])
		}
		messages[key].addItem(step.record, step.item)
	}
	return out, err
}

// withSubagents follows the conversation's own events with those of each subagent.
func withSubagents(ctx context.Context, s *session.Session, in *timelineInput, own iter.Seq2[*TimelineEvent, error]) iter.Seq2[*TimelineEvent, error] {
	return func(yield func(*TimelineEvent, error) bool) {
		for event, err := range own {
			if !yield(event, err) {
				return
			}
		}
		var id int64
		last, lastErr := s.Log().Last(store.KindTimeline, 1)
		if len(last) > 0 {
			id = last[0].Num
		}
		subagents, err := s.Subagents(ctx)
		for err = cmp.Or(err, lastErr); len(subagents) > 0 && err == nil; subagents = subagents[1:] {
			var steps []*step
			_, steps, err = stepsOf(ctx, s, subagents[0])
			for _, step := range steps {
				if step.item.Kind == agent.ItemUsage {
					continue
				}
				id++
				step.item.AgentSessionID = s.Summary().Status.AgentSessionID
				event := renderStep(id, step.record, step.item)
				event.SubagentID, event.ParentToolUseID = subagents[0].ID, subagents[0].ParentToolUseID
				if id > in.SinceID && cmp.Or(in.Kind, event.Kind) == event.Kind && !yield(event, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func (r routes) subagents() {
	reply(r, r.operation("GET /subagents", "listSubagents", "List the conversation's subagents"),
		func(ctx context.Context, s *session.Session, _ *struct{}) (Subagents, error) {
			subagents, err := s.Subagents(ctx)
			return Subagents{append([]agent.Subagent{}, subagents...)}, err
		})
	reply(r, r.operation("GET /subagents/{id}", "getSubagent", "Get a subagent's task and steps"), getSubagent)
}
