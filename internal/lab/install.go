package lab

import (
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

var (
	//go:embed agents/package.json
	pins string
	//go:embed agents/package-lock.json
	pinsLock string
)

// installDir finds where scripts/install-agents put the agents that this checkout pins.
func installDir() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	key := sha256.Sum256([]byte(pins + pinsLock))
	dir := filepath.Join(cache, "agentapi-dev", fmt.Sprintf("agents-%x", key[:8]))
	for _, file := range []string{"installed", "node/bin/node"} {
		if _, err := os.Stat(filepath.Join(dir, file)); err != nil {
			return "", errors.New("the pinned agents are not installed: run `make agents`, or leave them out with `go test -short`")
		}
	}
	return dir, nil
}

// searchPath is the PATH inside the lab, for the agents installed in dir.
func searchPath(dir string) string {
	return strings.Join([]string{binDir(dir), filepath.Join(dir, "node/bin"), "/usr/local/bin:/usr/sbin:/usr/bin:/bin"}, ":")
}

func binDir(dir string) string { return filepath.Join(dir, "node_modules/.bin") }
