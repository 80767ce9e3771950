package session

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/workspace"
)

// The checks in this file keep a caller who is no admin from widening what the agent may do. A
// route's scope cannot, since it depends on what is sent.

// maySend refuses the agent's own commands, among which is usually one to allow everything.
func (s *Session) maySend(ctx context.Context, text string) error {
	caller := access.From(ctx)
	if agent.HasCommand(text, s.HasTerminal()) {
		return caller.Need(access.Admin, "send the agent one of its own commands")
	}
	return caller.Need(access.Send, "send a message")
}

// mayAnswer lets an approver decide the one request, and no later ones with it.
func mayAnswer(ctx context.Context, request agent.Request, answer agent.Answer) error {
	caller := access.From(ctx)
	option, _ := request.Option(answer.OptionID)
	access.Note(ctx, "request", string(request.Kind))
	access.Note(ctx, "tool", request.ToolName)
	access.Note(ctx, "decision", string(option.Kind))
	if request.Widens(option) {
		return caller.Need(access.Admin, fmt.Sprintf("choose %q, which would allow more than this request", option.Label))
	}
	return caller.Need(access.Approve, "answer a request")
}

// mayChoose refuses a mode that allows something that the one in force, or the one chosen for the
// next run, does not.
func (s *Session) mayChoose(ctx context.Context, mode agent.Mode) error {
	held := slices.DeleteFunc([]agent.Mode{s.settings.Mode, s.state.Chosen.Mode}, func(m agent.Mode) bool { return m == "" })
	if len(held) == 0 || s.run != nil && s.run.loan.Mode != "" {
		held = append(held, s.launchSettings().Mode)
	}
	if slices.ContainsFunc(held, mode.Widens) {
		return access.From(ctx).Need(access.Admin, "widen the permission mode")
	}
	return nil
}

// mayJoin keeps a caller's words out of a task whose mode they could not have chosen.
func (s *Session) mayJoin(ctx context.Context, t *terms) error {
	if t != nil && t.Settings.Mode != "" && t.Settings.Mode.Widens(s.ownMode()) {
		return access.From(ctx).Need(access.Admin, "add to a task that has a wider permission mode than its session")
	}
	return nil
}

// literalFrom says whether the caller's words must not make the agent read files unasked.
func literalFrom(ctx context.Context) bool { return !access.From(ctx).Has(access.Admin) }

func noteSettings(ctx context.Context, change agent.Settings) {
	access.Note(ctx, "permissionMode", string(change.Mode))
	access.Note(ctx, "model", change.Model)
	access.Note(ctx, "effort", change.Effort)
}

// Secrets are the files that would show a caller what the routes refuse them: MCP and webhook
// settings, and other sessions.
func (s *Session) Secrets(ctx context.Context) workspace.Secrets {
	if access.From(ctx).Has(access.Admin) {
		return nil
	}
	secrets := append(s.mcpFiles(), s.manager.db.Files()...)
	if host := s.manager.host; host != nil && !workspace.Below(host.WorktreeDir, s.config.Dir) {
		secrets = append(secrets, host.WorktreeDir+"/")
	}
	return secrets
}

// shownTo tells a caller who may only send no more than how the task stands.
func (r Report) shownTo(ctx context.Context) Report {
	if !access.From(ctx).Has(access.Read) {
		r.Task, r.Record, r.Request = Task{Outcome: r.Task.Outcome}, nil, nil
	}
	return r
}

// Visible is Summaries without the sessions that the caller may not use.
func (m *Manager) Visible(ctx context.Context) ([]*Summary, <-chan struct{}) {
	summaries, changed := m.Summaries()
	caller := access.From(ctx)
	return slices.DeleteFunc(summaries, func(s *Summary) bool { return !caller.Sees(s.ID) }), changed
}
