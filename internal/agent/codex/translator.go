package codex

import (
	"strconv"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/stdio"
	"github.com/agentapi/agentapi/internal/jsonrpc"
)

// A translator turns the agent's frames into events, and commands into frames. It never blocks,
// and is not safe for concurrent use.
type translator struct {
	command command
	launch  agent.Launch
	emit    func(agent.Event)
	link    stdio.Link
	rpc     *jsonrpc.Peer
	serial  int

	ready bool // the handshake is over
	// early holds the handshake's warnings, which a start that fails and is retried would repeat.
	early     []agent.Event
	warned    agent.Warned // since the last turn ended
	resumable bool
	bookmark  string // the ID of the last turn that ended in the conversation's thread

	models []agent.ModelOption
	// own is what Codex's config and the command line give, with no mode of ours.
	own, inForce policy
	rules        workspaceRules
	beforePlan   agent.Mode
	changes      []*change

	limits map[string]agent.RateLimit

	main       *thread
	subagents  map[string]*thread
	turn       *turn
	compaction *compaction
	requests   []*request
}

func newTranslator(c command, launch agent.Launch, link stdio.Link) *translator {
	return &translator{
		command: c, launch: launch, emit: launch.Emit, link: link, rpc: jsonrpc.NewPeer(link.Post),
		resumable: launch.Resume != "", main: newThread(launch.Resume), subagents: map[string]*thread{},
		warned: agent.Warned{}, limits: map[string]agent.RateLimit{},
	}
}

func (t *translator) Refusal() error { return nil }

func (t *translator) Receive(frame []byte, truncated bool) {
	m, ok := t.rpc.Receive(frame)
	switch {
	case !ok && truncated:
		t.warn("Codex sent a message too large to read in full.")
	case !ok:
	case m.ID != nil:
		t.onRequest(m, truncated)
	default:
		n := agent.Decode[notification](m.Params)
		n.truncated = truncated
		t.onNotification(m.Method, &n)
	}
}

func (t *translator) onNotification(method string, n *notification) {
	switch method {
	case "serverRequest/resolved":
		t.withdraw(func(r *request) bool { return r.wireID != nil && string(r.wireID) == string(n.RequestID) })
	case "account/rateLimits/updated":
		t.onRateLimits(n.RateLimits)
	case "warning", "guardianWarning":
		// Codex also announces each approval by its own review this way.
		if !strings.HasPrefix(n.Message, "Automatic approval review approved") {
			t.warn(n.Message)
		}
	case "configWarning", "deprecationNotice":
		// Codex's own copy of the sandbox works as well as the system's.
		if !strings.Contains(n.Summary, "bundled bubblewrap") {
			t.warn(joinText(" ", n.Summary, n.Details))
		}
	case "mcpServer/startupStatus/updated":
		t.warn(agent.Decode[string](n.Error))
	case "turn/started":
		t.onTurnStarted(t.thread(n.ThreadID), n.Turn.ID)
	case "turn/completed":
		t.onTurnCompleted(t.thread(n.ThreadID), n.Turn)
	case "item/started", "item/completed":
		t.onItem(t.thread(n.ThreadID), n, method == "item/completed")
	case "thread/closed":
		t.onClosed(n.ThreadID)
	default:
		if n.ThreadID == t.main.id {
			t.onConversation(method, n)
		} else if method == "thread/tokenUsage/updated" {
			t.onSubagentTokens(n)
		}
	}
}

// onConversation takes what is left out for subagents.
func (t *translator) onConversation(method string, n *notification) {
	switch method {
	case "thread/name/updated":
		t.emit(agent.Titled{Title: n.ThreadName})
	case "thread/settings/updated":
		t.onSettings(n.ThreadSettings.policy())
	case "thread/tokenUsage/updated":
		t.onTokens(n)
	case "error":
		t.onError(n)
	case "hook/completed":
		t.onHook(n)
	}
	if !t.inTurn(n.TurnID) {
		return
	}
	switch method {
	case "item/agentMessage/delta", "item/plan/delta", "item/commandExecution/outputDelta",
		"item/reasoning/summaryTextDelta", "item/reasoning/textDelta":
		t.onDelta(n.ItemID, n.Delta, n.truncated)
	case "item/reasoning/summaryPartAdded":
		if it := t.turn.items[n.ItemID]; it != nil && it.streamed {
			t.onDelta(n.ItemID, paragraph, false)
		}
	case "turn/plan/updated":
		t.onPlanUpdate(n)
	case "model/rerouted":
		t.turn.model = n.ToModel
		t.warn("The provider answers with " + n.ToModel + " in place of " + n.FromModel + ".")
	}
}

func (t *translator) newID() string {
	t.serial++
	return strconv.Itoa(t.serial)
}

// warn reports a problem once in a turn.
func (t *translator) warn(message string) {
	emit := t.emit
	if !t.ready {
		emit = func(e agent.Event) { t.early = append(t.early, e) }
	}
	t.warned.Once(emit, message, message)
}

const paragraph = "\n\n"

// joinText joins the parts that are not empty.
func joinText(separator string, parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, separator)
}
