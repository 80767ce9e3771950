package conversation

import (
	"bytes"
	"strings"

	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// frame is an event to send.
type frame struct {
	event   event
	payload any
	// seq points into the payload, if that has a place. latest is the change that it shows.
	seq    *Sequenced
	latest int64
}

// view turns records into the frames that one client wants.
type view struct {
	Deps
	session *session.Session
	wanted  event
	rich    richView
	// sent is what the client has of each open item, so that only new text need follow.
	sent map[int64]sentItem
}

type sentItem struct {
	data     []byte
	length   int
	rewrites int64
}

// eventsOf are the events that show each kind of record.
var eventsOf = map[store.Kind][]event{
	store.KindMessage:  {messageUpdate},
	store.KindItem:     {richMessageUpdate, itemUpdate},
	store.KindTimeline: {timelineEvent},
	store.KindTask:     {taskUpdate},
	store.KindRequest:  {requestUpdate},
	store.KindQueue:    {queueUpdate},
	store.KindStatus:   {statusChange},
	store.KindNotice:   {agentError},
}

// frames appends the frames of a record.
func (v *view) frames(frames []frame, r store.Record) ([]frame, error) {
	for _, e := range eventsOf[r.Kind] {
		if v.wanted&e == 0 {
			continue
		}
		f := frame{event: e, latest: r.Seq}
		if err := v.fill(&f, r); err != nil {
			return nil, err
		}
		if f.payload != nil {
			frames = append(frames, f)
		}
	}
	return frames, nil
}

func (v *view) fill(f *frame, r store.Record) error {
	switch f.event {
	case messageUpdate:
		m, err := renderMessage(r)
		update := &MessageUpdate{ID: m.ID, Role: m.Role, Message: m.Content, Time: m.Time}
		f.payload, f.seq = update, &update.Sequenced
		return err
	case richMessageUpdate:
		m, err := v.rich.render(r)
		if m != nil {
			update := &RichMessageUpdate{RichMessage: *m}
			f.payload, f.seq, f.latest = update, &update.Sequenced, m.latest
		}
		return err
	case taskUpdate:
		task, err := renderTask(r)
		update := &TaskUpdate{Task: *task}
		f.payload, f.seq = update, &update.Sequenced
		return err
	case requestUpdate:
		request, err := session.Decode[session.Request](r)
		update := &RequestUpdate{Request: request}
		f.payload, f.seq = update, &update.Sequenced
		return err
	case queueUpdate:
		return v.fillQueue(f)
	case timelineEvent:
		event, err := renderTimeline(v.session.Log(), r)
		if event != nil {
			f.payload = event
		}
		return err
	case statusChange:
		status, err := session.Decode[session.Status](r)
		f.payload = v.renderStatus(v.session, status)
		return err
	case agentError:
		f.payload = r.Data
		return nil
	default:
		return v.fillItem(f, r)
	}
}

// queueExcerpt keeps a stream of deltas from repeating every queued text at each change.
const queueExcerpt = 256

func (v *view) fillQueue(f *frame) error {
	update := &QueueUpdate{Queue: []session.Queued{}}
	for q, err := range v.session.Queue() {
		if err != nil {
			return err
		}
		if v.wanted&itemDelta != 0 && len(q.Content) > queueExcerpt {
			q.Content, q.Truncated = strings.Clone(strings.ToValidUTF8(q.Content[:queueExcerpt], "")), true
		}
		update.Queue = append(update.Queue, q)
	}
	f.payload, f.seq = update, &update.Sequenced
	return nil
}

func (v *view) fillItem(f *frame, r store.Record) error {
	had, known := v.sent[r.Num]
	continues := known && had.rewrites == r.Rewrites && had.length <= len(r.Text)
	text := r.Text
	if continues {
		text = text[had.length:]
	}
	if r.Open && v.wanted&itemDelta != 0 {
		v.sent[r.Num] = sentItem{r.Data, len(r.Text), r.Rewrites}
	} else {
		delete(v.sent, r.Num)
	}
	if continues && r.Open && bytes.Equal(had.data, r.Data) {
		if text != "" {
			delta := &ItemDelta{ID: r.Num, Text: text}
			f.event, f.payload, f.seq = itemDelta, delta, &delta.Sequenced
		}
		return nil
	}
	update, err := renderItem(r)
	update.Text, update.Append = text, continues
	f.payload, f.seq = update, &update.Sequenced
	return err
}

func renderItem(r store.Record) (*ItemUpdate, error) {
	item, err := session.Decode[session.Item](r)
	return &ItemUpdate{ID: r.Num, Step: r.Key, Item: item, Text: r.Text, Done: !r.Open}, err
}
