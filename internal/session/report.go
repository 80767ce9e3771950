package session

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// Report is how an accepted message stands.
type Report struct {
	Session *Session
	Key     string
	Progress
	// Request is the first that waits for a person's answer.
	Request *agent.Request
}

// Progress is how far an accepted message has come.
type Progress struct {
	AcceptedAt time.Time
	Queued     bool
	// Task has a Prompt while the message is queued, and an Outcome if it was taken out of the queue.
	Task Task
	// Record is that of the task that the message started or joined, if it did.
	Record *store.Record

	denies bool
}

func noSuchTask(key string) error {
	return refuse(ErrNotFound, "no task has the key %.100q, or it was cleared", key)
}

// Find follows a task key.
func (s *Session) Find(key string) (Progress, error) {
	found, err := s.log.Named(store.KindReceipt, key)
	if len(found) == 0 {
		return Progress{}, cmp.Or(err, noSuchTask(key))
	}
	r, err := Decode[receipt](found[0])
	p := Progress{AcceptedAt: r.Time, Queued: found[0].Open, denies: r.Terms != nil && r.Terms.Deny}
	switch {
	case err != nil || p.Queued:
		p.Task.Prompt = StartOf(found[0].Text)
	case r.Removed:
		p.Task = r.removedTask()
	default:
		if found, err = s.log.Named(store.KindTask, cmp.Or(r.JoinedTask, key)); len(found) == 0 {
			return Progress{}, cmp.Or(err, noSuchTask(key))
		}
		p.Record = &found[0]
		p.Task, err = Decode[Task](found[0])
	}
	return p, err
}

// report gives the request with the ID past only if there is no other.
func (s *Session) report(key, past string) (Report, error) {
	progress, err := s.Find(key)
	report := Report{Session: s, Key: key, Progress: progress}
	if err != nil || progress.Task.Outcome != "" || progress.denies {
		return report, err
	}
	pending, err := s.log.Unfinished(store.KindRequest)
	for _, record := range pending {
		request, err := Decode[Request](record)
		if err != nil {
			return report, err
		}
		// A dialog that is no task's holds up those in the queue.
		ours := request.TaskID == nil && request.Screen != "" || request.TaskID != nil && progress.Record != nil && *request.TaskID == progress.Record.Num
		if ours && (report.Request == nil || report.Request.ID == past) {
			report.Request = &request.Request
		}
	}
	return report, err
}

// Reply is the agent's last message of the task so far.
func (r Report) Reply() (string, error) {
	if r.Task.ReplyID == nil {
		return "", nil
	}
	message, _, err := r.Session.log.At(store.KindMessage, *r.Task.ReplyID)
	return message.Text, err
}

// Calls are the model calls that the agent has reported for the task, which are what a budget counts.
func (r Report) Calls() ([]agent.Call, error) {
	if r.Record == nil {
		return nil, nil
	}
	head, _ := r.Session.log.Head()
	next, _, err := r.Session.log.After(store.KindTask, r.Record.Num)
	if err != nil {
		return nil, err
	}
	return r.Session.storedCalls(Window{At: head, Born: store.Range{From: r.Record.Born, Before: next.Born}})
}

// TaskSession finds the session of a task that the caller may see.
func (m *Manager) TaskSession(ctx context.Context, key string) (*Session, error) {
	s, _, err := m.accepting(key)
	if s == nil || !access.From(ctx).Sees(s.id) {
		return nil, cmp.Or(err, noSuchTask(key))
	}
	return s, nil
}

// Await reports on a task once it has ended or has a request other than past, or else after
// patience or when the session closes.
func (s *Session) Await(ctx context.Context, key string, patience time.Duration, past string) (Report, error) {
	timeUp := time.NewTimer(patience)
	defer timeUp.Stop()
	for last := patience <= 0; ; {
		head, _ := s.log.Head()
		changed := s.Summary().Replaced()
		report, err := s.report(key, past)
		if err != nil || last || report.Task.Outcome != "" || report.Request != nil && report.Request.ID != past {
			return report.shownTo(ctx), err
		}
		if !report.Queued { // a long queue must not wake at each step of the task before it
			changed = s.log.Reshaped(head)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return Report{}, ctx.Err()
		case <-timeUp.C:
			last = true
		case <-s.log.Closed():
			last = true
		}
	}
}

// maxSkipped bounds the search for one page among messages that have been cleared.
const maxSkipped = 1000

// Reports lists the tasks that the caller may see, newest first: of one session or of all, and from
// before a key or from the end. next, if set, is the key to go on from.
func (m *Manager) Reports(ctx context.Context, sessionID, before string, limit int) (reports []Report, next string, err error) {
	if sessionID != "" || access.From(ctx).Session != "" {
		s, err := m.assignee(ctx, sessionID)
		if err != nil {
			return nil, "", err
		}
		sessionID = s.id
	}
	if before != "" {
		if _, err := m.TaskSession(ctx, before); err != nil {
			return nil, "", err
		}
	}
	accepted, err := m.db.AcceptedBefore(before, sessionID, limit+maxSkipped+1)
	for i, a := range accepted {
		if len(reports) == limit || i == limit+maxSkipped {
			return reports, accepted[i-1].Key, nil
		}
		var report Report
		s, err := m.Get(a.SessionID)
		if err == nil {
			report, err = s.report(a.Key, "")
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, "", err
		} else if err == nil && (report.Record == nil || report.Record.Key == a.Key) { // a steer is no task
			reports = append(reports, report)
		}
	}
	return reports, "", err
}
