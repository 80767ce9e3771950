package demo

import (
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
)

// scenes are what a prompt's first word can ask for.
var scenes = []struct {
	keyword, shows string
	play           func(*turn)
}{
	{"tools", "thinking, tool calls, an edit and an image", showTools},
	{"approve", "a command that needs approval", showApproval},
	{"question", "questions for you", showQuestions},
	{"plan", "a plan to approve", showPlan},
	{"slow", "a minute of streaming, to steer, stop or queue behind", showSlow},
	{"fail", "a failure of the provider", showFailure},
	{"limit", "a usage limit that resets in a minute", showLimit},
	{"warn", "a warning", showWarning},
	{"cache", "a large context whose prompt cache has expired", showExpiredCache},
	{"echo", "the rest of your message as my reply, to try Markdown", showEcho},
	{"tour", "every kind of item and request", showTour},
}

// play deals with one prompt or steer.
func (t *turn) play(prompt agent.Prompt) {
	t.input += len(prompt.Text)
	t.wantsJSON = t.wantsJSON || prompt.Schema != nil
	t.reportLimit(12, time.Now().Truncate(time.Hour).Add(time.Hour))
	var first string
	for first = range strings.FieldsSeq(prompt.Text) {
		break
	}
	menu := "Start a message with one of these words to see more:\n"
	for _, scene := range scenes {
		if strings.EqualFold(strings.TrimRight(first, ".,:;!?"), scene.keyword) {
			_, t.rest, _ = strings.Cut(prompt.Text, first)
			scene.play(t)
			return
		}
		menu += fmt.Sprintf("\n- `%s`: %s", scene.keyword, scene.shows)
	}
	sent := "You sent"
	if n := len(prompt.Images); n > 0 {
		sent += fmt.Sprintf(", with %d image(s)", n)
	}
	if n := len(prompt.Documents); n > 0 {
		sent += fmt.Sprintf(", with %d document(s)", n)
	}
	t.say("I am the demo agent: I call no model and touch no file. " + sent + ":" + quote(prompt.Text) + menu)
}

func (t *turn) reportLimit(percent float64, resets time.Time) {
	limit := agent.RateLimit{ID: "demo", Label: "Simulated limit", UsedPercent: &percent, ResetsAt: resets}
	t.emit(agent.UsageChanged{Usage: agent.Usage{RateLimits: []agent.RateLimit{limit}}})
}

//go:embed chart.png
var chart []byte

const diff = `--- a/greet.go
+++ b/greet.go
@@ -3 +3 @@
-func greet() string { return "Hello" }
+func greet(name string) string { return "Hello, " + name }
`

var tools = []tool{
	{
		name: "Bash", input: `{"command":"go test -v ./...","description":"Run the tests"}`,
		output: "=== RUN   TestGreet\n--- PASS: TestGreet (0.00s)\nPASS\nok  \texample/greet\t0.004s\n",
	},
	{name: "Read", input: `{"file_path":"NOTES.md"}`, output: "NOTES.md: no such file", failed: true},
	{
		name: "Edit", effect: edits, detail: diff, output: diff,
		input: `{"file_path":"greet.go","old_string":"func greet() string { return \"Hello\" }",` +
			`"new_string":"func greet(name string) string { return \"Hello, \" + name }"}`,
	},
	{name: "Read", input: `{"file_path":"chart.png"}`, output: "A bar chart", images: []agent.Image{{MediaType: "image/png", Data: chart}}},
}

func showTools(t *turn) {
	t.stream(agent.ItemThinking, label+"The tests come first, then the notes, then the change to `greet`.")
	for _, call := range tools {
		t.use(call)
	}
	t.note("This is a note from the agent's program.")
	t.say("Those tool calls were made up: nothing ran and no file changed.")
}

func showApproval(t *turn) {
	refusal := t.use(tool{
		name: "Bash", input: `{"command":"mkdir build","description":"Make a folder"}`, effect: runs,
		detail: "A real agent would make a folder.", output: "(no output)",
	})
	if refusal != "" {
		t.say("The command was refused. " + refusal)
		return
	}
	t.say("The command was allowed. A real agent would have run it.")
}

var questions = []agent.Question{
	{ID: "language", Header: "Language", Question: "Which language should the example use?", Options: []agent.QuestionOption{
		{Label: "Go", Description: "One static binary"}, {Label: "Python", Description: "No build step"},
	}},
	{ID: "checks", Header: "Checks", Question: "Which checks should run?", MultiSelect: true, FreeText: true, Options: []agent.QuestionOption{
		{Label: "Tests"}, {Label: "Lint"}, {Label: "Benchmarks"},
	}},
	{ID: "name", Header: "Name", Question: "What should it be called?", FreeText: true},
	{ID: "token", Header: "Token", Question: "Type a made-up token.", FreeText: true, Secret: true, Optional: true},
}

func showQuestions(t *turn) {
	answer := t.ask(agent.Request{Kind: agent.RequestQuestion, Title: "Some simulated questions", Questions: questions})
	var lines []string
	for _, q := range questions {
		value := strings.Join(answer.Answers[q.ID], ", ")
		if value == "" {
			value = "(no answer)"
		} else if q.Secret {
			value = "(received, and not shown)"
		}
		lines = append(lines, q.Header+": "+agent.Excerpt(value, 100))
	}
	t.say("Your answers:" + quote(strings.Join(lines, "\n")))
}

func showPlan(t *turn) {
	verdict := "You asked for more planning."
	answer := t.proposePlan()
	if approved(answer) {
		verdict = "You approved the plan."
	}
	t.say(verdict + quote(answer.Text))
}

func showSlow(t *turn) {
	item := t.open(agent.Item{Kind: agent.ItemText})
	t.grow(item, label+"I will count for a minute. Try to steer me, stop me or queue a message.\n\n")
	for n := 1; n <= 240 && !t.steered(); n++ {
		t.grow(item, fmt.Sprintf("%d ", n))
		t.pause(250 * time.Millisecond)
	}
	t.finish(item)
	t.endStep("end_turn")
}

func showFailure(t *turn) {
	t.failure = &agent.Failure{Kind: agent.FailureProvider, Message: label + "The provider is overloaded."}
}

func showLimit(t *turn) {
	t.failure = &agent.Failure{Kind: agent.FailureLimit, Message: label + "The usage limit is reached.", ResetsAt: time.Now().Add(time.Minute)}
	t.reportLimit(100, t.failure.ResetsAt)
}

func showWarning(t *turn) {
	t.emit(agent.Notice{Level: agent.LevelWarning, Message: label + "The provider was slow, so the request was retried."})
	t.say("A warning does not end the turn.")
}

func showExpiredCache(t *turn) {
	t.locked(func(c *conn) { c.history = max(c.history, contextSize*2/5) })
	t.say("Imagine that an hour has passed.")
	t.emit(agent.UsageChanged{Usage: agent.Usage{PromptCache: &agent.PromptCache{TTLSeconds: 300, ExpiresAt: time.Now()}}})
}

func showEcho(t *turn) {
	if t.wantsJSON {
		t.structured = strings.TrimSpace(t.rest)
	}
	t.say("You wrote:\n\n" + strings.TrimSpace(agent.Excerpt(t.rest, 10_000)))
}

func showTour(t *turn) {
	for _, scene := range []func(*turn){showQuestions, showPlan, showTools, showApproval, showWarning} {
		scene(t)
	}
}
