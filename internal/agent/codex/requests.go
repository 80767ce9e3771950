package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/jsonrpc"
)

const maxTitle = 200

// request is one that the user has been asked.
type request struct {
	agent.Request
	// wireID is nil for a request of our own making, which has act in place of the rest.
	wireID json.RawMessage
	act    func(agent.Answer)
	// replies holds Codex's reply for each option, and fill makes the one for answers.
	replies map[string]any
	fill    func(answers map[string][]string) (any, error)
	// refusal is the reply when nobody answers.
	refusal any
}

// asking has the parameters of every request that is understood.
type asking struct {
	ThreadID, ItemID, Reason string

	Kind, Command, Cwd     string
	CommandActions         []struct{ Type, Path, Query string }
	AvailableDecisions     []json.RawMessage
	AdditionalPermissions  json.RawMessage
	NetworkApprovalContext struct{ Host string }
	GrantRoot              string
	Permissions            json.RawMessage

	Questions []struct {
		ID, Header, Question string
		IsOther, IsSecret    bool
		Options              []agent.QuestionOption
	}

	ServerName, Mode, Message, URL string
	RequestedSchema                agent.Form
	Meta                           struct {
		Kind       string          `json:"codex_approval_kind"`
		Persist    json.RawMessage `json:"persist"`
		ToolName   string          `json:"tool_name"`
		ToolParams json.RawMessage `json:"tool_params"`
	} `json:"_meta"`
}

func (t *translator) onRequest(m jsonrpc.Message, truncated bool) {
	a := agent.Decode[asking](m.Params)
	r := &request{wireID: m.ID, replies: map[string]any{}, Request: agent.Request{Kind: agent.RequestApproval, ToolUseID: a.ItemID}}
	switch m.Method {
	case "item/commandExecution/requestApproval":
		r.asCommand(&a)
	case "item/fileChange/requestApproval":
		r.asPatch(&a, t.thread(a.ThreadID).patches[a.ItemID])
	case "item/permissions/requestApproval":
		r.asPermissions(&a)
	case "item/tool/requestUserInput":
		r.asQuestions(&a)
	case "mcpServer/elicitation/request":
		r.asElicitation(&a)
		r.ToolUseID = t.openCall(a.ThreadID, r.ToolName)
	default:
		t.rpc.Refuse(m.ID, jsonrpc.MethodNotFound, "agentapi does not support "+m.Method)
		t.warn(fmt.Sprintf("Codex made a request of the unknown kind %q, which was refused.", m.Method))
		return
	}
	switch {
	case len(r.Options)+len(r.Questions) == 0:
		t.rpc.Reply(m.ID, r.refusal)
		t.warn(fmt.Sprintf("Codex made a request (%s) that agentapi cannot show, which was declined.", joinText(", ", m.Method, a.Mode)))
	case t.turn != nil && t.turn.interrupted:
		t.rpc.Reply(m.ID, r.refusal)
	default:
		if a.ThreadID != "" && a.ThreadID != t.main.id {
			r.Title = "Subagent: " + r.Title
		}
		if truncated {
			r.Detail = joinText(paragraph, "This request is too large to show in full.", r.Detail)
		}
		t.ask(r)
	}
}

// openCall finds the call that an MCP tool's approval is about, if there is no doubt.
func (t *translator) openCall(threadID, tool string) string {
	if t.turn == nil || threadID != t.main.id || tool == "" {
		return ""
	}
	calls := slices.DeleteFunc(t.openItems(), func(it *item) bool { return it.tool != tool })
	if len(calls) != 1 {
		return ""
	}
	return calls[0].toolUseID()
}

func (t *translator) ask(r *request) {
	r.ID = t.newID()
	r.Title = cmp.Or(agent.Excerpt(strings.ReplaceAll(strings.TrimSpace(r.Title), "\n", " ⏎ "), maxTitle), "Codex needs an answer")
	t.requests = append(t.requests, r)
	t.emit(agent.RequestOpened{Request: r.Request})
}

func (t *translator) Respond(id string, answer agent.Answer) error {
	i := slices.IndexFunc(t.requests, func(r *request) bool { return r.ID == id })
	if i < 0 {
		return agent.ErrNotPending
	}
	r := t.requests[i]
	reply := r.replies[answer.OptionID]
	if reply == nil && r.fill != nil {
		var err error
		if reply, err = r.fill(answer.Answers); err != nil {
			return err
		}
	}
	t.requests = slices.Delete(t.requests, i, i+1)
	if r.act != nil {
		r.act(answer)
		t.settle()
		return nil
	}
	// Only some of Codex's requests stop the turn when cancelled, and none stops the subagents.
	if r.Kind == agent.RequestApproval && answer.OptionID == cancel && t.turn != nil {
		t.turn.cancelled = true
		_ = t.Interrupt()
	}
	t.rpc.Reply(r.wireID, reply)
	return nil
}

func (t *translator) withdraw(match func(*request) bool) {
	t.requests = slices.DeleteFunc(t.requests, func(r *request) bool {
		gone := match(r)
		if gone {
			t.emit(agent.RequestWithdrawn{RequestID: r.ID})
		}
		return gone
	})
}

// refuseAll leaves neither Codex nor an MCP server waiting.
func (t *translator) refuseAll() {
	for _, r := range t.requests {
		if r.wireID != nil {
			t.rpc.Reply(r.wireID, r.refusal)
		}
	}
	t.withdraw(func(*request) bool { return true })
}

func (r *request) asQuestions(a *asking) {
	r.Kind, r.ToolName, r.refusal = agent.RequestQuestion, "request_user_input", object{"answers": object{}}
	for _, q := range a.Questions {
		r.Title = cmp.Or(r.Title, q.Question)
		r.Questions = append(r.Questions, agent.Question{
			ID: q.ID, Header: q.Header, Question: q.Question, Options: q.Options,
			FreeText: q.IsOther || len(q.Options) == 0, Secret: q.IsSecret,
		})
	}
	r.fill = func(answers map[string][]string) (any, error) {
		wrapped := object{}
		for id, values := range answers {
			wrapped[id] = object{"answers": values}
		}
		return object{"answers": wrapped}, nil
	}
}

// askAsync offers the questions of a message. Codex does not wait for these, and takes the answers
// as another message.
func (t *translator) askAsync(w *wireItem) {
	if t.turn.interrupted {
		return
	}
	r := &request{Request: agent.Request{Kind: agent.RequestQuestion, Title: w.Questions[0].Title}}
	for i, q := range w.Questions {
		question := agent.Question{ID: fmt.Sprint("q", i+1), Question: q.Title, FreeText: true}
		for _, label := range q.Options {
			question.Options = append(question.Options, agent.QuestionOption{Label: label})
		}
		r.Questions = append(r.Questions, question)
	}
	r.act = func(answer agent.Answer) {
		var parts []string
		for _, q := range r.Questions {
			parts = append(parts, "> "+strings.ReplaceAll(q.Question, "\n", "\n> "), strings.Join(answer.Answers[q.ID], ", "))
		}
		t.say(agent.Prompt{Text: strings.Join(parts, paragraph)}, func(err error) {
			if err != nil {
				t.warn("Codex did not take an answer: " + err.Error())
			}
		})
	}
	t.ask(r)
}
