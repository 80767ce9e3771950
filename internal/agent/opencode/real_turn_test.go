package opencode

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
	scripted "github.com/agentapi/agentapi/internal/lab/model"
)

func TestRealTurns(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	l.Dir = filepath.Join(l.Dir, "a b+é&100%")
	must(t, os.Mkdir(l.Dir, 0o700))
	// The user's server settings and credentials must not reach our server.
	must(t, os.WriteFile(filepath.Join(l.Home, ".config/opencode/opencode.jsonc"), []byte(`{"server": {"hostname": "127.0.0.2"}}`), 0o600))
	l.Setenv("OPENCODE_SERVER_USERNAME", "me")
	configure(t, l, `{"provider": {"lab": {"options": {"apiKey": "sk-very-secret"}}}}`)
	run := startReal(t, l, agent.Launch{}, "--variant", "low")

	checkReplyAndTools(t, l, run)
	checkMarkers(t, l, run)
	checkImagesAndModels(t, l, run)
	checkSteer(t, l, run)
	checkInterrupt(t, l, run)
	checkCompact(t, l, run)
	lacks(t, "the events", agenttest.JSON(agenttest.All[agent.Event](run.Recorder)), "sk-very-secret")
	equal(t, "turns that nobody asked for", len(agenttest.All[agent.TurnStarted](run.Recorder)), 0)
	run.Close()
	equal(t, "processes left", l.Processes(), nil)
}

func checkReplyAndTools(t *testing.T, l *lab.Lab, run *agenttest.Run) {
	equal(t, "settings", run.Current().Settings, agent.Settings{Model: "lab/scripted", Effort: "low"})
	equal(t, "resumable before a prompt", run.Current().Identified.Resumable, false)
	errorHas(t, run.Conn.Compact(t.Context()), "nothing to compact")

	turn := completed(t, run.Ask("[[think hm]] [[say <b>é\u2028🙂]]"), "<b>é\u2028🙂")
	equal(t, "thinking", only(t, turn, agent.ItemThinking).Text, "hm")
	usage := only(t, turn, agent.ItemUsage)
	equal(t, "tokens", *usage.Tokens, agent.Tokens{Input: scripted.TokensIn, Output: scripted.TokensOut})
	equal(t, "model and stop", usage.Model+" "+usage.StopReason, "lab/scripted stop")
	equal(t, "context", *run.Current().Usage.Context, agent.ContextUsage{Used: scripted.TokensIn + scripted.TokensOut, Size: 200_000})
	contains(t, "title", agenttest.Await[agent.Titled](run.Recorder, nil).Title, "<b>")

	run.Send("[[run echo a; until [ -e go ]; do sleep 0.05; done; exit 3]] [[say after]]")
	equal(t, "streamed output is done", run.AwaitItem(hasText("a\n")).Done, false)
	must(t, os.WriteFile(filepath.Join(l.Dir, "go"), nil, 0o600))
	turn = completed(t, run.AwaitTurnEnd(), "after")
	contains(t, "input", string(only(t, turn, agent.ItemToolCall).ToolInput), "echo a")
	equal(t, "a failed command is an error", only(t, turn, agent.ItemToolResult).IsError, true)
	equal(t, "model calls", len(turn.Of(agent.ItemUsage)), 2)
}

func checkMarkers(t *testing.T, l *lab.Lab, run *agenttest.Run) {
	contains(t, "output", only(t, run.Ask("[[run env | tee env]]"), agent.ItemToolResult).Text, "OPENCODE_SERVER_PASSWORD=[redacted]\n")
	env, err := os.ReadFile(filepath.Join(l.Dir, "env"))
	must(t, err)
	var markers []string
	for line := range strings.Lines(string(env)) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		if Marker(name, value) {
			markers = append(markers, name)
		}
	}
	slices.Sort(markers)
	equal(t, "markers", markers, []string{"AGENT", "OPENCODE", "OPENCODE_CLIENT", "OPENCODE_PID", "OPENCODE_SERVER_PASSWORD"})
	for _, entry := range append(l.Env, "OPENCODE_SERVER_PASSWORD=the user's own", "AGENT=smith") {
		name, value, _ := strings.Cut(entry, "=")
		equal(t, entry+" is a marker", Marker(name, value), false)
	}
}

func checkImagesAndModels(t *testing.T, l *lab.Lab, run *agenttest.Run) {
	var file bytes.Buffer
	must(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, 8, 8))))
	picture := agent.Image{MediaType: "image/png", Data: file.Bytes()}
	completed(t, run.Ask("[[say seen]]", picture), "seen")
	contains(t, "request", lastRequest(l), base64.StdEncoding.EncodeToString(picture.Data))
	contains(t, "request", lastRequest(l), `"reasoning_effort":"low"`)

	must(t, os.WriteFile(filepath.Join(l.Dir, "p.png"), picture.Data, 0o600))
	result := only(t, run.Ask(tool("read", object{"filePath": "p.png"})), agent.ItemToolResult)
	equal(t, "a tool's images", result.Images, []agent.Image{picture})

	// Such a prompt is refused before the loop begins, with no event at all.
	broken := agent.Image{MediaType: "image/png", Data: []byte("no picture")}
	failed(t, run.Ask("[[say never]]", broken), agent.FailureProtocol, "image")

	equal(t, "models", run.Current().Choices.Models, []agent.ModelOption{
		{ID: "lab/plain", Name: "Plain", Description: "lab"},
		{ID: "lab/scripted", Name: "Scripted", Description: "lab", Efforts: []string{"low", "medium", "high"}, OwnPrice: true},
	})
	equal(t, "settings", run.Configure(agent.Settings{Model: "lab/plain"}), agent.Settings{Model: "lab/plain"})
	equal(t, "model", only(t, run.Ask("[[say blind]]", picture), agent.ItemUsage).Model, "lab/plain")
	contains(t, "warnings", notices(run.Recorder), "lab/plain takes no images")
	run.Configure(agent.Settings{Model: "lab/scripted", Effort: "high"})
	completed(t, run.Ask("[[say deep]]"), "deep")
	contains(t, "request", lastRequest(l), `"reasoning_effort":"high"`)
}

func checkSteer(t *testing.T, l *lab.Lab, run *agenttest.Run) {
	run.Send("[[say one]] [[hold steer]]")
	l.Model.AwaitHold("steer")
	run.Steer("[[say two]]")
	errorHas(t, run.Conn.Steer(t.Context(), agenttest.Prompt("x", agent.Image{MediaType: "image/png", Data: []byte("?")})), "image")
	l.Model.Release("steer")
	completed(t, run.AwaitTurnEnd(), "one\ntwo")
	equal(t, "a late steer", run.Conn.Steer(t.Context(), agenttest.Prompt("late")), agent.ErrNoTurn)

	// Straight after a prompt, a steer still comes second.
	run.Send("first-of-two [[hold order]]")
	run.Steer("[[recall first-of-two]]")
	l.Model.Release("order")
	contains(t, "reply", run.AwaitTurnEnd().Reply(), "remembered")
}

func checkInterrupt(t *testing.T, l *lab.Lab, run *agenttest.Run) {
	sleeping := func() bool {
		return slices.ContainsFunc(l.Processes(), func(p lab.Process) bool { return p.Command == "sleep 987" })
	}
	run.Send("[[run sleep 987]]")
	lab.Eventually(t, "the command to run", sleeping)
	run.Steer("dropped-steer")
	run.Interrupt()
	cancelled(t, run.AwaitTurnEnd())
	lab.Eventually(t, "the command to end", func() bool { return !sleeping() })
	completed(t, run.Ask("[[recall dropped-steer]]"), "forgotten")

	run.Send("[[say partial]] [[hold text]]")
	run.AwaitItem(hasText("partial"))
	run.Interrupt()
	equal(t, "partial reply", cancelled(t, run.AwaitTurnEnd()).Reply(), "partial")

	run.Send("[[hold early]]")
	run.Interrupt() // before the loop has begun
	cancelled(t, run.AwaitTurnEnd())

	run.Send(subagent("[[run sleep 987]]"))
	lab.Eventually(t, "the subagent's command to run", sleeping)
	run.Interrupt()
	cancelled(t, run.AwaitTurnEnd())
	lab.Eventually(t, "the subagent's command to end", func() bool { return !sleeping() })
	completed(t, run.Ask("[[say next]]"), "next")
}

func checkCompact(t *testing.T, l *lab.Lab, run *agenttest.Run) {
	turns := len(agenttest.All[agent.TurnEnded](run.Recorder))
	must(t, run.Conn.Compact(t.Context()))
	agenttest.Await(run.Recorder, func(item agent.Item) bool { return item.Kind == agent.ItemSystem })
	equal(t, "turns", len(agenttest.All[agent.TurnEnded](run.Recorder)), turns)
	equal(t, "context", run.Current().Usage.Context.Used, scripted.TokensOut)
	completed(t, run.Ask("[[say compacted]]"), "compacted")
	lacks(t, "the request", lastRequest(l), "[[think hm]]")
}
