package claude

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
	"github.com/agentapi/agentapi/internal/proc"
)

const titleCall = `"required":["title"]`

func TestRealResumeTitleAndClear(t *testing.T) {
	l := lab.New(t)
	run := startReal(t, l, agent.Launch{})
	first := run.Current().Identified
	equal(t, "resumable before a prompt", first.Resumable, false)
	completed(t, run.Ask("hi"), "ok") // too short to name
	completed(t, run.Ask("walrus [[say one]]"), "one")
	equal(t, "title", agenttest.Await[agent.Titled](run.Recorder, nil).Title, "Scripted title")
	completed(t, run.Ask("another [[say two]]"), "two")
	run.Close()

	run = startReal(t, l, agent.Launch{Resume: first.ID})
	equal(t, "identity", run.Current().Identified, agent.Identified{ID: first.ID, Resumable: true})
	completed(t, run.Ask("[[recall walrus]]"), "remembered")
	equal(t, "title calls", modelSaw(l, titleCall), 1)

	completed(t, run.Ask("/clear"), "")
	second := run.Current().Identified
	if second.ID == first.ID || second.Resumable {
		t.Fatalf("after /clear: %+v", second)
	}
	completed(t, run.Ask("otter [[recall walrus]]"), "forgotten")
	agenttest.Await(run.Recorder, func(agent.Titled) bool { return modelSaw(l, titleCall) == 2 })
	run.Ask("/rename mine")
	equal(t, "title", run.Current().Title, "mine")
	run.Close()
	completed(t, startReal(t, l, agent.Launch{Resume: second.ID}).Ask("[[recall otter]]"), "remembered")

	for _, id := range []string{uuid.NewString(), "mine", "--help"} {
		if _, err := tryReal(t, l, agent.Launch{Resume: id}); !errors.Is(err, agent.ErrSessionGone) {
			t.Errorf("resuming %s: %v", id, err)
		}
	}
}

func TestRealResumeAfterKill(t *testing.T) {
	l := lab.New(t)
	var pid atomic.Int64
	run := startReal(t, l, agent.Launch{
		Spawned: func(id proc.Identity) { pid.Store(int64(id.PID)) },
		Emit: func(event agent.Event) {
			if e, ok := event.(agent.Identified); ok && e.Resumable {
				if err := syscall.Kill(int(pid.Load()), syscall.SIGKILL); err != nil {
					t.Error(err)
				}
			}
		},
	})
	run.Send("walrus [[hold first]]")
	contains(t, "reason", agenttest.Await[agent.Exited](run.Recorder, nil).Reason, "kill")
	equal(t, "turn ends", agenttest.All[agent.TurnEnded](run.Recorder), nil)
	completed(t, startReal(t, l, agent.Launch{Resume: run.Current().Identified.ID}).Ask("[[recall walrus]]"), "remembered")

	run = startReal(t, l, agent.Launch{}, "--no-session-persistence")
	completed(t, run.Ask("[[say one]]"), "one")
	equal(t, "resumable with no transcript", run.Current().Identified.Resumable, false)
}

func TestRealSettings(t *testing.T) {
	l := lab.New(t)
	chosen := agent.Settings{Mode: agent.ModeAcceptEdits, Model: "sonnet", Effort: "low"}
	run := startReal(t, l, agent.Launch{Settings: chosen}, "--model", "haiku", "--effort=max", "--permission-mode", "plan")
	current := run.Current()
	equal(t, "settings", current.Settings, chosen)
	equal(t, "bypass on offer", slices.Contains(current.Choices.Modes, agent.ModeBypass), os.Getuid() != 0)
	inUse := func(model, effort string) {
		t.Helper()
		completed(t, run.Ask("hi"), "ok")
		requests := l.Model.Requests()
		contains(t, "model", requests[len(requests)-1].Model, model)
		contains(t, "request", string(requests[len(requests)-1].Body), `"effort":"`+effort+`"`)
	}
	inUse("sonnet", "low")

	// "default" leads to the same model as "opus".
	chosen = agent.Settings{Mode: agent.ModeAuto, Model: "opus", Effort: "high"}
	equal(t, "settings", run.Configure(chosen), chosen)
	inUse("opus", "high")
	for _, mode := range current.Choices.Modes[:5] {
		equal(t, "mode", run.Configure(agent.Settings{Mode: mode}).Mode, mode)
	}

	run.Ask("/model haiku")
	agenttest.Await(run.Recorder, func(e agent.SettingsChanged) bool { return e.Settings.Model == "haiku" })
	inUse("haiku", run.Current().Settings.Effort)
	equal(t, "unprompted turns", len(agenttest.All[agent.TurnStarted](run.Recorder)), 0)
	run.Close()

	// By itself a resumed conversation takes the model of its last reply.
	l.Setenv("CLAUDE_CODE_EFFORT_LEVEL", "low")
	run = startReal(t, l, agent.Launch{Resume: current.Identified.ID, Settings: agent.Settings{Model: "default"}})
	equal(t, "settings", run.Current().Settings, agent.Settings{Mode: agent.ModeAsk, Model: "default", Effort: "low"})
	errorHas(t, run.Conn.Configure(t.Context(), agent.Settings{Effort: "high"}), "keeps the effort")
}

func TestRealFailures(t *testing.T) {
	l := lab.New(t)
	l.Setenv("CLAUDE_CODE_MAX_RETRIES", "2")
	run := startReal(t, l, agent.Launch{}, "--max-turns", "1")
	failed(t, run.Ask("[[fail 429]]"), agent.FailureProvider, "429")
	notices := agenttest.All[agent.Notice](run.Recorder)
	equal(t, "notices for two retries", len(notices), 1)
	contains(t, "notice", notices[0].Message, "HTTP 429")
	failed(t, run.Ask("[[run echo a]] [[run echo b]]"), agent.FailureProtocol, "maximum number of turns")
	run.Close()

	l.Setenv("CLAUDE_CODE_MAX_RETRIES", "0")
	run = startReal(t, l, agent.Launch{}, "--settings",
		`{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"if grep -q secret; then echo nope >&2; exit 2; fi"}]}]}}`)
	contains(t, "command", failed(t, run.Ask("[[fail 401]]"), agent.FailureLogin, "401").LoginCommand, "claude auth login")
	equal(t, "no such model", failed(t, run.Ask("[[fail 404]]"), agent.FailureProvider, "model").NoSuchModel, true)
	failed(t, run.Ask("a secret"), agent.FailureProtocol, "blocked by hook")
	completed(t, run.Ask("[[say fine]]"), "fine")
}

func TestRealLoginAndLimits(t *testing.T) {
	l := lab.New(t)
	l.Unsetenv("ANTHROPIC_API_KEY")
	_, err := tryReal(t, l, agent.Launch{})
	if failure, ok := errors.AsType[*agent.Failure](err); !ok || failure.Kind != agent.FailureLogin || failure.LoginCommand == "" {
		t.Fatalf("starting logged out: %v", err)
	}
	equal(t, "processes left", len(l.Processes()), 0)
	startReal(t, l, agent.Launch{}, "--settings", `{"apiKeyHelper":"echo scripted"}`).Close()

	l.Setenv("CLAUDE_CODE_OAUTH_TOKEN", "scripted")
	run := startReal(t, l, agent.Launch{})
	completed(t, run.Ask("hi"), "ok")
	usage := run.Current().Usage
	equal(t, "cache lifetime on a subscription", usage.PromptCache.TTLSeconds, 3600)
	hours, week := usage.RateLimits[0], usage.RateLimits[1]
	equal(t, "windows", []any{hours.ID, *hours.UsedPercent, hours.Status, week.ID, *week.UsedPercent}, []any{"five_hour", 25.0, "allowed", "seven_day", 10.0})

	failure := failed(t, run.Ask("[[limit 3000]]"), agent.FailureLimit, "limit")
	hours = run.Current().Usage.RateLimits[0]
	if hours.Status != "rejected" || !failure.ResetsAt.Equal(hours.ResetsAt) || failure.ResetsAt.Before(time.Now()) {
		t.Errorf("failure %+v, window %+v", failure, hours)
	}
	failed(t, run.Ask("/compact"), agent.FailureProtocol, "limit")
}

// A stream that breaks is said again, with or without streaming.
func TestRealBrokenStream(t *testing.T) {
	const start = `event: message_start
data: {"type":"message_start","message":{"id":"ID","role":"assistant","model":"m","content":[],"usage":{"input_tokens":1}}}

event: content_block_start
data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}

event: content_block_delta
data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"lost"}}

`
	const overloaded = "event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}\n\n"
	l := lab.New(t)
	broken := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case body := <-broken:
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = w.Write([]byte(strings.Replace(body, "ID", uuid.NewString(), 1)))
		default:
			l.Model.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	l.Setenv("ANTHROPIC_BASE_URL", server.URL)
	run := startReal(t, l, agent.Launch{})
	completed(t, run.Ask("hi"), "ok")
	for _, body := range []string{start, start + overloaded} {
		broken <- body
		turn := completed(t, run.Ask("hi"), "ok")
		agenttest.Await(run.Recorder, func(d agent.Delta) bool { return d.Text == "lost" })
		equal(t, "model calls", len(turn.Of(agent.ItemUsage)), 2)
		equal(t, "stop reason", turn.Of(agent.ItemUsage)[1].StopReason, "end_turn")
	}
}

func TestRealWrapperAndMarkers(t *testing.T) {
	l := lab.New(t)
	script := filepath.Join(l.Home, "wrapper")
	must(t, os.WriteFile(script, []byte("echo Welcome\nexec claude \"$@\"\n"), 0o600))
	driver := newDriver(t, "/bin/sh", script, "--append-system-prompt", "-c is text", "--allowedTools", "Bash")
	run := agenttest.Start(t, driver, agent.Launch{Dir: l.Dir, Env: l.Env})

	for entry := range strings.SplitSeq(only(t, run.Ask("[[run env]]"), agent.ItemToolResult).Text, "\n") {
		name, value, _ := strings.Cut(entry, "=")
		added := !slices.Contains(l.Env, entry) && (strings.Contains(name, "CLAUDE") || name == "AI_AGENT" || name == "GIT_EDITOR")
		equal(t, "Marker("+name+")", Marker(name, value), added)
	}
	equal(t, "calls with the flag's value", modelSaw(l, "-c is text"), 2)

	_, err := tryReal(t, l, agent.Launch{}, "--bogus")
	errorHas(t, err, "unknown option '--bogus'")
}
