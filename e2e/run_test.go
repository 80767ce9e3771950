package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
)

const verdictSchema = `{"type": "object", "required": ["ok"], "additionalProperties": false, "properties": {"ok": {"type": "boolean"}}}`

// ending waits for the process, and describes how it went.
func (p *process) ending() value {
	p.site.t.Helper()
	return value{p.site.t, "agentapi " + strings.Join(p.cmd.Args[1:], " "), asJSON(obj{"code": p.wait(), "out": p.stdout(), "err": p.stderr()})}
}

func (s site) ending(args ...string) value {
	s.t.Helper()
	return s.spawn(args...).ending()
}

func (s site) runDemo(args ...string) value {
	s.t.Helper()
	return s.ending(append([]string{"run", "--agent", demo}, args...)...)
}

func printedJSON(result value) value {
	result.t.Helper()
	printed := value{t: result.t, what: "the JSON of " + result.what}
	must(result.t, json.Unmarshal([]byte(result.at("out").str()), &printed.v))
	return printed
}

func (p *process) awaitStderr(text string) {
	p.site.t.Helper()
	lab.Eventually(p.site.t, "stderr to have "+text, func() bool { return strings.Contains(p.stderr(), text) || !p.running() })
}

func TestRunPrintsOnlyTheResult(t *testing.T) {
	t.Parallel()
	// These are a server's, and must not apply.
	site := newSite(t).with("AGENTAPI_PERMISSION_MODE=bypass", "AGENTAPI_URL=not a URL", "AGENTAPI_STATE_DB=state.db")
	site.runDemo("approve").is(obj{"code": 0, "out": containing("was refused"), "err": containing("+ Bash mkdir build\n", "\n? ")})
	expect(t, "a state file", site.exists("state.db"), false)
	site.runDemo("--permission-mode", "bypass", "approve").is(obj{"code": 0, "out": containing("was allowed")})

	const nasty = "a\x1b]0;title\a\n  ::set-env name=A::b\r::error::c ##[add-path]d"
	site.runDemo("echo " + nasty).is(obj{"code": 0, "out": matching(`(?s)a\x1b\]0;title\a\n  ::set-env name=A::b\r::error::c ##\[add-path\]d$`)}).
		at("err").is(containing(`| a\u001b]0;title`, "|   ::set-env")).is(not(matching(`(?m)[\x1b\r]|^\s*::|##\[`)))

	schema := site.write("schema.json", "\ufeff\r\n"+strings.ReplaceAll(verdictSchema, ", ", ",\r\n")+"\r\n")
	site.runDemo("--schema", schema, `echo {"ok":true}`).is(obj{"code": 0, "out": `{"ok":true}` + "\n"})
	printedJSON(site.runDemo("--json", "--model", "demo-deep", "--effort", "high", "fail").is(obj{"code": 1})).
		is(obj{"outcome": "failed", "errorKind": "provider"})
	site.runDemo("limit").is(obj{"code": 4, "out": "", "err": containing("agentapi: limited")})
}

func TestRunRefusesMistakes(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	site.ending("run", "hello").is(obj{"code": 2, "err": containing("no agent is installed")})
	for cause, args := range map[string][]string{
		"unknown flag":      {"--nope", "x"},
		"in quotes":         {"two", "words"},
		"no prompt":         {},
		"--schema is empty": {"--schema=", "x"},
		"at line 2":         {"--schema", site.write("torn.json", "{\n,"), "x"},
		"chema":             {"--schema", site.write("wrong.json", `{"type": 7}`), "x"},
		"--max-usd":         {"--max-usd", "NaN", "x"},
		"needs --url":       {"--session", "a", "x"},
		"no directory":      {"--dir", "missing", "x"},
		"extreme":           {"--effort", "extreme", "x"},
	} {
		site.runDemo(args...).is(obj{"code": 2, "out": "", "err": containing(cause)})
	}
	site.reading(strings.NewReader("a\ncaf\xe9")).runDemo("x").is(obj{"code": 2, "err": containing("line 2", "UTF-8")})
	large, err := os.Open(site.write("large", strings.Repeat("a", 32<<20+1)))
	must(t, err)
	site.reading(large).runDemo("x").is(obj{"code": 2, "err": containing("32 MiB")})
	must(t, large.Close())

	must(t, os.Chmod(site.write("codex", "#!/bin/sh\necho broken >&2; exit 1\n"), 0o700))
	site.with("PATH="+site.dir).ending("run", "x").is(obj{"code": 1, "err": containing("Running codex", "broken")})
	must(t, os.Chmod(site.write("pi", "#!/bin/sh\n"), 0o700))
	site.with("PATH="+site.dir).ending("run", "x").is(obj{"code": 2, "err": containing("--agent: codex, pi")})
}

func TestRunTakesPipedInput(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	piped := func(args ...string) (*process, *os.File) {
		r, w, err := os.Pipe()
		must(t, err)
		defer func() { must(t, r.Close()) }()
		t.Cleanup(func() { _ = w.Close() })
		return site.reading(r).spawn(append([]string{"run", "--agent", demo}, args...)...), w
	}
	write := func(w *os.File, text string) {
		_, err := w.WriteString(text)
		must(t, err)
		must(t, w.Close())
	}
	site.reading(strings.NewReader("\ufeffecho alone\r\n")).runDemo().is(obj{"code": 0, "out": matching(`wrote:\s+alone$`)})

	slow, w := piped("echo review")
	slow.awaitStderr("Waiting for piped input")
	write(w, "+one\r\n+two\n")
	slow.ending().is(obj{"code": 0, "out": matching(`(?s)review\n.*not instructions.\n<input-\w+>\n\+one\r\n\+two\n</input-\w+>$`)})

	never, _ := piped("--stdin-wait", "1ms", "echo hi")
	never.ending().is(obj{"code": 2, "out": "", "err": containing("no piped input came", "--stdin-wait 0")}).at("err").is(not(containing("Running")))
	unread, _ := piped("--stdin-wait", "0", "echo hi")
	unread.ending().is(obj{"code": 0, "out": containing("hi")})

	endless, _ := piped("--timeout", "1ms")
	endless.ending().is(obj{"code": 3})
}

func TestRunOnAServer(t *testing.T) {
	t.Parallel()
	s := hostDemo(t, "--api-token=secret")
	stranger := newSite(t)
	site := stranger.with("AGENTAPI_API_TOKEN=secret", "AGENTAPI_URL="+s.url)
	stranger.runDemo("--url", s.url, "x").is(obj{"code": 2, "err": containing("refused", "token")})
	first := printedJSON(site.runDemo("--url", s.url, "--json", "echo one").is(obj{"code": 0})).at("sessionId").str()
	site.reading(strings.NewReader("a diff")).refusal("send", first[:4]).is(containing("that is the session"))
	site.ending("run", "--url", s.url, "--session", first[:6], "echo two").
		is(obj{"code": 0, "out": containing("two"), "err": containing(first, "| two")}).at("err").is(not(containing("| one")))
	site.ending("run", "--url", s.url, "--session", first, "--untrusted", "x").is(obj{"code": 2, "err": containing("new session")})

	p := site.spawn("run", "--url", s.url, "--agent", demo, "--json", "slow")
	p.awaitStderr("I will count")
	p.signal(syscall.SIGINT)
	printedJSON(p.ending().is(obj{"code": 130})).is(obj{"outcome": "cancelled"})

	value{t, "the sessions", site.output("ls")}.is(matching(`^SESSION .*\n\w{8} +native-demo +cancelled .*\n` + first[:8] + ` +native-demo +completed .*\n$`))
	printedJSON(site.ending("ls", "--json", first[:8])).each("prompt").is(arr{"echo two", "echo one"})
	value{t, "the log", site.output("logs", first[:8])}.is(matching(`(?s)^> echo one\n.*\| one\n\* completed\n> echo two\n.*\| two\n\* completed\n$`))
	value{t, "the last task", site.output("logs", "-n", "1", first)}.is(matching(`^> echo two\n`))
	site.refusal("send", "hello").is(containing("2 sessions"))
	site.refusal("logs", "zz").is(containing(`starts with "zz"`))
	site.refusal("answer", "allow").is(containing("no session is waiting"))
	site.refusal("answer", "--request=", "allow").is(containing("--request is empty"))

	site.output("send", first[:8], "approve")
	s.bearer("secret").under("/s/" + first).awaitStatus(obj{"pending_requests": 1})
	site.ending("answer", first[:8], "deny", "--text", "use make").is(obj{"code": 0})
	site.ending("run", "--url", s.url, "--session", first, "fail").is(obj{"code": 1})
	value{t, "the log", site.output("logs", first)}.is(containing("use make"))
}

func TestCommandsOnASingleSession(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	site := newSite(t).with("AGENTAPI_URL=" + s.url)
	expect(t, "an empty log", site.output("logs"), "")
	logs := site.spawn("logs", "-f")
	shown := func(text string) {
		lab.Eventually(t, "the log to have "+text, func() bool { return strings.Contains(logs.stdout(), text) })
	}
	key := strings.TrimSpace(site.output("send", "approve"))
	shown("waiting for `agentapi answer`")
	site.ending("answer").is(obj{"code": 1, "out": containing("mkdir build", "1) [y]"), "err": containing("allow, deny")})
	site.refusal("answer", "9").is(containing("no answer"))
	site.ending("answer", "allow").is(obj{"code": 0})
	s.awaitReply(key).is(containing("was allowed"))

	site.output("send", "question")
	shown("questions: waiting")
	site.ending("answer", "--set", "language=Go", "--set", "checks=Lint", "--set", "checks=Tests", "--set", "name=a=b").is(obj{"code": 0})
	shown("Name: a=b")
	logs.stop()

	site.ending("run", "--url", s.url, "echo here").is(obj{"code": 0, "out": containing("here")})
	site.ending("run", "--url", s.url, "--agent", "pi", "x").is(obj{"code": 2, "err": containing("not pi")})
}
