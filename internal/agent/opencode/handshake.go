package opencode

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// handshake learns what the server offers, opens the session and applies the settings.
func (t *translator) handshake(done func(error)) {
	load := func(path string, into any) agent.Step {
		return func(next func(error)) {
			t.call(http.MethodGet, path, nil, func(r reply) {
				_ = json.Unmarshal(r.body, into) // as agent.Decode; checkOffer says what is missing
				next(r.err())
			})
		}
	}
	agent.InOrder(done,
		load("/path", &t.place), load("/agent", &t.agents), load("/config", &t.config), load("/config/providers", &t.catalog),
		func(next func(error)) { next(t.checkOffer()) },
		t.reopen,
		t.forgetModel,
		func(next func(error)) { next(t.checkModel()) },
		t.create,
		func(next func(error)) { t.guard(t.chosen.Mode, next) },
		t.announce,
	)
}

// checkOffer settles the agent and the mode.
func (t *translator) checkOffer() error {
	t.listModels()
	if len(t.models) == 0 {
		return t.loginFailure("OpenCode has no provider that it is logged in to.")
	}
	var names []string // the default comes first
	for _, a := range t.agents {
		if a.Mode != "subagent" && !a.Hidden {
			names = append(names, a.Name)
		}
	}
	if len(names) == 0 {
		return errors.New("OpenCode has no primary agent: enable one in its config")
	}
	t.worker = cmp.Or(t.command.agent, names[0])
	if !slices.Contains(names, t.worker) {
		return fmt.Errorf("OpenCode has no primary agent %q: give --agent one of %q", t.worker, names)
	}
	t.chosen.Mode = cmp.Or(t.chosen.Mode, t.command.settings.Mode)
	if t.worker == planAgent {
		t.worker, t.chosen.Mode = buildAgent, cmp.Or(t.chosen.Mode, agent.ModePlan)
	}
	t.modes = slices.DeleteFunc(slices.Clone(modes), func(mode agent.Mode) bool {
		if mode == agent.ModePlan {
			return !t.command.canPlan() || !slices.Contains(names, planAgent)
		}
		return !slices.Contains(names, t.worker)
	})
	return agent.Choices{Modes: t.modes}.Check(agent.Settings{}, agent.Settings{Mode: t.chosen.Mode})
}

// checkModel drops a stored model or effort that is no longer on offer, and refuses a bad flag.
func (t *translator) checkModel() error {
	flags := t.command.settings
	if id := t.chosen.Model; id != "" && t.model(id) == nil {
		t.warn("model", fmt.Sprintf("OpenCode does not offer the model %s, so its default is used.", id))
		t.chosen.Model = ""
	}
	t.chosen.Model = cmp.Or(t.chosen.Model, flags.Model)
	if gone := t.lastModel; gone != "" && t.model(gone) == nil {
		// OpenCode would go on with it, and fail every turn.
		t.lastModel = cmp.Or(t.config.Model, t.models[0].ID)
		t.warn("model", fmt.Sprintf("OpenCode no longer offers the model %s, so %s is used.", gone, t.inForce().Model))
	}
	id := t.inForce().Model
	if id == "" {
		t.chosen.Effort = cmp.Or(t.chosen.Effort, flags.Effort)
		return nil
	}
	offered := t.model(id)
	if offered == nil {
		provider, _, _ := strings.Cut(id, "/")
		if !slices.ContainsFunc(t.models, func(m model) bool { return strings.HasPrefix(m.ID, provider+"/") }) {
			return t.loginFailure(fmt.Sprintf("OpenCode is not logged in to %s, the provider of its model %s.", provider, id))
		}
		return fmt.Errorf("OpenCode has no model %s: give --model one that `opencode models` lists", id)
	}
	if effort := t.chosen.Effort; effort != "" && !slices.Contains(offered.Efforts, effort) {
		t.warn("effort", fmt.Sprintf("The model %s has no effort %q, so its default is used.", id, effort))
		t.chosen.Effort = ""
	}
	if t.chosen.Effort == "" && flags.Effort != "" && !slices.Contains(offered.Efforts, flags.Effort) {
		t.warn("effort", fmt.Sprintf("--variant %s is ignored: the model %s has only %q.", flags.Effort, id, offered.Efforts))
	}
	t.chosen.Effort = cmp.Or(t.chosen.Effort, flags.Effort)
	return nil
}

func (t *translator) reopen(next func(error)) {
	if t.resume == "" {
		next(nil)
		return
	}
	t.call(http.MethodGet, "/session/"+t.resume, nil, func(r reply) {
		switch session := agent.Decode[info](r.body); {
		case r.status == http.StatusNotFound:
			next(agent.ErrSessionGone)
		case r.err() != nil:
			next(r.err())
		case session.Directory != t.place.Directory:
			// Its tools would run there, and its events would not reach us.
			next(fmt.Errorf("%w: it belongs to the directory %s", agent.ErrSessionGone, session.Directory))
		default:
			t.lastModel = modelID(session.Model.ProviderID, session.Model.ID)
			if t.fork != nil {
				next(nil)
				return
			}
			t.used, t.resumable = true, true
			next(t.adopt(session))
		}
	})
}

// forgetModel replaces the last model with the one that a new session would get. Where the config
// names none, OpenCode shows its pick only in a stored message, so a throwaway session gets one.
func (t *translator) forgetModel(next func(error)) {
	if !t.defaultModel || t.resume == "" {
		next(nil)
		return
	}
	if t.lastModel = ""; cmp.Or(t.inForce().Model, t.command.settings.Model) != "" {
		next(nil)
		return
	}
	t.call(http.MethodPost, "/session", object{}, func(r reply) {
		session := agent.Decode[info](r.body)
		if err := cmp.Or(r.err(), checkID(session)); err != nil {
			next(err)
			return
		}
		path := "/session/" + session.ID
		t.call(http.MethodPost, path+"/message", object{"agent": t.agentName(), "noReply": true, "parts": []object{}}, func(stored reply) {
			model := agent.Decode[struct{ Info info }](stored.body).Info.Model
			t.lastModel = modelID(model.ProviderID, model.ModelID)
			t.call(http.MethodDelete, path, nil, func(reply) { next(stored.err()) })
		})
	})
}

func (t *translator) create(next func(error)) {
	switch {
	case t.resume == "":
		t.call(http.MethodPost, "/session", object{}, func(r reply) {
			next(cmp.Or(r.err(), t.adopt(agent.Decode[info](r.body))))
		})
	case t.fork != nil:
		t.copySession(next)
	default:
		next(nil)
	}
}

func checkID(session info) error {
	if !sessionID.MatchString(session.ID) {
		return fmt.Errorf("OpenCode gave %q as a session's ID", session.ID)
	}
	return nil
}

func (t *translator) adopt(session info) error {
	if err := checkID(session); err != nil {
		return err
	}
	t.sessionID, t.sessionRules = session.ID, session.Permission
	t.identify()
	t.onTitle(session.Title)
	return nil
}

// announce reports the settings, and how full a resumed context is.
func (t *translator) announce(next func(error)) {
	choices := &agent.Choices{Modes: t.modes}
	for _, m := range t.models {
		choices.Models = append(choices.Models, m.ModelOption)
	}
	t.report(choices)
	if t.resume == "" {
		next(nil)
		return
	}
	// The last few, since a call that failed has no tokens.
	t.call(http.MethodGet, t.path("/message?limit=4"), nil, func(r reply) {
		for _, message := range slices.Backward(agent.Decode[[]struct{ Info info }](r.body)) {
			if t.newest = max(t.newest, message.Info.Time.Created); t.reportContext(message.Info) {
				break
			}
		}
		next(nil)
	})
}

// discardUnused keeps a start that had no prompt out of the user's list of sessions.
func (t *translator) discardUnused(done func(error)) {
	if t.used || t.sessionID == "" {
		done(nil)
		return
	}
	t.call(http.MethodDelete, t.path(""), nil, func(r reply) { done(r.err()) })
}
