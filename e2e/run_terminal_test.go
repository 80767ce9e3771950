package e2e

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/lab"
	"github.com/agentapi/agentapi/internal/proc"
)

// A typist sits at a pty in which a shell command runs.
type typist struct {
	t        *testing.T
	terminal *proc.Terminal
	mu       sync.Mutex
	output   []byte
	// seen is how much of the output has been waited for.
	seen int
}

// onTerminal runs a shell command in which $0 is agentapi.
func (s site) onTerminal(command string) *typist {
	terminal, err := proc.StartTerminal(proc.Spec{Argv: []string{"/bin/sh", "-c", command, lab.Binary(s.t)}, Dir: s.dir, Env: s.env}, 100, 40)
	must(s.t, err)
	u := &typist{t: s.t, terminal: terminal}
	var reading sync.WaitGroup
	reading.Go(func() {
		for buffer := make([]byte, 4096); ; {
			n, err := terminal.Read(buffer)
			if err != nil {
				return
			}
			u.mu.Lock()
			u.output = append(u.output, buffer[:n]...)
			u.mu.Unlock()
		}
	})
	s.t.Cleanup(func() {
		terminal.Stop(time.Second)
		if reading.Wait(); s.t.Failed() {
			s.t.Logf("the terminal showed:\n%s", u.output)
		}
	})
	return u
}

// at waits for a text, types keys, and returns what was shown since the last time.
func (u *typist) at(text, keys string) value {
	u.t.Helper()
	var shown string
	lab.Eventually(u.t, "the terminal to show "+text, func() bool {
		u.mu.Lock()
		defer u.mu.Unlock()
		before, _, found := strings.Cut(string(u.output[u.seen:]), text)
		shown = before + text
		return found
	})
	if u.seen += len(shown); keys != "" {
		_, err := u.terminal.Write(u.t.Context(), []byte(keys))
		must(u.t, err)
	}
	return value{u.t, "the terminal", shown}
}

func TestRunAsksOnATerminal(t *testing.T) {
	t.Parallel()
	site := newSite(t)
	const run, asks = `"$0" run --agent native-demo `, "y, n or a number: "
	u := site.onTerminal(`echo data | ` + run + `approve >reply; echo "code $?"
		` + run + `approve; echo "code $?"
		` + run + `question; echo "code $?"
		` + run + `--deny approve; echo "code $?"
		` + run + `"echo $(printf 'a\033[2Jb')"; echo "code $?"
		` + run + `approve; echo "code $?"; read line; echo "read $line"`)
	u.at(asks, "maybe\r").is(containing("mkdir build", "1) [y]"))
	u.at(asks, "y\r")
	u.at("code 0", "")
	expect(t, "the reply", readFile(t, site.path("reply")), containing("was allowed"))

	u.at(asks, "n\r")
	expect(t, "how often the reply shows", strings.Count(u.at("code 0", "").str(), "The command was refused"), 1)

	u.at("with a number: ", "2\r")
	u.at("numbers or text: ", "1, 3\r")
	u.at("Answer: ", "shop\r")
	u.at("(optional): ", "hunter2\r")
	u.at("code 0", "").is(containing("Python", "Tests, Benchmarks", "Name: shop", "received")).is(not(containing("hunter2")))

	u.at("code 0", "").is(containing("was refused"))
	u.at("code 0", "").is(containing(`a\u001b[2Jb`)).is(not(containing("\x1b")))

	u.at(asks, "\x03")
	u.at("code 130", "cooked\r")
	u.at("read cooked", "")
}

func TestRunDropsAQuestionThatSomeoneElseAnswers(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	site := newSite(t).with("AGENTAPI_URL=" + s.url)
	runner := site.onTerminal(`"$0" run --url "$AGENTAPI_URL" approve; echo "code $?"`)
	runner.at("a number: ", "")
	other := site.onTerminal(`"$0" answer; echo "code $?"`)
	other.at("a number: ", "1\r")
	other.at("code 0", "")
	runner.at("code 0", "").is(containing("was allowed"))
}
