package conversation

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/session"
)

// Configuration is the settings in force, and the values that they can take.
type Configuration struct {
	Settings agent.Settings `json:"settings"`
	Options  agent.Choices  `json:"options"`
}

// SettingsChange names the settings to change.
type SettingsChange struct {
	Tolerant
	Mode   string `json:"permission_mode,omitempty" doc:"ask (or default), acceptEdits, auto, plan, dontAsk, or bypass (or bypassPermissions)."`
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
}

// Continuation says when to go on after a usage limit.
type Continuation struct {
	Tolerant
	At string `json:"at" enum:"now,reset"`
}

func configure(ctx context.Context, s *session.Session, change agent.Settings) (Configuration, error) {
	c, err := s.Configure(ctx, change)
	return Configuration{c.Settings, agent.Choices{
		Modes: append([]agent.Mode{}, c.Choices.Modes...), Models: append([]agent.ModelOption{}, c.Choices.Models...),
	}}, err
}

func (r routes) control() {
	plain := func(route, id, summary string, do func(*session.Session, context.Context) error) {
		command(r, r.operation(route, id, summary), func(ctx context.Context, s *session.Session, _ *struct{}) error { return do(s, ctx) })
	}
	plain("POST /interrupt", "interrupt", "Stop the running turn", (*session.Session).Interrupt)
	plain("POST /compact", "compact", "Compact the agent's context", (*session.Session).Compact)
	plain("POST /login/retry", "retryLogin", "Check the agent's login again", (*session.Session).RetryLogin)
	plain("DELETE /limit", "forgetLimit", "Let the queue go on in spite of a usage limit", (*session.Session).ForgetLimit)
	plain("DELETE /limit/continue", "cancelContinuation", "Cancel a scheduled continuation",
		func(s *session.Session, ctx context.Context) error { return s.ContinueAtReset(ctx, false) })

	command(r, r.operation("POST /limit/continue", "continueTask", "Go on with the task that a usage limit stopped"),
		func(ctx context.Context, s *session.Session, in *body[Continuation]) error {
			if in.Body.At == "now" {
				return s.ContinueNow(ctx)
			}
			return s.ContinueAtReset(ctx, true)
		})
	reply(r, r.operation("GET /settings", "getSettings", "Get the permission mode, model and effort"),
		func(ctx context.Context, s *session.Session, _ *struct{}) (Configuration, error) {
			return configure(ctx, s, agent.Settings{})
		})
	reply(r, r.operation("PUT /settings", "changeSettings", "Change the permission mode, model or effort"),
		func(ctx context.Context, s *session.Session, in *body[SettingsChange]) (Configuration, error) {
			mode, err := agent.ParseMode(in.Body.Mode)
			if err != nil {
				return Configuration{}, huma.Error400BadRequest(err.Error())
			}
			return configure(ctx, s, agent.Settings{Mode: mode, Model: in.Body.Model, Effort: in.Body.Effort})
		})
}
