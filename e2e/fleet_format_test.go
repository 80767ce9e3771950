package e2e

import (
	"archive/zip"
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// A hub of version 1.0.0 made three keys and two tokens, and revoked one of each. In /tmp its node
// one ran two tasks, lost the session of the second, and was stopped during a third. A fourth was
// queued there and then cancelled, and two more waited for the node two. state.zip is the hub's
// directory and one.db the node's file. hub.json has the keys and tokens, which open nothing else,
// and the hub's replies before it stopped.
func TestAFleetOfFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	needPlainTmp(t)
	home, then := fleetSite(t), value{t: t, what: "the old replies"}
	must(t, json.Unmarshal([]byte(frozen(t, "fleet1/hub.json")), &then.v))
	zipped := strings.NewReader(frozen(t, "fleet1/state.zip"))
	state, err := zip.NewReader(zipped, zipped.Size())
	must(t, err)
	must(t, os.CopyFS(home.path("state"), state))
	h := home.laterHub(then.at("tokens.fleet").str(), "--nats-port=0", "--state-dir", home.path("state"))
	task := func(name string) string { return then.at("tasks." + name).str() }

	for _, path := range []string{"/v1/audit", "/v1/tokens", "/v1/sessions"} {
		h.get(path).is(then.at("replies." + path))
	}
	tasks := as[arr](then.at("replies./v1/tasks.tasks"))
	for _, task := range tasks {
		delete(task.(obj), "waitReason") // its words may change
	}
	h.get("/v1/tasks").at("tasks").is(tasks)
	h.get("/v1/nodes").at("nodes").each("name").is(arr{"one", "two"})
	reader := h.stranger().bearer(then.at("tokens.reader").str())
	reader.call("POST /v1/tasks", demoTask("/tmp", "hi")).hasStatus(403)
	h.stranger().bearer(then.at("tokens.revoked").str()).call("GET /v1/tasks", nil).hasStatus(401)

	join := func(name string, flags ...string) *server {
		return newSite(t).in("/tmp").with("AGENTAPI_HUB_KEY=" + then.at("keys."+name).str()).
			serve(append(flags, "--hub", h.nats, "--checkpoints=false")...)
	}
	one, two := join("one", "--state-db", home.write("one.db", frozen(t, "fleet1/one.db"))), join("two")
	reader.result(task("ended")).is(then.at("result"))
	h.result(task("queued")).is(obj{"outcome": "completed", "node": "two", "reply": containing("queued")})
	h.result(task("large")).is(obj{"outcome": "completed", "reply": containing(strings.Repeat("large ", 1000) + "end")})
	h.comesTo("/v1/tasks", obj{"tasks": arr{
		obj{"outcome": "completed"}, obj{"outcome": "completed"}, obj{"outcome": "cancelled"}, obj{"outcome": "interrupted"}, obj{"outcome": "completed"},
	}})

	// Old idempotency keys start nothing.
	expect(t, "a repeat", h.header("Idempotency-Key", "ended").order(demoTask("/tmp", "echo ended")), task("ended"))
	h.header("Idempotency-Key", "deleted").call("POST /v1/tasks", demoTask("/tmp", "echo deleted")).refused(404)
	one.allTasks(200).is(arr{present, present, present})
	two.allTasks(200).is(arr{present, present})
}
