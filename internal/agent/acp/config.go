package acp

import (
	"cmp"
	"slices"

	"github.com/agentapi/agentapi/internal/agent"
)

// The categories of config option that are settings of ours.
const (
	categoryMode   = "mode"
	categoryModel  = "model"
	categoryEffort = "thought_level"
)

// sessionState is the reply to session/new, session/load or session/resume.
type sessionState struct {
	SessionID string `json:"sessionId"`
	Modes     struct {
		Current   string `json:"currentModeId"`
		Available []struct {
			ID string `json:"id"`
		} `json:"availableModes"`
	} `json:"modes"`
	Models struct {
		Current   string `json:"currentModelId"`
		Available []struct {
			ModelID string `json:"modelId"`
			choice
		} `json:"availableModels"`
	} `json:"models"`
	Options []configOption `json:"configOptions"`
}

// configOption is a setting with a list of values.
type configOption struct {
	ID       string   `json:"id"`
	Category string   `json:"category"`
	Current  string   `json:"currentValue"`
	Choices  []choice `json:"options"`
	// method and field set a mode or a model that the agent offers outside its config options.
	method, field string
}

// choice is a value, or a group of them.
type choice struct {
	Value       string   `json:"value"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Group       []choice `json:"options"`
}

func (o *configOption) choices() []choice {
	var all []choice
	for _, c := range o.Choices {
		all = append(append(all, c), c.Group...)
	}
	return slices.DeleteFunc(all, func(c choice) bool { return c.Value == "" })
}

func (o *configOption) has(value string) bool {
	return slices.ContainsFunc(o.choices(), func(c choice) bool { return c.Value == value })
}

// config is the agent's settings, in whichever form it offers them.
type config struct {
	options []configOption
	// modes and models are the older forms, which a config option replaces.
	modes, models configOption
	// efforts are known only for the models that have been in force.
	efforts map[string][]string
	// modeUnknown holds until the agent has been put in a mode.
	modeUnknown bool
	// staleMode: the mode in a list of options is the last one set, not the one in force.
	staleMode bool
	// workMode is the ID of the mode in which we answer for the agent.
	workMode string
	// answering is bypass or dontAsk while we answer requests ourselves.
	answering agent.Mode
	// changing holds reports back until a change is whole.
	changing bool

	reported        agent.Settings
	reportedChoices agent.Choices
}

func (c *config) open(state sessionState, p *Profile) {
	c.modes = configOption{method: "session/set_mode", field: "modeId", Current: cmp.Or(state.Modes.Current, c.modes.Current)}
	for _, mode := range state.Modes.Available {
		c.modes.Choices = append(c.modes.Choices, choice{Value: mode.ID})
	}
	c.models = configOption{method: "session/set_model", field: "modelId", Current: state.Models.Current}
	for _, model := range state.Models.Available {
		model.Value = cmp.Or(model.ModelID, model.Value)
		c.models.Choices = append(c.models.Choices, model.choice)
	}
	c.setOptions(state.Options)
	c.modeUnknown, c.staleMode = p.hidesMode, p.hidesMode
	if c.workMode = c.mode().Current; c.mode().has(p.usualMode) {
		c.workMode = p.usualMode
	}
}

func (c *config) setOptions(options []configOption) {
	if options == nil {
		return
	}
	mode := c.mode().Current
	if c.options = options; c.staleMode {
		c.mode().Current = mode
	}
}

// find returns the first option with a category, or else one with it as ID, or else otherwise.
func (c *config) find(key string, otherwise *configOption) *configOption {
	i := slices.IndexFunc(c.options, func(o configOption) bool { return o.Category == key })
	if i < 0 {
		i = slices.IndexFunc(c.options, func(o configOption) bool { return o.ID == key })
	}
	if i < 0 || key == "" {
		return otherwise
	}
	return &c.options[i]
}

func (c *config) mode() *configOption   { return c.find(categoryMode, &c.modes) }
func (c *config) model() *configOption  { return c.find(categoryModel, &c.models) }
func (c *config) effort() *configOption { return c.find(categoryEffort, &configOption{}) }

func (c *config) modelOptions() []agent.ModelOption {
	model := c.model()
	c.efforts[model.Current] = nil
	for _, effort := range c.effort().choices() {
		c.efforts[model.Current] = append(c.efforts[model.Current], effort.Value)
	}
	choices := model.choices()
	if model.Current != "" && !model.has(model.Current) {
		choices = append(choices, choice{Value: model.Current}) // named on the command line
	}
	models := make([]agent.ModelOption, len(choices))
	for i, m := range choices {
		models[i] = agent.ModelOption{ID: m.Value, Name: cmp.Or(m.Name, m.Value), Description: m.Description, Efforts: c.efforts[m.Value]}
	}
	return models
}
