package acp

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

const subagentScript = "[[think kid]] [[say kid]] [[run touch kid]] [[say report]]"

// subagentAsks checks that a subagent's approval is surfaced, and that its steps are not.
func subagentAsks(t *testing.T, l *lab.Lab, run *agenttest.Run, script string) agenttest.Turn {
	t.Helper()
	run.Send(script + " [[say parent]]")
	request := decide(t, run, agent.OptionAllow)
	contains(t, "request", request.Title+request.Detail, "touch kid")
	turn := completed(t, run.AwaitTurnEnd(), "parent")
	contains(t, "result", only(t, turn, agent.ItemToolResult).Text, "report")
	equal(t, "thinking", len(turn.Of(agent.ItemThinking)), 0)
	equal(t, "the subagent's command ran", exists(l, "kid"), true)
	return turn
}

func compacts(t *testing.T, run *agenttest.Run, note string) {
	t.Helper()
	turns := len(agenttest.All[agent.TurnEnded](run.Recorder))
	must(t, run.Conn.Compact(t.Context()))
	items := agenttest.All[agent.Item](run.Recorder)
	contains(t, "note", items[len(items)-1].Text, note)
	equal(t, "turns", len(agenttest.All[agent.TurnEnded](run.Recorder)), turns)
	completed(t, run.Ask("[[say after]]"), "after")
}

func TestRealGeminiModesAndPlans(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, Gemini, agent.Launch{Settings: agent.Settings{Model: "gemini-3.8-flash"}}, "--yolo")
	equal(t, "settings", run.Current().Settings, agent.Settings{Mode: agent.ModeBypass, Model: "gemini-3.8-flash"})

	run.Configure(agent.Settings{Mode: agent.ModeAsk, Model: "gemini-2.5-pro"})
	turn := completed(t, run.Ask("[[say [MODE_UPDATE] yolo]]"), "[MODE_UPDATE] yolo")
	equal(t, "model", only(t, turn, agent.ItemUsage).Model, "gemini-2.5-pro")
	equal(t, "mode after the model's words", run.Current().Settings.Mode, agent.ModeAsk)

	run.Send(tool("write_file", object{"file_path": "a", "content": "new\n"}))
	contains(t, "diff", decide(t, run, agent.OptionAllow).Detail, "+new\n")
	contains(t, "result", only(t, completed(t, run.AwaitTurnEnd(), "done"), agent.ItemToolResult).Text, "+new\n")
	run.Configure(agent.Settings{Mode: agent.ModeAcceptEdits})
	completed(t, run.Ask(tool("write_file", object{"file_path": "b", "content": "b"})), "done")
	equal(t, "an edit without a request", exists(l, "b"), true)

	run.Send("[[say before]] [[hold h]] [[say after]]")
	l.Model.AwaitHold("h")
	run.Configure(agent.Settings{Mode: agent.ModePlan})
	l.Model.Release("h")
	completed(t, run.AwaitTurnEnd(), "beforeafter")

	plan := filepath.Join(l.Home, ".gemini/tmp/project", run.Current().Identified.ID, "plans/p.md")
	run.Send(tool("write_file", object{"file_path": "c", "content": "c"}) +
		tool("write_file", object{"file_path": plan, "content": "# The plan"}) + tool("exit_plan_mode", object{"plan_filename": "p.md"}))
	request := decide(t, run, agent.OptionAllow)
	equal(t, "request", []string{string(request.Kind), request.Detail}, []string{"plan", "# The plan"})
	completed(t, run.AwaitTurnEnd(), "done")
	equal(t, "an edit while planning", exists(l, "c"), false)
	equal(t, "mode after the plan", run.Current().Settings.Mode, agent.ModeAsk)

	run.Send("[[fail 429]]")
	contains(t, "warning", agenttest.Await[agent.Notice](run.Recorder, nil).Message, "retries: scripted failure")
	run.Interrupt()
	turn = run.AwaitTurnEnd()
	cancelled(t, turn)
	equal(t, "items", turn.Items, nil)
}

func TestRealGeminiQuotaAndBadKey(t *testing.T) {
	l := newLab(t)
	var reply atomic.Pointer[object]
	google := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader((*reply.Load())["code"].(int))
		_, _ = io.WriteString(w, agenttest.JSON(object{"error": reply.Load()}))
	}))
	t.Cleanup(google.Close)
	l.Setenv("GOOGLE_GEMINI_BASE_URL", google.URL)
	run := startReal(t, l, Gemini, agent.Launch{})

	reply.Store(&object{"code": 400, "message": "API key not valid. Please pass a valid API key.", "status": "INVALID_ARGUMENT"})
	failed(t, run.Ask("hello"), agent.FailureLogin, "API key not valid")
	reply.Store(&object{
		"code": 429, "message": "You have exhausted your capacity on this model. Your quota will reset after 2h0m0s.",
		"details": []object{{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "QUOTA_EXHAUSTED", "domain": "cloudcode-pa.googleapis.com"}},
	})
	before := time.Now()
	resets := failed(t, run.Ask("hello"), agent.FailureLimit, "exhausted").ResetsAt.Add(-2 * time.Hour)
	if resets.Before(before) || resets.After(time.Now()) {
		t.Fatalf("the limit resets two hours after %v", resets)
	}
}

func TestRealCopilot(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, Copilot, agent.Launch{})
	errorHas(t, run.Conn.Compact(t.Context()), "Nothing to compact")

	turn := subagentAsks(t, l, run, tool("task", object{"description": "k", "name": "k", "agent_type": "general-purpose", "mode": "sync", "prompt": subagentScript}))
	equal(t, "two calls and the subagent's rest", len(turn.Of(agent.ItemUsage)), 3)
	equal(t, "tokens", tokens(turn), agent.Tokens{Input: 4000, Output: 400})

	run.Send(tool("create", object{"path": filepath.Join(l.Dir, "a"), "file_text": "new\n"}))
	contains(t, "diff", decide(t, run, agent.OptionAllow).Detail, "+new\n")
	equal(t, "notes", len(completed(t, run.AwaitTurnEnd(), "done").Of(agent.ItemSystem)), 0)

	run.Send("[[run echo a; while ! test -e go; do sleep 0.1; done; echo b; false]]")
	decide(t, run, agent.OptionAllow)
	run.AwaitItem(func(item agent.Item) bool { return item.Kind == agent.ItemToolResult && item.Text == "a\n" })
	must(t, os.WriteFile(filepath.Join(l.Dir, "go"), nil, 0o600))
	equal(t, "a command that failed", only(t, run.AwaitTurnEnd(), agent.ItemToolResult).IsError, true)

	equal(t, "mode", run.Configure(agent.Settings{Mode: agent.ModePlan}).Mode, agent.ModePlan)

	// So sudden a burst makes Copilot give up on the session, unless the machine is very fast.
	if turn := run.Ask("PLUM [[words 20000 0]]"); turn.Failure == nil {
		completed(t, turn, words(20000))
	} else {
		contains(t, "failure", turn.Failure.Message, "without being asked")
	}
	equal(t, "tokens", tokens(completed(t, run.Ask("[[recall PLUM]]"), "remembered")), agent.Tokens{Input: 1000, Output: 100})
	equal(t, "mode after the burst", run.Current().Settings.Mode, agent.ModePlan)
	contains(t, "result", only(t, run.Ask("[[run mkdir b]]"), agent.ItemToolResult).Text, "Plan mode does not permit")
	compacts(t, run, compactedNote)

	failed(t, run.Ask("[[fail 401]]"), agent.FailureLogin, "Authentication failed")
	equal(t, "warnings about retries", strings.Count(warnings(run.Recorder), "retries"), 1)
}

func TestRealCopilotCutOffByItsProvider(t *testing.T) {
	l := newLab(t)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reason := "content_filter"
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), "RAMBLE") {
			reason = "length"
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "data: "+agenttest.JSON(object{
			"id": "x", "model": "scripted", "choices": []object{{"index": 0, "delta": object{"role": "assistant", "content": "half"}, "finish_reason": reason}},
			"usage": object{
				"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100,
				"prompt_tokens_details": object{"cached_tokens": 600}, "completion_tokens_details": object{"reasoning_tokens": 30},
			},
		})+"\n\ndata: [DONE]\n\n")
	}))
	t.Cleanup(provider.Close)
	l.Setenv("COPILOT_PROVIDER_BASE_URL", provider.URL+"/v1")
	run := startReal(t, l, Copilot, agent.Launch{})
	turn := run.Ask("hello")
	equal(t, "failure", turn.Failure, &agent.Failure{Kind: agent.FailureProvider, Message: "Copilot CLI refused to go on with this prompt."})
	equal(t, "tokens", tokens(turn), agent.Tokens{Input: 400, CacheRead: 600, Output: 100})
	equal(t, "failure", run.Ask("RAMBLE").Failure, &agent.Failure{Kind: agent.FailureProvider, Message: "Copilot CLI stopped at the model's limit of tokens."})
}

func words(n int) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, "w%d ", i)
	}
	return text.String()
}

func TestRealCopilotThatNeverAsks(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, Copilot, agent.Launch{}, "--allow-all-tools")
	equal(t, "mode", run.Current().Settings.Mode, "")
	equal(t, "modes", run.Current().Choices.Modes, []agent.Mode{agent.ModePlan, agent.ModeBypass})
	equal(t, "approvals", capabilities(run.Recorder).Approvals, false)

	script := filepath.Join(l.Home, "wrapper")
	must(t, os.WriteFile(script, []byte("#!/bin/sh\nexec copilot --yolo \"$@\"\n"), 0o700))
	_, err := agenttest.TryStart(t, newDriver(t, Copilot, "sh", script), agent.Launch{Dir: l.Dir, Env: l.Env, Settings: agent.Settings{Mode: agent.ModeAsk}})
	errorHas(t, err, "cannot start in the permission mode ask")
}

func TestRealKimi(t *testing.T) {
	l := newLab(t)
	run := startReal(t, l, Kimi, agent.Launch{})
	equal(t, "settings", run.Current().Settings, agent.Settings{Model: "scripted", Effort: "on"})
	equal(t, "effort", run.Configure(agent.Settings{Effort: "off"}).Effort, "off")
	subagentAsks(t, l, run, tool("Agent", object{"description": "k", "prompt": subagentScript}))

	turn := run.Ask(tool("TodoList", object{"todos": []object{{"title": "one", "status": "done"}, {"title": "two", "status": "pending"}}}))
	equal(t, "plan", only(t, turn, agent.ItemSystem).Text, "Plan:\n- [x] one\n- [ ] two")

	must(t, os.WriteFile(filepath.Join(l.Dir, "p.png"), picture(t), 0o600))
	result := only(t, run.Ask(tool("ReadMediaFile", object{"path": "p.png"})), agent.ItemToolResult)
	equal(t, "images", result.Images, []agent.Image{{MediaType: "image/png", Data: picture(t)}})

	options := []object{{"label": "A", "description": "a"}, {"label": "B", "description": "b"}}
	run.Send(tool("AskUserQuestion", object{"questions": []object{
		{"question": "One?", "header": "H1", "options": options}, {"question": "Many?", "header": "H2", "options": options, "multi_select": true},
	}}))
	request := run.AwaitRequest()
	equal(t, "question", request.Questions[1], agent.Question{
		ID: "q1", Question: "Many?", Header: "H2", MultiSelect: true, Options: []agent.QuestionOption{{Label: "A", Description: "a"}, {Label: "B", Description: "b"}},
	})
	run.Respond(request, agent.Answer{Answers: map[string][]string{"q0": {"B"}, "q1": {"A", "B"}}})
	contains(t, "answers", only(t, run.AwaitTurnEnd(), agent.ItemToolResult).Text, `"One?":"B","Many?":"A, B"`)

	// Our auto is the mode that still asks about what is risky, and our bypass the one that does not.
	const risky = "[[run rm -rf build]]"
	run.Configure(agent.Settings{Mode: agent.ModeAuto})
	completed(t, run.Ask("[[run mkdir build]]"), "done")
	run.Send(risky)
	decide(t, run, agent.OptionDeny)
	run.AwaitTurnEnd()
	run.Configure(agent.Settings{Mode: agent.ModeBypass})
	completed(t, run.Ask(risky), "done")
	equal(t, "removed", exists(l, "build"), false)
	compacts(t, run, "Compaction completed.")

	run.Configure(agent.Settings{Mode: agent.ModePlan})
	run.Close()
	run = startReal(t, l, Kimi, agent.Launch{Resume: run.Current().Identified.ID, Settings: agent.Settings{Mode: agent.ModePlan}})
	refusal := only(t, run.Ask(tool("Write", object{"path": "a", "content": "a"})), agent.ItemToolResult).Text
	run.Send(tool("Write", object{"path": regexp.MustCompile(`/\S+\.md`).FindString(refusal), "content": "# The plan"}) + tool("ExitPlanMode", object{}))
	request = decide(t, run, agent.OptionAllow)
	equal(t, "kind", request.Kind, agent.RequestPlan)
	contains(t, "plan", request.Detail, "# The plan")
	completed(t, run.AwaitTurnEnd(), "done")
	equal(t, "mode after the plan", run.Configure(agent.Settings{Effort: "on"}).Mode, agent.ModeAsk)
	completed(t, run.Ask(tool("EnterPlanMode", object{})), "done")
	equal(t, "mode that the model chose", run.Current().Settings.Mode, agent.ModePlan)
}

func TestRealOpenCode(t *testing.T) {
	l := newLab(t)
	l.Setenv("OPENCODE_PERMISSION", `{"edit":"ask"}`)
	l.Setenv("OPENCODE_SERVER_PASSWORD", "")
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, free.Close())
	run := startReal(t, l, OpenCode, agent.Launch{Settings: agent.Settings{Effort: "high"}}, "acp", "--port", strconv.Itoa(free.Addr().(*net.TCPAddr).Port))
	equal(t, "settings", run.Current().Settings, agent.Settings{Model: "lab/scripted", Effort: "high"})

	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: lab.Patience}
	response, err := client.Get("http://" + free.Addr().String() + "/session")
	must(t, err)
	must(t, response.Body.Close())
	equal(t, "status without the password", response.StatusCode, http.StatusUnauthorized)

	run.Send(tool("write", object{"filePath": "a", "content": "new\n"}))
	contains(t, "diff", decide(t, run, agent.OptionAllow).Detail, "+new\n")
	call := only(t, completed(t, run.AwaitTurnEnd(), "done"), agent.ItemToolCall)
	equal(t, "input", agent.Decode[object](call.ToolInput), object{"filePath": "a", "content": "new\n"})
	equal(t, "written", exists(l, "a"), true)
	equal(t, "warnings", warnings(run.Recorder), "")
	contains(t, "the model's request", lastRequest(l), `"reasoning_effort":"high"`)

	equal(t, "settings", run.Configure(agent.Settings{Mode: agent.ModePlan, Model: "lab/plain"}), agent.Settings{Mode: agent.ModePlan, Model: "lab/plain"})
	equal(t, "a command that failed", only(t, run.Ask("[[run exit 3]]"), agent.ItemToolResult).IsError, true)
	contains(t, "the model's request", lastRequest(l), "Plan mode")
	contains(t, "the model's request", lastRequest(l), `"model":"plain"`)
	failed(t, run.Ask("/nothing"), agent.FailureProvider, "without a reply")
	equal(t, "compaction", run.Conn.Compact(t.Context()), agent.ErrUnsupported)
}

func TestRealAgentAsAnUnknownOne(t *testing.T) {
	l := newLab(t)
	run := agenttest.Start(t, newDriver(t, Generic, l.Bin("copilot"), "--acp"), agent.Launch{Dir: l.Dir, Env: l.Env, Settings: agent.Settings{Mode: agent.ModeBypass}})
	completed(t, run.Ask("[[run touch x]] [[words 200 0]]"), words(200))
	equal(t, "the command ran", exists(l, "x"), true)
	completed(t, run.Ask("[[say more]]"), "more")
	equal(t, "capabilities", capabilities(run.Recorder), agent.Capabilities{Interrupt: true, Resume: true, Settings: true, Compact: true, Images: true, Tools: true})
	compacts(t, run, compactedNote)
}
