package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/jsonrpc"
)

// confirmTimeout bounds the wait for settings that Codex has accepted but may yet overrule.
const confirmTimeout = 20 * time.Second

// change is an update of the settings that Codex has not yet confirmed.
type change struct {
	want policy
	stop func()
	done func(error)
}

func readModels(result json.RawMessage) (models []agent.ModelOption) {
	list := agent.Decode[struct {
		Data []struct {
			Model, DisplayName, Description, DefaultReasoningEffort string
			SupportedReasoningEfforts                               []struct{ ReasoningEffort string }
		}
	}](result)
	for _, m := range list.Data {
		option := agent.ModelOption{ID: m.Model, Name: cmp.Or(m.DisplayName, m.Model), Description: m.Description, DefaultEffort: m.DefaultReasoningEffort}
		for _, effort := range m.SupportedReasoningEfforts {
			option.Efforts = append(option.Efforts, effort.ReasoningEffort)
		}
		models = append(models, option)
	}
	return models
}

// model returns the zero value for one that is not on offer.
func (t *translator) model(id string) agent.ModelOption {
	if i := slices.IndexFunc(t.models, func(m agent.ModelOption) bool { return m.ID == id }); i >= 0 {
		return t.models[i]
	}
	return agent.ModelOption{}
}

// offer adds a model that the user named and Codex does not list, such as another provider's.
func (t *translator) offer(id string) {
	if t.model(id).ID != id {
		t.models = append(t.models, agent.ModelOption{ID: id, Name: id})
	}
}

func (t *translator) settings() agent.Settings {
	p := t.inForce
	return agent.Settings{Mode: p.mode(), Model: p.model, Effort: cmp.Or(p.effort, t.model(p.model).DefaultEffort)}
}

// withMode lets a sandbox that was chosen, and so is part of Codex's own policy, win over the mode's.
func (t *translator) withMode(p policy, mode agent.Mode) policy {
	p = p.withMode(mode, t.own, t.rules)
	if t.launch.Options.Sandbox != "" && mode != agent.ModePlan {
		p.sandbox, p.profile = t.own.sandbox, t.own.profile
	}
	return p
}

// withModel drops an earlier effort that the chosen model lacks, which Codex would send all the same.
func (t *translator) withModel(p policy, chosen agent.Settings) policy {
	p.model, p.effort = cmp.Or(chosen.Model, p.model), cmp.Or(chosen.Effort, p.effort)
	if efforts := t.model(chosen.Model).Efforts; chosen.Effort == "" && efforts != nil && !slices.Contains(efforts, p.effort) {
		p.effort = ""
	}
	return p
}

// narrows also holds from dontAsk to ask, since dontAsk runs what the sandbox allows unasked.
func narrows(from, to agent.Mode) bool {
	return from.Wider(to) || from == agent.ModeDontAsk && to == agent.ModeAsk
}

func (t *translator) Configure(chosen agent.Settings, done func(error)) {
	want, before := t.inForce, t.inForce.mode()
	if chosen.Mode != "" {
		want = t.withMode(want, chosen.Mode)
	}
	if narrows(before, want.mode()) && (t.working() || t.turn != nil && t.turn.calls > 0) {
		done(errors.New("codex cannot narrow its permissions in the middle of a turn; interrupt it, or try again when it is over"))
		return
	}
	t.apply(t.withModel(want, chosen), func(err error) {
		if err == nil {
			t.emit(agent.SettingsChanged{Settings: t.settings()})
			if t.inForce.mode() != before && t.working() {
				t.warn("Codex keeps the earlier permissions until its running turn is over.")
			}
		}
		done(err)
	})
}

// apply calls done once Codex has said that the settings are in force. Its reply does not say so.
func (t *translator) apply(want policy, done func(error)) {
	if t.inForce.matches(want) {
		done(nil)
		return
	}
	mode, settings := "default", object{"model": want.model}
	if want.plan {
		mode = "plan"
	}
	setText(settings, "reasoning_effort", want.effort)
	params := object{"threadId": t.main.id, "collaborationMode": object{"mode": mode, "settings": settings}}
	want.addPermissions(params, "sandboxPolicy", agent.Decode[any]([]byte(want.sandbox)))

	c := &change{want: want, done: done}
	c.stop = t.link.After(confirmTimeout, func() { t.endChange(c, errors.New("it kept other ones in force")) })
	t.changes = append(t.changes, c)
	t.rpc.Call("thread/settings/update", params, func(_ json.RawMessage, err *jsonrpc.Error) {
		if err != nil {
			t.endChange(c, err)
		}
	})
}

func (t *translator) endChange(c *change, err error) {
	if i := slices.Index(t.changes, c); i >= 0 {
		t.changes = slices.Delete(t.changes, i, i+1)
		c.stop()
		c.done(err)
	}
}

func (t *translator) onSettings(p policy) {
	before := t.settings()
	if p.plan && !t.inForce.plan {
		t.beforePlan = before.Mode
	}
	t.inForce = p
	if i := slices.IndexFunc(t.changes, func(c *change) bool { return p.matches(c.want) }); i >= 0 {
		t.endChange(t.changes[i], nil)
	} else if t.ready && t.settings() != before {
		t.emit(agent.SettingsChanged{Settings: t.settings()})
	}
}
