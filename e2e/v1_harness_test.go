package e2e

import (
	"encoding/base64"
	"net/http"
	"strings"
	"testing"
)

// A hosted session is a client of /v1/sessions/ID.
type hosted struct {
	client
	id string
}

// hostDemo starts a server with no command, at a site with no real agent.
func hostDemo(t *testing.T, flags ...string) *server {
	t.Helper()
	return newSite(t).serve(flags...)
}

// session addresses the session that a reply describes.
func (c client) session(described value) hosted {
	id := described.at("id").str()
	return hosted{c.under("/v1/sessions/" + id), id}
}

func (c client) create(runtime, dir string) hosted {
	c.t.Helper()
	return c.session(c.under("").call("POST /v1/sessions", obj{"runtime": runtime, "projectPath": dir}).hasStatus(http.StatusCreated).value)
}

// refused requires an error with this status and nothing but its text, which it returns.
func (r reply) refused(status int) value {
	r.t.Helper()
	r.hasStatus(status)
	expect(r.t, r.what+": the type and the keys", arr{mediaType(r.header), len(as[obj](r.value))}, arr{"application/json", 1})
	return r.at("error").is(present)
}

// exactly is the pattern of JSON with no other keys.
func exactly(v any) value { return value{v: asJSON(v)} }

func (h hosted) info() value {
	h.t.Helper()
	return h.get("")
}

// conversation is a client of the same session's conversation API.
func (h hosted) conversation() client { return h.under("/s/" + h.id) }

// post sends a message, and returns its task's key.
func (h hosted) post(message obj) string {
	h.t.Helper()
	return h.call("POST /messages", message).hasStatus(http.StatusAccepted).is(obj{"accepted": true}).at("taskKey").str()
}

var turnEnd = obj{"event": matching(`^agent\.(completed|cancelled|error)$`)}

// turn reads the events up to the next end of a turn.
func (s *stream) turn() value {
	s.t.Helper()
	return s.until(turnEnd).each("data")
}

// run sends a message, approves all that it asks for, and returns the events of its turn.
func (h hosted) run(text string, attachments ...any) value {
	h.t.Helper()
	s := h.stream("/events")
	defer s.close()
	key := h.post(obj{"content": text, "attachments": attachments})
	events := value{h.t, "the events of " + text, arr{}}
	for {
		part := s.until(obj{"event": matching(`^(agent\.(completed|cancelled|error)|permission\.requested)$`)}).each("data")
		events.v = append(events.v.(arr), as[arr](part)...)
		if last := part.at("-1"); last.fits(obj{"permissionId": present}) {
			h.ok("POST "+permissionPath(last)+"/approve", nil).is(exactly(obj{"approved": true}))
			continue
		}
		events.at("0").is(exactly(obj{"type": "agent.started", "sessionId": h.id, "taskKey": key}))
		events.at("-1").is(obj{"taskKey": key})
		return events
	}
}

// say is run for a turn that must complete. It returns the last message, which repeats its deltas.
func (h hosted) say(text string, attachments ...any) value {
	h.t.Helper()
	events := h.run(text, attachments...)
	events.at("-1.type").is("agent.completed")
	expect(h.t, "the deltas", joined(events, "assistant.delta"), joined(events, "assistant.message"))
	return ofType(events, "assistant.message").at("-1.text")
}

// asked sends a message, and returns its stream and the first permission that it requests.
func (h hosted) asked(text string) (*stream, value) {
	h.t.Helper()
	s := h.stream("/events")
	h.post(obj{"content": text})
	return s, s.until(obj{"event": "permission.requested"}).at("-1.data")
}

func permissionPath(requested value) string {
	return "/permissions/" + requested.at("permissionId").str()
}

func (h hosted) fork(body any) hosted {
	h.t.Helper()
	return h.session(h.call("POST /fork", body).hasStatus(http.StatusCreated).is(obj{"status": "ready", "forkedFrom": h.id}))
}

func (h hosted) history() value {
	h.t.Helper()
	return h.get("/history").at("events")
}

func ofType(events value, name string) value { return events.where(obj{"type": name}) }

func joined(events value, name string) string {
	var text strings.Builder
	for _, part := range ofType(events, name).each("text").list() {
		text.WriteString(part.str())
	}
	return text.String()
}

func attachment(kind, mediaType, data string) obj {
	return obj{"kind": kind, "mediaType": mediaType, "data": base64.StdEncoding.EncodeToString([]byte(data))}
}

var milliseconds = matching(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$`)
