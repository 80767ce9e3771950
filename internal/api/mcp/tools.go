package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/delegate"
)

type tools struct{ Config }

type patience struct {
	WaitSeconds *float64 `json:"waitSeconds,omitempty" jsonschema:"How long this call waits for the end: 45 by default, at most 3600, and 0 not at all. The task goes on afterwards."`
}

type terms struct {
	Prompt         string         `json:"prompt" jsonschema:"What the agent is to do."`
	PermissionMode string         `json:"permissionMode,omitempty" jsonschema:"One of the permissionModes of list_agents. Leave it out for the server's own."`
	Model          string         `json:"model,omitempty"`
	Effort         string         `json:"effort,omitempty"`
	OutputSchema   map[string]any `json:"outputSchema,omitempty" jsonschema:"A JSON Schema. The result's output then fits it."`
	TimeoutSeconds float64        `json:"timeoutSeconds,omitempty" jsonschema:"Stop the task after this long."`
	MaxUSD         float64        `json:"maxUsd,omitempty" jsonschema:"Stop the task once it has cost this much."`
	patience
}

type startInput struct {
	terms
	Agent     string `json:"agent,omitempty" jsonschema:"One of the agents of list_agents, by default the first."`
	Directory string `json:"directory,omitempty" jsonschema:"Where it works: in or below one of the directories of list_agents, by default the first."`
	Worktree  bool   `json:"worktree,omitempty" jsonschema:"Work in a new git worktree and branch, which stay afterwards."`
}

type followInput struct {
	SessionID string `json:"sessionId" jsonschema:"That of an earlier task."`
	terms
}

type taskInput struct {
	Key string `json:"key" jsonschema:"The task's key."`
}

type waitInput struct {
	taskInput
	patience
}

// add declares no schema of the output, which would take up each caller's context for little.
func add[In any](server *sdk.Server, name, description string, reads bool, run func(context.Context, *sdk.CallToolRequest, In) (any, error)) {
	tool := &sdk.Tool{Name: name, Description: description, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: reads}}
	sdk.AddTool(server, tool, func(ctx context.Context, call *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
		out, err := run(ctx, call, in)
		task, _ := out.(report)
		return &sdk.CallToolResult{IsError: task.Status == client.Ended && task.Outcome != client.Completed && !task.asked}, out, err
	})
}

func (t *tools) addTo(server *sdk.Server) {
	add(server, "list_agents", "List the agents that can take a task, and the directories and permission modes that a task may have.", true, t.listAgents)
	add(server, "start_task", "Give a task to an agent, and wait a while for its reply and the files that it changed.", false, t.start)
	add(server, "wait_task", "Wait a while for a task to end, and get its result.", true, t.wait)
	add(server, "follow_up", "Give a further task to the agent of an earlier one, which remembers the conversation.", false, t.followUp)
	add(server, "get_diff", "Get the diff of what a task changed in a git repository.", true, t.diff)
	add(server, "cancel_task", "Stop a task. What it has changed stays.", false, t.cancel)
}

type offer struct {
	Agents          []offeredAgent `json:"agents"`
	Directories     []string       `json:"directories"`
	PermissionModes []string       `json:"permissionModes"`
	Depth           int            `json:"depth"`
	MaxDepth        int            `json:"maxDepth"`
}

type offeredAgent struct {
	Agent string `json:"agent"`
	Name  string `json:"name"`
}

func (t *tools) listAgents(ctx context.Context, _ *sdk.CallToolRequest, _ struct{}) (any, error) {
	server, err := delegate.Describe(ctx, t.Client)
	if err != nil {
		return nil, err
	}
	chain := lineOf(ctx).chain()
	out := offer{[]offeredAgent{}, append([]string{}, t.Dirs...), server.Modes(), chain.Depth, chain.Max}
	if !server.Hosting {
		out.Directories = []string{server.Directory}
	}
	for _, r := range server.Runtimes {
		out.Agents = append(out.Agents, offeredAgent{r.Runtime, r.Name})
	}
	return out, nil
}

func (t *tools) start(ctx context.Context, call *sdk.CallToolRequest, in startInput) (any, error) {
	return t.run(ctx, call, in.terms, client.NewTask{Runtime: in.Agent, ProjectPath: in.Directory, Worktree: in.Worktree})
}

func (t *tools) followUp(ctx context.Context, call *sdk.CallToolRequest, in followInput) (any, error) {
	if in.SessionID == "" {
		return nil, errors.New("sessionId is empty: give that of an earlier task")
	}
	return t.run(ctx, call, in.terms, client.NewTask{SessionID: in.SessionID})
}

func (t *tools) run(ctx context.Context, call *sdk.CallToolRequest, in terms, order client.NewTask) (any, error) {
	until, err := in.deadline()
	if err != nil {
		return nil, err
	}
	order.Prompt, order.PermissionMode, order.Model, order.Effort = in.Prompt, in.PermissionMode, in.Model, in.Effort
	order.TimeoutSeconds, order.MaxUSD = in.TimeoutSeconds, in.MaxUSD
	if in.OutputSchema != nil {
		// The raw text has the order of the properties, and numbers that a float would round.
		var raw struct{ OutputSchema json.RawMessage }
		if err := json.Unmarshal(call.Params.Arguments, &raw); err != nil {
			return nil, err
		}
		order.OutputSchema = raw.OutputSchema
	}
	if t.Unattended {
		order.OnRequest = "deny"
	}
	task, err := t.Start(ctx, t.Client, lineOf(ctx).chain(), order)
	if err != nil {
		return nil, err
	}
	out, err := t.await(ctx, call, task, until, "")
	// The caller never gets the key, and with no server nobody else could find the task to stop it.
	if ctx.Err() != nil && t.Unattended {
		_, _ = t.Client.Cancel(context.WithoutCancel(ctx), task.Key) // it fails if the task has ended
	}
	return out, err
}

func (t *tools) wait(ctx context.Context, call *sdk.CallToolRequest, in waitInput) (any, error) {
	until, err := in.deadline()
	if err != nil {
		return nil, err
	}
	task, err := t.task(ctx, in.taskInput)
	if err != nil {
		return nil, err
	}
	// The caller cannot answer a pending request, so to return for it at once would only make them spin.
	return t.await(ctx, call, task, until, task.RequestID())
}

func (t *tools) task(ctx context.Context, in taskInput) (client.Task, error) {
	if in.Key == "" {
		return client.Task{}, errors.New("key is empty: give that of a task")
	}
	return t.Client.Task(ctx, in.Key)
}

// maxDiff is about what clients let a tool put into a model's context.
const maxDiff = 64 << 10

func (t *tools) diff(ctx context.Context, _ *sdk.CallToolRequest, in taskInput) (any, error) {
	task, err := t.task(ctx, in)
	if err != nil {
		return nil, err
	}
	changes, err := t.Client.Changes(ctx, task)
	if len(changes.Diff) > maxDiff {
		changes.Diff, changes.Truncated = changes.Diff[:strings.LastIndexByte(changes.Diff[:maxDiff], '\n')+1], true
	}
	return changes, err
}

func (t *tools) cancel(ctx context.Context, call *sdk.CallToolRequest, in taskInput) (any, error) {
	task, err := t.task(ctx, in)
	if err != nil {
		return nil, err
	}
	// One that has ended is reported as it is.
	if _, err := t.Client.Cancel(ctx, task.Key); err != nil && client.StatusOf(err) != http.StatusConflict {
		return nil, fmt.Errorf("cannot cancel the task: %w", err)
	}
	until, _ := patience{}.deadline() // the default is in range
	out, err := t.await(ctx, call, task, until, task.RequestID())
	out.asked = true
	return out, err
}
