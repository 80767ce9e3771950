// Package tui drives an agent through its terminal UI: it types prompts, and reads state, dialogs
// and replies from the screen and from the agent's log. See docs/agents/terminal.md.
package tui

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// A Profile is all that is particular to one agent's terminal UI.
type Profile struct {
	name, command string
	login         string // the shell command that logs in
	approvals     bool
	// modes gives the flags for each permission mode, and modeFlags are all that set one.
	modes     map[agent.Mode]string
	modeFlags string
	// modeEnv names the variables that would override a mode.
	modeEnv string

	// An agent takes input in one of these boxes, or at a prompt that ends its output.
	boxes  []box
	prompt pattern
	// learns is for an unknown program, whose prompt is what it shows when it waits.
	learns bool

	// reports says that the agent sends OSC 7501 once it has started.
	reports bool
	// status matches the rows just above the box that are not conversation. busy is looked for in
	// those, in the box's edges and under it; at a prompt, in the cursor's line.
	status, busy, busyTitle pattern
	// queued heads the prompts that the agent has yet to start on, a little above the box.
	queued pattern
	// header is how many rows at the top of a full screen are not conversation.
	header int
	// dialogTop is a row above a dialog, and dialogEdge its first row if that is not any rule or box.
	// Neither may match text that the dialog quotes.
	dialogTop, dialogEdge pattern
	// dialogHeading starts a dialog that has no edge, and toolRow may be above one. Quoted text can
	// look like both.
	dialogHeading, toolRow pattern
	// buttons matches a dialog's options where they share one row.
	buttons pattern

	// marks sort the rows of the conversation. The first that matches counts.
	marks []mark
	// plain says that a reply has no mark: it is whatever follows the echo.
	plain bool
	// result matches a row that makes the one above it the heading of a tool call.
	result pattern
	// gutter is cut from the end of each row, and margin is how many columns text leaves free there.
	gutter pattern
	margin int
	// breaksAfter holds the characters at which the agent wraps a long word.
	breaksAfter string
	// overlaps says that its output needs an overlapMender.
	overlaps bool
	// lags says that the end of a reply may be drawn after the busy mark has gone.
	lags bool

	// interrupt is pressed key by key. Where it is empty, a box gets Esc and a prompt Ctrl-C.
	interrupt []string
	// afterInterrupt is a command that ends what an interrupt leaves running.
	afterInterrupt string
	// pasteDelay is how long after a paste the agent takes Enter for part of it.
	pasteDelay time.Duration
	// escape goes before a leading "!", which would run a shell command with no approval.
	escape string
}

// box describes an input box.
type box struct {
	// top is at most reach rows above the first row of input, or right above it if reach is 0.
	top   pattern
	reach int
	// first and more match the rows of input, whose text is their group.
	first, more pattern
	// bottom closes the box. Without one, it ends with the rows of input.
	bottom pattern
	// labels is how many of the last rows inside are not input.
	labels int
	// placeholder is shown by an empty box, as is any dim text.
	placeholder pattern
	// shell matches the first row, or the last label, while the box takes shell commands.
	shell pattern
	// holdsCursor tells the box from look-alikes; showsCursor also wants the cursor visible.
	holdsCursor, showsCursor bool
	// crops says that what is right of the box's end is a side panel.
	crops bool
}

// A mark is how a block of the conversation starts. The block's text begins at the pattern's group,
// and goes on in the rows that are indented as far.
type mark struct {
	role    role
	pattern pattern
	// style, if set, must hold too.
	style func(looks) bool
	// quotes wants the text to be the start of the prompt.
	quotes bool
}

type role uint8

const (
	chrome    role = iota // thinking, tools, footers and the like
	echo                  // the prompt, shown again
	speech                // the reply
	inset                 // a row of a reply, with something of the agent's own in front
	aside                 // one row of chrome, after which the block goes on
	failure               // an error that ends the turn
	cancelled             // word that the turn was stopped
)

// pattern is a regular expression that is compiled when first used, so that the profiles cost
// nothing at start-up. The empty pattern matches nothing.
type pattern string

func (p pattern) matches(text string) bool { return p != "" && p.compiled().MatchString(text) }

// group gives the text of the first group and where it starts. With no group, that is all the text.
func (p pattern) group(text string) (group string, at int, ok bool) {
	if p == "" {
		return "", 0, false
	}
	switch found := p.compiled().FindStringSubmatchIndex(text); {
	case found == nil:
		return "", 0, false
	case len(found) < 4:
		return text, 0, true
	case found[2] < 0:
		return "", len(text), true
	default:
		return text[found[2]:found[3]], found[2], true
	}
}

var compiled sync.Map

func (p pattern) compiled() *regexp.Regexp {
	re, ok := compiled.Load(p)
	if !ok {
		re, _ = compiled.LoadOrStore(p, regexp.MustCompile(string(p)))
	}
	return re.(*regexp.Regexp)
}

func hasWord(list, word string) bool { return slices.Contains(strings.Fields(list), word) }
