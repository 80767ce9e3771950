package e2e

import (
	"fmt"
	"path/filepath"
	"testing"
)

func TestQueue(t *testing.T) {
	atBothAddresses(t, func(t *testing.T, c client) {
		running, request := c.occupy()
		keys := map[string]string{}
		for _, text := range []string{"a", "b", "c", "d"} {
			keys[text] = c.dispatch("queue", text).is(obj{"queued": true}).at("task_key").str()
		}
		c.queued().at("0").is(obj{"id": 1, "content": "a", "time": present, "task_key": keys["a"]})
		c.prompts().is(arr{"approve"})

		c.ok("PUT /queue/1", obj{"content": "  edited\n"}).is(isOK)
		c.ok("DELETE /queue/2", nil).is(isOK)
		c.ok("PUT /queue", obj{"ids": arr{4, 3, 1}}).is(isOK)
		for _, ids := range []arr{{}, {1, 3}, {1, 3, 3}, {1, 2, 3}, {1, 3, 4, 4}} {
			c.call("PUT /queue", obj{"ids": ids}).problem(409)
		}
		c.call("PUT /queue/2", obj{"content": "late"}).problem(404)
		c.call("DELETE /queue/2", nil).problem(404)
		c.call("POST /queue/2/steer", nil).problem(404)
		c.queued().is(arr{obj{"id": 4, "content": "d"}, obj{"id": 3}, obj{"id": 1, "content": "edited"}})

		c.ok("POST /queue/3/steer", nil).is(isOK)
		c.queued().each("id").is(arr{4, 1})
		c.respond(request, allow)
		c.awaitReply(keys["a"]).is(containing("edited"))
		c.prompts().is(arr{"approve", "c", "d", "edited"})
		c.get("/tasks").at("tasks").is(arr{obj{"task_key": running, "steered": arr{1}}, obj{"task_key": keys["d"]}, obj{"task_key": keys["a"]}})
		c.queued().is(arr{})
		c.ok("PUT /queue", obj{"ids": arr{}}).is(isOK)
	})
}

func TestQueueLimit(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	s.occupy()
	var want []string
	for i := range 1000 {
		want = append(want, fmt.Sprint("m", i))
		s.send(want[i])
	}
	retried := s.header("Idempotency-Key", "k")
	retried.call("POST /message", userMessage("one more")).problem(429).is(obj{"detail": containing("1000")})
	s.call("POST /message", obj{"type": "user", "content": "jump", "dispatch_mode": "interrupt"}).problem(429)
	s.get("/status").is(obj{"pending_requests": 1})
	s.dispatch("steer", "needs no room").is(obj{"steered": true})

	s.ok("DELETE /queue/1", nil)
	retried.send("one more")
	s.queued().each("content").is(append(want[1:], "one more"))
}

func TestIdempotencyKey(t *testing.T) {
	t.Parallel()
	s := startDemo(t, "--state-db", filepath.Join(t.TempDir(), "state.db"))
	post := func(key, text string) reply {
		return s.header("Idempotency-Key", key).call("POST /message", userMessage(text))
	}
	done := post("done", "hello").hasStatus(200).at("task_key")
	s.awaitReply(done.str())
	running, _ := s.occupy()
	waiting := post("waiting", "hello").is(obj{"queued": true, "task_key": not(done)}).at("task_key")
	for range 2 {
		s.header("Idempotency-Key", "steer").dispatch("steer", "more").is(obj{"steered": true, "task_key": running})
	}

	repeat := func() {
		before := s.snapshot()
		post("done", "hello").is(obj{"ok": true, "queued": false, "task_key": done})
		post("waiting", "hello").is(obj{"ok": true, "task_key": waiting})
		post("done", "another").problem(422)
		post("waiting", "another").problem(422)
		post("steer", "more").problem(422)
		s.snapshot().is(before)
	}
	repeat()
	s.kill()
	s = s.again()
	s.awaitReply(waiting.str())
	repeat()
	s.prompts().is(arr{"hello", "approve", "more", "hello"})

	// A retry that comes after a clear must not run the task a second time.
	s.ok("DELETE /messages?new_session=false", nil)
	repeat()
}
