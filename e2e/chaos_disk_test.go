package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

// fillDisk leaves no room on the file system of dir, until free is called.
func fillDisk(t *testing.T, dir string) (free func()) {
	ballast := filepath.Join(dir, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 9<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk is not full: %v", err)
	}
	return func() { must(t, os.Remove(ballast)) }
}

func TestChaosOnAFullDisk(t *testing.T) {
	t.Parallel()
	for name, host := range map[string]bool{"host": true, "single": false} {
		t.Run(name, func(t *testing.T) {
			l := lab.New(t)
			disk := l.SmallDisk()
			must(t, os.WriteFile(filepath.Join(l.Dir, "file"), []byte("for a worktree to check out"), 0o600))
			must(t, l.Command("sh", "-c", "git add . && git -c user.name=a -c user.email=a@example.com commit -qm first").Run())
			r := newRig(t, l, host, disk)
			s := r.site.serve(r.args...)
			id := r.sessionOn(s)
			talk := s.under("/s/" + id)
			talk.ask("earlier quick")
			running := talk.send("running allow")
			request := talk.awaitRequest()
			queued := talk.send("queued quick")

			free := fillDisk(t, disk)
			refusesNewWork(r, s, id)
			talk.respond(request, allow)
			talk.awaitReply(running).is("running allow")
			refusesNewWork(r, s, id)
			talk.queued().each("task_key").is(arr{queued})
			expect(t, "how often the queued message has run", r.witnessed()["received queued quick"], 0)

			free()
			talk.awaitReply(queued).is("queued quick")
			// A refusal has not used up its idempotency key.
			again := s.header("Idempotency-Key", "task").call("POST /v1/tasks", obj{"prompt": "refused quick", "sessionId": id})
			talk.awaitReply(again.hasStatus(http.StatusAccepted).at("key").str())
			prompts, sessions := arr{"earlier quick", "running allow", "queued quick", "refused quick"}, 1
			talk.prompts().is(prompts)
			ledger := obj{"allow running allow": 1}
			for _, prompt := range prompts {
				ledger["received "+prompt.(string)], ledger["completed "+prompt.(string)] = 1, 1
			}
			if host {
				made := s.header("Idempotency-Key", "new").call("POST /v1/tasks", obj{"prompt": "new quick", "runtime": "claude", "projectPath": l.Dir})
				s.get("/v1/tasks/" + made.hasStatus(http.StatusAccepted).at("key").str() + "?wait=600").is(obj{"outcome": "completed"})
				ledger["received new quick"], ledger["completed new quick"], sessions = 1, 1, 2
			}
			expect(t, "the ledger", r.witnessed(), exactly(ledger))
			r.hooks.await("task.completed", obj{"task_key": running, "reply": "running allow"})

			before := talk.snapshot()
			s.kill()
			s = r.site.serve(r.args...)
			s.under("/s/" + id).snapshot().is(before)
			s.get("/v1/sessions").is(obj{"total": sessions})
		})
	}
}

// refusesNewWork tries every way in.
func refusesNewWork(r *rig, s *server, id string) {
	const prompt, status = "refused quick", http.StatusInsufficientStorage
	cause, talk := matching("(?i)disk is full|no space left"), s.under("/s/"+id)
	for _, mode := range []string{"queue", "steer", "interrupt"} {
		talk.call("POST /message", obj{"type": "user", "content": prompt, "dispatch_mode": mode}).problem(status).at("detail").is(cause)
	}
	talk.postForm("/upload", part{"file", "notes.txt", "notes"}).problem(status).at("detail").is(cause)
	for _, files := range []arr{{}, {attachment("document", "text/plain", "notes")}} {
		s.call("POST /v1/sessions/"+id+"/messages", obj{"content": prompt, "queue": true, "attachments": files}).refused(status).is(cause)
	}
	s.header("Idempotency-Key", "task").call("POST /v1/tasks", obj{"prompt": prompt, "sessionId": id}).refused(status).is(cause)
	s.delegator().refused("follow_up", obj{"sessionId": id, "prompt": prompt}).is(cause)
	message := a2aText(prompt, nil)
	message.Message.ContextID = id
	_, err := s.peer().SendMessage(r.t.Context(), message)
	expect(r.t, "the refusal over A2A", fmt.Sprint(err), cause)
	if r.host {
		s.call("POST /v1/sessions", obj{"runtime": "claude", "projectPath": r.lab.Dir}).refused(status).is(cause)
		s.call("POST /v1/sessions/"+id+"/fork", obj{}).refused(status).is(cause)
		for _, worktree := range []bool{false, true} {
			order := obj{"prompt": "new quick", "runtime": "claude", "projectPath": r.lab.Dir, "worktree": worktree}
			s.header("Idempotency-Key", "new").call("POST /v1/tasks", order).refused(status).is(cause)
		}
	}
}
