package conversation

import (
	"context"
	"errors"
	"iter"
	"math/bits"
	"slices"
	"time"

	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/server"
	"github.com/agentapi/agentapi/internal/store"
)

const (
	// A stream of whole messages sends a growing one at this many bytes a second, once an update
	// is over unpacedBytes. Any other change goes out at once.
	pacedRate    = 256 << 10
	unpacedBytes = 4 << 10
	// Past crowd readers of a session, each gets growing text less often, by crowdPause a reader.
	crowd         = 16
	crowdPause    = 500 * time.Microsecond
	maxCrowdPause = time.Second
	// How many of the latest a replay holds.
	replayedNotices  = 100
	replayedTimeline = 500
	replayFlushBytes = 256 << 10
)

// stream is one client's event stream. All that it keeps is a cursor, so a slow client holds
// nobody up and misses nothing.
type stream struct {
	view
	out *server.Stream
	// tail is how many tasks a full replay has, or 0 for all.
	tail int
}

func (st *stream) run(ctx context.Context, since store.Cursor) error {
	beat := time.NewTicker(wire.HeartbeatEvery)
	defer beat.Stop()
	for {
		cursor, err := st.replay(since)
		if err == nil {
			err = st.follow(ctx, cursor, beat.C)
		}
		if !errors.Is(err, store.ErrNewEpoch) {
			return err
		}
		since = store.Cursor{}
	}
}

func (st *stream) send(id int64, f frame) {
	if st.wanted&sessionSync == 0 {
		id = 0
	}
	st.out.Event(id, eventTypes[bits.TrailingZeros16(uint16(f.event))].name, f.payload)
}

// replay brings the client from since to the present, kind by kind. That is not the order of the
// changes, so only the last frame has an id.
func (st *stream) replay(since store.Cursor) (store.Cursor, error) {
	log := st.session.Log()
	head, status := log.Head()
	if st.wanted&sessionSync == 0 || since.Epoch != head.Epoch || since.Seq > head.Seq {
		since.Seq = 0
	}
	window, err := st.session.Tail(head, st.tail)
	if err != nil {
		return head, err
	}
	query, opening := store.Query{ChangedAfter: since.Seq, At: head}, SessionSync{Epoch: head.Epoch}
	if since.Seq == 0 || !window.Reaches(since.Seq) {
		since.Seq, query = 0, store.Query{Born: window.Born, At: head}
		opening.Full, opening.Earlier = true, window.Earlier()
	}
	var kinds []store.Kind
	for _, t := range eventTypes {
		if st.wanted&t.event != 0 && t.sequenced != 0 {
			kinds = append(kinds, t.sequenced)
		}
	}
	end, err := log.LastChange(head.Seq, kinds...)
	if err != nil {
		return head, err
	}
	end = max(end, since.Seq)
	opening.Seq = end

	st.rich, st.sent = richView{log: log}, map[int64]sentItem{}
	flushed := st.out.Written()
	var frames []frame
	if st.wanted&sessionSync != 0 {
		frames = append(frames, frame{event: sessionSync, payload: opening})
	}
	for record, err := range st.replayed(query, status) {
		// A task that has changed meanwhile follows live, after the reply that it may point to.
		if err == nil && (record.Kind != store.KindTask || record.Seq <= head.Seq) {
			frames, err = st.frames(frames, record)
		}
		if err != nil {
			return head, err
		}
		for i, f := range frames {
			if f.seq != nil {
				f.seq.Seq = min(f.latest, end)
			}
			if i < len(frames)-1 {
				st.send(0, f)
			}
		}
		frames = slices.Delete(frames, 0, max(0, len(frames)-1))
		// Flushing is how we learn that the client of a long replay has left.
		if st.out.Written() > flushed+replayFlushBytes {
			if flushed, err = st.out.Written(), st.out.Flush(); err != nil {
				return head, err
			}
		}
	}
	for _, f := range frames {
		st.send(end, f)
	}
	return head, st.out.Flush()
}

func (st *stream) replayed(q store.Query, status store.Record) iter.Seq2[store.Record, error] {
	log := st.session.Log()
	// latest yields the last n records of a kind.
	latest := func(q store.Query, n int64) iter.Seq2[store.Record, error] {
		last, err := log.Last(q.Kind, 1)
		if err != nil {
			return func(yield func(store.Record, error) bool) { yield(store.Record{}, err) }
		}
		if len(last) > 0 {
			q.FromNum = last[0].Num + 1 - n
		}
		return log.Scan(q)
	}
	return func(yield func(store.Record, error) bool) {
		for _, q.Kind = range []store.Kind{
			store.KindMessage, store.KindStatus, store.KindNotice, store.KindItem,
			store.KindRequest, store.KindQueue, store.KindTask, store.KindTimeline,
		} {
			if !slices.ContainsFunc(eventsOf[q.Kind], func(e event) bool { return st.wanted&e != 0 }) {
				continue
			}
			records := log.Scan(q)
			switch q.Kind {
			case store.KindStatus:
				records = func(yield func(store.Record, error) bool) { yield(status, nil) }
			case store.KindNotice:
				records = latest(store.Query{Kind: q.Kind, At: q.At}, replayedNotices)
			case store.KindRequest:
				records = st.requests(q)
			case store.KindQueue: // one record, as old as the first message that waited
				records = log.Scan(store.Query{Kind: q.Kind, ChangedAfter: q.ChangedAfter, At: q.At})
			case store.KindTimeline:
				records = latest(q, replayedTimeline)
			default:
			}
			for record, err := range records {
				if !yield(record, err) {
					return
				}
			}
		}
	}
}

// requests yields those that a query chooses, after any from before its window that still wait.
func (st *stream) requests(q store.Query) iter.Seq2[store.Record, error] {
	log := st.session.Log()
	return func(yield func(store.Record, error) bool) {
		if q.Born.From != 0 {
			pending, err := log.Unfinished(q.Kind)
			if err != nil {
				yield(store.Record{}, err)
				return
			}
			for _, r := range pending {
				if r.Born < q.Born.From && !yield(r, nil) {
					return
				}
			}
		}
		log.Scan(q)(yield)
	}
}

// follow sends each change after the cursor until the client leaves or the epoch ends.
func (st *stream) follow(ctx context.Context, cursor store.Cursor, beat <-chan time.Time) error {
	log := st.session.Log()
	log.Followers.Add(1)
	defer log.Followers.Add(-1)
	timer := time.NewTimer(0)
	defer timer.Stop()
	var paused <-chan time.Time
	for {
		var changed <-chan struct{}
		if paused == nil {
			changed = log.Changed(cursor)
		} else {
			changed = log.Reshaped(cursor)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-log.Closed():
			if head, _ := log.Head(); head == cursor {
				return nil
			}
		case at := <-beat:
			st.keepAlive(at)
			if err := st.out.Flush(); err != nil {
				return err
			}
			continue
		case <-paused:
		case <-changed:
		}

		before := st.out.Written()
		var err error
		if cursor, err = st.advance(cursor); err != nil {
			return err
		}
		paused = nil
		if pause := st.pauseAfter(st.out.Written() - before); pause > 0 {
			timer.Reset(pause)
			paused = timer.C
		}
	}
}

// pauseAfter says how long appended text waits after an update of this size.
func (st *stream) pauseAfter(size int64) (pause time.Duration) {
	if readers := st.session.Log().Followers.Load(); readers > crowd {
		pause = min(time.Duration(readers)*crowdPause, maxCrowdPause)
	}
	whole := st.wanted&(messageUpdate|richMessageUpdate) != 0 || st.wanted&(itemUpdate|itemDelta) == itemUpdate
	if whole && size > unpacedBytes {
		pause = max(pause, time.Duration(size)*time.Second/pacedRate)
	}
	return pause
}

func (st *stream) keepAlive(at time.Time) {
	if st.wanted&heartbeat != 0 {
		st.send(0, frame{event: heartbeat, payload: Heartbeat{at.UTC()}})
	} else {
		st.out.Comment("keep-alive")
	}
}

// advance sends the next page of changes. The id of each frame is a safe place to resume from.
func (st *stream) advance(from store.Cursor) (store.Cursor, error) {
	changes, to, err := st.session.Log().Changes(from)
	if err != nil {
		return from, err
	}
	st.rich.lastStep = ""
	frames := make([]frame, 0, 2) // on the stack, for the usual page of one delta
	var last *Sequenced
	var latest int64
	for _, change := range changes {
		before := len(frames)
		if frames, err = st.frames(frames, change.Record); err != nil {
			return from, err
		}
		// Of a record's frames only the last may move the cursor past it.
		place := change.Place - 1
		for i := before; i < len(frames); i++ {
			if f := frames[i]; f.seq != nil {
				if i == len(frames)-1 {
					place++
				}
				f.seq.Seq, last, latest = place, f.seq, max(latest, f.latest)
			} else if f.event == timelineEvent {
				last = nil // no cursor may pass an event that is still to be sent
			}
		}
	}
	if last != nil { // so that a client that resumes from here is sent nothing twice
		last.Seq = min(latest, to.Seq)
	}
	if len(frames) == 0 {
		return to, nil
	}
	for _, f := range frames {
		var id int64
		if f.seq != nil {
			id = f.seq.Seq
		}
		st.send(id, f)
	}
	return to, st.out.Flush()
}
