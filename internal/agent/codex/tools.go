package codex

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/shlex"

	"github.com/agentapi/agentapi/internal/agent"
)

// The tools' names are those that the model calls them by.
const (
	commandTool = "exec_command"
	patchTool   = "apply_patch"
	spawnTool   = "spawn_agent"
)

var (
	systemShell = regexp.MustCompile(`^(/usr|/usr/local|/opt/homebrew)?/bin/(ba|z|da)?sh$`)
	capital     = regexp.MustCompile(`[A-Z]`)
)

type result struct {
	text   string
	failed bool
	exit   *int
	images []agent.Image
}

func mcpTool(server, tool string) string { return "mcp__" + server + "__" + tool }

// callOf returns no name for an item that is not a tool call.
func callOf(w *wireItem) (name string, input any) {
	switch w.Type {
	case "commandExecution":
		return commandTool, commandInput(w.Command, w.Cwd)
	case "fileChange":
		return patchTool, object{"changes": w.Changes}
	case "mcpToolCall":
		if !present(w.Arguments) {
			return mcpTool(w.Server, w.Tool), object{}
		}
		return mcpTool(w.Server, w.Tool), w.Arguments
	case "collabAgentToolCall":
		input := object{}
		setText(input, "message", w.Prompt)
		if w.Tool != "spawnAgent" && len(w.ReceiverThreadIDs) > 0 {
			input["targets"] = w.ReceiverThreadIDs
		}
		return strings.ToLower(capital.ReplaceAllString(w.Tool, "_$0")), input
	case "subAgentActivity":
		names := map[string]string{"started": spawnTool, "interacted": "send_message", "interrupted": "interrupt_agent"}
		return names[w.Kind], object{"agent": w.AgentPath}
	case "webSearch":
		return "web_search", object{"query": w.Query, "action": w.Action}
	case "imageView":
		return "view_image", object{"path": w.Path}
	case "imageGeneration":
		return "image_generation", object{"prompt": w.RevisedPrompt}
	}
	return "", nil
}

func commandInput(command, cwd string) object {
	input := object{"command": script(command)}
	setText(input, "cwd", cwd)
	return input
}

// script takes a command out of its `bash -lc`. Codex's own reading of a command drops parts of
// it, and the model can name any program as the shell, so neither is trusted.
func script(command string) string {
	words, err := shlex.Split(command)
	if err == nil && len(words) == 3 && systemShell.MatchString(words[0]) && (words[1] == "-lc" || words[1] == "-c") {
		return words[2]
	}
	return command
}

func resultOf(w *wireItem) result {
	r := result{failed: w.Status != "" && w.Status != "completed"}
	switch w.Type {
	case "commandExecution":
		if r.text, r.exit = w.AggregatedOutput, w.ExitCode; r.text == "" && r.exit != nil && *r.exit != 0 {
			r.text = fmt.Sprintf("Exit code %d.", *r.exit)
		}
	case "fileChange":
		if !r.failed {
			r.text = strings.Join(summaries(w.Changes), "\n")
		}
	case "mcpToolCall":
		r.text, r.images = agent.Decode[mcpResult](w.Result).read()
		r.text = cmp.Or(w.Error.Message, r.text)
	case "collabAgentToolCall":
		for _, id := range slices.Sorted(maps.Keys(w.AgentsStates)) {
			r.text = joinText("\n", r.text, joinText(": ", id, w.AgentsStates[id].Status, w.AgentsStates[id].Message))
		}
	case "webSearch":
		if present(w.Results) {
			r.text = string(w.Results)
		}
	case "imageGeneration":
		r.text, r.images = w.SavedPath, addImage(nil, "image/png", agent.Decode[string](w.Result))
	}
	if r.failed && r.text == "" {
		r.text = "The call's status is " + w.Status + "."
	}
	return r
}

func (m mcpResult) read() (text string, images []agent.Image) {
	var texts []string
	for _, data := range m.Content {
		switch block := agent.Decode[struct{ Type, Text, Data, MimeType string }](data); block.Type {
		case "text":
			texts = append(texts, block.Text)
		case "image":
			images = addImage(images, block.MimeType, block.Data)
		case "audio":
			texts = append(texts, "[audio]")
		default:
			texts = append(texts, string(data))
		}
	}
	if texts == nil && present(m.StructuredContent) {
		return string(m.StructuredContent), images
	}
	return strings.Join(texts, "\n"), images
}

func addImage(images []agent.Image, mediaType, encoded string) []agent.Image {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) == 0 {
		return images
	}
	return append(images, agent.Image{MediaType: mediaType, Data: data})
}

func summaries(changes []fileChange) (lines []string) {
	for _, c := range changes {
		lines = append(lines, joinText(" to ", c.Kind.Type+" "+c.Path, c.Kind.MovePath))
	}
	return lines
}

// diffOf writes changes as a unified diff.
func diffOf(changes []fileChange) string {
	var diff strings.Builder
	for _, c := range changes {
		from, to, sign := c.Path, cmp.Or(c.Kind.MovePath, c.Path), ""
		switch c.Kind.Type {
		case "add":
			from, sign = "/dev/null", "+"
		case "delete":
			to, sign = "/dev/null", "-"
		}
		fmt.Fprintf(&diff, "--- %s\n+++ %s\n", from, to)
		for line := range strings.Lines(strings.TrimSuffix(c.Diff, "\n\nMoved to: "+c.Kind.MovePath)) {
			diff.WriteString(sign + strings.TrimSuffix(line, "\n") + "\n")
		}
	}
	return diff.String()
}
