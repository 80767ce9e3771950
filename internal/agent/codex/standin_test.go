package codex

import "github.com/agentapi/agentapi/internal/agent/agenttest"

var standIns = map[string]func(*agenttest.Peer){"mcp": serveMCP}
