package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
)

func TestTheFleetsQueue(t *testing.T) {
	t.Parallel()
	project := fleetSite(t)
	h := newSite(t).hub("--nats-port=0")
	task := func(prompt string, more ...obj) string { return h.order(demoTask(project.dir, prompt, more...)) }
	waits := func(task, what string, reason ...string) {
		t.Helper()
		h.comesTo(task, obj{"status": "queued", "node": absent, "waitingFor": what, "waitReason": containing(reason...)})
	}

	first := task("approve first")
	waits(first, "node", "no node is online")
	h.call("GET /v1/sessions/"+h.get(first).at("sessionId").str(), nil).refused(503).is(containing("waits"))
	small := h.node("small", project, "--max-running=1", "--label", "size=s")
	h.result(first).is(obj{"status": "waiting", "node": "small"})

	// Those that no node can take hold up no other.
	stuck := []string{task("no agent", obj{"runtime": "codex"}), task("no project", obj{"projectPath": project.dir + "2"})}
	labelled := task("echo labelled", obj{"labels": obj{"size": "xl"}})
	waits(stuck[0], "node", "agent", "codex")
	waits(stuck[1], "node", "project", project.dir+"2")
	waits(labelled, "node", "labels", "size=xl")
	waits(task("no escape", obj{"projectPath": project.dir + "/.."}), "node", "project")
	h.call("POST /v1/sessions", obj{"runtime": "codex", "projectPath": project.dir}).refused(409).is(containing("codex"))

	large := "approve " + strings.Repeat("<a large prompt> ", 100_000) + "end"
	line := []string{task("approve 1"), task("dropped"), task(large), task("approve 3")}
	waits(line[3], "capacity", "full")
	h.ok("POST "+line[1]+"/cancel", nil).is(obj{"outcome": "cancelled", "node": absent})
	h.call("POST "+line[1]+"/cancel", nil).refused(409)
	h.result(task("late", obj{"timeoutSeconds": 0.2})).is(obj{"outcome": "timed_out", "node": absent, "startedAt": absent})
	line = slices.Delete(line, 1, 2)
	for i, running := range append([]string{first}, line...) {
		h.result(running).is(obj{"status": "waiting"})
		for _, behind := range line[i:] {
			waits(behind, "capacity")
		}
		h.allowTask(running)
		h.result(running).is(obj{"outcome": "completed", "reply": containing("allowed")})
	}
	if small.under("/s/"+h.get(line[1]).at("sessionId").str()).prompts().at("0").str() != large {
		t.Error("the large prompt has changed on its way")
	}

	// A refusal gives its room back.
	h.result(task("refused", obj{"projectPath": project.path("missing")})).
		is(obj{"outcome": "failed", "errorKind": "refused", "error": containing("small", "no directory")})
	h.call("POST /v1/sessions", obj{"runtime": demo, "projectPath": "relative"}).refused(400).is(containing("absolute"))
	h.call("POST /v1/tasks", demoTask("relative", "hi")).refused(400)
	h.call("POST /v1/tasks", demoTask(project.dir, " ")).refused(400)

	once := h.header("Idempotency-Key", "once")
	repeated := once.order(demoTask(project.dir, "approve once"))
	expect(t, "a repeat", once.order(demoTask(project.dir, "approve once")), repeated)
	id := h.result(repeated).is(obj{"status": "waiting"}).at("sessionId").str()
	once.call("POST /v1/tasks", demoTask(project.dir, "echo other")).refused(422)
	once.call("POST /v1/tasks", obj{"sessionId": id, "prompt": "approve once"}).refused(422)

	// The list follows a task that ends in its session's own queue.
	again := h.header("Idempotency-Key", "again")
	behind := again.order(obj{"sessionId": id, "prompt": "behind"})
	expect(t, "a repeat in a session", again.order(obj{"sessionId": id, "prompt": "behind"}), behind)
	again.call("POST /v1/tasks", demoTask(project.dir, "behind")).refused(422)
	h.ok("POST "+behind+"/cancel", nil)
	h.comesTo("/v1/tasks?limit=1", obj{"tasks": arr{obj{"key": path.Base(behind), "outcome": "cancelled"}}})
	h.ok("POST "+repeated+"/cancel", nil)
	h.result(repeated).at("outcome").is("cancelled")
	once.call("POST /v1/tasks", demoTask(project.dir, "approve once")).hasStatus(http.StatusAccepted).is(obj{"sessionId": id, "outcome": "cancelled"})

	h.node("large", newSite(t), "--project", project.dir, "--label", "size=xl")
	h.result(labelled).is(obj{"outcome": "completed", "node": "large"})
	h.allTasks(4).each("prompt").is(arr{
		"", "approve once", "refused", "late", "approve 3", matching("^approve <a large"), "dropped", "approve 1", "no escape", "echo labelled",
		"no project", "no agent", "approve first",
	})
	small.allTasks(200).each("prompt").is(arr{"", "approve once", "approve 3", matching("^approve <a large"), "approve 1", "approve first"})
	h.call("GET /v1/tasks?before=nothing", nil).refused(404)
}

func TestANodeOrTheHubGoesAway(t *testing.T) {
	t.Parallel()
	project := fleetSite(t)
	h := newSite(t).hub("--nats-port", ownPort())
	n := h.node("one", project, "--max-running=2")
	doomed := h.create(demo, project.dir)
	answered := h.order(demoTask(project.dir, "approve"))
	h.result(answered).is(obj{"status": "waiting"})
	queued := h.order(demoTask(project.dir, "echo queued", onNode("two")))
	bot, _ := holder(h.client, nil, "read")

	h.kill()
	n.allowTask(answered)
	n.result(answered)
	local := n.order(demoTask(project.dir, "echo local"))
	id := n.result(local).at("sessionId").str()
	n.ok("DELETE /v1/sessions/"+doomed.id, nil)
	h = h.again()
	h.comesTo("/v1/tasks", obj{"tasks": arr{
		obj{"prompt": "echo local", "outcome": "completed", "node": "one"}, obj{"prompt": "echo queued", "status": "queued"}, obj{"prompt": "approve", "outcome": "completed"},
	}})
	h.comesTo("/v1/sessions", obj{"sessions": arr{obj{"id": id, "nodeAway": absent}, present}})
	bot.url = h.url
	bot.result(local).is(obj{"reply": containing("local")})

	cut := h.order(obj{"sessionId": id, "prompt": "approve"})
	h.result(cut).is(obj{"status": "waiting"})
	events := h.under("/s/" + id).stream("/events")
	next := h.order(obj{"sessionId": id, "prompt": "echo next"})
	unwanted := h.order(obj{"sessionId": id, "prompt": "approve unwanted"})
	sender, _ := holder(h.client, nil, "send")
	told := sender.ok("POST "+h.order(obj{"sessionId": id, "prompt": "dropped"})+"/cancel", nil)
	n.kill()
	drained(events)
	for _, task := range []string{cut, next} {
		h.comesTo(task, obj{"nodeAway": true, "outcome": absent, "request": absent, "waitReason": containing("one", "away")})
	}
	h.get("/v1/sessions/" + id).is(obj{"node": "one", "nodeAway": true})
	h.call(fmt.Sprintf("GET /s/%s/messages", id), nil).problem(503)
	// In place of its node, a hub tells a sender no more than the node did, but for why the task waits.
	shown := append(slices.Collect(maps.Keys(as[obj](told))), "waitingFor", "waitReason", "nodeAway")
	for _, task := range []string{cut, unwanted} {
		reply := sender.ok("POST "+task+"/cancel", nil).is(obj{"outcome": absent, "prompt": "", "waitReason": containing("away", "cancel")})
		for field := range as[obj](reply) {
			if !slices.Contains(shown, field) {
				t.Errorf("only a hub shows a sender %s", field)
			}
		}
	}
	h.call("POST "+local+"/cancel", nil).refused(409)
	h.call("GET "+local, nil).refused(503).is(containing("completed"))

	two := h.node("two", newSite(t), "--project", project.dir)
	h.result(queued).is(obj{"outcome": "completed", "node": "two"})
	two.stop()
	h.awaitNode(obj{"name": "two", "online": false})
	n.rejoin()
	h.result(cut).is(obj{"outcome": "interrupted", "nodeAway": absent})
	h.result(next).is(obj{"outcome": "completed"})
	h.comesTo("/v1/tasks?limit=4", obj{"tasks": arr{present, obj{"outcome": "cancelled"}, obj{"outcome": "completed"}, obj{"outcome": "interrupted"}}})
}

func TestANodeThatStopsTakesNoTaskWithIt(t *testing.T) {
	t.Parallel()
	project := fleetSite(t)
	h := newSite(t).hub("--nats-port=0")
	stopping := h.node("stopping", project, "--max-running=1")
	h.result(h.order(demoTask(project.dir, "approve"))).is(obj{"status": "waiting", "node": "stopping"})
	next := h.order(demoTask(project.dir, "echo next"))
	h.comesTo(next, obj{"waitingFor": "capacity"})
	stopping.stop() // which ends its task, and so makes room
	h.node("fresh", newSite(t), "--project", project.dir)
	h.result(next).is(obj{"outcome": "completed", "node": "fresh"})
}
