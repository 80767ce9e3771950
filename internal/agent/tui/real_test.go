package tui

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/agent/claude"
	"github.com/agentapi/agentapi/internal/agent/codex"
	"github.com/agentapi/agentapi/internal/agent/pi"
	"github.com/agentapi/agentapi/internal/lab"
)

type realAgent struct {
	profile *Profile
	journal agent.OpenJournal
	// inline says that it leaves its conversation in the scrollback.
	inline bool
	// bypass starts it in that mode, and not in the one that asks.
	bypass bool
}

var realAgents = []realAgent{
	{profile: OpenCode},
	{profile: Gemini, inline: true},
	{profile: Copilot},
	{profile: Kimi, inline: true},
	{profile: Claude, journal: claude.Journal},
	{profile: Codex, journal: codex.Journal},
	{profile: Pi, journal: pi.Journal},
}

// session is a real agent in its lab.
type session struct {
	*run
	realAgent
	lab   *lab.Lab
	holds int
}

func eachAgent(t *testing.T, test func(t *testing.T, a realAgent)) {
	for _, a := range realAgents {
		t.Run(a.profile.command, func(t *testing.T) {
			t.Parallel()
			test(t, a)
		})
	}
}

func (a realAgent) start(t *testing.T, l *lab.Lab, size agent.TerminalConfig, resume string) *session {
	t.Helper()
	l.Setenv("OPENCODE_PERMISSION", `{"bash": "ask"}`)
	launch := agent.Launch{Dir: l.Dir, Env: l.Env, Resume: resume}
	if a.bypass {
		launch.Settings.Mode = agent.ModeBypass
	} else if _, ok := a.profile.modes[agent.ModeAsk]; ok {
		launch.Settings.Mode = agent.ModeAsk
		launch.Env = append(slices.Clone(l.Env), "COPILOT_ALLOW_ALL=true") // the mode must win
	}
	config := agent.Config{Argv: []string{l.Bin(a.profile.command)}, Terminal: size}
	if size.NoJournal {
		a.journal = nil
	}
	return &session{run: startRun(t, a.profile, a.journal, config, launch), realAgent: a, lab: l}
}

// play runs scenes one after another on the same process, up to the first that fails.
func (s *session) play(scenes ...func(*session)) {
	s.awaitReady()
	for _, scene := range scenes {
		if scene(s); s.t.Failed() {
			return
		}
	}
}

func TestRealAgents(t *testing.T) {
	eachAgent(t, func(t *testing.T, a realAgent) {
		a.start(t, lab.New(t), agent.TerminalConfig{}, "").play(
			replies, pause, wrapped, approvals, commandWithAGap, interrupts, drafts, messagesStayText, byKeys, longMessage, providerError, slashCommands)
	})
}

// Here the screen is the only source.
func TestRealAgentsInANarrowTerminal(t *testing.T) {
	eachAgent(t, func(t *testing.T, a realAgent) {
		size := agent.TerminalConfig{Columns: 67, Rows: 1190, NoJournal: true}
		a.start(t, lab.New(t), size, "").play(replies, pause, wrapped, toolsAndCode, approvals, providerError)
	})
}

func TestRealAgentsInAShortTerminal(t *testing.T) {
	eachAgent(t, func(t *testing.T, a realAgent) {
		if a.journal != nil {
			a.start(t, lab.New(t), agent.TerminalConfig{Columns: 80, Rows: 30}, "").play(longReply, repeats)
		}
		scenes := []func(*session){longReply, repeats}
		// The bypass mode shares this start. Claude Code refuses it to root, and Pi never asks.
		if a.bypass = a.profile != Claude && a.profile != Pi; a.bypass {
			scenes = append(scenes, unasked)
		}
		a.start(t, lab.New(t), agent.TerminalConfig{Columns: 80, Rows: 30, NoJournal: true}, "").play(scenes...)
	})
}

// Behind a shell, an agent has no name to go by.
func TestRealAgentsAsUnknownPrograms(t *testing.T) {
	eachAgent(t, func(t *testing.T, a realAgent) {
		l := lab.New(t)
		config := agent.Config{Argv: []string{"sh", "-c", l.Bin(a.profile.command)}, Terminal: agent.TerminalConfig{Rows: 100}}
		s := &session{run: startRun(t, Custom, nil, config, agent.Launch{Dir: l.Dir, Env: l.Env}), lab: l}
		// A start that is silent for too long, or after a line of notice, cannot be told from cat.
		lab.Eventually(t, "the first screen", func() bool { return strings.Count(s.screen(), "\n") >= 3 })
		s.play(func(s *session) {
			s.says("The answer is 42.")
			s.wantWords(s.ask("[[words 2 2500]]"), "w0 w1")
		})
	})
}

func TestCodexThatDoesNotAskStaysConfined(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	path := filepath.Join(l.Home, ".codex", "config.toml")
	settings, err := os.ReadFile(path)
	agenttest.Must(t, err)
	settings = regexp.MustCompile(`(?m)^sandbox_mode.*$`).ReplaceAll(settings, nil)
	agenttest.Must(t, os.WriteFile(path, append([]byte("sandbox_mode = \"danger-full-access\"\n"), settings...), 0o600))
	launch := agent.Launch{Dir: l.Dir, Env: l.Env, Settings: agent.Settings{Mode: agent.ModeDontAsk}}
	s := &session{run: startRun(t, Codex, nil, agent.Config{Argv: []string{l.Bin("codex")}}, launch), lab: l}
	s.awaitReady()
	agenttest.Completed(t, s.ask("[[run touch wrote]][[say after]]"), "after")
	agenttest.Equal(t, "wrote", s.exists("wrote"), false)
}

func TestResume(t *testing.T) {
	for _, a := range realAgents {
		if a.journal == nil {
			continue
		}
		t.Run(a.profile.command, func(t *testing.T) {
			t.Parallel()
			l := lab.New(t)
			first := a.start(t, l, agent.TerminalConfig{}, "")
			first.says("pelican")
			id := agenttest.Await(first.Recorder, func(e agent.Identified) bool { return e.Resumable }).ID
			first.Close(agenttest.Patience)
			second := a.start(t, l, agent.TerminalConfig{}, id)
			agenttest.Completed(t, second.ask("[[recall pelican]]"), "remembered")
		})
	}
}

func TestDialogBeforeTheFirstPrompt(t *testing.T) {
	for _, c := range []struct {
		profile       *Profile
		file, without string
		title, pick   string
	}{
		{Kimi, ".kimi-code/workspace-trust", "", "Trust this folder?", "Trust this folder"},
		{Codex, ".codex/config.toml", `"gpt-5.5" = "gpt-6-sol"`, "Meet GPT", "Use existing model"},
	} {
		t.Run(c.profile.command, func(t *testing.T) {
			t.Parallel()
			l := lab.New(t)
			path := filepath.Join(l.Home, c.file)
			if data, err := os.ReadFile(path); err == nil {
				agenttest.Must(t, os.WriteFile(path, []byte(strings.Replace(string(data), c.without, "", 1)), 0o600))
			} else {
				agenttest.Must(t, os.RemoveAll(path))
			}
			s := realAgent{profile: c.profile}.start(t, l, agent.TerminalConfig{}, "")
			s.send("[[say first]]")
			request := s.awaitOptions()
			agenttest.Contains(t, "title", request.Title, c.title)
			agenttest.Equal(t, "options", len(request.Options), 2)
			agenttest.Equal(t, "ready", s.ready.Load(), false)
			for _, option := range request.Options {
				if option.Label == c.pick {
					agenttest.Must(t, s.Respond(t.Context(), request.ID, agent.Answer{OptionID: option.ID}))
				}
			}
			agenttest.Completed(t, s.AwaitTurnEnd(), "first")
			agenttest.Equal(t, "the model was switched", s.sent(`"model":"gpt-6-sol"`), false)
		})
	}
}
