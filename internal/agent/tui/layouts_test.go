package tui

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

// These screens are written after the layouts of the agents that the lab cannot run.

const (
	otters = "Where do otters sleep?"
	asleep = "On the water.\n\nThey hold:\n1. paws\n2. kelp"
)

func edge(left, right string) string { return left + strings.Repeat("─", 54) + right }

func inside(left, text string) string {
	return left + text + strings.Repeat(" ", 53-len([]rune(text))) + "│"
}

func indented(first, rest, text string) string {
	return first + strings.ReplaceAll(text, "\n", "\n"+rest)
}

func TestAgentsAtAPrompt(t *testing.T) {
	for _, c := range []struct {
		profile                 *Profile
		banner, prompt, busy    string
		asks, answer, afterward string
		before, after           string
	}{
		{
			profile: Aider, banner: "Aider v9\nGit repo: none\n" + edge("", "") + "\n", prompt: "ask> ", busy: "\n░█   Waiting for a model",
			asks: "Add otter.txt to the chat? (Y)es/(N)o/(D)on't ask again [Yes]: ", answer: "y\r", afterward: "y\n",
			after: "\n\nTokens: 1.2k sent, 9 received. Cost: $0.01 message.\n" + edge("", "") + "\n",
		},
		{profile: Goose, banner: "opening a session\n\n", prompt: "( O)> \x1b[2ma hint\x1b[m\x1b[6D", busy: "◐  Waddling", after: "\n"},
		{
			profile: AmazonQ, banner: "Hello from Q\n\n", prompt: "> ", busy: "\n⠙ Thinking...",
			asks:   "🛠️  Using tool: fs_read\n ⋮\n ● Reading otter.txt\n\nAllow this action? Pick t to trust it. [y/n/t]:\n\n> ",
			answer: "y\r", afterward: "y\n\nzzz\n\n ⋮\n ● Completed in 0.1s\n\n", before: "> ", after: "\n\n",
		},
	} {
		t.Run(c.profile.command, func(t *testing.T) {
			b := newBench(t, c.profile)
			b.print(c.banner)
			b.pass(time.Second)
			agenttest.Equal(t, "ready at the banner", b.ready, false)
			b.print(pasteOn + c.prompt)
			b.pass(promptly)
			agenttest.Equal(t, "ready at the prompt", b.ready, true)
			for range 2 {
				b.send(otters)
				b.wantKeys(pasteStart + otters + pasteEnd)
				b.print("\x1b[K" + otters)
				b.wantKeys(enter)
				b.print("\x1b[?2004l\n" + c.busy)
				b.goesOn()
				if b.print("\r\x1b[K"); c.asks != "" {
					b.print(pasteOn + c.asks)
					request := b.request()
					agenttest.Equal(t, "kind", request.Kind, agent.RequestApproval)
					optionOf(t, request, agent.OptionAllowAlways)
					optionOf(t, request, agent.OptionDeny)
					b.goesOn()
					agenttest.Must(t, <-b.respond(request, agent.OptionAllow))
					b.wantKeys(c.answer)
					b.print("\x1b[?2004l" + c.afterward)
				}
				b.print(c.before)
				b.goesOn()
				b.print(asleep + c.after)
				b.goesOn()
				b.print(pasteOn + c.prompt)
				agenttest.Completed(t, b.ends(promptly), asleep)
			}
			b.print("\x1b[K\nName of a file: ")
			b.send(otters)
			b.goesOn()
			b.wantKeys("")
			agenttest.Equal(t, "ready away from the prompt", b.ready, false)
		})
	}
}

type boxLayout struct {
	profile           *Profile
	banner            string
	box               func(draft string, busy bool) []string
	echo, tool, reply []string
}

var cursorLayout = boxLayout{
	profile: Cursor, banner: "  Cursor Agent\n  ~/otters · main\n",
	box: func(draft string, busy bool) []string {
		status, hint := "", ""
		if draft == "" {
			draft = "Add a follow-up"
		}
		if busy {
			status, hint = "  ⬢ Pondering.    9 tokens", "     ctrl+c to stop"
		}
		return []string{status, edge(" ┌", "┐"), inside(" │ ", "→ "+draft+hint), edge(" └", "┘"), "", "  Some Model", "  / for commands"}
	},
	echo:  []string{edge(" ┌", "┐"), inside(" │ ", otters), edge(" └", "┘"), ""},
	tool:  []string{edge(" ┌", "┐"), inside(" │ ", "$ cat otter.txt 3ms"), inside(" │ ", ""), inside(" │ ", "zzz"), edge(" └", "┘"), ""},
	reply: []string{indented("  ", "  ", asleep), ""},
}

var boxLayouts = []boxLayout{cursorLayout, {
	profile: Amp, banner: strings.Repeat(" ", 30) + "..::..    Hello from Amp\n",
	box: func(draft string, busy bool) []string {
		footer := ""
		if busy {
			footer = " ≈ Running...   Esc to cancel"
		}
		return []string{edge("╭", "╮"), inside("│ ", draft), inside("│ ", ""), edge("╰", "╯"), footer}
	},
	echo:  []string{"  ┃ " + otters, ""},
	tool:  []string{"  ✓ Thinking ▶", "", "  ✓ Read otter.txt", ""},
	reply: []string{indented("  ", "  ", asleep), "", ""},
}, {
	profile: Auggie, banner: "  First steps\n  1. Ask something\n  2. Wait\n",
	box: func(draft string, busy bool) []string {
		status := ""
		if draft == "" {
			draft = "Try 'otters?' or type / for commands"
		}
		if busy {
			status = " ⠞ Sending request... (1s • esc to interrupt)"
		}
		return []string{status, "", edge("╭", "╮"), inside("│ ", "› "+draft), edge("╰", "╯"), " ↑↓ for history • Esc/Ctrl+C to interrupt"}
	},
	echo:  []string{" › " + otters, ""},
	tool:  []string{" » otter.txt - read file", "   ⎿ Read 2 lines", "     zzz", "", "     zz", ""},
	reply: []string{indented(" » ", "   ", asleep), ""},
}}

// submit gives the agent the question, and returns the conversation.
func (l boxLayout) submit(b *bench, rows []string) []string {
	b.t.Helper()
	b.send(otters)
	b.wantKeys(pasteStart + otters + pasteEnd)
	b.draw(slices.Concat(rows, l.box(otters, false))...)
	b.wantKeys(enter)
	rows = slices.Concat(rows, l.echo)
	b.draw(slices.Concat(rows, l.box("", true))...)
	return rows
}

func (l boxLayout) start(t *testing.T, p *Profile) (*bench, []string) {
	b, rows := newBench(t, p), []string{l.banner}
	b.draw(rows...)
	b.pass(time.Second)
	agenttest.Equal(t, "ready at the banner", b.ready, false)
	b.draw(slices.Concat(rows, l.box("", false))...)
	b.pass(promptly)
	agenttest.Equal(t, "ready at the box", b.ready, true)
	return b, rows
}

func TestAgentsWithABox(t *testing.T) {
	for _, l := range boxLayouts {
		t.Run(l.profile.command, func(t *testing.T) {
			b, rows := l.start(t, l.profile)
			for range 2 {
				rows = l.submit(b, rows)
				b.goesOn()
				rows = slices.Concat(rows, l.tool, l.reply)
				b.draw(slices.Concat(rows, l.box("", true))...)
				b.goesOn()
				b.draw(slices.Concat(rows, l.box("", false))...)
				agenttest.Completed(t, b.ends(promptly), asleep)
			}
			b.wantKeys("")
		})
	}
}

func TestCursorApproval(t *testing.T) {
	b, rows := cursorLayout.start(t, Cursor)
	rows = cursorLayout.submit(b, rows)
	ask := func(selected int) {
		dialog := []string{edge(" ┌", "┐"), inside(" │ ", "Run this command?"), inside(" │ ", "Not in allowlist: cat")}
		for i, label := range []string{"Run (y) (enter)", "Add Shell(cat) to allowlist? (tab)", "Skip (n)"} {
			dialog = append(dialog, inside(" │ ", map[bool]string{true: " → ", false: "   "}[i == selected]+label))
		}
		b.draw(slices.Concat(rows, cursorLayout.tool[:5], dialog, []string{edge(" └", "┘")})...)
	}
	ask(0)
	request := b.request()
	agenttest.Equal(t, "title", request.Title, "Run this command?")
	agenttest.Equal(t, "options", []string{optionOf(t, request, agent.OptionAllow), optionOf(t, request, agent.OptionAllowAlways)}, []string{"1", "2"})
	result := b.respond(request, agent.OptionDeny)
	b.wantKeys(esc + "[B")
	ask(1)
	b.wantKeys(esc + "[B")
	ask(2)
	b.wantKeys(enter)
	agenttest.Must(t, <-result)
}
