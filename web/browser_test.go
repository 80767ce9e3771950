package web

import (
	"flag"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/google/shlex"

	"github.com/agentapi/agentapi/internal/lab"
)

var (
	playwright = flag.String("playwright", "", "arguments for `playwright test`, split as a shell would")
	screens    = flag.Bool("screens", false, "leave a picture of each screen in out/screens")
)

func TestMain(m *testing.M) { lab.Main(m) }

// TestBrowser runs Playwright inside the lab's namespaces, so that its tests may start real agents.
func TestBrowser(t *testing.T) {
	labs := serveLabs(t)
	args, err := shlex.Split(*playwright)
	if err != nil {
		t.Fatalf("-playwright: %v", err)
	}
	const cli = "node_modules/@playwright/test/cli.js"
	if _, err := os.Stat(cli); err != nil {
		t.Fatalf("Playwright is not installed: run `make web/node_modules` (%v)", err)
	}
	cmd := exec.Command("node", append([]string{cli, "test"}, args...)...)
	cmd.Env = append(os.Environ(), "AGENTAPI_BINARY="+lab.Binary(t), "AGENTAPI_HUB_BINARY="+lab.HubBinary(t),
		"LAB_URL="+labs, "SCREENS="+strconv.FormatBool(*screens))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		t.Fatalf("playwright: %v", err)
	}
}
