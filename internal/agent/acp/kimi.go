package acp

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/agentapi/agentapi/internal/agent"
)

// Kimi drives Kimi Code CLI.
var Kimi = &Profile{
	name: "Kimi Code", command: "kimi", npmName: "kimi-code",
	capabilities: agent.Capabilities{Interrupt: true, Resume: true, Settings: true, Compact: true, Images: true, Approvals: true, Tools: true},
	arguments:    []string{"acp"},
	refused: map[string]string{
		ownPrompt:       "-p --prompt",
		ownConversation: "-S --session -c --continue",
		ownMode:         "-y --yolo --auto --plan",
		"kimi acp ignores it, so use Kimi's config.toml or agentapi's settings": "-m --model --agent --agent-file --add-dir --skills-dir",
		"run `kimi login` by itself": "--login",
	},
	login: []string{"login"},
	// As the engine and --help have it, auto never asks and yolo asks about what is risky. The
	// descriptions sent over ACP say the reverse.
	modes:     map[agent.Mode]string{agent.ModeAsk: "default", agent.ModePlan: "plan", agent.ModeAuto: "yolo", agent.ModeBypass: "auto"},
	usualMode: "default", planTool: "ExitPlanMode", hidesMode: true,
	ordered: true, storesAtOnce: true, lateInput: true, inputInContent: true, compactsLater: true,
	onChunk: kimiChunk, onTool: kimiTool, hiddenFailure: kimiFailure,
}

var kimiCompacted = regexp.MustCompile(`^Compaction completed\.\n- Messages compacted: [\d,]+\n- Tokens before: [\d,]+\n- Tokens after: [\d,]+$`)

// kimiChunk picks out the notes on compaction, each of which is one chunk.
func kimiChunk(t *translator, c *chunk) bool {
	switch text := c.Content.Text; {
	case c.Kind != messageChunk:
		return true
	case text == "Compacting conversation context…":
	case kimiCompacted.MatchString(text):
		t.onCompacted(text, true)
	case text == "Compaction cancelled." || text == "Compaction is blocked by the current turn; retry when the turn is idle.",
		t.compaction != nil && strings.HasPrefix(text, "/compact failed: "):
		t.onCompacted(text, false)
	default:
		return true
	}
	return false
}

func kimiTool(t *translator, c *call) {
	if !c.ended() {
		return
	}
	kimiImages(c)
	// Kimi does not report the changes of mode that these tools make.
	switch config := &t.config; {
	case c.Name == "EnterPlanMode" && c.Status == "completed" && config.mode().Current != "plan":
		t.beforePlan = config.mode().Current
		t.onMode("plan")
	case c.Name == "ExitPlanMode" && strings.Contains(render(c.output), "Plan mode deactivated."):
		t.onMode(cmp.Or(t.beforePlan, config.workMode))
		t.beforePlan = ""
	}
}

// kimiImages reads a result in the model's own format, which Kimi passes on as JSON text.
func kimiImages(c *call) {
	var content []toolContent
	for _, part := range agent.Decode[[]struct {
		Text     string
		ImageURL struct{ URL string }
	}](c.RawOutput) {
		b := block{Text: part.Text}
		if mimeType, data, ok := strings.Cut(strings.TrimPrefix(part.ImageURL.URL, "data:"), ";base64,"); ok {
			b = block{Type: "image", MimeType: mimeType, Data: data}
		}
		content = append(content, toolContent{Content: b})
	}
	if content != nil {
		c.output = content
	}
}

// kimiFailure: Kimi ends a turn that failed as it does one that went well. But it gives each tool
// result to the model, which then says something, unless the tool is one that stops the turn.
func kimiFailure(turn *turn) string {
	if c := turn.lastCall; c == nil || hasWord("ExitPlanMode UpdateGoal SetGoalBudget", c.Name) {
		return ""
	}
	return "Kimi Code ended the turn without an answer to a tool's result. Its model request may have failed."
}
