package codex

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

// serveMCP is a server with one tool. Given a message, the tool elicits its arguments, and both
// returns the answer and writes it to the file that the server was started with.
func serveMCP(p *agenttest.Peer) {
	for {
		var in struct {
			ID     json.RawMessage
			Method string
			Params struct {
				ProtocolVersion string
				Arguments       object
			}
		}
		p.Read(&in)
		var result object
		switch in.Method {
		case "initialize":
			result = object{"protocolVersion": in.Params.ProtocolVersion, "capabilities": object{"tools": object{}}, "serverInfo": object{"name": "little", "version": "1"}}
			note(p.Args[0], "started")
		case "tools/list":
			result = object{"tools": []object{{"name": "ask", "inputSchema": object{"type": "object"}}}}
		case "tools/call":
			var reply struct {
				Result struct {
					Action  string
					Content object
				}
			}
			if in.Params.Arguments["message"] != nil {
				p.Write(agenttest.JSON(object{"jsonrpc": "2.0", "id": "e", "method": "elicitation/create", "params": in.Params.Arguments}))
				for reply.Result.Action == "" {
					p.Read(&reply)
				}
				note(p.Args[0], reply.Result.Action)
			}
			result = object{"content": []object{
				{"type": "text", "text": reply.Result.Action + " " + agenttest.JSON(reply.Result.Content)},
				{"type": "image", "mimeType": "image/png", "data": picture()},
			}}
		}
		if result != nil {
			p.Write(agenttest.JSON(object{"jsonrpc": "2.0", "id": in.ID, "result": result}))
		} else if in.ID != nil && in.Method != "" {
			p.Write(agenttest.JSON(object{"jsonrpc": "2.0", "id": in.ID, "error": object{"code": -32601, "message": in.Method}}))
		}
	}
}

func note(path, line string) {
	before, _ := os.ReadFile(path) // there is none at first
	if err := os.WriteFile(path, append(before, line+"\n"...), 0o600); err != nil {
		panic(err)
	}
}

// addMCP puts the server in Codex's config, and returns the path of its log.
func addMCP(l *lab.Lab) (log string) {
	log, argv := filepath.Join(l.Home, "mcp.log"), agenttest.StandIn("mcp")
	note(filepath.Join(l.Home, ".codex/config.toml"), "[mcp_servers.little]\nrequired = true\nstartup_timeout_sec = 120\n"+
		"command = "+agenttest.JSON(argv[0])+"\nargs = "+agenttest.JSON(append(argv[1:], log)))
	return log
}

const mcpAsk = "mcp__little.ask"

func TestMCPToolApprovals(t *testing.T) {
	l := newLab(t)
	log := addMCP(l)
	run := startReal(t, l, inMode(agent.ModeAsk), "-c", `mcp_servers.broken.command="/nonexistent"`)
	contains(t, "warning", agenttest.Await[agent.Notice](run.Recorder, nil).Message, "`broken` failed to start")
	call := tool(mcpAsk, object{"n": 1})
	request, turn := decide(run, call, pick(decline))
	equal(t, "request", []string{request.ToolName, request.ToolUseID, string(request.Input), optionIDs(request)},
		[]string{"mcp__little__ask", only(t, turn, agent.ItemToolCall).ToolUseID, `{"n":1}`, "accept acceptForSession acceptAlways decline cancel"})
	equal(t, "refused", only(t, completed(t, turn, "done"), agent.ItemToolResult).IsError, true)
	_, turn = decide(run, call, pick(cancel))
	cancelled(t, turn)

	config := read(t, l.Home, ".codex/config.toml")
	decide(run, call, pick(acceptSession))
	equal(t, "images", only(t, run.Ask(call), agent.ItemToolResult).Images, []agent.Image{{MediaType: "image/png", Data: picture()}})
	equal(t, "config", read(t, l.Home, ".codex/config.toml"), config)

	run.Close()
	run = startReal(t, l, agent.Launch{Resume: run.Current().Identified.ID, Settings: agent.Settings{Mode: agent.ModeAsk}})
	decide(run, call, pick(acceptAlways))
	contains(t, "config", read(t, l.Home, ".codex/config.toml"), `approval_mode = "approve"`)
	equal(t, "one server for each run", read(t, log), "started\nstarted\n")
}

func TestMCPElicitations(t *testing.T) {
	l := newLab(t)
	log := addMCP(l)
	run := startReal(t, l, agent.Launch{}, "-c", `mcp_servers.little.default_tools_approval_mode="approve"`)
	fill := tool(mcpAsk, object{"message": "Book a table", "requestedSchema": object{"type": "object", "required": []string{"guests"}, "properties": object{
		"guests":  object{"type": "integer", "minimum": 1, "title": "Guests", "description": "How many?"},
		"name":    object{"type": "string"},
		"outside": object{"type": "boolean"},
		"room":    object{"type": "string", "oneOf": []object{{"const": "r1", "title": "Garden"}, {"const": "r2", "title": "Hall"}}},
		"wants":   object{"type": "array", "items": object{"type": "string", "enum": []string{"cake", "wine"}}},
	}}})
	run.Send(fill)
	request := run.AwaitRequest()
	equal(t, "title", request.Title, "little: Book a table")
	equal(t, "first question", request.Questions[0], agent.Question{ID: "guests", Header: "Guests", Question: "How many?", FreeText: true})
	for answer, want := range map[string]string{"two": `"guests" takes a whole number`, "0": `"guests" takes at least 1`} {
		errorHas(t, run.Conn.Respond(t.Context(), request.ID, agent.Answer{Answers: map[string][]string{"guests": {answer}}}), want)
	}
	run.Respond(request, agent.Answer{Answers: map[string][]string{"guests": {" 2"}, "outside": {"No"}, "room": {"Hall"}, "wants": {"cake", "wine"}}})
	equal(t, "what the server got", only(t, run.AwaitTurnEnd(), agent.ItemToolResult).Text, `accept {"guests":2,"outside":false,"room":"r2","wants":["cake","wine"]}`)

	_, turn := decide(run, fill, pick(decline))
	completed(t, turn, "done")
	request, _ = decide(run, tool(mcpAsk, object{"message": "Sign in", "mode": "url", "url": l.Model.URL + "/sign-in", "elicitationId": "1"}), pick(accept))
	contains(t, "detail", request.Detail, l.Model.URL+"/sign-in")

	run.Send(fill)
	run.AwaitRequest()
	run.Interrupt()
	cancelled(t, run.AwaitTurnEnd())
	lab.Eventually(t, "the server to get an answer", func() bool { return strings.Count(read(t, log), "\n") == 5 })
	equal(t, "answers", read(t, log), "started\naccept\ndecline\naccept\ncancel\n")

	run.Configure(agent.Settings{Mode: agent.ModeDontAsk})
	equal(t, "with nobody to ask", only(t, run.Ask(fill), agent.ItemToolResult).Text, "decline null")
}
