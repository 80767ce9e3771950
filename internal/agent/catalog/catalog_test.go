package catalog

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
)

var update = flag.Bool("update", false, "rewrite the table in docs/agents.md")

func capabilityTable(t *testing.T) string {
	table := "| Agent | `--type` | Transport | Tested | Tool calls | Approvals | Steer | Interrupt | Resume | Settings | Compact | Images | Fork | Schema | Budget | Untrusted |\n" +
		strings.Repeat("|---", 16) + "|\n"
	for _, a := range Agents {
		name, command := "Any other", "agent"
		if len(a.Commands) > 0 {
			name, command = a.Name, a.Commands[0]
		}
		for _, d := range a.Drivers {
			if d.Transport == ACP && a.Tested == "" && a.Type != custom {
				continue // the last row covers it
			}
			driver, err := d.New(agent.Config{Argv: []string{command}})
			if err != nil {
				t.Fatal(err)
			}
			table += fmt.Sprintf("| %s | `%s` | %s | %s |", name, a.Type, d.Transport, a.Tested)
			c, distrusts := driver.Capabilities(), a.Distrusts && d.Transport == a.Best().Transport
			for _, has := range []bool{c.Tools, c.Approvals, c.Steer, c.Interrupt, c.Resume, c.Settings, c.Compact, c.Images, c.Fork, c.Schema, c.Budget, distrusts} {
				table += map[bool]string{true: " yes |", false: " |"}[has]
			}
			table += "\n"
		}
	}
	return table
}

func TestTheManualHasTheCapabilityTable(t *testing.T) {
	const page, begin, end = "../../../docs/agents.md", "<!-- make gen writes this table -->\n", "<!-- end of table -->"
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	before, rest, _ := strings.Cut(string(text), begin)
	table, after, found := strings.Cut(rest, end)
	switch want := capabilityTable(t); {
	case !found:
		t.Fatalf("%s has no place for the table", page)
	case *update:
		if err := os.WriteFile(page, []byte(before+begin+want+end+after), 0o644); err != nil {
			t.Fatal(err)
		}
	case table != want:
		t.Errorf("the table in %s is out of date: run `make gen`", page)
	}
}

func TestTestedVersionsAreThoseThatTheLabInstalls(t *testing.T) {
	data, err := os.ReadFile("../../lab/agents/package.json")
	if err != nil {
		t.Fatal(err)
	}
	var pins struct{ Dependencies map[string]string }
	if err := json.Unmarshal(data, &pins); err != nil {
		t.Fatal(err)
	}
	for _, a := range Agents {
		if pins.Dependencies[a.Package] != a.Tested {
			t.Errorf("%s says %q is tested, and the lab installs %q", a.Type, a.Tested, pins.Dependencies[a.Package])
		}
	}
}

func TestTheTypeComesFromTheCommand(t *testing.T) {
	for want, commands := range map[string][][]string{
		"claude":  {{"/opt/bin/claude", "-c", "codex"}, {"bash", "-lc", `cd "a; pi" && KEY="x y" exec ~/bin/claude`}},
		"aider":   {{"bash", "-c", "aider --message 'ask; claude'"}},
		"amazonq": {{"q", "chat"}},
		"custom":  {{"claude-wrapper"}, {"bash", "-c", "echo claude"}, {"bash", "-c"}, {"python3", "-c", "pi"}},
	} {
		for _, argv := range commands {
			if got := detect(argv); got != want {
				t.Errorf("%q is taken for %s, not %s", argv, got, want)
			}
		}
	}
}
