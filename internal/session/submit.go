package session

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// Dispatch says what to do with a message while the agent works.
type Dispatch string

// The ways to dispatch a message.
const (
	DispatchQueue     Dispatch = "queue"     // wait for the messages before it
	DispatchSteer     Dispatch = "steer"     // join the running turn
	DispatchInterrupt Dispatch = "interrupt" // stop that turn, and go next
)

// Submission is a message from the user.
type Submission struct {
	Text     string
	Dispatch Dispatch
	Files    []File
	// OnlyIfIdle refuses it if the session has other work.
	OnlyIfIdle bool
	// IdempotencyKey makes a repeated submission harmless.
	IdempotencyKey string
}

// Accepted says what became of a submission, which is on disk by now.
type Accepted struct {
	// TaskKey names the task that the message starts, or has joined.
	TaskKey         string
	Queued, Steered bool
}

// Submit accepts a message. It reaches the agent at most once, whatever happens.
func (s *Session) Submit(ctx context.Context, m Submission) (Accepted, error) {
	if strings.TrimSpace(m.Text) == "" {
		return Accepted{}, refuse(ErrInvalid, "the message is blank")
	}
	if err := s.maySend(ctx, m.Text); err != nil {
		return Accepted{}, err
	}
	attachments, err := s.keepFiles(m.Files)
	if err != nil {
		return Accepted{}, err
	}
	key, digest := uuid.NewString(), ""
	if m.IdempotencyKey != "" {
		key = uuid.NewSHA1(uuid.Nil, []byte(s.id+"\x00"+m.IdempotencyKey)).String()
		digest = digestOf(string(cmp.Or(m.Dispatch, DispatchQueue)) + string(encode(attachments)) + m.Text)
	}
	access.Note(ctx, "taskKey", key)
	return ask(ctx, s, func(reply func(Accepted, error)) {
		if digest != "" {
			if earlier, found, err := s.earlier(key, digest); found || err != nil {
				reply(earlier, err)
				return
			}
		}
		if m.Dispatch == DispatchSteer && s.canSteer() {
			if err := s.mayJoin(ctx, s.turn.terms); err != nil {
				reply(Accepted{}, err)
				return
			}
		}
		s.submit(m, key, receipt{Digest: digest, Attachments: attachments, Literal: literalFrom(ctx)}, reply)
	})
}

func (s *Session) earlier(key, digest string) (Accepted, bool, error) {
	found, err := s.log.Named(store.KindReceipt, key)
	if err != nil || len(found) == 0 {
		return Accepted{}, false, storageError(err)
	}
	r, err := hold[receipt](s.w, found[0])
	if err != nil {
		return Accepted{}, true, storageError(err)
	}
	if r.value.Digest != digest {
		return Accepted{}, true, refuse(ErrKeyReused, "this idempotency key was already used for a different message")
	}
	return accepted(r), true, nil
}

func accepted(r *held[receipt]) Accepted {
	return Accepted{TaskKey: cmp.Or(r.value.JoinedTask, r.Key), Queued: r.Open, Steered: r.value.JoinedTask != ""}
}

func (s *Session) submit(m Submission, key string, value receipt, reply func(Accepted, error)) {
	steer := m.Dispatch == DispatchSteer && s.canSteer()
	interrupt := m.Dispatch == DispatchInterrupt && s.turn != nil
	// Only a limit or a login holds the queue of an idle agent, and the user knows better.
	direct := s.idle() && !s.hasNext() && !s.run.stale && s.gate == nil && value.Terms == nil && s.run.loan == loan{}
	switch full := s.roomFor(1, len(m.Text)+value.Terms.size()); {
	case m.OnlyIfIdle && (s.turn != nil || len(s.queue) > 0):
		reply(Accepted{}, refuse(ErrConflict, "the session is already running"))
		return
	case steer && !s.capabilities.Steer:
		reply(Accepted{}, s.cannot("be steered"))
		return
	case interrupt && !s.capabilities.Interrupt:
		reply(Accepted{}, s.cannot("be interrupted"))
		return
	case full != nil && !steer && !direct:
		reply(Accepted{}, full)
		return
	}
	r, err := s.accept(m.Text, key, value)
	switch {
	case err != nil:
		reply(Accepted{}, err)
		return
	case steer:
		s.steer(r, func(err error) {
			if errors.Is(err, agent.ErrNoTurn) {
				s.enqueueAhead(r)
				err = nil
			}
			reply(accepted(r), err)
		})
		return
	case direct:
		s.setLimit(nil)
		s.send(r)
	case interrupt:
		s.enqueue(r, 0)
		s.queue[0].ahead = true
		s.interrupt(interruptGrace)
	case s.state.Limit != nil:
		s.setLimit(nil)
		s.enqueueAhead(r)
	default:
		s.enqueue(r, len(s.queue))
	}
	if s.gate != nil || m.OnlyIfIdle {
		s.lastFailure = "" // if the agent still cannot start, that is news to the sender
	}
	if s.loginExpired = false; s.login != nil && s.idle() && (s.gate != nil || value.Terms != nil || s.run.loan != loan{}) {
		s.stop(exitGrace) // a new agent reads the login again
	}
	// By the end of the batch it may have left the queue.
	s.answers = append(s.answers, func() { reply(Accepted{TaskKey: key, Queued: s.position(r.value.QueueID) >= 0}, nil) })
}

// accept puts a message on disk, or refuses it and changes nothing.
func (s *Session) accept(text, key string, value receipt) (*held[receipt], error) {
	prompted := s.state.Prompted
	s.state.Prompted = true
	value.Time = time.Now().UTC() // unrounded, since it orders the sessions that wait
	entry, err := s.w.Insert(store.Record{
		Kind: store.KindReceipt, Num: s.next(store.KindReceipt), Key: key, Open: true, Data: encode(value), Text: text,
	}, encode(s.state))
	if err != nil {
		s.state.Prompted = prompted
		s.committed(err) // an idle session has no other write to show it
		return nil, storageError(err)
	}
	return &held[receipt]{entry, value}, nil
}

// submitOwn queues a message that the session itself sends, ahead of the others.
func (s *Session) submitOwn(text string) {
	s.state.Prompted = true
	s.enqueueAhead(add(s.w, store.Record{
		Kind: store.KindReceipt, Num: s.next(store.KindReceipt), Key: uuid.NewString(), Open: true, Text: text,
	}, receipt{Time: now()}))
}
