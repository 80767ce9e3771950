package acp

import (
	"bytes"
	"encoding/base64"
	"errors"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

func eachAgent(t *testing.T, test func(*testing.T, *lab.Lab, *Profile)) {
	t.Parallel()
	for _, p := range []*Profile{Gemini, Copilot, Kimi, OpenCode} {
		t.Run(p.command, func(t *testing.T) {
			l := newLab(t)
			l.Setenv("OPENCODE_PERMISSION", `{"bash":"ask","edit":"ask"}`)
			test(t, l, p)
		})
	}
}

func exists(l *lab.Lab, name string) bool {
	_, err := os.Stat(filepath.Join(l.Dir, name))
	return err == nil
}

func picture(t *testing.T) []byte {
	var data bytes.Buffer
	must(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, 8, 8))))
	return data.Bytes()
}

func lastRequest(l *lab.Lab) string {
	requests := l.Model.Requests()
	return string(requests[len(requests)-1].Body)
}

func TestRealConversation(t *testing.T) {
	eachAgent(t, func(t *testing.T, l *lab.Lab, p *Profile) {
		run := startReal(t, l, p, agent.Launch{})
		equal(t, "capabilities", capabilities(run.Recorder), p.capabilities)
		equal(t, "resumable before a prompt", run.Current().Identified.Resumable, false)

		const command = "env > env.txt; echo out$((1+1))"
		run.Send("[[think hm]] [[say one]] [[run " + command + "]] [[say two]]")
		request := decide(t, run, agent.OptionAllow)
		equal(t, "request", request.Title, command)
		turn := completed(t, run.AwaitTurnEnd(), "one\ntwo")
		equal(t, "thinking", only(t, turn, agent.ItemThinking).Text, "hm")
		call := only(t, turn, agent.ItemToolCall)
		equal(t, "command", agent.Decode[struct{ Command string }](call.ToolInput).Command, command)
		equal(t, "the request's call", request.ToolUseID, call.ToolUseID)
		equal(t, "tool", call.ToolName, map[*Profile]string{Gemini: "run_shell_command", Copilot: "execute", Kimi: "Bash", OpenCode: "bash"}[p])
		if result := only(t, turn, agent.ItemToolResult); !strings.HasPrefix(result.Text, "out2") || result.IsError {
			t.Fatalf("result: %+v", result)
		}
		equal(t, "input tokens", tokens(turn).Input, map[*Profile]int{Gemini: 2000, Copilot: 2000, OpenCode: 1000}[p])
		agenttest.Await(run.Recorder, func(e agent.UsageChanged) bool { return e.Usage.Context.Used > 0 })
		checkMarkers(t, l, p)

		turn = completed(t, run.Ask("[[say seen]]", agent.Image{MediaType: "image/png", Data: picture(t)}), "seen")
		contains(t, "the model's request", lastRequest(l), base64.StdEncoding.EncodeToString(picture(t)))
		equal(t, "input tokens", tokens(turn).Input, map[*Profile]int{Gemini: 1000, Copilot: 1000, OpenCode: 1000}[p])

		run.Send("[[run touch denied]]")
		decide(t, run, agent.OptionDeny)
		turn = completed(t, run.AwaitTurnEnd(), map[*Profile]string{Gemini: "done", Kimi: "done"}[p])
		if result := only(t, turn, agent.ItemToolResult); !result.IsError || !strings.Contains(result.Text, "user") || exists(l, "denied") {
			t.Fatalf("a denied call: %+v", result)
		}

		run.Send("[[run touch unanswered]]")
		request = run.AwaitRequest()
		run.Interrupt()
		cancelled(t, run.AwaitTurnEnd())
		equal(t, "a late answer", run.Conn.Respond(t.Context(), request.ID, agent.Answer{OptionID: request.Options[0].ID}), agent.ErrNotPending)

		asked := len(agenttest.All[agent.RequestOpened](run.Recorder))
		equal(t, "mode", run.Configure(agent.Settings{Mode: agent.ModeDontAsk}).Mode, agent.ModeDontAsk)
		equal(t, "refused", only(t, run.Ask("[[run touch refused]]"), agent.ItemToolResult).IsError, true)
		equal(t, "mode", run.Configure(agent.Settings{Mode: agent.ModeBypass}).Mode, agent.ModeBypass)
		sleeping := func() bool {
			return slices.ContainsFunc(l.Processes(), func(p lab.Process) bool { return p.Command == "sleep 777" })
		}
		run.Send("[[run sleep 777; true]]")
		lab.Eventually(t, "the command to run", sleeping)
		run.Interrupt()
		cancelled(t, run.AwaitTurnEnd())
		lab.Eventually(t, "the command to end", func() bool { return !sleeping() })
		equal(t, "requests", len(agenttest.All[agent.RequestOpened](run.Recorder)), asked)
		equal(t, "a command that was not allowed ran", exists(l, "refused") || exists(l, "unanswered"), false)

		cause := "scripted failure"
		if p == Kimi {
			cause = "may have failed"
		}
		failed(t, run.Ask("[[fail 400]]"), agent.FailureProvider, cause)
		failed(t, run.Ask("[[run true]] [[fail 400]]"), agent.FailureProvider, cause)
		completed(t, run.Ask("[[say Error: 400 is a status]]"), "Error: 400 is a status")
		equal(t, "titled", run.Current().Title != "", p != Gemini)
		equal(t, "warnings", warnings(run.Recorder), "")
		if p != OpenCode { // its errors have no status
			contains(t, "login", failed(t, run.Ask("[[fail 401]]"), agent.FailureLogin, "401").LoginCommand, p.command)
		}
	})
}

// checkMarkers compares a profile's markers with the environment of the agent's shell.
func checkMarkers(t *testing.T, l *lab.Lab, p *Profile) {
	env, err := os.ReadFile(filepath.Join(l.Dir, "env.txt"))
	must(t, err)
	found := 0
	for _, entry := range strings.Split(string(env), "\n") {
		name, value, _ := strings.Cut(entry, "=")
		if p.Marker(name, value) {
			found++
			equal(t, name+" was ours", slices.Contains(l.Env, entry), false)
		}
	}
	equal(t, "markers found", found, len(p.markers))
}

func TestRealResumeAfterAKillInTheFirstTurn(t *testing.T) {
	eachAgent(t, func(t *testing.T, l *lab.Lab, p *Profile) {
		run := startReal(t, l, p, inMode(agent.ModeBypass))
		run.Send("PLUM [[say first]] [[run true]] [[say second]] [[hold h]]")
		id := agenttest.Await(run.Recorder, func(e agent.Identified) bool { return e.Resumable }).ID
		l.Model.AwaitHold("h")
		if p == Kimi { // it does not wait for its own writes
			lab.Eventually(t, "the transcript", func() bool {
				return l.Command("grep", "-rq", "--include=wire.jsonl", "llm.request", filepath.Join(l.Home, ".kimi-code")).Run() == nil
			})
		}
		for _, process := range l.Processes() {
			_ = syscall.Kill(process.PID, syscall.SIGKILL) // it may have just ended
		}
		run.Close()

		// Copilot and Kimi keep their mode with the conversation.
		launch := agent.Launch{Resume: id, Settings: agent.Settings{Mode: agent.ModeDontAsk, Model: "retired"}}
		run = startReal(t, l, p, launch)
		equal(t, "conversation", run.Current().Identified, agent.Identified{ID: id, Resumable: true})
		contains(t, "warning", warnings(run.Recorder), `"retired" is not on offer`)
		equal(t, "replayed items", agenttest.All[agent.Item](run.Recorder), nil)
		completed(t, run.Ask("[[recall PLUM]]"), "remembered")
		equal(t, "refused", only(t, run.Ask("[[run touch x]]"), agent.ItemToolResult).IsError, true)
		run.Close()

		_, err := tryReal(t, l, p, agent.Launch{Resume: id[:len(id)-6] + "000000"})
		if !errors.Is(err, agent.ErrSessionGone) {
			t.Fatalf("a missing conversation: %v", err)
		}
	})
}

func TestRealLoggedOut(t *testing.T) {
	t.Parallel()
	for p, login := range map[*Profile]string{Gemini: "gemini", Copilot: "copilot login", Kimi: "kimi login"} {
		t.Run(p.command, func(t *testing.T) {
			l := newLab(t)
			must(t, os.Remove(filepath.Join(l.Home, ".gemini/.env")))
			must(t, os.Remove(filepath.Join(l.Home, ".kimi-code/config.toml")))
			l.Unsetenv("COPILOT_OFFLINE")
			l.Unsetenv("COPILOT_PROVIDER_BASE_URL")
			_, err := tryReal(t, l, p, agent.Launch{})
			failure, ok := errors.AsType[*agent.Failure](err)
			if !ok || failure.Kind != agent.FailureLogin || !strings.HasSuffix(failure.LoginCommand, login) {
				t.Fatalf("got %#v", err)
			}
		})
	}
}
