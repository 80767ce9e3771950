package claude

import (
	"cmp"
	"html"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
)

var (
	// echo matches what Claude Code logs as the user's, of a command that it ran by itself.
	echo = regexp.MustCompile(`^<(command-name|local-command-\w+|bash-(input|stdout|stderr)|task-notification)>`)
	// pasteMark surrounds a long paste.
	pasteMark = regexp.MustCompile(`(^\n\n)?<pasted_content id="\w+">\n|\n</pasted_content id="\w+">(\n$)?`)
)

// logLine has the fields that are read from any line of a log.
type logLine struct {
	Type, Subtype string
	Timestamp     time.Time
	IsSidechain   bool

	// user, assistant and attachment
	Message                  message
	Origin                   origin
	IsMeta, IsCompactSummary bool
	ToolUseResult            struct{ Status string }
	PromptCacheRequested     string
	Attachment               struct {
		Type, CommandMode string
		Prompt            content
		Origin            origin
		IsMeta            bool
	}

	// An assistant line that tells of an API error.
	IsAPIErrorMessage bool
	Error, APIError   string
	APIErrorParams    struct {
		RateLimit rateLimitInfo `json:"rate_limit_info"`
	}

	// system and queue-operation
	Content, Level, Operation   string
	PendingBackgroundAgentCount int
	CompactMetadata             struct{ PreTokens int }
	PromptSubmitEnding          struct{ Ending struct{ Kind string } }

	AITitle, CustomTitle, ContinuedInSessionID string
}

// origin says who wrote a message. Not every way of prompting sets it.
type origin struct{ Kind string }

// A logParser turns the lines of a log into events. A translator makes the items, so that they are
// those of the protocol.
type logParser struct {
	t *translator
	// reporting are the calls of subagents whose reports wait for the model's next turn.
	reporting map[string]bool

	aiTitle, customTitle, title string
	// continuedIn is the conversation that took this one's place at continuedAt.
	continuedIn string
	continuedAt time.Time
}

func newLogParser(loginCommand string, emit func(agent.Event)) *logParser {
	t := newTranslator(setup{resumed: true, loginCommand: loginCommand}, emit, func(any) {})
	t.turn, t.cacheTTL = newTurn(), shortCache
	return &logParser{t: t, reporting: map[string]bool{}}
}

func (p *logParser) Line(line proc.Frame) {
	l := agent.Decode[logLine](line.Data)
	if l.IsSidechain {
		return
	}
	switch l.Type {
	case "user":
		p.onUser(&l, line.Truncated)
	case "assistant":
		p.onAssistant(&l, line.Truncated)
	case "attachment":
		if a := l.Attachment; a.Type == "queued_command" && !p.onReport(a.Prompt.text(), a.Origin, line.Truncated) {
			if !a.IsMeta && cmp.Or(a.CommandMode, "prompt") == "prompt" && cmp.Or(a.Origin.Kind, "human") == "human" {
				p.prompted(a.Prompt.text())
			}
		}
	case "queue-operation":
		if id := element(l.Content, "tool-use-id"); l.Operation == "enqueue" && p.t.turn.calls[id] != nil {
			p.reporting[id] = true
		}
	case "system":
		p.onSystem(&l)
	case "ai-title", "custom-title":
		p.aiTitle, p.customTitle = cmp.Or(l.AITitle, p.aiTitle), cmp.Or(l.CustomTitle, p.customTitle)
		if title := cmp.Or(p.customTitle, p.aiTitle); title != p.title {
			p.title = title
			p.t.onTitle(title)
		}
	case "continued-in":
		p.continuedIn, p.continuedAt = l.ContinuedInSessionID, l.Timestamp
	}
}

func (p *logParser) onUser(l *logLine, truncated bool) {
	blocks, human := l.Message.Content, l.Origin.Kind == "human"
	switch text := blocks.text(); {
	case slices.ContainsFunc(blocks, func(b block) bool { return b.Type == "tool_result" }):
		f := &frame{Message: l.Message, truncated: truncated}
		f.ToolUseResult.Status = l.ToolUseResult.Status
		p.t.onToolResults(f)
	case p.onReport(text, l.Origin, truncated):
	case l.IsMeta || l.IsCompactSummary || len(blocks) == 0:
	case !human && strings.HasPrefix(text, "[Request interrupted by user"):
		p.end(agent.TurnEnded{Cancelled: true})
	case human || l.Origin.Kind == "" && !echo.MatchString(text):
		p.prompted(text)
	}
}

// prompted gives a prompt as it was typed.
func (p *logParser) prompted(text string) {
	if name := element(text, "command-name"); name != "" && strings.HasPrefix(text, "<command-message>") {
		text = strings.TrimSpace(name + " " + element(text, "command-args"))
	}
	p.t.emit(agent.Prompted{Text: pasteMark.ReplaceAllString(text, "")})
}

// onReport says whether a message is the news that a subagent or a background command has ended.
func (p *logParser) onReport(text string, from origin, truncated bool) bool {
	if from.Kind == "human" || !strings.HasPrefix(text, "<task-notification>") {
		return false
	}
	for report := range strings.SplitSeq(text, "</task-notification>") {
		id, status := element(report, "tool-use-id"), element(report, "status")
		if status == "killed" {
			status = "stopped"
		}
		delete(p.reporting, id)
		summary := html.UnescapeString(cmp.Or(element(report, "result"), element(report, "summary")))
		p.t.onTaskReport(&frame{ToolUseID: id, Status: status, Summary: summary, truncated: truncated})
	}
	return true
}

// element returns the text of the first <name>, to the end if that was cut off.
func element(text, name string) string {
	_, rest, _ := strings.Cut(text, "<"+name+">")
	inner, _, _ := strings.Cut(rest, "</"+name+">")
	return inner
}

func (p *logParser) onAssistant(l *logLine, truncated bool) {
	t, m := p.t, l.Message
	if l.IsAPIErrorMessage {
		text := m.Content.text()
		note := &frame{Message: m, Error: l.Error}
		note.APIErrorParams.RateLimit = l.APIErrorParams.RateLimit
		t.onRateLimits(l.APIErrorParams.RateLimit)
		result := &frame{IsError: true, Result: text, APIError: l.APIError, TerminalReason: "api_error"}
		p.end(agent.TurnEnded{Failure: t.failureOf(result, note)})
		return
	}
	if m.Model == syntheticModel {
		return
	}
	t.onAssistant(&frame{Message: m, truncated: truncated})
	// A block that is logged while its reply streams lacks the final usage, and a tool can end before
	// the next one does. The translator does not count such a step at a tool's result.
	s := t.turn.step
	s.update(m.StopReason, m.Usage)
	s.streamed, s.began = s.stopReason == "", l.Timestamp
	if l.PromptCacheRequested == "1h" {
		t.cacheTTL = longCache
	}
}

func (p *logParser) onSystem(l *logLine) {
	switch {
	case l.Subtype == "turn_duration":
		// As in the protocol, a turn waits for its subagents and for the answer to their reports.
		if p.t.countStep(); len(p.reporting) == 0 && (l.PendingBackgroundAgentCount == 0 || len(p.t.turn.calls) == 0) {
			p.end(agent.TurnEnded{})
		}
	case l.Subtype == "compact_boundary":
		p.t.onCompacted(l.CompactMetadata.PreTokens)
	case l.Subtype != "informational":
	case l.PromptSubmitEnding.Ending.Kind == "blocked_by_hook":
		p.end(agent.TurnEnded{Failure: p.t.failureOf(&frame{IsError: true, Result: l.Content}, nil)})
	case l.Level == "warning" || l.Level == "error":
		p.t.warn(l.Content, l.Content)
	}
}

func (p *logParser) end(end agent.TurnEnded) {
	t := p.t
	if t.countStep(); t.turn.step != nil {
		t.reportCache(t.turn.step.began)
	}
	t.turn = newTurn()
	clear(t.warned)
	clear(p.reporting)
	t.emit(end)
}
