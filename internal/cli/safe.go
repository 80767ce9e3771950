package cli

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/term"
)

// logCommand is what GitHub Actions, Azure Pipelines and TeamCity obey anywhere in a line of a log.
var logCommand = regexp.MustCompile(`##(\w*\[)`)

// printable makes one line of an agent's words that cannot act on the user's terminal.
func printable(text string) string {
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

// note tells the user something on stderr.
func note(format string, args ...any) {
	fmt.Fprint(os.Stderr, marked("*", fmt.Sprintf(format, args...)))
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// printResult writes text to stdout: exactly, unless that is a terminal.
func printResult(text string) error {
	if isTerminal(os.Stdout) && text != "" {
		text = strings.TrimSuffix(visible(text), "\n") + "\n"
	}
	_, err := io.WriteString(os.Stdout, text)
	return err
}
