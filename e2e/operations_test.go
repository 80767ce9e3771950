package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	prometheus "github.com/prometheus/common/model"

	"github.com/agentapi/agentapi/internal/agent/agenttest"
	"github.com/agentapi/agentapi/internal/lab"
)

func TestSummaryAndItsStream(t *testing.T) {
	t.Parallel()
	s := startDemo(t, "--state-db", "state.db")
	status := s.get("/status")
	idle := s.get("/summary").is(obj{
		"status": "stable", "lifecycle": "ready", "attention": "none", "title": "", "tasks": 0, "pending_requests": 0, "queued_messages": 0,
		"task": absent, "session_id": status.at("session_id"), "instance": obj{
			"id": s.get("/webhook").at("instance_id"), "name": filepath.Base(s.site.dir), "server_id": status.at("server_id"), "url": absent,
		},
	})
	stream := s.stream("/events?only=summary&sync=1&events=task_update&tail=1")
	var last value
	until := func(summary obj) {
		t.Helper()
		for _, frame := range stream.until(event("summary_update", summary)).list() {
			last = frame.is(obj{"event": "summary_update", "id": absent, "data": not(last)}).at("data")
		}
	}
	until(obj{})
	last.is(idle)

	key, request := s.occupy()
	next := s.send("limit")
	until(obj{"attention": "request", "pending_requests": 1, "queued_messages": 1, "tasks": 1, "task": obj{"task_key": key, "status": "running"}})
	s.respond(request, allow)
	until(obj{"attention": "limit", "limit_stop": present, "usage": present, "tasks": 2, "task": obj{"task_key": next, "status": "limited"}})
	s.ok("PUT /webhook", obj{"url": "", "instance_id": "box", "public_url": "https://box.example"})
	until(obj{"instance": obj{"id": "box", "url": "https://box.example"}})
	s.get("/summary").is(last).is(obj{"task": s.get("/tasks").at("tasks.1"), "title": last.at("session_name")})
	s.call("GET /events?only=tasks", nil).problem(422)
	s.stop()
	until(obj{"lifecycle": "exited"})

	s = s.again()
	s.get("/summary").is(obj{"tasks": 2, "task": obj{"task_key": next}})
	s.ok("DELETE /messages", nil)
	s.get("/summary").is(obj{"tasks": 0, "task": absent, "attention": "none"})
}

func TestEachHostedSessionHasASummary(t *testing.T) {
	t.Parallel()
	s := hostDemo(t)
	s.call("GET /summary", nil).problem(404)
	h := s.create(demo, t.TempDir())
	stream := h.conversation().stream("/events?only=summary")
	stream.until(event("summary_update", obj{"session_id": h.id, "lifecycle": "ready", "instance": obj{"agent_type": demo, "cwd": not(s.site.dir)}}))
	h.ok("PATCH ", obj{"title": "Mine"})
	stream.until(event("summary_update", obj{"title": "Mine"}))
	h.call("DELETE ", nil)
	for more := true; more; {
		_, more = stream.read()
	}
}

// metrics are the samples as Prometheus's own parser reads them, by name and labels.
func (c client) metrics() value {
	c.t.Helper()
	parser := expfmt.NewTextParser(prometheus.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(c.get("/metrics").str()))
	must(c.t, err)
	samples := obj{}
	for name, family := range families {
		expect(c.t, name+": the type", family.GetType().String(), not("UNTYPED"))
		vector, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		must(c.t, err)
		for _, sample := range vector {
			samples[sample.Metric.String()] = float64(sample.Value)
		}
	}
	return value{c.t, "the metrics", samples}
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	r, site := newReceiver(t), newSite(t)
	r.answer(0)
	prices := site.write("prices.json", `{"demo-swift": {"input": 1, "output": 2, "cache_read": 0.1, "cache_write": 1}}`)
	s := site.start(r.flags("task.*", "--prices", prices, demo)...)
	s.metrics().is(obj{"agentapi_queued_messages": 0, `agentapi_sessions{lifecycle="ready"}`: 1, "process_cpu_seconds_total": present})
	s.ask("tools")
	s.awaitTask(s.send("fail"))
	key, request := s.occupy()
	s.respond(request, allow)
	s.awaitReply(key)
	s.occupy()
	s.send("waits")
	bill := s.get("/cost").at("cost").is(obj{"usd": not(0)})
	s.get("/summary") // it waits for the session to settle
	const agent, model = `{agent="custom"`, `model="demo-swift"}`
	s.metrics().is(obj{
		"agentapi_tasks_total" + agent + `, outcome="completed"}`:                   2,
		"agentapi_tasks_total" + agent + `, outcome="failed"}`:                      1,
		"agentapi_tasks_total" + agent + `, outcome="cancelled"}`:                   0,
		"agentapi_task_duration_seconds_count" + agent + "}":                        3,
		"agentapi_task_wait_seconds_bucket" + agent + `, le="+Inf"}`:                4,
		"agentapi_request_wait_seconds_count" + agent + "}":                         1,
		"agentapi_requests_total" + agent + `, kind="approval", status="resolved"}`: 1,
		"agentapi_tool_calls_total" + agent + `, status="failed"}`:                  1,
		"agentapi_tokens_total" + agent + `, kind="output", ` + model:               bill.at("tokens.output"),
		"agentapi_model_calls_total" + agent + ", " + model:                         bill.at("calls"),
		"agentapi_cost_usd_total" + agent + ", " + model:                            about(as[float64](bill.at("usd"))),
		`agentapi_sessions_needing_attention{reason="request"}`:                     1,
		"agentapi_queued_messages":                                                  1,
		"agentapi_pending_requests":                                                 1,
		"agentapi_webhook_backlog_events":                                           7,
	})
	r.answer(200)
	s.ok("PUT /webhook", obj{"url": r.url}) // which ends the wait for the next attempt
	lab.Eventually(t, "the backlog to be delivered", func() bool {
		return s.metrics().fits(obj{"agentapi_webhook_backlog_events": 0, `agentapi_webhook_events_total{result="delivered"}`: 7})
	})
}

// quitter is a program in a terminal that shows its environment, and dies with a prompt on its lips.
func quitter(p *agenttest.Peer) {
	if err := os.WriteFile("env", []byte(strings.Join(os.Environ(), "\n")), 0o600); err != nil {
		p.Exit(1, err.Error())
	}
	fmt.Print("> ")
	line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	p.Exit(3, "cannot do "+line)
}

// logged is the array of a server's JSON lines.
func (s *server) logged() value {
	lines := value{s.t, "the log", arr{}}
	for line := range strings.Lines(s.stderr()) {
		var decoded any
		if strings.HasSuffix(line, "\n") && !listening.MatchString(line) && !strings.HasPrefix(line, "Chat: ") {
			must(s.t, json.Unmarshal([]byte(line), &decoded))
			lines.v = append(lines.v.(arr), decoded)
		}
	}
	return lines
}

func TestLogsTellOutcomesButNoPromptsOrSecrets(t *testing.T) {
	t.Parallel()
	r := newReceiver(t)
	r.answer(0)
	site := newSite(t).with(
		"AGENTAPI_WEBHOOK_URL="+strings.Replace(r.url, "//", "//me:hush-password@", 1), "AGENTAPI_WEBHOOK_SECRET="+hookSecret,
		"AGENTAPI_WEBHOOK_EVENTS=*", "AGENTAPI_API_KEY=hush-key", "AGENTAPI_LOG_LEVEL=debug", "AGENTAPI_LOG_FORMAT=json",
	)
	s := site.start(demo)
	c := s.bearer("hush-key")
	key := c.send("echo hush-prompt")
	c.awaitReply(key).is(containing("hush-prompt"))
	c.awaitTask(c.send("fail hush-prompt"))
	s.stop()
	s.logged().
		is(including(obj{"level": "INFO", "msg": "a task ended", "task": key, "outcome": "completed", "session": present, "seconds": present})).
		is(including(obj{"level": "WARN", "msg": "a task ended", "outcome": "failed", "failure_kind": "provider"})).
		is(including(obj{"level": "DEBUG", "msg": "a task started"})).
		is(including(obj{"msg": containing("webhook delivery failed"), "receiver": matching(`^127\.0\.0\.1:\d+$`), "error": present}))
	expect(t, "the log", s.stderr(), not(containing("hush")))

	s = site.start(append([]string{"--log-format=text", "--log-level=warn", "--"}, agenttest.StandIn("quitter")...)...)
	expect(t, "the agent's environment", readFile(t, site.path("env")), not(containing("hush")))
	s.awaitTask(s.bearer("hush-key").send("hush-prompt")).at("errors.0").is(containing("exit status 3"))
	s.metrics().is(obj{`agentapi_agent_exits_total{agent="custom"}`: 1})
	s.stop()
	value{t, "the log", s.stderr()}.is(containing(`level=WARN msg="the agent exited"`, `status="exit status 3"`, "failure_kind=crash")).
		is(not(containing("hush"))).is(not(containing("DEBUG")))
}
