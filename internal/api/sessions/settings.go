package sessions

import (
	"cmp"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/session"
)

// Application is the end of each reply to a setting.
type Application struct {
	Applied string `json:"applied" enum:"live,pending" doc:"live if the running turn has it, or else it holds from the next."`
}

var pending = Application{"pending"}

func (c call) prefer(change func(*session.Preferences)) (Application, error) {
	live, err := c.session.Prefer(c.Context(), change)
	if live && c.session.Summary().Status.Lifecycle == session.Running {
		return Application{"live"}, err
	}
	return pending, err
}

func modeName(mode agent.Mode) string {
	return cmp.Or(map[agent.Mode]string{agent.ModeAsk: "default", agent.ModeBypass: "bypassPermissions"}[mode], string(mode))
}

// ModeChoice is a permission mode.
type ModeChoice struct {
	Mode string `json:"mode" minLength:"1" doc:"default, acceptEdits, bypassPermissions, plan, dontAsk or auto, where the runtime has it."`
}

// ModelChoice is a model, or none.
type ModelChoice struct {
	Model *string `json:"model" doc:"Null or blank goes back to the agent's default. It is not checked against the list."`
}

// PermissionModeSet is the reply to a permission mode.
type PermissionModeSet struct {
	ModeChoice
	Application
}

// ModelSet is the reply to a model.
type ModelSet struct {
	ModelChoice
	Application
}

func (r routes) settings() {
	serve(r, r.op("POST S/permission-mode", "setPermissionMode", "Set the permission mode"),
		func(c call, in ModeChoice) (PermissionModeSet, error) {
			mode, err := agent.ParseMode(in.Mode)
			if err != nil {
				return PermissionModeSet{}, invalid("%v", err)
			}
			applied, err := c.prefer(func(p *session.Preferences) { p.Mode = mode })
			return PermissionModeSet{ModeChoice{modeName(mode)}, applied}, err
		})
	serve(r, r.op("POST S/model", "setModel", "Set or reset the model"),
		func(c call, in ModelChoice) (out ModelSet, err error) {
			model := trimmed(in.Model)
			if model != "" {
				out.Model = &model
			}
			out.Application, err = c.prefer(func(p *session.Preferences) { p.Model = model })
			return out, err
		})
}

// EffortSet is the reply to an effort.
type EffortSet struct {
	Effort string `json:"effort"`
	Application
}

func (c call) setEffort(effort string) (EffortSet, error) {
	applied, err := c.prefer(func(p *session.Preferences) { p.Effort = effort })
	return EffortSet{effort, applied}, err
}
