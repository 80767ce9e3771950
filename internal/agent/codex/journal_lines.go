package codex

import (
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
	"github.com/agentapi/agentapi/internal/proc"
)

// A logParser turns the lines of a log into events. A translator makes the items, so that they are
// those of the protocol.
type logParser struct {
	t   *translator
	cwd string
	// uncounted is the last model call. Its tools' items are logged after it, and belong to its step.
	uncounted *logPayload
}

func newLogParser(c command, emit func(agent.Event)) *logParser {
	t := newTranslator(c, agent.Launch{Emit: emit}, logfile.NoLink{})
	t.ready = true
	return &logParser{t: t}
}

func (p *logParser) Line(line proc.Frame) {
	l := agent.Decode[logLine](line.Data)
	e := &l.Payload
	switch l.Type + " " + e.Type {
	case "event_msg task_started":
		p.begin(e.TurnID)
	case "turn_context ":
		p.cwd = pathOf(e.Cwd)
	case "event_msg item_completed":
		p.onItem(e, line.Truncated)
	case "event_msg token_count":
		p.count()
		p.t.onTokens(&notification{TokenUsage: tokenUsage{Total: p.t.main.total, Last: tokenCount(e.Info.Last), ModelContextWindow: e.Info.Window}})
		p.t.onRateLimits(limitsOf(e.RateLimits))
	}
	if p.t.turn == nil {
		return
	}
	switch l.Type + " " + e.Type {
	case "token_usage_record ":
		p.count()
		p.uncounted = e
	case "response_item function_call":
		p.onCall(e, line.Truncated)
	case "response_item function_call_output":
		p.onOutput(e, line.Truncated)
	case "response_item message", "response_item agent_message":
		p.onReport(e)
	case "event_msg task_complete", "event_msg turn_aborted":
		p.end(e)
	}
}

func (p *logParser) begin(turnID string) {
	if t := p.t; !t.inTurn(turnID) {
		t.turn, t.main.turnID, p.uncounted = newTurn(), turnID, nil
		t.turn.parts[turnID] = true
		clear(t.subagents)
	}
}

func (p *logParser) onItem(e *logPayload, truncated bool) {
	t, n := p.t, &notification{Item: e.Item.wire(), truncated: truncated}
	switch w := &n.Item; {
	case w.Type == "userMessage":
		p.begin(e.TurnID)
		t.emit(agent.Prompted{Text: e.Item.Content.text()})
	case w.Type == "contextCompaction":
		t.onItem(t.main, n, true)
	case !t.inTurn(e.TurnID) || e.Item.Source == "user_shell": // a command can outlive its turn
	case textKinds[w.Type] != "":
		t.onText(n, true)
	case w.Type == "subAgentActivity" && w.Kind == "started":
		w.AgentThreadID = w.AgentPath // by which its report names it
		fallthrough
	default:
		t.onTool(n, true, t.spawnedBy(w))
	}
}

// onCall opens a command as it starts, since its item is logged only at its end.
func (p *logParser) onCall(e *logPayload, truncated bool) {
	args := agent.Decode[struct {
		Cmd, Workdir, Explanation string
		Plan                      []struct {
			Step   string `json:"step"`
			Status string `json:"status"`
		}
	}]([]byte(e.Arguments))
	switch {
	case strings.HasPrefix(e.Namespace, "mcp__"):
	case e.Name == commandTool:
		if !filepath.IsAbs(args.Workdir) {
			args.Workdir = filepath.Join(p.cwd, args.Workdir)
		}
		p.t.onTool(&notification{Item: wireItem{ID: e.CallID, Type: "commandExecution", Command: args.Cmd, Cwd: args.Workdir}, truncated: truncated}, false, nil)
	case e.Name == "update_plan":
		for i := range args.Plan {
			args.Plan[i].Status = camel(args.Plan[i].Status)
		}
		p.t.onPlanUpdate(&notification{TurnID: p.t.main.turnID, Plan: encode(args.Plan), Explanation: args.Explanation})
	}
}

// onOutput closes a command that gets no item: it was interrupted, or the sandbox refused it at once.
func (p *logParser) onOutput(e *logPayload, truncated bool) {
	it := p.t.turn.items[e.CallID]
	if it == nil || it.wireType != "commandExecution" {
		return
	}
	it.truncated = it.truncated || truncated
	switch head, output, ok := strings.Cut(e.Output, "\nOutput:\n"); {
	case !ok:
		p.t.closeCall(it, result{text: e.Output, failed: true})
	case strings.Contains(head, "Process running"):
		it.output.WriteString(output)
	default:
		p.t.closeCall(it, result{text: output, failed: !strings.Contains(head, "exited with code 0")})
	}
}

// onReport reads what a subagent tells its parent at its end, in either of Codex's two ways.
func (p *logParser) onReport(e *logPayload) {
	text := e.Content.text()
	name, status, report := e.Author, "completed", ""
	if note, ok := strings.CutPrefix(text, "<subagent_notification>"); ok {
		n := agent.Decode[struct {
			Agent  string `json:"agent_path"`
			Status json.RawMessage
		}]([]byte(strings.TrimSuffix(note, "</subagent_notification>")))
		name = n.Agent
		status, report = agentState(n.Status)
	} else if _, report, ok = strings.Cut(text, "\nPayload:\n"); !ok || !strings.HasPrefix(text, "Message Type: FINAL_ANSWER") {
		return
	}
	if th := p.t.subagents[name]; th != nil {
		p.t.subagentEnded(th, status, report)
	}
}

func (p *logParser) count() {
	t, call := p.t, p.uncounted
	if call == nil {
		return
	}
	// The translator counts a call when the total moves.
	p.uncounted, t.turn.model = nil, call.Model
	total := tokenCount{TotalTokens: t.main.total.TotalTokens + 1}
	t.onTokens(&notification{TurnID: t.main.turnID, TokenUsage: tokenUsage{Total: total, Last: tokenCount(call.Usage)}})
}

func (p *logParser) end(e *logPayload) {
	t, end := p.t, agent.TurnEnded{Cancelled: e.Type == "turn_aborted"}
	p.count()
	if e.Error != nil && !end.Cancelled {
		end.Failure = t.failureOf(turnError{Message: e.Error.Message, AdditionalDetails: e.Error.Details, CodexErrorInfo: json.RawMessage(camel(string(e.Error.Info)))})
	}
	if !end.Cancelled {
		// Unlike the protocol's client, the terminal UI does not wait for subagents.
		for _, th := range t.threads() {
			t.subagentEnded(th, "completed", "[still running in the background]")
		}
		t.leaveRunning()
	}
	t.turn = nil
	t.emit(end)
}
