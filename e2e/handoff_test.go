package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

// awaitOffer returns the first offer of a kind whose content has all the parts.
func (c client) awaitOffer(kind string, parts ...string) (offer value) {
	c.t.Helper()
	lab.Eventually(c.t, fmt.Sprintf("an offer of the kind %s with %q", kind, parts), func() bool {
		offer = c.get("/handoff").at("request")
		return offer.fits(obj{"kind": kind, "content": containing(parts...)})
	})
	return offer
}

func replyTo(offer value, id, content string) obj {
	return obj{"request_id": offer.at("id"), "id": id, "content": content}
}

func (c client) handBack(offer value, id, content string) value {
	c.t.Helper()
	return c.ok("POST /handoff/reply", replyTo(offer, id, content)).at("outcome")
}

// answerOffer waits for an offer, and must get it answered.
func (c client) answerOffer(content, kind string, parts ...string) {
	c.t.Helper()
	c.handBack(c.awaitOffer(kind, parts...), "only", content).is("applied")
}

// atOnce posts each path's bodies side by side, and gives the outcomes, or else the statuses.
func (c client) atOnce(posts ...[2]any) value {
	c.t.Helper()
	results := make(arr, len(posts))
	var all sync.WaitGroup
	for i, post := range posts {
		all.Go(func() {
			response, err := (&http.Client{Transport: c.transport}).Post(c.url+post[0].(string), "application/json", strings.NewReader(show(post[1])))
			if err != nil {
				results[i] = err.Error()
				return
			}
			var body struct{ Outcome string }
			_, _ = json.NewDecoder(response.Body).Decode(&body), response.Body.Close() // a bad body has no outcome
			if results[i] = body.Outcome; body.Outcome == "" {
				results[i] = fmt.Sprint(response.StatusCode)
			}
		})
	}
	all.Wait()
	return value{c.t, "the results", results}
}

func TestHandoff(t *testing.T) {
	t.Parallel()
	s := startDemo(t, "--state-db", "state.db")
	s.get("/handoff").is(exactly(obj{"request": nil}))
	said := s.ask("echo hello")
	offer := s.awaitOffer("message").is(obj{
		"content": said, "question": "echo hello", "turn": 1, "agent_type": present, "server_id": s.get("/status").at("server_id"),
	})
	for _, bad := range []obj{replyTo(offer, "", "x"), replyTo(offer, "a", " "), replyTo(offer, "a", strings.Repeat("x", 16001))} {
		s.call("POST /handoff/reply", bad).problem(400)
	}
	s.call("POST /handoff/reply", obj{"id": "a", "content": "x"}).problem(422)
	s.handBack(offer, "a", "approve").is("applied")

	offer = s.awaitOffer("request", "command: mkdir build", "A real agent would", "2. Always allow (Until the agent restarts)")
	s.ok("POST /handoff/reply", replyTo(offer, "a", "5")).is(obj{"outcome": "invalid", "reason": containing("1 to 4")})
	s.handBack(offer, "a", "1").is("invalid")
	s.handBack(offer, "b", "not there").is("applied")
	s.answerOffer("plan", "message", "refused", "not there")
	s.answerOffer("1", "request", "2. Add a test for an empty name.", "3. Keep planning")
	s.answerOffer("question", "message", "You approved")

	offer = s.awaitOffer("request", "Question 2 (Checks)", "2. Python (No build step)", "one line for each")
	s.handBack(offer, "a", "1\n1\nhunter2").is("invalid")
	s.handBack(offer, "b", "2\n1, 3, Fuzzing\n7\nhunter2").is("applied")
	s.answerOffer("fail", "message", "Language: Python", "Checks: Tests, Benchmarks, Fuzzing", "Name: 7", "Token: (received")
	offer = s.awaitOffer("message", "failed", "overloaded")
	s.ask("echo from the chat")
	s.handBack(offer, "a", "too late").is("superseded")

	s.kill()
	expect(t, "the state file", readFile(t, s.site.path("state.db"))+readFile(t, s.site.path("state.db-wal")), not(containing("hunter2")))
}

func TestHandoffRacesAndRestarts(t *testing.T) {
	t.Parallel()
	s := startDemo(t, "--state-db", "state.db")
	const path = "/handoff/reply"
	wins := func(results value) int { return len(results.where(matching("^(applied|200)$")).list()) }

	_, request := s.occupy()
	approval := s.awaitOffer("request")
	posts := [][2]any{{requestPath(request) + "/respond", allow}}
	for i := range 5 {
		posts = append(posts, [2]any{path, replyTo(approval, fmt.Sprint(i), "1")})
	}
	first := s.atOnce(posts...).is(not(including(not(matching("^(applied|superseded|200|409)$")))))
	expect(t, "the answers that were taken", wins(first), 1)

	offer := s.awaitOffer("message")
	same := [2]any{path, replyTo(offer, "a", "echo once")}
	s.atOnce(same, same, same).is(arr{"applied", "applied", "applied"})

	// A reply that loses to the chat is not queued behind it.
	next := s.awaitOffer("message", "once")
	results := s.atOnce([2]any{path, replyTo(next, "a", "echo bot")}, [2]any{path, replyTo(next, "b", "echo bot")}, [2]any{"/message", userMessage("echo chat")})
	last := s.awaitOffer("message", "chat")
	prompts := map[int]arr{1: {"approve", "echo once", "echo chat"}, 2: {"approve", "echo once", "echo bot", "echo chat"}}[wins(results)]
	s.prompts().is(prompts)

	s.kill()
	s = s.again()
	s.handBack(offer, "a", "echo once").is("applied")
	s.handBack(offer, "b", "echo twice").is("superseded")
	s.handBack(approval, "0", "1").is(first.at("1"))
	s.handBack(last, "a", "approve").is("applied")
	pending := s.awaitOffer("request")
	s.stop()

	s = s.again()
	s.handBack(pending, "a", "1").is("superseded")
	s.handBack(last, "a", "approve").is("applied")
	s.prompts().is(append(prompts, "approve"))
}

func TestHandoffOfAParkedSessionWithScopedTokens(t *testing.T) {
	t.Parallel()
	s := hostDemo(t, "--idle-park", "1ms")
	c := s.create(demo, s.site.dir).conversation()
	holder := func(scope string) client {
		return c.bearer(s.call("POST /v1/tokens", obj{"name": scope, "scopes": arr{scope}}).hasStatus(http.StatusCreated).at("token").str())
	}
	sender, approver := holder("send"), holder("approve")
	c.ask("echo hello")
	c.awaitStatus(obj{"parked": true})
	offer := c.awaitOffer("message", "hello")
	c.get("/status").is(obj{"parked": true})
	approver.call("POST /handoff/reply", replyTo(offer, "a", "approve")).problem(403)
	sender.handBack(offer, "a", "approve").is("applied")

	offer = c.awaitOffer("request")
	sender.call("POST /handoff/reply", replyTo(offer, "a", "1")).problem(403)
	approver.call("POST /handoff/reply", replyTo(offer, "a", "2")).problem(403).at("detail").is(containing("admin"))
	approver.handBack(offer, "a", "1").is("applied")
	c.awaitOffer("message", "allowed")
	lab.Eventually(t, "the approval in the audit trail", func() bool {
		return s.get("/v1/audit").at("entries").fits(including(obj{"actor": "approve", "details": obj{
			"offer": offer.at("id"), "outcome": "applied", "decision": "allow", "tool": "Bash",
		}}))
	})
}

const twoQuestions = `[[tool AskUserQuestion {"questions":[` +
	`{"question":"Which?","header":"One","multiSelect":false,"options":[{"label":"Ash","description":"a"},{"label":"Beech","description":"b"}]},` +
	`{"question":"And which?","header":"Many","multiSelect":true,"options":[{"label":"Cedar","description":"c"},{"label":"Elm","description":"e"}]}]}]]`

func TestHandoffWithClaude(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	s := startClaude(t, l)
	command := "echo " + strings.Repeat("long ", 60) + "&& touch made"
	s.send("[[run touch denied]] [[run " + command + "]] [[say first]]")
	s.answerOffer("leave it alone", "request", "command: touch denied")
	s.answerOffer("1", "request", "command: "+command)
	s.answerOffer(twoQuestions+" [[say second]]", "message", "first")
	s.answerOffer("an oak\n1, 2", "request", "Which?", "2. Elm (e)")
	s.awaitOffer("message", "second")
	lastModelCall(t, l).is(containing("leave it alone", "an oak", "Cedar, Elm"))
	expect(t, "the allowed and denied files exist", arr{s.site.exists("made"), s.site.exists("denied")}, arr{true, false})
}

func TestHandoffWithClaudeInATerminal(t *testing.T) {
	t.Parallel()
	l := lab.New(t)
	s := startClaude(t, l, "--transport", "pty", "--permission-mode", "plan")
	s.send(twoQuestions + `[[tool Write {"file_path":"$PLAN","content":"# The plan"}]] [[tool ExitPlanMode {}]] [[tool ExitPlanMode {}]] ` +
		`[[run touch made]] [[say first]]`)
	s.answerOffer("an oak", "terminal", "❯ 1. Ash")
	s.answerOffer("2", "terminal", "[ ] Elm")
	s.answerOffer("next", "terminal", "[✔] Elm")
	s.answerOffer("enter", "terminal", "an oak", "enter (for")
	s.answerOffer("1 more step,\nplease", "terminal", "The plan", "your own text")
	lab.Eventually(t, "the feedback to reach the model", func() bool { return lastModelCall(t, l).fits(containing("an oak", "Elm", `1 more step,\nplease`)) })
	s.answerOffer("2", "terminal", "2. Yes, manually approve edits")

	offer := s.awaitOffer("terminal", "touch made")
	s.handBack(offer, "a", "yes").is("invalid")
	s.handBack(offer, "b", "1").is("applied")
	s.handBack(offer, "c", "1").is("superseded")
	s.answerOffer("[[run touch denied]]", "message", "first")
	s.answerOffer("esc", "terminal", "touch denied")
	s.awaitOffer("message")
	expect(t, "the allowed and denied files exist", arr{s.site.exists("made"), s.site.exists("denied")}, arr{true, false})
}
