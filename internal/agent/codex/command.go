package codex

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

const (
	subcommand = "app-server"
	bypassFlag = "--dangerously-bypass-approvals-and-sandbox"
)

var (
	longNames = map[string]string{
		"-c": "--config", "-m": "--model", "-s": "--sandbox", "-a": "--ask-for-approval", "-C": "--cd",
		"-p": "--profile", "-i": "--image", "-h": "--help", "-V": "--version", "--yolo": bypassFlag,
	}
	valueFlags = strings.Fields(`--config --enable --disable --code-mode-host --model --sandbox --ask-for-approval --cd`)
	switches   = strings.Fields(`--strict-config --analytics-default-enabled --no-alt-screen --no-daemon --stdio ` + bypassFlag)
	// policyKeys are the roots of the config keys that a permission mode overrules.
	policyKeys = strings.Fields(`approval_policy approvals_reviewer sandbox_mode default_permissions`)

	executable = agent.Program{
		Command: "codex", Names: regexp.MustCompile(`^codex(-\w+-(unknown|apple)-[\w-]+|\.js|@.*)?$`),
		ValueFlags: slices.Concat(valueFlags, strings.Fields(`-c -m -s -a -C`)),
	}
)

// refused lists flags that app-server lacks, by what to do instead.
var refused = agent.RefusedFlags{
	"set the profile's keys with -c KEY=VALUE":                  {"--profile"},
	"attach images to a message":                                {"--image"},
	"use -c model_provider=ollama, or lmstudio":                 {"--oss", "--local-provider"},
	"use -c web_search=live":                                    {"--search"},
	`use -c 'sandbox_workspace_write.writable_roots=["/path"]'`: {"--add-dir"},
	"use agentapi's own --permission-mode auto":                 {"--approve-for-me"},
	"trust the hooks once, in Codex's terminal UI":              {"--dangerously-bypass-hook-trust"},
	"start agentapi in a worktree":                              {"--worktree"},
	"the session must run here, under agentapi":                 {"--remote", "--remote-auth-token-env", "--cloud", "--env", "--listen"},
	"run it without agentapi":                                   {"--help", "--version"},
}

// command is a checked command line.
type command struct {
	// program runs Codex: its name, or a wrapper and that one's arguments.
	program     []string
	serverFlags []string

	model, sandbox, approval, dir string
	// policyFlag is a flag that sets the permissions, if there is one.
	policyFlag string
}

func parseCommand(argv []string) (command, error) {
	if len(argv) == 0 {
		return command{}, errors.New("name the command that runs Codex, such as codex")
	}
	end := programEnd(argv)
	c := command{program: slices.Clone(argv[:end])}
	for i := end; i < len(argv); i++ {
		if argv[i] == subcommand {
			continue
		}
		flag, value, attached := splitFlag(argv[i])
		name := cmp.Or(longNames[flag], flag)
		switch {
		case slices.Contains(switches, name):
			if attached {
				return command{}, fmt.Errorf("give %s no value in the codex command", flag)
			}
		case slices.Contains(valueFlags, name):
			if !attached && i+1 < len(argv) && !strings.HasPrefix(argv[i+1], "-") {
				i++
				value = argv[i]
			}
			if value == "" {
				return command{}, fmt.Errorf("give %s a value in the codex command", flag)
			}
		case flag == "":
			return command{}, fmt.Errorf("remove %q from the codex command: agentapi runs `codex app-server`, "+
				"and takes a prompt as a message or with --initial-prompt", argv[i])
		default:
			return command{}, fmt.Errorf("remove %s from the codex command: %s", flag, cmp.Or(refused.Reason(name), "agentapi does not know that flag"))
		}
		if err := c.take(name, value); err != nil {
			return command{}, fmt.Errorf("%s in the codex command %w", flag, err)
		}
	}
	return c, nil
}

func (c *command) take(name, value string) error {
	switch name {
	case "--model":
		c.model = value
	case "--cd":
		c.dir = value
	case "--sandbox":
		return c.setPolicy(name, &c.sandbox, value, "read-only", "workspace-write", "danger-full-access")
	case "--ask-for-approval":
		return c.setPolicy(name, &c.approval, value, untrusted, onRequest, never)
	case bypassFlag:
		return cmp.Or(c.setPolicy(name, &c.approval, never, never), c.setPolicy(name, &c.sandbox, "danger-full-access", "danger-full-access"))
	case "--config":
		key, _, ok := strings.Cut(value, "=")
		if !ok {
			return errors.New("takes KEY=VALUE")
		}
		if root, _, _ := strings.Cut(strings.TrimSpace(key), "."); slices.Contains(policyKeys, root) {
			c.policyFlag = "-c " + root
		}
		fallthrough
	case "--enable", "--disable", "--code-mode-host":
		c.serverFlags = append(c.serverFlags, name+"="+value)
	case "--strict-config", "--analytics-default-enabled":
		c.serverFlags = append(c.serverFlags, name)
	}
	return nil
}

func (c *command) setPolicy(flag string, field *string, value string, allowed ...string) error {
	if !slices.Contains(allowed, value) {
		return fmt.Errorf("takes one of %q", allowed)
	}
	if *field != "" && *field != value {
		return fmt.Errorf("contradicts the %s before it: remove one of them", *field)
	}
	*field, c.policyFlag = value, flag
	return nil
}

// programEnd finds where a wrapper's words end: after Codex's name or, if a script hides that,
// before the first of Codex's flags.
func programEnd(argv []string) int {
	if program := executable.In(argv); program != nil {
		return len(program)
	}
	for i := 1; i < len(argv); i++ {
		flag, _, _ := splitFlag(argv[i])
		name := cmp.Or(longNames[flag], flag)
		if slices.Contains(valueFlags, name) || slices.Contains(switches, name) || refused.Reason(flag) != "" || argv[i] == subcommand {
			return i
		}
	}
	return len(argv)
}

// splitFlag reads --name, --name=value, -x, -xvalue or -x=value. Any other word has no flag.
func splitFlag(word string) (flag, value string, attached bool) {
	switch {
	case len(word) < 2 || word[0] != '-' || word == "--":
		return "", "", false
	case word[1] == '-':
		return strings.Cut(word, "=")
	}
	return word[:2], strings.TrimPrefix(word[2:], "="), len(word) > 2
}

func (c command) launch() []string {
	return slices.Concat(c.program, []string{subcommand}, c.serverFlags)
}

func (c command) loginCommand() string {
	return executable.Shown(executable.In(c.program)) + " login --device-auth" // the plain login needs a browser on this machine
}
