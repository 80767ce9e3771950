package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// names lists the frames' events, with each run of one name as one.
func names(frames value) []string {
	frames.t.Helper()
	var all []string
	for _, frame := range frames.list() {
		all = append(all, frame.at("event").str())
	}
	return slices.Compact(all)
}

func distinct(frames value) []string {
	frames.t.Helper()
	return slices.Compact(slices.Sorted(slices.Values(names(frames))))
}

func dataOf(frames value, name string) value {
	frames.t.Helper()
	return frames.where(obj{"event": name}).each("data")
}

// stir leaves a record of every kind, and a turn that waits with a message queued behind it.
func (c client) stir() (request value, queued string) {
	c.t.Helper()
	c.ask("warn")
	_, request = c.occupy()
	return request, c.send("queued")
}

// browser sends an Accept header, as all but bare Go clients do.
func (c client) browser() client { return c.header("Accept", "text/event-stream") }

func TestFormsOfTheStream(t *testing.T) {
	atBothAddresses(t, func(t *testing.T, c client) {
		plain, strict := c.browser().stream("/events"), c.stream("/events")
		chosen := c.stream("/events?events=task_update,agent_error")
		expect(t, "the headers", plain.header, obj{"Cache-Control": arr{"no-cache, no-store, must-revalidate"}, "X-Accel-Buffering": arr{"no"}})
		request, queued := c.stir()
		c.respond(request, allow)
		reply := c.awaitReply(queued)

		idle := event("status_change", obj{"status": "stable", "turn": 3})
		frames := plain.until(idle).is(not(including(obj{"id": present})))
		expect(t, "plain", distinct(frames), strings.Fields("agent_error message_update request_update rich_message_update status_change timeline_event"))
		dataOf(frames, "timeline_event").is(c.get("/timeline").at("events"))
		dataOf(frames, "status_change").at("0").is(obj{"status": "stable", "agent_type": "custom", "epoch": absent, "seq": absent})

		// A client that stops at "stable" must have the whole reply by then.
		frames = strict.until(idle).is(not(including(obj{"id": present})))
		expect(t, "strict", distinct(frames), arr{"message_update", "status_change"})
		dataOf(frames, "message_update").at("-1").is(obj{"id": 5, "role": "agent", "message": reply, "content": absent, "time": present})
		for turn := 1; turn <= 3; turn++ {
			frames.is(including(event("status_change", obj{"status": "running", "turn": turn})))
		}

		frames = chosen.until(event("task_update", obj{"task_key": queued, "outcome": "completed"}))
		expect(t, "chosen", distinct(frames), arr{"agent_error", "task_update"})

		// Without sync a cursor counts for nothing.
		cursor := fmt.Sprintf("/events?since=%d&epoch=%s", frames.at("-1.data.seq").int(), c.get("/status").at("epoch").str())
		frames = c.browser().stream(cursor).until(event("timeline_event", obj{"content": reply}))
		expect(t, "the replay", names(frames), strings.Fields("message_update status_change agent_error rich_message_update request_update timeline_event"))
		dataOf(frames, "message_update").each("message").is(c.get("/messages").at("messages").each("content"))
	})
}

// replay opens a stream with sync, and checks the rules of its replay. It returns the frames.
func (c client) replay(query string) (value, *stream) {
	c.t.Helper()
	s := c.stream("/events?sync=1" + query)
	frames := s.until(obj{"id": present})
	end := frames.at("0").is(obj{"event": "session_sync"}).at("data.seq").int()
	frames.at("-1.id").is(end)
	highest := 0
	for _, frame := range frames.list()[1:] {
		if seq := frame.at("data.seq"); seq.fits(present) {
			highest = max(highest, seq.int())
		}
	}
	if highest != 0 {
		expect(c.t, "the highest seq of the replay", highest, end)
	}
	return frames, s
}

func TestSyncReplay(t *testing.T) {
	atBothAddresses(t, func(t *testing.T, c client) {
		epoch := c.get("/status").at("epoch").str()
		c.stream("/events?sync=true").until(obj{"event": "status_change"}).is(arr{
			obj{"id": absent, "event": "session_sync", "data": obj{"epoch": epoch, "full": true, "seq": 0}}, obj{"id": absent},
		})

		request, _ := c.stir()
		full, live := c.replay("")
		expect(t, "the order", names(full), strings.Fields(
			"session_sync message_update status_change agent_error rich_message_update request_update queue_update task_update"))
		dataOf(full, "queue_update").is(arr{obj{"queue": c.queued()}})
		dataOf(full, "rich_message_update").each("content").is(c.get("/rich-messages").at("messages").each("content"))
		seq := full.at("-1.id").int()

		for _, query := range []string{
			"&since=0&epoch=" + epoch, fmt.Sprint("&epoch=other&since=", seq), fmt.Sprint("&since=", seq), fmt.Sprint("&epoch=", epoch, "&since=", seq+1000),
		} {
			frames, _ := c.replay(query)
			frames.is(full)
		}
		cursor := fmt.Sprint("&epoch=", epoch, "&since=", seq)
		nothingNew, _ := c.replay(cursor)
		nothingNew.is(arr{event("session_sync", obj{"epoch": epoch, "full": false, "seq": seq}), obj{"event": "status_change"}, obj{"event": "agent_error"}})

		c.respond(request, allow)
		last := seq
		for _, frame := range live.until(event("status_change", obj{"status": "stable", "turn": 3})).list() {
			frame.at("id").is(frame.at("data.seq"))
			if id := frame.at("id"); id.fits(present) {
				if id.int() < last {
					t.Errorf("the id went back from %d in %s", last, show(frame))
				}
				last = id.int()
			}
		}

		missed, _ := c.replay(cursor)
		missed.at("0.data").is(obj{"full": false, "seq": last})
		dataOf(missed, "message_update").each("id").is(arr{3, 4, 5})
		dataOf(missed, "task_update").each("id").is(arr{2, 4})
		dataOf(missed, "request_update").each("status").is(arr{"resolved"})
		dataOf(missed, "queue_update").each("queue").is(arr{arr{}})
		byHeader, _ := c.header("Last-Event-ID", fmt.Sprint(seq)).replay("&epoch=" + epoch)
		byHeader.is(missed)
		queryWins, _ := c.header("Last-Event-ID", fmt.Sprint(last)).replay(cursor)
		queryWins.is(missed)
		garbled, _ := c.header("Last-Event-ID", "x").replay("&epoch=" + epoch)
		garbled.at("0.data").is(obj{"full": true})

		c.ok("DELETE /messages", nil)
		live.until(obj{"event": "session_sync"}).at("-1").is(obj{
			"id": absent, "data": obj{"epoch": c.get("/status").at("epoch").is(not(epoch)), "full": true, "seq": 0},
		})
		c.send("anew")
		live.until(obj{"event": "message_update"}).at("-1.data").is(obj{"id": 0, "message": "anew"})
	})
}

func TestReplayHoldsTheLast100Errors(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	s.ask("warn")
	var key string
	for range 100 {
		key = s.send("fail")
	}
	s.awaitTask(key)
	s.notices().each("level").is(slices.Repeat(arr{"error"}, 100))
}

func TestDeltasBuildTheReply(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	epoch := s.get("/status").at("epoch").str()
	texts, cursor := map[int]string{}, 0
	apply := func(frames value) value {
		for _, frame := range frames.list() {
			frame.at("event").is(not(matching("message_update")))
			if frame.fits(obj{"id": present}) {
				cursor = frame.at("id").int()
			}
			if data := frame.at("data"); frame.fits(obj{"event": "item_delta"}) || data.fits(obj{"append": true}) {
				texts[data.at("id").int()] += data.at("text").str()
			} else if frame.fits(obj{"event": "item_update"}) {
				texts[data.at("id").int()] = data.at("text").str()
			}
		}
		return frames
	}
	delta := obj{"event": "item_delta"}

	events := s.stream("/events?sync=1&delta=1")
	key := s.send("slow")
	item := apply(events.until(delta)).at("-1.data.id").int()
	apply(events.until(delta)).at("-1.data.text").is(matching(`^(\d+ )+$`))
	events.close()
	s.get("/title").is(obj{"title": "Running · slow — AgentAPI", "status": "running"})

	events = s.header("Last-Event-ID", fmt.Sprint(cursor)).stream("/events?sync=1&delta=1&epoch=" + epoch)
	apply(events.until(event("item_delta", obj{"text": matching(`^(\d+ )+$`)}))).at("0.data").is(obj{"full": false})
	s.ok("POST /interrupt", nil)
	closing := apply(events.until(event("task_update", obj{"task_key": key, "outcome": "cancelled"})))
	closing.is(including(event("item_update", obj{"id": item, "done": true, "append": true})))
	s.get("/messages").at("messages.1.content").is(texts[item])
}

func TestQuietStreamsStayAlive(t *testing.T) {
	t.Parallel()
	s := startDemo(t, "--read-timeout", "5s", "--write-timeout", "5s")
	strict, plain, synced := s.stream("/events"), s.browser().stream("/events"), s.stream("/events?sync=1")
	for _, events := range []*stream{plain, synced} {
		events.until(obj{"event": "heartbeat"}).at("-1").is(obj{"id": absent, "data": obj{"time": present}})
	}
	strict.until(not(obj{"event": "status_change"})).at("-1").is(obj{"comment": present})
}

func TestHeadOfAStreamFreesTheConnection(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	s.call("HEAD /events", nil).hasStatus(200)
	s.get("/health")
}

func TestStreamsEndWithTheTruthWhenTheServerStops(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	key, _ := s.occupy()
	streams := make([]*stream, 20) // each one races with the shutdown
	for i := range streams {
		_, streams[i] = s.replay("")
	}
	s.stop()
	for _, events := range streams {
		events.until(event("task_update", obj{"task_key": key, "outcome": "interrupted"}))
		for more := true; more; {
			_, more = events.read()
		}
	}
}
