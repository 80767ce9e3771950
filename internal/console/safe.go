package console

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/agentapi/agentapi/internal/agent"
)

// logCommand is what GitHub Actions, Azure Pipelines and TeamCity obey anywhere in a line of a log.
var logCommand = regexp.MustCompile(`##(\w*\[)`)

// Printable makes one line of an agent's words that cannot act on the user's terminal.
func Printable(text string) string {
	return logSafe(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " "))
}

// visible spells out the characters that a terminal would obey, in a way that leaves JSON valid.
func visible(text string) string {
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

func logSafe(text string) string { return logCommand.ReplaceAllString(visible(text), "# #$1") }

// marked starts each line of an agent's text with a mark, so that none passes for a line of ours
// or for a CI's ::command. Spaces would not do, since GitHub's runner skips them.
func marked(mark, text string) string {
	var out strings.Builder
	for line := range strings.Lines(logSafe(text)) {
		out.WriteString(strings.TrimRight(mark+" "+line, " \n") + "\n")
	}
	return out.String()
}

// Brief is the start of a text, made Printable.
func Brief(text string) string { return Printable(agent.Excerpt(text, 200)) }
