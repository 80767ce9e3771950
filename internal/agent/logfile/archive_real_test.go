package logfile_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

func (a archived) run(t *testing.T, l *lab.Lab, launch agent.Launch) *agenttest.Run {
	driver, err := a.native(agent.Config{Argv: []string{l.Bin(a.name)}})
	agenttest.Must(t, err)
	if launch.Env = l.Env; launch.Dir == "" {
		launch.Dir = l.Dir
	}
	return agenttest.Start(t, driver, launch)
}

func eachArchive(t *testing.T, test func(*testing.T, archived, *lab.Lab, agent.Archive)) {
	for _, a := range archivedAgents {
		t.Run(a.name, func(t *testing.T) {
			l := newLab(t)
			test(t, a, l, a.open([]string{l.Bin(a.name)}, l.Env))
		})
	}
}

func TestRealArchiveTellsWhatTheDriverSaw(t *testing.T) {
	eachArchive(t, func(t *testing.T, a archived, l *lab.Lab, archive agent.Archive) {
		run := a.run(t, l, agent.Launch{})
		run.Ask("[[say one]]")
		run.Ask("[[fail 400]]")
		run.Send("[[hold a]] [[run ls]]")
		l.Model.AwaitHold("a")
		run.Steer("[[say two]]")
		l.Model.Release("a")
		run.AwaitTurnEnd()
		run.Send("[[hold b]] [[say never]]")
		l.Model.AwaitHold("b")
		run.Interrupt()
		run.AwaitTurnEnd()
		run.Ask("[[say three]]")
		run.Close()

		words, bookmarks := told(t, archive, l.Dir, run.Current().Identified.ID)
		agenttest.Equal(t, "the transcript", words,
			"[[say one]] one. [[fail 400]]? [[hold a]] [[run ls]] +[[say two]] two. [[hold b]] [[say never]]! [[say three]] three.")
		for i, end := range agenttest.All[agent.TurnEnded](run.Recorder) {
			agenttest.Equal(t, "a bookmark", bookmarks[i], end.Bookmark)
		}
	})
}

// filesOf lists the agents' logs whose paths hold an ID.
func filesOf(t *testing.T, l *lab.Lab, id string) (paths []string) {
	agenttest.Must(t, filepath.WalkDir(l.Home, func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(path, id) && strings.HasSuffix(path, ".jsonl") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestRealArchiveDeletesNothingThatAForkNeeds(t *testing.T) {
	eachArchive(t, func(t *testing.T, a archived, l *lab.Lab, archive agent.Archive) {
		run := a.run(t, l, agent.Launch{})
		first := run.Ask("apple [[say one]]")
		run.Ask("[[say two]]")
		run.Close()
		original, elsewhere := run.Current().Identified.ID, filepath.Join(l.Dir, "worktree")
		agenttest.Must(t, os.Mkdir(elsewhere, 0o700))
		run = a.run(t, l, agent.Launch{Dir: elsewhere, Resume: original, Fork: &agent.Fork{After: first.Bookmark}})
		run.Ask("[[say three]]")
		run.Close()
		fork := run.Current().Identified.ID

		agenttest.Equal(t, "a fork in another directory is gone", errors.Is(archive.Delete(t.Context(), l.Dir, fork), agent.ErrSessionGone), true)
		err := archive.Delete(t.Context(), l.Dir, original)
		kept := a.name == "codex"
		agenttest.Equal(t, "the original is kept", []bool{err != nil, filesOf(t, l, original) != nil}, []bool{kept, kept})
		words, _ := told(t, archive, elsewhere, fork)
		agenttest.Equal(t, "the fork", words, "apple [[say one]] one. [[say three]] three.")
		list, err := archive.Conversations(t.Context(), elsewhere)
		agenttest.Must(t, err)
		itemized := 0
		for _, call := range list[0].Calls {
			if !call.Unitemized {
				itemized++
			}
		}
		agenttest.Equal(t, "the conversations, and the fork's prompts and calls", []int{len(list), list[0].Prompts, itemized}, []int{1, 2, 1})

		tagErr := archive.Tag(t.Context(), elsewhere, fork, "a \"tag\"\n")
		agenttest.Equal(t, "tags are unsupported", errors.Is(tagErr, agent.ErrUnsupported), a.name != "claude")
		run = a.run(t, l, agent.Launch{Dir: elsewhere, Resume: fork})
		agenttest.Completed(t, run.Ask("[[recall apple]]"), "remembered")
		run.Close()
		if a.name == "claude" {
			data, err := os.ReadFile(filesOf(t, l, fork)[0])
			agenttest.Must(t, errors.Join(tagErr, err))
			agenttest.Contains(t, "the log", string(data), "\n"+`{"type":"tag","tag":"a \"tag\"\n","sessionId":"`+fork+"\"}\n")
		}

		agenttest.Must(t, os.RemoveAll(elsewhere))
		agenttest.Must(t, archive.Delete(t.Context(), elsewhere, fork))
		agenttest.Equal(t, "the fork's files", filesOf(t, l, fork), nil)
	})
}

func TestRealArchiveCountsClaudesCallsAcrossAClear(t *testing.T) {
	l := newLab(t)
	run := claudeLogs.run(t, l, agent.Launch{})
	for _, prompt := range []string{"[[say one]]", "[[say two]]", "/clear", "[[say three]]"} {
		run.Ask(prompt)
	}
	run.Close()
	list, err := claudeLogs.open([]string{"claude"}, l.Env).Conversations(t.Context(), l.Dir)
	agenttest.Must(t, err)
	var unitemized, itemized int
	for _, conversation := range list {
		for _, call := range conversation.Calls {
			if call.Unitemized {
				unitemized += call.Tokens.Input
			} else {
				itemized += call.Tokens.Input
			}
		}
	}
	agenttest.Equal(t, "conversations and itemized input", []int{len(list), itemized}, []int{2, 3000})
	// A call for a title may be under way at the clear or the exit.
	if asked := 1000 * len(l.Model.Requests()); itemized+unitemized > asked {
		t.Errorf("%d tokens are counted, of %d", itemized+unitemized, asked)
	}
}
