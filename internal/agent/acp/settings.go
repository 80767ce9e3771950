package acp

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/jsonrpc"
)

// answerable modes can be had from any agent, by answering its requests.
func answerable(mode agent.Mode) bool { return mode == agent.ModeBypass || mode == agent.ModeDontAsk }

func needsAsking(mode agent.Mode) bool { return mode == agent.ModeAsk || mode == agent.ModeDontAsk }

func (t *translator) native(mode agent.Mode) bool { return t.config.mode().has(t.profile.modes[mode]) }

func (t *translator) allowAll() *configOption {
	return t.config.find(t.profile.allowAll, &configOption{})
}

func (t *translator) offers(mode agent.Mode) bool {
	switch {
	case t.neverAsks && needsAsking(mode):
		return false
	case mode == agent.ModeBypass && t.profile.allowAll != "":
		return t.allowAll().has("on") // our answers must not undo a policy that withholds it
	}
	return t.native(mode) || answerable(mode)
}

// mode returns the mode in force.
func (t *translator) mode() agent.Mode {
	c := &t.config
	id := c.mode().Current
	switch {
	case c.modeUnknown:
		return ""
	case id == c.workMode && t.allowAll().Current == "on":
		return agent.ModeBypass
	case id == c.workMode && c.answering != "":
		return c.answering
	}
	for mode, its := range t.profile.modes {
		if its == id && t.offers(mode) {
			return mode
		}
	}
	return ""
}

func (t *translator) settings() agent.Settings {
	return agent.Settings{Mode: t.mode(), Model: t.config.model().Current, Effort: t.config.effort().Current}
}

func (t *translator) onMode(id string) {
	if id != "" {
		t.config.mode().Current = id
		t.reportSettings(false)
	}
}

func (t *translator) reportSettings(always bool) {
	c := &t.config
	if !t.ready || c.changing {
		return
	}
	if c.mode().Current != c.workMode {
		c.answering = "" // the agent's own change of mode replaces the user's choice
	}
	choices := agent.Choices{Models: c.modelOptions()}
	for _, mode := range agent.ModesByWidth() {
		if t.offers(mode) {
			choices.Modes = append(choices.Modes, mode)
		}
	}
	event := agent.SettingsChanged{Settings: t.settings()}
	if !reflect.DeepEqual(choices, c.reportedChoices) {
		event.Choices = &choices
	}
	if always || event.Choices != nil || event.Settings != c.reported {
		c.reported, c.reportedChoices = event.Settings, choices
		t.emit(event)
	}
}

// send gives an option a value. The option is looked up each time, as replies replace it.
func (t *translator) send(option func() *configOption, value string) agent.Step {
	return func(done func(error)) {
		o := option()
		method, params := "session/set_config_option", object{"configId": o.ID, "value": value}
		if o.method != "" {
			method, params = o.method, object{o.field: value}
		}
		t.call(method, params, func(result json.RawMessage, err *jsonrpc.Error) {
			if err != nil {
				done(t.failureOf(err))
				return
			}
			option().Current = value
			t.config.setOptions(agent.Decode[sessionState](result).Options)
			if kept := option().Current; kept != value {
				done(fmt.Errorf("the agent keeps %s at %q", o.ID, kept))
				return
			}
			done(nil)
		})
	}
}

// set is send for a value that is on offer and not yet in force.
func (t *translator) set(what string, option func() *configOption, value string) agent.Step {
	return func(done func(error)) {
		switch o := option(); {
		case value == "" || value == o.Current:
			done(nil)
		case !o.has(value):
			done(fmt.Errorf("the %s %q is not on offer", what, value))
		default:
			t.send(option, value)(done)
		}
	}
}

func (t *translator) setMode(mode agent.Mode) agent.Step {
	return func(done func(error)) {
		c := &t.config
		if mode == "" {
			done(nil)
			return
		}
		if !t.offers(mode) {
			done(fmt.Errorf("the permission mode %q is not on offer", mode))
			return
		}
		id, answering := t.profile.modes[mode], agent.Mode("")
		if !t.native(mode) {
			id, answering = c.workMode, mode
		}
		var steps []agent.Step
		if c.modeUnknown {
			// Kimi refuses to enter plan mode when it is already there.
			steps = append(steps, t.send(c.mode, c.workMode))
		}
		if t.allowAll().ID != "" {
			value := "off"
			if mode == agent.ModeBypass {
				value, answering = "on", ""
			}
			steps = append(steps, t.set("value", t.allowAll, value))
		}
		agent.InOrder(func(err error) {
			if err == nil {
				c.answering, c.modeUnknown, t.beforePlan = answering, false, ""
			}
			done(err)
		}, append(steps, t.set("mode", c.mode, id))...)
	}
}

// Configure applies the model before the effort, which depends on it.
func (t *translator) Configure(change agent.Settings, done func(error)) {
	c := &t.config
	c.changing = true
	agent.InOrder(func(err error) {
		c.changing = false
		t.reportSettings(true)
		done(err)
	}, t.setMode(change.Mode), t.set("model", c.model, change.Model), t.set("effort", c.effort, change.Effort))
}

// applyWanted lets a start go on without a setting, unless that would leave a wider mode in force.
func (t *translator) applyWanted(done func(error)) {
	orWarn := func(s agent.Step, fatal func() bool) agent.Step {
		return func(done func(error)) {
			s(func(err error) {
				if err != nil && fatal != nil && fatal() {
					done(fmt.Errorf("cannot start in the permission mode %s: %w", t.wanted.Mode, err))
					return
				}
				if err != nil {
					t.warn(err.Error(), fmt.Sprintf("%s starts without one of the chosen settings: %v", t.profile.name, err))
				}
				done(nil)
			})
		}
	}
	c := &t.config
	agent.InOrder(done,
		orWarn(t.setMode(t.wanted.Mode), func() bool { return t.mode().Wider(t.wanted.Mode) }),
		orWarn(t.set("model", c.model, t.wanted.Model), nil),
		orWarn(t.set("effort", c.effort, t.wanted.Effort), nil),
	)
}
