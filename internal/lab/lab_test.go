package lab_test

import (
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/lab"
)

// start runs cmd for no longer than the test or lab.Patience, and returns how to wait for it.
func start(t *testing.T, cmd *exec.Cmd) (wait func() error) {
	t.Helper()
	cmd.WaitDelay = 10 * time.Second
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	wait = sync.OnceValue(cmd.Wait)
	timer := time.AfterFunc(lab.Patience, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		timer.Stop()
		_ = cmd.Process.Kill()
		_ = wait()
	})
	return wait
}
