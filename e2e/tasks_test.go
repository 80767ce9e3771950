package e2e

import (
	"maps"
	"net/http"
	"path/filepath"
	"sync"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

// order starts a task, and returns its path.
func (c client) order(body obj) string {
	c.t.Helper()
	return "/v1/tasks/" + c.call("POST /v1/tasks", body).hasStatus(http.StatusAccepted).at("key").str()
}

// result waits until a task ends or needs an answer.
func (c client) result(path string) value {
	c.t.Helper()
	return c.get(path + "?wait=100")
}

var needsOK = obj{"type": "object", "properties": obj{"ok": obj{"type": "boolean"}}, "required": arr{"ok"}, "additionalProperties": false}

func TestATaskFromOneCallToItsEnd(t *testing.T) {
	t.Parallel()
	s := hostDemo(t)
	first := s.result(s.order(obj{"prompt": `echo {"ok": true}`, "runtime": demo, "projectPath": s.site.dir, "outputSchema": needsOK})).
		is(obj{"status": "ended", "outcome": "completed", "output": exactly(obj{"ok": true}), "cost": obj{"calls": 1, "priced": false}, "error": absent})
	id := first.at("sessionId").str()
	in := func(prompt string, more ...any) obj {
		body := obj{"prompt": prompt, "sessionId": id}
		for i := 0; i < len(more); i += 2 {
			body[more[i].(string)] = more[i+1]
		}
		return body
	}

	asking := s.order(in("approve", "permissionMode", "ask"))
	request := s.result(asking).is(obj{"status": "waiting", "outcome": absent}).at("request").is(obj{"kind": "approval"})
	s.get(asking + "?wait=0.01&past=" + request.at("id").str()).at("request").is(request)
	queued, late := s.order(in("never")), s.order(in("late", "timeoutSeconds", 0.01))
	s.result(late).is(obj{"outcome": "timed_out", "startedAt": absent})
	s.get(queued).is(obj{"status": "queued", "prompt": "never", "request": absent})
	s.ok("POST "+queued+"/cancel", nil).is(obj{"outcome": "cancelled"})
	s.call("POST "+queued+"/cancel", nil).refused(409)
	s.under("/s/"+id).respond(request, obj{"option_id": request.at("options.0.id")})
	s.result(asking).is(obj{"outcome": "completed", "reply": containing("allowed"), "output": absent})

	s.result(s.order(in("approve", "permissionMode", "ask", "onRequest", "deny"))).is(obj{"outcome": "completed", "reply": containing("refused")})
	s.result(s.order(in("echo no", "outputSchema", needsOK))).is(obj{"outcome": "invalid_output", "reply": present, "output": absent, "error": containing("JSON")})
	s.result(s.order(in("fail"))).is(obj{"outcome": "failed", "errorKind": "provider"})
	slow := s.order(in("slow"))
	s.ok("POST "+slow+"/cancel", nil)
	s.result(slow).at("outcome").is("cancelled")

	s.result(s.order(obj{"prompt": "other", "runtime": demo, "projectPath": s.site.dir, "model": "nope"})).
		is(obj{"outcome": "failed", "errorKind": "refused", "error": containing(`"nope"`, "demo-swift")})
	page := s.get("/v1/tasks?limit=3")
	page.at("tasks").each("prompt").is(arr{"other", "slow", "fail"})
	s.get("/v1/tasks?sessionId=" + id + "&before=" + page.at("next").str()).is(obj{"next": absent}).
		at("tasks").each("outcome").is(arr{"invalid_output", "completed", "timed_out", "cancelled", "completed", "completed"})
}

func TestABadTaskIsRefusedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	s := hostDemo(t)
	for cause, change := range map[string]obj{
		"blank": {"prompt": " "}, "not both": {"sessionId": "x"}, "both a runtime": {"projectPath": ""}, "hal": {"runtime": "hal"},
		"unexpected property": {"max_usd": 1}, "maxUsd": {"maxUsd": 0}, "timeoutSeconds": {"timeoutSeconds": -1}, "yolo": {"permissionMode": "yolo"},
		"nothing is fetched": {"outputSchema": obj{"$ref": s.url + "/openapi.json"}}, "price": {"maxUsd": 1, "model": "demo-deep"},
	} {
		change = merged(obj{"prompt": "hi", "runtime": demo, "projectPath": s.site.dir}, change)
		s.call("POST /v1/tasks", change).refused(400).is(containing(cause))
	}
	s.call("POST /v1/tasks", obj{"prompt": "hi"}).refused(400).is(containing("name a session"))
	s.call("GET /v1/tasks/x", nil).refused(404)
	s.call("GET /v1/tasks/x?wait=NaN", nil).refused(400)
	s.get("/v1/sessions").at("total").is(0)
}

func merged(base, change obj) obj {
	maps.Copy(base, change)
	return base
}

func TestARepeatedTaskRunsOnceAcrossACrash(t *testing.T) {
	t.Parallel()
	s := hostDemo(t, "--state-db", filepath.Join(t.TempDir(), "state.db"))
	body := obj{"prompt": "echo once", "runtime": demo, "projectPath": s.site.dir, "timeoutSeconds": 1000}
	var together sync.WaitGroup
	for range 4 {
		together.Go(func() { s.header("Idempotency-Key", "k").order(body) })
	}
	together.Wait()
	path := s.header("Idempotency-Key", "k").order(body)
	done := s.result(path).is(obj{"outcome": "completed"})
	message := func(c client) value {
		return c.header("Idempotency-Key", "m").call("POST /v1/sessions/"+done.at("sessionId").str()+"/messages", obj{"content": "echo too"}).hasStatus(202).value
	}
	sent := message(s.client)

	s.kill()
	s = s.site.serve(s.cmd.Args[2:]...)
	s.header("Idempotency-Key", "k").call("POST /v1/tasks", body).hasStatus(202).is(done)
	message(s.client).is(sent)
	s.header("Idempotency-Key", "k").call("POST /v1/tasks", merged(body, obj{"prompt": "other"})).refused(422)
	s.get("/v1/tasks").at("tasks").each("prompt").is(arr{"echo too", "echo once"})
	s.get("/v1/sessions").at("total").is(1)

	s.result("/v1/tasks/" + sent.at("taskKey").str())
	s.ok("DELETE /v1/sessions/"+done.at("sessionId").str(), nil)
	s.header("Idempotency-Key", "k").call("POST /v1/tasks", body).refused(404).is(containing("deleted"))
	s.get("/v1/tasks").at("tasks").is(arr{})
}

func TestTasksKeepToATokensRights(t *testing.T) {
	t.Parallel()
	s := hostDemo(t, "--permission-mode", "ask")
	mine, other := s.create(demo, s.site.dir), s.create(demo, s.site.dir)
	theirs := s.order(obj{"prompt": "slow", "sessionId": other.id})
	c, _ := holder(s.client, obj{"sessionId": mine.id}, "read", "send")
	for _, body := range []obj{{"sessionId": other.id}, {"runtime": demo, "projectPath": s.site.dir}, {"permissionMode": "bypass"}, {"prompt": "/login"}} {
		c.call("POST /v1/tasks", merged(obj{"prompt": "hi"}, body)).refused(403)
	}
	c.call("GET "+theirs, nil).refused(404)
	c.call("POST "+theirs+"/cancel", nil).refused(404)
	c.result(c.order(obj{"prompt": "echo mine"})).is(obj{"sessionId": mine.id, "reply": containing("mine")})
	c.get("/v1/tasks").at("tasks").each("prompt").is(arr{"echo mine"})
	sender, _ := holder(s.client, nil, "send")
	sender.ok("POST "+theirs+"/cancel", nil).is(obj{"prompt": "", "reply": absent})
}

func TestATasksSettingsAreItsOwnOnRealAgents(t *testing.T) {
	t.Parallel()
	for agent, lent := range map[string]obj{
		"claude": {"model": "sonnet", "prompt": `[[tool Write {"file_path":"$PLAN","content":"# The plan"}]] [[tool ExitPlanMode {}]]`},
		"codex":  {"model": "gpt-6-sol", "prompt": "[[say <proposed_plan>\n# The plan\n</proposed_plan>]]"},
	} {
		t.Run(agent, func(t *testing.T) {
			t.Parallel()
			s := labSite(t, lab.New(t)).with("IS_SANDBOX=1").serve("--", agent)
			own := func() value {
				s.result(s.order(obj{"prompt": "[[say back]]"})).is(obj{"reply": "back"})
				return s.get("/settings").at("settings")
			}
			before := own()
			s.result(s.order(merged(obj{"permissionMode": "plan", "effort": "low", "onRequest": "deny"}, lent))).
				is(obj{"outcome": "completed", "reply": containing("# The plan")})
			own().is(before)
			s.result(s.order(obj{"prompt": "[[run touch allowed]] [[say marigold]]", "permissionMode": "bypass", "maxUsd": 100})).
				is(obj{"outcome": "completed", "reply": "marigold", "cost": obj{"priced": true, "calls": 2}, "changes": obj{"files": arr{obj{"path": "allowed"}}}})
			s.result(s.order(obj{"prompt": "[[run touch denied]] [[recall marigold]]", "permissionMode": "ask", "onRequest": "deny"})).
				is(obj{"outcome": "completed", "reply": "remembered", "changes": obj{"files": arr{}}})
		})
	}
}

// Kimi Code stores a conversation's mode, and does not report it.
func TestKimiDoesNotKeepATasksBypass(t *testing.T) {
	t.Parallel()
	s := labSite(t, lab.New(t)).serve("--transport", "acp", "--", "kimi")
	s.result(s.order(obj{"prompt": "[[run touch allowed]]", "permissionMode": "bypass"})).at("changes.files").each("path").is(arr{"allowed"})
	s.result(s.order(obj{"prompt": "[[run touch denied]]", "onRequest": "deny"})).is(obj{"outcome": "completed", "changes": obj{"files": arr{}}})
}
