package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

func TestBadCommandLines(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp4", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, taken.Close()) }()
	port := strconv.Itoa(taken.Addr().(*net.TCPAddr).Port)
	program := agenttest.StandIn("broken")[0]

	for _, bad := range []struct {
		name, env, args string
		says            []string
	}{
		{"prompt with no agent", "", "server -I hello", []string{"--initial-prompt", "-- claude"}},
		{"capacity with a command", "", "server --max-running 2 -- native-demo", []string{"--max-running", "no command"}},
		{"missing agent", "", "server -- claude", []string{`"claude"`, "install it"}},
		{"missing path", "", "server -t claude -- ./nowhere", []string{"./nowhere", "no such file"}},
		{"not executable", "", "server -t claude -- ./notes", []string{"./notes", "permission denied"}},
		{"unknown type", "", "server --type hal -- native-demo", []string{`"hal"`, "use one of claude"}},
		{"unknown transport", "", "server --transport pigeon -- native-demo", []string{"pigeon", "use native"}},
		{"unknown mode", "", "server --permission-mode yolo -- native-demo", []string{`"yolo"`, "use ask"}},
		{"unknown command", "", "serve", []string{`"serve"`, "server"}},
		{"far-off command", "", "claude", []string{`"claude"`, "--help"}},
		{"agent's flag before --", "", "server claude --model sonnet", []string{"--model", "after --"}},
		{"word before --", "", "server claude -- --model sonnet", []string{`"claude"`, "after it"}},
		{"taken port", "", "server --port " + port + " -- native-demo", []string{port, "taken", "--port"}},
		{"taken port by variable", "AGENTAPI_PORT=" + port, "server -- native-demo", []string{port, "taken"}},
		{"port out of range", "", "server -p 70000 -- native-demo", []string{"70000", "65535"}},
		{"bind with a port", "", "server --bind 127.0.0.1:1 -- native-demo", []string{"--bind", "--port"}},
		{"agent's own protocol flag", "", "server -t claude -- PROGRAM --print", []string{"remove --print"}},
		{"mode twice", "", "server -t claude --permission-mode ask -- PROGRAM --permission-mode plan", []string{"twice", "remove"}},
		{"token and no auth", "", "server --no-auth --api-token=s3cret -- native-demo", []string{"--no-auth", "remove one"}},
		{"token and no auth by variable", "AGENTAPI_NO_AUTH=true", "server --api-token=s3cret -- native-demo", []string{"--no-auth"}},
		{"empty token", "", "server --api-token= -- native-demo", []string{"--api-token", "give it a value"}},
		{"token with a space", "", "server --api-token s3cret -- native-demo", []string{"--api-token=VALUE"}},
		{"token with a space and no --", "", "server --api-token s3cret native-demo", []string{"--api-token=VALUE"}},
		{"bad number", "AGENTAPI_PORT=http", "server -- native-demo", []string{`AGENTAPI_PORT="http"`, "number", "unset"}},
		{"bad switch", "AGENTAPI_AUTO_CONTINUE=perhaps", "server -- native-demo", []string{"AGENTAPI_AUTO_CONTINUE", "true or false"}},
		{"bad duration", "AGENTAPI_IDLE_TIMEOUT=5", "server -- native-demo", []string{"AGENTAPI_IDLE_TIMEOUT", "30s"}},
		{"bad origin", "AGENTAPI_ALLOWED_ORIGINS=a.example", "server -- native-demo", []string{"a.example", "https://"}},
		{"state file is a folder", "", "server --state-db . -- native-demo", []string{"name a file"}},
		{"pid file is a folder", "", "server --pid-file . -- native-demo", []string{"--pid-file", "directory"}},
		{"pid file holds something else", "", "server --pid-file notes -- native-demo", []string{"notes", "name another file"}},
	} {
		t.Run(bad.name, func(t *testing.T) {
			site := newSite(t).with(strings.Fields(bad.env)...)
			notes := site.write("notes", "mine")
			args := strings.Fields(bad.args)
			for i := range args {
				args[i] = strings.ReplaceAll(args[i], "PROGRAM", program)
			}
			site.with("AGENTAPI_STATE_DB=state.db", "AGENTAPI_PID_FILE=pid").refusal(args...).is(containing(bad.says...)).is(not(containing("s3cret")))
			left, err := filepath.Glob(site.path("*"))
			must(t, err)
			expect(t, "the files left", arr{left, readFile(t, notes)}, arr{arr{notes}, "mine"})
		})
	}
}

func TestVersionAndHelp(t *testing.T) {
	t.Parallel()
	site := newSite(t).with("AGENTAPI_API_TOKEN=s3cret")
	// Install scripts compare the last word.
	version := site.serve("--", demo).get("/health").at("version").is(matching(`^[1-9]\d*\.\d+\.\d+$`)).str()
	expect(t, "--version", site.output("--version"), "agentapi version "+version+"\n")
	help := site.output("server", "--help")
	expect(t, "--help", arr{help, help}, arr{containing("--state-db", "AGENTAPI_", "3284"), not(containing("s3cret"))})
}

func TestFlagsWinOverVariables(t *testing.T) {
	t.Parallel()
	site := newSite(t).with("AGENTAPI_PERMISSION_MODE=Default", "AGENTAPI_TYPE=claude", "AGENTAPI_IDLE_TIMEOUT=")
	site.start("--", demo).get("/status").is(obj{"agent_type": "claude", "settings": obj{"permission_mode": "ask"}})
	s := site.with("AGENTAPI_PORT=bad").start("--port", "0", "--permission-mode", "bypassPermissions", demo)
	s.get("/status").is(obj{"settings": obj{"permission_mode": "bypass"}})
	s.ask("approve").is(containing("allowed"))
}

func TestPIDFile(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	file, args := site.path("run/agentapi.pid"), []string{"--pid-file", "run/agentapi.pid", "--", demo}
	s := site.start(args...)
	site.refusal(append([]string{"server"}, args...)...).is(containing("a running server", "agentapi.pid"))
	expect(t, "the file", readFile(t, file), fmt.Sprintln(s.cmd.Process.Pid))

	s.kill()
	s = s.again()
	expect(t, "the file after a crash", readFile(t, file), fmt.Sprintln(s.cmd.Process.Pid))
	s.stop()
	expect(t, "the file is left", site.exists("run/agentapi.pid"), false)
}

func TestSignals(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		s := startDemo(t)
		upload := s.upload("a.txt", "a")
		s.signal(syscall.SIGUSR1) // shutdown scripts send it first
		s.ask("still here")
		s.signal(sig)
		expect(t, "the exit code after "+sig.String(), s.wait(), 0)
		if _, err := os.Stat(upload); !os.IsNotExist(err) {
			t.Errorf("with no --state-db an upload must go with the server: %v", err)
		}
	}
}

func TestPortAnswersBeforeTheAgentIsReady(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	s := site.serve(standIn("mute")...)
	s.get("/status").is(obj{"status": "running", "lifecycle": "starting", "agent_type": "claude"})
	s.get("/health").is(obj{"status": "ok"})
	s.call("GET /ready", nil).hasStatus(503).is(obj{"ready": false})
	s.dispatch("steer", "early").is(obj{"queued": true})
	s.call("GET /settings", nil).problem(409)
	s.call("POST /interrupt", nil).problem(409)
	s.queued().each("content").is(arr{"early"})

	var pid int
	lab.Eventually(t, "the agent to run", func() bool {
		text, _ := os.ReadFile(site.path("pid"))
		_, err := fmt.Sscanf(string(text), "%d\n", &pid)
		return err == nil
	})
	s.stop()
	if syscall.Kill(pid, 0) == nil {
		t.Error("the agent outlived the server")
	}
}

func TestAgentThatCannotStart(t *testing.T) {
	t.Parallel()
	s := newSite(t).serve(standIn("broken")...)
	s.await("agent_error", obj{"level": "error"}).at("message").is(containing("exit status 3", "no licence was found"))
	s.dispatch("queue", "kept").is(obj{"queued": true})
	s.awaitStatus(obj{"lifecycle": "failed", "status": "running"})
	s.call("GET /ready", nil).hasStatus(503)
	s.queued().each("content").is(arr{"kept"})
}
