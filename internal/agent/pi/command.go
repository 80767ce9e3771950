package pi

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// conflicts lists the flags that are refused, by reason.
var conflicts = agent.RefusedFlags{
	"agentapi sets up the protocol itself": strings.Fields(`--mode --print -p`),
	"agentapi chooses the conversation, and resumes earlier ones through its API": strings.Fields(`--session
		--session-id --continue -c --resume -r --fork --no-session`),
	"pi would exit at once": strings.Fields(`--export --list-models --help -h --version -v`),
}

// Pi's own flags. Any other long flag is an extension's, and takes the next word unless that starts
// with - or @.
var (
	terminalFlags = []string{"--tui-mode", "--use-theme"}
	valueFlags    = append(strings.Fields(`--provider --model --api-key --system-prompt --append-system-prompt
		--name -n --session-dir --agent-dir --models --tools -t --exclude-tools -xt --thinking --extension -e
		--skill --prompt-template --theme`), terminalFlags...)
	switchFlags = strings.Fields(`--no-tools --no-builtin-tools --no-extensions --no-mcp --no-skills
		--no-prompt-templates --no-themes --no-context-files --verbose --approve --no-approve --offline`)
	subcommands = strings.Fields(`install remove uninstall update list config auth mcp`)
)

var executable = agent.Program{Command: "pi", Names: regexp.MustCompile(`^pi(-coding-agent)?(@.*)?$`), ValueFlags: valueFlags}

// command is a checked command line.
type command struct {
	argv []string
	// program is the start of argv up to Pi's name, or nil if a script hides that.
	program  []string
	agentDir string
}

func parseCommand(argv []string) (command, error) {
	if len(argv) == 0 {
		return command{}, errors.New("name the command that runs Pi, such as pi")
	}
	c := command{program: executable.In(argv)}
	start := max(1, len(c.program))
	c.argv = slices.Clone(argv[:start])
	for rest := argv[start:]; len(rest) > 0; {
		taken, err := c.take(rest)
		if err != nil {
			return command{}, err
		}
		rest = rest[taken:]
	}
	return c, nil
}

// take reads one argument with its value, and says how many words that was.
func (c *command) take(words []string) (int, error) {
	word := words[0]
	long := strings.HasPrefix(word, "--") && word != "--"
	name, value, attached := word, "", false
	if long {
		name, value, attached = strings.Cut(word, "=")
	} else if c.program == nil {
		// It may be the wrapper's, as the -c of a shell is.
		c.argv = append(c.argv, word)
		return 1, nil
	}
	if err := refusal(name); err != nil {
		return 0, err
	}
	hasNext := !attached && len(words) > 1
	switch {
	case !slices.Contains(valueFlags, name):
		taken := 1
		if long && hasNext && !slices.Contains(switchFlags, name) && strings.IndexAny(words[1], "-@") != 0 {
			taken = 2
		}
		c.argv = append(c.argv, words[:taken]...)
		return taken, nil
	case attached:
		return 1, c.set(name, value)
	case hasNext:
		return 2, c.set(name, words[1])
	}
	return 0, fmt.Errorf("give %s a value in the pi command", name)
}

// set adds a flag as two words, the only form in which Pi reads its own.
func (c *command) set(name, value string) error {
	switch {
	case slices.Contains(terminalFlags, name):
		return nil
	case name == "--thinking" && !slices.Contains(thinkingLevels, value):
		// Pi would go on with another level.
		return fmt.Errorf("give --thinking one of %s in the pi command, not %q", strings.Join(thinkingLevels, ", "), value)
	case name == "--agent-dir":
		c.agentDir = value
	}
	c.argv = append(c.argv, name, value)
	return nil
}

// refusal says why an argument cannot be given to Pi.
func refusal(word string) error {
	switch reason := conflicts.Reason(word); {
	case reason != "":
		return fmt.Errorf("remove %s from the pi command: %s", word, reason)
	case word == "--":
		return errors.New("remove -- from the pi command: it would hide the flags that agentapi adds")
	case strings.HasPrefix(word, "-"):
		return nil
	case strings.HasPrefix(word, "@"):
		return fmt.Errorf("remove %q from the pi command: attach files to a message instead", word)
	case slices.Contains(subcommands, word):
		return fmt.Errorf("remove %s from the pi command: run that subcommand outside agentapi", word)
	}
	return fmt.Errorf("remove %q from the pi command: send a prompt as a message or with --initial-prompt", word)
}

// loginCommand logs in to a provider. With none it opens Pi, whose /login lists them.
func (c command) loginCommand(provider string) string {
	words := []string{executable.Shown(c.program)}
	if c.agentDir != "" {
		words = append(words, "--agent-dir", agent.Quote(c.agentDir))
	}
	if provider != "" {
		words = append(words, "auth", "login", agent.Quote(provider))
	}
	return strings.Join(words, " ")
}
