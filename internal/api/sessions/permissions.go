package sessions

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/session"
)

// Permission is something that the agent cannot go on without.
type Permission struct {
	PermissionID string            `json:"permissionId,omitempty"`
	Tool         string            `json:"tool,omitempty"`
	Description  string            `json:"description,omitempty"`
	Kind         agent.RequestKind `json:"kind,omitempty" enum:"approval,question,plan" doc:"A question can be rejected here, and answered at /s/{id}/requests."`
}

// PermissionApproved is the reply to an approval.
type PermissionApproved struct {
	Approved bool `json:"approved"`
}

// PermissionRejected is the reply to a rejection.
type PermissionRejected struct {
	Rejected bool `json:"rejected"`
}

type rejectBody struct {
	Reason string `json:"reason,omitempty" doc:"Reaches the agent where it takes feedback."`
}

func answerAt(sessionID string, r agent.Request) string {
	return fmt.Sprintf("POST /s/%s/requests/%s/respond", sessionID, r.ID)
}

// renderPermission puts all that is being decided in the description, which is all that a client shows.
func renderPermission(sessionID string, r agent.Request) Permission {
	parts := []string{r.Title, r.Detail}
	if r.Kind == agent.RequestApproval {
		parts = append(parts, cmp.Or(string(r.Input), r.Screen))
	}
	for _, q := range r.Questions {
		parts = append(parts, q.Question)
	}
	if _, ok := r.FirstOption(agent.OptionAllow); !ok {
		parts = append(parts, "Answer with "+answerAt(sessionID, r)+", or reject it.")
	}
	parts = slices.Compact(slices.DeleteFunc(parts, func(part string) bool { return part == "" }))
	return Permission{r.ID, cmp.Or(r.ToolName, string(r.Kind)), strings.Join(parts, "\n\n"), r.Kind}
}

func (r routes) pendingPermissions(sessionID string) (open []Permission, _ error) {
	s, err := r.Sessions.Get(sessionID)
	if err != nil {
		return nil, nil // it was deleted meanwhile
	}
	requests, err := s.Requests()
	for _, request := range requests {
		if request.Status == session.Pending {
			open = append(open, renderPermission(sessionID, request.Request))
		}
	}
	return open, err
}

var errNoPermission = huma.Error404NotFound("Permission request not found, or already answered")

func (c call) permission() (agent.Request, error) {
	request, err := c.session.Request(c.PathValue("permissionId"))
	if errors.Is(err, session.ErrNotFound) || err == nil && request.Status != session.Pending {
		err = errNoPermission
	}
	return request.Request, err
}

func (c call) respond(request agent.Request, answer agent.Answer) error {
	_, err := c.session.Respond(c.Context(), request.ID, answer)
	if errors.Is(err, session.ErrConflict) {
		return errNoPermission
	}
	return err
}

func (r routes) permissions() {
	serve(r, r.op("POST S/permissions/{permissionId}/approve", "approvePermission", "Allow a tool call once, or approve a plan"),
		func(c call, _ none) (PermissionApproved, error) { return PermissionApproved{true}, approve(c) })
	serve(r, r.op("POST S/permissions/{permissionId}/reject", "rejectPermission", "Refuse a tool call or a plan, or dismiss a question"),
		func(c call, in rejectBody) (PermissionRejected, error) {
			return PermissionRejected{true}, reject(c, strings.TrimSpace(in.Reason))
		})
}

func approve(c call) error {
	request, err := c.permission()
	if err != nil {
		return err
	}
	option, ok := request.FirstOption(agent.OptionAllow)
	if !ok {
		return invalid("this %s takes more than a yes: answer it with %s, or reject it", request.Kind, answerAt(c.session.ID(), request))
	}
	return c.respond(request, agent.Answer{OptionID: option.ID})
}

func reject(c call, reason string) error {
	request, err := c.permission()
	if err != nil {
		return err
	}
	option, ok := request.FirstOption(agent.OptionDeny, agent.OptionCancel)
	switch {
	case !ok:
		if err := c.session.Interrupt(c.Context()); err != nil {
			return fmt.Errorf("it cannot be dismissed (%w): answer it with %s", err, answerAt(c.session.ID(), request))
		}
		return nil
	case !request.Feedback:
		reason = ""
	case request.Kind == agent.RequestApproval: // feedback on a plan asks for another one
		reason = cmp.Or(reason, "Rejected by user")
	}
	return c.respond(request, agent.Answer{OptionID: option.ID, Text: reason})
}
