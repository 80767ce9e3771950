package client

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"net/url"
	"strconv"
	"time"

	"github.com/agentapi/agentapi/internal/sse"
)

// The names of events. The server may add others.
const (
	// EventReset says that the conversation was cleared, or that the server crashed and may have
	// lost the last of its text. Drop what you hold: everything follows again.
	EventReset = "reset"
	// EventSynced follows the replay of the past, which comes kind by kind and not in order of time.
	EventSynced  = "synced"
	EventItem    = "item"
	EventTask    = "task_update"
	EventRequest = "request_update"
	EventNotice  = "agent_error"
	EventStatus  = "status_change"
	EventQueue   = "queue_update"
)

// Event is one change in a session. The field that goes with its Name is set.
type Event struct {
	Name    string
	Item    *Item
	Task    *TaskState
	Request *RequestState
	Notice  *Notice
	// Data is the server's JSON, with the fields that the types here leave out.
	Data json.RawMessage
}

// Item is a prompt or a piece of an agent's work, as it stands.
type Item struct {
	ID int64 `json:"id"`
	// Kind is text, thinking, tool_call, tool_result, system or usage.
	Kind     string `json:"kind"`
	FromUser bool   `json:"from_user"`
	// TaskID is the ID of its TaskState, if it is part of a task.
	TaskID *int64 `json:"task_id"`
	// Text is all of it so far, and Added the end of that which no earlier event had.
	Text  string `json:"text"`
	Added string `json:"-"`
	// Rewritten says that the agent has replaced the earlier text. Added is then all of Text.
	Rewritten bool            `json:"-"`
	Done      bool            `json:"done"`
	ToolUseID string          `json:"tool_use_id"`
	ToolName  string          `json:"tool_name"`
	ToolInput json.RawMessage `json:"tool_input"`
	// Status is running, completed or failed, for a tool.
	Status string    `json:"status"`
	Time   time.Time `json:"time"`
}

// TaskState is a task that has started or ended. Client.Task has its result.
type TaskState struct {
	ID  int64  `json:"id"`
	Key string `json:"task_key"`
	// Outcome is empty while it runs.
	Outcome Outcome `json:"outcome"`
}

// RequestState is a request that has opened or closed.
type RequestState struct {
	Request
	TaskID *int64 `json:"task_id"`
	// Status is pending, resolved, withdrawn or expired.
	Status   string  `json:"status"`
	Response *Answer `json:"response"`
}

// Notice is a warning or an error of the agent's.
type Notice struct {
	Message string    `json:"message"`
	Level   string    `json:"level"`
	Time    time.Time `json:"time"`
}

// maxSilence is three of the server's heartbeats.
const maxSilence = 45 * time.Second

// Events replays the latest tail tasks of a session, or with 0 all, and then follows it. An empty
// ID stands for the session of a server that has just one. If the connection breaks, it goes on
// from where it was, and repeats nothing. It ends only with an error, such as that of ctx.
func (c *Client) Events(ctx context.Context, sessionID string, tail int) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		f := follower{client: c, path: sessionPath(sessionID) + "/events?", tail: tail}
		for {
			err := f.connect(ctx, func(e Event) bool { return yield(e, nil) })
			if err == nil {
				return
			}
			if err := f.down.endure(ctx, c.RetryFor, err); err != nil {
				yield(Event{}, err)
				return
			}
		}
	}
}

// A follower is what one iteration of Events keeps from one connection to the next.
type follower struct {
	client        *Client
	path          string
	tail          int
	epoch, cursor string
	synced        bool
	seen          ledger
	down          outage
}

// connect returns nil once yield has had enough.
func (f *follower) connect(ctx context.Context, yield func(Event) bool) error {
	query := url.Values{"delta": {"1"}}
	if f.cursor != "" {
		query.Set("epoch", f.epoch)
		query.Set("since", f.cursor)
	} else if f.tail != 0 && !f.synced { // later on a window would skip tasks
		query.Set("tail", strconv.Itoa(f.tail))
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	silence := time.AfterFunc(maxSilence, hangUp)
	defer silence.Stop()
	body, err := f.client.Open(ctx, f.path+query.Encode())
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	for frame, err := range sse.Frames(watched{body, silence}) {
		if errors.Is(err, bufio.ErrTooLong) {
			return f.client.foreign(err)
		} else if err != nil {
			return err
		}
		events, err := f.take(frame)
		if err != nil {
			return f.client.foreign(err)
		}
		for _, e := range events {
			if !yield(e) {
				return nil
			}
		}
	}
	return io.ErrUnexpectedEOF
}

func (f *follower) take(frame sse.Frame) (events []Event, err error) {
	replayed := frame.ID != "" // of a replay, only the last frame has one
	switch frame.Name {
	case "heartbeat":
	case "session_sync":
		var sync struct {
			Epoch string
			Full  bool
			Seq   int64
		}
		err = json.Unmarshal(frame.Data, &sync)
		if f.epoch != sync.Epoch {
			if f.epoch != "" {
				events = append(events, Event{Name: EventReset})
			}
			f.epoch, f.synced, f.seen = sync.Epoch, false, ledger{}
		}
		if f.down = (outage{}); sync.Full {
			f.cursor = ""
		}
		replayed = replayed || sync.Seq == 0 // an empty conversation has no ids
	default:
		var e *Event
		if e, err = f.seen.news(frame); e != nil {
			events = append(events, *e)
		}
	}
	f.cursor = cmp.Or(frame.ID, f.cursor)
	if replayed && !f.synced {
		f.synced, events = true, append(events, Event{Name: EventSynced})
	}
	return events, err
}

// watched runs a timer only during a Read, since a slow consumer is not a silent server.
type watched struct {
	io.Reader
	silence *time.Timer
}

func (w watched) Read(p []byte) (int, error) {
	w.silence.Reset(maxSilence)
	defer w.silence.Stop()
	return w.Reader.Read(p)
}
