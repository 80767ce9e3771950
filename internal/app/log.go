package app

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

const (
	waitingLines = 256
	logFlushTime = time.Second
)

// Logging is the form of a server's own log.
type Logging struct {
	JSON  bool
	Level slog.Level
}

// start sends slog's lines to stderr, and returns a function that waits for the last.
func (l Logging) start() (flush func()) {
	OutliveReaders()
	out := newLineQueue(os.Stderr)
	options := &slog.HandlerOptions{Level: l.Level}
	var handler slog.Handler = slog.NewTextHandler(out, options)
	if l.JSON {
		handler = slog.NewJSONHandler(out, options)
	}
	slog.SetDefault(slog.New(handler))
	return out.flush
}

// lineQueue drops lines instead of waiting, so that a pipe that nobody reads cannot stall a session.
type lineQueue struct {
	// lines ends at a nil.
	lines   chan []byte
	done    chan struct{}
	dropped atomic.Int64
}

func newLineQueue(out io.Writer) *lineQueue {
	q := &lineQueue{lines: make(chan []byte, waitingLines), done: make(chan struct{})}
	go func() {
		defer close(q.done)
		for line := <-q.lines; line != nil; line = <-q.lines {
			_, _ = out.Write(line) // there is nowhere else to say so
			if len(q.lines) == 0 && q.dropped.Load() > 0 {
				slog.Warn("log lines were dropped, since stderr was not read in time", "lines", q.dropped.Swap(0))
			}
		}
	}()
	return q
}

func (q *lineQueue) Write(line []byte) (int, error) {
	select {
	case q.lines <- bytes.Clone(line):
	default:
		q.dropped.Add(1)
	}
	return len(line), nil
}

func (q *lineQueue) flush() {
	ctx, cancel := context.WithTimeout(context.Background(), logFlushTime)
	defer cancel()
	select {
	case q.lines <- nil:
	case <-ctx.Done():
	}
	select {
	case <-q.done:
	case <-ctx.Done():
	}
}

// logEvent is a session.Observer. It logs no text of a user's or an agent's, not even an error's,
// which may quote a prompt or a key.
func logEvent(e session.Event) []store.Letter {
	log := func(level slog.Level, message string, more ...any) {
		slog.Log(context.Background(), level, message, append([]any{"session", e.SessionID, "agent", e.Agent}, more...)...)
	}
	switch what := e.What.(type) {
	case session.TaskStarted:
		log(slog.LevelDebug, "a task started", "task", what.Key)
	case session.TaskEnded:
		task, level := what.Task, slog.LevelWarn
		if task.Outcome == session.Completed || task.Outcome == session.Cancelled {
			level = slog.LevelInfo
		}
		more := []any{"task", what.Key, "outcome", task.Outcome, "seconds", task.EndedAt.Sub(task.StartedAt).Seconds()}
		if task.FailureKind != "" {
			more = append(more, "failure_kind", task.FailureKind)
		}
		log(level, "a task ended", more...)
	case session.RequestChanged:
		log(slog.LevelDebug, "a request changed", "request", what.Request.ID, "kind", what.Request.Kind, "status", what.Request.Status)
	case session.AgentExited:
		log(slog.LevelWarn, "the agent exited", "status", exitStatus(what.Reason))
	case session.AgentNotStarted:
		log(slog.LevelError, "the agent did not start; its conversation says why")
	case session.LoginChanged:
		if !what.Over {
			log(slog.LevelWarn, "the agent needs a login")
		}
	}
	return nil
}

// exitStatus leaves out the end of the agent's stderr, which follows the status after a colon.
func exitStatus(reason string) string {
	for _, start := range []string{"exit status ", "signal: "} {
		if rest, ok := strings.CutPrefix(reason, start); ok {
			status, _, _ := strings.Cut(rest, ":")
			return start + status
		}
	}
	return "unknown"
}
