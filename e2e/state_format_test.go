package e2e

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"testing"
)

// frozen reads a file that an earlier binary left. They are never made again.
func frozen(t *testing.T, name string) string {
	unzipped, err := gzip.NewReader(strings.NewReader(readFile(t, "testdata/"+name+".gz")))
	must(t, err)
	data, err := io.ReadAll(unzipped)
	must(t, err)
	return string(data)
}

func needPlainTmp(t *testing.T) {
	if dir, _ := filepath.EvalSymlinks("/tmp"); dir != "/tmp" {
		t.Skip("the stores belong to the directory /tmp, which is a link here")
	}
}

// In /tmp a binary of commit c79f288 ran the demo's tools, fail and approve, chose a model, and was
// stopped during a second approve with two messages queued. NAME.json has its replies just before
// that stop. The host has an unused session too.
func TestAStoreOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	needPlainTmp(t)
	for name, command := range map[string][]string{"host": nil, "one": {demo}} {
		t.Run(name, func(t *testing.T) {
			site, r, then := newSite(t), newReceiver(t), value{t: t, what: "the old replies"}
			must(t, json.Unmarshal([]byte(frozen(t, "format1/"+name+".json")), &then.v))
			flags := r.flags("task.completed", "--checkpoints=false", "--state-db", site.write("state.db", frozen(t, "format1/"+name+".db")))
			s := site.in("/tmp").serve(append(flags, command...)...)
			c := s.under(then.at("prefix").str())

			queue := then.at("replies./queue.messages").is(arr{present, present})
			c.awaitReply(queue.at("1.task_key").str()).is(containing("second"))
			r.await("task.completed", obj{"task_key": queue.at("0.task_key"), "prompt": "echo first"})
			for path, field := range map[string]string{"/messages": "messages", "/timeline": "events", "/tasks": "tasks", "/requests": "requests"} {
				old, now := as[arr](then.at("replies."+path+"."+field)), c.get(path).at(field).list()
				if path == "/tasks" || path == "/requests" {
					old = old[:len(old)-1] // the stop ended it
				}
				for i, element := range old {
					now[i].is(element)
				}
			}
			c.get("/tasks").at("tasks").each("outcome").is(arr{"completed", "failed", "completed", "interrupted", "completed", "completed"})
			c.get("/requests").at("requests").each("status").is(arr{"resolved", not("pending")})
			c.get("/settings").at("settings.model").is("demo-deep")
			c.get("/summary").at("tasks").is(6)
			s.get("/v1/tasks").at("tasks").each("outcome").is(arr{"completed", "completed", "interrupted", "completed", "failed", "completed"})
			if name == "host" {
				s.get("/v1/sessions").at("sessions").is(arr{present, present})
			}
			s.ok("POST /webhook/test", nil)
			s.get("/v1/audit").at("entries").is(arr{obj{"action": "POST /webhook/test"}})
		})
	}
}

// In /tmp a host of version 1.0.0 made three tokens and revoked one, and ran four tasks with terms
// while its webhook's receiver refused everything. It was stopped during a fifth, with two more
// queued. host.json has the tokens, the first order, and its replies before that stop.
func TestAStoreOfFormat2OpensWhole(t *testing.T) {
	t.Parallel()
	needPlainTmp(t)
	site, r, then := newSite(t), newReceiver(t), value{t: t, what: "the old replies"}
	must(t, json.Unmarshal([]byte(frozen(t, "format2/host.json")), &then.v))
	db := site.write("state.db", frozen(t, "format2/host.db"))
	s := site.in("/tmp").serve(r.flags("task.completed", "--checkpoints=false", "--api-token="+master, "--state-db", db)...)
	admin := s.bearer(master)
	c := admin.under(then.at("prefix").str())
	path := func(task string) string { return "/v1/tasks/" + then.at(task+".key").str() }

	admin.get("/v1/audit").is(then.at("replies./v1/audit"))
	admin.get("/v1/tokens").is(then.at("replies./v1/tokens"))
	s.bearer(then.at("tokens.reader").str()).get(path("ended.0")).at("output").is(exactly(obj{"ok": true}))
	s.bearer(then.at("tokens.reader").str()).call("POST /v1/tasks", then.at("order").v).hasStatus(403)
	s.bearer(then.at("tokens.revoked").str()).call("GET /v1/tasks", nil).hasStatus(401)

	// The queued tasks still have their terms: a schema and a model, and that requests are denied.
	admin.result(path("queued.0")).is(obj{"outcome": "completed", "output": exactly(obj{"ok": false})})
	c.get("/tasks/" + then.at("queued.0.key").str() + "/cost").at("calls").each("model").is(arr{"demo-deep"})
	admin.result(path("queued.1")).is(obj{"outcome": "completed", "reply": containing("refused")})
	for _, task := range then.at("ended").list() {
		admin.get("/v1/tasks/" + task.at("key").str()).is(task)
	}
	admin.header("Idempotency-Key", "first").call("POST /v1/tasks", then.at("order").v).at("key").is(then.at("ended.0.key"))
	admin.get("/v1/tasks").at("tasks").each("outcome").
		is(arr{"completed", "completed", "interrupted", "completed", "failed", "invalid_output", "completed"})
	c.get("/summary").at("tasks").is(7)
	for path, field := range map[string]string{"/messages": "messages", "/cost": "calls"} {
		now := c.get(path).at(field).list()
		for i, element := range as[arr](then.at("replies." + path + "." + field)) {
			now[i].is(element)
		}
	}
	c.get("/cost?calls=false").is(obj{"cost": c.get("/cost").at("cost"), "calls": arr{}})

	r.await("task.completed", obj{"task_key": then.at("queued.1.key")})
	r.all().each("body.data.task_key").is(arr{then.at("ended.0.key"), then.at("ended.3.key"), then.at("queued.0.key"), then.at("queued.1.key")})
}
