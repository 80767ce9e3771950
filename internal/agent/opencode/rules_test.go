package opencode

import (
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
)

// rulesOf reads "ACTION PERMISSION PATTERN" entries that commas separate.
func rulesOf(text string) (rules []rule) {
	for entry := range strings.SplitSeq(text, ", ") {
		if words := strings.SplitN(entry, " ", 3); len(words) == 3 {
			rules = append(rules, rule{words[1], words[2], words[0]})
		}
	}
	return rules
}

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		text, pattern string
		want          bool
	}{
		{"git", "git *", true}, {"git push\nx", "git *", true}, {"gitk", "git *", false}, {"a git", "git*", false},
		{"a.env", "*.env", true}, {"aenv", "*.env", false}, {"ab", "a?", true}, {"a", "a?", false},
		{`a\b`, "a/*", true}, {"a/b", `a\*`, true}, {"(a|b)", "(a|b)", true}, {"a", "(a|b)", false}, {"", guardPattern, true},
	} {
		equal(t, c.text+" against "+c.pattern, matches(c.text, c.pattern), c.want)
	}
}

func TestGuardsLeaveOutWhatIsSwitchedOff(t *testing.T) {
	for rules, want := range map[string]string{
		"allow * *":                                  "bash edit task webfetch websearch db_*",
		"allow * *, deny web* *, deny db_* *":        "bash edit task",
		"deny * *, allow bash git *":                 "bash",
		"deny * *, allow db_read *":                  "db_*",
		"deny * *, allow *_read *":                   "db_*",
		"allow * *, deny * *.go":                     "bash edit task webfetch websearch db_*",
		"allow * *, deny * *, allow read *, ask x *": "",
	} {
		tr := &translator{}
		tr.worker, tr.agents, tr.config.MCP = "a", []agentInfo{{Name: "a", Permission: rulesOf(rules)}}, map[string]struct{}{"db": {}}
		var got []string
		for _, guard := range tr.guards() {
			got = append(got, guard.Permission)
		}
		equal(t, rules, strings.Join(got, " "), want)
	}
}

func TestDecide(t *testing.T) {
	order := []agent.Mode{"", agent.ModeAsk, agent.ModePlan, agent.ModeAcceptEdits, agent.ModeDontAsk, agent.ModeBypass}
	for _, c := range []struct{ agent, session, permission, from, want string }{
		{"allow * *", "", "bash", testSession, "allow ask ask ask deny allow"},
		{"allow * *", "", "edit", testSession, "allow ask ask allow deny allow"},
		{"ask edit *", "", "edit", testSession, "ask ask ask allow deny allow"},
		{"allow * *, ask edit x", "", "edit", testSession, "ask ask ask ask deny allow"},
		{"deny * *, allow bash ?", "", "bash", testSession, "allow allow allow allow allow allow"},
		{"allow * *, deny bash y", "", "bash", testSession, "deny deny deny deny deny deny"},
		// Rules that others gave the session count, before or after ours.
		{"allow * *", "deny bash *", "bash", testSession, "deny deny deny deny deny deny"},
		{"allow * *", "ask bash *", "bash", testSession, "ask ask ask ask deny allow"},
		// What no guard of ours brought about, OpenCode wants asked.
		{"allow * *", "", "read", testSession, "ask ask ask ask deny allow"},
		{"allow * *", "", "bash", "ses_subagent", "ask ask ask ask deny allow"},
	} {
		tr := &translator{sessionID: testSession, turn: &turn{step: &step{info: info{Agent: "a"}}}}
		tr.agents, tr.sessionRules = []agentInfo{{Name: "a", Permission: rulesOf(c.agent)}}, rulesOf(c.session+", ask bash **, ask edit **")
		var got []string
		for _, tr.chosen.Mode = range order {
			action, _ := tr.decide(&event{SessionID: c.from, Permission: c.permission, Patterns: []string{"x", "y"}})
			got = append(got, action)
		}
		equal(t, c.agent+" | "+c.session+" | "+c.permission, strings.Join(got, " "), c.want)
	}
}
