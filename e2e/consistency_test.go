package e2e

import "testing"

func TestReplyCanBeReadOnceItsTaskIsOver(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	for range 30 {
		id := s.await("task_update", obj{"task_key": s.send("hi"), "outcome": present}).at("reply_id")
		s.get("/messages?offset=" + show(id)).at("messages").each("id").is(arr{id})
	}
}

func TestStreamHasTheReplyBeforeItsTaskEnds(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	_, request := s.occupy()
	_, events := s.replay("")
	var keys []string
	for range 100 {
		keys = append(keys, s.send("hi"))
	}
	s.respond(request, allow)
	for _, key := range keys {
		frames := events.until(event("task_update", obj{"task_key": key, "outcome": present}))
		dataOf(frames, "message_update").each("id").is(including(frames.at("-1.data.reply_id")))
	}
}

func TestATaskKeyCanAlwaysBeFollowed(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	running, request := s.occupy()
	removed, waiting := s.send("one"), s.send("two")
	s.ok("DELETE /queue/1", nil)
	s.get("/tasks/" + running).is(obj{"queued": false, "outcome": absent, "task": obj{"status": "running"}})
	s.get("/tasks/" + removed).is(obj{"queued": false, "outcome": "cancelled", "task": absent})
	s.get("/tasks/" + waiting).is(obj{"queued": true, "outcome": absent, "task": absent})
	s.respond(request, allow)
	task := s.awaitTask(waiting)
	s.get("/tasks/" + waiting).is(obj{"outcome": "completed", "task": obj{"id": task.at("id")}})
	s.call("GET /tasks/unknown", nil).problem(404)
}
