// Package acp drives any agent that speaks the Agent Client Protocol. See docs/agents/acp.md.
//
// A translator holds all that is known of the protocol and does no I/O. A Profile tells it where
// one agent departs from the protocol, or adds to it.
package acp

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/agentapi/agentapi/internal/agent"
)

// A Profile is what is known of one agent. A zero field stands for the protocol as specified.
type Profile struct {
	name         string
	capabilities agent.Capabilities

	// command is the name of the agent's executable, and npmName that of its package if it differs.
	command, npmName string
	// arguments select the protocol. The first is added unless the command has one of them.
	arguments []string
	// refused lists the flags that cannot work, by reason.
	refused map[string]string
	// modeFlags set the permission mode.
	modeFlags string
	// neverAsks names what, in the flags or the environment, keeps the agent from asking for good.
	neverAsks func(flags, env []string) string
	// passwordVariable gets a random value.
	passwordVariable string
	// distrust, if set, returns the variables that keep a project's own configuration from loading.
	// With them the agent lacks its trustedModes.
	distrust     func(env []string) ([]string, error)
	trustedModes []agent.Mode
	// login follows the program in the command that logs in.
	login []string
	// markers are variables, as NAME or NAME=value.
	markers []string

	// modes gives the agent's IDs. Where it has none for bypass or dontAsk, we answer its requests.
	modes map[agent.Mode]string
	// usualMode is the ID of the mode in which the agent simply works.
	usualMode string
	// allowAll is an on/off option that makes usualMode a bypass.
	allowAll string
	// hidesMode: the mode that a session claims to open in is not the one in force.
	hidesMode bool

	// ordered: all that a turn says and does is written before the prompt's result.
	ordered bool
	// storesAtOnce: a conversation can be resumed before the model has answered.
	storesAtOnce bool
	// losesSession: once it has cancelled a turn by itself, it answers no prompt in that session.
	losesSession bool
	// listsTitle: the title is only in the list of sessions.
	listsTitle bool
	// lateInput: a call opens while the model still writes its input, with the tool's name as title.
	lateInput bool
	// inputInContent: until a call ends, its content is its input.
	inputInContent bool
	// planTool asks for a plan's approval.
	planTool string
	// needlessRequest is a method that the agent calls although we do not offer it.
	needlessRequest string
	// runningTotals: usage counts from the start of the process. cacheInInput: the input includes
	// cached tokens. thoughtsInOutput: the output includes thinking.
	runningTotals, cacheInInput, thoughtsInOutput bool
	// compactsLater: /compact returns at once, and a note tells how it went.
	compactsLater bool
	// compactedReply starts the reply to a /compact that worked. The event that says so may come later.
	compactedReply string
	// clientMeta asks for the agent's own extensions.
	clientMeta object

	// onChunk may change a chunk of text or thinking, and returns false if it is neither.
	onChunk func(t *translator, c *chunk) bool
	// onExtension takes the notifications that are not the protocol's.
	onExtension func(t *translator, method string, params json.RawMessage)
	// onTool may correct a call after each update.
	onTool func(t *translator, c *call)
	// hiddenFailure finds a failure in a turn that the agent calls complete.
	hiddenFailure func(turn *turn) string
	// classify may correct the kind of a failure.
	classify func(f *agent.Failure)
}

// Generic drives any ACP agent, with its command as given.
var Generic = &Profile{
	name:         "The agent",
	capabilities: agent.Capabilities{Interrupt: true, Settings: true, Tools: true},
	// Only IDs that mean one thing: an agent's "ask" or "auto" may be anything.
	modes: map[agent.Mode]string{
		agent.ModeAsk: "default", agent.ModeAcceptEdits: "acceptEdits", agent.ModePlan: "plan",
		agent.ModeDontAsk: "dontAsk", agent.ModeBypass: "bypassPermissions",
	},
	usualMode: "default",
}

// Marker reports whether an environment variable is one that the agent leaves in its shell.
func (p *Profile) Marker(name, value string) bool {
	return slices.Contains(p.markers, name) || slices.Contains(p.markers, name+"="+value)
}

// known reports whether the profile is that of one agent, whose capabilities have been tested.
func (p *Profile) known() bool { return p.command != "" }

func (p *Profile) executable() agent.Program {
	names := regexp.MustCompile(`^(` + p.command + `|` + cmp.Or(p.npmName, p.command) + `)(\.exe)?(@.*)?$`)
	return agent.Program{Command: p.command, Names: names}
}

// Reasons to refuse a flag.
const (
	ownPrompt       = "send a prompt as a message or with --initial-prompt"
	ownConversation = "agentapi chooses the conversation, and resumes earlier ones through its API"
	ownMode         = "the agent ignores it over ACP, so use agentapi's own --permission-mode"
)
