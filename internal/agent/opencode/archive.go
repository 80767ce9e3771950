package opencode

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"os"
	"slices"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/logfile"
	"github.com/agentapi/agentapi/internal/proc"
)

const deleteTimeout = time.Minute

type archive struct{ argv, env []string }

// Archive reads the conversations in OpenCode's database.
func Archive(argv, env []string) agent.Archive { return archive{argv, env} }

func (a archive) Conversations(ctx context.Context, dir string) ([]agent.Conversation, error) {
	run := logfile.ArchiveRun(executable, a.argv, a.env, dir)
	var all []agent.Conversation
	err := readDatabase(ctx, databasePath(run), func(d database) error {
		sessions, err := d.conversationsIn(run.Dir)
		for _, s := range sessions {
			messages, err := d.messages(s.id, "user")
			if err != nil {
				return err
			}
			o := outline(s, messages)
			if o.Calls, err = allCalls(d, s, messages); err != nil {
				return err
			}
			all = append(all, o.Conversation)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return logfile.List(ctx, all, func(c agent.Conversation) agent.Conversation { return c })
}

// open calls read with a conversation of the directory.
func (a archive) open(ctx context.Context, dir, id string, read func(database, storedSession) error) error {
	run, result := logfile.ArchiveRun(executable, a.argv, a.env, dir), logfile.Gone(id)
	err := readDatabase(ctx, databasePath(run), func(d database) error {
		found, err := d.sessions(`id = ? AND parent_id IS NULL`, id)
		if len(found) == 0 || !run.In(found[0].dir) {
			return err
		}
		result = nil
		return read(d, found[0])
	})
	return cmp.Or(err, result)
}

func (a archive) Calls(ctx context.Context, dir, id string) (calls []agent.Call, _ error) {
	err := a.open(ctx, dir, id, func(d database, s storedSession) error {
		messages, err := d.messages(id)
		if err == nil {
			calls, err = allCalls(d, s, messages)
		}
		return err
	})
	return calls, err
}

func allCalls(d database, s storedSession, messages []storedMessage) ([]agent.Call, error) {
	calls := ownCalls(s, messages)
	subagents, err := d.subagentsOf(s.id)
	for _, sub := range subagents {
		messages, err := d.messages(sub.id)
		if err != nil {
			return nil, err
		}
		calls = append(calls, ownCalls(sub, messages)...)
	}
	return logfile.OldestFirst(calls), err
}

func (a archive) Subagents(ctx context.Context, dir, id string) (list []agent.Subagent, _ error) {
	err := a.open(ctx, dir, id, func(d database, _ storedSession) error {
		subagents, err := d.subagentsOf(id)
		delegations := map[string][]part{}
		for _, sub := range subagents {
			messages, err := d.messages(sub.id)
			if _, known := delegations[sub.parent]; !known && err == nil {
				delegations[sub.parent], err = d.delegations(sub.parent)
			}
			if err != nil {
				return err
			}
			list = append(list, describeSubagent(sub, messages, delegations[sub.parent]))
		}
		return err
	})
	return list, err
}

func (a archive) Transcript(ctx context.Context, dir, id, subagent string) iter.Seq2[agent.Moment, error] {
	return func(yield func(agent.Moment, error) bool) {
		var moments []agent.Moment
		err := a.open(ctx, dir, id, func(d database, s storedSession) error {
			if subagent != "" {
				subagents, err := d.subagentsOf(id)
				i := slices.IndexFunc(subagents, func(sub storedSession) bool { return sub.id == subagent })
				if i < 0 {
					return cmp.Or(err, logfile.Gone(subagent))
				}
				s = subagents[i]
			}
			messages, err := d.messages(s.id, "user", "assistant")
			moments = retell(s, messages)
			return err
		})
		if err != nil {
			yield(agent.Moment{}, err)
			return
		}
		for _, moment := range moments {
			if !yield(moment, nil) {
				return
			}
		}
	}
}

func (archive) Tag(context.Context, string, string, string) error { return agent.ErrUnsupported }

// Delete has OpenCode remove a conversation and its subagents. Its forks are whole copies, and stay.
func (a archive) Delete(ctx context.Context, dir, id string) error {
	program := executable.In(a.argv)
	if program == nil || !sessionID.MatchString(id) {
		return agent.ErrUnsupported
	}
	if _, err := os.Stat(dir); err != nil { // a worktree that has been removed
		dir = "/"
	}
	ctx, cancel := context.WithTimeout(ctx, deleteTimeout)
	defer cancel()
	_, exit, err := proc.Output(ctx, proc.Spec{Argv: slices.Concat(program, []string{"session", "delete", "--pure", id}), Dir: dir, Env: a.env})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("OpenCode keeps the conversation: %s", exit)
	}
	return err
}
