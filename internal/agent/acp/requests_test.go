package acp

import (
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

const formParams = `{"mode":"form","message":"Fill in","requestedSchema":{"required":["size","colour"],"properties":{
	"colour":{"type":"string","oneOf":[{"const":"r","title":"Red"}]},"size":{"type":"integer"},
	"sure":{"type":"boolean"},"weight":{"type":"number"},"tags":{"type":"array","items":{"enum":["x","y"]}}}}}`

func TestModesThatWeKeepGrantOneCallAtATime(t *testing.T) {
	b := newBench(t, Generic)
	for mode, option := range map[agent.Mode]string{agent.ModeBypass: "yes", agent.ModeDontAsk: "no"} {
		must(t, b.outcome(func(done func(error)) { b.Configure(agent.Settings{Mode: mode}, done) }, func() {}))
		equal(t, "mode", b.Current().Settings.Mode, mode)
		b.feed(asks(0, "c"))
		equal(t, "reply", string(b.last("").Result), `{"outcome":{"optionId":"`+option+`","outcome":"selected"}}`)
	}
	equal(t, "requests", agenttest.All[agent.RequestOpened](b.Recorder), nil)

	b.feed(updates("current_mode_update", `"currentModeId":"plan"`), updates("current_mode_update", `"currentModeId":"default"`), asks(1, "c"))
	equal(t, "mode after the agent's own change", b.Current().Settings.Mode, agent.ModeAsk)
	equal(t, "requests", len(agenttest.All[agent.RequestOpened](b.Recorder)), 1)
}

func TestRequestTakesWhatItLacksFromItsCall(t *testing.T) {
	b := newBench(t, Generic)
	b.send("p")
	b.feed(calls("c"), asks(7, "c"))
	request := b.AwaitRequest()
	equal(t, "request", []string{request.Title, request.ToolName, string(request.Input)}, []string{"ls", "execute", `{"command":"ls"}`})
	equal(t, "options", request.Options, []agent.Option{
		{ID: "no", Label: "No", Kind: agent.OptionDeny}, {ID: "yes", Label: "Yes", Kind: agent.OptionAllow},
		{ID: "never", Label: "Never", Kind: agent.OptionDeny, Description: "The agent remembers this refusal."},
		{ID: "always", Label: "Always", Kind: agent.OptionAllowAlways, Description: "The agent may remember this beyond the session."},
	})

	b.feed(`{"method":"$/cancel_request","params":{"requestId":7}}`)
	equal(t, "withdrawn", agenttest.Await[agent.RequestWithdrawn](b.Recorder, nil).RequestID, request.ID)
	contains(t, "reply", string(b.last("").Error), "-32800")
	equal(t, "a late answer", b.Respond(request.ID, agent.Answer{OptionID: "yes"}), agent.ErrNotPending)
}

func TestRequestsThatCannotBeAnsweredAreRefusedAloud(t *testing.T) {
	for _, frame := range []string{
		requests(3, "terminal/create", `{}`), requests(3, "session/request_permission", `{"toolCall":{}}`), requests(3, "elicitation/create", `{"mode":"url"}`),
	} {
		b := newBench(t, Generic)
		b.feed(frame)
		equal(t, "refused", string(b.last("").ID) == "3" && b.last("").Error != nil, true)
		contains(t, "warning", warnings(b.Recorder), "was refused")
	}
}

func TestFormAnswersHaveTheirTypes(t *testing.T) {
	b := newBench(t, Generic)
	b.feed(requests(0, "elicitation/create", formParams))
	request := b.AwaitRequest()
	equal(t, "order", []string{request.Questions[0].ID, request.Questions[1].ID, request.Questions[2].ID}, []string{"size", "colour", "sure"})
	answer := agent.Answer{Answers: map[string][]string{"colour": {"Red"}, "size": {"big"}, "sure": {"No"}, "weight": {"1.5"}, "tags": {"x", "y"}}}
	must(t, request.Check(answer))
	errorHas(t, b.Respond(request.ID, answer), `"size" takes a whole number`)
	answer.Answers["size"] = []string{" 3"}
	must(t, b.Respond(request.ID, answer))
	equal(t, "reply", string(b.last("").Result), `{"action":"accept","content":{"colour":"r","size":3,"sure":false,"tags":["x","y"],"weight":1.5}}`)
}
