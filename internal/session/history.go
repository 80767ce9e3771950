package session

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// History is a conversation that took place elsewhere.
type History struct {
	Messages []PastMessage
	// InitialPrompt is the one that it was to begin with.
	InitialPrompt     string
	InitialPromptSent bool
}

// PastMessage is a message of a History.
type PastMessage struct {
	Role Role
	Text string
	Time time.Time
}

// adopt makes a history the start of a new session. Nothing says how its tasks went, so one that
// got a reply counts as completed.
func (s *Session) adopt(history History) {
	var task *held[Task]
	for _, m := range history.Messages {
		id, at, key := s.next(store.KindMessage), cmp.Or(m.Time.UTC(), now()), uuid.NewString()
		add(s.w, store.Record{Kind: store.KindMessage, Num: id, Text: m.Text}, Message{Role: m.Role, Time: at})
		if m.Role == RoleUser {
			s.state.Prompted = true
			add(s.w, store.Record{Kind: store.KindReceipt, Num: s.next(store.KindReceipt), Key: key}, receipt{Time: at})
			task = add(s.w, store.Record{Kind: store.KindTask, Num: id, Key: key},
				Task{Outcome: Interrupted, Prompt: startOf(m.Text), StartedAt: at, EndedAt: at})
		}
		item := Item{Kind: agent.ItemText, FromUser: m.Role == RoleUser, Time: at, MessageID: &id}
		if task != nil {
			item.TaskID = &task.Num
		}
		s.addToTimeline(add(s.w, store.Record{Kind: store.KindItem, Num: s.next(store.KindItem), Key: key, Text: m.Text}, item))
		if task != nil && m.Role == RoleAgent {
			task.value.Outcome, task.value.ReplyID, task.value.EndedAt = Completed, &id, at
			task.save(s.w)
		}
	}
	s.restored = s.state.Prompted
	if history.InitialPromptSent {
		s.state.InitialPrompt, s.restored = digestOf(history.InitialPrompt), true
	} else if s.config.InitialPrompt == "" {
		s.config.InitialPrompt = strings.TrimSpace(history.InitialPrompt)
	}
}

func digestOf(text string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.TrimSpace(text))))
}
