package acp

import "github.com/agentapi/agentapi/internal/agent"

// OpenCode drives `opencode acp`. It has no mode that asks: its config alone decides what does.
var OpenCode = &Profile{
	name: "OpenCode", command: "opencode", npmName: "opencode-ai",
	capabilities: agent.Capabilities{Interrupt: true, Resume: true, Settings: true, Images: true, Tools: true},
	arguments:    []string{"acp"},
	refused: map[string]string{
		ownPrompt:       "--prompt",
		ownConversation: "-s --session -c --continue --fork",
		"opencode acp does not take it, so use OpenCode's config or agentapi's settings": "-m --model --agent",
	},
	// It also serves its HTTP API, which runs commands for any local caller if it has no password.
	passwordVariable: "OPENCODE_SERVER_PASSWORD",
	login:            []string{"auth", "login"},
	markers:          []string{"OPENCODE", "OPENCODE_PID", "OPENCODE_CLIENT", "OPENCODE_SERVER_PASSWORD", "AGENT=1"},
	modes:            map[agent.Mode]string{agent.ModePlan: "plan"},
	usualMode:        "build",
	ordered:          true, storesAtOnce: true, listsTitle: true, lateInput: true,
	// It shows an approved edit to the editor, and writes the file itself.
	needlessRequest: "fs/write_text_file",
}
