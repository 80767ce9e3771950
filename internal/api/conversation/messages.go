package conversation

import (
	"context"
	"iter"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// Message is a prompt, or all that the agent said in reply to it.
type Message struct {
	ID      int64        `json:"id"`
	Role    session.Role `json:"role" enum:"user,agent"`
	Content string       `json:"content"`
	Time    time.Time    `json:"time"`
}

func renderMessage(r store.Record) (*Message, error) {
	m, err := session.Decode[session.Message](r)
	return &Message{ID: r.Num, Role: m.Role, Content: r.Text, Time: m.Time}, err
}

// MessageRequest is a message to send.
type MessageRequest struct {
	Tolerant
	Content  string           `json:"content" doc:"The text. Attach an uploaded file by writing @\"path\"."`
	Type     string           `json:"type" enum:"user,raw" doc:"raw types keys into an agent's terminal."`
	Dispatch session.Dispatch `json:"dispatch_mode,omitempty" enum:"queue,steer,interrupt" doc:"What to do if the agent is working. The default is queue."`
}

// MessageAccepted says what became of a message.
type MessageAccepted struct {
	OK      bool   `json:"ok"`
	Queued  bool   `json:"queued"`
	Steered bool   `json:"steered,omitempty"`
	TaskKey string `json:"task_key,omitempty" doc:"The task that the message starts, or has joined. Raw keys have none."`
}

// Cleared is the result of clearing a conversation.
type Cleared struct {
	OK         bool  `json:"ok"`
	Count      int64 `json:"count" doc:"How many messages were removed."`
	NewSession bool  `json:"new_session"`
	Restarted  bool  `json:"restarted"`
}

// MessageCount is the length of a conversation.
type MessageCount struct {
	Count int64 `json:"count"`
}

type sendInput struct {
	IdempotencyKey string `header:"Idempotency-Key" maxLength:"255" doc:"Repeating a request with the same key sends the message once."`
	Body           MessageRequest
}

type pageInput struct {
	Offset int64 `query:"offset" minimum:"0" doc:"The ID of the first message."`
	Limit  int   `query:"limit" minimum:"0" doc:"At most this many; 0 is all."`
}

type clearInput struct {
	NewSession bool `query:"new_session" default:"true" doc:"With false the agent keeps running, and remembers."`
}

func (r routes) messages() {
	send := r.operation("POST /message", "sendMessage", "Send a message, or queue it while the agent works")
	send.MaxBodyBytes = session.MaxMessage
	reply(r, send, func(ctx context.Context, s *session.Session, in *sendInput) (MessageAccepted, error) {
		if in.Body.Type == "raw" {
			if in.Body.Dispatch != "" && in.Body.Dispatch != session.DispatchQueue {
				return MessageAccepted{}, huma.Error400BadRequest("raw keys go to the terminal at once, and take no dispatch_mode")
			}
			return MessageAccepted{OK: true}, s.Type(ctx, in.Body.Content)
		}
		a, err := s.Submit(ctx, session.Submission{Text: in.Body.Content, Dispatch: in.Body.Dispatch, IdempotencyKey: in.IdempotencyKey})
		return MessageAccepted{OK: true, Queued: a.Queued, Steered: a.Steered, TaskKey: a.TaskKey}, err
	})

	list(r, r.operation("GET /messages", "listMessages", "List the messages"), "messages",
		func(s *session.Session, in *pageInput) iter.Seq2[*Message, error] {
			return func(yield func(*Message, error) bool) {
				n := 0
				for m, err := range scan(s, store.KindMessage, in.Offset, renderMessage) {
					if n++; !yield(m, err) || n == in.Limit {
						return
					}
				}
			}
		})

	reply(r, r.operation("GET /messages/count", "countMessages", "Count the messages"),
		func(_ context.Context, s *session.Session, _ *struct{}) (MessageCount, error) {
			last, err := s.Log().Last(store.KindMessage, 1)
			if len(last) == 0 {
				return MessageCount{}, err
			}
			return MessageCount{last[0].Num + 1}, err
		})

	reply(r, r.operation("DELETE /messages", "clearMessages", "Clear the conversation and the queue, and start a new one"),
		func(ctx context.Context, s *session.Session, in *clearInput) (Cleared, error) {
			count, err := s.Clear(ctx, in.NewSession)
			return Cleared{OK: true, Count: count, NewSession: in.NewSession, Restarted: in.NewSession}, err
		})
}
