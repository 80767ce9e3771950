package acp

import (
	"slices"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/lab"
)

func TestRealDefaultModel(t *testing.T) {
	eachAgent(t, func(t *testing.T, l *lab.Lab, p *Profile) {
		run := startReal(t, l, p, agent.Launch{})
		first := run.Current()
		modelAsked := func(prompt string) (model string) {
			completed(t, run.Ask(prompt), "remembered")
			requests := l.Model.Requests()
			return requests[len(requests)-1].Model
		}
		run.Ask("walrus")
		usual := modelAsked("[[recall walrus]]")
		// An agent with one model still shows that the throwaway session does no harm.
		for _, other := range slices.Backward(first.Choices.Models) {
			if other.ID != first.Settings.Model {
				run.Configure(agent.Settings{Model: other.ID})
				equal(t, "the model has changed", modelAsked("[[recall walrus]]") != usual, true)
				break
			}
		}
		run.Close()
		run = startReal(t, l, p, agent.Launch{Resume: first.Identified.ID, Options: agent.Options{DefaultModel: true}})
		equal(t, "models", []string{run.Current().Settings.Model, modelAsked("[[recall walrus]]")}, []string{first.Settings.Model, usual})
		equal(t, "warnings", warnings(run.Recorder), "")
	})
}
