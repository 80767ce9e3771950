package acp

import (
	"errors"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

func TestStateBeforeTheSessionIsKept(t *testing.T) {
	b := greeted(t, setup{profile: Generic})
	b.feed(updates("available_commands_update", `"availableCommands":[{"name":"compact"}]`), updates("session_info_update", `"title":"T"`),
		updates("config_option_update", `"configOptions":[{"id":"model","currentValue":"m"}]`))
	b.answer("session/new", `{"sessionId":"s"}`)
	equal(t, "state", []any{capabilities(b.Recorder).Compact, b.Current().Title, b.Current().Settings.Model}, []any{true, "T", "m"})
}

func TestReplayIsDroppedAlsoAfterTheReply(t *testing.T) {
	b := greeted(t, setup{profile: Generic, resume: "s"})
	history := []string{says("old"), calls("c"), outputs("c", "completed", "old"), updates("plan", `"entries":[{"content":"old"}]`)}
	b.feed(history...)
	b.answer("session/load", `null`)
	b.feed(history...)
	equal(t, "handshake", b.started, nil)
	b.sync()
	b.feed(history...)
	equal(t, "items", agenttest.All[agent.Item](b.Recorder), nil)
	completed(t, b.play(says("new")), "new")
}

func TestResumeIsGivenUpOnlyIfTheConversationIsGone(t *testing.T) {
	for lastPage, gone := range map[string]bool{`{"sessions":[]}`: true, `{"sessions":[{"sessionId":"s"}]}`: false, `{}`: false} {
		b := greeted(t, setup{profile: Generic, resume: "s"})
		b.feed(refusal(b.last("session/load"), -32603, "Internal error"))
		b.answer("session/list", `{"sessions":[{"sessionId":"other"}],"nextCursor":"2"}`)
		b.answer("session/list", lastPage)
		errorHas(t, b.started[0], "Internal error")
		equal(t, lastPage, errors.Is(b.started[0], agent.ErrSessionGone), gone)
	}
}

func TestRefusedHandshakes(t *testing.T) {
	start := func(greeting string, s setup) *bench {
		b := &bench{tb: t}
		b.translator = newTranslator(s, nil, b)
		b.Handshake(func(err error) { b.started = append(b.started, err) })
		b.answer("initialize", greeting)
		return b
	}
	errorHas(t, start(`{"protocolVersion":2}`, setup{profile: Generic}).started[0], "version 2")
	errorHas(t, start(`{"protocolVersion":1}`, setup{profile: Generic, resume: "s"}).started[0], agent.ErrSessionGone.Error())

	for arg, want := range map[string]string{"login": "/bin/a login", "x; reboot": "program"} {
		b := start(`{"protocolVersion":1,"authMethods":[{"_meta":{"terminal-auth":{"command":"/bin/a","args":["`+arg+`"]}}}]}`,
			setup{profile: Generic, program: "program"})
		b.feed(refusal(b.last("session/new"), codeAuthRequired, "Log in"))
		equal[error](t, "failure", b.started[0], &agent.Failure{Kind: agent.FailureLogin, Message: "Log in", LoginCommand: want})
	}
}

func TestModeThatIsRefusedNeverLeavesAWiderOne(t *testing.T) {
	for mode, starts := range map[agent.Mode]bool{agent.ModePlan: false, agent.ModeAcceptEdits: true} {
		b := greeted(t, setup{profile: Generic, wanted: agent.Settings{Mode: mode}})
		b.answer("session/new", withModes)
		b.feed(refusal(b.last("session/set_mode"), -32603, "policy"))
		if starts {
			must(t, b.started[0])
			contains(t, "warning", warnings(b.Recorder), "policy")
			equal(t, "mode", b.Current().Settings.Mode, agent.ModeAsk)
		} else {
			errorHas(t, b.started[0], "policy")
		}
	}
	b := greeted(t, setup{profile: Generic, wanted: agent.Settings{Mode: agent.ModeAsk}})
	b.answer("session/new", `{"sessionId":"s"}`)
	errorHas(t, b.started[0], `"ask" is not on offer`)
}

func TestConfigOptions(t *testing.T) {
	options := func(model, efforts string) string {
		return `{"sessionId":"s","configOptions":[{"id":"fast","type":"boolean","currentValue":true},
			{"id":"m","category":"model","currentValue":"` + model + `","options":[{"group":"g","name":"G","options":[{"value":"a"},{"value":"b","name":"B"}]}]},
			{"id":"e","category":"thought_level","currentValue":"low","options":[{"value":"low"}` + efforts + `]}]}`
	}
	b := greeted(t, setup{profile: Generic})
	b.answer("session/new", options("a", ""))
	err := b.outcome(func(done func(error)) { b.Configure(agent.Settings{Model: "b", Effort: "high"}, done) }, func() {
		equal(t, "request", string(b.last("session/set_config_option").Params), `{"configId":"m","sessionId":"s","value":"b"}`)
		b.answer("session/set_config_option", options("b", `,{"value":"high"}`))
		b.answer("session/set_config_option", options("b", `,{"value":"high"}`))
	})
	errorHas(t, err, `keeps e at "low"`)
	equal(t, "settings", b.Current().Settings, agent.Settings{Model: "b", Effort: "low"})
	equal(t, "models", b.Current().Choices.Models, []agent.ModelOption{
		{ID: "a", Name: "a", Efforts: []string{"low"}}, {ID: "b", Name: "B", Efforts: []string{"low", "high"}},
	})
}

func TestReopenedSessionKeepsItsSettings(t *testing.T) {
	opens := func(mode string) string {
		return `{"sessionId":"s","modes":{"currentModeId":"` + copilotModes + mode + `","availableModes":[{"id":"` +
			copilotModes + `agent"},{"id":"` + copilotModes + `plan"}]}}`
	}
	b := greeted(t, setup{profile: Copilot})
	b.answer("session/new", opens("plan"))
	b.send("p")
	b.answer("session/prompt", `{"stopReason":"cancelled"}`)
	b.answer("session/close", `{}`)
	b.answer("session/load", opens("agent"))
	b.answer("session/set_mode", `{}`)
	failed(t, b.settle(), agent.FailureProtocol, "without being asked")
	for _, change := range agenttest.All[agent.SettingsChanged](b.Recorder) {
		equal(t, "mode", change.Settings.Mode, agent.ModePlan)
	}
}
