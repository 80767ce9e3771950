package session

import (
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// An Observer hears of what happens in any session, on that session's goroutine: it must not wait,
// call the session, or keep the event. The letters that it returns are committed with the change.
// It hears nothing of a history that is adopted.
type Observer func(Event) []store.Letter

// Observe gives a manager its observers, before it loads any session.
type Observe func(*Manager) ([]Observer, error)

// Event is something that has just happened.
type Event struct {
	// SessionID is empty for the Loaded of a host.
	SessionID string
	Spec
	Title string
	// What is a Notice, or one of the types below.
	What any
}

// Loaded comes once, after the ends of whatever a crash left open and before any agent starts.
type Loaded struct{ Sessions []*Summary }

// TaskStarted is a new task, whose message was accepted Waited ago.
type TaskStarted struct {
	ID     int64
	Key    string
	Task   Task
	Waited time.Duration
}

// TaskEnded follows every TaskStarted, even if a clear or a crash comes between.
type TaskEnded struct {
	ID   int64
	Key  string
	Task Task
	// Calls are the model calls that the agent reported as it worked.
	Calls []agent.Call
	// Reply reads the agent's last message.
	Reply func() string
}

// TaskDropped is the end of a message that left the queue without becoming a task of the conversation.
type TaskDropped struct {
	Key string
	// Task has no StartedAt.
	Task Task
}

// RequestChanged is a request that has opened or closed. Number counts a session's from 1.
type RequestChanged struct {
	Number  int64
	Request Request
}

// MessageFinished is a message of the user's, or one that the agent has ended or the user's has
// followed. The agent's comes again if it grows after that.
type MessageFinished struct {
	ID int64
	Message
	Text string
}

// ToolReturned is a tool call with its result.
type ToolReturned struct {
	Call, Result Item
	Text         string
}

// ModelCalled is a model call that the agent has reported.
type ModelCalled struct{ Call agent.Call }

// BusyChanged is a change of Status.Busy.
type BusyChanged struct{ Busy bool }

// LoginChanged says that a login is needed, or with Over that the agent runs again.
type LoginChanged struct {
	Login LoginRequired
	Over  bool
}

// LimitChanged is the start or the end of a stop for a usage limit.
type LimitChanged struct {
	Stop LimitStop
	Over bool
}

// AgentExited is an exit that nobody asked for. Reason may quote anything that the agent has seen.
type AgentExited struct{ Reason string }

// AgentNotStarted is a start that failed.
type AgentNotStarted struct{}

func (m *Manager) observe(observe Observe) (err error) {
	if observe != nil {
		m.observers, err = observe(m)
	}
	return err
}

func (m *Manager) tell(e Event, post func(store.Letter)) {
	for _, observer := range m.observers {
		for _, letter := range observer(e) {
			post(letter)
		}
	}
}

// told is what the observers last heard of the status. Unlike the status, it outlives a clear.
type told struct {
	known, busy bool
	login       *LoginRequired
	limit       *LimitStop
}

func (s *Session) tell(what any) {
	if !s.adopting {
		s.manager.tell(Event{SessionID: s.id, Spec: s.config.Spec, Title: s.state.Title, What: what}, s.w.Post)
	}
}

func (s *Session) tellStatus(status Status) {
	was := s.told
	s.told = told{known: true, busy: status.Busy, login: status.Login, limit: status.Limit}
	switch {
	case was.login == nil && status.Login != nil:
		s.tell(LoginChanged{Login: *status.Login})
	case was.login == nil || status.Login != nil:
	case s.up():
		s.tell(LoginChanged{Login: *was.login, Over: true})
	default:
		s.told.login = was.login // nothing shows yet that there is a login
	}
	if same := was.limit != nil && status.Limit != nil && was.limit.StoppedAt.Equal(status.Limit.StoppedAt); !same {
		if was.limit != nil {
			s.tell(LimitChanged{Stop: *was.limit, Over: true})
		}
		if status.Limit != nil {
			s.tell(LimitChanged{Stop: *status.Limit})
		}
	}
	switch {
	case s.closing && status.Busy:
		s.told.busy = was.busy // a session that closes reads as busy, though no work begins
	case was.known && was.busy != status.Busy:
		s.tell(BusyChanged{status.Busy})
	}
}

func (s *Session) tellTaskEnded(task *held[Task]) {
	ended := TaskEnded{ID: task.Num, Key: task.Key, Task: task.value, Reply: func() string {
		if task.value.ReplyID == nil {
			return ""
		}
		reply, _ := s.w.At(store.KindMessage, *task.value.ReplyID) // the end matters more than its reply
		return reply.Text
	}}
	if task.Key == s.billed {
		ended.Calls, s.billed, s.bill = s.bill, "", nil
	}
	s.tell(ended)
}

func (s *Session) tellModelCalled(item Item) {
	if item.Tokens == nil || s.adopting {
		return
	}
	call := item.call()
	if task := s.lastTask; task != nil && task.Open {
		if s.billed != task.Key {
			s.billed, s.bill = task.Key, nil
		}
		s.bill = append(s.bill, call)
	}
	s.tell(ModelCalled{call})
}

func (s *Session) tellExit(r *run) {
	if r.exit != nil && !s.closing {
		s.tell(AgentExited{r.exit.Reason})
	}
}
