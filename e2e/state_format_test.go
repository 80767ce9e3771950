package e2e

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"path/filepath"
	"strings"
	"testing"
)

// frozen reads one of the files that a binary of commit c79f288 left. They are never made again.
//
// In /tmp it ran the demo's tools, fail and approve, chose a model, and was stopped during a second
// approve with two messages queued. NAME.json has its replies just before that stop. The host has
// an unused session too.
func frozen(t *testing.T, name string) string {
	unzipped, err := gzip.NewReader(strings.NewReader(readFile(t, "testdata/format1/"+name+".gz")))
	must(t, err)
	data, err := io.ReadAll(unzipped)
	must(t, err)
	return string(data)
}

func TestAStoreOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	if dir, _ := filepath.EvalSymlinks("/tmp"); dir != "/tmp" {
		t.Skip("the stores belong to the directory /tmp, which is a link here")
	}
	for name, command := range map[string][]string{"host": nil, "one": {demo}} {
		t.Run(name, func(t *testing.T) {
			site, r, then := newSite(t), newReceiver(t), value{t: t, what: "the old replies"}
			must(t, json.Unmarshal([]byte(frozen(t, name+".json")), &then.v))
			flags := r.flags("task.completed", "--checkpoints=false", "--state-db", site.write("state.db", frozen(t, name+".db")))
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
