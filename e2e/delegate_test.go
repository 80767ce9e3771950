package e2e

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentapi/agentapi/internal/lab"
)

func TestTheMCPClientCompletesTasks(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(site) delegator{
		"stdio": func(s site) delegator {
			d, _ := s.delegating()
			return d
		},
		"stdio to a server": func(s site) delegator {
			d, _ := s.with("AGENTAPI_API_TOKEN="+master).delegating("--url", s.serve("--api-token="+master).url)
			return d
		},
		"HTTP to a host":      func(s site) delegator { return s.serve().delegator() },
		"HTTP to one session": func(s site) delegator { return s.serve("--", demo).delegator() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := connect(newSite(t))
			tools, err := d.session.ListTools(t.Context(), nil)
			must(t, err)
			value{t, "the tools", asJSON(tools.Tools)}.each("name").is(arr{"cancel_task", "follow_up", "get_diff", "list_agents", "start_task", "wait_task"})
			offer := d.ok("list_agents", nil).is(obj{"agents": arr{obj{"agent": present}}, "depth": 0, "maxDepth": 2})

			first := d.ok("start_task", obj{"prompt": "echo walrus", "agent": offer.at("agents.0.agent"), "directory": offer.at("directories.0")})
			first.is(obj{"outcome": "completed", "reply": containing("walrus"), "note": absent})
			id := first.at("sessionId")
			d.ok("follow_up", obj{"sessionId": id, "prompt": `echo {"n": 7}`, "outputSchema": obj{"type": "object", "required": arr{"n"}}}).
				is(obj{"sessionId": id, "outcome": "completed", "output": obj{"n": 7}})
			d.call("follow_up", obj{"sessionId": id, "prompt": "fail"}).
				is(obj{"isError": true, "structuredContent": obj{"outcome": "failed", "error": containing("overloaded")}})

			slow := d.ok("start_task", obj{"prompt": "slow", "waitSeconds": 0}).is(obj{"outcome": absent, "note": containing("wait_task")})
			d.ok("wait_task", obj{"key": slow.at("key"), "waitSeconds": 0.2}).is(obj{"outcome": absent})
			d.ok("cancel_task", keyOf(slow)).is(obj{"outcome": "cancelled"})
			lab.Eventually(t, "progress", func() bool { return len(d.progress) > 0 && strings.Contains(<-d.progress, slow.at("key").str()) })
			d.ok("cancel_task", keyOf(first)).is(obj{"outcome": "completed"})
			d.ok("wait_task", keyOf(first)).is(obj{"reply": containing("walrus")})
			d.refused("wait_task", obj{"key": "nothing"}).is(containing("task"))
			d.refused("start_task", obj{"prompt": "hi", "waitSeconds": -1}).is(containing("waitSeconds"))
		})
	}
}

func TestWithNoServerRequestsAreDeniedAndTheCallerHears(t *testing.T) {
	t.Parallel()
	d, p := newSite(t).delegating("--permission-mode", "acceptEdits")
	task := d.ok("start_task", obj{"prompt": "approve"})
	task.is(obj{"outcome": "completed", "reply": containing("refused"), "denied": arr{present}, "note": containing("denied", "--permission-mode")})
	d.ok("follow_up", obj{"sessionId": task.at("sessionId"), "prompt": "echo hi"}).is(obj{"denied": absent, "note": absent})
	d.refused("start_task", obj{"prompt": "approve", "permissionMode": "bypass"}).is(containing("bypass", "acceptEdits"))

	// A signal does not wait for a call that is under way.
	slow := d.ok("start_task", obj{"prompt": "slow", "waitSeconds": 0})
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		d.abandon("wait_task", keyOf(slow))
	}()
	lab.Eventually(t, "the wait", func() bool { return len(d.progress) > 0 && strings.Contains(<-d.progress, slow.at("key").str()) })
	p.signal(syscall.SIGTERM)
	<-ended
}

func TestAServersVariablesDoNotWidenOrMoveMCP(t *testing.T) {
	t.Parallel()
	d, _ := newSite(t).with("AGENTAPI_PERMISSION_MODE=bypass", "AGENTAPI_URL=not a URL", "AGENTAPI_DELEGATE_DIRS=/").delegating()
	d.ok("start_task", obj{"prompt": "approve"}).is(obj{"reply": containing("refused")})
	d.refused("start_task", obj{"prompt": "hi", "directory": ".."}).is(containing("outside"))
}

func TestWithNoServerACancelledCallStopsItsTask(t *testing.T) {
	t.Parallel()
	d, _ := newSite(t).delegating()
	ctx, cancel := context.WithCancel(t.Context())
	said := make(chan string, 1)
	go func() {
		said <- <-d.progress
		cancel()
	}()
	params := &mcp.CallToolParams{Name: "start_task", Arguments: obj{"prompt": "slow"}}
	params.SetProgressToken("start")
	_, err := d.session.CallTool(ctx, params)
	isKind(t, err, context.Canceled)
	d.call("wait_task", obj{"key": strings.Fields(<-said)[2], "waitSeconds": 90}).at("structuredContent").is(obj{"outcome": "cancelled"})
}

func TestUntrustedMCPMakesOnlyUntrustedSessions(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	must(t, os.Chmod(site.write("aider", "#!/bin/sh\n"), 0o700))
	d, _ := site.with("PATH=" + site.dir).delegating("--untrusted")
	d.refused("start_task", obj{"prompt": "hi", "agent": "aider"}).is(containing("Aider", "hooks"))
	d.ok("start_task", obj{"prompt": "hi", "agent": demo}).is(obj{"outcome": "completed"})
	single, _ := site.delegating("--untrusted", "--url", startDemo(t).url)
	single.refused("start_task", obj{"prompt": "hi"}).is(containing("--untrusted"))
}

func TestAnMCPCallerGetsNoMoreThanTheServerWasStartedWith(t *testing.T) {
	t.Parallel()
	site, outside := newSite(t), t.TempDir()
	must(t, os.Mkdir(site.path("part"), 0o700))
	must(t, os.Symlink(outside, site.path("door")))
	s := site.serve("--permission-mode", "acceptEdits")
	d := s.delegator() // an admin, as an agent on this machine is

	d.ok("list_agents", nil).is(obj{"permissionModes": arr{"ask", "acceptEdits"}})
	for _, mode := range []string{"bypass", "bypassPermissions", "auto", "dontAsk"} {
		d.refused("start_task", obj{"prompt": "hi", "permissionMode": mode}).is(containing("was started with"))
	}
	for _, dir := range []string{outside, "..", "door", site.dir + "/part/../..", site.dir + "-twin"} {
		d.refused("start_task", obj{"prompt": "hi", "directory": dir}).is(containing("outside", "--delegate-dirs"))
	}
	d.refused("start_task", obj{"prompt": " /permissions"}).is(containing("own commands"))
	for _, prompt := range []string{"!touch x", "hi\n/run touch x"} {
		d.refused("start_task", obj{"prompt": prompt, "agent": "aider"}).is(containing("own commands"))
	}
	s.get("/v1/sessions").is(obj{"total": 0})

	task := d.ok("start_task", obj{"prompt": "approve", "permissionMode": "ask", "directory": "part"})
	task.is(obj{"status": "waiting", "request": obj{"kind": "approval"}, "note": containing("person")})
	id := task.at("sessionId").str()
	s.get("/v1/sessions/" + id).is(obj{"depth": 1, "projectPath": matching("/part$")})
	d.ok("wait_task", obj{"key": task.at("key"), "waitSeconds": 0.05}).is(obj{"status": "waiting"})
	s.conversationOf(id).respond(task.at("request"), allow)
	d.ok("wait_task", keyOf(task)).is(obj{"outcome": "completed", "reply": containing("allowed"), "denied": absent})

	d.refused("follow_up", obj{"sessionId": id, "prompt": "hi", "permissionMode": "bypass"}).is(containing("was started with"))
	s.conversationOf(id).ok("PUT /settings", obj{"permission_mode": "bypass"})
	d.refused("follow_up", obj{"sessionId": id, "prompt": "hi"}).is(containing("that session", "bypass"))
	d.refused("follow_up", obj{"sessionId": s.create(demo, outside).id, "prompt": "hi"}).is(containing("that session", "outside"))

	home, _ := site.with("HOME="+site.dir).delegating("--url", s.url)
	home.refused("start_task", obj{"prompt": "hi"}).is(containing("too wide", "--delegate-dirs"))
	named, _ := site.delegating("--url", s.url, "--delegate-dirs", outside)
	named.ok("start_task", obj{"prompt": "![a picture](x.png)"}).is(obj{"outcome": "completed"})
}

func TestEachMCPCallHasItsOwnCallersRights(t *testing.T) {
	t.Parallel()
	s := hostDemo(t, "--api-token="+master)
	admin := s.bearer(master)
	task := admin.delegator().ok("start_task", obj{"prompt": "echo walrus"})
	again := obj{"sessionId": task.at("sessionId"), "prompt": "echo again"}

	reader, _ := holder(admin, nil, "read")
	reader.delegator().ok("wait_task", keyOf(task)).is(obj{"reply": containing("walrus")})
	reader.delegator().refused("follow_up", again).is(containing("scope"))
	sender, _ := holder(admin, nil, "read", "send")
	sender.delegator().refused("start_task", obj{"prompt": "hi"}).is(containing("admin"))
	sender.delegator().ok("follow_up", again)
	other := admin.create(demo, s.site.dir)
	guest, _ := holder(admin, obj{"name": "guest", "sessionId": other.id}, "read", "send")
	guest.delegator().refused("wait_task", keyOf(task)).is(not(containing("walrus")))
	guest.delegator().refused("follow_up", again)
	guest.delegator().ok("follow_up", obj{"sessionId": other.id, "prompt": "hi"})

	admin.get("/v1/audit").at("entries").where(obj{"details": obj{"via": "mcp"}, "action": "POST /v1/tasks"}).is(arr{
		obj{"actor": "guest", "status": 202}, obj{"actor": "read+send", "status": 202}, obj{"actor": "read+send", "status": 403},
		obj{"actor": "read", "status": 403}, obj{"actor": "api-token", "status": 202},
	})

	// A client of an older protocol, whose file has a BOM.
	plain := reader.header("Accept", "application/json, text/event-stream")
	plain.ok("POST /v1/mcp", "\ufeff"+show(obj{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": obj{"name": "follow_up", "arguments": again}})).
		is(containing(`"isError":true`, "scope"))
	plain.call("POST /v1/mcp", strings.Repeat(" ", 1<<20+1)).refused(413)
}

func TestDelegationIsLimitedInDepthAndBreadth(t *testing.T) {
	t.Parallel()
	s := hostDemo(t)
	top := s.delegator()
	sibling := top.ok("start_task", obj{"prompt": "approve"}).at("sessionId")

	child, _ := s.site.with("AGENTAPI_CHAIN=1/2").delegating("--url", s.url)
	child.refused("follow_up", obj{"sessionId": sibling, "prompt": "hi"}).is(containing("deeper"))
	id := child.ok("start_task", obj{"prompt": "hi"}).at("sessionId").str()
	s.get("/v1/sessions/" + id).is(obj{"depth": 2})
	child.ok("follow_up", obj{"sessionId": id, "prompt": "hi"})
	grandchild, _ := s.site.with("AGENTAPI_CHAIN=2/2").delegating("--url", s.url, "--max-depth", "9")
	grandchild.refused("start_task", obj{"prompt": "hi"}).is(containing("depth 2", "--max-depth is 2"))

	for range 14 {
		top.ok("start_task", obj{"prompt": "approve"})
	}
	p, last := s.peer(), a2aText("approve", nil)
	task := p.send(last)
	top.refused("start_task", obj{"prompt": "hi"}).is(containing("16 delegated sessions"))
	p.refused(a2a.ErrServerError, a2aText("hi", nil)).is(containing("16 delegated sessions"))
	p.send(last).is(obj{"id": task.at("id")})
	p.send(a2aAnswer(task, a2a.NewTextPart("deny")))
	p.send(a2aText("hi", nil)).is(inState(a2a.TaskStateCompleted))
}

func TestMCPRefusesBadFlags(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.refusal("mcp", "--max-depth", "-1").is(containing("--max-depth"))
	s.refusal("mcp", "--delegate-dirs", "nowhere").is(containing("--delegate-dirs", "nowhere"))
	s.refusal("mcp", "--url", "localhost:1", "--permission-mode", "bypass").is(containing("--permission-mode", "--url"))
	s.refusal("mcp", "--permission-mode=").is(containing("--permission-mode is empty"))
}
