package session

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

const retryDelay = time.Second

// commits decides when changes go to disk, and holds what must wait for that.
type commits struct {
	// stateDirty marks a change of state that no record shows.
	stateDirty bool
	saveTimer  timer
	saveErr    error
	answers    []func()
	// onceSaved hands prompts to the agent. They wait for the disk, so that no restart can find
	// a message still queued that the agent already had.
	onceSaved []func()
}

// settle ends a batch of inputs. Only now does the next message leave the queue, so that an exit,
// a shutdown or a failing disk in the same batch cannot use it up.
func (s *Session) settle() {
	for {
		if s.returnLoan(); s.gate != nil {
			s.apply(s.schedule)
		}
		if s.flush(); s.saveErr != nil || !s.due() {
			break
		}
		s.apply(s.dispatch)
	}
	if s.status.Lifecycle == Parked {
		s.trim()
	}
	runAll(&s.answers)
	// Last, because Go runs the goroutine that was woken last first, and the agent is the one to hurry.
	if s.saveErr == nil {
		runAll(&s.onceSaved)
	}
}

func (s *Session) flush() {
	if s.saveErr == nil && (s.w.NeedsCommit() || s.stateDirty) {
		s.commit()
	} else {
		s.w.Publish()
	}
}

// change is do for a command that is of use only if a crash cannot undo it.
func (s *Session) change(ctx context.Context, command func() error) error {
	var unsaved error
	err := s.do(ctx, func() error {
		if s.saveErr != nil {
			return storageError(s.saveErr)
		}
		s.answers = append(s.answers, func() { unsaved = s.saveErr })
		return command()
	})
	if err == nil && unsaved != nil {
		return refuse(ErrStorage, "the change is made but not stored, so a restart may undo it: %v", unsaved)
	}
	return err
}

// textUnsaved has the session try for itself, and so learn what is wrong with the store.
func (s *Session) textUnsaved() { s.post(func() { s.stateDirty = true }) }

func (s *Session) commit() {
	s.stateDirty = false
	s.committed(s.w.Commit(encode(s.state)))
}

// committed takes note of how a commit went, and after a failure tries until one works.
func (s *Session) committed(err error) {
	failing := s.saveErr != nil
	s.saveErr = err
	if s.summarise(); err == nil {
		if failing {
			slog.Info("the store can be written again", "session", s.id)
		}
		s.saveTimer.stop()
		return
	}
	if !failing {
		slog.Error("the store cannot be written, so new work waits", "session", s.id, "error", err)
		s.notify(agent.LevelError, fmt.Sprintf("The store cannot be written, so new work waits until it can: %v", s.saveErr))
		s.w.Publish()
	}
	s.saveTimer.set(s, retryDelay, s.commit)
}

func runAll(list *[]func()) {
	for i := 0; i < len(*list); i++ { // the list may grow meanwhile
		(*list)[i]()
	}
	*list = nil
}
