package opencode

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

const (
	buildAgent = "build"
	planAgent  = "plan"
)

var (
	modes       = []agent.Mode{agent.ModeAsk, agent.ModeAcceptEdits, agent.ModePlan, agent.ModeDontAsk, agent.ModeBypass}
	effortOrder = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}
)

// offer is what the server has. Its config and its providers come with API keys, which are never
// decoded.
type offer struct {
	place  struct{ Directory, Worktree string }
	agents []agentInfo
	config struct {
		Model string
		MCP   map[string]struct{}
	}
	catalog struct {
		Providers []struct {
			ID, Name string
			Models   map[string]struct {
				Name         string
				Limit        struct{ Context int }
				Cost         struct{ Input, Output float64 }
				Variants     map[string]struct{}
				Capabilities struct{ Input struct{ Image, PDF bool } }
			}
		}
	}

	models []model
	modes  []agent.Mode
	// worker is the agent of every mode but plan.
	worker string
}

type agentInfo struct {
	Name, Mode, Variant string
	Hidden              bool
	Model               struct{ ProviderID, ModelID string }
	Permission          []rule
}

type model struct {
	agent.ModelOption
	context      int
	images, pdfs bool
}

func modelID(provider, model string) string {
	if provider == "" || model == "" {
		return ""
	}
	return provider + "/" + model
}

func modelRef(id string) object {
	provider, model, _ := strings.Cut(id, "/")
	return object{"providerID": provider, "modelID": model}
}

func (o *offer) listModels() {
	for _, provider := range o.catalog.Providers {
		for _, id := range slices.Sorted(maps.Keys(provider.Models)) {
			m := provider.Models[id]
			efforts := slices.SortedFunc(maps.Keys(m.Variants), func(a, b string) int {
				return cmp.Or(slices.Index(effortOrder, a)-slices.Index(effortOrder, b), strings.Compare(a, b))
			})
			o.models = append(o.models, model{
				ModelOption: agent.ModelOption{
					ID: modelID(provider.ID, id), Name: cmp.Or(m.Name, id), Description: provider.Name, Efforts: efforts,
					OwnPrice: m.Cost.Input+m.Cost.Output > 0,
				},
				context: m.Limit.Context, images: m.Capabilities.Input.Image, pdfs: m.Capabilities.Input.PDF,
			})
		}
	}
	o.catalog.Providers = nil
}

func (o *offer) model(id string) *model {
	if i := slices.IndexFunc(o.models, func(m model) bool { return m.ID == id }); i >= 0 {
		return &o.models[i]
	}
	return nil
}

func (o *offer) agent(name string) agentInfo {
	if i := slices.IndexFunc(o.agents, func(a agentInfo) bool { return a.Name == name }); i >= 0 {
		return o.agents[i]
	}
	return agentInfo{}
}

// agentName is the agent of the next prompt.
func (t *translator) agentName() string {
	if t.chosen.Mode == agent.ModePlan {
		return planAgent
	}
	return t.worker
}

// inForce gives the settings of the next prompt, in OpenCode's order of precedence. The model is
// empty while OpenCode has yet to pick one.
func (t *translator) inForce() agent.Settings {
	s, a := t.chosen, t.agent(t.agentName())
	agentModel := modelID(a.Model.ProviderID, a.Model.ModelID)
	s.Model = cmp.Or(s.Model, agentModel, t.lastModel, t.config.Model)
	if s.Model == agentModel {
		s.Effort = cmp.Or(s.Effort, a.Variant)
	}
	if m := t.model(s.Model); m != nil && !slices.Contains(m.Efforts, s.Effort) {
		s.Effort = ""
	}
	return s
}

func (t *translator) configure(change agent.Settings, done func(error)) {
	t.guard(change.Mode, func(err error) {
		if err == nil {
			t.chosen = t.chosen.With(change)
			if change.Model != "" && t.inForce().Effort != t.chosen.Effort {
				t.chosen.Effort = "" // it was chosen for another model
			}
			t.report(nil)
		}
		done(err)
	})
}

func (t *translator) report(choices *agent.Choices) {
	t.reported = t.inForce()
	t.emit(agent.SettingsChanged{Settings: t.reported, Choices: choices})
}

func (t *translator) reportChange() {
	if t.inForce() != t.reported {
		t.report(nil)
	}
}
