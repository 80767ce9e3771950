package session

import (
	"context"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// OfferKind says what an offer is of.
type OfferKind string

// The kinds of offer.
const (
	OfferMessage  OfferKind = "message"  // a finished response
	OfferTerminal OfferKind = "terminal" // a dialog in the agent's terminal
	OfferRequest  OfferKind = "request"
)

// A Handoff is an offer: what the agent waits on, as plain text.
type Handoff struct {
	// ID fits this offer and no other.
	ID      string
	Kind    OfferKind
	Content string
	// Prompt is the start of the user's latest message.
	Prompt string
	Turn   int64
	// Layout is a dialog's.
	Layout agent.Layout
}

// promptReach is how many messages back an offer looks for the user's latest.
const promptReach = 100

// HandOff gives what the agent waits on, or nil. It starts no parked agent.
func (s *Session) HandOff(ctx context.Context) (*Handoff, error) {
	return ask(ctx, s, func(reply func(*Handoff, error)) {
		offer, err := s.offer()
		if offer != nil {
			s.state.Handoff.overtaken, offer.Turn = false, s.state.Turn
			offer.Prompt, err = s.latestPrompt()
		}
		reply(offer, err)
	})
}

func (s *Session) offer() (*Handoff, error) {
	if i := slices.IndexFunc(s.requests, s.offers); i >= 0 {
		r := s.requests[i]
		if r.value.Screen != "" {
			return &Handoff{ID: s.offerID(r), Kind: OfferTerminal, Content: dialogText(r.value.Request), Layout: r.value.Layout()}, nil
		}
		return &Handoff{ID: s.offerID(r), Kind: OfferRequest, Content: requestText(r.value.Request)}, nil
	}
	last, found, err := s.lastResponse()
	if !found || s.working() {
		return nil, err
	}
	content, err := s.responseText(last)
	return &Handoff{ID: s.responseID(last), Kind: OfferMessage, Content: content}, err
}

// offerID is the request's own ID, except for a dialog, where the same reply can come to mean
// something else while the request stays.
func (s *Session) offerID(r *openRequest) string {
	switch {
	case r.value.Screen == "":
		return r.Key
	case len(r.value.Options) == 0:
		return shortDigest(r.Key, s.state.Handoff.Typed, r.Seq)
	}
	return shortDigest(r.Key, s.state.Handoff.Typed, r.value.Layout())
}

// lastResponse finds the conversation's last message, unless something has followed it.
func (s *Session) lastResponse() (last store.Record, found bool, err error) {
	count := s.state.Next[store.KindMessage]
	if count == 0 || s.turn != nil || s.steering > 0 || len(s.queue) > 0 || len(s.requests) > 0 {
		return last, false, nil
	}
	last, err = s.w.At(store.KindMessage, count-1)
	message, _ := Decode[Message](last) // responseText reports a damaged one
	return last, err == nil && !message.Greeting, storageError(err)
}

// responseID is made of numbers that are stored and only grow, even through a clear. So it outlives a
// restart, and changes with any message, also one that is taken out of the queue again.
func (s *Session) responseID(last store.Record) string {
	return shortDigest(s.id, s.state.Details.CreatedAt.UnixNano(), last.Born, s.state.Next[store.KindReceipt], s.state.Turn, s.state.Handoff.Typed)
}

// responseText adds how the task ended, if it did not complete.
func (s *Session) responseText(last store.Record) (string, error) {
	message, err := Decode[Message](last)
	if err != nil {
		return "", storageError(err)
	}
	var parts []string
	if message.Role == RoleAgent && last.Text != "" {
		parts = append(parts, last.Text)
	}
	task := s.latestTask.value
	ownsLast := message.Role == RoleUser || task.ReplyID != nil && *task.ReplyID == last.Num
	if ownsLast && task.Outcome != "" && task.Outcome != Completed {
		parts = append(parts, strings.Join(append([]string{"The task ended as " + string(task.Outcome) + "."}, task.Errors...), " "))
	}
	if len(parts) == 0 {
		return "The agent ended its turn with no reply.", nil
	}
	return strings.Join(parts, partSeparator), nil
}

func (s *Session) latestPrompt() (string, error) {
	count := s.state.Next[store.KindMessage]
	for num := count - 1; num >= max(0, count-promptReach); num-- {
		record, err := s.w.At(store.KindMessage, num)
		if err != nil {
			return "", storageError(err)
		}
		if message, err := Decode[Message](record); err != nil || message.Role == RoleUser {
			return agent.Excerpt(record.Text, MaxReply), storageError(err)
		}
	}
	return "", nil
}
