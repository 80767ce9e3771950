package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/jsonrpc"
)

// handshake is the start of a run, from initialize to a thread with the settings that were chosen.
type handshake struct {
	*translator
	done   func(error)
	config userConfig
	wanted agent.Settings
}

type userConfig struct {
	Model            string
	ReasoningSummary string `json:"model_reasoning_summary"`
	Features         map[string]json.RawMessage
	MCPServers       map[string]struct{} `json:"mcp_servers"`
	WorkspaceRules   workspaceRules      `json:"sandbox_workspace_write"`
}

// openThread is the reply to thread/start, thread/resume and thread/fork.
type openThread struct {
	threadSettings
	Thread                struct{ ID, Name string }
	Cwd                   string
	RuntimeWorkspaceRoots []string
}

func (t *translator) Handshake(done func(error)) {
	h := &handshake{translator: t, done: done, wanted: t.launch.Settings}
	t.rpc.Call("initialize", object{
		"clientInfo":   object{"name": "agentapi", "version": "1"},
		"capabilities": object{"experimentalApi": true, "optOutNotificationMethods": []string{"turn/diff/updated"}},
	}, func(_ json.RawMessage, err *jsonrpc.Error) {
		if err != nil {
			done(fmt.Errorf("codex did not start: %w", err))
			return
		}
		t.rpc.Notify("initialized", nil)
		h.checkLogin()
	})
}

// checkLogin stops only an agent that says it is logged out. This question and the next two may
// go without a useful answer.
func (h *handshake) checkLogin() {
	h.rpc.Call("account/read", object{}, func(result json.RawMessage, _ *jsonrpc.Error) {
		login := agent.Decode[struct {
			Account            json.RawMessage
			RequiresOpenaiAuth bool
		}](result)
		if login.RequiresOpenaiAuth && !present(login.Account) {
			h.done(&agent.Failure{Kind: agent.FailureLogin, Message: "Codex is not logged in.", LoginCommand: h.command.loginCommand()})
			return
		}
		h.rpc.Call("config/read", object{"cwd": "."}, func(result json.RawMessage, _ *jsonrpc.Error) {
			h.config = agent.Decode[struct{ Config userConfig }](result).Config
			h.rules = h.config.WorkspaceRules
			h.listModels()
		})
	})
}

func (h *handshake) listModels() {
	h.rpc.Call("model/list", object{"limit": 1000}, func(result json.RawMessage, _ *jsonrpc.Error) {
		h.models = readModels(result)
		h.offer(h.config.Model)
		h.offer(h.command.model)
		switch {
		case h.launch.Resume != "":
			h.probe(h.resume)
		case len(h.launch.Options.ExtraDirs) > 0:
			h.probe(func(probe openThread) { h.startThread(h.threadParams(probe), h.opened) })
		default:
			h.startThread(h.threadParams(openThread{}), h.opened)
		}
	})
}

// threadParams has what a new and a resumed thread share. Our preferences yield to the user's.
func (h *handshake) threadParams(probe openThread) object {
	config := object{}
	if h.config.ReasoningSummary == "" {
		config["model_reasoning_summary"] = "detailed" // most models' default leaves thinking empty
	}
	if h.config.Features["instant_interrupt"] == nil {
		config["features.instant_interrupt"] = false // a steer would cut the reply off, and Codex forget it
	}
	setText(config, "web_search", webSearch(h.launch.Options))
	params := object{"config": config}
	if roots := slices.Concat(probe.RuntimeWorkspaceRoots, h.launch.Options.ExtraDirs); roots != nil {
		params["runtimeWorkspaceRoots"] = roots
	}
	setText(params, "model", cmp.Or(h.wanted.Model, h.command.model))
	return params
}

func webSearch(o agent.Options) string {
	switch {
	case o.WebSearch != "" || o.WebSearchEnabled == nil:
		return o.WebSearch
	case *o.WebSearchEnabled:
		return "live"
	}
	return "disabled"
}

// startThread starts a thread with no mode of ours, which shows Codex's own policy.
func (h *handshake) startThread(params object, then func(openThread)) {
	setText(params, "approvalPolicy", h.command.approval)
	setText(params, "sandbox", cmp.Or(h.launch.Options.Sandbox, h.command.sandbox))
	h.rpc.Call("thread/start", params, func(result json.RawMessage, err *jsonrpc.Error) {
		if err != nil {
			h.done(fmt.Errorf("codex did not start a thread: %w", err))
			return
		}
		opened := agent.Decode[openThread](result)
		h.own = opened.policy()
		then(opened)
	})
}

// probe asks a throwaway thread what a new one gets, which depends on layers of config and on trust.
func (h *handshake) probe(then func(openThread)) {
	servers := object{}
	for name := range h.config.MCPServers {
		servers[name] = object{"enabled": false}
	}
	bare := object{"mcp_servers": servers, "features.plugins": false, "features.apps": false}
	h.startThread(object{"ephemeral": true, "config": bare}, func(probe openThread) {
		h.rpc.Call("thread/unsubscribe", object{"threadId": probe.Thread.ID}, nil)
		then(probe)
	})
}

// resume does not let a thread or its copy keep its last permissions, which may be wider than today's.
func (h *handshake) resume(probe openThread) {
	if h.launch.Options.DefaultModel {
		h.wanted.Model = cmp.Or(h.wanted.Model, h.command.model, probe.Model)
	}
	method, params := "thread/resume", h.threadParams(probe)
	maps.Copy(params, object{"threadId": h.launch.Resume, "excludeTurns": true, "cwd": probe.Cwd})
	if fork := h.launch.Fork; fork != nil {
		method, h.bookmark = "thread/fork", fork.After
		setText(params, "lastTurnId", fork.After)
	}
	p := h.withMode(h.own, h.wanted.Mode)
	p.addPermissions(params, "sandbox", sandboxNames[p.sandboxType()])
	h.rpc.Call(method, params, func(result json.RawMessage, err *jsonrpc.Error) {
		if err != nil {
			h.done(resumeError(err))
			return
		}
		h.opened(agent.Decode[openThread](result))
	})
}

// resumeError goes by the text, since every refusal has the same code.
func resumeError(err *jsonrpc.Error) error {
	has := func(text string) bool { return strings.Contains(err.Message, text) }
	switch {
	case has("active writer"):
		return fmt.Errorf("%w: %w", agent.ErrSessionBusy, err)
	case has("no rollout found"), has("invalid session id"):
		return fmt.Errorf("%w: %w", agent.ErrSessionGone, err)
	}
	return fmt.Errorf("codex did not open the thread: %w", err)
}

func (h *handshake) opened(o openThread) {
	if o.Thread.ID == "" {
		h.done(errors.New("codex opened a thread with no ID"))
		return
	}
	h.main.id, h.inForce = o.Thread.ID, o.policy()
	h.offer(o.Model)
	h.apply(h.withModel(h.withMode(h.inForce, h.wanted.Mode), h.wanted), func(err error) {
		if err != nil {
			h.done(fmt.Errorf("codex did not take the chosen settings: %w", err))
			return
		}
		h.ready = true
		h.emit(agent.Identified{ID: h.main.id, Resumable: h.resumable})
		if o.Thread.Name != "" {
			h.emit(agent.Titled{Title: o.Thread.Name})
		}
		h.emit(agent.SettingsChanged{Settings: h.settings(), Choices: &agent.Choices{Modes: slices.Clone(modes), Models: h.models}})
		for _, warning := range h.early {
			h.emit(warning)
		}
		h.done(nil)
	})
}

func setText(params object, key, value string) {
	if value != "" {
		params[key] = value
	}
}
