package opencode

import (
	"errors"
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

// rig is a translator with no server.
type rig struct {
	*agenttest.Recorder
	*translator
	calls []*pendingCall
}

type pendingCall struct {
	method, path string
	body         any
	then         func(reply)
}

func (c *pendingCall) posted() posted { return agent.Decode[posted]([]byte(agenttest.JSON(c.body))) }

// tryRig shakes hands, with some of the greetings replaced.
func tryRig(t agenttest.T, known setup, replaced map[string]string) (r *rig, err error) {
	r = &rig{Recorder: agenttest.NewRecorder(t)}
	known.readPlan = func(path string) (string, error) { return "the plan at " + path, nil }
	r.translator = newTranslator(known, r.Emit, func(method, path string, body any, then func(reply)) {
		r.calls = append(r.calls, &pendingCall{method, path, body, then})
	})
	replies := maps.Clone(greetings)
	maps.Copy(replies, replaced)
	r.handshake(func(result error) { err = result })
	for len(r.calls) > 0 {
		c := r.take()
		body := replies[c.path]
		if c.method == http.MethodPatch && replaced[c.path] == "" {
			body = agenttest.JSON(c.body)
		}
		c.then(reply{status: http.StatusOK, body: []byte(body)})
	}
	return r, err
}

func newRig(t agenttest.T, mode agent.Mode) *rig {
	r, err := tryRig(t, setup{chosen: agent.Settings{Mode: mode}}, nil)
	must(t, err)
	return r
}

func (r *rig) take() *pendingCall {
	c := r.calls[0]
	r.calls = r.calls[1:]
	return c
}

func (r *rig) answerAll() {
	for len(r.calls) > 0 {
		r.take().then(reply{status: http.StatusOK})
	}
}

func (r *rig) feed(events ...string) {
	for _, event := range events {
		r.receive([]byte(event), false)
	}
}

// begin sends a prompt, and opens the step "a" for it. It returns the message's ID.
func (r *rig) begin(t agenttest.T) string {
	prompt := agenttest.Prompt("hi")
	r.Expect(prompt.ID)
	must(t, r.send(prompt))
	id := r.calls[len(r.calls)-1].posted().MessageID
	r.feed(userEvent(id), statusEvent("busy"), assistantEvent("a", id, nil))
	return id
}

func TestHandshakeRefusals(t *testing.T) {
	for _, c := range []struct {
		known      setup
		path, body string
		want       string
	}{
		{setup{}, "/config/providers", `{"providers": []}`, "logged in"},
		{setup{}, "/config", `{"model": "p/typo"}`, "no model p/typo"},
		{setup{}, "/agent", `{"changed": true}`, "no primary agent"},
		{setup{}, "/session", `{"id": "../x"}`, "as a session's ID"},
		{setup{command: command{agent: "general"}}, "", "", `one of ["build" "plan"]`},
		{setup{chosen: agent.Settings{Mode: agent.ModePlan}}, "/agent", `[{"name": "build"}]`, `"plan" is not on offer`},
		{setup{chosen: agent.Settings{Mode: agent.ModeAsk}}, "/session/ses_1", `{"id": "ses_1"}`, "cannot be made to ask"},
		{setup{resume: testSession}, "/session/ses_1", `{"id": "ses_1", "directory": "/other"}`, "no longer has this conversation: it belongs to the directory /other"},
	} {
		_, err := tryRig(t, c.known, map[string]string{c.path: c.body})
		errorHas(t, err, c.want)
	}
}

func TestResumeReportsWhatTheSessionHas(t *testing.T) {
	r, err := tryRig(t, setup{resume: testSession}, map[string]string{
		"/session/ses_1": `{"id": "ses_1", "directory": "/project", "title": "Old work", "model": {"providerID": "p", "id": "retired"}}`,
		"/session/ses_1/message?limit=4": `[{"info": {"providerID": "p", "modelID": "m", "tokens": {"input": 70}}},
			{"info": {"providerID": "p", "modelID": "m", "tokens": {"input": 0}}}]`,
	})
	must(t, err)
	current := r.Current()
	equal(t, "title and model", current.Title+" "+current.Settings.Model, "Old work p/m")
	equal(t, "context", *current.Usage.Context, agent.ContextUsage{Used: 70, Size: 1000})
	contains(t, "warnings", notices(r.Recorder), "p/retired")
}

func TestModelThatOpenCodePicksIsReported(t *testing.T) {
	r, err := tryRig(t, setup{}, map[string]string{"/config": `{}`})
	must(t, err)
	equal(t, "model", r.Current().Settings.Model, "")
	must(t, r.send(agenttest.Prompt("hi")))
	equal(t, "the model asked for", decoded(r.calls[0].body)["model"], nil)
	model := object{"providerID": "p", "modelID": "org/other"}
	r.feed(eventOf("message.updated", object{"info": object{"id": r.calls[0].posted().MessageID, "role": "user", "model": model}}))
	equal(t, "model", r.Current().Settings.Model, "p/org/other")
	equal(t, "its name on the wire", modelRef("p/org/other"), model)
}

func TestTokensAreCountedOnce(t *testing.T) {
	r := newRig(t, "")
	id := r.begin(t)
	r.feed(assistantEvent("a", id, finished(nil)), assistantEvent("a", id, finished(nil)), assistantEvent("old", "x", finished(nil)), statusEvent("idle"))
	r.answerAll()
	equal(t, "tokens", *only(t, r.AwaitTurnEnd(), agent.ItemUsage).Tokens, agent.Tokens{Input: 1, Output: 6, CacheRead: 8, CacheWrite: 16})
	equal(t, "context", r.Current().Usage.Context.Used, 31)
}

func TestOnlyAStepThatFinishedWellCompletesTheTurn(t *testing.T) {
	for finish, want := range map[string]string{"length": "output limit", "error": "model call failed"} {
		r := newRig(t, "")
		id := r.begin(t)
		r.feed(assistantEvent("a", id, object{"time": object{"completed": 1}, "finish": finish}), statusEvent("idle"))
		r.answerAll()
		failed(t, r.AwaitTurnEnd(), agent.FailureProvider, want)
	}
}

func TestSubagentThatEndsFirstDoesNotEndTheTurn(t *testing.T) {
	r := newRig(t, "")
	id := r.begin(t)
	r.answerAll()
	r.feed(eventOf("session.status", object{"sessionID": "ses_subagent", "status": object{"type": "idle"}}), permissionEvent("p", "ses_subagent"))
	equal(t, "request", r.AwaitRequest().ID, "p")
	equal(t, "turns ended", len(agenttest.All[agent.TurnEnded](r.Recorder)), 0)
	r.feed(textEvent("a", "parent", true), assistantEvent("a", id, finished(nil)), statusEvent("idle"))
	r.answerAll()
	completed(t, r.AwaitTurnEnd(), "parent")
}

func TestUnknownRequestFailsTheTurn(t *testing.T) {
	r := newRig(t, "")
	r.begin(t)
	r.feed(eventOf("elicitation.asked", object{"id": "x"}))
	equal(t, "call", r.calls[1].path, "/session/ses_1/abort")
	r.answerAll()
	r.feed(statusEvent("idle"))
	failed(t, r.AwaitTurnEnd(), agent.FailureProtocol, "elicitation.asked")
	contains(t, "warnings", notices(r.Recorder), "elicitation.asked")
}

func TestSubagentAtTheUsageLimitEndsTheTurn(t *testing.T) {
	r := newRig(t, "")
	r.begin(t)
	retry := object{"type": "retry", "message": "Free usage exceeded", "action": object{"reason": "free_tier_limit"}}
	r.feed(eventOf("session.status", object{"sessionID": "ses_subagent", "status": retry}))
	r.answerAll()
	r.feed(statusEvent("idle"))
	equal(t, "reset is known", failed(t, r.AwaitTurnEnd(), agent.FailureLimit, "Free usage").ResetsAt.IsZero(), true)
}

func TestRequestAfterTheTurnIsRejected(t *testing.T) {
	r := newRig(t, agent.ModeBypass)
	r.feed(permissionEvent("late", testSession))
	equal(t, "reply", decoded(r.take().body), object{"reply": "reject"})
}

func TestUnpromptedWork(t *testing.T) {
	r := newRig(t, "")
	r.feed(statusEvent("busy"), assistantEvent("a", "report", nil), textEvent("a", "one", true), assistantEvent("a", "report", finished(nil)), statusEvent("idle"))
	equal(t, "prompt", completed(t, r.AwaitTurnEnd(), "one").PromptID, "")

	// A prompt takes over such a turn, which then lasts until the prompt is answered.
	r.feed(statusEvent("busy"), assistantEvent("b", "report", nil))
	prompt := agenttest.Prompt("hi")
	r.Expect(prompt.ID)
	must(t, r.send(prompt))
	id := r.calls[0].posted().MessageID
	r.feed(userEvent(id), assistantEvent("b", "report", finished(nil)), statusEvent("idle"))
	r.answerAll()
	r.feed(statusEvent("busy"), assistantEvent("c", id, nil), textEvent("c", "two", true), assistantEvent("c", id, finished(nil)), statusEvent("idle"))
	equal(t, "prompt", completed(t, r.AwaitTurnEnd(), "two").PromptID, prompt.ID)
}

func TestAnswerThatFailsCanBeGivenAgain(t *testing.T) {
	r := newRig(t, agent.ModeAsk)
	r.begin(t)
	r.take()
	r.feed(permissionEvent("p", testSession))
	var results []error
	for _, status := range []int{http.StatusInternalServerError, http.StatusNotFound} {
		r.respond("p", option(optionAlways), func(err error) { results = append(results, err) })
		r.take().then(reply{status: status})
	}
	errorHas(t, results[0], "HTTP 500")
	equal(t, "not pending", errors.Is(results[1], agent.ErrNotPending), true)
	equal(t, "remembered", r.allowed, nil)
}

func FuzzTranslator(f *testing.F) {
	question := object{"question": "Plan at a.md is complete. Go?", "custom": false}
	for _, seed := range [][]string{
		{textEvent("a", "", false), deltaEvent("a", "x"), textEvent("a", "x", true), assistantEvent("a", "u", finished(nil)), statusEvent("idle")},
		{toolEvent("a", object{"status": "running", "input": object{}}), permissionEvent("p", testSession), toolEvent("a", object{"status": "error"})},
		{eventOf("question.asked", object{"id": "q", "questions": []object{question}}), eventOf("question.rejected", object{"requestID": "q"})},
		{statusEvent("retry"), eventOf("session.error", object{"error": problemOf("APIError", "no")}), statusEvent("idle"), statusEvent("idle")},
	} {
		f.Add(strings.Join(seed, "\n"))
	}
	f.Fuzz(func(t *testing.T, lines string) {
		r := newRig(t, agent.ModePlan)
		r.begin(t)
		for frames := eventFrames(strings.NewReader("data: " + strings.ReplaceAll(lines, "\n", "\n\ndata: "))); ; r.answerAll() {
			frame, err := frames.Next()
			if err != nil {
				return // the recorder has checked every event
			}
			r.receive(frame.Data, false)
		}
	})
}
