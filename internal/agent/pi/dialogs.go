package pi

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

const maxTitle = 200

var cancelOption = agent.Option{ID: "cancel", Label: "Dismiss", Kind: agent.OptionCancel}

// Labels are an extension's own words. Only one that can mean nothing else counts as allowing.
var (
	allowLabel  = regexp.MustCompile(`(?i)^(yes|ok|allow|approve|accept|run|proceed)( once| it)?$`)
	alwaysLabel = regexp.MustCompile(`(?i)^(always (allow|approve)|(yes,?|allow|approve) (always|for (this |the )?session))$`)
	denyLabel   = regexp.MustCompile(`(?i)^(no|deny|block|reject|decline|refuse|cancel)($|,| once$| it$)`)
	colours     = regexp.MustCompile("\x1b\\[[0-9;]*m")
)

// dialog is an extension's question that waits for an answer.
type dialog struct {
	id, piID, method string
	labels           []string
	duringTool       bool
	stopTimer        func()
}

// plain removes the colours that extensions add for a terminal.
func plain(text string) string { return strings.TrimSpace(colours.ReplaceAllString(text, "")) }

func (t *translator) onUI(f *frame) {
	switch f.Method {
	case "select", "confirm", "input", "editor":
		t.openDialog(f)
	case "notify":
		text, level := plain(agent.Decode[string](f.Message)), agent.Level(f.NotifyType)
		if text != "" && (level == agent.LevelWarning || level == agent.LevelError) {
			t.emit(agent.Notice{Level: level, Message: text})
		} else {
			t.note(text, f.truncated)
		}
	case "setTitle":
		t.windowTitle = plain(f.Title)
		t.report()
	case "setStatus", "setWidget", "set_editor_text": // parts of the terminal UI
	default:
		t.reply(f.ID, "cancelled", true)
		t.warn(f.Method, fmt.Sprintf("Pi made a request that agentapi does not know (%q), which was dismissed.", f.Method))
	}
}

func (t *translator) reply(id, field string, value any) {
	t.link.Post(object{"type": "extension_ui_response", "id": id, field: value})
}

func (t *translator) openDialog(f *frame) {
	d := &dialog{id: t.newID(), piID: f.ID, method: f.Method, stopTimer: func() {}}
	for _, label := range f.Options {
		if plain(label) != "" && !slices.Contains(d.labels, label) {
			d.labels = append(d.labels, label)
		}
	}
	call := t.asker()
	d.duringTool = call != nil
	request := d.request(f, call)

	switch {
	case !t.ready:
		t.refusal = fmt.Errorf("an extension asks %q while pi starts, before pi reads any answer: "+
			"disable it, or have it ask only when ctx.mode is \"tui\"", request.Title)
		t.warn(request.Title, fmt.Sprintf("An extension asked %q while Pi started, and got no answer.", request.Title))
	case t.turn != nil && t.turn.interrupted:
		t.turn.cancelled = true
	case f.truncated:
		t.warn("oversize", "An extension's dialog was too large to show, and was dismissed.")
	default:
		t.dialogs = append(t.dialogs, d)
		t.emit(agent.RequestOpened{Request: request})
		if f.Timeout != 0 { // no event says that it has passed
			delay := time.Duration(min(max(f.Timeout, 1), math.MaxInt32)) * time.Millisecond
			d.stopTimer = t.link.After(delay, func() { t.dismiss(func(other *dialog) bool { return other == d }) })
		}
		return
	}
	t.reply(f.ID, "cancelled", true)
}

// asker finds the tool call that a dialog is about, which Pi does not say. It vets the model's
// calls one by one as it begins them. The calls that a tool makes are vetted side by side, so
// among several of those only the tool itself is certain.
func (t *translator) asker() *toolCall {
	if t.turn == nil || len(t.turn.executing) == 0 {
		return nil
	}
	executing := t.turn.executing
	waiting := slices.DeleteFunc(slices.Clone(executing), func(c *toolCall) bool { return c.underWay })
	if len(waiting) == 0 {
		return executing[len(executing)-1].root()
	}
	newest := waiting[len(waiting)-1]
	if newest.caller != nil && slices.ContainsFunc(waiting, func(c *toolCall) bool { return c != newest && c.caller != nil }) {
		return newest.root()
	}
	return newest
}

// root is the model's own call, which is the one in the conversation.
func (c *toolCall) root() *toolCall {
	for c.caller != nil {
		c = c.caller
	}
	return c
}

// request describes a dialog. call is nil if no tool runs.
func (d *dialog) request(f *frame, call *toolCall) agent.Request {
	text := cmp.Or(plain(f.Title), "An extension asks for an answer")
	firstLine, _, _ := strings.Cut(text, "\n")
	r := agent.Request{ID: d.id, Kind: agent.RequestApproval, Title: agent.Excerpt(firstLine, maxTitle)}
	r.Detail = cmp.Or(plain(agent.Decode[string](f.Message)), f.Prefill, f.Placeholder)

	switch {
	case d.method == "confirm":
		r.Options = []agent.Option{{ID: "yes", Label: "Yes", Kind: agent.OptionAllow}, {ID: "no", Label: "No", Kind: agent.OptionDeny}}
	case d.method == "select" && (call != nil || len(d.labels) == 0):
		r.Options = approvalOptions(d.labels)
	default:
		question := agent.Question{ID: "value", Question: text, FreeText: true}
		if d.method == "select" {
			question.ID, question.FreeText = "choice", false
			for _, label := range d.labels {
				question.Options = append(question.Options, agent.QuestionOption{Label: label})
			}
		}
		r.Kind, r.Questions, r.Options = agent.RequestQuestion, []agent.Question{question}, []agent.Option{cancelOption}
		return r
	}
	if text != r.Title {
		r.Detail = strings.TrimSpace(text + "\n\n" + r.Detail)
	}
	if call != nil {
		r.ToolName, r.Input, r.ToolUseID = call.name, call.input, call.root().id
	}
	return r
}

// approvalOptions always leaves a way to refuse.
func approvalOptions(labels []string) (options []agent.Option) {
	for _, label := range labels {
		option := agent.Option{ID: label, Label: plain(label), Kind: agent.OptionOther}
		switch {
		case allowLabel.MatchString(option.Label):
			option.Kind = agent.OptionAllow
		case alwaysLabel.MatchString(option.Label):
			option.Kind, option.Description = agent.OptionAllowAlways, "The extension decides for how long. It may outlast this session."
		case denyLabel.MatchString(option.Label):
			option.Kind = agent.OptionDeny
		}
		options = append(options, option)
	}
	if !slices.ContainsFunc(options, func(o agent.Option) bool { return o.Kind == agent.OptionDeny }) {
		options = append(options, cancelOption)
	}
	return options
}

func (t *translator) Respond(requestID string, answer agent.Answer) error {
	i := slices.IndexFunc(t.dialogs, func(d *dialog) bool { return d.id == requestID })
	if i < 0 {
		return agent.ErrNotPending
	}
	d := t.dialogs[i]
	t.dialogs = slices.Delete(t.dialogs, i, i+1)
	d.stopTimer()
	switch values := slices.Concat(answer.Answers["choice"], answer.Answers["value"]); {
	case d.method == "confirm":
		t.reply(d.piID, "confirmed", answer.OptionID == "yes")
	case len(values) > 0:
		t.reply(d.piID, "value", values[0])
	case d.duringTool && slices.Contains(d.labels, answer.OptionID):
		t.reply(d.piID, "value", answer.OptionID)
	default:
		t.reply(d.piID, "cancelled", true)
	}
	return nil
}

// dismiss closes the dialogs that match, on both sides.
func (t *translator) dismiss(match func(*dialog) bool) {
	t.dialogs = slices.DeleteFunc(t.dialogs, func(d *dialog) bool {
		if !match(d) {
			return false
		}
		d.stopTimer()
		t.reply(d.piID, "cancelled", true)
		t.emit(agent.RequestWithdrawn{RequestID: d.id})
		return true
	})
}
