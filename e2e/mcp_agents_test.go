package e2e

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

// serveMCP is a server of the official SDK. Its tool says the word that it was started with.
func serveMCP(p *agenttest.Peer) {
	server := mcp.NewServer(&mcp.Implementation{Name: "oracle", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "speak"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "the oracle says " + p.Args[0]}}}, nil, nil
	})
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "tools/list" {
				_ = os.WriteFile(p.Args[1], nil, 0o600) // the test waits for it
			}
			return next(ctx, method, request)
		}
	})
	_ = server.Run(context.Background(), &mcp.StdioTransport{}) // it ends with its input
}

// agreeUntil picks the first option of every request until the condition holds.
func (c client) agreeUntil(what string, done func() bool) {
	c.t.Helper()
	lab.Eventually(c.t, what, func() bool {
		for _, request := range c.get("/requests").at("requests").where(obj{"status": "pending"}).list() {
			c.call("POST "+requestPath(request)+"/respond", obj{"option_id": request.at("options.0.id").v}) // it may be gone by now
		}
		return done()
	})
}

func TestRealAgentsCallAnMCPServerThatWasAdded(t *testing.T) {
	t.Parallel()
	// The scripted model calls at once, so these entries make each agent wait for the server.
	agents := map[string]struct {
		tool  string
		entry obj
	}{
		"claude": {"mcp__oracle__speak", obj{"alwaysLoad": true}},
		"codex":  {"mcp__oracle.speak", obj{"required": true, "startup_timeout_sec": 120, "default_tools_approval_mode": "approve"}},
		"pi":     {"mcp__oracle__speak", obj{"exposure": "direct"}},
	}
	for _, run := range []struct{ agent, how string }{{"claude", "pty"}, {"claude", "hosted"}, {"codex", "native"}, {"pi", "native"}} {
		t.Run(run.agent+" "+run.how, func(t *testing.T) {
			t.Parallel()
			l := lab.New(t)
			if run.agent == "claude" {
				l.Setenv("MCP_TIMEOUT", "120000")
				l.Setenv("AGENTAPI_PERMISSION_MODE", "ask") // its default needs a real provider to judge the call
			}
			site := labSite(t, l)
			var s client
			if run.how == "hosted" {
				host := site.serve("--state-db", filepath.Join(l.Home, "state.db"))
				s = host.create(run.agent, l.Dir).conversation()
				s.ask("[[say walrus]]")
				host.stop()
				s = site.serve(host.cmd.Args[2:]...).under(s.prefix)
				s.get("/status").is(obj{"parked": true})
			} else {
				s = site.start("--transport", run.how, "--", run.agent).client
				key := s.send("[[say walrus]] [[hold turn]]")
				l.Model.AwaitHold("turn")
				s.call("PUT /mcp?restart=true", obj{"servers": obj{"oracle": obj{"command": "unused"}}}).problem(409)
				s.ok("DELETE /mcp/servers/oracle", nil) // so it was saved
				l.Model.Release("turn")
				s.awaitReply(key)
			}
			conversation := s.get("/status").at("agent_session_id").is(present)

			argv, entry := agenttest.StandIn("mcp"), obj{}
			for key, v := range agents[run.agent].entry {
				entry[key] = v
			}
			entry["command"], entry["args"] = argv[0], append(argv[1:], "plover", site.path("listed"))
			s.ok("POST /mcp/servers?restart=true", obj{"name": "oracle", "config": entry}).is(obj{"restarted": true})
			// In its terminal, Claude Code asks about a new server, and again if the answer is too quick.
			s.agreeUntil("the agent to list the server's tools", func() bool { return site.exists("listed") })
			key := s.send("[[tool " + agents[run.agent].tool + " {}]] [[recall walrus]]")
			s.agreeUntil("the task to end", func() bool { return s.get("/tasks/" + key).at("task").fits(obj{"outcome": present}) })
			s.awaitReply(key).is("remembered")
			s.get("/timeline").at("events").where(obj{"kind": "tool_result"}).is(arr{obj{"content": containing("the oracle says plover")}})
			s.get("/status").is(obj{"agent_session_id": conversation})
		})
	}
}
