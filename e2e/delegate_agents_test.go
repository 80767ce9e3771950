package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

// giveCodexAgentAPI adds an MCP server, which Codex waits for and calls unasked.
func giveCodexAgentAPI(t *testing.T, l *lab.Lab, entry string) {
	path := filepath.Join(l.Home, ".codex", "config.toml")
	entry = "\n[mcp_servers.agentapi]\nrequired = true\nstartup_timeout_sec = 120\ndefault_tools_approval_mode = \"approve\"\n" + entry + "\n"
	must(t, os.WriteFile(path, []byte(readFile(t, path)+entry), 0o600))
}

// codexDelegates is the script in which Codex tries to pass work on.
const codexDelegates = `[[tool mcp__agentapi.start_task {"prompt": "hi", "agent": "` + demo + `"}]]`

func modelHeard(l *lab.Lab) (all string) {
	for _, request := range l.Model.Requests() {
		all += string(request.Body)
	}
	return all
}

func TestClaudeCodeHasCodexWriteAFile(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	l.Setenv("MCP_TIMEOUT", "120000")
	binary := lab.Binary(t)
	giveCodexAgentAPI(t, l, "command = "+show(binary)+"\nargs = [\"mcp\"]")
	config := obj{"mcpServers": obj{"agentapi": obj{
		"command": binary, "args": arr{"mcp", "--permission-mode", "bypass", "--max-depth", "1"}, "alwaysLoad": true,
	}}}
	order := show(obj{"agent": "codex", "waitSeconds": 600, "prompt": "[[run echo plover >bird.txt]] " + codexDelegates + " [[say The bird is written.]]"})
	order = strings.NewReplacer("[", `\u005b`, "]", `\u005d`).Replace(order)
	out, err := l.Command("claude", "-p", "[[tool mcp__agentapi__start_task "+order+"]] [[say Codex has done it.]]", "--output-format", "json", "--verbose",
		"--permission-mode", "default", "--allowedTools", "mcp__agentapi", "--mcp-config", show(config)).Output()
	must(t, err)

	expect(t, "the file", readFile(t, filepath.Join(l.Dir, "bird.txt")), "plover\n")
	messages := decodeText(t, string(out))
	messages.at("-1").is(obj{"is_error": false, "result": "Codex has done it."})
	decodeText(t, messages.where(obj{"type": "user"}).at("0.message.content.0.content").str()).is(obj{
		"runtime": "codex", "outcome": "completed", "reply": "The bird is written.", "changes": obj{"files": arr{obj{"path": "bird.txt", "status": "added"}}},
	})
	// Codex's own `agentapi mcp` had the default limit, and none of our variables.
	expect(t, "what the model heard", modelHeard(l), containing("you work at depth 1, and --max-depth is 1"))
	lab.Eventually(t, "every process to end", func() bool { return len(l.Processes()) == 0 })
}

func TestTheDepthOfCodexIsKnownOverHTTP(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	s := labSite(t, l).serve("--permission-mode", "bypass", "--max-depth", "1")
	giveCodexAgentAPI(t, l, "url = "+show(s.url+"/v1/mcp"))
	d := s.delegator()
	task := d.ok("start_task", obj{"agent": "codex", "waitSeconds": 600, "prompt": "[[run echo plover >bird.txt]] " + codexDelegates})
	d.ok("get_diff", keyOf(task)).is(obj{"insertions": 1, "diff": containing("bird.txt", "+plover")})
	expect(t, "what the model heard", modelHeard(l), containing("you work at depth 1, and --max-depth is 1"))
	s.get("/v1/sessions").is(obj{"total": 1})
}

func TestTheEndOfStdinEndsTheAgentsAndKeepsTheirWork(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	gitIn(t, l, "commit", "--allow-empty", "-m", "base")
	d, p := labSite(t, l).delegating("--permission-mode", "bypass")
	task := d.ok("start_task", obj{"agent": "codex", "worktree": true, "waitSeconds": 0, "prompt": "[[run echo plover >bird.txt]] [[hold turn]]"})
	l.Model.AwaitHold("turn")
	must(t, d.session.Close())
	worktree := task.at("worktree.path").str()
	expect(t, "the exit code and stderr", arr{p.wait(), p.stderr()}, arr{0, containing("work is kept", worktree)})
	expect(t, "the file", readFile(t, filepath.Join(worktree, "bird.txt")), "plover\n")
	lab.Eventually(t, "every process to end", func() bool { return len(l.Processes()) == 0 })
}

func decodeText(t *testing.T, text string) value {
	t.Helper()
	v := value{t: t, what: "the JSON"}
	must(t, json.Unmarshal([]byte(text), &v.v))
	return v
}
