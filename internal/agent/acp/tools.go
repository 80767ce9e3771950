package acp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/agentapi/agentapi/internal/agent"
)

// call is a tool call, with every update so far laid over it.
type call struct {
	toolUpdate
	// output is Content if that came while the tool ran. What comes earlier describes the call.
	output    []toolContent
	truncated bool
	done      bool

	// item and result are the call and its result as last reported.
	item, result agent.Item
}

func (c *call) shown() bool { return c.item.ID != "" }

func (c *call) ended() bool { return c.Status == "completed" || c.Status == "failed" }

func (c *call) merge(u *toolUpdate) {
	c.ID, c.Name, c.Title = u.ID, cmp.Or(u.Name, c.Name), cmp.Or(u.Title, c.Title)
	c.Kind, c.Status = cmp.Or(u.Kind, c.Kind), cmp.Or(u.Status, c.Status)
	if u.Content != nil {
		c.Content = u.Content
	}
	if u.Locations != nil {
		c.Locations = u.Locations
	}
	if present(u.RawInput) {
		c.RawInput = u.RawInput
	}
	if present(u.RawOutput) {
		c.RawOutput = u.RawOutput
	}
}

func (t *translator) onTool(u *toolUpdate, opens bool) {
	if !t.live() || u.ID == "" || u.Meta.Copilot.AgentID != "" {
		return
	}
	var c *call
	if t.turn != nil {
		c = t.turn.calls[u.ID]
	}
	if !opens && (c != nil && c.done || c == nil && t.pastCalls[u.ID] != nil) {
		t.late = t.late || c == nil
		return
	}
	turn := t.working()
	if c == nil || c.done { // some agents use one ID for call after call
		c = &call{}
		turn.calls[u.ID] = c
		if t.profile.lateInput && opens {
			c.Name = u.Title
		}
	}
	c.merge(u)
	c.truncated = c.truncated || t.truncated
	if u.Content != nil && (c.ended() || !opens && !t.profile.inputInContent) {
		c.output = u.Content
	}
	if t.profile.onTool != nil {
		t.profile.onTool(t, c)
	}
	if t.profile.lateInput && !c.shown() && !c.ended() && (c.Status == "pending" || c.RawInput == nil) {
		return
	}
	t.showCall(c)
	t.showResult(c, u.Content != nil)
	t.stir()
}

func (c *call) name() string {
	if c.Kind == "other" {
		return cmp.Or(c.Name, c.Title, c.Kind)
	}
	return cmp.Or(c.Name, c.Kind, c.Title, "tool")
}

// input is the tool's own, or else what the agent tells of it.
func (t *translator) input(c *call) json.RawMessage {
	if c.RawInput != nil {
		return c.RawInput
	}
	if t.profile.inputInContent {
		for _, part := range c.Content {
			if text := []byte(part.Content.Text); json.Valid(text) {
				return text
			}
		}
	}
	told := struct {
		Title string `json:"title,omitempty"`
		Path  string `json:"path,omitempty"`
	}{Title: c.Title}
	if len(c.Locations) > 0 {
		told.Path = c.Locations[0].Path
	}
	return encode(told)
}

func (t *translator) showCall(c *call) {
	name, input := c.name(), t.input(c)
	if !c.shown() {
		t.closeText()
		t.turn.answered = true
		c.item = agent.Item{ID: t.newID(), Kind: agent.ItemToolCall, ToolUseID: c.ID}
	} else if name == c.item.ToolName && bytes.Equal(input, c.item.ToolInput) {
		return
	}
	c.item.ToolName, c.item.ToolInput, c.item.Truncated = name, input, c.truncated
	t.emit(c.item)
}

// showResult reports output, which replaces the earlier output. What only grows is sent once.
func (t *translator) showResult(c *call, changed bool) {
	if !c.ended() && !changed {
		return
	}
	text := render(c.output)
	if !c.ended() {
		more, grew := strings.CutPrefix(text, c.result.Text)
		if grew && more == "" {
			return
		}
		if grew && c.result.ID != "" {
			c.result.Text = text
			t.emit(agent.Delta{ItemID: c.result.ID, Text: more})
			return
		}
	}
	if c.result.ID == "" {
		c.result = agent.Item{ID: t.newID(), Kind: agent.ItemToolResult, ToolUseID: c.ID, ToolName: c.item.ToolName}
	}
	c.result.Text, c.result.Truncated = text, c.truncated
	if !c.ended() {
		t.emit(c.result)
		return
	}
	t.emit(t.finalResult(c, changed))
	// The rest can be large, and is not needed again.
	*c = call{toolUpdate: toolUpdate{Name: c.Name}, done: true}
	t.turn.lastCall = c
}

// rawOutput has the fields in which agents put a result or its exit status.
type rawOutput struct {
	Message, Error, Output, Content string
	Metadata                        struct{ Exit int }
	Contents                        []struct{ ExitCode int }
}

// finalResult turns to the raw output where the last update has no content.
func (t *translator) finalResult(c *call, hasContent bool) agent.Item {
	result, raw := c.result, agent.Decode[rawOutput](c.RawOutput)
	result.Done = true
	result.IsError = c.Status == "failed" || raw.Metadata.Exit != 0 || len(raw.Contents) > 0 && raw.Contents[0].ExitCode != 0
	for _, part := range c.output {
		if image, ok := part.Content.image(); ok && !c.truncated {
			result.Images = append(result.Images, image)
		}
	}
	told := cmp.Or(agent.Decode[string](c.RawOutput), raw.Message, raw.Error, raw.Output, raw.Content)
	switch {
	case hasContent && len(c.output) > 0:
	case result.Text == "" && c.output == nil && told == "":
		if result.Text = string(c.RawOutput); result.Text == "" && !result.IsError && !t.profile.inputInContent {
			result.Text = render(c.Content)
		}
	case result.Text == "":
		result.Text = told
	case c.Status == "failed" && !strings.Contains(result.Text, told):
		result.Text = strings.TrimSuffix(result.Text, "\n") + "\n" + told
	}
	return result
}

// render gives content as text, with a change to a file as a unified diff.
func render(content []toolContent) string {
	var parts []string
	for _, part := range content {
		text := part.Content.text()
		if part.Type == "diff" {
			text = udiff.Unified(part.Path, part.Path, part.OldText, part.NewText)
		}
		if text != "" {
			parts = append(parts, text)
		}
	}
	return strings.Join(parts, "\n")
}
