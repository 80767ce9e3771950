package hub

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/agentapi/agentapi/internal/fleet"
)

// The subjects of the streams. What is stored under them is file format.
const (
	nodeSubject    = "state.node."    // NAME
	sessionSubject = "state.session." // ID
	taskSubject    = "state.task."    // KEY
	settingSubject = "state.setting." // NAME
	indexSubject   = "index."         // a session's ID; the data is the key of one of its tasks
	queueSubject   = "queue"
	auditSubject   = "audit"

	// taskChanged is no stream's. With a key it wakes whoever waits for that task.
	taskChanged = "changed."
)

// format is the version of all that. A hub refuses a later one.
const format = "1"

// maxQueue is how many tasks may wait for a node.
const maxQueue = 10_000

type streams struct {
	js                  jetstream.JetStream
	state, index, audit jetstream.Stream
	queue               jetstream.Consumer
	// orders holds those that are too large for the queue.
	orders jetstream.ObjectStore
}

// attemptTime is how long one call to JetStream may take. One that meets an election gets no answer.
const attemptTime = 5 * time.Second

func (h *Hub) openStreams(ctx context.Context, replicas int) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*attemptTime)
	defer cancel()
	open := func(config jetstream.StreamConfig) (stream jetstream.Stream) {
		if err != nil {
			return nil
		}
		config.Replicas, config.Metadata = replicas, map[string]string{"format": format}
		if stream, err = h.js.Stream(ctx, config.Name); errors.Is(err, jetstream.ErrStreamNotFound) {
			stream, err = h.js.CreateStream(ctx, config)
		}
		if err == nil && stream.CachedInfo().Config.Metadata["format"] != format {
			err = fmt.Errorf("the stream %s is another program's, or a newer hub's", config.Name)
		}
		return stream
	}
	// Not a key-value bucket, whose reads may come from a replica that is behind.
	h.state = open(jetstream.StreamConfig{Name: "STATE", Subjects: []string{"state.>"}, MaxMsgsPerSubject: 1})
	h.index = open(jetstream.StreamConfig{Name: "INDEX", Subjects: []string{indexSubject + "*"}})
	h.audit = open(jetstream.StreamConfig{Name: "AUDIT", Subjects: []string{auditSubject}, MaxMsgs: 100_000})
	queue := open(jetstream.StreamConfig{
		Name: "QUEUE", Subjects: []string{queueSubject}, Retention: jetstream.WorkQueuePolicy, MaxMsgs: maxQueue, Discard: jetstream.DiscardNew,
	})
	if err != nil {
		return err
	}
	if h.queue, err = queue.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{Durable: hubs, AckWait: holdTime, MaxAckPending: maxQueue}); err != nil {
		return err
	}
	if h.orders, err = h.js.ObjectStore(ctx, "ORDERS"); errors.Is(err, jetstream.ErrBucketNotFound) {
		h.orders, err = h.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: "ORDERS", Replicas: replicas})
	}
	return err
}

// persist repeats a call to JetStream for about as long as an election takes, unless it is refused
// for good. The call may have worked although it failed.
func persist(ctx context.Context, call func(context.Context) error) error {
	for began, wait := time.Now(), 50*time.Millisecond; ; wait = min(2*wait, time.Second) {
		attempt, cancel := context.WithTimeout(ctx, attemptTime)
		err := call(attempt)
		cancel()
		if err == nil || statusIn(err) != 0 {
			return err
		}
		if fleet.Pause(ctx, wait); ctx.Err() != nil || time.Since(began) > 3*attemptTime {
			return refuse(http.StatusServiceUnavailable, "the fleet's store cannot be reached or written: %v", err)
		}
	}
}

// load reads the value of a subject of the state, and its number. With none, both are zero.
func load[T any](ctx context.Context, h *Hub, subject string) (value T, seq uint64, err error) {
	err = persist(ctx, func(ctx context.Context) (err error) {
		value, seq, err = read[T](ctx, h, subject)
		return err
	})
	return value, seq, err
}

func read[T any](ctx context.Context, h *Hub, subject string) (value T, seq uint64, _ error) {
	m, err := h.state.GetLastMsgForSubject(ctx, subject)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return value, 0, nil
	} else if err != nil {
		return value, 0, err
	}
	h.apply(subject, m.Data, m.Sequence)
	return value, m.Sequence, json.Unmarshal(m.Data, &value)
}

// write replaces the value with the number seq, and fails if there is another by now.
func (h *Hub) write(ctx context.Context, subject string, value any, seq uint64) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	ack, err := h.js.Publish(ctx, subject, data, jetstream.WithExpectLastSequencePerSubject(seq))
	if err == nil {
		h.apply(subject, data, ack.Sequence)
	}
	return err
}

// overtaken says whether a write has failed because of another. A cluster has a second code for that.
func overtaken(err error) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && (refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant)
}

// change edits a value atomically, and returns it as it then is. edit says whether it has changed
// anything. It may be called again, even on its own result.
func change[T any](ctx context.Context, h *Hub, subject string, edit func(*T) (bool, error)) (value T, err error) {
	err = persist(ctx, func(ctx context.Context) (err error) {
		for tries := 1; ; tries++ {
			var seq uint64
			if value, seq, err = read[T](ctx, h, subject); err != nil {
				return err
			}
			if changed, err := edit(&value); err != nil || !changed {
				return err
			}
			// To lose to another writer is usual, and no reason to rest.
			if err = h.write(ctx, subject, value, seq); tries == 3 || !overtaken(err) {
				return err
			}
		}
	})
	return value, err
}

// backwards gives a stream's messages from before a number, or with 0 from its end, until each has had enough.
func (h *Hub) backwards(ctx context.Context, stream jetstream.Stream, before uint64, each func(*jetstream.RawStreamMsg) (bool, error)) error {
	var span jetstream.StreamState
	err := persist(ctx, func(ctx context.Context) error {
		fresh, err := h.js.Stream(ctx, stream.CachedInfo().Config.Name) // Info would change the shared handle
		if err == nil {
			span = fresh.CachedInfo().State
		}
		return err
	})
	if before == 0 || before > span.LastSeq {
		before = span.LastSeq + 1
	}
	for seq, more := before-1, true; err == nil && more && seq >= max(1, span.FirstSeq); seq-- {
		var m *jetstream.RawStreamMsg
		if err = persist(ctx, func(ctx context.Context) (err error) {
			m, err = stream.GetMsg(ctx, seq)
			return unlessMissing(err)
		}); m != nil {
			more, err = each(m)
		}
	}
	return err
}

func unlessMissing(err error) error {
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	}
	return err
}
