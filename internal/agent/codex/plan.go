package codex

import (
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

const (
	implementPrefix = "implement_"
	keepPlanning    = "keep_planning"
	// goAhead is what Codex's terminal UI sends for an approved plan.
	goAhead = "Implement the plan."
)

var implementLabels = map[agent.Mode]string{
	agent.ModeAsk:    "Yes, and ask before each step",
	agent.ModeAuto:   "Yes, and let Codex review its own steps",
	agent.ModeBypass: "Yes, and bypass permissions",
}

func isPlan(r *request) bool { return r.Kind == agent.RequestPlan }

// proposePlan asks what Codex leaves to its client. For clients that pick the first option of a
// kind, the mode before the plan leads, and then the narrowest.
func (t *translator) proposePlan(plan string) {
	r := &request{act: t.decidePlan, Request: agent.Request{Kind: agent.RequestPlan, Title: "Implement this plan?", Detail: plan, Feedback: true}}
	order := []agent.Mode{agent.ModeAsk, agent.ModeAuto, agent.ModeBypass}
	if i := slices.Index(order, t.beforePlan); i >= 0 {
		order = slices.Insert(slices.Delete(order, i, i+1), 0, t.beforePlan)
	}
	for _, mode := range order {
		r.Options = append(r.Options, agent.Option{
			ID: implementPrefix + string(mode), Label: implementLabels[mode], Kind: agent.OptionAllow, Wide: mode != agent.ModeAsk,
		})
	}
	r.Options = append(r.Options, agent.Option{ID: keepPlanning, Label: "No, keep planning", Kind: agent.OptionDeny})
	t.ask(r)
}

func (t *translator) decidePlan(answer agent.Answer) {
	mode, approved := strings.CutPrefix(answer.OptionID, implementPrefix)
	if !approved {
		if strings.TrimSpace(answer.Text) != "" {
			t.say(agent.Prompt{Text: answer.Text}, t.failOn)
		}
		return
	}
	turn := t.turn
	turn.calls++
	t.Configure(agent.Settings{Mode: agent.Mode(mode)}, func(err error) {
		turn.calls--
		switch {
		case turn.interrupted:
			turn.cancelled = true
		case err != nil:
			turn.failure = &agent.Failure{Kind: agent.FailureProtocol, Message: "Codex did not take the " + mode + " mode's settings: " + err.Error()}
		default:
			t.say(agent.Prompt{Text: joinText(paragraph, goAhead, answer.Text)}, t.failOn)
		}
		t.settle()
	})
}
