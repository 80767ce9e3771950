package sessions

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/server"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

func (r routes) events() {
	var frames []wire.Frame
	for _, name := range []string{
		agentStarted, assistantDelta, assistantMessage, toolStarted, toolCompleted, permissionRequested, todoList,
		agentCompleted, agentCancelled, agentError,
	} {
		frames = append(frames, wire.Frame{Name: name, Data: AgentEvent{}})
	}
	op := r.op("GET S/events", "streamSessionEvents", "Follow a session's turns from now on, as server-sent events")
	op.Responses = wire.StreamResponses(r.api, frames...)
	serve(r, op, func(c call, _ none) (*huma.StreamResponse, error) {
		return wire.Stream(func(out *server.Stream) error { return follow(c.Context(), c.session, out) }), nil
	})
}

func follow(ctx context.Context, s *session.Session, out *server.Stream) error {
	log := s.Log()
	ctx, release := wire.OutlastShutdown(ctx, log)
	defer release()
	f := newFollower(s)
	for {
		if err := wire.WaitQuietly(ctx, out, log.Changed(f.cursor), log.Closed()); err != nil {
			return err
		}
		if head, _ := log.Head(); head == f.cursor {
			return nil // the log is closed
		}
		events, err := f.advance()
		if err != nil {
			return err
		}
		if slices.ContainsFunc(events, changesStatus) {
			s.Settled() // so that a client that then gets the session sees the change
		}
		for _, event := range events {
			out.Event(0, event.Type, event)
		}
	}
}

func changesStatus(e AgentEvent) bool {
	return slices.Contains([]string{agentStarted, permissionRequested, agentCompleted, agentCancelled, agentError}, e.Type)
}

// A follower turns the changes of a session's log into events, however far behind it reads them.
type follower struct {
	session *session.Session
	cursor  store.Cursor
	status  session.Status
	// inPast is set until a new epoch's first status. What comes before that is an earlier
	// conversation being resumed, and is not happening now.
	inPast bool
	// turns have started and not been reported as over. Only the first is being shown: the others
	// are messages that were cancelled or lost during it.
	turns []turn
	// sent is how much the client has of each open text, and inputs are those of Codex's open calls.
	sent      map[int64]sentText
	inputs    map[string]json.RawMessage
	lastError string
	events    []AgentEvent
}

type turn struct {
	// key is empty for a turn that the agent began by itself.
	key string
	end *AgentEvent
}

type sentText struct {
	length   int
	rewrites int64
}

func newFollower(s *session.Session) *follower {
	summary, head := s.Settled()
	f := &follower{session: s, cursor: head, status: summary.Status, sent: map[int64]sentText{}, inputs: map[string]json.RawMessage{}}
	if summary.LastTaskKey != "" && summary.LastTask.Outcome == "" {
		f.turns = append(f.turns, turn{key: summary.LastTaskKey})
	}
	if summary.Status.Unprompted {
		f.turns = append(f.turns, turn{})
	}
	return f
}

// advance returns the events of the next page of changes.
func (f *follower) advance() ([]AgentEvent, error) {
	log := f.session.Log()
	changes, to, err := log.Changes(f.cursor)
	if errors.Is(err, store.ErrNewEpoch) {
		for len(f.turns) > 0 {
			f.end(endOfTurn(f.turns[0].key, session.Cancelled, ""))
		}
		head, _ := log.Head()
		to.Epoch, f.status, f.inPast, err = head.Epoch, session.Status{}, true, nil
		clear(f.sent)
	}
	for i := 0; i < len(changes) && err == nil; i++ {
		// A record whose latest change lies past this page comes again, and is over only then.
		record := changes[i].Record
		record.Open = record.Open || record.Seq > to.Seq
		err = f.take(record, record.Born > f.cursor.Seq)
	}
	events := f.events
	f.cursor, f.events = to, nil
	return events, err
}

func (f *follower) emit(event AgentEvent) {
	event.SessionID = f.session.ID()
	f.events = append(f.events, event)
}

func (f *follower) take(record store.Record, isNew bool) error {
	if f.inPast = f.inPast && record.Kind != store.KindStatus; f.inPast {
		return nil
	}
	switch record.Kind {
	case store.KindItem:
		item, err := session.Decode[session.Item](record)
		f.takeItem(record, item, isNew)
		return err
	case store.KindTask:
		task, err := session.Decode[session.Task](record)
		if !record.Open {
			f.end(endOfTurn(record.Key, task.Outcome, failureOf(task)))
		}
		return err
	case store.KindRequest:
		request, err := session.Decode[session.Request](record)
		if isNew {
			f.emit(AgentEvent{Type: permissionRequested, Permission: renderPermission(f.session.ID(), request.Request)})
		}
		return err
	case store.KindNotice:
		notice, err := session.Decode[session.Notice](record)
		if notice.Level == agent.LevelError {
			f.lastError = notice.Message
		}
		return err
	case store.KindStatus:
		status, err := session.Decode[session.Status](record)
		f.takeStatus(status)
		return err
	default:
		return nil
	}
}

func (f *follower) takeStatus(status session.Status) {
	before := f.status
	f.status = status
	if before.Unprompted && !status.Unprompted {
		outcome := status.UnpromptedOutcome
		if outcome == "" {
			outcome = session.Interrupted
		}
		f.end(endOfTurn("", outcome, f.lastError))
	} else if status.Unprompted && !before.Unprompted {
		f.lastError = ""
		f.start("")
	}
	if before.StartFailure == "" && status.StartFailure != "" {
		f.emit(AgentEvent{Type: agentError, Message: startFailure(status), Retrying: true})
	}
}

func (f *follower) start(key string) {
	if f.turns = append(f.turns, turn{key: key}); len(f.turns) == 1 {
		f.emit(AgentEvent{Type: agentStarted, TaskKey: key})
	}
}

// end does nothing for a turn that has ended before, whose task can still change.
func (f *follower) end(event AgentEvent) {
	if i := slices.IndexFunc(f.turns, func(t turn) bool { return t.key == event.TaskKey && t.end == nil }); i >= 0 {
		f.turns[i].end = &event
	}
	for len(f.turns) > 0 && f.turns[0].end != nil {
		f.emit(*f.turns[0].end)
		clear(f.inputs)
		if f.turns = f.turns[1:]; len(f.turns) > 0 {
			f.emit(AgentEvent{Type: agentStarted, TaskKey: f.turns[0].key})
		}
	}
}

func (f *follower) takeItem(record store.Record, item session.Item, isNew bool) {
	if item.FromUser {
		if *item.MessageID == *item.TaskID { // or else it is a steer
			f.start(record.Key)
		}
		return
	}
	runtime := f.session.Spec().Agent
	var result *session.Item
	switch item.Kind {
	case agent.ItemText:
		f.sendDelta(record)
	case agent.ItemToolCall:
		if runtime == codex {
			f.inputs[item.ToolUseID] = item.ToolInput
		}
		if !isNew {
			return
		}
	case agent.ItemToolResult:
		result = &item
	default:
	}
	event := itemEvent(runtime, record, item)
	if runtime == codex && event.Tool != "" {
		if event = codexEvent(event, f.inputs[item.ToolUseID], result); result != nil {
			delete(f.inputs, item.ToolUseID)
		}
	}
	if event.Type != "" {
		f.emit(event)
	}
}

// sendDelta sends nothing for text that the agent has rewritten. The whole message has it.
func (f *follower) sendDelta(record store.Record) {
	had, known := f.sent[record.Num]
	if (!known || had.rewrites == record.Rewrites) && len(record.Text) > had.length {
		f.emit(AgentEvent{Type: assistantDelta, Text: record.Text[had.length:]})
	}
	if f.sent[record.Num] = (sentText{len(record.Text), record.Rewrites}); !record.Open {
		delete(f.sent, record.Num)
	}
}
