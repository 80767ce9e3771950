package e2e

import (
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

// A site is where agentapi runs. Its with, in and reading methods return a changed copy.
type site struct {
	t     *testing.T
	dir   string
	env   []string
	stdin io.Reader
	// stdout, if set, takes the place of the log.
	stdout *os.File
	// binary, if set, runs in place of the checkout's.
	binary string
}

// anyPort keeps every test off the default port.
const anyPort = "AGENTAPI_PORT=0"

// newSite is an empty directory with no real agent, so it works under -short.
func newSite(t *testing.T) site {
	return site{t: t, dir: t.TempDir(), env: []string{
		anyPort, "HOME=" + t.TempDir(), "TMPDIR=" + t.TempDir(), "PATH=" + t.TempDir(), "GORACE=atexit_sleep_ms=0",
	}}
}

// labSite is a lab's project, with its environment as it is now.
func labSite(t *testing.T, l *lab.Lab) site {
	return site{t: t, dir: l.Dir, env: l.Env}.with(anyPort)
}

func (s site) with(env ...string) site {
	s.env = slices.Concat(s.env, env)
	return s
}

func (s site) in(dir string) site {
	s.dir = dir
	return s
}

func (s site) reading(stdin io.Reader) site {
	s.stdin = stdin
	return s
}

func (s site) path(name string) string { return filepath.Join(s.dir, name) }

func (s site) exists(name string) bool {
	_, err := os.Stat(s.path(name))
	return err == nil
}

// write makes a file, and returns its path.
func (s site) write(name, text string) string {
	s.t.Helper()
	must(s.t, os.WriteFile(s.path(name), []byte(text), 0o600))
	return s.path(name)
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func modeOf(t testing.TB, path string) fs.FileMode {
	t.Helper()
	info, err := os.Stat(path)
	must(t, err)
	return info.Mode().Perm()
}

// A process is one run of agentapi.
type process struct {
	site site
	cmd  *exec.Cmd
	// logs holds its output. Unlike a pipe, a file does not tie us to its descendants.
	logs  string
	ended chan struct{}
}

// spawn starts agentapi. If it still runs when the test ends, it must obey SIGTERM.
func (s site) spawn(args ...string) *process {
	s.t.Helper()
	if s.binary == "" {
		s.binary = lab.Binary(s.t)
	}
	p := &process{site: s, cmd: exec.Command(s.binary, args...), logs: s.t.TempDir(), ended: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdin = s.dir, s.env, s.stdin
	for name, stream := range map[string]*io.Writer{"stdout": &p.cmd.Stdout, "stderr": &p.cmd.Stderr} {
		file, err := os.Create(filepath.Join(p.logs, name))
		must(s.t, err)
		defer func() { must(s.t, file.Close()) }()
		*stream = file
	}
	if s.stdout != nil {
		p.cmd.Stdout = s.stdout
	}
	must(s.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // wait reports how it went
		close(p.ended)
	}()
	s.t.Cleanup(func() {
		defer func() {
			_ = p.cmd.Process.Kill() // it has usually ended
			<-p.ended
			if log := p.stderr(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
				s.t.Errorf("agentapi %q crashed:\n%s", args, log)
			} else if s.t.Failed() {
				s.t.Logf("agentapi %q wrote:\n%s", args, log)
			}
		}()
		if p.running() {
			p.stop()
		}
	})
	return p
}

func (p *process) stdout() string { return readFile(p.site.t, filepath.Join(p.logs, "stdout")) }
func (p *process) stderr() string { return readFile(p.site.t, filepath.Join(p.logs, "stderr")) }

func (p *process) running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// wait returns the exit code, which is -1 after a fatal signal.
func (p *process) wait() int {
	p.site.t.Helper()
	lab.Eventually(p.site.t, "agentapi to exit", func() bool { return !p.running() })
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) signal(sig syscall.Signal) {
	p.site.t.Helper()
	must(p.site.t, p.cmd.Process.Signal(sig))
}

func (p *process) stop() {
	p.site.t.Helper()
	p.signal(syscall.SIGTERM)
	expect(p.site.t, "the exit code after SIGTERM", p.wait(), 0)
}

func (p *process) kill() {
	p.site.t.Helper()
	p.signal(syscall.SIGKILL)
	p.wait()
}

var listening = regexp.MustCompile(`listening on (\S+)\n`)

// settle waits until the process listens, and returns its URL, or until it exits.
func (p *process) settle() (url string) {
	p.site.t.Helper()
	lab.Eventually(p.site.t, "agentapi to listen or exit", func() bool {
		running := p.running()
		if match := listening.FindStringSubmatch(p.stderr()); match != nil {
			url = match[1]
		}
		return url != "" || !running
	})
	return url
}

// output runs a command that must succeed, and returns what it printed.
func (s site) output(args ...string) string {
	s.t.Helper()
	p := s.spawn(args...)
	expect(s.t, "the exit code and stderr", arr{p.wait(), p.stderr()}, arr{0, ""})
	return p.stdout()
}

// refusal runs a command that must fail with just one line, and returns that line.
func (s site) refusal(args ...string) value {
	s.t.Helper()
	p := s.spawn(args...)
	if p.settle() != "" {
		s.t.Fatalf("agentapi %q was not refused", args)
	}
	expect(s.t, "the exit code, stdout and stderr", arr{p.wait(), p.stdout(), p.stderr()}, arr{1, "", matching(`^agentapi: .+\n$`)})
	return value{s.t, "the refusal", p.stderr()}
}

// A server is a process that listens, and a client of it.
type server struct {
	*process
	client
}

// serve runs `agentapi server` until the port answers. The agent may not be ready yet.
func (s site) serve(args ...string) *server {
	s.t.Helper()
	p := s.spawn(append([]string{"server"}, args...)...)
	url := p.settle()
	if url == "" {
		s.t.Fatal("the server exited")
	}
	transport := &http.Transport{ExpectContinueTimeout: lab.Patience}
	s.t.Cleanup(transport.CloseIdleConnections)
	return &server{p, client{t: s.t, transport: transport, url: url}}
}

// start is serve, and then waits until the agent has started.
func (s site) start(args ...string) *server {
	s.t.Helper()
	srv := s.serve(args...)
	srv.awaitStatus(obj{"lifecycle": matching("^(ready|running)$")})
	return srv
}

// again starts the same command line, after stop or kill.
func (s *server) again() *server {
	s.t.Helper()
	return s.site.start(s.cmd.Args[2:]...)
}

// startDemo starts the simulated agent at a site of its own.
func startDemo(t *testing.T, flags ...string) *server {
	t.Helper()
	return newSite(t).start(append(flags, "--", demo)...)
}
