package conversation

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// Status is how the agent stands.
type Status struct {
	Status          string                 `json:"status" enum:"running,stable" doc:"stable while the agent is idle or waits for a person."`
	Lifecycle       session.Lifecycle      `json:"lifecycle" enum:"starting,ready,running,restarting,exited,failed"`
	AgentType       string                 `json:"agent_type"`
	Transport       string                 `json:"transport" enum:"native,acp,pty"`
	SessionID       string                 `json:"session_id"`
	ServerID        string                 `json:"server_id" doc:"New at every start of the server."`
	Turn            int64                  `json:"turn" doc:"How many times the agent has started working."`
	Version         string                 `json:"agentapi_version"`
	TerminalPrompt  string                 `json:"terminal_prompt" doc:"The dialog that the agent's terminal shows. It is also a request."`
	Parked          bool                   `json:"parked,omitempty" doc:"The agent is not running, and starts when it is needed."`
	WaitingFor      session.Wait           `json:"waiting_for,omitempty" enum:"capacity,limit" doc:"Why the next message has not started: other sessions run, or one has hit a usage limit."`
	TerminalColumns int                    `json:"terminal_columns,omitempty"`
	Terminal        bool                   `json:"terminal,omitempty" doc:"There is a shell at /terminal."`
	SessionName     string                 `json:"session_name,omitempty"`
	AgentSessionID  string                 `json:"agent_session_id,omitempty"`
	HeldElsewhere   bool                   `json:"held_elsewhere,omitempty" doc:"Another process has that conversation open. Resuming it tries again, or with fork goes on in a copy; the messages and the queue stay."`
	Capabilities    agent.Capabilities     `json:"capabilities"`
	PendingRequests int                    `json:"pending_requests,omitempty"`
	Settings        agent.Settings         `json:"settings,omitzero"`
	Usage           agent.Usage            `json:"usage,omitzero"`
	LimitStop       *session.LimitStop     `json:"limit_stop,omitempty"`
	LoginRequired   *session.LoginRequired `json:"login_required,omitempty"`
}

func (d Deps) renderStatus(s *session.Session, status session.Status) Status {
	parked := status.Lifecycle == session.Parked
	return Status{
		Status: session.Activity(status.Busy), Lifecycle: status.Lifecycle.Shown(), AgentType: s.Spec().Agent, Transport: s.Spec().Transport,
		SessionID: s.ID(), ServerID: d.ServerID, Turn: status.Turn, Version: d.Version,
		SessionName: status.Title, AgentSessionID: status.AgentSessionID, Capabilities: status.Capabilities,
		PendingRequests: status.PendingRequests, Settings: status.Settings, Usage: status.Usage,
		LimitStop: status.Limit, LoginRequired: status.Login, HeldElsewhere: status.HeldElsewhere,
		Parked: parked, WaitingFor: status.Wait, TerminalPrompt: status.Dialog, TerminalColumns: s.Columns(), Terminal: d.hasShell(s),
	}
}

// CurrentStatus adds what changes too often for an event.
type CurrentStatus struct {
	Status
	Epoch          string    `json:"epoch" doc:"Names the history that event cursors count in."`
	LastActivityAt time.Time `json:"last_activity_at,omitzero" doc:"When the agent last reported anything."`
}

// Title is a name for a window that shows the conversation.
type Title struct {
	Title     string `json:"title"`
	Task      string `json:"task" doc:"The start of the latest prompt."`
	Status    string `json:"status" enum:"running,stable"`
	AgentType string `json:"agent_type"`
}

// Workspace is the Coder workspace that the server runs in.
type Workspace struct {
	URL string `json:"url" doc:"Empty outside one."`
}

// Info names the server and its features.
type Info struct {
	Version   string          `json:"version"`
	AgentType string          `json:"agent_type"`
	Features  map[string]bool `json:"features"`
}

// Config is how the server was started.
type Config struct {
	AgentType string `json:"agent_type"`
	Port      int    `json:"port"`
}

// Version is the server's version.
type Version struct {
	Version string `json:"version"`
}

// Health says that the server answers.
type Health struct {
	Status  string `json:"status" enum:"ok"`
	Version string `json:"version"`
}

// Readiness says whether the agent has started.
type Readiness struct {
	Ready bool `json:"ready"`
}

type readyOutput struct {
	Status int
	Body   Readiness
}

func (r routes) status() {
	reply(r, r.operation("GET /status", "getStatus", "Get the agent's status"),
		func(_ context.Context, s *session.Session, _ *struct{}) (CurrentStatus, error) {
			status, head, err := s.Status()
			return CurrentStatus{r.renderStatus(s, status), head.Epoch, s.LastActivity()}, err
		})
	r.summary()
	reply(r, r.operation("GET /title", "getTitle", "Get a title for the conversation"), r.title)
	reply(r, r.operation("GET /workspace", "getWorkspace", "Get the address of the Coder workspace"),
		func(context.Context, *session.Session, *struct{}) (Workspace, error) {
			return Workspace{r.WorkspaceURL}, nil
		})
	reply(r, r.operation("GET /info", "getInfo", "Get the version and features"),
		func(_ context.Context, s *session.Session, _ *struct{}) (Info, error) {
			return Info{r.Version, s.Spec().Agent, map[string]bool{
				"messages": true, "events": true, "upload": true, "pagination": true, "slashCmd": true, "timeline": true, "mcp": hasMCP(s),
			}}, nil
		})
	reply(r, r.operation("GET /config", "getConfig", "Get the agent type and port"),
		func(_ context.Context, s *session.Session, _ *struct{}) (Config, error) {
			return Config{s.Spec().Agent, r.Port}, nil
		})
	serve(r, r.operation("GET /ready", "getReady", "Say whether the agent has started; 503 while it has not"),
		func(_ context.Context, s *session.Session, _ *struct{}) (*readyOutput, error) {
			status, _, err := s.Status()
			if status.Lifecycle == session.Ready || status.Lifecycle == session.Parked || status.Lifecycle == session.Running {
				return &readyOutput{http.StatusOK, Readiness{true}}, err
			}
			return &readyOutput{Status: http.StatusServiceUnavailable}, err
		})
	ready := r.api.OpenAPI().Paths["/ready"].Get.Responses
	ready["503"] = &huma.Response{Description: "The agent has not started", Content: ready["200"].Content}
	huma.Register(r.api, r.operation("GET /version", "getVersion", "Get the version"),
		func(context.Context, *struct{}) (*body[Version], error) {
			return &body[Version]{Version{r.Version}}, nil
		})
	huma.Register(r.api, r.operation("GET /health", "getHealth", "Say that the server is alive"),
		func(context.Context, *struct{}) (*body[Health], error) {
			return &body[Health]{Health{"ok", r.Version}}, nil
		})
}

const titleLength = 60

func (r routes) title(_ context.Context, s *session.Session, _ *struct{}) (Title, error) {
	status, _, err := s.Status()
	if err != nil {
		return Title{}, err
	}
	prompt, err := latestPrompt(s.Log())
	title := Title{Title: "Ready", Status: r.renderStatus(s, status).Status, AgentType: s.Spec().Agent}
	if status.Busy {
		title.Title = "Running"
	}
	if title.Task = headline(prompt); title.Task == "" {
		title.Title += " · AgentAPI"
	} else {
		title.Title += " · " + title.Task + " — AgentAPI"
	}
	return title, err
}

// headline is the start of a prompt, on one line.
func headline(prompt string) string {
	line := []rune(strings.Join(strings.Fields(prompt[:min(len(prompt), 4<<10)]), " "))
	if len(line) > titleLength {
		line = append(line[:titleLength-1], '…')
	}
	return string(line)
}

func latestPrompt(log *store.Log) (string, error) {
	last, err := log.Last(store.KindTask, 1)
	if len(last) == 0 {
		return "", err
	}
	task, err := renderTask(last[0])
	if err != nil || len(task.Steered) == 0 {
		return task.Prompt, err
	}
	message, _, err := log.At(store.KindMessage, task.Steered[len(task.Steered)-1])
	return message.Text, err
}
