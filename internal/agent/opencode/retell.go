package opencode

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
)

func (i info) began() time.Time { return time.UnixMilli(i.Time.Created).UTC() }
func (i info) ended() time.Time {
	return time.UnixMilli(max(i.Time.Created, int64(i.Time.Completed))).UTC()
}

// prompt is what the user wrote in a message, which is nothing in those that OpenCode adds.
func (m storedMessage) prompt() string {
	var texts []string
	for _, p := range m.parts {
		if m.Role == "user" && p.Type == "text" && !p.Synthetic {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// ending is how a turn went if this is its last model call, and nil if it was cut short.
func (i info) ending() *agent.TurnEnded {
	switch {
	case i.Role != "assistant" || !i.completed():
		return nil
	case i.Error != nil && i.Error.Name == "MessageAbortedError":
		return &agent.TurnEnded{Cancelled: true}
	case i.Error != nil || i.Finish == "error":
		message := cmp.Or(cmp.Or(i.Error, &problem{}).text(), "The model call failed.")
		return &agent.TurnEnded{Failure: &agent.Failure{Kind: agent.FailureProvider, Message: message}}
	case i.Finish == "length":
		return &agent.TurnEnded{Failure: agent.CutOff()}
	case i.Finish == "tool-calls" || i.Finish == "":
		return nil
	}
	return &agent.TurnEnded{}
}

// remembered leaves out the messages that the user has rewound.
func (s storedSession) remembered(messages []storedMessage) []storedMessage {
	if i := slices.IndexFunc(messages, func(m storedMessage) bool { return m.ID == s.rewoundFrom }); i >= 0 {
		return messages[:i]
	}
	return messages
}

func (s storedSession) name() string {
	if placeholderTitle.MatchString(s.title) {
		return ""
	}
	return logfile.Excerpt(s.title)
}

func outline(s storedSession, messages []storedMessage) (o logfile.Outline) {
	o.ID, o.Title = s.id, s.name()
	o.Saw(time.UnixMilli(s.created))
	for _, m := range s.remembered(messages) {
		if o.Saw(m.ended()); m.prompt() != "" {
			o.Note(agent.Prompted{Text: m.prompt()})
		}
	}
	return o
}

// ownCalls leaves out those that a fork has copied, which are older than it is.
func ownCalls(s storedSession, messages []storedMessage) (calls []agent.Call) {
	for _, m := range messages {
		if usage, billed := m.usage(); billed && m.Time.Created >= s.created {
			call := agent.Call{Time: m.ended(), Model: usage.Model, Tokens: *usage.Tokens, Reasoning: m.Tokens.Reasoning, USD: usage.USD}
			if s.parent != "" {
				call.SubagentID = s.id
			}
			calls = append(calls, call)
		}
	}
	return calls
}

func describeSubagent(s storedSession, messages []storedMessage, delegations []part) agent.Subagent {
	outcome := ""
	if len(messages) > 0 {
		if end := messages[len(messages)-1].ending(); end != nil && (end.Cancelled || end.Failure != nil) {
			outcome = "failed"
		} else if end != nil {
			outcome = "completed"
		}
	}
	o := outline(s, messages)
	sub := o.Subagent(s.id, outcome)
	sub.Type, sub.Description = s.agent, o.Title
	if i := slices.IndexFunc(delegations, func(p part) bool { return p.State.Metadata.SessionID == s.id }); i >= 0 {
		input := agent.Decode[struct{ Description string }](delegations[i].State.Input)
		sub.ParentToolUseID, sub.Description = delegations[i].CallID, cmp.Or(input.Description, sub.Description)
	}
	return sub
}

// retell gives a session as Archive.Transcript does.
func retell(s storedSession, messages []storedMessage) (moments []agent.Moment) {
	tell := func(at time.Time, event agent.Event) { moments = append(moments, agent.Moment{Time: at, Event: event}) }
	if title := s.name(); title != "" {
		tell(time.Time{}, agent.Titled{Title: title})
	}
	// answer is the turn's latest model call, and newest its latest message of any kind.
	var answer, newest info
	endTurn := func() {
		if end := answer.ending(); end != nil {
			end.Bookmark = bookmark(newest.Time.Created)
			tell(answer.ended(), *end)
		}
	}
	for _, m := range s.remembered(messages) {
		switch text := m.prompt(); {
		case text != "":
			steer := m.began().Before(answer.ended())
			if !steer {
				endTurn()
				answer = info{}
			}
			tell(m.began(), agent.Prompted{Text: text, Steer: steer})
		case m.Role != "assistant":
		case !m.isSummary():
			answer = m.info
			for _, item := range m.items() {
				tell(m.ended(), item)
			}
		case m.completed() && m.Error == nil:
			tell(m.ended(), compactionNote(m.ID))
		}
		newest = m.info
	}
	endTurn()
	return moments
}

// items are those of a model call.
func (m storedMessage) items() (items []agent.Item) {
	for _, p := range m.parts {
		item := agent.Item{ID: p.ID, Kind: partKinds[p.Type], Step: m.ID}
		switch {
		case item.Kind == "" || p.Synthetic || p.State.Status == "pending":
		case item.Kind != agent.ItemToolCall:
			item.Text, item.Done = p.Text, true
			items = append(items, item)
		default:
			p.describeCall(&item)
			if items = append(items, item); p.State.Status != "running" {
				items = append(items, p.result(item, "", false))
			}
		}
	}
	if usage, billed := m.usage(); billed {
		items = append(items, usage)
	}
	return items
}
