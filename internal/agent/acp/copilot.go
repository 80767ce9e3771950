package acp

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

const copilotModes = "https://agentclientprotocol.com/protocol/session-modes#"

// Copilot drives GitHub Copilot CLI.
var Copilot = &Profile{
	name: "Copilot CLI", command: "copilot",
	capabilities: agent.Capabilities{Interrupt: true, Resume: true, Settings: true, Compact: true, Images: true, Approvals: true, Tools: true},
	arguments:    []string{"--acp"},
	refused: map[string]string{
		ownPrompt:       "-p --prompt -i --interactive",
		ownConversation: "-r --resume --continue --session-id --connect",
		ownMode:         "--plan --mode --autopilot",
		"agentapi speaks to the agent over its standard input and output": "--port",
	},
	modeFlags: copilotAllowFlags, neverAsks: copilotNeverAsks,
	login:     []string{"login"},
	markers:   []string{"COPILOT_CLI", "COPILOT_AGENT_SESSION_ID", "COPILOT_CLI_BINARY_VERSION", "COPILOT_CLI_RESOLVED_DIST_DIR"},
	modes:     map[agent.Mode]string{agent.ModeAsk: copilotModes + "agent", agent.ModePlan: copilotModes + "plan"},
	usualMode: copilotModes + "agent", allowAll: "allow_all",
	ordered: true, runningTotals: true, cacheInInput: true, thoughtsInOutput: true,
	losesSession: true, // when the model outruns its queue of events
	// Errors, notes and subagents' words all come as reply text. Each is announced by one of these.
	clientMeta: object{"github.com/copilot": object{"events": []string{
		"session.error", "session.warning", "session.info", "session.compaction_complete",
		"assistant.message_delta", "assistant.reasoning_delta", "assistant.usage",
	}}},
	compactedReply: "Compacted conversation history",
	onExtension:    copilotEvent, onChunk: copilotChunk,
	hiddenFailure: func(turn *turn) string { return turn.suspect },
}

// copilotStops are the ends of a last model call that Copilot passes off as end_turn.
var copilotStops = map[string]string{"length": "max_tokens", "content_filter": "refusal"}

const copilotAllowFlags = "--allow-all --allow-all-tools --yolo"

func copilotNeverAsks(flags, env []string) string {
	if i := slices.IndexFunc(flags, func(flag string) bool { return hasWord(copilotAllowFlags, flag) }); i >= 0 {
		return flags[i]
	}
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, "COPILOT_ALLOW_ALL="); ok {
			if hasWord("true 1 yes on y", strings.ToLower(strings.TrimSpace(value))) {
				return entry
			}
			break
		}
	}
	return ""
}

// announcement is what one of Copilot's events says of the chunk that follows it.
type announcement struct {
	text, messageID string
	// own: the chunk is from the conversation's own model.
	own bool
}

type copilotParams struct {
	SessionID, Type, AgentID string
	Data                     struct {
		Message, ErrorType, ErrorCode, InfoType string
		DeltaContent, MessageID                 string
		Success                                 bool
		Error                                   string
		Model, FinishReason                     string
		InputTokens, OutputTokens               int
		CacheReadTokens, CacheWriteTokens       int
	}
}

func copilotEvent(t *translator, method string, params json.RawMessage) {
	e := agent.Decode[copilotParams](params)
	if method != "github.com/copilot/sessionEvent" || e.SessionID != t.sessionID {
		return
	}
	data, own := &e.Data, e.AgentID == ""
	inTurn := own && t.turn != nil && t.live()
	switch e.Type {
	case "assistant.message_delta", "assistant.reasoning_delta":
		t.announced = announcement{text: data.DeltaContent, messageID: data.MessageID, own: own}
		if inTurn && t.turn.failure != nil { // it has recovered, as by switching models
			t.warn(t.turn.failure.Message, t.turn.failure.Message)
			t.turn.failure = nil
		}
	case "assistant.usage":
		if inTurn {
			t.count(t.tokensOf(usage{
				Input: data.InputTokens, Output: data.OutputTokens, CacheRead: data.CacheReadTokens, CacheWrite: data.CacheWriteTokens,
			}), data.Model, data.FinishReason)
			t.turn.stopReason = copilotStops[data.FinishReason]
		}
	case "session.error":
		t.announced = announcement{text: data.Message}
		if inTurn {
			t.turn.failure = t.failure(copilotFailureKind(data.ErrorType, data.ErrorCode), data.Message)
		} else if own {
			t.warn(data.Message, data.Message)
		}
	case "session.warning":
		t.announced = announcement{text: data.Message}
		t.warn(data.Message, data.Message)
	case "session.info":
		t.announced = announcement{text: data.Message}
		switch {
		case !own || !t.live() || data.InfoType == "file_created": // the last repeats a tool's result
		case data.InfoType == "model_retry":
			t.onRetry(data.Message)
		default:
			t.note(data.Message)
		}
	case "session.compaction_complete":
		if own && data.Success {
			t.onCompacted(compactedNote, true)
		} else if own {
			t.onCompacted(data.Error, false)
		}
	}
}

func copilotFailureKind(errorType, code string) agent.FailureKind {
	switch {
	case errorType == "authentication":
		return agent.FailureLogin
	case errorType == "quota" || code == "user_weekly_rate_limited":
		return agent.FailureLimit
	}
	return agent.FailureProvider
}

func copilotChunk(t *translator, c *chunk) bool {
	text, announced := c.Content.Text, t.announced
	t.announced = announcement{}
	switch {
	case announced.text != "" && strings.HasSuffix(text, announced.text): // a note has a label before it
		c.MessageID = announced.messageID
		return announced.own
	case c.Kind != messageChunk || !t.live():
	case text == "Info: Operation cancelled by user":
		t.note(strings.TrimPrefix(text, "Info: "))
		if t.turn != nil {
			t.turn.answered = true // it is all that follows a denial
		}
		return false
	case strings.HasPrefix(text, "Error: "):
		// Copilot drops its events when they back up. The model's words seldom end in such a chunk.
		t.say(agent.ItemText, "", text)
		t.turn.suspect = text
		return false
	}
	return true
}
