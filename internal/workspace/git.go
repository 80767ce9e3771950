// Package workspace reads an agent's directory, gives it a git worktree, and keeps checkpoints of it.
//
// An agent can write a repository's configuration, so that must never make us run a program. Git
// sees it only in plumbing commands that convert no file. The others run isolated from it.
package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/agentapi/agentapi/internal/proc"
)

const (
	// maxGitOutput is room for a listing of over a million files.
	maxGitOutput = 256 << 20
	maxGitStderr = 2 << 10
)

var errTooMuchOutput = errors.New("too much output")

// forcedConfig wins over every configuration file, also in the commands that git itself starts.
var forcedConfig = []string{
	"-c", "core.fsmonitor=",
	"-c", "core.hooksPath=" + os.DevNull,
	// Newer gits also take hooks from the configuration. These are the events that we cause.
	"-c", "hook.reference-transaction.enabled=false",
	"-c", "hook.post-index-change.enabled=false",
	"-c", "hook.post-checkout.enabled=false",
	"-c", "core.bigFileThreshold=16m", // larger files are diffed as binary
	"-c", "core.logAllRefUpdates=true", // "always" would give our refs a reflog
	"-c", "core.filesRefLockTimeout=1000",
	"-c", "core.quotePath=false",
	"-c", "log.showSignature=false",
	"-c", "submodule.recurse=false",
}

var forcedEnv = []string{
	"GIT_ALLOW_PROTOCOL=none", "GIT_NO_LAZY_FETCH=1", "GIT_TERMINAL_PROMPT=0",
	"GIT_LITERAL_PATHSPECS=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0",
	"LC_ALL=C", // we read a few of git's messages
}

// A git says where and how git is run. Its with and reading methods return a changed copy.
type git struct {
	dir   string
	env   []string
	stdin string
	// limit, if set, replaces maxGitOutput.
	limit int
}

func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

func (g git) reading(stdin string) git {
	g.stdin = stdin
	return g
}

// IsDiskFull says whether an error of ours or of git's is for want of room. Git tells only in words.
func IsDiskFull(err error) bool {
	return err != nil && strings.Contains(strings.ToLower(err.Error()), syscall.ENOSPC.Error())
}

// A gitError is a command that ran and failed.
type gitError struct {
	command, stderr string
	code            int
}

func (e *gitError) Error() string {
	return fmt.Sprintf("git %s failed with status %d: %s", e.command, e.code, e.stderr)
}

func gitSaid(err error, words string) bool {
	failure, ok := errors.AsType[*gitError](err)
	return ok && strings.Contains(failure.stderr, words)
}

// run is the only place that starts git. With errTooMuchOutput it also returns what fitted.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", slices.Concat([]string{"--no-pager"}, forcedConfig, args)...)
	inherited := proc.Environ(os.Environ(), func(name, _ string) bool { return strings.HasPrefix(name, "GIT_") })
	cmd.Dir, cmd.Env = g.dir, slices.Concat(inherited, forcedEnv, g.env)
	stdout, stderr := &capped{limit: maxGitOutput}, &capped{limit: maxGitStderr, discards: true}
	if g.limit > 0 {
		stdout.limit = g.limit
	}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if g.stdin != "" {
		cmd.Stdin = strings.NewReader(g.stdin)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// SIGTERM lets git remove its lock files. SIGKILL follows after WaitDelay.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 10 * time.Second

	err := cmd.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case stdout.full:
		return stdout.data.String(), fmt.Errorf("git %s: %w", args[0], errTooMuchOutput)
	case err == nil:
		return stdout.data.String(), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("git %s did not finish: %w", args[0], ctx.Err())
	case exited:
		return "", &gitError{args[0], strings.TrimSpace(stderr.data.String()), exit.ExitCode()}
	}
	return "", fmt.Errorf("cannot run git: %w", err)
}

// line is run for a command that prints one line.
func (g git) line(ctx context.Context, args ...string) (string, error) {
	out, err := g.run(ctx, args...)
	return strings.TrimSuffix(out, "\n"), err
}

// resolve returns the object that a revision names, or "" if there is none.
func (g git) resolve(ctx context.Context, revision string) (string, error) {
	id, err := g.line(ctx, "rev-parse", "--quiet", "--verify", "--end-of-options", revision)
	if failure, ok := errors.AsType[*gitError](err); ok && failure.code == 1 {
		return "", nil
	}
	return id, err
}

// records splits the output of a command run with -z.
func records(out string) []string {
	all := strings.Split(out, "\x00")
	return all[:len(all)-1]
}

// capped keeps the start of a stream. Unless it discards the rest, the writer gets a broken pipe.
type capped struct {
	data           bytes.Buffer
	limit          int
	discards, full bool
}

func (c *capped) Write(p []byte) (int, error) {
	n, err := c.ReadFrom(bytes.NewReader(p))
	return int(n), err
}

// ReadFrom spares each pipe io.Copy's buffer, which is far larger than most of git's output.
func (c *capped) ReadFrom(r io.Reader) (int64, error) {
	n, err := c.data.ReadFrom(io.LimitReader(r, int64(c.limit-c.data.Len()+1)))
	if c.data.Len() <= c.limit {
		return n, err
	}
	c.data.Truncate(c.limit)
	if c.full = true; !c.discards {
		return n - 1, errTooMuchOutput
	}
	rest, err := io.Copy(io.Discard, r)
	return n + rest, err
}
