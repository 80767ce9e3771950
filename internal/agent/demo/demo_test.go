package demo

import (
	"bytes"
	"errors"
	"image/png"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
)

func TestBadConfigsAndLaunchesAreRefused(t *testing.T) {
	for want, config := range map[string]agent.Config{
		"takes no arguments": {Argv: []string{"native-demo", "--fast"}},
		"not on offer":       {Mode: "yolo"},
	} {
		if _, err := New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("New(%+v) = %v", config, err)
		}
	}
	if _, err := (driver{}).Start(t.Context(), agent.Launch{Resume: "other"}); !errors.Is(err, agent.ErrSessionGone) {
		t.Errorf("resuming a stranger: %v", err)
	}
}

func TestUnknownSettingsAreWarnedOf(t *testing.T) {
	simulate(t, agent.Launch{Settings: agent.Settings{Model: "other", Effort: "extreme"}}, func(r *run) {
		agenttest.Equal(r, "settings", r.events.Current().Settings, fitEffort(defaults))
		agenttest.Equal(r, "warnings", len(all[agent.Notice](r)), 2)
	})
}

func TestFork(t *testing.T) {
	var source agenttest.Current
	var after string
	simulate(t, agent.Launch{}, func(r *run) {
		r.send("hi")
		source, after = r.events.Current(), last[agent.TurnEnded](r).Bookmark
		r.send("more")
	})
	simulate(t, agent.Launch{Resume: source.Identified.ID, Fork: &agent.Fork{After: after}}, func(r *run) {
		copied := r.events.Current()
		agenttest.Equal(r, "context", copied.Usage.Context, source.Usage.Context)
		agenttest.Equal(r, "new and resumable", copied.Identified.ID != source.Identified.ID && copied.Identified.Resumable, true)
	})
}

func TestAPromptIsQuotedAtOnce(t *testing.T) {
	simulate(t, agent.Launch{}, func(r *run) {
		r.send("toolshed\r\n<b>%d</b>", agent.Image{MediaType: "image/png", Data: chart})
		r.wantEnd(agent.TurnEnded{PromptID: "p1"})
		r.wantReply("1 image", "\n\n    toolshed\n    <b>%d</b>\n\n")
		for _, scene := range scenes {
			r.wantReply("`" + scene.keyword + "`")
		}
		if title := last[agent.Titled](r).Title; title != "Demo: toolshed <b>%d</b>" || len(all[agent.Delta](r)) < 2 {
			r.Errorf("title %q, %d deltas", title, len(all[agent.Delta](r)))
		}
		r.send(strings.Repeat("é", 1<<20))
		r.wantReply(strings.Repeat("é", 500) + "…")
	})
}

func TestResume(t *testing.T) {
	var id string
	simulate(t, agent.Launch{}, func(r *run) {
		r.send("hi")
		got := all[agent.Identified](r)
		id = got[0].ID
		if !slices.Equal(got, []agent.Identified{{ID: id}, {ID: id, Resumable: true}}) {
			r.Errorf("identified as %v", got)
		}
	})
	simulate(t, agent.Launch{Resume: id}, func(r *run) {
		r.send("again")
		if got := all[agent.Identified](r); !slices.Equal(got, []agent.Identified{{ID: id, Resumable: true}}) || len(all[agent.Titled](r)) > 0 {
			r.Errorf("identified as %v, titled %v", got, all[agent.Titled](r))
		}
	})
}

func TestSettings(t *testing.T) {
	simulate(t, agent.Launch{Settings: agent.Settings{Model: "demo-deep", Effort: "medium"}}, func(r *run) {
		if got := last[agent.SettingsChanged](r); got.Choices == nil || got.Settings.Effort != "medium" {
			r.Errorf("started with %+v", got)
		}
		for _, step := range [][2]agent.Settings{
			{{Effort: "high"}, {Mode: agent.ModeAcceptEdits, Model: "demo-deep", Effort: "high"}},
			{{Model: "demo-swift", Mode: agent.ModeAsk}, {Mode: agent.ModeAsk, Model: "demo-swift", Effort: "low"}},
			{{Model: "demo-plain"}, {Mode: agent.ModeAsk, Model: "demo-plain"}},
		} {
			r.ok(r.conn.Configure(r.Context(), step[0]))
			if got := last[agent.SettingsChanged](r).Settings; got != step[1] {
				r.Errorf("after %+v: %+v", step[0], got)
			}
		}
		if r.conn.Configure(r.Context(), agent.Settings{Effort: "high"}) == nil {
			r.Error("took an effort that the model lacks")
		}
		if r.send("hi"); last[agent.Item](r).Model != "demo-plain" {
			r.Errorf("usage = %+v", last[agent.Item](r))
		}
	})
}

func TestCompact(t *testing.T) {
	simulate(t, agent.Launch{}, func(r *run) {
		if r.conn.Compact(r.Context()) == nil {
			r.Error("compacted nothing")
		}
		r.send("hi")
		before := last[agent.UsageChanged](r).Usage.Context.Used
		r.ok(r.conn.Compact(r.Context()))
		if after := last[agent.UsageChanged](r).Usage.Context.Used; after >= before {
			r.Errorf("the context went from %d to %d", before, after)
		}
	})
}

func TestTourShowsEverything(t *testing.T) {
	simulate(t, agent.Launch{}, func(r *run) {
		r.send(" Tour!")
		r.answer(agent.Answer{Answers: map[string][]string{"language": {"Go"}, "checks": {"Lint", "fuzz"}, "name": {"greeter"}, "token": {"hunter2"}}})
		r.answer(agent.Answer{OptionID: "keep_planning", Text: "more tests"})
		r.answer(agent.Answer{OptionID: "deny", Text: "not there"})
		r.wantEnd(agent.TurnEnded{PromptID: "p1"})
		r.wantReply("Language: Go", "Lint, fuzz", "greeter", "more tests", "not there")
		seen := map[agent.ItemKind]bool{}
		var failed, images int
		for _, item := range all[agent.Item](r) {
			seen[item.Kind] = true
			if item.IsError {
				failed++
			}
			for _, image := range item.Images {
				_, err := png.Decode(bytes.NewReader(image.Data))
				r.ok(err)
				images++
			}
			if strings.Contains(item.Text, "hunter2") {
				r.Errorf("the secret is in %q", item.Text)
			}
		}
		if len(seen) != 6 || failed != 2 || images != 1 || last[agent.Notice](r).Level != agent.LevelWarning {
			r.Errorf("kinds %v, %d failed tools, %d images", seen, failed, images)
		}
	})
}

func TestModesDecideWhatIsAsked(t *testing.T) {
	// The first option allows each request. The scenes have an edit and a command.
	for mode, want := range map[agent.Mode]string{
		"":                    "approval:Bash",
		agent.ModeAcceptEdits: "approval:Bash",
		agent.ModeAsk:         "approval:Edit approval:Bash",
		agent.ModePlan:        "plan: approval:Edit approval:Bash",
		agent.ModeAuto:        "",
		agent.ModeBypass:      "",
		agent.ModeDontAsk:     "denied:Edit denied:Bash",
	} {
		simulate(t, agent.Launch{Settings: agent.Settings{Mode: mode}}, func(r *run) {
			var got []string
			for i, prompt := range []string{"tools", "approve"} {
				r.send(prompt)
				for r.wait(time.Minute); len(all[agent.TurnEnded](r)) == i; {
					request := last[agent.RequestOpened](r).Request
					got = append(got, string(request.Kind)+":"+request.ToolName)
					r.answer(agent.Answer{OptionID: request.Options[0].ID})
				}
			}
			for _, item := range all[agent.Item](r) {
				if item.IsError && item.ToolName != "Read" {
					got = append(got, "denied:"+item.ToolName)
				}
			}
			if strings.Join(got, " ") != want {
				r.Errorf("mode %q: %q; want %q", mode, got, want)
			}
		})
	}
}

func TestAnswersHaveTheirEffect(t *testing.T) {
	simulate(t, agent.Launch{Settings: agent.Settings{Mode: agent.ModePlan}}, func(r *run) {
		r.send("approve")
		r.answer(agent.Answer{OptionID: "keep_planning"})
		r.wantReply("No plan is approved")

		r.send("plan")
		r.answer(agent.Answer{OptionID: "approve_edits"})
		if mode := last[agent.SettingsChanged](r).Settings.Mode; mode != agent.ModeAcceptEdits {
			r.Errorf("mode = %q", mode)
		}

		r.send("approve")
		r.answer(agent.Answer{OptionID: "cancel"})
		r.wantEnd(agent.TurnEnded{PromptID: "p3", Cancelled: true})

		r.send("approve")
		r.answer(agent.Answer{OptionID: "always"})
		r.send("approve")
		r.wait(time.Minute)
		r.wantEnd(agent.TurnEnded{PromptID: "p5"})
	})
}

func TestFailures(t *testing.T) {
	simulate(t, agent.Launch{}, func(r *run) {
		r.send("fail")
		if f := last[agent.TurnEnded](r).Failure; f == nil || f.Kind != agent.FailureProvider {
			r.Errorf("fail: %+v", f)
		}
		r.send("limit")
		if f := last[agent.TurnEnded](r).Failure; f == nil || f.Kind != agent.FailureLimit || time.Until(f.ResetsAt) != time.Minute {
			r.Errorf("limit: %+v", f)
		}
		r.send("warn")
		r.wantEnd(agent.TurnEnded{PromptID: "p3"})
	})
}

func TestSlowLastsAMinuteUnlessSteered(t *testing.T) {
	simulate(t, agent.Launch{}, func(r *run) {
		r.send("slow")
		r.wait(59 * time.Second)
		r.wantEnd(agent.TurnEnded{})
		r.wait(time.Second)
		r.wantEnd(agent.TurnEnded{PromptID: "p1"})

		r.send("slow")
		r.ok(r.conn.Steer(r.Context(), agent.Prompt{ID: "s1", Text: "turn left"}))
		r.wait(time.Second)
		r.wantEnd(agent.TurnEnded{PromptID: "p2"})
		r.wantReply("turn left")
		if err := r.conn.Steer(r.Context(), agent.Prompt{ID: "s2"}); !errors.Is(err, agent.ErrNoTurn) || last[agent.Steered](r).PromptID != "s1" {
			r.Errorf("a late steer: %v; steered %v", err, all[agent.Steered](r))
		}
	})
}

func TestInterruptWithdrawsTheRequestAndDropsSteers(t *testing.T) {
	simulate(t, agent.Launch{}, func(r *run) {
		r.send("tour")
		r.ok(r.conn.Steer(r.Context(), agent.Prompt{ID: "s1", Text: "never said"}))
		r.ok(r.conn.Interrupt(r.Context()))
		r.wait(0)
		r.wantEnd(agent.TurnEnded{PromptID: "p1", Cancelled: true})
		id := last[agent.RequestOpened](r).Request.ID
		if err := r.conn.Respond(r.Context(), id, agent.Answer{}); !errors.Is(err, agent.ErrNotPending) || last[agent.RequestWithdrawn](r).RequestID != id {
			r.Errorf("a late answer: %v; withdrawn %v", err, all[agent.RequestWithdrawn](r))
		}
		if r.send("next"); strings.Contains(r.reply(), "never said") {
			r.Error("the steer was played")
		}
	})
}

func TestCloseEndsATurnWithoutTurnEnded(t *testing.T) {
	simulate(t, agent.Launch{}, func(r *run) {
		r.send("slow")
		if r.conn.Send(r.Context(), agent.Prompt{}) == nil || r.conn.Compact(r.Context()) == nil {
			r.Error("a busy agent took a command for an idle one")
		}
		r.conn.Close(time.Hour)
		r.wantEnd(agent.TurnEnded{})
		if len(all[agent.Exited](r)) != 1 || r.conn.Send(r.Context(), agent.Prompt{}) == nil {
			r.Error("the agent still runs")
		}
	})
}

// The Recorder checks each event.
func TestAnyCommandsKeepTheContract(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		moves := rapid.SliceOfN(rapid.IntRange(0, 6*len(scenes)-1), 1, 40).Draw(rt, "moves")
		simulate(t, agent.Launch{}, func(r *run) {
			for i, move := range moves {
				n := move / 6
				switch move % 6 {
				case 0:
					if len(all[agent.TurnEnded](r)) == r.sent {
						r.begin(scenes[n].keyword)
					}
				case 1:
					_ = r.conn.Steer(r.Context(), agent.Prompt{ID: strconv.Itoa(i), Text: scenes[n].keyword})
				case 2:
					r.ok(r.conn.Interrupt(r.Context()))
				case 3:
					request := last[agent.RequestOpened](r).Request
					var answer agent.Answer
					if len(request.Options) > 0 {
						answer.OptionID = request.Options[n%len(request.Options)].ID
					}
					_ = r.conn.Respond(r.Context(), request.ID, answer)
				case 4:
					r.ok(r.conn.Configure(r.Context(), agent.Settings{Mode: choices.Modes[n%len(choices.Modes)]}))
				case 5:
					r.wait(time.Duration(n) * 100 * time.Millisecond)
				}
			}
			r.ok(r.conn.Interrupt(r.Context()))
			if r.wait(0); len(all[agent.TurnEnded](r)) != r.sent {
				r.Errorf("moves %v: %d turns began, and these ended: %v", moves, r.sent, all[agent.TurnEnded](r))
			}
		})
	})
}

func TestEchoAnswersASchema(t *testing.T) {
	simulate(t, agent.Launch{}, func(r *run) {
		r.events.Expect("shaped")
		r.ok(r.conn.Send(r.Context(), agent.Prompt{ID: "shaped", Text: `echo {"ok": true}`, Schema: []byte(`{}`)}))
		r.wait(0)
		r.wantEnd(agent.TurnEnded{PromptID: "shaped", Output: `{"ok": true}`})
		r.send(`echo {"ok": true}`)
		r.wantEnd(agent.TurnEnded{PromptID: "p1"})
	})
}
