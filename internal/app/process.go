package app

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"syscall"
)

// OnStopSignal gives a context that ends when the process is told to stop.
func OnStopSignal() (context.Context, context.CancelFunc) {
	signals := []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(context.Background(), signals...)
}

// OutliveReaders has a write to a closed pipe fail, where it would kill us before we have tidied up.
func OutliveReaders() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// keepHeapTight collects early. Sessions and streams live long and pin the heap's pages, so the
// server keeps about as much memory as its peak was.
func keepHeapTight() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(20)
	}
}

// WorkingDirectory has no symbolic links in it.
func WorkingDirectory() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}

// stateDirectory is the user's, as the XDG specification places it.
func stateDirectory() (string, error) {
	dir := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(dir) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(dir, "agentapi"), nil
}
