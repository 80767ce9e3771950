package claude

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentapi/agentapi/internal/agent"
)

const modelVariable = "ANTHROPIC_MODEL"

// modeNames gives Claude Code's name for each mode.
var modeNames = map[agent.Mode]string{
	agent.ModeAsk:         "default",
	agent.ModeAcceptEdits: "acceptEdits",
	agent.ModeAuto:        "auto",
	agent.ModePlan:        "plan",
	agent.ModeDontAsk:     "dontAsk",
	agent.ModeBypass:      "bypassPermissions",
}

type modelInfo struct {
	Value       string   `json:"value"`
	Resolved    string   `json:"resolvedModel"`
	Name        string   `json:"displayName"`
	Description string   `json:"description"`
	Efforts     []string `json:"supportedEffortLevels"`
}

// greeting is the reply to initialize.
type greeting struct {
	Models  []modelInfo                    `json:"models"`
	Mode    string                         `json:"current_permission_mode"`
	Account account                        `json:"account"`
	Agents  []struct{ Name, Model string } `json:"agents"`
}

// modelOf returns the model that an agent's definition names, if any.
func (g greeting) modelOf(agentName string) string {
	for _, a := range g.Agents {
		if a.Name == agentName && a.Model != "inherit" {
			return a.Model
		}
	}
	return ""
}

type account struct {
	Provider     string `json:"apiProvider"`
	TokenSource  string `json:"tokenSource"`
	APIKeySource string `json:"apiKeySource"`
	Subscription string `json:"subscriptionType"`
}

// loggedOut is true only if the agent says so: one that tells nothing of its account is started.
func (a account) loggedOut() bool {
	return a == account{Provider: "firstParty", TokenSource: "none"}
}

// Handshake learns the settings in force, and makes sure of the mode that was asked for.
func (t *translator) Handshake(done func(error)) {
	finish := func(g greeting) {
		t.restoreDefaultModel(g, func() {
			t.refreshSettings(func() {
				t.ready = true
				t.announce()
				done(nil)
			})
		})
	}
	hello := object{"subtype": "initialize"}
	if t.schema != nil {
		hello["jsonSchema"] = t.schema
	}
	t.call(hello, func(r response) {
		g := agent.Decode[greeting](r.Body)
		t.models, t.cacheTTL = g.Models, g.Account.cacheTTL()
		t.onMode(g.Mode)
		switch mode := t.wanted.Mode; {
		case r.err() != nil:
			done(r.err())
		case g.Account.loggedOut():
			done(&agent.Failure{Kind: agent.FailureLogin, Message: "Claude Code is not logged in.", LoginCommand: t.loginCommand})
		case mode == "" || mode == t.settings.Mode:
			finish(g)
		default:
			// --dangerously-skip-permissions wins over our flag, and a policy can overrule it.
			t.setMode(mode, func(err error) {
				if inForce := cmp.Or(t.settings.Mode, "present"); err != nil && t.settings.Mode.Wider(mode) {
					done(fmt.Errorf("cannot leave the %s mode for %s: %w", inForce, mode, err))
					return
				} else if err != nil {
					t.warn("mode", fmt.Sprintf("Claude Code runs in the %s mode, not %s: %v", inForce, mode, err))
				}
				finish(g)
			})
		}
	})
}

// restoreDefaultModel picks the model as Claude Code does for a new conversation. Its own reset
// would pass over the user's settings.
func (t *translator) restoreDefaultModel(g greeting, then func()) {
	if !t.resetModel || t.wanted.Model != "" {
		then()
		return
	}
	t.call(object{"subtype": "get_settings"}, func(r response) {
		own := agent.Decode[struct {
			Effective struct {
				Model, Agent string
				Env          map[string]string
			}
		}](r.Body).Effective
		model := cmp.Or(g.modelOf(cmp.Or(t.agentFlag, own.Agent)), own.Env[modelVariable], t.modelInEnv, own.Model, "default")
		t.call(object{"subtype": "set_model", "model": model}, func(r response) {
			if err := r.err(); err != nil {
				t.warn("model", "Claude Code goes on with the conversation's last model: "+err.Error())
			}
			then()
		})
	})
}

// announce reports what the handshake learned.
func (t *translator) announce() {
	choices := &agent.Choices{
		Modes:  []agent.Mode{agent.ModeAsk, agent.ModeAcceptEdits, agent.ModeAuto, agent.ModePlan, agent.ModeDontAsk},
		Models: make([]agent.ModelOption, len(t.models)), Aliases: true,
	}
	if t.bypassOffered || t.bypassArmed {
		choices.Modes = append(choices.Modes, agent.ModeBypass)
	}
	for i, m := range t.models {
		choices.Models[i] = agent.ModelOption{ID: m.Value, Name: cmp.Or(m.Name, m.Value), Description: m.Description, Efforts: m.Efforts, Billed: m.Resolved}
	}
	t.identify()
	t.report(choices)
	if t.resumed {
		t.refreshContext(func() {})
		t.askForTotals(t.passOver) // they go on from the last run's
	}
}

func (t *translator) report(choices *agent.Choices) {
	t.reported = t.settings
	t.emit(agent.SettingsChanged{Settings: t.settings, Choices: choices})
}

func (t *translator) reportChange() {
	if t.ready && t.settings != t.reported {
		t.report(nil)
	}
}

func (t *translator) onMode(name string) {
	if name == "" {
		return
	}
	t.settings.Mode, _ = agent.ParseMode(name) // a mode with no name of ours is reported as none
	t.bypassArmed = t.bypassArmed || t.settings.Mode == agent.ModeBypass
	t.reportChange()
}

func (t *translator) setMode(mode agent.Mode, done func(error)) {
	t.call(object{"subtype": "set_permission_mode", "mode": modeNames[mode]}, func(r response) {
		err := r.err()
		if err == nil {
			name := cmp.Or(agent.Decode[struct{ Mode string }](r.Body).Mode, modeNames[mode])
			if t.onMode(name); t.settings.Mode != mode {
				err = fmt.Errorf("claude keeps the permission mode at %q", name)
			}
		}
		done(err)
	})
}

// refreshSettings asks for the model and effort in force.
func (t *translator) refreshSettings(then func()) {
	t.call(object{"subtype": "get_settings"}, func(r response) {
		s := agent.Decode[struct {
			Applied   struct{ Model, Effort string }
			Effective struct {
				Permissions struct{ DisableBypassPermissionsMode string }
			}
		}](r.Body)
		if r.err() == nil {
			t.settings.Model, t.settings.Effort = t.modelID(s.Applied.Model), s.Applied.Effort
		}
		if s.Effective.Permissions.DisableBypassPermissionsMode == "disable" {
			t.bypassOffered, t.bypassArmed = false, false
		}
		then()
	})
}

// modelID finds the option for a model's full name. Several can lead to one model, so the one
// that was chosen comes first.
func (t *translator) modelID(name string) string {
	leadsTo := func(m modelInfo) bool { return m.Value == name || m.Resolved == name }
	if slices.ContainsFunc(t.models, func(m modelInfo) bool { return m.Value == t.wanted.Model && leadsTo(m) }) {
		return t.wanted.Model
	}
	if i := slices.IndexFunc(t.models, leadsTo); i >= 0 {
		return t.models[i].Value
	}
	return name
}

// Configure applies the model first, since the efforts and the auto mode depend on it.
func (t *translator) Configure(change agent.Settings, done func(error)) {
	if change.Mode == agent.ModeBypass && !t.bypassArmed {
		done(agent.ErrNeedsRestart)
		return
	}
	var steps []agent.Step
	if change.Model != "" {
		steps = append(steps, func(next func(error)) {
			t.call(object{"subtype": "set_model", "model": change.Model}, func(r response) {
				if r.err() == nil {
					t.wanted.Model = change.Model
				}
				next(r.err())
			})
		})
	}
	if change.Effort != "" {
		steps = append(steps, func(next func(error)) {
			t.call(object{"subtype": "apply_flag_settings", "settings": object{"effortLevel": change.Effort}}, func(r response) { next(r.err()) })
		})
	}
	if change.Mode != "" {
		steps = append(steps, func(next func(error)) { t.setMode(change.Mode, next) })
	}
	agent.InOrder(func(err error) {
		t.refreshSettings(func() {
			t.report(nil)
			if err == nil && change.Effort != "" && t.settings.Effort != change.Effort {
				err = fmt.Errorf("claude keeps the effort at %q: its environment or settings fix it", t.settings.Effort)
			}
			done(err)
		})
	}, steps...)
}
