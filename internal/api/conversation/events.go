package conversation

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/server"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// event is one kind of frame, and as a set of bits several.
type event uint16

const (
	sessionSync event = 1 << iota
	messageUpdate
	statusChange
	agentError
	richMessageUpdate
	requestUpdate
	timelineEvent
	queueUpdate
	taskUpdate
	itemUpdate
	itemDelta
	heartbeat
)

type eventType struct {
	event   event
	name    string
	payload any
	// sequenced is the kind of record whose changes give the event its seq, if it has one.
	sequenced store.Kind
}

var eventTypes = []eventType{
	{sessionSync, "session_sync", SessionSync{}, 0},
	{messageUpdate, "message_update", MessageUpdate{}, store.KindMessage},
	{statusChange, "status_change", Status{}, 0},
	{agentError, "agent_error", session.Notice{}, 0},
	{richMessageUpdate, "rich_message_update", RichMessageUpdate{}, store.KindItem},
	{requestUpdate, "request_update", RequestUpdate{}, store.KindRequest},
	{timelineEvent, "timeline_event", TimelineEvent{}, 0},
	{queueUpdate, "queue_update", QueueUpdate{}, store.KindQueue},
	{taskUpdate, "task_update", TaskUpdate{}, store.KindTask},
	{itemUpdate, "item_update", ItemUpdate{}, store.KindItem},
	{itemDelta, "item_delta", ItemDelta{}, store.KindItem},
	{heartbeat, "heartbeat", Heartbeat{}, 0},
}

// The forms of the stream.
const (
	// strictEvents are all that coder/agentapi-sdk-go survives.
	strictEvents = messageUpdate | statusChange
	commonEvents = statusChange | agentError | requestUpdate | heartbeat
	plainEvents  = commonEvents | messageUpdate | richMessageUpdate | timelineEvent
	syncEvents   = commonEvents | messageUpdate | richMessageUpdate | queueUpdate | taskUpdate
	deltaEvents  = commonEvents | itemUpdate | itemDelta | queueUpdate | taskUpdate
)

// SessionSync opens a stream with sync, and follows each clear.
type SessionSync struct {
	Epoch   string `json:"epoch"`
	Full    bool   `json:"full" doc:"Drop what you hold, your cursor too: everything follows."`
	Seq     int64  `json:"seq" doc:"The cursor at the end of the replay."`
	Earlier bool   `json:"earlier,omitempty" doc:"tail left earlier tasks out of a full replay. GET /transcript has them."`
}

// Sequenced is the place of an update in the session's history.
type Sequenced struct {
	Seq int64 `json:"seq"`
}

// MessageUpdate is a whole message.
type MessageUpdate struct {
	ID      int64        `json:"id"`
	Role    session.Role `json:"role" enum:"user,agent"`
	Message string       `json:"message"`
	Time    time.Time    `json:"time"`
	Sequenced
}

// RichMessageUpdate is a whole rich message.
type RichMessageUpdate struct {
	RichMessage
	Sequenced
}

// RequestUpdate is a request that opened or closed.
type RequestUpdate struct {
	session.Request
	Sequenced
}

// TaskUpdate is a task that started or changed.
type TaskUpdate struct {
	Task
	Sequenced
}

// QueueUpdate is the whole queue.
type QueueUpdate struct {
	Queue []session.Queued `json:"queue"`
	Sequenced
}

// ItemUpdate opens, changes or closes an item.
type ItemUpdate struct {
	ID   int64  `json:"id"`
	Step string `json:"step" doc:"The message_id of its rich message."`
	session.Item
	Text   string `json:"text"`
	Append bool   `json:"append,omitempty" doc:"text continues the item's text instead of replacing it."`
	Done   bool   `json:"done,omitempty"`
	Sequenced
}

// ItemDelta continues an item's text.
type ItemDelta struct {
	ID   int64  `json:"id"`
	Text string `json:"text"`
	Sequenced
}

// Heartbeat shows that a quiet stream is alive.
type Heartbeat struct {
	Time time.Time `json:"time"`
}

type eventsInput struct {
	Sync        bool     `query:"sync" doc:"Number the events, add tasks and the queue, and resume from since."`
	Delta       bool     `query:"delta" doc:"As sync, with items and their appended text in place of whole messages."`
	Tail        int      `query:"tail" minimum:"1" maximum:"1000" doc:"With delta: replay only this many of the latest tasks."`
	Since       string   `query:"since" pattern:"^[0-9]{1,18}$" patternDescription:"a cursor" doc:"The id of the last event received."`
	Epoch       string   `query:"epoch" doc:"The epoch that since counts in."`
	Events      []string `query:"events" doc:"Send only these events, separated by commas."`
	Only        string   `query:"only" enum:"summary" doc:"Send only summary_update and heartbeat, whatever else is asked."`
	LastEventID string   `header:"Last-Event-ID" doc:"Stands in for since."`
	Accept      string   `header:"Accept" doc:"Without it a plain stream has only message_update and status_change."`
}

func (in *eventsInput) wanted() (event, error) {
	var wanted event
	for _, name := range in.Events {
		i := slices.IndexFunc(eventTypes, func(t eventType) bool { return t.name == name })
		if i < 0 {
			return 0, huma.Error422UnprocessableEntity("validation failed",
				&huma.ErrorDetail{Location: "query.events", Value: name, Message: fmt.Sprintf("no event is named %q", name)})
		}
		wanted |= eventTypes[i].event
	}
	switch {
	case wanted&itemDelta != 0:
		wanted |= itemUpdate
	case wanted != 0:
	case in.Delta:
		wanted = deltaEvents
	case in.Sync:
		wanted = syncEvents
	case in.Accept == "":
		wanted = strictEvents
	default:
		wanted = plainEvents
	}
	if in.Sync || in.Delta {
		wanted |= sessionSync
	}
	return wanted, nil
}

func (in *eventsInput) cursor() store.Cursor {
	since := in.Since
	if since == "" {
		since = in.LastEventID
	}
	seq, err := strconv.ParseInt(since, 10, 64)
	if err != nil || seq < 0 {
		return store.Cursor{}
	}
	return store.Cursor{Epoch: in.Epoch, Seq: seq}
}

func (r routes) events() {
	op := r.operation("GET /events", "streamEvents", "Follow the conversation as server-sent events")
	var frames []wire.Frame
	for _, t := range eventTypes {
		frames = append(frames, wire.Frame{Name: t.name, Data: t.payload})
	}
	op.Responses = wire.StreamResponses(r.api, append(frames, wire.Frame{Name: summaryUpdate, Data: Summary{}})...)
	serve(r, op, func(ctx context.Context, s *session.Session, in *eventsInput) (*huma.StreamResponse, error) {
		if in.Only != "" {
			return r.streamSummary(ctx, s), nil
		}
		if in.Tail != 0 && !in.Delta {
			return nil, huma.Error422UnprocessableEntity("validation failed",
				&huma.ErrorDetail{Location: "query.tail", Value: in.Tail, Message: "tail needs delta=1"})
		}
		wanted, err := in.wanted()
		return wire.Stream(func(out *server.Stream) error {
			ctx, release := wire.OutlastShutdown(ctx, s.Log())
			defer release()
			st := &stream{view: view{Deps: r.Deps, session: s, wanted: wanted}, out: out, tail: in.Tail}
			return st.run(ctx, in.cursor())
		}), err
	})
}
