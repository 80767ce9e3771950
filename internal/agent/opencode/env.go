package opencode

import (
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

const serverUser = "opencode"

func serverEnv(password string) []string {
	return []string{
		"OPENCODE_SERVER_USERNAME=" + serverUser,
		"OPENCODE_SERVER_PASSWORD=" + password,
		// Only with these two does the plan agent have a tool to ask for a plan's approval.
		"OPENCODE_EXPERIMENTAL_PLAN_MODE=1",
		"OPENCODE_CLIENT=cli",
	}
}

// Marker reports whether an environment variable is one that a parent OpenCode leaves in its shell.
func Marker(name, value string) bool {
	switch name {
	case "OPENCODE", "OPENCODE_PID", "OPENCODE_CLIENT":
		return true
	case "AGENT":
		return value == "1"
	case "OPENCODE_SERVER_PASSWORD":
		return strings.HasPrefix(value, agent.PasswordPrefix)
	}
	return false
}
