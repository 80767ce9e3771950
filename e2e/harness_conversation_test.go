package e2e

import (
	"fmt"
	"net/http"
)

var isOK = obj{"ok": true}

func userMessage(text string) obj { return obj{"type": "user", "content": text} }

// send posts a message, and returns its task's key.
func (c client) send(text string) string {
	c.t.Helper()
	return c.ok("POST /message", userMessage(text)).is(isOK).at("task_key").str()
}

// dispatch posts a message with a dispatch_mode, and returns the reply.
func (c client) dispatch(mode, text string) value {
	c.t.Helper()
	return c.ok("POST /message", obj{"type": "user", "content": text, "dispatch_mode": mode}).is(isOK)
}

func (c client) awaitStatus(pattern any) value {
	c.t.Helper()
	return c.await("status_change", pattern)
}

// awaitTask returns a task once it is over.
func (c client) awaitTask(key string) value {
	c.t.Helper()
	return c.await("task_update", obj{"task_key": key, "outcome": present})
}

// awaitReply returns the agent's last message of a task, which must complete.
func (c client) awaitReply(key string) value {
	c.t.Helper()
	task := c.awaitTask(key).is(obj{"status": "completed", "outcome": "completed", "errors": absent})
	id := task.at("reply_id").int()
	return c.get("/messages").at(fmt.Sprint("messages.", id)).is(obj{"id": id, "role": "agent"}).at("content")
}

func (c client) ask(text string) value {
	c.t.Helper()
	return c.awaitReply(c.send(text))
}

// awaitRequest returns the oldest pending request.
func (c client) awaitRequest() value {
	c.t.Helper()
	return c.await("request_update", obj{"status": "pending"})
}

func requestPath(request value) string { return "/requests/" + request.at("id").str() }

func (c client) respond(request value, answer obj) value {
	c.t.Helper()
	return c.ok("POST "+requestPath(request)+"/respond", answer).is(obj{"id": request.at("id"), "status": "resolved"})
}

// occupy keeps the simulated agent in a turn until its request is answered.
func (c client) occupy() (key string, request value) {
	c.t.Helper()
	key = c.send("approve")
	return key, c.awaitRequest()
}

var allow = obj{"option_id": "allow"}

// prompts is the array of what the user has said.
func (c client) prompts() value {
	c.t.Helper()
	return c.get("/messages").at("messages").where(obj{"role": "user"}).each("content")
}

func (c client) queued() value {
	c.t.Helper()
	return c.get("/queue").at("messages")
}

// notices is the array of the warnings and errors so far.
func (c client) notices() value {
	c.t.Helper()
	// A replay ends with the timeline, so this needs a conversation that has begun.
	s := c.stream("/events?events=agent_error,timeline_event")
	defer s.close()
	return s.until(obj{"event": "timeline_event"}).where(obj{"event": "agent_error"}).each("data")
}

// snapshot is all that the conversation holds, to show that it has not changed.
func (c client) snapshot(more ...string) value {
	c.t.Helper()
	all := obj{}
	for _, path := range append(more, "/messages", "/rich-messages", "/timeline", "/tasks", "/queue", "/requests") {
		all[path] = c.get(path).v
	}
	return value{c.t, "the conversation", all}
}

// upload stores a file, and returns its path.
func (c client) upload(name, data string) string {
	c.t.Helper()
	return c.postForm("/upload", part{"file", name, data}).hasStatus(http.StatusOK).is(isOK).at("filePath").str()
}
