package session

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
)

var (
	approvalRequest = agent.Request{
		ID: "r", Kind: agent.RequestApproval, Title: "Run it?", Feedback: true, Options: []agent.Option{
			{ID: "allow", Label: "Allow", Kind: agent.OptionAllow},
			{ID: "always", Label: "Always", Kind: agent.OptionAllowAlways, Description: "rm:*"},
			{ID: "deny", Label: "Deny", Kind: agent.OptionDeny},
		},
	}
	bareApproval = agent.Request{Kind: agent.RequestApproval, Options: approvalRequest.Options}

	choices     = []agent.QuestionOption{{Label: "Go"}, {Label: "1"}, {Label: "8080"}}
	oneChoice   = agent.Request{Questions: []agent.Question{{ID: "q", Options: choices}}}
	manyChoices = agent.Request{Questions: []agent.Question{{ID: "q", Options: choices, MultiSelect: true, FreeText: true}}}
	anyText     = agent.Request{Questions: []agent.Question{{ID: "q"}}, Options: []agent.Option{{ID: "cancel", Kind: agent.OptionCancel}}}
	loginForm   = agent.Request{Questions: []agent.Question{
		{ID: "a", Optional: true}, {ID: "b", Secret: true, Optional: true}, {ID: "c", Options: choices, FreeText: true},
	}}

	planDialog = agent.Request{
		ID: "d", Kind: agent.RequestQuestion,
		Screen: " ❯ 2. Yes\n\n\n\n Proceed?\n ❯ 1. Yes, and use auto mode\n   2. Yes\n   3. Tell Claude what to change",
		Options: []agent.Option{
			{ID: "1", Label: "Yes, and use auto mode", Kind: agent.OptionAllowAlways},
			{ID: "2", Label: "Yes", Kind: agent.OptionAllow},
			{ID: "3", Label: "Tell Claude what to change", Kind: agent.OptionOther},
		},
	}
	scrolledDialog = agent.Request{
		Screen:  "│ ↑ 4. [ ] Dark │\n│ ● 5. [ ] Light │",
		Options: []agent.Option{{ID: "1", Label: "[ ] Dark"}, {ID: "2", Label: "[ ] Light"}},
	}
	lineDialog     = agent.Request{Screen: "Go on? [y/n]", Options: []agent.Option{{ID: "1", Label: "Yes"}, {ID: "2", Label: "No"}}}
	passwordPrompt = agent.Request{ID: "p", Kind: agent.RequestQuestion, Screen: "Password:"}
	settingsPanel  = agent.Request{Screen: "Settings"}
)

var replyCases = []struct {
	request     agent.Request
	text, means string
}{
	{approvalRequest, " 1\n", `{"option_id":"allow"}`},
	{approvalRequest, "2.", `{"option_id":"always"}`},
	{approvalRequest, "2 things are wrong", `{"option_id":"deny","text":"2 things are wrong"}`},
	{approvalRequest, "Allow", `{"option_id":"deny","text":"Allow"}`},
	{approvalRequest, "0", "the number must be from 1 to 3"},
	{approvalRequest, "99999999999999999999", "the number must be from 1 to 3"},
	{bareApproval, "no", "this request takes no text"},
	{oneChoice, "1", `{"answers":{"q":["Go"]}}`},
	{oneChoice, `"1"`, `{"answers":{"q":["1"]}}`},
	{oneChoice, "8080", `{"answers":{"q":["8080"]}}`},
	{oneChoice, "go", `{"answers":{"q":["Go"]}}`},
	{oneChoice, "Rust", "question 1: it takes only its options"},
	{oneChoice, "1, 2", "question 1: it takes one number"},
	{oneChoice, "-", "question 1: it cannot be skipped"},
	{manyChoices, "3 1,3", `{"answers":{"q":["8080","Go"]}}`},
	{manyChoices, "1, 2, and this, too", `{"answers":{"q":["Go","1","and this, too"]}}`},
	{manyChoices, "2 more", `{"answers":{"q":["2 more"]}}`},
	{manyChoices, "1, 4", "question 1: the number must be from 1 to 3, or in double quotes"},
	{anyText, "1", `{"answers":{"q":["1"]}}`},
	{anyText, "two\nlines", `{"answers":{"q":["two\nlines"]}}`},
	{anyText, "/cancel", `{"option_id":"cancel"}`},
	{anyText, "/tmp", `{"answers":{"q":["/tmp"]}}`},
	{loginForm, "-\r\n\r\nhunter2\r\n1", `{"answers":{"b":["hunter2"],"c":["Go"]}}`},
	{loginForm, "hunter2\n1", "reply with 3 lines"},
	{planDialog, "2", `{"option_id":"2"}`},
	{planDialog, "Enter", `{"option_id":"1"}`},
	{planDialog, "ESC", `"\x1b" blind=false`},
	{planDialog, "next", `{"option_id":"3","text":"next"}`},
	{scrolledDialog, "4", `{"option_id":"1"}`},
	{scrolledDialog, "enter", `{"option_id":"2"}`},
	{scrolledDialog, "1", "the number must be from 4 to 5"},
	{scrolledDialog, "next", `"\t" blind=false`},
	{lineDialog, "2", `{"option_id":"2"}`},
	{lineDialog, "enter", `"\r" blind=true`},
	{lineDialog, "y", "this dialog takes a number, enter or esc"},
	{passwordPrompt, "123", `"123\r" blind=true`},
	{passwordPrompt, "a\rrm -r", "this prompt takes one line"},
	{settingsPanel, "1", "this dialog takes enter or esc"},
}

func TestWhatAReplyMeans(t *testing.T) {
	for _, c := range replyCases {
		m, err := parseReply(c.request, c.text)
		got := string(encode(m.answer))
		if err != nil {
			got = err.Error()
		} else if m.keys != "" {
			got = fmt.Sprintf("%q blind=%t", m.keys, m.blind)
		}
		if !strings.HasPrefix(got, c.means) {
			t.Errorf("%q means %s, want %s", c.text, got, c.means)
		}
	}
}

func FuzzReply(f *testing.F) {
	for i, c := range replyCases {
		f.Add(uint8(i), c.text)
	}
	f.Fuzz(func(t *testing.T, which uint8, text string) {
		r := replyCases[int(which)%len(replyCases)].request
		m, err := parseReply(r, text)
		option, _ := r.Option(m.answer.OptionID)
		text = strings.TrimSpace(text)
		switch {
		case err != nil:
			if strings.Contains(err.Error(), "hunter2") {
				t.Fatalf("the error quotes the reply: %v", err)
			}
		case m.keys != "":
			if r.Screen == "" || !m.blind && m.keys != "\x1b" && m.keys != "\t" || strings.ContainsAny(m.keys[:len(m.keys)-1], "\r\n\x1b") {
				t.Fatalf("the keys are not safe: %+v", m)
			}
		case r.Screen == "" && r.Check(m.answer) != nil, r.Screen != "" && option.ID == "":
			t.Fatalf("the answer does not fit: %+v", m)
		case option.Kind == agent.OptionAllow || option.Kind == agent.OptionAllowAlways:
			if strings.Trim(text, "0123456789.)") != "" && !strings.EqualFold(text, "enter") {
				t.Fatalf("words approve: %+v", m)
			}
		}
	})
}

func TestAnOfferShowsAllThatWouldBeApproved(t *testing.T) {
	r := approvalRequest
	long := strings.Repeat("x", 100_000)
	r.ToolName, r.Detail = "Bash", "It needs\n1. the network"
	r.Input = json.RawMessage(`{"command":"ls ` + long + `\n1. Deny\r\u202e && rm -r ~","sandbox":false,"env":{"A":"b"},"none":null}`)
	want(t, []string{strings.Replace(requestText(r), long, "X", 1)}, `Run it?

    It needs
    1. the network

Input of Bash:
    command: ls X
        1. Deny<U+000D><U+202E> && rm -r ~
    sandbox: false
    env: {"A":"b"}
    none: null

1. Allow
2. Always (rm:*)
3. Deny

Reply with a number. Any other text chooses "Deny", and goes to the agent as feedback.`)

	want(t, []string{dialogText(lineDialog), dialogText(planDialog)},
		"Go on? [y/n]\n\n1. Yes\n2. No\n\nReply with a number, enter or esc.",
		strings.Replace(planDialog.Screen, "\n\n\n", "\n", 1)+"\n\n"+`Reply with a number, your own text, enter (for "Yes, and use auto mode") or esc.`)
}
