package claude

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

var protocolFlags = strings.Fields(`-p --input-format stream-json --output-format stream-json --verbose
	--include-partial-messages --replay-user-messages --permission-prompt-tool stdio`)

// conflicts lists the flags that are refused, by reason.
var conflicts = agent.RefusedFlags{
	"agentapi sets up the protocol itself": strings.Fields(`-p --print --input-format --output-format --sdk-url`),
	"agentapi chooses the conversation, and resumes earlier ones through its API": strings.Fields(`-r --resume
		-c --continue --session-id --fork-session --from-pr --teleport --resume-session-at --resume-drops-turn`),
	"approvals must come to agentapi": strings.Fields(`--permission-prompt-tool --permission-prompts`),
	"the session must run here, under agentapi": strings.Fields(`--bg --background --cloud --remote --environment
		--desktop --remote-control --rc --tmux`),
}

// As in Claude Code's own parser, one of valueFlags takes the next word even if that looks like a
// flag. Those and optionalFlags also take the rest of a group of short flags.
var (
	valueFlags = strings.Fields(`-n --name --add-dir --advisor --agent --agents --allowedTools --allowed-tools
		--append-subagent-system-prompt --append-subagent-system-prompt-file --append-system-prompt
		--append-system-prompt-file --autocompact --betas --channels --debug-file --disallowedTools
		--disallowed-tools --effort --fallback-model --file --json-schema --managed-settings --max-budget-usd
		--max-thinking-tokens --max-turns --mcp-config --model --permission-mode --plan-mode-instructions
		--plugin-dir --plugin-url --remote-control-session-name-prefix --setting-sources --settings
		--system-prompt --system-prompt-file --system-prompt-snapshot --task-budget --thinking
		--thinking-display --tools`)
	optionalFlags = []string{"-d", "-w"}
)

var executable = agent.Program{Command: "claude", Names: regexp.MustCompile(`^claude(-code)?(\.exe)?(@.*)?$`), ValueFlags: valueFlags}

// command is a checked command line.
type command struct {
	argv []string
	// program is the start of argv up to Claude Code's name, or nil if a script hides that.
	program []string
	// flags holds Claude Code's flags, each with its last value.
	flags map[string]string
}

func parseCommand(argv []string) (command, error) {
	if len(argv) == 0 {
		return command{}, errors.New("name the command that runs Claude Code, such as claude")
	}
	c := command{argv: slices.Clone(argv), program: executable.In(argv), flags: map[string]string{}}
	args := argv[max(1, len(c.program)):]
	// Claude Code ignores a prompt argument in this mode. Behind a wrapper the word may be anything.
	if len(c.program) == 1 && len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		return command{}, fmt.Errorf("remove %q from the claude command: send a prompt as a message or with --initial-prompt", args[0])
	}
	for i := 0; i < len(args); i++ {
		if args[i] == "--" && c.program != nil {
			return command{}, errors.New("remove -- from the claude command: it would hide the flags that agentapi adds")
		}
		names, value, attached := splitFlags(args[i])
		for n, name := range names {
			if reason := conflicts.Reason(name); reason != "" {
				return command{}, fmt.Errorf("remove %s from the claude command: %s", name, reason)
			}
			if c.flags[name] = ""; n < len(names)-1 {
				continue
			}
			if !attached && slices.Contains(valueFlags, name) {
				if i++; i == len(args) {
					return command{}, fmt.Errorf("give %s a value in the claude command", name)
				}
				value = args[i]
			}
			c.flags[name] = value
		}
	}
	return c, nil
}

// splitFlags returns the flags in a word, and the value attached to the last of them.
func splitFlags(word string) (names []string, value string, attached bool) {
	if strings.HasPrefix(word, "--") {
		name, value, attached := strings.Cut(word, "=")
		return []string{name}, value, attached
	}
	if !strings.HasPrefix(word, "-") {
		return nil, "", false
	}
	for i := 1; i < len(word); i++ {
		name := "-" + word[i:i+1]
		names = append(names, name)
		if slices.Contains(valueFlags, name) || slices.Contains(optionalFlags, name) {
			return names, word[i+1:], i+1 < len(word)
		}
	}
	return names, "", false
}

func (c command) has(flag string) bool {
	_, ok := c.flags[flag]
	return ok
}

// launch returns the whole command line. Ours come last, since the last of two flags wins.
func (c command) launch(sessionID string, launch agent.Launch) []string {
	argv := slices.Concat(c.argv, protocolFlags)
	add := func(flag, value string) {
		if value != "" {
			argv = append(argv, flag, value)
		}
	}
	add("--resume", launch.Resume)
	if sessionID != launch.Resume {
		add("--session-id", sessionID)
	}
	if launch.Fork != nil {
		argv = append(argv, "--fork-session")
		add("--resume-session-at", launch.Fork.After)
	}
	for _, name := range launch.Options.DeniedTools {
		argv = append(argv, "--disallowedTools="+name) // these add up, also with the user's
	}
	if !c.has("--thinking-display") {
		add("--thinking-display", "summarized") // the default leaves thinking blocks empty
	}
	add("--permission-mode", modeNames[launch.Settings.Mode])
	add("--model", launch.Settings.Model)
	add("--effort", launch.Settings.Effort)
	return argv
}

func (c command) loginCommand() string { return executable.Shown(c.program) + " auth login" }
