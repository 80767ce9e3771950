package agent

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// What drivers share in reading their agents' command lines.

var (
	plainWord = regexp.MustCompile(`^[\w@+./-]+$`)
	// runnerWord is the name or a subcommand of a package runner, or a flag with no value in it.
	runnerWord = regexp.MustCompile(`^((.*/)?(npx|npm|pnpx|pnpm|yarn|bunx|bun|node)|exec|dlx|x|-[a-z]|--[a-z-]*)$`)
)

// A Program finds an agent in a command line, which may begin with a wrapper.
type Program struct {
	// Command is the name of the agent's executable.
	Command string
	// Names matches that, its package's name and any other that it goes by, with no directory.
	Names *regexp.Regexp
	// ValueFlags are the agent's flags that take the next word.
	ValueFlags []string
}

func (p Program) names(word string) bool {
	return !strings.Contains(word, "=") && p.Names.MatchString(filepath.Base(word))
}

// In returns the start of argv up to the agent's name, or nil if a script hides that. So the -p of
// `npx -p PACKAGE claude` is not taken for the agent's.
func (p Program) In(argv []string) []string {
	for i := 0; i < len(argv); i++ {
		if slices.Contains(p.ValueFlags, argv[i]) {
			i++
		} else if p.names(argv[i]) && (i == 0 || i+1 == len(argv) || !p.names(argv[i+1])) {
			return slices.Clone(argv[:i+1])
		}
	}
	return nil
}

// Shown words what In returned as a shell command that clients may see. Any wrapper but a package
// runner is left out, since its arguments could be secrets.
func (p Program) Shown(words []string) string {
	unknown := func(word string) bool { return !p.names(word) && !runnerWord.MatchString(word) }
	if len(words) == 0 || !Plain(words...) || slices.ContainsFunc(words, unknown) {
		return p.Command
	}
	return strings.Join(words, " ")
}

// Plain reports whether a shell takes each of the words as it is.
func Plain(words ...string) bool {
	return !slices.ContainsFunc(words, func(word string) bool { return !plainWord.MatchString(word) })
}

// Quote makes text one word for a shell.
func Quote(text string) string {
	if Plain(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// RefusedFlags lists flags by the reason why an agent's command may not have them.
type RefusedFlags map[string][]string

// Reason is empty for a flag that is not refused.
func (r RefusedFlags) Reason(flag string) string {
	for reason, flags := range r {
		if slices.Contains(flags, flag) {
			return reason
		}
	}
	return ""
}
