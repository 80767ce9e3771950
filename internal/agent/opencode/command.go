package opencode

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// serveWords are all given, because the server settings in OpenCode's config win over its defaults.
var serveWords = strings.Fields(`serve --hostname=127.0.0.1 --port=0 --mdns=false`)

// conflicts lists the flags that are refused, by reason.
var conflicts = agent.RefusedFlags{
	"agentapi keeps OpenCode's server to itself, on loopback":                     strings.Fields(`--port --hostname --mdns --mdns-domain --mdnsDomain --cors --attach`),
	"agentapi chooses the conversation, and resumes earlier ones through its API": strings.Fields(`-c --continue -s --session --fork`),
	"send a prompt as a message or with --initial-prompt":                         {"--prompt"},
}

var (
	valueFlags = strings.Fields(`-m --model --agent --variant --log-level`)
	executable = agent.Program{Command: "opencode", Names: regexp.MustCompile(`^opencode(-ai)?(\.exe)?(@.*)?$`), ValueFlags: valueFlags}
)

// command is a checked command line. `opencode serve` has no flags for a model, an agent or a
// mode, so those are taken out and applied through the API.
type command struct {
	// argv starts the server.
	argv     []string
	agent    string
	settings agent.Settings
	login    string
}

func parseCommand(argv []string) (command, error) {
	if len(argv) == 0 {
		return command{}, errors.New("name the command that runs OpenCode, such as opencode")
	}
	program := executable.In(argv)
	c := command{login: executable.Shown(program) + " auth login"}
	own := max(1, len(program))
	wrapper, passed := slices.Clone(argv[:own]), []string{}
	for args := argv[own:]; len(args) > 0; args = args[1:] {
		word := args[0]
		name, value, attached := strings.Cut(word, "=")
		if slices.Contains(valueFlags, name) {
			if !attached && len(args) > 1 && !strings.HasPrefix(args[1], "-") {
				args = args[1:]
				value = args[0]
			}
			if value == "" {
				return command{}, fmt.Errorf("give %s a value in the opencode command", name)
			}
		}
		switch {
		case conflicts.Reason(name) != "":
			return command{}, fmt.Errorf("remove %s from the opencode command: %s", name, conflicts.Reason(name))
		case name == "-m" || name == "--model":
			if provider, model, _ := strings.Cut(value, "/"); provider == "" || model == "" {
				return command{}, fmt.Errorf("write %s as PROVIDER/MODEL: `opencode models` lists them", name)
			}
			c.settings.Model = value
		case name == "--variant":
			c.settings.Effort = value
		case name == "--agent":
			c.agent = value
		case word == "--auto":
			c.settings.Mode = agent.ModeBypass
		case name == "--log-level":
			passed = append(passed, name+"="+value)
		case name == "--pure" || name == "--print-logs":
			passed = append(passed, word)
		case word == "serve":
		case program == nil:
			wrapper = append(wrapper, word)
		default:
			return command{}, fmt.Errorf("remove %q from the opencode command: agentapi runs `opencode serve` in its own working directory, "+
				"and takes only --model, --variant, --agent, --auto, --pure, --print-logs and --log-level", name)
		}
	}
	if c.agent == planAgent {
		if c.settings.Mode != "" {
			return command{}, errors.New("--auto would let the plan agent change files: remove it or --agent plan from the opencode command")
		}
		c.settings.Mode = agent.ModePlan
	}
	c.argv = slices.Concat(wrapper, serveWords, passed)
	return c, nil
}

// canPlan is false with an agent of the user's own: an approved plan goes on as the build agent,
// which that agent's rules do not bind.
func (c command) canPlan() bool {
	return c.agent == "" || c.agent == buildAgent || c.agent == planAgent
}
