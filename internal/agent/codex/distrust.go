package codex

import (
	"fmt"
	"path/filepath"

	"github.com/pelletier/go-toml/v2"
)

// distrust returns the flag that overrules the user's trust in a directory. Codex loads a .codex
// folder from each one up to the project's root, and looks up the trust of each.
func distrust(dir string) (string, error) {
	given, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(given)
	if err != nil {
		return "", err
	}
	projects := object{}
	for _, path := range []string{given, resolved} {
		for ; projects[path] == nil; path = filepath.Dir(path) {
			projects[path] = object{"trust_level": "untrusted"}
		}
	}
	// A dotted key cannot hold a path with a dot.
	table, err := toml.Marshal(struct {
		Projects object `toml:"projects,inline"`
	}{projects})
	// Codex takes a value that is not TOML for a string.
	if err == nil {
		err = toml.Unmarshal(table, new(object))
	}
	if err != nil {
		return "", fmt.Errorf("codex cannot be told to distrust %q: %w", dir, err)
	}
	return "--config=" + string(table), nil
}
