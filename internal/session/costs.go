package session

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// Calls are the model calls of the conversation that the session has now, oldest first. They must
// not be changed.
func (s *Session) Calls(ctx context.Context) ([]agent.Call, error) {
	reported := func() ([]agent.Call, error) {
		head, _ := s.log.Head()
		return s.storedCalls(Window{At: head})
	}
	if s.config.Archive == nil {
		return reported()
	}
	return ofConversation(ctx, s, func(ctx context.Context, dir, id string) ([]agent.Call, error) {
		calls, err := s.config.Archive.Calls(ctx, dir, id)
		if errors.Is(err, agent.ErrSessionGone) && s.Summary().uses == id {
			return reported() // it is stored out of our sight, as in a container
		}
		return calls, err
	})
}

// Conversations are all that the agent has stored for the session's directory, latest first.
func (s *Session) Conversations(ctx context.Context) ([]agent.Conversation, error) {
	if s.config.Archive == nil {
		return nil, s.cannot("list its earlier conversations")
	}
	return s.config.Archive.Conversations(ctx, s.config.Dir)
}

// SubagentSteps is the transcript of one of Subagents.
func (s *Session) SubagentSteps(ctx context.Context, subagent string) ([]agent.Moment, error) {
	return ofConversation(ctx, s, func(ctx context.Context, dir, id string) ([]agent.Moment, error) {
		return collect(s.config.Archive.Transcript(ctx, dir, id, subagent))
	})
}

// Subagents are those of the conversation that the session has now, in the order of their start.
func (s *Session) Subagents(ctx context.Context) ([]agent.Subagent, error) {
	if s.config.Archive == nil {
		return nil, s.cannot("show its subagents")
	}
	return ofConversation(ctx, s, s.config.Archive.Subagents)
}

// ofConversation gives nothing for a conversation that the agent has not yet stored.
func ofConversation[T any](ctx context.Context, s *Session, read func(ctx context.Context, dir, id string) ([]T, error)) ([]T, error) {
	id := s.Summary().Status.AgentSessionID
	if id == "" {
		return nil, nil
	}
	values, err := read(ctx, s.config.Dir, id)
	if errors.Is(err, agent.ErrSessionGone) {
		return nil, nil
	}
	return values, err
}

// usagePrefix starts the data of a usage item, since Kind is an Item's first field.
const usagePrefix = `{"kind":"` + string(agent.ItemUsage) + `"`

func (s *Session) eachStoredCall(w Window) iter.Seq2[agent.Call, error] {
	return func(yield func(agent.Call, error) bool) {
		for record, err := range s.log.Scan(store.Query{Kind: store.KindItem, DataPrefix: usagePrefix, Born: w.Born, At: w.At}) {
			var item Item
			if err == nil {
				item, err = Decode[Item](record)
			}
			if err != nil {
				yield(agent.Call{}, err)
				return
			}
			if item.Tokens != nil && !yield(item.call(), nil) {
				return
			}
		}
	}
}

func (s *Session) storedCalls(w Window) ([]agent.Call, error) { return collect(s.eachStoredCall(w)) }

// call is for a usage item with tokens.
func (item Item) call() agent.Call {
	return agent.Call{Time: item.Time, Model: item.Model, Tokens: *item.Tokens, USD: item.USD}
}

// TaskCalls are the calls from a task's start until the next task's.
func (s *Session) TaskCalls(ctx context.Context, taskID int64) ([]agent.Call, error) {
	head, _ := s.log.Head()
	var starts []time.Time
	var births [2]int64
	for record, err := range s.log.Scan(store.Query{Kind: store.KindTask, FromNum: taskID, At: head}) {
		var task Task
		if err == nil {
			task, err = Decode[Task](record)
		}
		if err != nil {
			return nil, err
		}
		births[len(starts)] = record.Born
		if starts = append(starts, task.StartedAt); len(starts) == 2 {
			break
		}
	}
	if len(starts) == 0 {
		return nil, nil
	}
	if s.config.Archive == nil {
		return s.storedCalls(Window{At: head, Born: store.Range{From: births[0], Before: births[1]}})
	}
	calls, err := s.Calls(ctx)
	// An agent may log a call within the millisecond in which the next task starts, but cannot
	// make that task's first call so soon.
	return slices.DeleteFunc(slices.Clone(calls), func(call agent.Call) bool {
		return !call.Time.After(starts[0]) || len(starts) == 2 && call.Time.After(starts[1])
	}), err
}
