package e2e

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/agentapi/agentapi/internal/lab"
)

func TestAFullDiskIsLoggedAndMeasured(t *testing.T) {
	t.Parallel()
	s := startDemo(t, "--state-db", "state.db", "--log-format", "json")
	s.ask("echo one")
	s.metrics().is(obj{"agentapi_sessions_unsaved": 0})
	limit := func(bytes uint64) {
		must(t, unix.Prlimit(s.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	limit(4000) // which leaves room for the log
	for range 2 {
		s.call("POST /message", userMessage("echo two")).problem(507)
	}
	s.metrics().is(obj{"agentapi_sessions_unsaved": 1})
	limit(unix.RLIM_INFINITY)
	lab.Eventually(t, "the store to recover", func() bool { return s.metrics().fits(obj{"agentapi_sessions_unsaved": 0}) })
	s.stop()
	s.logged().where(obj{"msg": containing("the store")}).is(arr{
		obj{"level": "ERROR", "session": present, "error": present}, obj{"level": "INFO", "msg": containing("again")},
	})
}
