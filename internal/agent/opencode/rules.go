package opencode

import (
	"errors"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// A session's rules win over its agent's, can never be removed, are read once per turn, and pass
// their denials on to subagents. So a mode is not written as rules. The only ones that we add are
// guards, which make OpenCode ask us; decide then applies the agent's own rules and the mode.

// rule is one of OpenCode's permission rules. Of those that match, the last counts.
type rule struct {
	Permission string `json:"permission"`
	Pattern    string `json:"pattern"`
	Action     string `json:"action"`
}

const (
	actionAllow = "allow"
	actionAsk   = "ask"
	actionDeny  = "deny"

	// guardPattern means the same as *, and tells our rules from others' in a resumed session.
	guardPattern = "**"

	permissionEdit = "edit"
	permissionTask = "task"
)

// guardedTools can change things or send data out. A subagent inherits no guard, so to start one
// counts too. A guard on * would switch on denied tools that never ask, such as a plugin's.
var guardedTools = []string{"bash", permissionEdit, permissionTask, "webfetch", "websearch"}

var notInToolName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

func (r rule) isGuard() bool { return r.Pattern == guardPattern && r.Action == actionAsk }

// matches is OpenCode's wildcard match: * is any text, ? any character, and a final " *" is optional.
func matches(text, pattern string) bool {
	expr := regexp.QuoteMeta(strings.ReplaceAll(pattern, `\`, "/"))
	expr = strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(expr)
	if rest, ok := strings.CutSuffix(expr, " .*"); ok {
		expr = rest + "( .*)?"
	}
	matched, _ := regexp.MatchString("(?s)^"+expr+"$", strings.ReplaceAll(text, `\`, "/")) // quoted, so it compiles
	return matched
}

func evaluate(rules []rule, permission, target string) rule {
	for _, r := range slices.Backward(rules) {
		if matches(permission, r.Permission) && matches(target, r.Pattern) {
			return r
		}
	}
	return rule{Action: actionAsk}
}

// switchedOff is true if OpenCode offers the model none of the tools, which is a name or a
// pattern. In doubt it is false.
func switchedOff(rules []rule, tools string) bool {
	for _, r := range slices.Backward(rules) {
		if matches(tools, r.Permission) {
			return r.Pattern == "*" && r.Action == actionDeny
		}
		mayBeSome := matches(r.Permission, tools) || strings.Contains(tools, "*") && strings.ContainsAny(r.Permission, "*?")
		if mayBeSome && r.Action != actionDeny {
			return false
		}
	}
	return false
}

// ownRules are those that would bind an agent in this session without us.
func (t *translator) ownRules(agentName string) []rule {
	return slices.Concat(t.agent(agentName).Permission, slices.DeleteFunc(slices.Clone(t.sessionRules), rule.isGuard))
}

// guards covers the guarded tools and those of MCP servers, but for any that are switched off.
func (t *translator) guards() (guards []rule) {
	rulesets := [][]rule{t.ownRules(t.worker)}
	if slices.Contains(t.modes, agent.ModePlan) {
		rulesets = append(rulesets, t.ownRules(planAgent), t.ownRules(buildAgent))
	}
	permissions := slices.Clone(guardedTools)
	for _, server := range slices.Sorted(maps.Keys(t.config.MCP)) {
		permissions = append(permissions, notInToolName.ReplaceAllString(server, "_")+"_*")
	}
	for _, permission := range permissions {
		if slices.ContainsFunc(rulesets, func(rules []rule) bool { return !switchedOff(rules, permission) }) {
			guards = append(guards, rule{permission, guardPattern, actionAsk})
		}
	}
	return guards
}

// guard adds the guards to the session, if the mode needs them and they are not its last rules.
func (t *translator) guard(mode agent.Mode, done func(error)) {
	guards := t.guards()
	endWithGuards := func(rules []rule) bool { return slices.Equal(rules[max(0, len(rules)-len(guards)):], guards) }
	switch {
	case mode == "" || mode == agent.ModeBypass || endWithGuards(t.sessionRules):
		done(nil)
	case t.turn != nil:
		done(errors.New("OpenCode cannot start to ask for approvals in the middle of a turn; try again when it is over"))
	default:
		t.call(http.MethodPatch, t.path(""), object{"permission": guards}, func(r reply) {
			stored := agent.Decode[info](r.body).Permission
			switch {
			case r.err() != nil:
				done(r.err())
			case !endWithGuards(stored):
				done(errors.New("this version of OpenCode cannot be made to ask for approvals: run `opencode upgrade`"))
			default:
				t.sessionRules = stored
				done(nil)
			}
		})
	}
}

// decide says what becomes of a request for permission, and the reason for a denial.
func (t *translator) decide(e *event) (action, reason string) {
	// With no guard in play, OpenCode has applied the rules itself, and they say to ask.
	var rules []rule
	if e.SessionID == t.sessionID && t.turn != nil && t.turn.step != nil &&
		slices.ContainsFunc(t.sessionRules, func(r rule) bool { return r.isGuard() && matches(e.Permission, r.Permission) }) {
		rules = t.ownRules(t.turn.step.Agent)
	}
	mode := t.chosen.Mode
	asks := len(e.Patterns) == 0
	for _, target := range e.Patterns {
		switch r := evaluate(rules, e.Permission, target); {
		case r.Action == actionDeny:
			return actionDeny, "A permission rule of OpenCode's forbids this tool call."
		case evaluate(t.allowed, e.Permission, target).Action == actionAllow:
		case r.Pattern != "*" || mode == "":
			// A mode replaces only blanket rules: one for certain commands or files stands.
			asks = asks || r.Action != actionAllow
		case mode != agent.ModeAcceptEdits || e.Permission != permissionEdit:
			asks = true
		}
	}
	switch {
	case e.truncated:
		return actionDeny, "This tool call is too large to be checked."
	case !asks || mode == agent.ModeBypass:
		return actionAllow, ""
	case mode == agent.ModeDontAsk:
		return actionDeny, "This tool call needs approval, and nobody can be asked."
	}
	return actionAsk, ""
}
