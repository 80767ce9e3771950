package session

import (
	"reflect"

	"github.com/agentapi/agentapi/internal/store"
)

// Status is how the session stands, and the position in the log where it stands so.
func (s *Session) Status() (Status, store.Cursor, error) {
	head, record := s.log.Head()
	status, err := Decode[Status](record)
	return status, head, err
}

func (s *Session) recordStatus() {
	status := Status{
		Lifecycle:      s.lifecycle(),
		Turn:           s.state.Turn,
		Title:          s.state.Title,
		AgentSessionID: s.state.AgentSessionID,
		Capabilities:   s.capabilities,
		Settings:       s.settings,
		Usage:          s.usage,
		Limit:          s.state.Limit,
		Login:          s.login,
		Dialog:         s.dialog(),
	}
	status.Wait, status.StartFailure, status.HeldElsewhere = s.wait, s.lastFailure, s.heldElsewhere
	status.Unprompted, status.UnpromptedOutcome = s.turn != nil && s.turn.task == nil, s.unpromptedOutcome
	if status.Lifecycle == Parked {
		status.Settings = s.settings.With(s.launchSettings())
	}
	for _, r := range s.requests {
		if !r.answering {
			status.PendingRequests++
		}
	}
	switch status.Lifecycle {
	case Starting, Restarting:
		status.Busy = true
	case Running:
		status.Busy = status.PendingRequests == 0
	case StartFailed, Exited:
		// A client that waits for its queued message must not take this for the end of a turn.
		status.Busy = len(s.queue) > 0 || s.closing
	case Ready, Parked:
	}
	if !reflect.DeepEqual(status, s.status) {
		s.status = status
		add(s.w, store.Record{Kind: store.KindStatus, Num: s.next(store.KindStatus)}, status)
		s.tellStatus(status)
	}
}

func (s *Session) lifecycle() Lifecycle {
	switch {
	case s.gate != nil && !s.up() && !s.working() && s.wantsNoAgent():
		return Parked
	case s.closing:
		return Exited
	case s.downAs == Parked && !s.up():
		return Starting
	case !s.up():
		return s.downAs
	case s.working() || s.hasNext():
		return Running
	case s.run.unready && s.dialog() == "":
		return s.downAs
	}
	return Ready
}

func (s *Session) working() bool {
	return s.turn != nil || s.steering > 0 || s.compacting || s.occupied > 0
}

// wantsNoAgent says of a hosted session whose agent is down that this is as it should be.
func (s *Session) wantsNoAgent() bool {
	leftAlone := s.run == nil && s.downAs != StartFailed || s.downAs == Parked
	return leftAlone && len(s.onStarted) == 0 && (len(s.queue) == 0 || s.state.Limit != nil || s.loginExpired)
}
