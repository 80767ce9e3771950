package tui

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
	"github.com/agentapi/agentapi/internal/lab/model"
)

func (s *session) says(text string) {
	s.t.Helper()
	agenttest.Completed(s.t, s.ask("[[say "+text+"]]"), text)
}

func (s *session) hold() (directive, name string) {
	s.holds++
	name = fmt.Sprint("h", s.holds)
	return "[[hold " + name + "]]", name
}

// command calls the shell in a way that needs approval.
func (s *session) command(line string) string {
	if s.profile == Codex {
		return agenttest.Tool("exec_command", map[string]string{"cmd": line, "sandbox_permissions": "require_escalated", "justification": "May I?"})
	}
	return "[[run " + line + "]]"
}

func (s *session) exists(name string) bool {
	_, err := os.Stat(filepath.Join(s.lab.Dir, name))
	return err == nil
}

func repeats(s *session) {
	for range 3 {
		s.says("The answer is 42.")
	}
}

func replies(s *session) {
	repeats(s)
	s.says("Pick one?\n\n1. Yes\n2. No\n\nLine one\nline two")
	s.says("你好，世界。こんにちは\n\n안녕하세요 café 🙂")
	turn := agenttest.Completed(s.t, s.ask("[[think pondering deeply]][[say Thought over.]]"), "Thought over.")
	if s.journal != nil {
		agenttest.Contains(s.t, "thinking", agenttest.Only(s.t, turn, agent.ItemThinking).Text, "pondering deeply")
		agenttest.Only(s.t, turn, agent.ItemUsage)
	}
	agenttest.Equal(s.t, "dialogs with options", len(s.offers()), 0)
}

func (s *session) offers() (requests []agent.Request) {
	for _, e := range agenttest.All[agent.RequestOpened](s.Recorder) {
		if len(e.Request.Options) > 0 {
			requests = append(requests, e.Request)
		}
	}
	return requests
}

// pause streams slowly for longer than any stillness that could end a turn, and then stalls.
func pause(s *session) {
	hold, name := s.hold()
	ended := len(agenttest.All[agent.TurnEnded](s.Recorder))
	s.send("[[words 2 2500]][[say \n\nso far\n\n]]" + hold + "[[say the end]]")
	s.lab.Model.AwaitHold(name)
	s.AwaitItem(func(item agent.Item) bool { return item.Kind == agent.ItemText && strings.Contains(item.Text, "w1") })
	agenttest.Equal(s.t, "ended turns", len(agenttest.All[agent.TurnEnded](s.Recorder)), ended)
	s.lab.Model.Release(name)
	turn := s.AwaitTurnEnd()
	want := "w0 w1 so far the end"
	if s.profile == Codex && s.journal == nil { // it folds away all but its last message
		want = "the end"
	}
	s.wantWords(turn, want)
}

func (s *session) wantWords(turn agenttest.Turn, want string) {
	s.t.Helper()
	if got := strings.Join(strings.Fields(turn.Reply()), " "); got != want || !turn.Completed() {
		s.t.Fatalf("want the words %.300q, got %v", want, turn)
	}
}

func wrapped(s *session) {
	text := "This line is longer than the terminal is wide, so the agent has to wrap it somewhere, as it does with " +
		"https://example.com/a-long-path/with_many/parts.html?first=0123456789abcdef&second=fedcba9876543210&third=one-more-value" +
		"&fourth=and/yet/another#the-very-end and with 这一行文字很长所以界面必须把它折成好几行而我们希望读回来的时候一个字也不少" +
		"并且中间没有多出来的空格或者换行即使某个字正好落在屏幕边缘也是如此"
	s.wantWords(s.ask("[[say "+text+"]]"), text)
}

func longReply(s *session) {
	const lines = 90
	var want []string
	for i := range lines {
		want = append(want, fmt.Sprintf("Line %d of the reply", i))
	}
	text := strings.Join(want, "\n\n")
	turn := s.ask("[[say " + text + "]]")
	if s.journal != nil || s.inline {
		agenttest.Completed(s.t, turn, text)
	} else if item := agenttest.Only(s.t, turn, agent.ItemText); !item.Truncated || item.Text == "" || !strings.HasSuffix(text, item.Text) {
		s.t.Fatalf("want the end of the reply, marked as cut, got %v", turn)
	}
}

// toolsAndCode has what looks alike on a screen: tools among the text, and text that starts like a tool.
func toolsAndCode(s *session) {
	agenttest.Must(s.t, os.WriteFile(filepath.Join(s.lab.Dir, "note.txt"), []byte("noted\n"), 0o600))
	read := map[*Profile][2]string{
		Claude: {"Read", "file_path"}, Copilot: {"view", "path"}, Gemini: {"read_file", "file_path"},
		Kimi: {"Read", "path"}, OpenCode: {"read", "filePath"}, Pi: {"read", "path"},
	}
	if tool, ok := read[s.profile]; ok {
		call := func(name string) string {
			return agenttest.Tool(tool[0], map[string]string{tool[1]: filepath.Join(s.lab.Dir, name)})
		}
		s.wantWords(s.ask("[[say **Bold** start]]"+call("note.txt")+call("missing")+"[[say finis]]"), "Bold start finis")
	}
	turn := s.ask("[[say Run:\n\n```\n$ make\n\n7 days\n```\n\nThen rest.]]")
	if got := strings.Fields(strings.ReplaceAll(turn.Reply(), "`", "")); strings.Join(got, " ") != "Run: $ make 7 days Then rest." {
		s.t.Fatalf("code came back as %v", turn)
	}
}

func longMessage(s *session) {
	var lines []string
	for i := range 300 {
		lines = append(lines, fmt.Sprintf("Row %d of a long message 长", i))
	}
	agenttest.Completed(s.t, s.ask(strings.Join(lines, "\n")+"\n[[say read it]]"), "read it")
	agenttest.Equal(s.t, "the model got it whole", s.sent(strings.Join(lines, `\n`)), true)
}

func approvals(s *session) {
	s.send(s.command("touch allowed") + "[[say after]]")
	if s.profile.approvals {
		request := s.awaitOptions()
		agenttest.Equal(s.t, "kind", request.Kind, agent.RequestApproval)
		agenttest.Contains(s.t, "dialog", request.Screen, "touch allowed")
		agenttest.Equal(s.t, "ran before the answer", s.exists("allowed"), false)
		optionOf(s.t, request, agent.OptionAllowAlways)
		s.pick(request, agent.OptionAllow)
	}
	turn := agenttest.Completed(s.t, s.AwaitTurnEnd(), "after")
	agenttest.Equal(s.t, "ran", s.exists("allowed"), true)
	if s.journal != nil {
		agenttest.Contains(s.t, "call", string(agenttest.Only(s.t, turn, agent.ItemToolCall).ToolInput), "touch allowed")
		agenttest.Only(s.t, turn, agent.ItemToolResult)
	}
	if !s.profile.approvals {
		return
	}

	s.send(s.command("touch denied"))
	s.pick(s.awaitOptions(), agent.OptionDeny)
	if turn := s.AwaitTurnEnd(); turn.Failure != nil || s.exists("denied") || strings.Trim(turn.Reply(), "done") != "" {
		s.t.Fatalf("a denial gave %v", turn)
	}

	s.send(s.command("touch keyed") + "[[say keyed]]")
	request := s.awaitOptions()
	s.press(enter)
	agenttest.Await(s.Recorder, func(e agent.RequestWithdrawn) bool { return e.RequestID == request.ID })
	agenttest.Completed(s.t, s.AwaitTurnEnd(), "keyed")
	agenttest.Equal(s.t, "a late answer", s.Respond(s.t.Context(), request.ID, agent.Answer{OptionID: "1"}), agent.ErrNotPending)
}

func unasked(s *session) {
	agenttest.Completed(s.t, s.ask("[[run touch made]][[say unasked]]"), "unasked")
	agenttest.Equal(s.t, "ran", s.exists("made"), true)
}

func commandWithAGap(s *session) {
	if !s.profile.approvals {
		return
	}
	s.send(s.command("touch hidden\n\n\n\n\necho shown"))
	request := s.awaitOptions()
	agenttest.Contains(s.t, "dialog", request.Screen, "touch hidden")
	agenttest.Equal(s.t, "the prompt is in the dialog", strings.Contains(request.Screen, "[["), false)
	s.pick(request, agent.OptionAllow)
	s.AwaitTurnEnd()
}

func interrupts(s *session) {
	stop := func() {
		s.t.Helper()
		agenttest.Must(s.t, s.Interrupt(s.t.Context()))
		agenttest.Equal(s.t, "reply", agenttest.Cancelled(s.t, s.AwaitTurnEnd()).Reply(), "")
	}
	hold, name := s.hold()
	s.send(hold + "\nunanswered")
	s.lab.Model.AwaitHold(name)
	stop()
	s.lab.Model.Release(name) // some agents send it again with the next prompt
	s.ask("[[say next]]")
	s.says("after an interrupt")

	running := func() bool {
		return slices.ContainsFunc(s.lab.Processes(), func(p lab.Process) bool { return p.Command == "tail -f /dev/null" })
	}
	s.send(s.command("touch began; tail -f /dev/null"))
	if s.profile.approvals {
		s.pick(s.awaitOptions(), agent.OptionAllow)
	}
	lab.Eventually(s.t, "the command", running)
	stop()
	lab.Eventually(s.t, "the command's end", func() bool { return !running() })
}

func (s *session) sent(text string) bool {
	return slices.ContainsFunc(s.lab.Model.Requests(), func(r model.Request) bool { return strings.Contains(string(r.Body), text) })
}

func drafts(s *session) {
	s.press(pasteStart + "leftover one\nleftover two" + pasteEnd)
	s.awaitScreen("leftover two")
	s.press(esc + "[D" + esc + "[D")
	s.says("clean")
	before := s.screen()
	var pressed time.Time
	lab.Eventually(s.t, "a redraw", func() bool {
		if s.screen() != before {
			return true
		}
		// Just after a turn, Copilot may not react to the key.
		if time.Since(pressed) > startSettles {
			pressed = time.Now()
			s.press("!") // shell mode
		}
		return false
	})
	s.press("leftover")
	s.awaitScreen("leftover")
	s.says("clean again")
	agenttest.Equal(s.t, "the draft was sent", s.sent("leftover"), false)
}

func messagesStayText(s *session) {
	agenttest.Completed(s.t, s.ask("!touch bang # [[say no shell]]"), "no shell")
	agenttest.Equal(s.t, "ran", s.exists("bang"), false)
	agenttest.Completed(s.t, s.ask("a"+pasteEnd+"\r\x03\x03\x04 [[say whole]] C:\\"), "whole")
	agenttest.Equal(s.t, "the model got it", s.sent("a␛[201~"), true)
}

func byKeys(s *session) {
	s.press(pasteStart + "[[words 3 300]]" + pasteEnd)
	s.awaitScreen("[[words 3 300]]")
	var pressed time.Time
	lab.Eventually(s.t, "a turn", func() bool {
		// Just after a paste, Gemini takes Enter for a new line.
		if time.Since(pressed) > startSettles {
			pressed = time.Now()
			s.press(enter)
		}
		return len(agenttest.All[agent.TurnStarted](s.Recorder)) > 0
	})
	turn := s.AwaitTurnEnd()
	s.wantWords(turn, "w0 w1 w2")
	agenttest.Equal(s.t, "prompt", turn.PromptID, "")
}

func providerError(s *session) {
	agenttest.Failed(s.t, s.ask("[[fail 400]]"), agent.FailureProvider, "scripted failure")
	agenttest.Failed(s.t, s.ask("[[fail 400]]"), agent.FailureProvider, "scripted failure")
}

// slashCommands end though the agent does no work, and a new conversation is followed.
func slashCommands(s *session) {
	before := s.Current().Identified.ID
	command := "/clear"
	if s.profile == Pi || s.profile == OpenCode || s.profile == Kimi {
		command = "/new"
	}
	agenttest.Equal(s.t, "completed", s.ask(command).Completed(), true)
	agenttest.Completed(s.t, s.ask("[[recall answer is 42]]"), "forgotten")
	if s.journal != nil && s.Current().Identified.ID == before {
		s.t.Errorf("the conversation is still %q", before)
	}
}
