package claude

import (
	"cmp"
	"encoding/json"
	"hash/maphash"
	"slices"
	"time"
	"unique"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
	"github.com/agentapi/agentapi/internal/proc"
)

// summaryLine has the fields that a summary needs. It copies no content, which is most of a log.
type summaryLine struct {
	Type, Subtype, Cwd                  string
	UUID, ParentUUID, LogicalParentUUID string
	Timestamp                           time.Time
	IsSidechain, IsAPIErrorMessage      bool
	ToolUseResult                       *struct{}
	Attachment                          struct{ Type string }
	AITitle, CustomTitle                string

	Message struct {
		ID, Model  string
		StopReason string `json:"stop_reason"`
		Usage      struct {
			callUsage
			Details struct {
				Thinking int `json:"thinking_tokens"`
			} `json:"output_tokens_details"`
		}
	}
	// RequestSessionID is, on a line that a fork copied, the conversation that made the call. A
	// line with no RequestRef is not marked so.
	RequestRef, RequestSessionID string

	// cost-state
	StartTime  int64
	ModelUsage json.RawMessage
}

// logSummary is what is kept of a log.
type logSummary struct {
	logfile.Outline
	// dir is where the conversation began.
	dir         string
	customTitle string
	// outcome is how the last turn ended, if it did.
	outcome string

	// logged may hold a call more than once. The last is right.
	logged []loggedCall
	totals []runTotal
	// nextAfter has, for each of the totals, the time of the first line after it.
	nextAfter []time.Time
	// ancestors made the calls that are marked as copies, the newest of them at copiedUntil.
	ancestors   []string
	copiedUntil time.Time
	// unsure: some call could be a copy with no mark.
	unsure bool
}

type loggedCall struct {
	// key stands for the message's ID.
	key    uint64
	unsure bool
	agent.Call
}

var keySeed = maphash.MakeSeed()

func (s *logSummary) take(line proc.Frame) {
	l := agent.Decode[summaryLine](line.Data)
	s.Saw(l.Timestamp)
	if !l.Timestamp.IsZero() {
		for len(s.nextAfter) < len(s.totals) {
			s.nextAfter = append(s.nextAfter, l.Timestamp)
		}
	}
	s.dir = cmp.Or(s.dir, l.Cwd)
	switch {
	case l.Type == "assistant":
		s.takeCall(&l)
	case l.Type == "user" && l.ToolUseResult == nil, l.Attachment.Type == "queued_command":
		parse(newLogParser("", s.takeEvent), line, l.IsSidechain && l.Type == "user")
	case l.Type == "cost-state":
		s.takeTotal(&l)
	case l.AITitle != "" || l.CustomTitle != "":
		s.customTitle = cmp.Or(logfile.Excerpt(l.CustomTitle), s.customTitle)
		s.Title = cmp.Or(s.customTitle, logfile.Excerpt(l.AITitle))
	}
}

func (s *logSummary) takeEvent(event agent.Event) {
	switch s.Note(event); event.(type) {
	case agent.Prompted:
		s.outcome = ""
	case agent.TurnEnded: // it was interrupted
		s.outcome = "failed"
	}
}

// final says whether a reply with this stop reason is the last of its turn.
func final(stopReason string) bool {
	return stopReason != "" && stopReason != "tool_use" && stopReason != "pause_turn"
}

func (s *logSummary) takeCall(l *summaryLine) {
	m := &l.Message
	switch {
	case l.IsAPIErrorMessage:
		s.outcome = "failed"
		return
	case m.Model == syntheticModel:
		return
	case final(m.StopReason):
		s.outcome = "completed"
	default:
		s.outcome = ""
	}
	if l.RequestSessionID != "" {
		if !slices.Contains(s.ancestors, l.RequestSessionID) {
			s.ancestors = append(s.ancestors, l.RequestSessionID)
		}
		s.copiedUntil = s.UpdatedAt
		return
	}
	call := loggedCall{maphash.String(keySeed, cmp.Or(m.ID, l.UUID)), l.RequestRef == "", agent.Call{
		Time: s.UpdatedAt, Model: unique.Make(m.Model).Value(), Tokens: m.Usage.Tokens,
		CacheWriteHour: m.Usage.CacheCreation.Hour, Reasoning: m.Usage.Details.Thinking,
	}}
	if n := len(s.logged); n == 0 || s.logged[n-1].key != call.key || s.logged[n-1].Tokens != call.Tokens {
		s.logged, s.unsure = append(s.logged, call), s.unsure || call.unsure
	}
}

// copies says whether this log is a fork of the other.
func (l *storedLog) copies(other *storedLog) bool {
	if slices.Contains(l.ancestors, other.ID) {
		return true
	}
	return l.unsure && slices.ContainsFunc(other.logged, func(call loggedCall) bool { return call.key == l.logged[0].key })
}

// parse gives a line to the parser, which by itself passes over a subagent's.
func parse(p *logParser, line proc.Frame, ofSubagent bool) {
	if !ofSubagent {
		p.Line(line)
		return
	}
	switch l := agent.Decode[logLine](line.Data); l.Type {
	case "user":
		p.onUser(&l, line.Truncated)
	case "assistant":
		p.onAssistant(&l, line.Truncated)
	}
}

// retell reads a log twice: first to see what a rewind has left behind.
func retell(t *logfile.Teller, path string, ofSubagent bool) {
	var links []logfile.Link
	var lines []toldLine
	for line := range logfile.Lines(path) {
		l := agent.Decode[summaryLine](line.Data)
		var link logfile.Link
		if l.IsSidechain == ofSubagent {
			link = logfile.Link{ID: l.UUID, Parent: cmp.Or(l.ParentUUID, l.LogicalParentUUID)}
		}
		if l.Subtype == "compact_boundary" {
			link.Parent = cmp.Or(link.Parent, "the line before")
		}
		if l.Type == "user" && l.ToolUseResult == nil {
			parse(newLogParser("", func(event agent.Event) { _, link.Branches = event.(agent.Prompted) }), line, ofSubagent)
		}
		links = append(links, link)
		lines = append(lines, toldLine{l.Type, l.Timestamp, endAt(&l)})
		if t.Stopped() {
			return
		}
	}
	abandoned, i := logfile.Abandoned(links), 0
	steer := false
	p := newLogParser(command{}.loginCommand(), func(event agent.Event) {
		if prompted, ok := event.(agent.Prompted); ok {
			prompted.Steer = steer
			event = prompted
		}
		t.Emit(event)
	})
	for line := range logfile.Lines(path) {
		if i == len(links) || t.Stopped() {
			break
		}
		link, l, skip := links[i], lines[i], abandoned[i]
		if i++; skip || link.ID == "" {
			continue
		}
		if steer = l.kind == "attachment"; link.Branches {
			p.t.countStep()
			p.t.turn = newTurn()
		}
		t.At = cmp.Or(l.at, t.At)
		parse(p, line, ofSubagent)
		if l.kind == "user" || l.kind == "assistant" {
			t.Bookmark = link.ID
		}
		if l.end != nil && len(p.t.turn.calls) == 0 { // a turn waits for its subagents
			t.Emit(*l.end)
		}
	}
	p.t.countStep()
}

// toldLine is what the second reading of a line needs from the first.
type toldLine struct {
	kind string
	at   time.Time
	end  *agent.TurnEnded
}

// endAt is the end of the turn if nothing follows this line. Only the terminal UI logs one.
func endAt(l *summaryLine) *agent.TurnEnded {
	switch m := &l.Message; {
	case m.Model == syntheticModel || !final(m.StopReason):
		return nil
	case m.StopReason == "max_tokens":
		return &agent.TurnEnded{Failure: agent.CutOff()}
	}
	return &agent.TurnEnded{}
}
