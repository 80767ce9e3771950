package pi

import (
	"cmp"
	"context"
	"iter"
	"os"
	"slices"
	"time"
	"unique"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
	"github.com/agentapi/agentapi/internal/proc"
)

type archive struct {
	argv, env []string
	headers   logfile.Headers[summaryHeader]
	index     logfile.Index[logSummary]
}

// Archive reads Pi's session directory. It is an agent.OpenArchive.
func Archive(argv, env []string) agent.Archive { return &archive{argv: argv, env: env} }

type summaryHeader struct{ Type, ID, Cwd string }

// logs lists those of a directory. Others may lie among them.
func (a *archive) logs(dir string) []string {
	run := logfile.ArchiveRun(executable, a.argv, a.env, dir)
	return slices.DeleteFunc(logfile.Logs(sessionDir(run, readFlags(run.Args)), ""), func(path string) bool {
		header := a.headers.Of(path)
		return header.Type != "session" || !run.In(header.Cwd)
	})
}

func (a *archive) find(dir, id string) (path string, _ error) {
	for _, path := range a.logs(dir) {
		if a.headers.Of(path).ID == id {
			return path, nil
		}
	}
	return "", logfile.Gone(id)
}

func (a *archive) read(path string) agent.Conversation {
	return a.index.Read(path, (*logSummary).take).Conversation
}

func (a *archive) Conversations(ctx context.Context, dir string) ([]agent.Conversation, error) {
	return logfile.List(ctx, a.logs(dir), a.read)
}

func (a *archive) Calls(_ context.Context, dir, id string) ([]agent.Call, error) {
	path, err := a.find(dir, id)
	if err != nil {
		return nil, err
	}
	return slices.Clip(a.read(path).Calls), nil
}

// Subagents finds none, since Pi has none of its own.
func (a *archive) Subagents(_ context.Context, dir, id string) ([]agent.Subagent, error) {
	_, err := a.find(dir, id)
	return nil, err
}

func (a *archive) Transcript(ctx context.Context, dir, id, subagent string) iter.Seq2[agent.Moment, error] {
	return logfile.Tell(ctx, func(t *logfile.Teller) error {
		path, err := a.find(dir, id)
		if err != nil {
			return err
		} else if subagent != "" {
			return logfile.Gone(subagent)
		}
		t.Title(a.read(path).Title)
		retell(t, path)
		return nil
	})
}

func (*archive) Tag(context.Context, string, string, string) error { return agent.ErrUnsupported }

// Delete need not think of forks, which are whole copies.
func (a *archive) Delete(_ context.Context, dir, id string) error {
	path, err := a.find(dir, id)
	if err != nil {
		return err
	}
	return os.Remove(path)
}

// summaryLine has the fields that a summary needs. It copies no content, which is most of a log.
type summaryLine struct {
	Type, ID, ParentID, ParentSession string
	Timestamp                         time.Time
	Name, Model, ModelID              string
	// Usage is that of a compaction, a branch's summary, or other work that is not a message.
	Usage   pricedTokens
	Message struct {
		Role, Model, ResponseModel string
		// Timestamp is when it was typed, in Unix milliseconds.
		Timestamp int64
		Usage     pricedTokens
	}
}

type pricedTokens struct {
	tokens
	CacheWrite1h, Reasoning int
	Cost                    struct{ Total float64 }
}

func (p pricedTokens) usd() *float64 {
	if p.Cost.Total <= 0 { // Pi says 0 for a model whose price it does not know
		return nil
	}
	return &p.Cost.Total
}

// logSummary is what is kept of a log.
type logSummary struct {
	logfile.Outline
	// forkedAt is set for a fork, whose earlier entries are copies.
	forkedAt time.Time
	model    string
}

func (s *logSummary) take(line proc.Frame) {
	l := agent.Decode[summaryLine](line.Data)
	s.Saw(l.Timestamp)
	switch m := &l.Message; {
	case l.Type == "session":
		if s.ID = l.ID; l.ParentSession != "" {
			s.forkedAt = l.Timestamp
		}
	case l.Type == "session_info":
		s.Title = logfile.Excerpt(l.Name)
	case m.Role == "user":
		newLogParser(command{}, s.Note).Line(line)
	default:
		s.model = cmp.Or(m.ResponseModel, m.Model, l.ModelID, s.model)
		if u := cmp.Or(m.Usage, l.Usage); u != (pricedTokens{}) && l.Timestamp.After(s.forkedAt) {
			call := agent.Call{
				Time: s.UpdatedAt, Model: unique.Make(cmp.Or(l.Model, s.model)).Value(), Tokens: agent.Tokens(u.tokens),
				CacheWriteHour: u.CacheWrite1h, Reasoning: u.Reasoning, USD: u.usd(),
			}
			s.Calls = append(s.Calls, call)
		}
	}
}

// retell reads a log twice: first to find the branch that Pi would go on from.
func retell(t *logfile.Teller, path string) {
	var links []logfile.Link
	for line := range logfile.Lines(path) {
		l := agent.Decode[summaryLine](line.Data)
		if l.Type == "session" {
			l.ID = ""
		}
		if links = append(links, logfile.Link{ID: l.ID, Parent: l.ParentID, Branches: true}); t.Stopped() {
			return
		}
	}
	abandoned, i, steer := logfile.Abandoned(links), 0, false
	p := newLogParser(command{}, func(event agent.Event) {
		if prompted, ok := event.(agent.Prompted); ok {
			prompted.Steer = steer
			event = prompted
		}
		t.Emit(event)
	})
	var answeredAt time.Time
	for line := range logfile.Lines(path) {
		if i == len(links) || t.Stopped() {
			break
		}
		if i++; abandoned[i-1] || links[i-1].ID == "" {
			continue
		}
		l := agent.Decode[summaryLine](line.Data)
		if l.Message.Role == "user" {
			p.settle()
		}
		// A steer was typed before the step that it follows had ended.
		steer = l.Message.Timestamp > 0 && time.UnixMilli(l.Message.Timestamp).Before(answeredAt)
		if t.At = cmp.Or(l.Timestamp, t.At); l.Message.Role == "assistant" || l.Message.Role == "toolResult" {
			answeredAt = l.Timestamp
		}
		p.Line(line)
		t.Bookmark = l.ID
	}
	p.settle()
}
