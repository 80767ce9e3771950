package session

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// The ways in which a request can be answered.
const (
	answerLive      = "live"
	answerByMessage = "message"
	answerNever     = "not_resumable"
)

const recentRequests = 50

type openRequest struct {
	*held[Request]
	driverID string
	// answering is set while an answer is on its way. That answer decides how the request closes.
	answering bool
}

func (s *Session) openRequest(asked agent.Request) {
	driverID := asked.ID
	if i := slices.IndexFunc(s.requests, func(r *openRequest) bool { return r.driverID == driverID }); i >= 0 && asked.Screen != "" {
		r := s.requests[i]
		asked.ID, asked.Input = r.Key, validJSON(asked.Input)
		r.value.Request = asked
		r.save(s.w)
		return
	}
	// A driver's IDs start again with each run, and an old answer must not fit a new request.
	asked.ID, asked.Input = uuid.NewString(), validJSON(asked.Input)
	request := Request{Request: asked, Status: Pending, Capability: answerLive, CreatedAt: now()}
	if s.turn != nil {
		request.TaskID = s.taskID()
	}
	record := store.Record{Kind: store.KindRequest, Num: s.next(store.KindRequest), Key: asked.ID, Open: true}
	s.requests = append(s.requests, &openRequest{held: add(s.w, record, request), driverID: driverID})
	s.tell(RequestChanged{record.Num + 1, request})
	s.unattended(s.requests[len(s.requests)-1])
}

func (s *Session) withdrawRequest(driverID string) {
	if i := slices.IndexFunc(s.requests, func(r *openRequest) bool { return r.driverID == driverID && !r.answering }); i >= 0 {
		s.closeRequest(s.requests[i], Withdrawn, true)
	}
}

// closeRequests expires the requests that nobody has answered.
func (s *Session) closeRequests(agentLives bool) {
	for _, r := range slices.Clone(s.requests) {
		if !r.answering {
			s.closeRequest(r, Expired, agentLives)
		}
	}
}

func (s *Session) closeRequest(r *openRequest, status RequestStatus, agentLives bool) {
	s.requests = slices.DeleteFunc(s.requests, func(other *openRequest) bool { return other == r })
	r.value.Status, r.value.ClosedAt = status, now()
	switch {
	case status == Resolved:
	case agentLives && r.value.Kind == agent.RequestQuestion:
		r.value.Capability = answerByMessage
	default:
		r.value.Capability = answerNever
	}
	r.finish(s.w)
	s.tell(RequestChanged{r.Num + 1, r.value})
}

// Respond answers a pending request, at most once, and returns it as it then stands.
func (s *Session) Respond(ctx context.Context, id string, answer agent.Answer) (Request, error) {
	return ask(ctx, s, func(reply func(Request, error)) {
		i := slices.IndexFunc(s.requests, func(r *openRequest) bool { return r.Key == id })
		if i < 0 || s.requests[i].answering {
			_, err := s.Request(id)
			if err == nil {
				err = refuse(ErrConflict, "the request is no longer pending")
			}
			reply(Request{}, err)
			return
		}
		r := s.requests[i]
		if err := r.value.Check(answer); err != nil {
			reply(Request{}, refuse(ErrInvalid, "%v", err))
			return
		}
		if err := cmp.Or(mayAnswer(ctx, r.value.Request, answer), s.needAgent()); err != nil {
			reply(Request{}, err)
			return
		}
		s.respond(r, answer, func(err error) { reply(r.value, err) })
	})
}

func (s *Session) respond(r *openRequest, answer agent.Answer, done func(error)) {
	r.answering = true
	turn, run := s.turn, s.run
	s.workers.Go(func() {
		err := run.conn.Respond(run.ctx, r.driverID, answer)
		s.post(func() { done(s.answered(r, answer, err, s.run == run && s.up(), s.turn == turn)) })
	})
}

func (s *Session) answered(r *openRequest, answer agent.Answer, err error, agentLives, sameTurn bool) error {
	switch {
	case !slices.Contains(s.requests, r):
		return refuse(ErrConflict, "the conversation was cleared")
	case err == nil:
		r.value.Response = redact(r.value.Questions, answer)
		s.closeRequest(r, Resolved, agentLives)
		return nil
	case agentLives && sameTurn && !errors.Is(err, agent.ErrNotPending):
		r.answering = false
		return refuse(ErrInvalid, "the agent cannot take this answer: %v", err)
	}
	s.closeRequest(r, Expired, agentLives)
	return refuse(ErrConflict, "the agent no longer waits for this answer")
}

func redact(questions []agent.Question, answer agent.Answer) *agent.Answer {
	answer.Answers = maps.Clone(answer.Answers)
	for _, q := range questions {
		if q.Secret && answer.Answers[q.ID] != nil {
			answer.Answers[q.ID] = []string{"[redacted]"}
		}
	}
	return &answer
}

// Request finds a request.
func (s *Session) Request(id string) (Request, error) {
	found, err := s.log.Named(store.KindRequest, id)
	if err != nil {
		return Request{}, err
	}
	if len(found) == 0 {
		return Request{}, refuse(ErrNotFound, "no request has the id %q", id)
	}
	return Decode[Request](found[0])
}

// Requests lists the pending requests and the latest closed ones, oldest first.
func (s *Session) Requests() ([]Request, error) {
	pending, err := s.log.Unfinished(store.KindRequest)
	if err != nil {
		return nil, err
	}
	recent, err := s.log.Last(store.KindRequest, recentRequests+len(pending))
	if err != nil || len(recent) == 0 {
		return []Request{}, err
	}
	older := slices.DeleteFunc(pending, func(r store.Record) bool { return r.Num >= recent[0].Num })
	var requests []Request
	for _, record := range append(older, recent...) {
		request, err := Decode[Request](record)
		if err != nil {
			return nil, err
		}
		requests = append(requests, request)
	}
	return requests, nil
}
