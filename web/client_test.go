package web

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

// TestClient tests the TypeScript client as a user gets it: packed, and installed with no network.
func TestClient(t *testing.T) {
	labs, project := serveLabs(t), t.TempDir()
	env := append(os.Environ(), "AGENTAPI_BINARY="+lab.Binary(t), "LAB_URL="+labs, "CLIENT_PROJECT="+project,
		"npm_config_cache="+t.TempDir(), "npm_config_offline=true", "npm_config_update_notifier=false")
	run := func(dir, name string, args ...string) {
		t.Helper()
		cmd := exec.Command(name, args...)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, os.Stdout, os.Stderr
		if err := cmd.Run(); err != nil {
			t.Fatalf("%s: %v", cmd, err)
		}
	}
	run("client", "npm", "pack", "--loglevel=error", "--pack-destination", project)
	packed, _ := filepath.Glob(filepath.Join(project, "*.tgz")) // if there is none, no test finds the package
	run(project, "npm", append([]string{"install", "--no-audit", "--no-fund", "--prefix", project}, packed...)...)
	tests, err := filepath.Glob("client/tests/*.test.js")
	if len(tests) == 0 {
		t.Fatalf("the client has no tests (%v)", err)
	}
	run(".", "node", append([]string{"--test", "--test-reporter=spec", "--test-timeout=600000"}, tests...)...)
}
