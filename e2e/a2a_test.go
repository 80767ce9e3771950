package e2e

import (
	"errors"
	"iter"
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
)

// A peer is a client of the official A2A SDK, which finds the server by its card.
type peer struct {
	t *testing.T
	*a2aclient.Client
}

func (c client) peer() peer {
	c.t.Helper()
	web := &http.Client{Transport: c}
	card, err := agentcard.NewResolver(web).Resolve(c.t.Context(), c.url)
	must(c.t, err)
	made, err := a2aclient.NewFromCard(c.t.Context(), card, a2aclient.WithJSONRPCTransport(web))
	must(c.t, err)
	return peer{c.t, made}
}

func a2aText(text string, meta obj) *a2a.SendMessageRequest {
	return &a2a.SendMessageRequest{Message: a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(text)), Metadata: meta}
}

// a2aAfter is a new task in the context of another.
func a2aAfter(task value, text string, meta obj) *a2a.SendMessageRequest {
	request := a2aText(text, meta)
	request.Message.ContextID = task.at("contextId").str()
	return request
}

func a2aAnswer(task value, part *a2a.Part) *a2a.SendMessageRequest {
	request := &a2a.SendMessageRequest{Message: a2a.NewMessage(a2a.MessageRoleUser, part)}
	request.Message.TaskID = a2aID(task)
	return request
}

func a2aID(task value) a2a.TaskID { return a2a.TaskID(task.at("id").str()) }

func inState(state a2a.TaskState) obj { return obj{"status": obj{"state": state}} }

func (p peer) got(result any, err error) value {
	p.t.Helper()
	must(p.t, err)
	return value{p.t, "the A2A result", asJSON(result)}
}

func (p peer) send(request *a2a.SendMessageRequest) value {
	p.t.Helper()
	return p.got(p.SendMessage(p.t.Context(), request))
}

func (p peer) task(task value) value {
	p.t.Helper()
	return p.got(p.GetTask(p.t.Context(), &a2a.GetTaskRequest{ID: a2aID(task)}))
}

// refused gives the text of the error.
func (p peer) refused(kind error, request *a2a.SendMessageRequest) value {
	p.t.Helper()
	_, err := p.SendMessage(p.t.Context(), request)
	isKind(p.t, err, kind)
	return value{p.t, "the refusal", err.Error()}
}

func isKind(t *testing.T, err, kind error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("the error is %v, want %v", err, kind)
	}
}

// events reads a stream to its end, and shows each event to seen.
func (p peer) events(stream iter.Seq2[a2a.Event, error], seen func(value)) value {
	p.t.Helper()
	var all arr
	for event, err := range stream {
		v := p.got(a2a.StreamResponse{Event: event}, err)
		all = append(all, v.v)
		seen(v)
	}
	return value{p.t, "the A2A events", all}
}

func TestTheA2AClientCompletesTasks(t *testing.T) {
	t.Parallel()
	for name, args := range map[string][]string{"host": nil, "one session": {"--", demo}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			site := newSite(t)
			args := append([]string{"--state-db", site.path("state.db")}, args...)
			s := site.serve(args...)
			p, ctx := s.peer(), t.Context()

			greeting := a2aText("echo walrus", nil)
			first := p.send(greeting).is(inState(a2a.TaskStateCompleted))
			first.at("artifacts").is(arr{obj{"name": "reply", "parts": arr{obj{"text": containing("walrus")}}}})
			s.get("/v1/sessions").at("sessions").is(arr{obj{"id": first.at("contextId")}})
			p.send(a2aAfter(first, `echo {"n": 7}`, obj{"outputSchema": obj{"type": "object"}})).is(obj{"contextId": first.at("contextId")}).
				at("artifacts.-1").is(obj{"name": "output", "parts": arr{obj{"data": obj{"n": 7}}}})
			p.send(a2aAfter(first, "fail", nil)).is(obj{
				"status":   obj{"state": a2a.TaskStateFailed, "message": obj{"parts": arr{obj{"text": containing("overloaded")}}}},
				"metadata": obj{"outcome": "failed", "errorKind": "provider"},
			})
			p.send(a2aAfter(first, "slow", obj{"timeoutSeconds": 0.05})).is(inState(a2a.TaskStateFailed)).at("metadata.outcome").is("timed_out")

			// A task that had ended before its stream began would be that stream's only event.
			ahead := p.send(a2aAfter(first, "approve", nil))
			events := p.events(p.SendStreamingMessage(ctx, a2aAfter(first, "echo plover", nil)), func(event value) {
				if event.fits(obj{"task": present}) {
					p.send(a2aAnswer(ahead, a2a.NewTextPart("deny")))
				}
			})
			events.at("0.task").is(inState(a2a.TaskStateSubmitted))
			events.at("-2.artifactUpdate").is(obj{"lastChunk": true, "artifact": obj{"parts": arr{obj{"text": containing("plover")}}}})
			events.at("-1.statusUpdate").is(inState(a2a.TaskStateCompleted))

			unwaited := a2aAfter(first, "slow", nil)
			unwaited.Config = &a2a.SendMessageConfig{ReturnImmediately: true}
			slow := p.send(unwaited)
			p.refused(a2a.ErrUnsupportedOperation, a2aAnswer(slow, a2a.NewTextPart("allow")))
			cancel := &a2a.CancelTaskRequest{ID: a2aID(slow)}
			text, stopped := "", false
			p.events(p.SubscribeToTask(ctx, &a2a.SubscribeToTaskRequest{ID: a2aID(slow)}), func(event value) {
				if stopped || !event.fits(obj{"artifactUpdate": present}) {
					return
				}
				if chunk := event.at("artifactUpdate.artifact.parts.0.text").str(); !event.fits(obj{"artifactUpdate": obj{"append": true}}) {
					text = chunk
				} else if text += chunk; strings.Contains(text, "1 2 ") {
					stopped = true
					p.got(p.CancelTask(ctx, cancel)).is(inState(a2a.TaskStateCanceled)).at("artifacts.0.parts.0.text").is(containing(text))
				}
			}).at("-1.statusUpdate").is(inState(a2a.TaskStateCanceled))
			_, err := p.CancelTask(ctx, cancel)
			isKind(t, err, a2a.ErrTaskNotCancelable)
			_, err = p.GetTask(ctx, &a2a.GetTaskRequest{ID: "nothing"})
			isKind(t, err, a2a.ErrTaskNotFound)

			s.stop()
			p = site.serve(args...).peer()
			p.task(first).is(obj{"status": first.at("status"), "artifacts": first.at("artifacts")})
			p.send(greeting).is(obj{"id": first.at("id")})
			page := p.got(p.ListTasks(ctx, &a2a.ListTasksRequest{PageSize: 6})).is(obj{"nextPageToken": present})
			page.at("tasks.0.id").is(slow.at("id"))
			p.got(p.ListTasks(ctx, &a2a.ListTasksRequest{PageToken: page.at("nextPageToken").str(), IncludeArtifacts: true})).
				is(obj{"nextPageToken": "", "tasks": arr{obj{"id": first.at("id"), "artifacts": first.at("artifacts")}}})
			p.got(p.ListTasks(ctx, &a2a.ListTasksRequest{Status: a2a.TaskStateCanceled})).at("tasks").is(arr{obj{"id": slow.at("id")}})
		})
	}
}

func TestA2ARequestsAreInputRequired(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve("--api-token="+master, "--", demo)
	admin := s.bearer(master)
	as := func(scopes ...string) peer {
		c, _ := holder(admin, nil, scopes...)
		return c.peer()
	}
	sender, approver, allowIt := as("read", "send"), as("read", "approve"), a2a.NewTextPart("Allow")
	approver.refused(a2a.ErrUnauthorized, a2aText("hi", nil))
	sender.refused(a2a.ErrUnauthorized, a2aText("hi", obj{"permissionMode": "bypass"}))

	task := sender.send(a2aText("approve", nil)).is(inState(a2a.TaskStateInputRequired))
	task.at("status.message.parts").is(arr{obj{"text": containing("mkdir build", "allow", "deny")}, obj{"data": obj{"kind": "approval"}}})
	sender.refused(a2a.ErrUnauthorized, a2aAnswer(task, allowIt)).is(containing("approve"))
	approver.refused(a2a.ErrUnauthorized, a2aAnswer(task, a2a.NewTextPart("always")))
	approver.refused(a2a.ErrInvalidParams, a2aAnswer(task, a2a.NewTextPart("perhaps"))).is(containing("allow", "deny"))
	approver.refused(a2a.ErrInvalidParams, a2aAnswer(task, a2a.NewDataPart(obj{"option_id": "allow", "request_id": "another"})))
	approver.send(a2aAnswer(task, allowIt)).is(inState(a2a.TaskStateCompleted)).at("artifacts.0.parts.0.text").is(containing("allowed"))
	admin.get("/v1/audit").at("entries.0").is(obj{"actor": "read+approve", "status": 200, "details": obj{"via": "a2a", "decision": "allow"}})

	// The tour asks questions, shows a plan and wants an approval. "allow" would fit the last two.
	task = sender.events(sender.SendStreamingMessage(t.Context(), a2aText("tour", nil)), func(value) {}).at("0.task")
	sender.task(task).is(inState(a2a.TaskStateInputRequired))
	approver.send(a2aAnswer(task, a2a.NewDataPart(obj{"answers": obj{"language": arr{"Go"}, "checks": arr{"Lint"}, "name": arr{"x"}}}))).
		at("status.message.parts.1.data.kind").is("plan")
	retried := a2aAnswer(task, allowIt)
	next := approver.send(retried).is(inState(a2a.TaskStateInputRequired)).at("status.message")
	approver.send(retried).at("status.message").is(next)
	sender.got(sender.CancelTask(t.Context(), &a2a.CancelTaskRequest{ID: a2aID(task)})).is(inState(a2a.TaskStateCanceled))
}

func TestA2AOnAHostTakesTheProjectFromMetadata(t *testing.T) {
	t.Parallel()
	s, project := hostDemo(t), t.TempDir()
	p, meta := s.peer(), obj{"runtime": demo, "projectPath": project, "depth": 0, "traceId": "theirs"}
	task := p.send(a2aText("hi", meta))
	s.get("/v1/sessions/" + task.at("contextId").str()).is(obj{"projectPath": project, "runtime": demo, "depth": 1})
	p.send(a2aAfter(task, "hi", meta)).is(inState(a2a.TaskStateCompleted))
	p.send(a2aText("hi", obj{"effort": "extreme"})).is(inState(a2a.TaskStateRejected)).is(obj{"artifacts": absent})
	p.send(a2aAfter(task, "echo null", obj{"outputSchema": obj{"type": "null"}})).at("artifacts.-1.parts").
		is(arr{obj{"text": "null", "mediaType": "application/json"}})
	_, err := p.GetTask(t.Context(), &a2a.GetTaskRequest{ID: "."})
	isKind(t, err, a2a.ErrTaskNotFound)

	p.refused(a2a.ErrInvalidParams, a2aAfter(task, "hi", obj{"projectPath": s.site.dir})).is(containing(project, "new session"))
	p.refused(a2a.ErrInvalidParams, a2aText("hi", obj{"runtime": "walrus"})).is(containing("walrus"))
	p.refused(a2a.ErrInvalidParams, a2aText("hi", obj{"maxUsd": "much"})).is(containing("maxUsd"))
	p.refused(a2a.ErrInvalidParams, a2aAfter(value{t, "a stranger", obj{"contextId": "nothing"}}, "hi", nil))
	p.refused(a2a.ErrInvalidParams, &a2a.SendMessageRequest{})
	p.refused(a2a.ErrUnsupportedContentType, &a2a.SendMessageRequest{Message: a2a.NewMessage(a2a.MessageRoleUser, a2a.NewRawPart([]byte("x")))})
	s.header("A2A-Version", "1.0").ok("POST /a2a", obj{"jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": obj{"id": task.at("id")}}).
		at("result").is(inState(a2a.TaskStateCompleted))
}

func TestTheAgentCardNamesThePublicAddress(t *testing.T) {
	t.Parallel()
	const path = "/.well-known/agent-card.json"
	s := hostDemo(t, "--max-depth", "0")
	card := s.header("Origin", "https://elsewhere.example").call("GET "+path, nil).hasStatus(http.StatusOK)
	expect(t, "who may read it", card.header.Get("Access-Control-Allow-Origin"), "")
	card.is(obj{
		"supportedInterfaces": arr{obj{"url": s.url + "/a2a"}}, "skills": arr{obj{"id": demo}},
		"securitySchemes": obj{"bearer": obj{"httpAuthSecurityScheme": obj{"scheme": "Bearer"}}},
	})
	s.peer().refused(a2a.ErrUnauthorized, a2aText("hi", nil)).is(containing("--max-depth"))
	s.header("X-Forwarded-Proto", "https").header("X-Forwarded-Host", "proxy.example").get(path).at("supportedInterfaces.0.url").is("https://proxy.example/a2a")
	hostDemo(t, "--public-url", "https://box.example/agent/").get(path).at("supportedInterfaces.0.url").is("https://box.example/agent/a2a")
}
