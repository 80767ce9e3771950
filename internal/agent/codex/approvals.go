package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// The options' IDs are Codex's own decisions, where it has one.
const (
	accept        = "accept"
	acceptSession = "acceptForSession"
	acceptRule    = "acceptWithExecpolicyAmendment"
	networkRule   = "applyNetworkPolicyAmendment"
	acceptAlways  = "acceptAlways"
	decline       = "decline"
	cancel        = "cancel"
)

var (
	allowOnce    = agent.Option{ID: accept, Label: "Allow", Kind: agent.OptionAllow}
	allowSession = agent.Option{ID: acceptSession, Label: "Allow for this session", Kind: agent.OptionAllowAlways}
	deny         = agent.Option{ID: decline, Label: "Deny", Kind: agent.OptionDeny}
	denyAndStop  = agent.Option{ID: cancel, Label: "Deny and stop the turn", Kind: agent.OptionCancel}
)

func (r *request) offer(option agent.Option, reply any) {
	if r.replies[option.ID] == nil {
		r.Options, r.replies[option.ID] = append(r.Options, option), reply
	}
}

func (r *request) offerDecisions(options ...agent.Option) {
	for _, option := range options {
		r.offer(option, object{"decision": option.ID})
	}
	r.refusal = object{"decision": cancel}
}

func (r *request) asCommand(a *asking) {
	host, extra := a.NetworkApprovalContext.Host, describePermissions(a.AdditionalPermissions)
	r.ToolName, r.Input = commandTool, encode(commandInput(a.Command, a.Cwd))
	switch {
	case host != "":
		r.Title = "Connect to " + host
	case a.Kind == "writeStdin":
		r.Title = "Type into a running command: " + script(a.Command)
	default:
		r.Title = "Run: " + script(a.Command)
	}
	lines := []string{a.Reason, extra}
	for _, action := range a.CommandActions {
		if verb := map[string]string{"read": "Reads", "listFiles": "Lists", "search": "Searches"}[action.Type]; verb != "" {
			lines = append(lines, joinText(" for ", verb+" "+cmp.Or(action.Path, "files"), action.Query))
		}
	}
	r.Detail = joinText("\n", lines...)

	// For a plain command Codex takes the session's approval without listing it. That goes before
	// the saved rules, for clients that pick the first option of a kind.
	r.offerDecisions(allowOnce)
	listed := slices.ContainsFunc(a.AvailableDecisions, func(d json.RawMessage) bool { return variant(d) == acceptSession })
	if listed || cmp.Or(a.Kind, "command") == "command" && host == "" && extra == "" {
		r.offerDecisions(allowSession)
	}
	for _, decision := range a.AvailableDecisions {
		if option, ok := ruleOption(decision); ok {
			r.offer(option, object{"decision": decision})
		}
	}
	r.offerDecisions(deny, denyAndStop)
}

// ruleOption describes a decision that saves a rule.
func ruleOption(decision json.RawMessage) (option agent.Option, ok bool) {
	rule := agent.Decode[map[string]struct {
		Prefix  []string                      `json:"execpolicy_amendment"`
		Network struct{ Action, Host string } `json:"network_policy_amendment"`
	}](decision)
	const saved = " The rule is saved in Codex's home, and holds in all its later sessions."
	prefix, network := rule[acceptRule].Prefix, rule[networkRule].Network
	switch {
	case len(prefix) > 0:
		return agent.Option{ID: acceptRule, Label: "Always allow, and save a rule", Kind: agent.OptionAllowAlways,
			Description: fmt.Sprintf("Allows every command that starts with %q.", prefix) + saved}, true
	case network.Action == "allow":
		return agent.Option{ID: networkRule, Label: "Always allow, and save a rule", Kind: agent.OptionAllowAlways,
			Description: "Allows every connection to " + network.Host + "." + saved}, true
	case network.Action == "deny":
		return agent.Option{ID: networkRule + "Deny", Label: "Always deny, and save a rule", Kind: agent.OptionOther,
			Description: "Denies every connection to " + network.Host + "." + saved}, true
	}
	return agent.Option{}, false
}

func (r *request) asPatch(a *asking, changes []fileChange) {
	r.ToolName, r.Input = patchTool, encode(object{"changes": changes})
	r.Title = joinText(": ", "Change files", strings.Join(summaries(changes), ", "))
	if a.GrantRoot != "" {
		a.Reason = joinText("\n", a.Reason, "Codex asks to write under "+a.GrantRoot+" for the rest of the session.")
	}
	r.Detail = joinText(paragraph, a.Reason, diffOf(changes))
	r.offerDecisions(allowOnce, allowSession, deny, denyAndStop)
}

func (r *request) asPermissions(a *asking) {
	wanted := describePermissions(a.Permissions)
	r.ToolName, r.Input = "request_permissions", a.Permissions
	r.Title, r.Detail = "Grant permissions: "+strings.ReplaceAll(wanted, "\n", ", "), joinText("\n", a.Reason, wanted)
	r.refusal = object{"permissions": object{}}
	forTurn := allowOnce
	forTurn.Label = "Allow for this turn"
	r.offer(forTurn, object{"permissions": a.Permissions, "scope": "turn"})
	r.offer(allowSession, object{"permissions": a.Permissions, "scope": "session"})
	r.offer(deny, r.refusal)
	r.offer(denyAndStop, r.refusal)
}

// describePermissions gives a line for each.
func describePermissions(data json.RawMessage) string {
	p := agent.Decode[struct {
		Network    struct{ Enabled bool }
		FileSystem struct {
			Read, Write []string
			Entries     []struct {
				Access string
				Path   json.RawMessage
			}
		}
	}](data)
	var lines []string
	if p.Network.Enabled {
		lines = append(lines, "use the network")
	}
	for _, entry := range p.FileSystem.Entries {
		lines = append(lines, entry.Access+" "+cmp.Or(agent.Decode[struct{ Path string }](entry.Path).Path, string(entry.Path)))
	}
	if len(p.FileSystem.Entries) == 0 { // the lists repeat the entries
		for _, path := range p.FileSystem.Read {
			lines = append(lines, "read "+path)
		}
		for _, path := range p.FileSystem.Write {
			lines = append(lines, "write "+path)
		}
	}
	return strings.Join(lines, "\n")
}
