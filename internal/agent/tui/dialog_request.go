package tui

import (
	"strconv"

	"github.com/agentapi/agentapi/internal/agent"
)

func (d *dialog) request(id string) agent.Request {
	r := agent.Request{ID: id, Kind: agent.RequestQuestion, Title: agent.Excerpt(d.title, maxCause), Screen: d.screen}
	for i, c := range d.choices {
		r.Options = append(r.Options, agent.Option{ID: strconv.Itoa(i + 1), Label: c.label, Description: c.description, Kind: kindOf(c.label)})
	}
	if d.approves() {
		r.Kind = agent.RequestApproval
	}
	return r
}

// approves says whether there are options that allow and deny.
func (d *dialog) approves() bool {
	allows, denies := false, false
	for _, c := range d.choices {
		kind := kindOf(c.label)
		allows = allows || kind == agent.OptionAllow || kind == agent.OptionAllowAlways
		denies = denies || kind == agent.OptionDeny || kind == agent.OptionCancel
	}
	return allows && denies
}

func kindOf(label string) agent.OptionKind {
	switch {
	case denyLabel.matches(label):
		return agent.OptionDeny
	case cancelLabel.matches(label):
		return agent.OptionCancel
	case !allowLabel.matches(label):
		return agent.OptionOther
	case alwaysLabel.matches(label):
		return agent.OptionAllowAlways
	}
	return agent.OptionAllow
}
