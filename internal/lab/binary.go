package lab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"time"
)

const mainPackage = "github.com/agentapi/agentapi/cmd/agentapi"

// Binary returns the path of agentapi, built from this checkout on first use, with the race
// detector if the test has it. It works with -short too.
func Binary(t testing.TB) string {
	t.Helper()
	requireMain(t)
	forbidCaching()
	path, err := binary()
	if err != nil {
		t.Fatalf("lab: %v", err)
	}
	return path
}

// localBuild prepares a build into dir now, before a test can change the environment or the
// working directory, and returns the function that runs it.
func localBuild(ctx context.Context, dir string) func() (string, error) {
	info, ok := debug.ReadBuildInfo()
	race := ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	path := filepath.Join(dir, "agentapi")
	cmd := exec.CommandContext(ctx, "go", "build", fmt.Sprintf("-race=%t", race), "-ldflags=-w", "-o", path, mainPackage)
	cmd.Env = append(os.Environ(), "GOTMPDIR="+dir)
	cmd.Dir, _ = os.Getwd()
	cmd.WaitDelay = time.Second
	return sync.OnceValues(func() (string, error) {
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build agentapi: %w\n%s", err, out)
		}
		return path, nil
	})
}

type buildResult struct{ Path, Error string }

// serveBuild answers each connection to a Unix socket with the result of the build. It runs
// outside the namespaces, since Go needs the user's settings and may download modules.
func serveBuild(socket, dir string) (stop func(), err error) {
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	build := localBuild(ctx, dir)
	var serving sync.WaitGroup
	serving.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			var result buildResult
			if result.Path, err = build(); err != nil {
				result.Error = err.Error()
			}
			_ = json.NewEncoder(conn).Encode(result) // the other end reports a missing answer
			_ = conn.Close()
		}
	})
	return func() {
		cancel()
		_ = listener.Close()
		serving.Wait()
	}, nil
}

// remoteBuild returns a function that asks serveBuild.
func remoteBuild(socket string) func() (string, error) {
	return func() (string, error) {
		conn, err := net.Dial("unix", socket)
		if err != nil {
			return "", err
		}
		defer func() { _ = conn.Close() }()
		var result buildResult
		if err := json.NewDecoder(conn).Decode(&result); err != nil {
			return "", fmt.Errorf("wait for the build: %w", err)
		}
		if result.Error != "" {
			return "", errors.New(result.Error)
		}
		return result.Path, nil
	}
}
