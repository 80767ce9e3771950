package logfile

import (
	"fmt"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
)

// How long a search for a log may rest, in the likely places and in all.
const (
	nearRest = 250 * time.Millisecond
	farRest  = 5 * time.Second
)

// A Parser turns the lines of one log into events. It may begin at any line, and does no I/O.
type Parser interface{ Line(line proc.Frame) }

// NoLink lets a Parser use a protocol's translator, which then has no agent to talk to.
type NoLink struct{}

// Post drops the frame.
func (NoLink) Post(any) {}

// After never runs the function.
func (NoLink) After(time.Duration, func()) (stop func()) { return func() {} }

// A Source is what is particular to one agent's logs.
type Source interface {
	NewParser(emit func(agent.Event)) Parser
	// Find returns the path of a conversation's log, or nothing while there is none.
	Find(id string) string
	// Dirs lists where a log that took our prompt may lie: the likely places, or all.
	Dirs(j *Journal, all bool) []string
	// Claim judges a log in which our prompt has appeared.
	Claim(j *Journal, path string) Claim
	// Watch is called in each Read, after the log's new lines, for what is learnt outside it.
	Watch(j *Journal)
}

// A Claim says whose a log is.
type Claim struct {
	// ID is the conversation's, or empty if the log cannot be this run's.
	ID string
	// Ours: this run's process is known to write it. Taken: another run named it.
	Ours, Taken bool
}

// Journal is the agent.Journal of any Source.
type Journal struct {
	// Began is when the run did, and AsOf a time up to which the log has been read.
	Began, AsOf time.Time
	// Session is the terminal session that the agent runs in, or 0 if that is not known.
	Session int
	// ID and Parser are those of the conversation that is followed, if there is one.
	ID     string
	Parser Parser

	source   Source
	plan     Plan
	events   []agent.Event
	reported agent.Identified

	path    string
	reader  *Reader
	finding Pace
	stored  bool
	// floor keeps out the history that a log begins with. latest is the newest line that was read.
	floor, latest time.Time
	parsers       int

	search search
}

// Plan is what a command line settles about the conversation.
type Plan struct {
	// ID is the conversation that the agent will open, if that is known.
	ID string
	// CanResume says that a later run of this command could be told to resume a conversation.
	CanResume bool
	// Early says that a log can exist before it holds a prompt, and cannot be resumed then.
	Early bool
}

// Open is called before the agent starts. It fails if resume is set and cannot be honoured.
func Open(source Source, plan Plan, resume string) (*Journal, error) {
	j := &Journal{source: source, plan: plan, Began: now()}
	if plan.ID != "" {
		j.follow(plan.ID, source.Find(plan.ID), j.Began)
	}
	if j.path != "" {
		j.reader = NewTail(j.path)
	}
	switch {
	case resume != "" && !plan.CanResume:
		return nil, fmt.Errorf("%w: this command cannot be told to resume one", agent.ErrSessionGone)
	case resume != "" && !j.stored:
		return nil, fmt.Errorf("%w: there is no log of %q", agent.ErrSessionGone, resume)
	}
	return j, nil
}

// now is no later than the stamp of a line that is written next, since logs count milliseconds.
func now() time.Time { return time.Now().Truncate(time.Millisecond) }

// Started names the process on the terminal. With it, some agents' logs are told apart even if they
// take the same prompt at the same moment.
func (j *Journal) Started(child proc.Identity) { j.Session = child.PID }

// Follow moves to a conversation that the agent entered at a known time.
func (j *Journal) Follow(id string, since time.Time) {
	if id != j.ID {
		j.follow(id, j.source.Find(id), since)
		j.readLog()
	}
}

func (j *Journal) follow(id, path string, since time.Time) {
	j.ID, j.floor, j.stored = id, since, false
	j.parsers++
	j.Parser = j.source.NewParser(j.Emit)
	j.attach(path)
}

func (j *Journal) attach(path string) {
	j.path, j.reader = path, nil
	if path != "" {
		j.reader, j.stored = newReaderSince(path, j.floor), !j.plan.Early || j.holdsPrompt(path)
	}
	j.identify()
}

func (j *Journal) holdsPrompt(path string) (found bool) {
	parser := j.source.NewParser(func(event agent.Event) {
		_, prompted := event.(agent.Prompted)
		found = found || prompted
	})
	for line := range Lines(path) {
		if parser.Line(line); found {
			break
		}
	}
	return found
}

func (j *Journal) identify() {
	if identity := (agent.Identified{ID: j.ID, Resumable: j.plan.CanResume && j.stored}); identity != j.reported {
		j.reported = identity
		j.events = append(j.events, identity)
	}
}

// Emit adds an event to those that Read returns.
func (j *Journal) Emit(event agent.Event) {
	switch e := event.(type) {
	case agent.Prompted:
		j.stored = true
		j.identify()
		j.search.met()
	case agent.Item:
		e.ID = fmt.Sprintf("log%d/%s", j.parsers, e.ID) // a turn can span two logs
		event = e
	}
	j.events = append(j.events, event)
}

// Expect implements agent.Journal.
func (j *Journal) Expect(prompt string) { j.search.expect(prompt, now()) }

// Read implements agent.Journal.
func (j *Journal) Read() []agent.Event {
	j.AsOf = time.Now()
	j.readLog()
	j.source.Watch(j)
	j.lookElsewhere()
	events := j.events
	j.events = nil
	return events
}

func (j *Journal) readLog() {
	if j.reader == nil && j.ID != "" {
		j.finding.Do(nearRest, func() { j.attach(j.source.Find(j.ID)) })
	}
	if j.reader != nil && j.reader.Read(j.take) {
		if !j.latest.Before(j.floor) {
			j.floor = j.latest.Add(time.Millisecond)
		}
		j.reader = newReaderSince(j.path, j.floor)
		j.reader.Read(j.take)
	}
}

func (j *Journal) take(line proc.Frame) {
	if at := Stamp(line.Data); !at.IsZero() {
		if at.Before(j.floor) {
			return
		}
		if j.floor = (time.Time{}); at.After(j.latest) {
			j.latest = at
		}
	}
	if line.Truncated && len(line.Data) == len("{}") {
		j.Emit(agent.Notice{Level: agent.LevelWarning, Message: "The agent's log has a line too large to read, which was skipped."})
	}
	j.Parser.Line(line)
}

// Close implements agent.Journal. No file stays open between calls.
func (*Journal) Close() {}
