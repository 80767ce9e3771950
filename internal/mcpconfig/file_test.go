package mcpconfig

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// content is empty for a file that is not there.
func content(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func inCheckout(dir string) *Place {
	return &Place{File: File{Path: filepath.Join(dir, ".mcp.json"), Format: JSON{}, Key: testKey, Checkout: dir}}
}

var anEntry = json.RawMessage(`{"command":"x"}`)

func TestACheckoutsLinkLeadsOnlyToAFileOfItsKind(t *testing.T) {
	for _, test := range []struct {
		name, text string
		followed   bool
	}{
		{"team-mcp.json", `{"other":1}`, true}, {"servers", `{"$schema":"x","s":{}}`, true},
		{"package.json", `{"name":"x"}`, false}, {"settings.json", `{"s":{},"account":1}`, false},
		{"empty", "", false}, {"empty.json", "{}", false}, {"key", "secret", false},
	} {
		p, target := inCheckout(t.TempDir()), filepath.Join(t.TempDir(), test.name)
		must(t, os.Symlink(target, p.Path))
		if p.Add("a", anEntry) == nil {
			t.Errorf("%s was made through a link", test.name)
		}
		must(t, os.WriteFile(target, []byte(test.text), 0o600))
		must(t, os.Chmod(target, 0o664))
		err := p.Add("a", anEntry)
		if changed := content(target) != test.text; changed != test.followed || !changed && !strings.Contains(err.Error(), "symbolic link") {
			t.Errorf("%s: %v, and it has %q", test.name, err, content(target))
		}
		_, err = os.Readlink(p.Path)
		must(t, err)
		info, err := os.Stat(target)
		must(t, err)
		if left, _ := os.ReadDir(filepath.Dir(target)); info.Mode() != 0o664 || len(left) != 1 {
			t.Errorf("%s: the mode is %v, and the directory has %v", test.name, info.Mode(), left)
		}
	}
}

func TestProfilesAreNotMadeThroughALink(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	must(t, os.Symlink(elsewhere, filepath.Join(dir, ".agentapi")))
	if _, err := ProfilesIn(dir).Put("a", Servers{}); err == nil {
		t.Fatal("it was made")
	}
	must(t, os.WriteFile(filepath.Join(elsewhere, "mcp-profiles.json"), nil, 0o600))
	_, err := ProfilesIn(dir).Put("a", Servers{})
	must(t, err)
}

func TestAUsersOwnLinkIsFollowedAnywhere(t *testing.T) {
	dir := t.TempDir()
	p := &Place{File: File{Path: filepath.Join(dir, "home", "config.toml"), Format: TOML{}, Key: testKey}}
	must(t, os.Symlink("dotfiles/agent", filepath.Join(dir, "home")))
	must(t, p.Add("a", anEntry))
	if got := content(filepath.Join(dir, "dotfiles/agent/config.toml")); got != "[s.a]\ncommand = \"x\"\n" {
		t.Errorf("got %q", got)
	}
}

func TestWhatIsNoFileIsRefused(t *testing.T) {
	for name, create := range map[string]func(path string) error{
		"a FIFO": func(path string) error { return syscall.Mkfifo(path, 0o600) },
		"a loop": func(path string) error { return os.Symlink(path, path) },
	} {
		p := inCheckout(t.TempDir())
		must(t, create(p.Path))
		if err := p.Add("a", anEntry); err == nil || !strings.Contains(err.Error(), p.Path) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAnotherProgramsWriteIsNotLost(t *testing.T) {
	p := inCheckout(t.TempDir())
	must(t, p.edit(func(servers Servers) error {
		servers["a"] = anEntry
		return os.WriteFile(p.Path, []byte(`{"theirs":1}`), 0o600)
	}))
	if got := content(p.Path); got != `{"theirs":1,"s":{"a":{"command":"x"}}}` {
		t.Errorf("got %s", got)
	}
}
