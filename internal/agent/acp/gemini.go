package acp

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/joho/godotenv"

	"github.com/agentapi/agentapi/internal/agent"
)

// Gemini drives Gemini CLI.
var Gemini = &Profile{
	name: "Gemini CLI", command: "gemini", npmName: "gemini-cli",
	capabilities: agent.Capabilities{Interrupt: true, Resume: true, Settings: true, Images: true, Approvals: true, Tools: true},
	arguments:    []string{"--acp", "--experimental-acp"},
	refused: map[string]string{
		ownPrompt:       "-p --prompt -i --prompt-interactive",
		ownConversation: "-r --resume --session-id --session-file",
	},
	modeFlags: "-y --yolo --approval-mode",
	markers:   []string{"GEMINI_CLI", "GEMINI_CLI_IN_SHELL", "GEMINI_CLI_NO_RELAUNCH"},
	modes: map[agent.Mode]string{
		agent.ModeAsk: "default", agent.ModeAcceptEdits: "autoEdit", agent.ModePlan: "plan", agent.ModeBypass: "yolo",
	},
	distrust: geminiDistrust, trustedModes: []agent.Mode{agent.ModeAcceptEdits, agent.ModePlan, agent.ModeBypass},
	usualMode: "default", planTool: "exit_plan_mode",
	ordered: true, cacheInInput: true,
	onChunk: geminiChunk, onTool: geminiTool, classify: geminiFailure,
}

// geminiDistrust passes on the user's own .env, which may hold their login: in an untrusted folder
// Gemini CLI leaves that out with the project's.
func geminiDistrust(env []string) ([]string, error) {
	set := map[string]string{}
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		set[name] = value
	}
	var own map[string]string
	if home := cmp.Or(set["GEMINI_CLI_HOME"], set["HOME"]); filepath.IsAbs(home) {
		path := filepath.Join(home, ".gemini", ".env")
		text, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if own, err = godotenv.UnmarshalBytes(bytes.TrimPrefix(text, []byte("\ufeff"))); err != nil {
			return nil, fmt.Errorf("%s has a line that is not NAME=value", path) // err would quote its keys
		}
	}
	var extra []string
	for name, value := range own {
		if _, ok := set[name]; !ok {
			extra = append(extra, name+"="+value)
		}
	}
	// Unlike GEMINI_CLI_TRUST_WORKSPACE, no flag overrules this one.
	return append(extra, "GEMINI_RESTRICTED_MODE=true"), nil
}

// geminiPlanTitle is followed by the path of the plan, whose text the request lacks.
const geminiPlanTitle = "Requesting plan approval for: "

var (
	geminiRetry = regexp.MustCompile(`(?s)^\[Retry \d+/\d+\] (.*)\. Retrying in \d+s\.\.\.$`)
	geminiReset = regexp.MustCompile(`quota will reset after ([\dhms.]+[hms])`)
)

func geminiChunk(t *translator, c *chunk) bool {
	text := c.Content.Text
	if c.Kind == messageChunk {
		// The model could say the same, but not while a tool runs or between turns.
		id, ok := strings.CutPrefix(text, "[MODE_UPDATE] ")
		if ok && t.config.mode().has(id) && t.turn != nil && t.config.changing {
			return false // the reply to our request tells
		}
		if ok && t.config.mode().has(id) && (t.turn == nil || t.turn.toolRuns()) {
			t.onMode(id)
			return false
		}
		return true
	}
	if c.Meta.Retry {
		t.onRetry("the stream broke")
		return false
	}
	if retry := geminiRetry.FindStringSubmatch(text); retry != nil {
		t.onRetry(providerMessage(retry[1]))
		return false
	}
	// Each chunk is a whole thought under a bold subject, which may be empty.
	c.Content.Text = strings.TrimPrefix(text, "****\n")
	if t.turn != nil && t.turn.open.Kind == agent.ItemThinking && c.Content.Text == text {
		c.Content.Text = "\n\n" + text
	}
	return true
}

// geminiTool finds the tool's name in the call's ID, and a command in its title.
func geminiTool(t *translator, c *call) {
	if name, _, ok := strings.Cut(c.ID, "__"); ok && c.Name == "" {
		c.Name = name
	}
	if c.Name == "run_shell_command" && c.Title != "" {
		c.RawInput = encode(object{"command": c.Title})
	}
	if c.Status == "completed" && len(c.output) == 1 && c.output[0].Type == "diff" {
		t.lastWrite = c.output[0]
	}
}

// geminiFailure goes by the prose: Gemini CLI passes on only that and the HTTP status.
func geminiFailure(f *agent.Failure) {
	var wait time.Duration
	if reset := geminiReset.FindStringSubmatch(f.Message); reset != nil {
		wait, _ = time.ParseDuration(reset[1]) // none if unreadable
	}
	switch {
	case strings.Contains(f.Message, "API key not valid") || strings.Contains(f.Message, "API key expired"):
		f.Kind = agent.FailureLogin // the API's status for these is 400
	case wait > 5*time.Minute: // Gemini CLI's own line between a rate limit and a quota
		f.Kind, f.ResetsAt = agent.FailureLimit, time.Now().Add(wait)
	case strings.Contains(f.Message, "exhausted your daily quota"):
		f.Kind = agent.FailureLimit
	}
}
