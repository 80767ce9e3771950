package opencode

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

const (
	optionAllow  = "allow"
	optionAlways = "allow_always"
	optionDeny   = "deny"
	optionCancel = "cancel"

	maxRequestTitle = 200
)

// planQuestion is what the plan_exit tool asks. The model's own questions always take free text.
var planQuestion = regexp.MustCompile(`^Plan at (.+\.md) is complete\. `)

// request is one that OpenCode waits on.
type request struct {
	agent.Request
	// always is what "always allow" covers.
	always    []rule
	answering bool
}

func (t *translator) newRequest(e *event, kind agent.RequestKind) *request {
	r := &request{Request: agent.Request{ID: e.ID, Kind: kind}}
	if e.SessionID == t.sessionID {
		r.ToolUseID = e.Tool.CallID
	}
	return r
}

// moot is true for a request that outlived its turn: an abort does not stop a tool from asking.
func (t *translator) moot(e *event) bool {
	if u := t.turn; u != nil {
		return u.interrupted || u.tidied
	}
	return e.SessionID == t.sessionID
}

func (t *translator) open(r *request) {
	if r.ID != "" && t.requests[r.ID] == nil {
		t.requests[r.ID] = r
		t.emit(agent.RequestOpened{Request: r.Request})
	}
}

func (t *translator) onPermission(e *event) {
	r := t.newRequest(e, agent.RequestApproval)
	switch action, reason := t.decide(e); {
	case t.moot(e):
		t.reject(r, "", t.expect)
	case action == actionAllow:
		t.allow(r, t.expect)
	case action == actionDeny:
		t.reject(r, reason, t.expect)
	default:
		r.describe(e)
		r.Feedback = t.turn != nil
		t.open(r)
	}
}

func (r *request) describe(e *event) {
	command, diff := agent.Decode[string](e.Metadata["command"]), agent.Decode[string](e.Metadata["diff"])
	target := strings.Join(e.Patterns, ", ")
	r.ToolName, r.Detail = cmp.Or(e.Permission, "tool"), diff
	always := e.Always
	switch e.Permission {
	case "bash":
		target = cmp.Or(command, target)
	case "external_directory":
		r.Detail = "This is outside the working directory."
	case "doom_loop":
		r.Detail = "The model has made the same call three times in a row."
	case permissionTask:
		r.Detail = "The subagent follows OpenCode's own config, not the permission mode: it may run commands and change files without asking."
		always = e.Patterns // OpenCode suggests every kind of subagent
	}
	r.Title = r.ToolName
	if target != "" && target != "*" {
		r.Title += ": " + strings.ReplaceAll(agent.Excerpt(target, maxRequestTitle), "\n", " ⏎ ")
	}
	if delete(e.Metadata, "diff"); len(e.Metadata) > 0 {
		r.Input, _ = json.Marshal(e.Metadata) // it has just been decoded
	}
	r.Options = []agent.Option{{ID: optionAllow, Label: "Allow", Kind: agent.OptionAllow}}
	for _, pattern := range always {
		r.always = append(r.always, rule{e.Permission, pattern, actionAllow})
	}
	if len(always) > 0 {
		r.Options = append(r.Options, agent.Option{
			ID: optionAlways, Label: "Always allow", Kind: agent.OptionAllowAlways,
			Description: fmt.Sprintf("For this session: %s (%s)", r.ToolName, strings.Join(always, ", ")),
		})
	}
	r.Options = append(r.Options,
		agent.Option{ID: optionDeny, Label: "Deny", Kind: agent.OptionDeny},
		agent.Option{ID: optionCancel, Label: "Deny and stop", Kind: agent.OptionCancel})
}

func (t *translator) onQuestion(e *event) {
	r := t.newRequest(e, agent.RequestQuestion)
	if t.moot(e) {
		t.reject(r, "", t.expect)
		return
	}
	if len(e.Questions) == 0 {
		t.answer(r, [][]string{}, t.expect)
		return
	}
	first := e.Questions[0]
	if file := planQuestion.FindStringSubmatch(first.Question); file != nil && !first.takesText() && t.chosen.Mode == agent.ModePlan && e.SessionID == t.sessionID {
		plan, err := t.readPlan(filepath.Join(t.place.Worktree, file[1]))
		if err != nil {
			plan = fmt.Sprintf("The plan cannot be shown: %v", err)
		}
		r.asPlan(plan)
	} else {
		r.asQuestions(e.Questions)
	}
	t.open(r)
}

func (r *request) asQuestions(questions []question) {
	r.ToolName, r.Title = "question", cmp.Or(agent.Excerpt(questions[0].Question, maxRequestTitle), "Question")
	r.Options = []agent.Option{{ID: optionCancel, Label: "Dismiss and stop", Kind: agent.OptionCancel}}
	for i, q := range questions {
		r.Questions = append(r.Questions, agent.Question{
			ID: fmt.Sprintf("q%d", i+1), Question: q.Question, Header: q.Header,
			Options: q.Options, MultiSelect: q.Multiple, FreeText: q.takesText(),
		})
	}
}

// asPlan names each approval by the mode that follows, the narrowest first.
func (r *request) asPlan(plan string) {
	r.Kind, r.ToolName, r.Title, r.Detail, r.Feedback = agent.RequestPlan, "plan_exit", "Go ahead with this plan?", plan, true
	r.Options = []agent.Option{
		{ID: string(agent.ModeAsk), Label: "Yes, and ask before edits", Kind: agent.OptionAllow},
		{ID: string(agent.ModeAcceptEdits), Label: "Yes, and accept edits", Kind: agent.OptionAllow},
		{ID: string(agent.ModeBypass), Label: "Yes, and bypass permissions", Kind: agent.OptionAllow},
		{ID: optionDeny, Label: "No, keep planning", Kind: agent.OptionDeny},
	}
}

func (t *translator) respond(id string, answer agent.Answer, done func(error)) {
	r, feedback := t.requests[id], strings.TrimSpace(answer.Text)
	if r == nil || r.answering {
		done(agent.ErrNotPending)
		return
	}
	rejects := r.Kind != agent.RequestPlan && (answer.OptionID == optionDeny || answer.OptionID == optionCancel)
	if feedback != "" && !rejects && t.turn != nil {
		// Only a rejection has a place for text. Stored first, a message is read with the tool's result.
		answer.Text = ""
		agent.InOrder(done,
			func(next func(error)) { t.add(agent.Prompt{Text: "A note with my answer: " + feedback}, next) },
			func(next func(error)) { t.respond(id, answer, next) })
		return
	}
	r.answering = true
	then := func(got reply) {
		err := got.err()
		if r.answering = false; err == nil || got.status == http.StatusNotFound {
			delete(t.requests, id)
		}
		if err == nil {
			t.answered(r, answer.OptionID)
		} else if got.status == http.StatusNotFound {
			err = agent.ErrNotPending
		}
		done(err)
	}
	switch {
	case answer.OptionID == optionCancel:
		if u := t.turn; u != nil {
			u.declined = true
		}
		t.reject(r, feedback, then)
	case rejects:
		t.reject(r, cmp.Or(feedback, "Do not try this call again."), then)
	case r.Kind == agent.RequestApproval:
		t.allow(r, then)
	case r.Kind == agent.RequestPlan && answer.OptionID == optionDeny:
		t.answer(r, [][]string{{"No"}}, then)
	case r.Kind == agent.RequestPlan:
		t.answer(r, [][]string{{"Yes"}}, then)
	default:
		var answers [][]string
		for _, q := range r.Questions {
			answers = append(answers, answer.Answers[q.ID])
		}
		t.answer(r, answers, then)
	}
}

// answered does what an option means beyond its reply.
func (t *translator) answered(r *request, option string) {
	switch {
	case option == optionCancel:
		_ = t.interrupt() // the turn may be over
	case option == optionAlways:
		t.allowed = append(t.allowed, r.always...)
	case r.Kind == agent.RequestPlan && option != optionDeny:
		t.chosen.Mode = agent.Mode(option)
		t.reportChange()
	}
}

// allow never says "always": OpenCode would let that win over the denials in its config.
func (t *translator) allow(r *request, then func(reply)) {
	t.track(http.MethodPost, "/permission/"+url.PathEscape(r.ID)+"/reply", object{"reply": "once"}, then)
}

func (t *translator) answer(r *request, answers [][]string, then func(reply)) {
	t.track(http.MethodPost, "/question/"+url.PathEscape(r.ID)+"/reply", object{"answers": answers}, then)
}

// reject stops OpenCode's loop, unless there is a message for the model.
func (t *translator) reject(r *request, message string, then func(reply)) {
	if r.Kind != agent.RequestApproval {
		t.track(http.MethodPost, "/question/"+url.PathEscape(r.ID)+"/reject", nil, then)
		return
	}
	body := object{"reply": "reject"}
	if message != "" {
		body["message"] = message
		if u := t.turn; u != nil && u.step != nil {
			u.step.denied = true
		}
	}
	t.track(http.MethodPost, "/permission/"+url.PathEscape(r.ID)+"/reply", body, then)
}

// expect takes the reply to an answer of our own, without which the turn would hang.
func (t *translator) expect(r reply) {
	if err := r.err(); err != nil && r.status != http.StatusNotFound {
		t.giveUp(protocolFailure("A request could not be answered. " + err.Error()))
	}
}

func (t *translator) withdraw(id string) {
	if r := t.requests[id]; r != nil && !r.answering {
		delete(t.requests, id)
		t.emit(agent.RequestWithdrawn{RequestID: id})
	}
}

// dropRequests rejects those that are open, which an abort would leave pending.
func (t *translator) dropRequests() {
	for _, id := range slices.Sorted(maps.Keys(t.requests)) {
		if r := t.requests[id]; !r.answering {
			t.withdraw(id)
			t.reject(r, "", func(reply) {})
		}
	}
}
