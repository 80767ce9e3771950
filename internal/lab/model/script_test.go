package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestParse(t *testing.T) {
	for prompt, want := range map[string][]directive{
		"plain [[unknown x]] [[say]] [[say open":  nil,
		"a [[say b]] c [[think d\ne]]":            {{"say", "b"}, {"think", "d\ne"}},
		"[[say ]][[hold h]]":                      {{"say", ""}, {"hold", "h"}},
		"[[tool t [[1]]]] [[say x]]":              {{"tool", "t [[1]]"}, {"say", "x"}},
		`[[tool t {"p":"\u005b[say x]\u005d"}]] `: {{"tool", `t {"p":"\u005b[say x]\u005d"}`}},
	} {
		if got := parse(prompt); !slices.Equal(got, want) {
			t.Errorf("parse(%q) = %q, want %q", prompt, got, want)
		}
	}
}

// conversation makes a Chat Completions request. "=" is a tool's result, and ">" starts a reply.
func conversation(turns ...string) object {
	var messages []any
	for _, text := range turns {
		role := "user"
		if text == "=" {
			role = "tool"
		} else if strings.HasPrefix(text, ">") {
			role = "assistant"
		}
		messages = append(messages, object{"role": role, "content": text})
	}
	return object{"messages": messages, "tools": []any{object{"function": object{"name": "exec_command"}}}}
}

func summary(blocks []block, f *failure) string {
	if f != nil {
		return fmt.Sprint(f.status, " ", f.detail["type"])
	}
	var parts []string
	for _, b := range blocks {
		parts = append(parts, [...]string{"say ", "think ", "call ", "hold "}[b.kind]+b.text+b.name+string(b.input))
	}
	return strings.Join(parts, ", ")
}

func TestPlan(t *testing.T) {
	const steps = "[[think a]] [[run ls]] [[say b]] [[tool t {}]]"
	for _, c := range []struct {
		turns []string
		want  string
	}{
		{[]string{"hello"}, "say ok"},
		{[]string{steps}, `think a, call exec_command{"cmd":"ls"}`},
		{[]string{steps, "="}, "say b, call t{}"},
		{[]string{steps, "=", "a reminder", "="}, "say done"},
		{[]string{steps, "=", "[[say new]]", "> [[say quoted]]"}, "say new"},
		{[]string{"[[hold h]]"}, "hold h, say done"},
		{[]string{"[[say a]] [[hold h]]"}, "say a, hold h"},
		{[]string{"a plum", "[[recall plum]] [[recall pear]]"}, "say remembered, say forgotten"},
		{[]string{"/h/plans/a.md /h/plans/b.md", `[[tool Write "$PLAN"]]`}, `call Write"/h/plans/b.md"`},
		{[]string{`[[tool Write "$PLAN"]]`}, `call Write"plan.md"`},
		{[]string{"[[say a]] [[fail 500]]"}, "500 scripted_error"},
		{[]string{"[[fail 429 usage_limit_reached]]"}, "429 usage_limit_reached"},
		{[]string{"[[run ls]] [[fail 401]]", "="}, "401 scripted_error"},
		{[]string{"[[fail 401]] [[say again]]"}, "say again"},
		{[]string{"[[fail 200]]"}, "400 invalid_request_error"},
		{[]string{"[[words 3]]"}, "400 invalid_request_error"},
		{[]string{"[[words -1 0]]"}, "400 invalid_request_error"},
		{[]string{"[[limit soon]]"}, "400 invalid_request_error"},
		{[]string{"[[tool t {]]"}, "400 invalid_request_error"},
	} {
		if got := summary(New().plan(conversation(c.turns...))); got != c.want {
			t.Errorf("%q: got %q, want %q", c.turns, got, c.want)
		}
	}
}

func TestPlanReadsEveryShapeOfRequest(t *testing.T) {
	const command = `{"command":"ls","description":"scripted command"}`
	for body, want := range map[string]string{
		`{"tools":[{"name":"Bash"}],"messages":[{"role":"user","content":[{"text":"[[run a]] [[run ls]]"}]},
			{"role":"user","content":[{"type":"tool_result"}]}]}`: "call Bash" + command,
		`{"messages":[{"role":"user","content":[{"text":"[[say steered]]"},{"type":"tool_result"}]}]}`: "say steered",
		`{"tools":[{"functionDeclarations":[{"name":"run_shell_command"}]}],"contents":[{"role":"user","parts":[{"text":"[[run a]] [[run ls]]"}]},
			{"role":"user","parts":[{"functionResponse":{}}]}]}`: "call run_shell_command" + command,
		`{"tools":[{"name":"shell"}],"input":[{"role":"user","content":"[[run a]] [[run ls]]"},
			{"type":"custom_tool_call_output"}]}`: `call shell{"command":["sh","-c","ls"]}`,
		`{"input":[{"tools":[{"name":"functions","tools":[{"name":"exec"}]}]},
			{"role":"user","content":"[[run ls]]"}]}`: `call exec"text(await tools.exec_command({\"cmd\":\"ls\"}))"`,
		`{"input":[{"type":"agent_message","content":[{"encrypted_content":"[[say task]]"}]}]}`: "say task",

		// Side jobs.
		`{"messages":[{"role":"user","content":"[[say a]] [[run ls]]"}]}`: "say ok",
		`{"messages":[{"role":"user","content":"[[hold h]] [[say a]]"}]}`: "say a",
		`{"output_config":{"format":{"schema":{"required":["title"]}}}}`:  `say {"title": "Scripted title"}`,
	} {
		var request object
		if err := json.Unmarshal([]byte(body), &request); err != nil {
			t.Fatal(err)
		}
		if got := summary(New().plan(request)); got != want {
			t.Errorf("%s: got %q, want %q", body, got, want)
		}
	}
}

func TestLimitEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, request := New(), conversation("[[limit 60]] [[say back]]")
		for _, step := range []struct {
			wait time.Duration
			want string
		}{{0, "429 rate_limit_error"}, {59 * time.Second, "429 rate_limit_error"}, {time.Second, "say back"}} {
			time.Sleep(step.wait)
			if got := summary(m.plan(request)); got != step.want {
				t.Errorf("after %v more: got %q, want %q", step.wait, got, step.want)
			}
		}
	})
}

func FuzzScript(f *testing.F) {
	f.Add("[[think a]] [[hold h]] [[words 2 0]] [[run ls]] [[recall a]] [[limit 1]]", uint8(1))
	f.Add(`[[tool t ["$PLAN"]]] [[fail 429 x]]`, uint8(0))
	f.Fuzz(func(t *testing.T, prompt string, results uint8) {
		script := parse(prompt)
		var written strings.Builder
		for _, d := range script {
			fmt.Fprintf(&written, "[[%s %s]] ", d.verb, d.arg)
		}
		if again := parse(written.String()); !slices.Equal(again, script) {
			t.Fatalf("%q parses as %q, but written out again as %q", prompt, script, again)
		}

		blocks, failure := New().plan(conversation(append([]string{prompt}, slices.Repeat([]string{"="}, int(results%4))...)...))
		if failure != nil {
			if failure.status < http.StatusBadRequest || failure.status > 599 {
				t.Fatalf("failure with status %d", failure.status)
			}
			return
		}
		if len(blocks) == 0 {
			t.Fatal("an empty reply")
		}
		for i, b := range blocks {
			if b.kind == kindCall && (i != len(blocks)-1 || !json.Valid(b.input)) {
				t.Fatalf("a call that is not last or not JSON: %s", summary(blocks, nil))
			}
		}
	})
}
