package sessions

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/access"
	"github.com/agentapi/agentapi/internal/session"
)

// SessionPage is a part of the sessions, newest first.
type SessionPage struct {
	Sessions []AgentSession `json:"sessions"`
	Total    int            `json:"total" doc:"How many have the status asked for."`
	Limit    int            `json:"limit"`
	Offset   int            `json:"offset"`
}

// SessionDeleted is the reply to a deletion.
type SessionDeleted struct {
	Deleted bool   `json:"deleted"`
	KeptRef string `json:"keptRef,omitempty" doc:"The git ref that holds the worktree's uncommitted work."`
}

// NewSession is a session to make.
type NewSession struct {
	Runtime     string            `json:"runtime" doc:"A key of GET /v1/config."`
	ProjectPath string            `json:"projectPath" doc:"The absolute path of a directory."`
	Worktree    bool              `json:"worktree,omitempty" doc:"Work in a git worktree and on a branch of its own."`
	Labels      map[string]string `json:"labels,omitempty" maxProperties:"32" doc:"For a hub: labels that the new session's node must have. Each node has its name as the label node."`
}

type titleBody struct {
	Title string `json:"title"`
}

type tagBody struct {
	Tag *string `json:"tag" doc:"Null or blank removes it."`
}

type forkBody struct {
	UpToMessageID string `json:"upToMessageId,omitempty" doc:"The copy ends with the task that this message is part of."`
}

func (r routes) sessions() {
	serve(r, r.op("POST /v1/sessions", "createSession", "Make a session; its agent starts at the first message").answers(http.StatusCreated),
		func(c call, in NewSession) (AgentSession, error) {
			if len(in.Labels) > 0 {
				return AgentSession{}, errLabels
			}
			s, err := r.Sessions.Create(c.Context(), session.Wish{Agent: in.Runtime, Project: in.ProjectPath, Worktree: in.Worktree})
			return r.after(c, s, err)
		})
	status := &huma.Param{Name: "status", In: "query", Schema: &huma.Schema{Type: huma.TypeString, Enum: statuses}}
	serve(r, r.op("GET /v1/sessions", "listSessions", "List the sessions, newest first", append(pageParams("The default is 20."), status)...), r.list)
	serve(r, r.op("GET S", "getSession", "Get a session"),
		func(c call, _ none) (AgentSession, error) { return r.after(c, c.session, nil) })
	serve(r, r.op("PATCH S", "renameSession", "Give a session a title"),
		func(c call, in titleBody) (AgentSession, error) {
			return r.after(c, c.session, c.session.Rename(c.Context(), in.Title))
		})
	serve(r, r.op("POST S/tag", "tagSession", "Set or remove a session's tag"),
		func(c call, in tagBody) (AgentSession, error) {
			return r.after(c, c.session, c.session.Tag(c.Context(), trimmed(in.Tag)))
		})
	serve(r, r.op("POST S/fork", "forkSession", "Copy the conversation into a new session").answers(http.StatusCreated),
		func(c call, in forkBody) (AgentSession, error) {
			s, err := r.Sessions.Fork(c.session, in.UpToMessageID)
			return r.after(c, s, err)
		})
	serve(r, r.op("DELETE S", "deleteSession", "Delete an idle session, its worktree and the agent's copy of the conversation"),
		func(c call, _ none) (SessionDeleted, error) {
			keptRef, err := r.Sessions.Delete(c.Context(), c.session)
			return SessionDeleted{true, keptRef}, err
		})
}

func trimmed(text *string) string {
	if text == nil {
		return ""
	}
	return strings.TrimSpace(*text)
}

// after is the reply of a command that gives or changes a session.
func (r routes) after(c call, s *session.Session, err error) (AgentSession, error) {
	if err != nil {
		return AgentSession{}, err
	}
	if c.session != s {
		access.Note(c.Context(), "made", s.ID())
	}
	return r.renderWithUsage(c.Context(), s.Summary())
}

func (r routes) renderWithUsage(ctx context.Context, summary *session.Summary) (AgentSession, error) {
	out, err := r.renderSession(summary)
	if s, gone := r.Sessions.Get(summary.ID); gone == nil && (out.Runtime == claude || out.Runtime == codex) {
		// Unreadable records must not hide the session. Its usage route reports them.
		if calls, _ := s.Calls(ctx); len(calls) > 0 && out.Runtime == claude {
			out.Usage = r.claudeUsage(calls)
		} else if len(calls) > 0 {
			out.CodexUsage = r.codexUsage(calls)
		}
	}
	return out, err
}

func (r routes) list(c call, _ none) (SessionPage, error) {
	summaries, _ := r.Sessions.Visible(c.Context())
	return pageOf(c, summaries, statusOf, func(s *session.Summary) (AgentSession, error) { return r.renderWithUsage(c.Context(), s) })
}

// pageOf is the part of all sessions that a call asks for.
func pageOf[T any](c call, all []T, statusOf func(T) string, render func(T) (AgentSession, error)) (SessionPage, error) {
	limit, offset, err := c.page(20)
	if err != nil {
		return SessionPage{}, err
	}
	if status := c.URL.Query().Get("status"); status != "" {
		if !slices.Contains(statuses, any(status)) {
			return SessionPage{}, invalid("status must be one of %q", statuses)
		}
		all = slices.DeleteFunc(all, func(s T) bool { return statusOf(s) != status })
	}
	page := SessionPage{[]AgentSession{}, len(all), limit, offset}
	all = all[min(offset, len(all)):]
	for _, s := range all[:min(limit, len(all))] {
		out, err := render(s)
		if err != nil {
			return SessionPage{}, err
		}
		page.Sessions = append(page.Sessions, out)
	}
	return page, nil
}
