package logfile_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

func TestRealResume(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject, l *lab.Lab) {
		u := s.start(t, l, how{})
		agenttest.Equal(t, "resumable with no prompt", u.identity().Resumable, false)
		u.says("walnut")
		first := u.identity()
		agenttest.Equal(t, "resumable", first.Resumable, true)
		u.stop()

		u = s.start(t, l, how{resume: first.ID})
		agenttest.Completed(t, u.ask("[[recall walnut]]"), "remembered")
		agenttest.Equal(t, "identities", agenttest.All[agent.Identified](u.Recorder), []agent.Identified{first})
		u.stop()

		// The prompt is one that the log already holds.
		for _, h := range []how{{args: s.latest}, {script: "$AGENT " + strings.Join(s.latest, " "), unknownProcess: true}} {
			u = s.start(t, l, h)
			u.see("remembered")
			agenttest.Completed(t, u.ask("[[recall walnut]]"), "remembered")
			agenttest.Equal(t, "prompts", u.prompts(), []string{"[[recall walnut]]"})
			agenttest.Equal(t, "identity", u.identity(), agent.Identified{ID: first.ID})
			u.stop()
		}

		for _, h := range []how{{resume: uuid.NewString()}, {resume: "../*"}, {resume: first.ID, args: s.latest}, {resume: first.ID, script: "$AGENT"}} {
			if _, _, err := s.open(l, h); !errors.Is(err, agent.ErrSessionGone) {
				t.Errorf("%+v gives %v", h, err)
			}
		}
	})
}

// leave starts a new conversation, by a prompt or by keys that the journal is not told of.
func (s subject) leave(u *ui, told bool) {
	u.t.Helper()
	if u.rest(); told {
		u.journal.Expect(s.anew)
	}
	u.enter(s.anew)
	u.until("an empty screen", func() bool { return !strings.Contains(u.screen.Text(), "[[say") })
	u.see(s.ready)
}

func TestRealSwitches(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject, l *lab.Lab) {
		u := s.start(t, l, how{})
		u.says("walnut")
		ids := []string{u.identity().ID}
		for _, told := range []bool{true, false} {
			s.leave(u, told)
			if s.name == "claude" { // which says so at once
				u.until("a new identity", func() bool { return !slices.Contains(ids, u.identity().ID) })
				agenttest.Equal(t, "resumable with no prompt", u.identity().Resumable, false)
			}
			u.says("again")
			if now := u.identity(); slices.Contains(ids, now.ID) || !now.Resumable {
				t.Fatalf("%+v follows %q", now, ids)
			}
			ids = append(ids, u.identity().ID)
		}

		if s.name == "pi" {
			u.send("/resume")
			u.see("walnut")
			u.press("walnut")
			u.until("one choice", func() bool { return !strings.Contains(u.screen.Text(), "› [[say again") })
			u.press("\r")
			u.see("Resumed")
		} else {
			u.send("/resume " + ids[0])
			u.see("walnut")
		}
		agenttest.Completed(t, u.ask("[[recall walnut]]"), "remembered")
		agenttest.Equal(t, "identity", u.identity(), agent.Identified{ID: ids[0], Resumable: true})

		// A copy of the conversation does not give its history again.
		switch s.name {
		case "claude":
			u.send("/branch")
			u.see("Branched")
		case "codex":
			u.send("/fork")
			u.see("Use current Git worktree")
			u.press("\r")
			u.see("orked from")
		case "pi":
			u.send("/clone")
			u.see("Cloned")
		}
		agenttest.Completed(t, u.ask("[[recall walnut]]"), "remembered")
		if now := u.identity(); slices.Contains(ids, now.ID) || !now.Resumable {
			t.Fatalf("%+v follows %q", now, ids)
		}
		agenttest.Equal(t, "prompts", u.prompts(), []string{"[[say walnut]]", "[[say again]]", "[[say again]]", "[[recall walnut]]", "[[recall walnut]]"})
	})
}

func TestRealClaudeParksItsConversation(t *testing.T) {
	u := claudeCode.start(t, newLab(t), how{})
	u.says("before")
	first := u.identity()
	u.rest()
	u.press("\x1b[D")
	u.see("moved to the background")
	u.press("\r")
	u.until("the conversation", func() bool {
		return strings.Contains(u.screen.Text(), "● before") && !strings.Contains(u.screen.Text(), "moved to the background")
	})
	u.journal.Expect("[[say after]]")
	u.enter("[[say after]]")
	agenttest.Completed(t, u.turn(), "after")
	if now := u.identity(); now.ID == first.ID || !now.Resumable {
		t.Fatalf("%+v follows %+v", now, first)
	}
	agenttest.Equal(t, "prompts", u.prompts(), []string{"[[say before]]", "[[say after]]"})
}

func TestRealTwoAtOnce(t *testing.T) {
	// Each is told of its prompt before the other's is typed, and the other's turn comes first.
	cross := func(t *testing.T, a, b *ui, promptA, promptB, replyA, replyB string) {
		a.rest()
		a.journal.Expect(promptA)
		agenttest.Completed(t, b.ask(promptB), replyB)
		a.rest()
		agenttest.Equal(t, "turns taken from the other", a.ended, a.taken)
		a.enter(promptA)
		agenttest.Completed(t, a.turn(), replyA)
		if a.identity().ID == b.identity().ID {
			t.Fatalf("both follow %+v", a.identity())
		}
	}
	t.Run("same prompts", func(t *testing.T) {
		eachSubject(t, func(t *testing.T, s subject, l *lab.Lab) {
			a, b := s.start(t, l, how{}), s.start(t, l, how{})
			cross(t, a, b, "[[say same]]", "[[say same]]", "same", "same")
			a.says("walnut")
			cross(t, a, b, "[[recall walnut]]", "[[recall walnut]]", "remembered", "forgotten")
		})
	})
	t.Run("in scripts", func(t *testing.T) {
		eachSubject(t, func(t *testing.T, s subject, l *lab.Lab) {
			h := how{script: "true; $AGENT", unknownProcess: true}
			a, b := s.start(t, l, h), s.start(t, l, h)
			cross(t, a, b, "[[say walnut]]", "[[say other]]", "walnut", "other")
			cross(t, a, b, "[[recall walnut]]", "[[recall walnut]]", "remembered", "forgotten")
			agenttest.Equal(t, "resumable", a.identity().Resumable, false)
		})
	})
}

func TestRealPlaces(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject, l *lab.Lab) {
		moved, link, project := filepath.Join(l.Home, "moved"), filepath.Join(l.Home, "link"), filepath.Join(l.Home, "linked project")
		agenttest.Must(t, os.MkdirAll(filepath.Join(l.Home, s.usualHome), 0o700))
		agenttest.Must(t, os.Rename(filepath.Join(l.Home, s.usualHome), moved))
		agenttest.Must(t, os.Rename(filepath.Join(l.Home, ".claude.json"), filepath.Join(moved, ".claude.json")))
		agenttest.Must(t, errors.Join(os.Symlink(moved, link), os.Symlink(l.Dir, project)))
		try := func(reply string, h how) {
			t.Helper()
			u := s.start(t, l, h)
			u.says(reply)
			u.stop()
		}
		try("named", how{script: s.home + "=" + link + " $AGENT", journalDir: link})
		l.Setenv(s.home, link)
		try("linked", how{script: "$AGENT", dir: project, unknownProcess: true})
		switch s.name {
		case "claude":
			try("its own ID", how{args: []string{"--session-id", uuid.NewString()}, unknownProcess: true})
			try("a worktree", how{script: "git commit -q --allow-empty -m first && $AGENT --worktree w"})
			u := s.start(t, l, how{args: []string{"--worktree", "v"}})
			u.says("walnut")
			u.stop()
			u = s.start(t, l, how{args: []string{"--worktree", "v"}, resume: u.identity().ID})
			agenttest.Completed(t, u.ask("[[recall walnut]]"), "remembered")
		case "codex":
			try("another directory", how{args: []string{"-C", project}, dir: l.Home, unknownProcess: true})
		case "pi":
			replaceIn(t, filepath.Join(moved, "settings.json"), "{", `{"sessionDir": "~/by setting",`)
			try("a setting", how{})
			l.Setenv("PI_CODING_AGENT_SESSION_DIR", "by-variable")
			try("a variable", how{})
			try("a flag", how{args: []string{"--session-dir", "by-flag"}})
		}
	})
}
