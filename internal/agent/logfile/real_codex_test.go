package logfile_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

// serveMCP is a server whose one tool gives a text and a picture.
func serveMCP(p *agenttest.Peer) {
	results := map[string]string{
		"initialize": `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"little","version":"1"}}`,
		"tools/list": `{"tools":[{"name":"show","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}`,
		"tools/call": `{"content":[{"type":"text","text":"shown"},{"type":"image","mimeType":"image/png","data":"` + picture + `"}]}`,
	}
	for {
		var in struct {
			ID     json.RawMessage
			Method string
		}
		if p.Read(&in); in.ID == nil {
			continue
		}
		reply := `"error":{"code":-32601,"message":"unknown"}`
		if result, ok := results[in.Method]; ok {
			reply = `"result":` + result
		}
		p.Write(`{"jsonrpc":"2.0","id":` + string(in.ID) + "," + reply + "}")
	}
}

func TestRealCodexTools(t *testing.T) {
	l := newLab(t)
	server := agenttest.StandIn("mcp")
	replaceIn(t, filepath.Join(l.Home, ".codex/config.toml"), "[analytics]", "[mcp_servers.little]\nrequired = true\nstartup_timeout_sec = 120\n"+
		"command = "+agenttest.JSON(server[0])+"\nargs = "+agenttest.JSON(server[1:])+"\n[analytics]")
	u := codexCLI.start(t, l, how{args: []string{"--sandbox", "read-only"}})

	turn := u.ask(`[[tool mcp__little.show {"a_b":1}]]`)
	call, result := agenttest.Only(t, turn, agent.ItemToolCall), agenttest.Only(t, turn, agent.ItemToolResult)
	agenttest.Equal(t, "call", call.ToolName+string(call.ToolInput), `mcp__little__show{"a_b":1}`)
	agenttest.Equal(t, "result", []any{result.Text, len(result.Images)}, []any{"shown", 1})
	agenttest.Contains(t, "the model's request", string(l.Model.Requests()[0].Body), `"summary":"auto"`)

	result = agenttest.Only(t, u.ask("[[run touch refused]]"), agent.ItemToolResult)
	agenttest.Contains(t, "what the sandbox refused", result.Text, "Read-only")
	agenttest.Equal(t, "failed", result.IsError, true)

	// A subagent's prompt and steps are in a log of its own.
	first := u.identity()
	turn = u.ask(agenttest.Tool("multi_agent_v1.spawn_agent", map[string]any{"message": "[[hold sub]] [[say report]]"}) + " [[say spawned]]")
	agenttest.Completed(t, turn, "spawned")
	agenttest.Equal(t, "call", agenttest.Only(t, turn, agent.ItemToolCall).ToolName, "spawn_agent")
	agenttest.Contains(t, "result", agenttest.Only(t, turn, agent.ItemToolResult).Text, "still running")
	agenttest.Equal(t, "identity", u.identity(), first)
	u.stop()

	// Newer models run commands from code.
	u = codexCLI.start(t, l, how{args: []string{"-m", "gpt-6.2-sol"}})
	turn = agenttest.Completed(t, u.ask(`[[run echo "it's"]] [[say ran]]`), "ran")
	agenttest.Equal(t, "input", string(agenttest.Only(t, turn, agent.ItemToolCall).ToolInput), agenttest.JSON(map[string]any{"command": `echo "it's"`, "cwd": l.Dir}))
	agenttest.Equal(t, "output", agenttest.Only(t, turn, agent.ItemToolResult).Text, "it's\n")
}

func TestRealCodexTakesATurnBack(t *testing.T) {
	l := newLab(t)
	u := codexCLI.start(t, l, how{})
	u.says("walnut")
	u.says("pecan")
	first := u.identity()
	u.rest()
	u.press("\x1b[27u\x1b[27u") // Esc twice, in a form that cannot be read as Alt
	u.see("rewind")
	u.press("\r")
	u.until("the prompt to come back", func() bool {
		return !strings.Contains(u.screen.Text(), "• pecan") && strings.Contains(u.screen.Text(), "[[say pecan]]")
	})
	u.press("\x15")
	agenttest.Completed(t, u.ask("[[recall pecan]]"), "forgotten")
	u.stop()
	u = codexCLI.start(t, l, how{resume: first.ID})
	agenttest.Completed(t, u.ask("[[recall walnut]]"), "remembered")
	agenttest.Equal(t, "identity", u.identity(), first)
}
