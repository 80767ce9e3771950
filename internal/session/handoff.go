package session

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// A handoff lets a person answer the agent in plain text, as through a chat bot. One input of the
// owner both matches a reply to its offer and takes that offer, so nothing can come between.

// MaxReply is the most bytes that a reply may have.
const MaxReply = 16000

// Reply is a person's answer to an offer.
type Reply struct {
	OfferID string
	// ID is the sender's name for the reply, which makes it harmless to repeat.
	ID   string
	Text string
}

// ReplyOutcome is what became of a reply. The values are file format.
type ReplyOutcome string

// The outcomes of a reply.
const (
	ReplyApplied    ReplyOutcome = "applied"
	ReplySuperseded ReplyOutcome = "superseded" // the offer is no longer open
	ReplyInvalid    ReplyOutcome = "invalid"    // the reply does not fit, and the offer stays open
	ReplyUncertain  ReplyOutcome = "uncertain"  // the agent may have it, so it is not sent again
)

// Verdict is an outcome, and why if the reply was not applied.
type Verdict struct {
	Outcome ReplyOutcome
	Reason  string
}

// verdictOf gives the general reason. A particular one may quote the reply, and is never stored.
func verdictOf(outcome ReplyOutcome) Verdict {
	return Verdict{outcome, map[ReplyOutcome]string{
		ReplySuperseded: "the agent no longer waits for this: it was answered, withdrawn or has changed",
		ReplyInvalid:    "a reply with this id did not fit: send the next one with a new id",
		ReplyUncertain:  "the agent may or may not have got the reply, so it is not sent again",
	}[outcome]}
}

// HandBack applies a reply to the offer that it names, at most once.
func (s *Session) HandBack(ctx context.Context, r Reply) (Verdict, error) {
	switch {
	case r.OfferID == "" || r.ID == "" || strings.TrimSpace(r.Text) == "":
		return Verdict{}, refuse(ErrInvalid, "a reply needs the id of what it answers, an id of its own, and content that is not blank")
	case len(r.Text) > MaxReply:
		return Verdict{}, refuse(ErrInvalid, "the reply has %d bytes, and the limit is %d", len(r.Text), MaxReply)
	}
	access.Note(ctx, "offer", r.OfferID)
	access.Note(ctx, "reply", r.ID)
	key := shortDigest(r.OfferID, r.ID)
	verdict, err := ask(ctx, s, func(reply func(Verdict, error)) {
		h := &s.state.Handoff
		if outcome := h.outcome(key); outcome != "" {
			access.Note(ctx, "repeated", "true")
			if waiters, underWay := h.underWay[key]; underWay {
				h.underWay[key] = append(waiters, reply)
			} else {
				reply(verdictOf(outcome), nil)
			}
		} else if i := slices.IndexFunc(s.requests, func(open *openRequest) bool { return s.offers(open) && s.offerID(open) == r.OfferID }); i >= 0 {
			s.replyToRequest(ctx, s.requests[i], key, r.Text, reply)
		} else {
			s.replyToResponse(ctx, r, key, reply)
		}
	})
	access.Note(ctx, "outcome", string(verdict.Outcome))
	return verdict, err
}

func (s *Session) conclude(key string, verdict Verdict) Verdict {
	s.state.Handoff.record(key, verdict.Outcome)
	s.stateDirty = true
	return verdict
}

func (s *Session) replyToResponse(ctx context.Context, r Reply, key string, reply func(Verdict, error)) {
	last, found, err := s.lastResponse()
	if err != nil {
		reply(Verdict{}, err)
		return
	}
	if !found || s.responseID(last) != r.OfferID {
		reply(s.conclude(key, verdictOf(ReplySuperseded)), nil)
		return
	}
	if err := cmp.Or(access.From(ctx).Need(access.Send, "send a message"), s.maySend(ctx, r.Text)); err != nil {
		reply(Verdict{}, err)
		return
	}
	// The receipt's commit holds the outcome too, so a crash leaves both or neither.
	taskKey, replies, receipts := uuid.NewString(), s.state.Handoff.Replies, s.state.Next[store.KindReceipt]
	s.state.Handoff.record(key, ReplyApplied)
	s.submit(Submission{Text: r.Text}, taskKey, receipt{}, func(_ Accepted, err error) {
		if err != nil { // the offer stays as it was
			s.state.Handoff.Replies, s.state.Next[store.KindReceipt] = replies, receipts
			reply(Verdict{}, err)
			return
		}
		access.Note(ctx, "taskKey", taskKey)
		reply(verdictOf(ReplyApplied), nil)
	})
}

func (s *Session) replyToRequest(ctx context.Context, r *openRequest, key, text string, reply func(Verdict, error)) {
	request, h := r.value.Request, &s.state.Handoff
	if err := access.From(ctx).Need(access.Approve, "answer a request"); err != nil {
		reply(Verdict{}, err)
		return
	}
	m, err := parseReply(request, text)
	if err != nil {
		reply(s.conclude(key, Verdict{ReplyInvalid, err.Error()}), nil)
		return
	}
	if err := mayMake(ctx, request, m); err != nil {
		reply(Verdict{}, err)
		return
	}
	// This is on disk before the agent hears anything, so it is what a crash leaves.
	replies := h.Replies
	h.record(key, ReplyUncertain)
	if s.commit(); s.saveErr != nil {
		h.Replies = replies
		reply(Verdict{}, storageError(s.saveErr))
		return
	}
	if h.underWay == nil {
		h.underWay = map[string][]func(Verdict, error){}
	}
	r.answering, h.underWay[key] = true, append(h.underWay[key], reply)
	run, turn := s.run, s.turn
	s.workers.Go(func() {
		err := m.deliver(run.ctx, run.conn, r.driverID, request.Screen)
		s.post(func() {
			mayRetry := s.turn == turn && !errors.Is(err, agent.ErrUnconfirmed)
			verdict := s.conclude(key, judge(request, err, s.answered(r, m.answer, err, s.run == run && s.up(), mayRetry)))
			for _, waiter := range h.underWay[key] {
				waiter(verdict, nil)
			}
			delete(h.underWay, key)
		})
	})
}

func mayMake(ctx context.Context, request agent.Request, m move) error {
	if err := mayAnswer(ctx, request, m.answer); err != nil {
		return err
	}
	access.Note(ctx, "key", m.keyName)
	if m.blind {
		return access.From(ctx).Need(access.Terminal, "press keys that could choose anything")
	}
	return nil
}

// judge goes by the driver's error, and by the refusal that the session made of it.
func judge(request agent.Request, err, refused error) Verdict {
	switch {
	case err == nil:
		return verdictOf(ReplyApplied)
	case errors.Is(err, agent.ErrNotPending):
		return verdictOf(ReplySuperseded)
	case !errors.Is(refused, ErrInvalid):
		return verdictOf(ReplyUncertain)
	case hasSecret(request): // the driver may quote it
		return Verdict{ReplyInvalid, "the agent cannot take this answer"}
	}
	return Verdict{ReplyInvalid, refused.Error()}
}
