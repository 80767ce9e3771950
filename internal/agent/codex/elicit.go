package codex

import (
	"slices"

	"github.com/agentapi/agentapi/internal/agent"
)

// asElicitation leaves a request that it cannot show with no options.
func (r *request) asElicitation(a *asking) {
	reply := func(action string) object { return object{"action": action} }
	accepted := func(content, meta object) object { return object{"action": accept, "content": content, "_meta": meta} }
	r.Title, r.refusal = a.ServerName+": "+a.Message, reply(cancel)
	switch {
	case a.Mode == "url":
		r.Detail = joinText(paragraph, a.Message, "Open this link, then allow: "+a.URL)
		r.offer(allowOnce, reply(accept))
	case a.Mode != "form":
		r.refusal = reply(decline)
		return
	case len(a.RequestedSchema.Properties) > 0:
		r.Kind, r.Detail, r.Questions = agent.RequestQuestion, a.Message, a.RequestedSchema.Questions()
		r.fill = func(answers map[string][]string) (any, error) {
			content, err := a.RequestedSchema.Content(answers)
			return accepted(content, nil), err
		}
		r.offer(agent.Option{ID: decline, Label: "Decline", Kind: agent.OptionDeny}, reply(decline))
		r.offer(agent.Option{ID: cancel, Label: "Cancel", Kind: agent.OptionCancel}, reply(cancel))
		return
	case a.Meta.Kind == "mcp_tool_call":
		r.Title, r.ToolName, r.Input = a.Message, mcpTool(a.ServerName, a.Meta.ToolName), a.Meta.ToolParams
		r.offer(allowOnce, accepted(object{}, nil))
		lasting := append(agent.Decode[[]string](a.Meta.Persist), agent.Decode[string](a.Meta.Persist))
		if slices.Contains(lasting, "session") {
			r.offer(allowSession, accepted(object{}, object{"persist": "session"}))
		}
		if slices.Contains(lasting, "always") {
			r.offer(agent.Option{ID: acceptAlways, Label: "Always allow, and save that", Kind: agent.OptionAllowAlways,
				Description: "Saved in Codex's config, where it holds in all later sessions."}, accepted(object{}, object{"persist": "always"}))
		}
	default:
		r.Detail = a.Message
		r.offer(allowOnce, accepted(object{}, nil))
	}
	r.offer(deny, reply(decline))
	r.offer(denyAndStop, reply(cancel))
}
