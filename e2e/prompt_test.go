package e2e

import (
	"io"
	"os"
	"strings"
	"testing"
)

const (
	cleanPrompt = "first 行\n\n  second"
	// savedPrompt is the same as Notepad saves it.
	savedPrompt = "\ufefffirst 行\r\n\r\n  second\r\n"
)

// prompted requires that the conversation holds the initial prompt, once, and nothing else.
func (c client) prompted() {
	c.t.Helper()
	c.awaitReply(c.await("task_update", obj{}).at("task_key").str())
	c.prompts().is(arr{cleanPrompt})
	c.queued().is(arr{})
}

func (s site) readingFile(text string) site {
	s.t.Helper()
	file, err := os.Open(s.write("prompt.txt", text))
	must(s.t, err)
	s.t.Cleanup(func() { must(s.t, file.Close()) })
	return s.reading(file)
}

func (s site) readingPipe() (site, *os.File) {
	s.t.Helper()
	r, w, err := os.Pipe()
	must(s.t, err)
	s.t.Cleanup(func() { _, _ = r.Close(), w.Close() }) // the test may have closed its end
	return s.reading(r), w
}

func finish(t *testing.T, pipe *os.File, text string) {
	t.Helper()
	_, err := io.WriteString(pipe, text)
	must(t, err)
	must(t, pipe.Close())
}

func TestSourcesOfTheInitialPrompt(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	site.reading(strings.NewReader("the flag wins")).start("--initial-prompt", savedPrompt, "--", demo).prompted()
	site.with("AGENTAPI_INITIAL_PROMPT="+savedPrompt).start("--", demo).prompted()
	site.reading(strings.NewReader(savedPrompt)).start("--", demo).prompted()
	site.readingFile(savedPrompt).start("--", demo).prompted()

	blank := site.readingFile("\ufeff \r\n").start("-I", " ", "--", demo)
	blank.ask("mine")
	blank.prompts().is(arr{"mine"})
}

func TestUnusableInitialPrompt(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	site.readingFile("\xff\xfeh\x00i\x00").refusal("server", demo).is(containing("save it as UTF-8"))
	site.readingFile(strings.Repeat("x", 32<<20+1)).refusal("server", demo).is(containing("32 MiB"))
	site.refusal("server", "-I", "caf\xe9", demo).is(containing("--initial-prompt", "UTF-8"))

	site, pipe := site.readingPipe()
	s := site.start(demo)
	finish(t, pipe, "caf\xe9")
	expect(t, "the exit code and log", arr{s.wait(), s.stderr()}, arr{1, containing("save it as UTF-8")})
}

func TestInitialPromptFromASlowPipe(t *testing.T) {
	t.Parallel()
	site, pipe := newSite(t).readingPipe()
	_, err := io.WriteString(pipe, savedPrompt[:10]) // part of a character
	must(t, err)
	s := site.start("--state-db", "state.db", "--", demo)
	s.prompts().is(arr{})
	finish(t, pipe, savedPrompt[10:])
	s.prompted()
	s.stop()

	s.site, pipe = site.readingPipe()
	s = s.again()
	finish(t, pipe, savedPrompt)
	s.ask("mine")
	s.prompts().is(arr{cleanPrompt, "mine"})
	s.ok("DELETE /messages", nil)
	s.prompted()
}

func TestPipeThatNeverCloses(t *testing.T) {
	t.Parallel()
	site, _ := newSite(t).readingPipe()
	s := site.start("--", demo)
	s.ask("mine")
	s.prompts().is(arr{"mine"})
	s.stop()
}

func TestInitialPromptOpensEachConversationOnce(t *testing.T) {
	t.Parallel()
	s := startDemo(t, "--state-db", "state.db", "-I", cleanPrompt)
	s.prompted()
	s.kill()
	s = s.again()
	s.prompted()

	s.ok("DELETE /messages", nil).is(obj{"count": 2})
	s.prompted()
	s.stop()
	s = s.again()
	s.prompted()

	// The agent still remembers it.
	s.ok("DELETE /messages?new_session=false", nil)
	s.ask("mine")
	s.prompts().is(arr{"mine"})
}
