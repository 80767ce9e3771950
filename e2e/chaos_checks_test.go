package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	public "github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/lab"
)

// A chaosTask is a task as the server has it in the end, with the messages that started or joined it.
type chaosTask struct {
	public.Task
	messages []*sentMessage
}

func (c *campaign) check(ctx context.Context, sent []*sentMessage, views map[string]*chaosReader) {
	get := func(path string, out any) {
		if _, err := c.line.call(ctx, "GET "+path, nil, out); err != nil {
			c.t.Fatalf("GET %s: %v", path, err)
		}
	}
	tasks, ledger := map[string]*chaosTask{}, c.witnessed()
	for _, m := range sent {
		var task public.Task
		if get("/v1/tasks/"+m.key, &task); task.Outcome != m.seen.Outcome || task.Reply != m.seen.Reply {
			c.t.Errorf("%q: a crash changed a task that had ended, from %+v to %+v", m.prompt, m.seen, task)
		}
		// Only a repeat is sure to name the task that a steer has joined.
		key, _, err := m.post(ctx, c.line)
		if err != nil || key != m.key && m.way != "steer" {
			c.t.Fatalf("%q: a repeat gave the key %q, not %q: %v", m.prompt, key, m.key, err)
		}
		if tasks[key] == nil {
			tasks[key] = &chaosTask{Task: task}
		}
		tasks[key].messages = append(tasks[key].messages, m)
		c.figures["messages by "+m.way]++
	}
	for _, task := range tasks {
		c.checkAgainstLedger(task, ledger)
		c.figures["tasks "+string(task.Outcome)]++
		c.figures["steers that joined a task"] += len(task.messages) - 1
	}
	c.checkPrompts(sent, ledger)
	c.checkCauses(tasks)
	c.checkWebhooks(tasks)

	for id, view := range views {
		var transcript json.RawMessage
		get("/s/"+id+"/transcript", &transcript)
		want := transcriptLines(c.t, transcript)
		c.awaitNone("differences between a reader and the transcript", func() []string { return inOnlyOne(view.lines(), want) })
		c.figures["records that readers agreed on"] += len(want)
	}
	c.figures["streams resumed with a cursor"] += int(c.line.resumes.Load())

	var listed struct{ Tasks []public.Task }
	get("/v1/tasks?limit=100", &listed)
	for _, task := range listed.Tasks {
		if tasks[task.Key] == nil || task.Outcome == "" {
			c.t.Errorf("a task that nobody sent, or that a repeat started: %+v", task)
		}
	}
	if !maps.Equal(ledger, c.witnessed()) {
		c.t.Error("an agent worked after every task had ended")
	}
}

func (c *campaign) checkAgainstLedger(task *chaosTask, ledger map[string]int) {
	for _, m := range task.messages {
		count := func(event string) int { return ledger[event+" "+m.prompt] }
		fault := func(what string) { c.t.Errorf("%q by %s %s: %+v", m.prompt, m.way, what, task.Task) }
		wrong := sceneAllow
		if strings.HasSuffix(m.prompt, sceneAllow) {
			wrong = sceneDeny
		}
		switch completed := task.Outcome == public.Completed; {
		case count("received") > 1:
			fault("ran twice")
		case count("received") > 0 && task.StartedAt.IsZero():
			fault("ran, though its task never started")
		case completed && count("completed") == 0:
			fault("is completed, but the agent did not end it")
		case completed && len(task.messages) == 1 && task.Reply != witnessReply(m.prompt):
			fault("has not the reply that the agent gave")
		case len(task.messages) == 1 && !strings.HasPrefix(witnessReply(m.prompt), task.Reply):
			fault("has text that the agent did not give, or not in that order")
		case count(wrong) > 0:
			fault("got the wrong answer")
		}
		c.figures["approvals answered"] += count(sceneAllow) + count(sceneDeny)
		if task.Outcome == public.Interrupted && strings.HasSuffix(m.prompt, sceneLong) && strings.Count(task.Reply, " ") > 20 {
			c.figures["long replies that a crash left in part"]++
		}
		if count("received") == 0 && task.Outcome != public.Cancelled {
			c.figures["messages cut off on their way to the agent"]++
		}
	}
}

// checkPrompts finds a message that came again inside another text, which its own count would miss.
func (c *campaign) checkPrompts(sent []*sentMessage, ledger map[string]int) {
	for line := range ledger {
		_, prompt, _ := strings.Cut(line, " ")
		if !slices.ContainsFunc(sent, func(m *sentMessage) bool { return m.prompt == prompt }) {
			c.t.Errorf("the ledger has %q, which nobody sent", line)
		}
	}
}

// checkCauses wants a cause for each task that did not complete, or a lost message could pass for
// one. A kill can cost a session its running task and the steers on their way into that, but no queued one.
func (c *campaign) checkCauses(tasks map[string]*chaosTask) {
	failed, charged := 0, map[string]bool{}
	for _, task := range tasks {
		steer := len(task.messages) == 1 && task.messages[0].way == "steer"
		explained := false
		switch task.Outcome {
		case public.Completed:
			explained = true
		case public.Cancelled:
			explained = slices.ContainsFunc(task.messages, func(m *sentMessage) bool { return m.cancelled })
		case public.Failed:
			if explained = task.ErrorKind == "crash" || task.ErrorKind == "protocol"; !steer {
				failed++
			}
		case public.Interrupted:
			from := task.StartedAt
			if steer {
				from = task.CreatedAt
			}
			// Times are rounded to milliseconds.
			crash := slices.IndexFunc(c.crashes, func(crash crashTime) bool {
				return from.Before(crash.to.Add(time.Millisecond)) && task.EndedAt.After(crash.from.Add(-time.Millisecond))
			})
			charge := fmt.Sprint(task.SessionID, crash)
			if explained = crash >= 0 && !from.IsZero() && (steer || !charged[charge]); !steer {
				charged[charge] = true
			}
		default:
		}
		if !explained {
			c.t.Errorf("%q did not complete, and nothing explains it: %+v", task.messages[0].prompt, task.Task)
		}
	}
	if failed > c.agentKills {
		c.t.Errorf("%d tasks failed for %d kills of an agent", failed, c.agentKills)
	}
}

// checkWebhooks wants one end for each task, however often that is delivered.
func (c *campaign) checkWebhooks(tasks map[string]*chaosTask) {
	var want []string
	for key, task := range tasks {
		want = append(want, fmt.Sprint(key, " ", task.Outcome))
	}
	var deliveries []value
	ends := map[string]string{}
	c.awaitNone("differences between the tasks and their terminal webhooks", func() []string {
		deliveries = c.hooks.all().where(obj{"type": not("task.started")}).list()
		for _, d := range deliveries {
			ends[d.at("id").str()] = d.at("body.data.task_key").str() + " " + d.at("body.data.outcome").str()
		}
		return inOnlyOne(slices.Collect(maps.Values(ends)), want)
	})
	c.figures["terminal webhooks"] += len(ends)
	c.figures["terminal webhooks delivered again"] += len(deliveries) - len(ends)
}

// checkProcesses ends with a kill that no later start can tidy up after.
func (c *campaign) checkProcesses() {
	known := c.lab.Processes() // the watchdog is the lab's only by its parent
	c.killServer("at rest")
	c.awaitNone("processes left", func() (left []string) {
		for _, p := range slices.Concat(known, c.lab.Processes()) {
			if isListed(p.PID) {
				left = append(left, fmt.Sprint(p))
			}
		}
		return left
	})
}

// awaitNone waits for a list of faults to empty, and shows those that stay.
func (c *campaign) awaitNone(what string, list func() []string) {
	var faults []string
	defer func() {
		if len(faults) > 0 {
			c.t.Logf("%d %s: %q", len(faults), what, faults[:min(len(faults), 10)])
		}
	}()
	lab.Eventually(c.t, "no "+what, func() bool {
		faults = list()
		return len(faults) == 0
	})
}

// inOnlyOne counts repeats too.
func inOnlyOne(got, want []string) (differences []string) {
	surplus := map[string]int{}
	for _, line := range got {
		surplus[line]++
	}
	for _, line := range want {
		surplus[line]--
	}
	for line, n := range surplus {
		if n != 0 {
			differences = append(differences, fmt.Sprintf("%+d %s", n, line))
		}
	}
	return differences
}
