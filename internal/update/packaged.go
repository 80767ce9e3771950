package update

import (
	"context"
	"os/exec"
	"strings"
)

// packageManager names the one that owns a file, if any. It would take a replaced file for a
// damaged one, and put an older version back at its next upgrade.
func packageManager(ctx context.Context, path string) string {
	switch {
	case strings.HasPrefix(path, "/nix/store/"):
		return "Nix"
	case strings.Contains(path, "/Cellar/"), strings.Contains(path, "/Caskroom/"):
		return "Homebrew"
	}
	pattern := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(path)
	// Each command succeeds only for a file of one of its packages.
	for _, query := range []struct {
		manager string
		command []string
	}{
		{"dpkg", []string{"dpkg-query", "--search", pattern}},
		{"rpm", []string{"rpm", "--query", "--file", path}},
		{"pacman", []string{"pacman", "--query", "--owns", path}},
	} {
		if exec.CommandContext(ctx, query.command[0], query.command[1:]...).Run() == nil {
			return query.manager
		}
	}
	return ""
}
