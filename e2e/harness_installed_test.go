package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// installed is a site that runs a given binary in place of the checkout's. Only the methods in
// this file run that binary.
type installed struct {
	site
	binary string
}

// install puts a copy of a binary alone in a directory.
func (s site) install(binary string) installed {
	s.t.Helper()
	dir, err := filepath.EvalSymlinks(s.t.TempDir())
	must(s.t, err)
	// If this process wrote it, another test's child could inherit it open, and it would not run.
	must(s.t, exec.Command("cp", binary, filepath.Join(dir, "agentapi")).Run())
	return installed{s, filepath.Join(dir, "agentapi")}
}

// files describes all that is in the binary's directory, to show that nothing has changed.
func (s installed) files() (files arr) {
	s.t.Helper()
	entries, err := os.ReadDir(filepath.Dir(s.binary))
	must(s.t, err)
	for _, entry := range entries {
		info, err := entry.Info()
		must(s.t, err)
		files = append(files, fmt.Sprintln(info.Name(), info.Mode(), info.Size(), info.ModTime(), info.Sys().(*syscall.Stat_t).Ino))
	}
	return files
}

func (s installed) spawn(args ...string) *process {
	s.t.Helper()
	p := &process{site: s.site, cmd: exec.Command(s.binary, args...), logs: s.t.TempDir(), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = s.dir, s.env
	for name, stream := range map[string]*io.Writer{"stdout": &p.cmd.Stdout, "stderr": &p.cmd.Stderr} {
		file, err := os.Create(filepath.Join(p.logs, name))
		must(s.t, err)
		defer func() { must(s.t, file.Close()) }()
		*stream = file
	}
	must(s.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // wait reports how it went
		close(p.ended)
	}()
	s.t.Cleanup(func() {
		defer func() { _ = p.cmd.Process.Kill() }() // it has usually ended
		if p.running() {
			p.stop()
		}
	})
	return p
}

func (s installed) output(args ...string) string {
	s.t.Helper()
	p := s.spawn(args...)
	expect(s.t, "the exit code and stderr", arr{p.wait(), p.stderr()}, arr{0, ""})
	return p.stdout()
}

func (s installed) refusal(args ...string) value {
	s.t.Helper()
	p := s.spawn(args...)
	expect(s.t, "the exit code, stdout and stderr", arr{p.wait(), p.stdout(), p.stderr()}, arr{1, "", matching(`^agentapi: .+\n$`)})
	return value{s.t, "the refusal", p.stderr()}
}

func (s installed) serve(args ...string) *server {
	s.t.Helper()
	p := s.spawn(append([]string{"server"}, args...)...)
	url := p.settle()
	if url == "" {
		s.t.Fatal("the server exited: ", p.stderr())
	}
	transport := &http.Transport{}
	s.t.Cleanup(transport.CloseIdleConnections)
	return &server{p, client{t: s.t, transport: transport, url: url}}
}

// version is the last word of --version, as install scripts read it.
func (s installed) version() string {
	s.t.Helper()
	words := strings.Fields(s.output("--version"))
	return words[len(words)-1]
}
