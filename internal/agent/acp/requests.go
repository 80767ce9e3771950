package acp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/jsonrpc"
)

// request is one that the agent waits on.
type request struct {
	agent.Request
	wireID json.RawMessage
	// reply words an answer for the agent, and cancelled is the reply when there is none.
	reply     func(agent.Answer) (object, error)
	cancelled object
}

type permissionParams struct {
	ToolCall toolUpdate `json:"toolCall"`
	Options  []struct {
		ID   string `json:"optionId"`
		Name string `json:"name"`
		Kind string `json:"kind"`
	} `json:"options"`
}

func (t *translator) onRequest(m jsonrpc.Message) {
	var r *request
	var err error
	switch m.Method {
	case "session/request_permission":
		r, err = t.permission(agent.Decode[permissionParams](m.Params))
	case "elicitation/create":
		r, err = question(m.Params)
	default:
		t.peer.Refuse(m.ID, jsonrpc.MethodNotFound, fmt.Sprintf("agentapi does not support %q", m.Method))
		if m.Method != t.profile.needlessRequest {
			t.warn(m.Method, fmt.Sprintf("%s made a request of the unknown kind %q, which was refused.", t.profile.name, m.Method))
		}
		return
	}
	if err == nil && !t.ready {
		err = fmt.Errorf("nobody can answer %q before the agent has started", r.Title)
	}
	if err != nil {
		t.peer.Refuse(m.ID, jsonrpc.InvalidParams, err.Error())
		t.warn(err.Error(), fmt.Sprintf("%s made a request that was refused: %v.", t.profile.name, err))
		return
	}
	r.ID, r.wireID = t.newID(), m.ID
	if t.truncated {
		r.Detail = "This request was too large to read, and is not shown in full.\n\n" + r.Detail
	}
	if t.turn != nil && t.turn.interrupted {
		t.turn.cutShort = true
		t.peer.Reply(r.wireID, r.cancelled)
	} else if !t.answerForUser(r) {
		t.requests = append(t.requests, r)
		t.emit(agent.RequestOpened{Request: r.Request})
	}
}

// answerForUser keeps a mode that the agent lacks. It grants nothing beyond the one call.
func (t *translator) answerForUser(r *request) bool {
	mode := t.config.answering
	if mode == "" || mode != t.mode() || mode == agent.ModeBypass && r.Kind != agent.RequestApproval {
		return false
	}
	kind := agent.OptionDeny
	if mode == agent.ModeBypass {
		kind = agent.OptionAllow
	}
	i := slices.IndexFunc(r.Options, func(o agent.Option) bool { return o.Kind == kind && o.Description == "" })
	switch {
	case i >= 0:
		reply, _ := r.reply(agent.Answer{OptionID: r.Options[i].ID}) // only answers to questions can be wrong
		t.peer.Reply(r.wireID, reply)
	case mode == agent.ModeDontAsk:
		t.peer.Reply(r.wireID, r.cancelled)
	default:
		return false
	}
	return true
}

func (t *translator) permission(p permissionParams) (*request, error) {
	asked := t.callAskedAbout(&p.ToolCall)
	input := t.input(asked)
	told := agent.Decode[struct{ Command, Diff string }](input)
	r := &request{cancelled: object{"outcome": object{"outcome": "cancelled"}}, Request: agent.Request{
		Kind: agent.RequestApproval, ToolName: asked.name(), ToolUseID: p.ToolCall.ID, Input: input,
		Title:  cmp.Or(agent.Excerpt(cmp.Or(told.Command, asked.Title), maxTitle), asked.name()),
		Detail: cmp.Or(render(p.ToolCall.Content), told.Diff, render(asked.Content)),
	}}
	if asked.Kind == "switch_mode" || asked.Name != "" && asked.Name == t.profile.planTool {
		r.Kind = agent.RequestPlan
		if t.lastWrite.Path != "" && asked.Title == geminiPlanTitle+t.lastWrite.Path {
			r.Detail = t.lastWrite.NewText
		}
	}
	for _, o := range p.Options {
		option := agent.Option{ID: o.ID, Label: cmp.Or(o.Name, o.ID), Kind: agent.OptionOther}
		switch o.Kind {
		case "allow_once":
			option.Kind = agent.OptionAllow
		case "allow_always":
			option.Kind = agent.OptionAllowAlways
			if !t.profile.known() {
				option.Description = "The agent may remember this beyond the session."
			}
		case "reject_once":
			option.Kind = agent.OptionDeny
		case "reject_always":
			option.Kind, option.Description = agent.OptionDeny, "The agent remembers this refusal."
		}
		if o.ID != "" {
			r.Options = append(r.Options, option)
		}
	}
	if len(r.Options) == 0 {
		return nil, fmt.Errorf("the request for %q has no options", r.Title)
	}
	// Whoever takes the first option of a kind gets the one that is not remembered.
	slices.SortStableFunc(r.Options, func(a, b agent.Option) int { return cmp.Compare(len(a.Description), len(b.Description)) })
	r.reply = func(answer agent.Answer) (object, error) {
		if option, _ := r.Option(answer.OptionID); option.Kind == agent.OptionDeny && t.turn != nil {
			t.turn.denied = true
		}
		return object{"outcome": object{"outcome": "selected", "optionId": answer.OptionID}}, nil
	}
	return r, nil
}

// callAskedAbout returns the call that a request names, as the request puts it.
func (t *translator) callAskedAbout(u *toolUpdate) *call {
	c, announced := &call{}, false
	if t.turn != nil && u.ID != "" {
		if earlier := t.turn.calls[u.ID]; earlier != nil && !earlier.done {
			c, announced = earlier, true
		}
		t.turn.calls[u.ID] = c // a subagent's is never updated, and so never shown
	}
	switch {
	case !announced:
		c.merge(u)
	case !c.shown() && t.profile.lateInput:
		if present(u.RawInput) {
			c.RawInput = u.RawInput
		}
		t.showCall(c)
	}
	asked := *c
	asked.RawInput = t.input(c)
	asked.merge(u)
	return &asked
}

func (t *translator) Respond(id string, answer agent.Answer) error {
	i := slices.IndexFunc(t.requests, func(r *request) bool { return r.ID == id })
	if i < 0 {
		return agent.ErrNotPending
	}
	reply, err := t.requests[i].reply(answer)
	if err == nil {
		t.peer.Reply(t.takeRequest(i).wireID, reply)
	}
	return err
}

func (t *translator) takeRequest(i int) *request {
	r := t.requests[i]
	t.requests = slices.Delete(t.requests, i, i+1)
	t.stir()
	return r
}

// withdraw follows the agent's own cancellation of a request, which still needs a reply.
func (t *translator) withdraw(wireID json.RawMessage) {
	if i := slices.IndexFunc(t.requests, func(r *request) bool { return bytes.Equal(r.wireID, wireID) }); i >= 0 {
		t.peer.Refuse(wireID, codeCancelled, "Request cancelled")
		t.emit(agent.RequestWithdrawn{RequestID: t.takeRequest(i).ID})
	}
}

func (t *translator) cancelRequests() {
	for _, r := range t.requests {
		t.peer.Reply(r.wireID, r.cancelled)
		t.emit(agent.RequestWithdrawn{RequestID: r.ID})
	}
	t.requests = nil
}
