package claude

import (
	"context"
	"encoding/json"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
)

// subagentDepth allows for the subagents of a workflow, in subagents/workflows/ID.
const subagentDepth = 2

type archive struct {
	argv, env []string
	index     logfile.Index[logSummary]
}

// Archive reads Claude Code's projects directory. It is an agent.OpenArchive.
func Archive(argv, env []string) agent.Archive { return &archive{argv: argv, env: env} }

// A storedLog is a conversation's or a subagent's.
type storedLog struct {
	path string
	logSummary
}

// folder is where the files that go with a log lie.
func (l *storedLog) folder() string { return strings.TrimSuffix(l.path, ".jsonl") }

func (a *archive) read(path string) *storedLog {
	l := &storedLog{path, a.index.Read(path, (*logSummary).take)}
	l.ID = strings.TrimPrefix(filepath.Base(l.folder()), "agent-")
	return l
}

func (a *archive) source(dir string) *logSource {
	run := logfile.ArchiveRun(executable, a.argv, a.env, dir)
	return &logSource{run: run, home: run.Path(run.Getenv("CLAUDE_CONFIG_DIR"), "~/.claude")}
}

// logs reads those of a directory. Others, whose names differ only in punctuation, lie among them.
func (a *archive) logs(ctx context.Context, dir string) (logs []*storedLog, _ error) {
	source := a.source(dir)
	for _, project := range slices.Compact(source.projectDirs()) {
		for _, path := range logfile.Logs(project, "") {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			if uuid.Validate(strings.TrimSuffix(filepath.Base(path), ".jsonl")) != nil {
				continue
			}
			if l := a.read(path); source.run.In(l.dir) {
				logs = append(logs, l)
			}
		}
	}
	return logs, nil
}

func (a *archive) find(dir, id string) (*storedLog, error) {
	source := a.source(dir)
	for _, project := range source.projectDirs() {
		path := filepath.Join(project, id+".jsonl")
		if uuid.Validate(id) != nil || !isFile(path) {
			continue
		}
		if l := a.read(path); source.run.In(l.dir) {
			return l, nil
		}
	}
	return nil, logfile.Gone(id)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (a *archive) subagentsOf(l *storedLog) (logs []*storedLog) {
	for _, dir := range logfile.Tree(filepath.Join(l.folder(), "subagents"), subagentDepth) {
		for _, path := range logfile.Logs(dir, "agent-") {
			if sub := a.read(path); !sub.CreatedAt.IsZero() {
				logs = append(logs, sub)
			}
		}
	}
	return logs
}

func (a *archive) Conversations(ctx context.Context, dir string) ([]agent.Conversation, error) {
	logs, err := a.logs(ctx, dir)
	if err != nil {
		return nil, err
	}
	books := newLedger(logs)
	return logfile.List(ctx, logs, func(l *storedLog) agent.Conversation {
		c := l.Conversation
		c.Calls = books.calls(l, a.subagentsOf(l))
		return c
	})
}

func (a *archive) Calls(ctx context.Context, dir, id string) ([]agent.Call, error) {
	l, err := a.find(dir, id)
	if err != nil {
		return nil, err
	}
	var logs []*storedLog
	if l.unsure || len(l.ancestors) > 0 {
		if logs, err = a.logs(ctx, dir); err != nil {
			return nil, err
		}
	}
	return newLedger(logs).calls(l, a.subagentsOf(l)), nil
}

func (a *archive) Subagents(_ context.Context, dir, id string) (list []agent.Subagent, _ error) {
	l, err := a.find(dir, id)
	if err != nil {
		return nil, err
	}
	for _, sub := range a.subagentsOf(l) {
		data, _ := os.ReadFile(sub.folder() + ".meta.json") // it is only less well described without
		meta := agent.Decode[struct {
			AgentType, Description, ToolUseID string
			Finished                          bool
		}](data)
		if sub.outcome == "" && meta.Finished {
			sub.outcome = "completed"
		}
		s := sub.Subagent(sub.ID, sub.outcome)
		s.Type, s.Description, s.ParentToolUseID = meta.AgentType, meta.Description, meta.ToolUseID
		list = append(list, s)
	}
	return logfile.ByStart(list), nil
}

func (a *archive) Transcript(ctx context.Context, dir, id, subagent string) iter.Seq2[agent.Moment, error] {
	return logfile.Tell(ctx, func(t *logfile.Teller) error {
		l, err := a.find(dir, id)
		if err != nil {
			return err
		}
		if subagent != "" {
			subagents := a.subagentsOf(l)
			i := slices.IndexFunc(subagents, func(sub *storedLog) bool { return sub.ID == subagent })
			if i < 0 {
				return logfile.Gone(subagent)
			}
			l = subagents[i]
		}
		t.Title(l.Title)
		retell(t, l.path, subagent != "")
		return nil
	})
}

// Tag appends a line, as Claude Code's SDK does.
func (a *archive) Tag(_ context.Context, dir, id, tag string) error {
	l, err := a.find(dir, id)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(l.path, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	// Claude Code finds the line by how it starts.
	line, _ := json.Marshal(struct {
		Type      string `json:"type"`
		Tag       string `json:"tag"`
		SessionID string `json:"sessionId"`
	}{"tag", tag, id})
	if info, err := file.Stat(); err == nil {
		last := []byte{'\n'}
		if _, _ = file.ReadAt(last, info.Size()-1); last[0] != '\n' { // a crash tore the last line
			line = append([]byte{'\n'}, line...)
		}
	}
	_, err = file.Write(append(line, '\n'))
	return errors.Join(err, file.Close())
}

// Delete leaves the long outputs of tools while there is a fork, whose lines name those files.
func (a *archive) Delete(ctx context.Context, dir, id string) error {
	const outputs = "tool-results"
	l, err := a.find(dir, id)
	if err != nil {
		return err
	}
	entries, _ := os.ReadDir(l.folder()) // most conversations have none
	for _, entry := range entries {
		if entry.Name() == outputs && a.forked(ctx, dir, l) {
			continue
		}
		if err := os.RemoveAll(filepath.Join(l.folder(), entry.Name())); err != nil {
			return err
		}
	}
	_ = os.Remove(l.folder()) // unless something was left in it
	return os.Remove(l.path)
}

// forked looks in every project, since a fork may run in a worktree. In doubt it says yes.
func (a *archive) forked(ctx context.Context, dir string, l *storedLog) bool {
	for _, project := range logfile.Tree(filepath.Join(a.source(dir).home, "projects"), 1) {
		for _, path := range logfile.Logs(project, "") {
			if info, err := os.Stat(path); err != nil || path == l.path || info.ModTime().Before(l.CreatedAt) {
				continue
			}
			if ctx.Err() != nil || a.read(path).copies(l) {
				return true
			}
		}
	}
	return false
}
