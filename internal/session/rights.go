package session

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/agent"
)

// The checks in this file keep a caller who is no admin from widening what the agent may do. A
// route's scope cannot, since it depends on what is sent.

// maySend refuses the commands of an agent's own UI, among which is always one to allow everything.
func (s *Session) maySend(ctx context.Context, text string) error {
	caller := access.From(ctx)
	if s.config.Transport != "native" && strings.HasPrefix(strings.TrimLeftFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), "/") {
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
	if len(held) == 0 {
		held = append(held, s.config.Mode)
	}
	if slices.ContainsFunc(held, mode.Widens) {
		return access.From(ctx).Need(access.Admin, "widen the permission mode")
	}
	return nil
}

func noteSettings(ctx context.Context, change agent.Settings) {
	access.Note(ctx, "permissionMode", string(change.Mode))
	access.Note(ctx, "model", change.Model)
	access.Note(ctx, "effort", change.Effort)
}

// Visible is Summaries without the sessions that the caller may not use.
func (m *Manager) Visible(ctx context.Context) ([]*Summary, <-chan struct{}) {
	summaries, changed := m.Summaries()
	caller := access.From(ctx)
	return slices.DeleteFunc(summaries, func(s *Summary) bool { return !caller.Sees(s.ID) }), changed
}
