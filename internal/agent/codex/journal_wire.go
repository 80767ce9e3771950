package codex

import (
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// A log holds what the protocol does, mostly in snake case. Here it is put in the protocol's shapes.

var snakeJoint = regexp.MustCompile(`_[a-z]`)

func camel(text string) string {
	return snakeJoint.ReplaceAllStringFunc(text, func(joint string) string { return strings.ToUpper(joint[1:]) })
}

// logLine has the fields that are read from any line of a log.
type logLine struct {
	Type    string
	Payload logPayload
}

type logPayload struct {
	Type   string
	TurnID string `json:"turn_id"`

	// session_meta and turn_context
	ID, Cwd, Model string
	ParentThreadID string `json:"parent_thread_id"`
	Source         json.RawMessage

	// event_msg
	Item  logItem
	Error *struct {
		Message string
		Details string          `json:"additional_details"`
		Info    json.RawMessage `json:"codex_error_info"`
	}
	Info struct {
		Last   logTokens `json:"last_token_usage"`
		Window int       `json:"model_context_window"`
	}
	RateLimits json.RawMessage `json:"rate_limits"`

	// token_usage_record
	Usage logTokens

	// response_item
	Name, Namespace, Arguments, Output, Author string
	CallID                                     string `json:"call_id"`
	Content                                    logContent
}

// logTokens is a tokenCount.
type logTokens struct {
	TotalTokens           int `json:"total_tokens"`
	InputTokens           int `json:"input_tokens"`
	CachedInputTokens     int `json:"cached_input_tokens"`
	CacheWriteInputTokens int `json:"cache_write_input_tokens"`
	OutputTokens          int `json:"output_tokens"`
}

type logContent []struct{ Text string }

func (c logContent) text() string {
	var text strings.Builder
	for _, part := range c {
		text.WriteString(part.Text)
	}
	return text.String()
}

// logItem adds to a wireItem the fields that a log names or shapes otherwise.
type logItem struct {
	wireItem
	Source      string
	Content     logContent
	SummaryText []string `json:"summary_text"`
	RawContent  []string `json:"raw_content"`

	Command []string
	Output  string `json:"aggregated_output"`
	Exit    *int   `json:"exit_code"`
	Changes map[string]struct {
		Type, Content string
		Diff          string `json:"unified_diff"`
		MovePath      string `json:"move_path"`
	}

	Receivers   []string                   `json:"receiver_thread_ids"`
	States      map[string]json.RawMessage `json:"agents_states"`
	Agent       string                     `json:"agent_path"`
	Saved       string                     `json:"saved_path"`
	ImagePrompt string                     `json:"revised_prompt"`
}

func (l *logItem) wire() wireItem {
	w := l.wireItem
	if w.Type != "" {
		w.Type = strings.ToLower(w.Type[:1]) + w.Type[1:]
	}
	w.Questions, w.Summary, w.Content = nil, l.SummaryText, l.RawContent // a question is no request here
	w.Status, w.Cwd, w.Path = camel(w.Status), pathOf(w.Cwd), pathOf(w.Path)
	w.AggregatedOutput, w.ExitCode = l.Output, l.Exit
	w.ReceiverThreadIDs, w.AgentPath, w.SavedPath, w.RevisedPrompt = l.Receivers, l.Agent, l.Saved, l.ImagePrompt
	switch w.Type {
	case "agentMessage":
		w.Text = l.Content.text()
	case "commandExecution":
		words := make([]string, len(l.Command))
		for i, word := range l.Command {
			words[i] = agent.Quote(word)
		}
		w.Command = strings.Join(words, " ")
	case "fileChange":
		w.Changes = []fileChange{}
		for _, path := range slices.Sorted(maps.Keys(l.Changes)) {
			logged := l.Changes[path]
			change := fileChange{Path: path, Diff: joinText("\n\nMoved to: ", logged.Content+logged.Diff, logged.MovePath)}
			change.Kind.Type, change.Kind.MovePath = logged.Type, logged.MovePath
			w.Changes = append(w.Changes, change)
		}
	case "collabAgentToolCall":
		w.Tool, w.AgentsStates = camel(w.Tool), map[string]struct{ Status, Message string }{}
		for id, state := range l.States {
			status, message := agentState(state)
			w.AgentsStates[id] = struct{ Status, Message string }{status, message}
		}
	}
	return w
}

// agentState reads a subagent's status, which may come with its last words.
func agentState(data json.RawMessage) (status, message string) {
	status = variant(data)
	return camel(status), agent.Decode[map[string]string](data)[status]
}

func pathOf(text string) string {
	if address, err := url.Parse(text); err == nil && address.Scheme == "file" {
		return address.Path
	}
	return text
}

func limitsOf(data json.RawMessage) rateLimits {
	type logWindow struct {
		UsedPercent        float64 `json:"used_percent"`
		ResetsAt           float64 `json:"resets_at"`
		WindowDurationMins int     `json:"window_minutes"`
	}
	logged := agent.Decode[struct {
		ID                 string `json:"limit_id"`
		Name               string `json:"limit_name"`
		Primary, Secondary *logWindow
	}](data)
	return rateLimits{LimitID: logged.ID, LimitName: logged.Name, Primary: (*window)(logged.Primary), Secondary: (*window)(logged.Secondary)}
}
