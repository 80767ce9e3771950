package logfile_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/agent/claude"
	"github.com/agentapi/agentapi/internal/agent/codex"
	"github.com/agentapi/agentapi/internal/agent/pi"
)

const workDir = "/w"

// An archived agent is one that has an archive. Its lines are as short as a reader allows.
type archived struct {
	name   string
	open   agent.OpenArchive
	native func(agent.Config) (agent.Driver, error)
	// path has the ID in it. header has the ID, and turn a prompt, a reply, its number and the one before.
	path, header, turn string
}

const stamped = `"timestamp":"2026-01-02T03:04:05.006Z"`

var (
	claudeLogs = archived{"claude", claude.Archive, claude.New, ".claude/projects/-w/%s.jsonl", `{"type":"mode","sessionId":"%s"}` + "\n",
		`{"type":"user","cwd":"/w","uuid":"u%[3]d","parentUuid":"a%[4]d",` + stamped + `,"message":{"content":%[1]q}}
{"type":"assistant","uuid":"a%[3]d","parentUuid":"u%[3]d","requestRef":"r",` + stamped + `,"message":{"id":"m%[3]d","model":"m","stop_reason":"end_turn","content":[{"type":"text","text":%[2]q}],"usage":{"input_tokens":10}}}
`}
	codexLogs = archived{"codex", codex.Archive, codex.New, ".codex/sessions/2026/01/02/rollout-2026-01-02T03-04-05-%s.jsonl",
		`{"type":"session_meta",` + stamped + `,"payload":{"id":"%s","cwd":"/w"}}` + "\n",
		`{"type":"event_msg",` + stamped + `,"payload":{"type":"item_completed","turn_id":"t%[3]d","item":{"type":"UserMessage","id":"u%[4]d","content":[{"text":%[1]q}]}}}
{"type":"event_msg",` + stamped + `,"payload":{"type":"item_completed","turn_id":"t%[3]d","item":{"type":"AgentMessage","id":"a%[3]d","content":[{"text":%[2]q}]}}}
{"type":"token_usage_record",` + stamped + `,"payload":{"model":"m","usage":{"input_tokens":10}}}
{"type":"event_msg",` + stamped + `,"payload":{"type":"task_complete","turn_id":"t%[3]d"}}
`}
	piLogs = archived{"pi", pi.Archive, pi.New, ".pi/agent/sessions/--w--/t_%s.jsonl", `{"type":"session","id":"%s","cwd":"/w",` + stamped + "}\n",
		`{"type":"message","id":"u%[3]d","parentId":"a%[4]d",` + stamped + `,"message":{"role":"user","content":%[1]q}}
{"type":"message","id":"a%[3]d","parentId":"u%[3]d",` + stamped + `,"message":{"role":"assistant","model":"m","stopReason":"stop","content":[{"type":"text","text":%[2]q}],"usage":{"input":10}}}
`}
	archivedAgents = []archived{claudeLogs, codexLogs, piLogs}
)

func idOf(n int) string { return fmt.Sprintf("00000000-0000-4000-8000-%012d", n) }

// turnOf is the nth turn, which follows another.
func (a archived) turnOf(n, after int) string {
	return fmt.Sprintf(a.turn, fmt.Sprint("p", n), fmt.Sprint("r", n), n, after)
}

// A cabinet is a home with logs that a test writes.
type cabinet struct {
	archived
	agent.Archive
	t    testing.TB
	home string
}

func (a archived) cabinet(t testing.TB) cabinet {
	return cabinet{archived: a, t: t, home: t.TempDir()}.anew()
}

// anew has read nothing yet.
func (c cabinet) anew() cabinet {
	c.Archive = c.open([]string{c.name}, []string{"HOME=" + c.home})
	return c
}

func (c cabinet) file(n int) string { return filepath.Join(c.home, fmt.Sprintf(c.path, idOf(n))) }

func (c cabinet) put(n int, text string) { write(c.t, c.file(n), fmt.Sprintf(c.header, idOf(n))+text) }

func (c cabinet) add(n int, text string) {
	file, err := os.OpenFile(c.file(n), os.O_WRONLY|os.O_APPEND, 0)
	agenttest.Must(c.t, err)
	_, err = file.WriteString(text)
	agenttest.Must(c.t, errors.Join(err, file.Close()))
}

func (c cabinet) list() []agent.Conversation {
	list, err := c.Conversations(c.t.Context(), workDir)
	agenttest.Must(c.t, err)
	return list
}

// inputs checks the input tokens of a conversation's calls. Those that are unitemized are negative.
func (c cabinet) inputs(n int, want ...int) {
	c.t.Helper()
	calls, err := c.Calls(c.t.Context(), workDir, idOf(n))
	agenttest.Must(c.t, err)
	var got []int
	for _, call := range calls {
		if got = append(got, call.Tokens.Input); call.Unitemized {
			got[len(got)-1] *= -1
		}
	}
	agenttest.Equal(c.t, fmt.Sprint("the calls of conversation ", n), got, want)
}

// told gives a transcript's prompts (+ for a steer), replies and ends (! cancelled, ? failed).
func told(t testing.TB, archive agent.Archive, dir, id string) (words string, bookmarks []string) {
	t.Helper()
	for moment, err := range archive.Transcript(t.Context(), dir, id, "") {
		agenttest.Must(t, err)
		switch e := moment.Event.(type) {
		case agent.Prompted:
			words += map[bool]string{true: " +", false: " "}[e.Steer] + e.Text
		case agent.Item:
			if e.Kind == agent.ItemText {
				words += " " + e.Text
			}
		case agent.TurnEnded:
			words += map[[2]bool]string{{}: ".", {true}: "!", {false, true}: "?"}[[2]bool{e.Cancelled, e.Failure != nil}]
			bookmarks = append(bookmarks, e.Bookmark)
		}
	}
	return strings.TrimSpace(words), bookmarks
}

func (c cabinet) tells(n int, want string) {
	c.t.Helper()
	got, _ := told(c.t, c, workDir, idOf(n))
	agenttest.Equal(c.t, "the transcript", got, want)
}

func TestArchiveFollowsALog(t *testing.T) {
	for _, a := range archivedAgents {
		t.Run(a.name, func(t *testing.T) {
			c := a.cabinet(t)
			c.put(1, "")
			agenttest.Equal(t, "conversations with no prompt", len(c.list()), 0)
			second := a.turnOf(2, 1)
			c.add(1, a.turnOf(1, 0)+"not JSON\n"+second[:30])
			early := c.list()
			c.add(1, second[30:])
			var readers sync.WaitGroup
			for range 4 {
				readers.Go(func() { c.inputs(1, 10, 10) })
			}
			readers.Wait()
			agenttest.Equal(t, "the earlier list", fmt.Sprint(early[0].Prompts, len(early[0].Calls), early[0].FirstPrompt), "1 1p1")
			c.tells(1, "p1 r1. p2 r2.")

			// A change to what has been read shows that it is not read again.
			data, err := os.ReadFile(c.file(1))
			agenttest.Must(t, err)
			write(t, c.file(1), strings.Replace(string(data), ":10}", ":99}", 1)+a.turnOf(3, 2))
			c.inputs(1, 10, 10, 10)

			write(t, c.file(1), "\ufeff"+strings.ReplaceAll(fmt.Sprintf(a.header, idOf(1))+a.turnOf(7, 0), "\n", "\r\n\r\n"))
			c.inputs(1, 10)
			c.tells(1, "p7 r7.")

			for _, id := range []string{"", "../-w/" + idOf(1), idOf(1)[:8], "*", idOf(2)} {
				_, err := c.Calls(t.Context(), workDir, id)
				agenttest.Equal(t, id+" is gone", errors.Is(err, agent.ErrSessionGone) && errors.Is(c.Delete(t.Context(), workDir, id), agent.ErrSessionGone), true)
			}
			ended, cancel := context.WithCancel(t.Context())
			cancel()
			_, err = c.Conversations(ended, workDir)
			agenttest.Equal(t, "the error after a cancel", err, context.Canceled)
		})
	}
}

func TestArchiveLeavesOutARewoundTurnButNotItsCost(t *testing.T) {
	for _, a := range []archived{claudeLogs, piLogs} {
		c := a.cabinet(t)
		c.put(1, a.turnOf(1, 0)+a.turnOf(2, 1)+a.turnOf(3, 2)+a.turnOf(4, 1))
		c.tells(1, "p1 r1. p4 r4.")
		c.inputs(1, 10, 10, 10, 10)
	}
}

func atSecond(n int) time.Time { return time.Date(2026, 1, 2, 3, 4, n, 0, time.UTC) }

// claudeCall is a line of the call with a number, made in that second.
func claudeCall(n, input int, marks string) string {
	return fmt.Sprintf(`{"type":"assistant","cwd":"/w",%s"timestamp":%q,"message":{"id":"m%d","model":"m","usage":{"input_tokens":%d}}}`+"\n",
		marks, atSecond(n).Format(time.RFC3339), n, input)
}

func claudeTotal(start int, model string, input int) string {
	return fmt.Sprintf(`{"type":"cost-state","startTime":%d,"modelUsage":{%q:{"inputTokens":%d}}}`+"\n", atSecond(start).UnixMilli(), model, input)
}

func TestArchiveCountsClaudesCallsOnce(t *testing.T) {
	c := claudeLogs.cabinet(t)
	own := func(n, input int) string { return claudeCall(n, input, `"requestRef":"r",`) }
	copied := func(n, from int) string {
		return claudeCall(n, 10, `"requestRef":"r","requestSessionId":"`+idOf(from)+`",`)
	}

	// A late subagent, a total that is logged again, a run that was killed, and a model's other names.
	c.put(1, own(1, 4)+own(1, 10)+own(1, 10)+claudeTotal(0, "m[1m]", 33)+own(4, 10)+claudeTotal(0, "m[1m]", 33)+claudeTotal(0, "m", 43)+
		own(5, 10)+own(6, 10)+claudeTotal(0, "m", 53)+own(7, 10)+claudeTotal(0, "alias", 65))
	write(t, strings.TrimSuffix(c.file(1), ".jsonl")+"/subagents/agent-x.jsonl", own(1, 10)+own(2, 20))
	c.inputs(1, 10, -3, 20, 10, 10, 10, 10, -2)

	// A fork, a fork of that which is cut before its calls, and a fork that began its own total.
	c.put(2, copied(1, 1)+own(10, 10)+claudeTotal(0, "m", 76))
	c.put(3, copied(1, 1)+own(20, 10)+claudeTotal(0, "m", 90)+own(21, 10)+claudeTotal(0, "m", 105))
	c.put(4, copied(1, 1)+own(30, 10)+claudeTotal(29, "m", 16))
	c.inputs(2, 10, -1)
	c.inputs(3, 10, -4, 10, -5)
	c.inputs(4, 10, -6)

	outputs := strings.TrimSuffix(c.file(1), ".jsonl") + "/tool-results/long.txt"
	write(t, outputs, "")
	agenttest.Must(t, c.Delete(t.Context(), workDir, idOf(1)))
	c.inputs(2, 10)
	c.inputs(4, 10, -6)
	left, _ := filepath.Glob(strings.TrimSuffix(c.file(1), ".jsonl") + "*/*")
	agenttest.Equal(t, "what is left for the forks", left, []string{filepath.Dir(outputs)})

	// With no marks, the copies count in whichever log has them and is older.
	c.put(6, claudeCall(40, 1, "")+claudeCall(41, 2, ""))
	c.put(5, claudeCall(40, 1, "")+claudeCall(41, 2, "")+claudeCall(42, 3, ""))
	c.inputs(6, 1, 2)
	c.inputs(5, 3)
	agenttest.Must(t, c.Delete(t.Context(), workDir, idOf(6)))
	c.inputs(5, 1, 2, 3)
}

func TestArchiveReadsCodexsOlderLogs(t *testing.T) {
	c := codexLogs.cabinet(t)
	event := func(payload string) string {
		return `{"type":"event_msg",` + stamped + `,"payload":{` + payload + "}}\n"
	}
	turn := func(n, total, last int) string {
		count := event(fmt.Sprintf(`"type":"token_count","info":{"total_token_usage":{"input_tokens":%d},"last_token_usage":{"input_tokens":%d,"cached_input_tokens":1}}`, total, last))
		return event(fmt.Sprintf(`"type":"user_message","message":"p%d"`, n)) + event(`"type":"agent_message","message":"r"`) + count + count
	}
	c.put(1, turn(1, 11, 11)+turn(2, 32, 21))
	write(t, c.file(2), strings.Replace(fmt.Sprintf(c.header, idOf(2)), `"cwd"`, `"forked_from_id":"`+idOf(1)+`","cwd"`, 1)+turn(1, 11, 11)+turn(3, 42, 31))
	c.inputs(1, 10, 20)
	c.inputs(2, 30)
	c.tells(2, "p1 r. p3 r.")

	// A newer version adds a record before each total, and gives a subagent copies of only the totals.
	c.add(1, `{"type":"token_usage_record","payload":{"usage":{"input_tokens":40}}}`+"\n"+turn(4, 73, 41))
	write(t, c.file(3), strings.Replace(fmt.Sprintf(c.header, idOf(3)), `"cwd"`, `"forked_from_id":"`+idOf(1)+`","parent_thread_id":"`+idOf(1)+`","cwd"`, 1)+turn(4, 73, 41))
	c.inputs(1, 40, 10, 20)
}

func TestArchiveFollowsCodexThroughRevertsAndForks(t *testing.T) {
	c := codexLogs.cabinet(t)
	// Turn n has the ordinal n. A rollout goes on from the lines of another that are below its first.
	rollout := func(name string, thread, base, second int, turns ...int) {
		text := fmt.Sprintf(`{"type":"session_meta","payload":{"id":%q,"cwd":"/w","timestamp":%q,"history_base":{"thread_id":%q,"end_ordinal_exclusive":%d}}}`+"\n",
			idOf(thread), atSecond(second).Format(time.RFC3339), idOf(base), turns[0])
		for _, n := range turns {
			text += strings.ReplaceAll(c.turnOf(n, 0), `Z","payload"`, fmt.Sprintf(`Z","ordinal":%d,"payload"`, n))
		}
		write(t, filepath.Join(c.home, fmt.Sprintf(c.path, name)), strings.ReplaceAll(text, `"r`, fmt.Sprint(`"r`, second, "/")))
	}
	rollout(idOf(1), 1, 0, 1, 1, 2, 3)
	rollout(idOf(1)+"_"+idOf(9), 1, 1, 2, 2, 3)
	rollout(idOf(2), 2, 9, 3, 3)
	rollout(idOf(3), 3, 3, 4, 1) // it names itself
	c.tells(1, "p1 r1/1. p2 r2/2. p3 r2/3.")
	c.inputs(1, 10, 10, 10, 10, 10)
	c.tells(2, "p1 r1/1. p2 r2/2. p3 r3/3.")
	c.inputs(2, 10)
	c.tells(3, "p1 r4/1.")
	list := c.list()
	agenttest.Equal(t, "prompts", []int{list[0].Prompts, list[1].Prompts, len(list)}, []int{3, 3, 3})
}

func TestArchiveTakesPisOwnFigures(t *testing.T) {
	c := piLogs.cabinet(t)
	c.put(1, c.turnOf(1, 0)+`{"type":"usage","id":"x","parentId":"a1",`+stamped+`,"model":"n","usage":{"cacheWrite":5,"cacheWrite1h":2,"cost":{"total":0.5}}}`+"\n")
	at := time.Date(2026, 1, 2, 3, 4, 5, 6e6, time.UTC)
	agenttest.Equal(t, "the calls", c.list()[0].Calls, []agent.Call{
		{Time: at, Model: "m", Tokens: agent.Tokens{Input: 10}},
		{Time: at, Model: "n", Tokens: agent.Tokens{CacheWrite: 5}, CacheWriteHour: 2, USD: new(0.5)},
	})
}

// FuzzArchive checks that a log which is read in two parts comes to the same as one read whole.
func FuzzArchive(f *testing.F) {
	for i, a := range archivedAgents {
		f.Add(uint8(i), a.turnOf(1, 0)+a.turnOf(2, 1), uint(300))
	}
	f.Add(uint8(0), claudeLogs.turnOf(1, 0)+claudeCall(9, 1, `"requestSessionId":"x",`)+claudeTotal(10, "m", 50), uint(9))
	f.Fuzz(func(t *testing.T, which uint8, text string, cut uint) {
		c := archivedAgents[int(which)%len(archivedAgents)].cabinet(t)
		cut %= uint(len(text) + 1)
		c.put(1, text[:cut])
		c.list()
		c.add(1, text[cut:])
		agenttest.Equal(t, "the list", c.list(), c.anew().list())
		for _, conversation := range c.list() {
			if conversation.ID == idOf(1) {
				told(t, c, workDir, idOf(1))
			}
		}
	})
}

// BenchmarkArchive lists 1 GB of logs, 500 of 2 MB with a call for each 4 KB, and then does so again.
func BenchmarkArchive(b *testing.B) {
	for _, a := range archivedAgents {
		b.Run(a.name, func(b *testing.B) {
			c, reply := a.cabinet(b), strings.Repeat("some words of a reply\n", 175)
			for n := range 500 {
				var log strings.Builder
				for turn := n * 1000; log.Len() < 2e6; turn++ {
					fmt.Fprintf(&log, a.turn, "go on", reply, turn+1, turn)
				}
				c.put(n, log.String())
			}
			began := time.Now()
			agenttest.Equal(b, "conversations", len(c.list()), 500)
			first := time.Since(began)
			for b.Loop() {
				c.list()
			}
			b.ReportMetric(first.Seconds(), "s/first")
			b.ReportMetric(100*b.Elapsed().Seconds()/float64(b.N)/first.Seconds(), "%/again")
		})
	}
}
