package e2e

import (
	"os"
	"syscall"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

func TestARestoredHubRunsNoTaskAgain(t *testing.T) {
	t.Parallel()
	project, home := fleetSite(t), newSite(t)
	h := home.hub("--nats-port", ownPort(), "--state-dir", home.path("state"))
	keys := map[string]string{"a": h.addNode("a"), "b": h.addNode("b")}
	task := h.order(demoTask(project.dir, "echo once"))
	h.stop()
	must(t, os.CopyFS(home.path("backup"), os.DirFS(home.path("state"))))
	h = h.again()
	nodes := map[string]*server{}
	for name, key := range keys {
		nodes[name] = newSite(t).with("AGENTAPI_HUB_KEY="+key).serve("--hub", h.nats, "--project", project.dir)
	}
	used := h.result(task).is(obj{"outcome": "completed"}).at("node").str()
	idle := map[string]string{"a": "b", "b": "a"}[used]
	h.stop()

	must(t, os.RemoveAll(home.path("state")))
	must(t, os.Rename(home.path("backup"), home.path("state")))
	nodes[used].signal(syscall.SIGSTOP) // so that it is the last to come back
	h = h.again()
	h.awaitNode(obj{"name": idle, "online": true})
	nodes[used].signal(syscall.SIGCONT)
	h.result(task).is(obj{"outcome": "completed", "node": used, "reply": containing("once")})
	h.result(h.order(demoTask(project.dir, "echo later", onNode(idle)))).is(obj{"outcome": "completed"})
	nodes[idle].allTasks(200).each("prompt").is(arr{"echo later"})
}

func TestANodeWithAFullDisk(t *testing.T) {
	t.Parallel()
	disk, project := lab.New(t).SmallDisk(), newSite(t)
	h := newSite(t).hub("--nats-port=0")
	n := h.node("one", project, "--state-db", disk+"/state.db", "--max-running=3")
	free := fillDisk(t, disk)
	task := func(prompt string) string {
		task := h.order(demoTask(project.dir, prompt))
		h.comesTo(task, obj{"status": "queued", "node": "one", "waitingFor": "node", "waitReason": containing("one", "full")})
		return task
	}
	kept, early, late := task("echo kept"), task("echo early"), task("echo late")
	h.ok("POST "+early+"/cancel", nil)
	h.result(early).is(obj{"outcome": "cancelled"})

	n.kill()
	sender, _ := holder(h.client, nil, "send")
	sender.ok("POST "+late+"/cancel", nil).is(obj{"outcome": absent, "prompt": "", "waitReason": containing("cancel")})
	free()
	n = n.rejoin()
	h.result(late).is(obj{"outcome": "cancelled", "startedAt": absent, "waitReason": absent})
	h.call("POST "+late+"/cancel", nil).refused(409)
	h.result(kept).is(obj{"outcome": "completed"})
	n.allTasks(200).each("prompt").is(arr{"echo kept"})
}
