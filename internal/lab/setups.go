package lab

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Agents lists the commands of the agents that a lab can run.
func Agents() []string { return slices.Sorted(maps.Keys(setups)) }

// A setup points an agent at the scripted model, answers its first-run dialogs and turns off its
// updates. $URL stands for the model, $DIR for the quoted project path and $HASH for its hash.
type setup struct {
	env   []string
	files map[string]string // by path under HOME
}

func (l *Lab) configure() {
	l.t.Helper()
	hash := sha256.Sum256([]byte(l.Dir))
	expand := strings.NewReplacer("$URL", l.Model.URL, "$DIR", strconv.Quote(l.Dir), "$HASH", fmt.Sprintf("%x", hash[:6])).Replace
	write := func(name, text string) {
		path := filepath.Join(l.Home, expand(name))
		must(l.t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(l.t, os.WriteFile(path, []byte(expand(text)+"\n"), 0o600))
	}
	write(".gitconfig", "[user]\nname = lab\nemail = lab@localhost\n[init]\ndefaultBranch = main")
	for _, agent := range Agents() {
		for _, entry := range setups[agent].env {
			l.Env = append(l.Env, expand(entry))
		}
		for name, text := range setups[agent].files {
			write(name, text)
		}
	}
}

var setups = map[string]setup{
	"claude": {
		env: []string{"ANTHROPIC_BASE_URL=$URL", "ANTHROPIC_API_KEY=scripted", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
		files: map[string]string{".claude.json": `{
  "hasCompletedOnboarding": true,
  "theme": "dark",
  "customApiKeyResponses": {"approved": ["scripted"], "rejected": []},
  "projects": {$DIR: {"hasTrustDialogAccepted": true}}
}`},
	},

	"codex": {
		files: map[string]string{".codex/config.toml": `model_provider = "lab"
model = "gpt-5.5"
check_for_update_on_startup = false

[model_providers.lab]
name = "lab"
base_url = "$URL/v1"
wire_api = "responses"

[projects.$DIR]
trust_level = "trusted"

[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"

[analytics]
enabled = false

[features]
apps = false
plugins = false
daemon_auto_start = false
daemon_updates = false`},
	},

	"copilot": {
		env:   []string{"COPILOT_PROVIDER_BASE_URL=$URL/v1", "COPILOT_MODEL=scripted", "COPILOT_OFFLINE=true", "COPILOT_AUTO_UPDATE=false"},
		files: map[string]string{".copilot/config.json": `{"trustedFolders": [$DIR]}`},
	},

	"gemini": {
		files: map[string]string{
			// In the environment, this key would switch on Pi's and OpenCode's Google provider.
			".gemini/.env": "GEMINI_API_KEY=scripted\nGOOGLE_GEMINI_BASE_URL=$URL",
			// The model is named because "auto" first asks a routing model which one to use.
			".gemini/settings.json": `{
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
  "model": {"name": "gemini-2.5-pro"},
  "privacy": {"usageStatisticsEnabled": false},
  "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": false}}
}`,
		},
	},

	"kimi": {
		env: []string{"KIMI_CODE_NO_AUTO_UPDATE=1"},
		files: map[string]string{
			".kimi-code/config.toml": `default_model = "scripted"
telemetry = false

[providers.lab]
type = "openai"
base_url = "$URL/v1"
api_key = "scripted"

[models.scripted]
provider = "lab"
model = "scripted"
max_context_size = 200000
capabilities = ["thinking", "image_in", "tool_use"]`,
			// What Kimi writes when "Trust this folder" is picked.
			".kimi-code/workspace-trust/wd_project_$HASH": `{"root": $DIR, "trustedAt": 0}`,
		},
	},

	"opencode": {
		env: []string{
			"OPENCODE_DISABLE_AUTOUPDATE=1", "OPENCODE_DISABLE_MODELS_FETCH=1",
			"OPENCODE_DISABLE_LSP_DOWNLOAD=1", "OPENCODE_DISABLE_DEFAULT_PLUGINS=1",
		},
		files: map[string]string{
			// These pass for its plugin library, which it would try to install at every start.
			".config/opencode/node_modules/.keep": "",
			".config/opencode/package-lock.json":  `{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}`,
			".config/opencode/opencode.json": `{
  "$schema": "https://opencode.ai/config.json",
  "autoupdate": false,
  "share": "disabled",
  "enabled_providers": ["lab"],
  "model": "lab/scripted",
  "provider": {
    "lab": {
      "npm": "@ai-sdk/openai-compatible",
      "options": {"baseURL": "$URL/v1", "apiKey": "scripted"},
      "models": {
        "scripted": {
          "name": "Scripted", "reasoning": true, "attachment": true,
          "modalities": {"input": ["text", "image", "pdf"], "output": ["text"]},
          "limit": {"context": 200000, "output": 8000},
          "cost": {"input": 3, "output": 15},
          "variants": {"low": {"reasoningEffort": "low"}, "high": {"reasoningEffort": "high"}}
        },
        "plain": {"name": "Plain", "limit": {"context": 100000, "output": 8000}}
      }
    }
  }
}`,
		},
	},

	"pi": {
		env: []string{"PI_OFFLINE=1"},
		files: map[string]string{
			".pi/agent/models.json": `{"providers": {"lab": {"baseUrl": "$URL", "api": "anthropic-messages", "apiKey": "scripted", "models": [
  {"id": "scripted", "reasoning": true, "input": ["text", "image"], "contextWindow": 200000,
   "cost": {"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 3.75}},
  {"id": "plain"}
]}}}`,
			// A small keepRecentTokens lets short conversations be compacted.
			".pi/agent/settings.json": `{"defaultProvider": "lab", "defaultModel": "scripted", "compaction": {"keepRecentTokens": 50}}`,
		},
	},
}
