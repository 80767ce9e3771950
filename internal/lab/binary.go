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

const commands = "github.com/agentapi/agentapi/cmd/"

// Binary returns the path of agentapi, built from this checkout on first use, with the race
// detector if the test has it. It works with -short too.
func Binary(t testing.TB) string {
	t.Helper()
	return built(t, "agentapi")
}

// HubBinary is like Binary, for agentapi-hub.
func HubBinary(t testing.TB) string {
	t.Helper()
	return built(t, "agentapi-hub")
}

func built(t testing.TB, name string) string {
	t.Helper()
	requireMain(t)
	forbidCaching()
	path, err := binary(name)
	if err != nil {
		t.Fatalf("lab: %v", err)
	}
	return path
}

// localBuild prepares the builds into dir now, before a test can change the environment or the
// working directory, and returns the function that runs one by its program's name.
func localBuild(ctx context.Context, dir string) func(name string) (string, error) {
	builds := map[string]func() (string, error){}
	for _, name := range []string{"agentapi", "agentapi-hub"} {
		builds[name] = prepareBuild(ctx, dir, name)
	}
	return func(name string) (string, error) { return builds[name]() }
}

func prepareBuild(ctx context.Context, dir, name string) func() (string, error) {
	info, ok := debug.ReadBuildInfo()
	race := ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	path := filepath.Join(dir, name)
	cmd := exec.CommandContext(ctx, "go", "build", fmt.Sprintf("-race=%t", race), "-ldflags=-w", "-o", path, commands+name)
	cmd.Env = append(os.Environ(), "GOTMPDIR="+dir)
	cmd.Dir, _ = os.Getwd()
	cmd.WaitDelay = time.Second
	return sync.OnceValues(func() (string, error) {
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("build %s: %w\n%s", name, err, out)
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
			serving.Go(func() {
				var name string
				var result buildResult
				err := json.NewDecoder(conn).Decode(&name)
				if err == nil {
					result.Path, err = build(name)
				}
				if err != nil {
					result.Error = err.Error()
				}
				_ = json.NewEncoder(conn).Encode(result) // the other end reports a missing answer
				_ = conn.Close()
			})
		}
	})
	return func() {
		cancel()
		_ = listener.Close()
		serving.Wait()
	}, nil
}

// remoteBuild returns a function that asks serveBuild.
func remoteBuild(socket string) func(name string) (string, error) {
	return func(name string) (string, error) {
		conn, err := net.Dial("unix", socket)
		if err != nil {
			return "", err
		}
		defer func() { _ = conn.Close() }()
		if err := json.NewEncoder(conn).Encode(name); err != nil {
			return "", err
		}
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
