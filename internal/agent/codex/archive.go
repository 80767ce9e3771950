package codex

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
	"github.com/agentapi/agentapi/internal/proc"
)

const deleteTimeout = time.Minute

type archive struct {
	argv, env []string
	headers   logfile.Headers[rolloutHeader]
	index     logfile.Index[rolloutSummary]
	names     logfile.Index[[]nameLine]
}

// Archive reads Codex's rollouts. It is an agent.OpenArchive.
func Archive(argv, env []string) agent.Archive { return &archive{argv: argv, env: env} }

// A rollout is one file of a thread. A fork or a revert begins one that goes on from another.
type rollout struct {
	path string
	rolloutMeta
}

// A shelf is the rollouts as they lie now.
type shelf struct {
	*archive
	run  logfile.Run
	home string
	// rollouts are by their own ID, which for a thread's first is the thread's.
	rollouts map[string]*rollout
	// threads has the rollouts of each, oldest first, and children the IDs of its subagents.
	threads  map[string][]*rollout
	children map[string][]string
}

func (a *archive) shelf(ctx context.Context, dir string) (*shelf, error) {
	run := logfile.ArchiveRun(executable, a.argv, a.env, dir)
	home := run.Path(run.Getenv("CODEX_HOME"), "~/.codex")
	run.Dir = logfile.RealPath(run.Path(readArgs(run.Args).dir, run.Dir))
	s := &shelf{a, run, home, map[string]*rollout{}, map[string][]*rollout{}, map[string][]string{}}
	var all []*rollout
	for _, day := range append(logfile.Tree(filepath.Join(s.home, "sessions"), dayDepth), s.putAway()) {
		for _, path := range logfile.Logs(day, "rollout-") {
			if header := a.headers.Of(path); ctx.Err() != nil {
				return nil, ctx.Err()
			} else if header.Type == "session_meta" && header.Payload.ID != "" {
				all = append(all, &rollout{path, header.Payload})
			}
		}
	}
	slices.SortStableFunc(all, func(x, y *rollout) int { return x.Timestamp.Compare(y.Timestamp) })
	for _, r := range all {
		_, own, _ := strings.Cut(strings.TrimSuffix(filepath.Base(r.path), ".jsonl"), r.ID+"_")
		if own = cmp.Or(own, r.ID); s.rollouts[own] != nil {
			continue // a copy of the file
		}
		if parent := r.parent(); parent != "" && s.threads[r.ID] == nil {
			s.children[parent] = append(s.children[parent], r.ID)
		}
		s.rollouts[own], s.threads[r.ID] = r, append(s.threads[r.ID], r)
	}
	return s, nil
}

// putAway holds the threads that Codex will not resume, but that a fork may go on from.
func (s *shelf) putAway() string { return filepath.Join(s.home, "archived_sessions") }

// offers says whether a thread is a conversation of the directory.
func (s *shelf) offers(id string) bool {
	files := s.threads[id]
	return files != nil && files[0].parent() == "" && filepath.Dir(files[0].path) != s.putAway() && s.run.In(files[0].Cwd)
}

func (a *archive) find(ctx context.Context, dir, id string) (*shelf, error) {
	s, err := a.shelf(ctx, dir)
	if err == nil && !s.offers(id) {
		err = logfile.Gone(id)
	}
	return s, err
}

func (s *shelf) read(r *rollout) rolloutSummary { return s.index.Read(r.path, (*rolloutSummary).take) }

// A stretch is the lines of a rollout whose ordinals are below end.
type stretch struct {
	*rollout
	end int
}

// history is what a thread remembers, oldest first.
func (s *shelf) history(id string) (parts []stretch) {
	files := s.threads[id]
	for part := (stretch{files[len(files)-1], math.MaxInt}); part.rollout != nil && !slices.Contains(parts, part); {
		parts = append(parts, part)
		part = stretch{s.rollouts[part.HistoryBase.Rollout], min(part.end, part.HistoryBase.End)}
	}
	slices.Reverse(parts)
	return parts
}

// descendants are a conversation's subagents, and theirs. Each has one parent, so there is no loop.
func (s *shelf) descendants(id string) []string {
	ids := slices.Clone(s.children[id])
	for i := 0; i < len(ids); i++ {
		ids = append(ids, s.children[ids[i]]...)
	}
	return ids
}

// calls include those of turns that were reverted, which were paid for.
func (s *shelf) calls(id string) (calls []agent.Call) {
	for _, thread := range append([]string{id}, s.descendants(id)...) {
		for _, r := range s.threads[thread] {
			summary, from := s.read(r), len(calls)
			calls = append(calls, summary.Calls...)
			// A fork in the older format begins with a copy of the original's totals.
			copied := map[totalKey]bool{}
			if original := s.rollouts[r.ForkedFromID]; original != nil && summary.totals != nil {
				for _, total := range s.read(original).totals {
					copied[total.totalKey] = true
				}
			}
			for _, total := range summary.totals {
				if !total.recorded && !copied[total.totalKey] {
					calls = append(calls, total.call)
				}
			}
			for i := from; i < len(calls) && thread != id; i++ {
				calls[i].SubagentID = thread
			}
		}
	}
	return logfile.OldestFirst(calls)
}

// nameLine is a line of the file in which Codex notes the names of threads.
type nameLine struct {
	ID   string
	Name string `json:"thread_name"`
}

func (s *shelf) titles() map[string]string {
	titles := map[string]string{}
	for _, line := range s.names.Read(filepath.Join(s.home, "session_index.jsonl"), func(lines *[]nameLine, line proc.Frame) {
		*lines = append(*lines, agent.Decode[nameLine](line.Data))
	}) {
		titles[line.ID] = line.Name
	}
	return titles
}

func (a *archive) Conversations(ctx context.Context, dir string) ([]agent.Conversation, error) {
	s, err := a.shelf(ctx, dir)
	if err != nil {
		return nil, err
	}
	titles := s.titles()
	ids := slices.DeleteFunc(slices.Collect(maps.Keys(s.threads)), func(id string) bool { return !s.offers(id) })
	return logfile.List(ctx, ids, func(id string) agent.Conversation {
		c := agent.Conversation{ID: id, Title: titles[id], CreatedAt: s.read(s.threads[id][0]).CreatedAt, Calls: s.calls(id)}
		for _, part := range s.history(id) {
			summary := s.read(part.rollout)
			if kept, _ := slices.BinarySearch(summary.prompts, part.end); kept > 0 {
				c.Prompts, c.FirstPrompt = c.Prompts+kept, cmp.Or(c.FirstPrompt, summary.FirstPrompt)
			}
			c.UpdatedAt = summary.UpdatedAt
		}
		return c
	})
}

func (a *archive) Calls(ctx context.Context, dir, id string) ([]agent.Call, error) {
	s, err := a.find(ctx, dir, id)
	if err != nil {
		return nil, err
	}
	return s.calls(id), nil
}

func (a *archive) Subagents(ctx context.Context, dir, id string) (list []agent.Subagent, _ error) {
	s, err := a.find(ctx, dir, id)
	if err != nil {
		return nil, err
	}
	ids, spawnedBy := s.descendants(id), map[string]string{}
	for _, thread := range append([]string{id}, ids...) {
		for _, r := range s.threads[thread] {
			for _, spawn := range s.read(r).spawns {
				spawnedBy[spawn.thread] = spawn.call
			}
		}
	}
	for _, thread := range ids {
		r := s.threads[thread][0]
		summary := s.read(r)
		sub := summary.Subagent(thread, summary.outcome)
		sub.Type, sub.Description, sub.ParentToolUseID = r.AgentRole, cmp.Or(r.AgentPath, summary.FirstPrompt, r.AgentNickname), spawnedBy[thread]
		list = append(list, sub)
	}
	return logfile.ByStart(list), nil
}

func (a *archive) Transcript(ctx context.Context, dir, id, subagent string) iter.Seq2[agent.Moment, error] {
	return logfile.Tell(ctx, func(t *logfile.Teller) error {
		s, err := a.find(ctx, dir, id)
		switch {
		case err != nil:
			return err
		case subagent == "":
			t.Title(s.titles()[id])
			retell(t, s.history(id))
		case slices.Contains(s.descendants(id), subagent):
			retell(t, slices.DeleteFunc(s.history(subagent), func(part stretch) bool { return part.ID != subagent }))
		default:
			return logfile.Gone(subagent)
		}
		return nil
	})
}

func (*archive) Tag(context.Context, string, string, string) error { return agent.ErrUnsupported }

// Delete asks Codex, which keeps the conversation in its databases too, and refuses while a fork
// goes on from it.
func (a *archive) Delete(ctx context.Context, dir, id string) error {
	s, err := a.find(ctx, dir, id)
	if err != nil {
		return err
	}
	if s.run.Program == nil || uuid.Validate(id) != nil {
		return agent.ErrUnsupported
	}
	if _, err := os.Stat(dir); err != nil { // a worktree that has been removed
		dir = s.home
	}
	ctx, cancel := context.WithTimeout(ctx, deleteTimeout)
	defer cancel()
	_, exit, err := proc.Output(ctx, proc.Spec{Argv: slices.Concat(s.run.Program, []string{"delete", "--force", id}), Dir: dir, Env: a.env})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("codex keeps the conversation, as it does while a fork needs it: %s", exit)
	}
	return err
}
