package agent

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// ownCommand matches /clear, but not /usr/bin.
var ownCommand = regexp.MustCompile(`^/[^\s/]*(\s|$)`)

// HasCommand says whether an agent may take a message for one of its own commands. One in a
// terminal may take each line for an input of its own.
func HasCommand(text string, terminal bool) bool {
	inputs := []string{text}
	if terminal {
		inputs = strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	}
	return slices.ContainsFunc(inputs, func(input string) bool {
		input = strings.TrimLeftFunc(input, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
		return ownCommand.MatchString(input) || terminal && strings.HasPrefix(input, "!")
	})
}
