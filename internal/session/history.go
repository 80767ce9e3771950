package session

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// History is a conversation that took place elsewhere.
type History struct {
	Moments []agent.Moment
	// InitialPrompt is the one that it was to begin with.
	InitialPrompt     string
	InitialPromptSent bool
}

// fork is a copy of the agent's conversation that is still to be made. Its JSON is file format.
type fork struct {
	From string `json:"from"`
	agent.Fork
}

// adopt makes a history the start of an empty conversation.
func (s *Session) adopt(history History) {
	s.adopting = true
	defer func() { s.adopting = false }()
	var task *held[Task]
	end := func(outcome Outcome, reason string) {
		s.closeItems()
		if task != nil && task.Open {
			s.closeTask(task, outcome, reason)
		}
	}
	for _, m := range history.Moments {
		s.past = cmp.Or(storable(m.Time), s.past)
		switch e := m.Event.(type) {
		case agent.Titled:
			s.state.Title = e.Title
		case agent.Item:
			s.putItem(e)
		case agent.Prompted:
			key := uuid.NewString()
			if e.Steer && task != nil && task.Open {
				task.value.Steered = append(task.value.Steered, s.addPrompt(key, e.Text, task.Num))
				continue
			}
			end(Interrupted, "")
			record := store.Record{Kind: store.KindReceipt, Num: s.next(store.KindReceipt), Key: key, Text: e.Text}
			task = s.openTask(add(s.w, record, receipt{Time: s.now()}))
			s.lastTask, s.latestTask, s.state.Prompted = task, task, true
		case agent.TurnEnded:
			if task != nil {
				task.value.Bookmark = e.Bookmark
			}
			end(outcomeOf(e))
		}
	}
	end(Interrupted, "")
	s.past, s.lastTask, s.modelAnswered, s.restored = time.Time{}, nil, false, s.state.Prompted
	if history.InitialPromptSent {
		s.state.InitialPrompt, s.restored = digestOf(history.InitialPrompt), true
	} else if s.config.InitialPrompt == "" {
		s.config.InitialPrompt = strings.TrimSpace(history.InitialPrompt)
	}
}

// now is the time of the moment being adopted, or else the present.
func (s *Session) now() time.Time {
	if s.past.IsZero() {
		return now()
	}
	return s.past
}

func storable(t time.Time) time.Time {
	if t = t.UTC(); t.Year() < 1970 || t.Year() > 9999 {
		return time.Time{}
	}
	return t
}

func digestOf(text string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.TrimSpace(text))))
}

// Resume replaces the conversation with one from the agent's archive, or with a copy of it.
// The session's own, while another process holds it, is reclaimed instead.
func (s *Session) Resume(ctx context.Context, id string, asCopy bool) error {
	if status := s.Summary().Status; status.HeldElsewhere && status.AgentSessionID == id {
		return s.await(ctx, func(reply func(error)) { s.reclaim(id, asCopy, reply) })
	}
	if s.config.Archive == nil {
		return s.cannot("open its earlier conversations")
	}
	moments, err := collect(s.config.Archive.Transcript(ctx, s.config.Dir, id, ""))
	if errors.Is(err, agent.ErrSessionGone) {
		return refuse(ErrNotFound, "the agent has no conversation %q in this directory", id)
	} else if err != nil {
		return err
	}
	return s.await(ctx, func(reply func(error)) {
		other := s.manager.find(func(other *Summary) bool { return other.ID != s.id && other.Status.AgentSessionID == id })
		switch {
		case !s.capabilities.Resume:
			reply(s.cannot("open its earlier conversations"))
		case asCopy && !s.capabilities.Fork:
			reply(s.cannot("copy a conversation"))
		case s.working() || s.restarting || s.gate != nil && len(s.queue) > 0:
			reply(refuse(ErrConflict, "the agent is working or restarting; try again when it is idle"))
		case other != nil && !asCopy:
			reply(refuse(ErrConflict, "the session %s has this conversation open; use that one, or a copy", other.ID))
		default:
			s.replace(id, asCopy, moments, reply)
		}
	})
}

func (s *Session) replace(id string, asCopy bool, moments []agent.Moment, reply func(error)) {
	own := id == s.state.AgentSessionID && !s.state.Borrowed
	if err := s.wipe(); err != nil {
		reply(err)
		return
	}
	s.forgetAgent()
	s.adopt(History{Moments: moments})
	s.state.HasContext = true
	if asCopy {
		s.state.Fork = &fork{From: id, Fork: agent.Fork{After: s.latestTask.value.Bookmark}}
	} else {
		s.state.AgentSessionID, s.state.Resumable, s.state.Borrowed = id, true, !own
	}
	s.restart(func(err error) {
		if err != nil {
			err = refuse(ErrConflict, "the conversation is loaded, but the agent has not opened it and keeps trying: %v", err)
		}
		reply(err)
	})
}

// reclaim tries again at once to open a conversation that another process holds, or goes on in a
// copy of it. The messages and the queue stay.
func (s *Session) reclaim(id string, asCopy bool, reply func(error)) {
	switch {
	case !s.heldElsewhere || s.state.AgentSessionID != id || s.restarting:
		reply(refuse(ErrConflict, "the agent has started or is restarting; look at its status again"))
		return
	case asCopy && !s.capabilities.Fork:
		reply(s.cannot("copy a conversation"))
		return
	case asCopy:
		// It ends where our messages do, whatever the other process has added.
		_, at, _ := s.forkPoint("") // with no bookmark, all is copied
		s.state.Fork, s.stateDirty = &fork{From: id, Fork: at}, true
		s.state.AgentSessionID, s.state.Resumable, s.state.Borrowed, s.heldElsewhere = "", false, false, false
		if s.run != nil {
			s.run.muted = true
		}
	}
	s.restart(func(err error) {
		if err != nil {
			err = refuse(ErrConflict, "the agent did not start: %v", err)
		}
		reply(err)
	})
}

func collect[T any](all iter.Seq2[T, error]) (values []T, _ error) {
	for value, err := range all {
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}

// TaskOfStep finds the task that a prompt or a model call is part of.
func (s *Session) TaskOfStep(step string) (store.Record, error) {
	missing := refuse(ErrNotFound, "no message of a task has the id %q", step)
	items, err := s.log.Named(store.KindItem, step)
	if len(items) == 0 {
		return store.Record{}, cmp.Or(err, missing)
	}
	item, err := Decode[Item](items[0])
	if item.TaskID == nil {
		return store.Record{}, cmp.Or(err, missing)
	}
	task, found, err := s.log.At(store.KindTask, *item.TaskID)
	if !found {
		return task, cmp.Or(err, missing)
	}
	return task, nil
}

// retell gives the conversation as far as the end of a task, without its usage.
func (s *Session) retell(lastTask int64) ([]agent.Moment, error) {
	var moments []agent.Moment
	var ending *agent.Moment
	head, _ := s.log.Head()
	for record, err := range s.log.Scan(store.Query{Kind: store.KindItem, At: head}) {
		var item Item
		if err == nil {
			item, err = Decode[Item](record)
		}
		if err != nil {
			return nil, err
		}
		if item.TaskID != nil && *item.TaskID > lastTask {
			break
		}
		var event agent.Event = s.itemEvent(record, item)
		if item.FromUser {
			steer := *item.MessageID != *item.TaskID
			if event = (agent.Prompted{Text: record.Text, Steer: steer}); !steer {
				if ending != nil {
					moments = append(moments, *ending)
				}
				if ending, err = s.endingOf(*item.TaskID); err != nil {
					return nil, err
				}
			}
		}
		if item.Kind != agent.ItemUsage {
			moments = append(moments, agent.Moment{Time: item.Time, Event: event})
		}
	}
	if ending != nil {
		moments = append(moments, *ending)
	}
	return moments, nil
}

func (s *Session) itemEvent(record store.Record, item Item) agent.Item {
	e := agent.Item{
		ID: fmt.Sprint(record.Num), Kind: item.Kind, Step: record.Key, Text: record.Text, Done: true, Truncated: item.Truncated,
		ToolUseID: item.ToolUseID, ToolName: item.ToolName, ToolInput: item.ToolInput, IsError: item.Status == ToolFailed,
		ExitCode: item.ExitCode,
	}
	for _, image := range item.Images {
		checksum, name, _ := strings.Cut(strings.TrimPrefix(image.URL, uploadsPath), "/")
		if data, err := s.uploads.Read(checksum, name); err == nil {
			e.Images = append(e.Images, agent.Image{MediaType: image.MediaType, Data: data})
		}
	}
	return e
}

// endingOf is nil for a task that was cut short.
func (s *Session) endingOf(taskID int64) (*agent.Moment, error) {
	record, _, err := s.log.At(store.KindTask, taskID)
	if err != nil {
		return nil, err
	}
	task, err := Decode[Task](record)
	if err != nil || task.Outcome == Interrupted {
		return nil, err
	}
	end := agent.TurnEnded{Cancelled: task.Outcome == Cancelled, Bookmark: task.Bookmark}
	if task.Outcome != Completed && !end.Cancelled {
		end.Failure = &agent.Failure{Kind: task.FailureKind, Message: strings.Join(task.Errors, "\n")}
	}
	return &agent.Moment{Time: task.EndedAt, Event: end}, nil
}
