package logfile

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
)

const (
	// ExcerptLength is how many characters of a first prompt or a title are kept.
	ExcerptLength = 500
	// silence is how long a subagent may log nothing before it is no longer known to run.
	silence = 15 * time.Minute
)

// A table has a value for each file that was asked about. Its zero value is ready.
type table[V any] struct {
	mu     sync.Mutex
	values map[string]*V
	// swept is how many were left when the files that are gone were last dropped.
	swept int
}

func (t *table[V]) at(path string) *V {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.values[path] == nil {
		if t.values == nil {
			t.values = map[string]*V{}
		}
		if len(t.values) > 2*t.swept {
			maps.DeleteFunc(t.values, func(path string, _ *V) bool {
				_, err := os.Stat(path)
				return err != nil
			})
			t.swept = len(t.values)
		}
		t.values[path] = new(V)
	}
	return t.values[path]
}

// An Index keeps a summary of each log, and reads only what a log has gained. Its zero value is
// ready, and it is safe for concurrent use.
type Index[S any] struct{ logs table[indexed[S]] }

type indexed[S any] struct {
	mu      sync.Mutex
	reader  *Reader
	summary S
}

// Read brings a log's summary up to date, and returns a copy. So that copies never change, take
// may append to the summary's slices but not write in them.
func (x *Index[S]) Read(path string, take func(*S, proc.Frame)) S {
	log := x.logs.at(path)
	log.mu.Lock()
	defer log.mu.Unlock()
	if log.reader == nil {
		log.reader = NewReader(path)
	}
	for log.reader.Read(func(line proc.Frame) { take(&log.summary, line) }) {
		log.summary = *new(S)
	}
	return log.summary
}

// Headers keeps the first line of each log, which never changes once it is whole.
type Headers[H comparable] struct{ logs table[knownHeader[H]] }

type knownHeader[H any] struct {
	mu    sync.Mutex
	value H
}

// Of is zero for a log that has no first line yet.
func (h *Headers[H]) Of(path string) H {
	header := h.logs.at(path)
	header.mu.Lock()
	defer header.mu.Unlock()
	if header.value == *new(H) {
		header.value = Header[H](path)
	}
	return header.value
}

// ArchiveRun is a Run for finding the logs that a command has left in a directory.
func ArchiveRun(executable agent.Program, argv, env []string, dir string) Run {
	return NewRun(executable, agent.Config{Argv: argv}, agent.Launch{Dir: dir, Env: env})
}

// In says whether a log that names dir as its working directory is of this run's.
func (r Run) In(dir string) bool { return dir == r.Dir || r.Here("", dir) }

// Gone is the error for a conversation or a subagent that has no log.
func Gone(id string) error {
	return fmt.Errorf("%w: there is no log of %.100q", agent.ErrSessionGone, id)
}

// Outline is the part of a summary that every agent's has.
type Outline struct{ agent.Conversation }

// Saw notes the time of a line.
func (o *Outline) Saw(at time.Time) {
	if at = at.UTC(); at.Year() < 1970 || at.Year() > 9999 {
		return
	}
	if o.CreatedAt.IsZero() {
		o.CreatedAt = at
	}
	if at.After(o.UpdatedAt) {
		o.UpdatedAt = at
	}
}

// Note counts an event if it is a prompt.
func (o *Outline) Note(event agent.Event) {
	if prompted, ok := event.(agent.Prompted); ok {
		if o.Prompts++; o.FirstPrompt == "" {
			o.FirstPrompt = Excerpt(prompted.Text)
		}
	}
}

// Excerpt copies the start of a text, so that the rest can be freed.
func Excerpt(text string) string { return string([]byte(agent.Excerpt(text, ExcerptLength))) }

// Subagent describes a log as a subagent's. outcome is empty if its last turn has not ended.
func (o *Outline) Subagent(id, outcome string) agent.Subagent {
	if outcome == "" {
		if outcome = "running"; time.Since(o.UpdatedAt) > silence {
			outcome = "unknown"
		}
	}
	return agent.Subagent{ID: id, Status: outcome, StartedAt: o.CreatedAt, UpdatedAt: o.UpdatedAt}
}

// List describes each of the logs, and keeps those with a prompt, latest first.
func List[L any](ctx context.Context, logs []L, describe func(L) agent.Conversation) (list []agent.Conversation, _ error) {
	for _, log := range logs {
		if c := describe(log); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if c.Prompts > 0 {
			list = append(list, c)
		}
	}
	slices.SortFunc(list, func(a, b agent.Conversation) int {
		return cmp.Or(b.UpdatedAt.Compare(a.UpdatedAt), cmp.Compare(a.ID, b.ID))
	})
	return list, nil
}

// OldestFirst sorts calls.
func OldestFirst(calls []agent.Call) []agent.Call {
	slices.SortStableFunc(calls, func(a, b agent.Call) int { return a.Time.Compare(b.Time) })
	return calls
}

// ByStart sorts subagents.
func ByStart(subagents []agent.Subagent) []agent.Subagent {
	slices.SortStableFunc(subagents, func(a, b agent.Subagent) int { return a.StartedAt.Compare(b.StartedAt) })
	return subagents
}
