package pi

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/agentapi/agentapi/internal/agent"
)

var thinkingLevels = []string{"off", "minimal", "low", "medium", "high", "xhigh", "max"}

type model struct {
	Provider, ID, Name string
	Reasoning          bool
	ThinkingLevelMap   map[string]*string
	Input              []string
	ContextWindow      int
	Cost               struct{ Input, Output float64 }
}

// key names a model as Pi's --model does.
func (m model) key() string {
	if m.ID == "" {
		return ""
	}
	return m.Provider + "/" + m.ID
}

// levels follows Pi's own rule, since Pi tells the levels of the current model only: null in the
// map removes a level, and the top two must be in it.
func (m model) levels() []string {
	if !m.Reasoning {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(thinkingLevels), func(level string) bool {
		mapped, listed := m.ThinkingLevelMap[level]
		return mapped == nil && (listed || level == "xhigh" || level == "max")
	})
}

// state is the response to get_state.
type state struct {
	Model                                   model
	ThinkingLevel, SessionName, SessionFile string
	IsStreaming                             bool
}

// reported is what the session has been told.
type reported struct {
	identity agent.Identified
	title    string
	settings agent.Settings
	choices  bool // those of the present models
	textOnly bool
	context  agent.ContextUsage
}

// Handshake applies the settings by command, since as flags an unknown model would end Pi.
func (t *translator) Handshake(done func(error)) {
	t.survey(func(err error) {
		loggedOut := err == nil && len(t.models) == 0
		t.refresh(func(state) {
			switch {
			case loggedOut:
				done(t.loginFailure())
			case t.resume != "" && t.identity == (agent.Identified{ID: t.resume}):
				// Pi has begun an empty conversation with that ID.
				done(fmt.Errorf("%w: pi has no session %s in this directory", agent.ErrSessionGone, t.resume))
			default:
				t.restore(func() {
					t.ready = true
					t.report()
					done(nil)
				})
			}
		})
	})
}

func (t *translator) loginFailure() error {
	message := "Pi is not logged in to any provider. Type /login in pi, or set a provider's key such as ANTHROPIC_API_KEY."
	return &agent.Failure{Kind: agent.FailureLogin, Message: message, LoginCommand: t.command.loginCommand(t.model.Provider)}
}

// restore applies what it can of the settings that the run was launched with.
func (t *translator) restore(then func()) {
	apply := func(change agent.Settings, then func()) {
		t.apply(change, func(err error) {
			if err != nil {
				t.warn(err.Error(), fmt.Sprintf("Pi runs without one of the chosen settings: %v.", err))
			}
			then()
		})
	}
	apply(agent.Settings{Model: t.wanted.Model}, func() { apply(agent.Settings{Effort: t.wanted.Effort}, then) })
}

func (t *translator) Configure(change agent.Settings, done func(error)) {
	t.apply(change, func(err error) {
		t.reportSettings(true)
		done(err)
	})
}

// apply checks a change first, since Pi takes any thinking level and then picks another.
func (t *translator) apply(change agent.Settings, done func(error)) {
	inForce := t.settings()
	if err := t.choices().Check(inForce, change); err != nil {
		done(err)
		return
	}
	var command object
	if change.Model != "" && change.Model != inForce.Model {
		m := t.models[slices.IndexFunc(t.models, func(m model) bool { return m.key() == change.Model })]
		command, change.Model = object{"type": "set_model", "provider": m.Provider, "modelId": m.ID}, ""
	} else if change.Effort != "" && change.Effort != inForce.Effort {
		command, change.Effort = object{"type": "set_thinking_level", "level": change.Effort}, ""
	} else {
		done(nil)
		return
	}
	t.call(command, func(f *frame) {
		t.refresh(func(state) {
			if err := f.err(); err != nil {
				done(err)
			} else {
				t.apply(change, done)
			}
		})
	})
}

// survey asks for the extensions' commands and the models on offer.
func (t *translator) survey(then func(error)) {
	t.call(object{"type": "get_commands"}, func(f *frame) {
		t.commands = map[string]bool{}
		for _, c := range agent.Decode[struct {
			Commands []struct{ Name, Source string }
		}](f.Data).Commands {
			if c.Source == "extension" {
				t.commands["/"+c.Name] = true
			}
		}
	})
	t.call(object{"type": "get_available_models"}, func(f *frame) {
		if models := agent.Decode[struct{ Models []model }](f.Data).Models; f.Success && !reflect.DeepEqual(models, t.models) {
			t.models, t.reported.choices = models, false
		}
		then(f.err())
	})
}

// refresh asks for all that an extension can change without an event.
func (t *translator) refresh(then func(state)) {
	t.refreshStats(func() {
		t.call(object{"type": "get_state"}, func(f *frame) {
			s := agent.Decode[state](f.Data)
			if s.Model.Provider == "unknown" { // stands for no model
				s.Model = model{}
			}
			if f.Success {
				t.model, t.level, t.name = s.Model, s.ThinkingLevel, s.SessionName
			}
			t.report()
			then(s)
		})
	})
}

func (t *translator) refreshStats(then func()) {
	t.call(object{"type": "get_session_stats"}, func(f *frame) {
		s := agent.Decode[struct {
			SessionID                       string
			UserMessages, AssistantMessages int
			ContextUsage                    struct {
				Tokens        *int // null from a compaction to the next model call
				ContextWindow int
			}
		}](f.Data)
		if s.SessionID != "" {
			if t.ready && s.SessionID != t.identity.ID {
				t.name, t.reported.title, t.reported.context = "", "", agent.ContextUsage{}
			}
			// Pi writes its file with the first of these messages.
			t.identity = agent.Identified{ID: s.SessionID, Resumable: s.UserMessages+s.AssistantMessages > 0}
		}
		if used := s.ContextUsage.Tokens; used != nil {
			t.context = agent.ContextUsage{Used: *used, Size: s.ContextUsage.ContextWindow}
		}
		t.report()
		then()
	})
}

func (t *translator) settings() agent.Settings {
	s := agent.Settings{Mode: agent.ModeBypass, Model: t.model.key()}
	if t.model.Reasoning {
		s.Effort = t.level
	}
	return s
}

func (t *translator) choices() agent.Choices {
	c := agent.Choices{Modes: []agent.Mode{agent.ModeBypass}, Models: make([]agent.ModelOption, len(t.models))}
	for i, m := range t.models {
		c.Models[i] = agent.ModelOption{
			ID: m.key(), Name: cmp.Or(m.Name, m.ID), Description: m.Provider, Efforts: m.levels(),
			Billed: m.ID, OwnPrice: m.Cost.Input+m.Cost.Output > 0,
		}
	}
	return c
}

// report tells the session what has changed.
func (t *translator) report() {
	if !t.ready {
		return
	}
	if changed(&t.reported.identity, t.identity) {
		t.emit(t.identity)
	}
	if changed(&t.reported.title, cmp.Or(t.name, t.windowTitle)) {
		t.emit(agent.Titled{Title: t.reported.title})
	}
	if changed(&t.reported.textOnly, len(t.model.Input) > 0 && !slices.Contains(t.model.Input, "image")) {
		t.emit(agent.CapabilitiesChanged{Capabilities: capabilities(!t.reported.textOnly)})
	}
	if t.context.Size > 0 && changed(&t.reported.context, t.context) {
		t.emit(agent.UsageChanged{Usage: agent.Usage{Context: new(t.context)}})
	}
	t.reportSettings(false)
}

func (t *translator) reportSettings(always bool) {
	event := agent.SettingsChanged{Settings: t.settings()}
	if changed(&t.reported.choices, true) {
		event.Choices = new(t.choices())
	}
	if changed(&t.reported.settings, event.Settings) || event.Choices != nil || always {
		t.emit(event)
	}
}

// changed stores a value, and says whether it differs from the one before.
func changed[T comparable](last *T, now T) bool {
	before := *last
	*last = now
	return before != now
}
