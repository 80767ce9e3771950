package vt

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/lab"
)

// twins are an Emulator and a pane of a private tmux server, which get the same bytes.
type twins struct {
	*Emulator
	t      *testing.T
	dir    string
	input  *os.File
	unsent []byte
	syncs  int
}

func newTwins(t *testing.T, cols, rows int) *twins {
	if testing.Short() {
		t.Skip("tmux does not run with -short")
	}
	dir, err := os.MkdirTemp("", "vt") // not t.TempDir: a socket needs a short path
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	w := &twins{Emulator: New(Config{Cols: cols, Rows: rows}), t: t, dir: dir}
	must(t, syscall.Mkfifo(dir+"/input", 0o600))
	w.input, err = os.OpenFile(dir+"/input", os.O_RDWR, 0)
	must(t, err)
	t.Cleanup(func() { must(t, w.input.Close()) }) // also if we die, this ends the pane and the server
	config := fmt.Sprintf("set -g status off\nset -g history-limit %d\nset -gw scroll-on-clear off\n", DefaultScrollback)
	must(t, os.WriteFile(dir+"/config", []byte(config), 0o600))
	w.tmux("new-session", "-d", "-x", fmt.Sprint(cols), "-y", fmt.Sprint(rows), "stty raw -echo; exec cat input")
	t.Cleanup(func() { w.tmux("kill-server") })
	return w
}

func (w *twins) tmux(args ...string) string {
	cmd := exec.Command("tmux", append([]string{"-u", "-S", w.dir + "/socket", "-f", "config"}, args...)...)
	cmd.Dir, cmd.Env = w.dir, []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C.UTF-8", "SHELL=/bin/sh"}
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("tmux %s: %v\n%s", args[0], err, out)
	}
	return strings.TrimSuffix(string(out), "\n")
}

func (w *twins) write(data []byte) {
	_, _ = w.Write(data)
	w.unsent = append(w.unsent, data...)
}

// compare fails the test if the cursors differ, or the text or style of a row from first on.
func (w *twins) compare(where string, first int) {
	w.t.Helper()
	w.syncs++
	mark := fmt.Sprint("sync", w.syncs)
	must(w.t, w.input.SetWriteDeadline(time.Now().Add(lab.Patience)))
	_, err := w.input.Write(fmt.Appendf(w.unsent, "\x1b]2;%s\a", mark))
	must(w.t, err)
	w.unsent = nil
	var title string
	var x, y int
	lab.Eventually(w.t, "tmux to catch up", func() bool {
		_, _ = fmt.Sscan(w.tmux("display", "-p", "#{cursor_x} #{cursor_y} #{pane_title}"), &x, &y, &title)
		return title == mark
	})
	if x != w.x && x != w.column() || y != w.y {
		w.t.Fatalf("%s: the cursor is at %d,%d, and in tmux at %d,%d", where, w.y, w.x, y, x)
	}

	start := "0"
	if first < w.Top() {
		start = "-"
	}
	plain := strings.Split(w.tmux("capture-pane", "-p", "-S", start), "\n")
	if want := w.Top() + w.rows - first; len(plain) != want {
		w.t.Fatalf("%s: there are %d rows, and in tmux %d", where, want, len(plain))
	}
	styled := New(Config{Cols: 2 * w.cols, Rows: len(plain)})
	_, _ = styled.Write([]byte("\x1b[20h" + w.tmux("capture-pane", "-p", "-e", "-S", start)))
	for i, text := range plain {
		row := w.Row(first + i)
		if strings.TrimRight(row.Text, " ") != text || ink(row) != ink(styled.Row(i)) {
			w.t.Fatalf("%s: row %d is\n%q, and in tmux\n%q", where, first+i-w.Top(), spans(row), spans(styled.Row(i)))
		}
	}
}

// ink leaves out spaces, since tmux gives erased cells a background.
func ink(r Row) Row {
	var p packer
	for text, style := range r.Spans() {
		for _, char := range strings.ReplaceAll(text, " ", "") {
			p.runs, p.text = append(p.runs, run{len(p.text), style}), append(p.text, string(char)...)
		}
	}
	return p.finish(false).row()
}

func TestRecordingsAgreeWithTmux(t *testing.T) {
	const cuts = 6
	eachRecording(t, func(t *testing.T, _ string, rows int, file string) {
		w := newTwins(t, recordedCols, rows)
		for _, s := range loadStages(t, file) {
			if s.name == "emoji" { // tmux gives each code point of these its own width
				return
			}
			for cut, at := 1, 0; cut <= cuts; cut++ {
				for end := cut * len(s.output) / cuts; at < len(s.output) && (at < end || w.parser.state != inText || w.parser.partialSize > 0); at++ {
					w.write(s.output[at : at+1])
				}
				w.compare(fmt.Sprintf("%s at byte %d", s.name, at), w.First())
			}
		}
	})
}

// A mix is a set of sequences to draw from. Each # stands for a small number.
//
// Left out is what terminals disagree on: moves while a wrap is pending (marked with a leading !),
// backspace into a wrapped row, lines inserted outside the region, edits that cut a wide character,
// repeats past the edge, leaving the alternate screen twice, and the scrollback of a region.
var mixes = map[string][]string{
	"text": {"a", "word ", "a few more words", "   ", "世", "你好世界", "🙂", "e\u0301", "\r\n", "^[3#m", "^[1;4#m", "^[m"},
	"editing": {
		"a", "word ", "a few more words", "\rx^[#b", "\r\n", "\r", "\t", "!\n", "!\b", "!^D", "^E", "!^M", "!^7", "^8",
		"!^[#A", "!^[#B", "!^[#C", "!^[#D", "^[#E", "^[#F", "^[#G", "!^[#d", "^[#;#H", "!^[#Z", "!^H", "!^[g",
		"^[J", "^[1J", "^[K", "^[1K", "^[2K", "^[#X", "^[#P", "^[#@", "\r^[#L", "\r^[#M", "^[#S", "^[#T", "^[2;9#m", "^[7m", "^[m",
	},
	"regions": {
		"a", "word ", "a few more words", "\r\n", "\r\n", "!\n", "!^M", "^[#;#r", "^[r", "^[#;#H", "!^[#A", "!^[#B",
		"\r^[#L", "\r^[#M", "^[#S", "^[#T", "^[J", "^[K", "^[?6h^[#;#Hword^[?6l",
	},
	"modes": {
		"a", "word ", "a few more words", "\r\n", "^[#;#H", "^[K", "^[2J", "^[3J", "!^[?1049h", "!^[?1049l",
		"\r^[4hab^[4l", "\r^[?7lmuch too long for any row^[?7h\r",
	},
}

// draw picks a sequence of a mix on which the twins should agree.
func (w *twins) draw(random *rand.Rand, mix []string) string {
	for {
		token, moves := strings.CutPrefix(mix[random.IntN(len(mix))], "!")
		for strings.Contains(token, "#") {
			token = strings.Replace(token, "#", fmt.Sprint(1+random.IntN(7)), 1)
		}
		switch final := token[len(token)-1]; {
		case moves && w.x == w.cols:
		case final == '\b' && w.x == 0:
		case (final == 'L' || final == 'M') && !w.inRegion():
		case token == "^[?1049l" && !w.modes.AltScreen:
		default:
			return token
		}
	}
}

func TestRandomSequencesAgreeWithTmux(t *testing.T) {
	const cols, rows, seeds, cuts, tokensPerCut = 20, 7, 10, 4, 40
	for name, mix := range mixes {
		t.Run(name, func(t *testing.T) {
			w := newTwins(t, cols, rows)
			for seed := range uint64(seeds) {
				random := rand.New(rand.NewPCG(seed, 0))
				w.write(unescape("^[?1049l^c^7^[3J"))
				var sent []string
				for range cuts {
					for range tokensPerCut {
						sent = append(sent, w.draw(random, mix))
						w.write(unescape(sent[len(sent)-1]))
					}
					first := w.First()
					if name == "regions" {
						first = w.Top()
					}
					w.compare(fmt.Sprintf("seed %d, after %q", seed, sent), first)
				}
				if name == "text" {
					w.compareLines()
				}
			}
		})
	}
}

// compareLines fails the test if soft wraps are rejoined differently.
func (w *twins) compareLines() {
	var ours, theirs []string
	for line := range w.Lines(w.First(), w.Top()+w.rows) {
		ours = append(ours, strings.TrimRight(line.Text, " "))
	}
	for line := range strings.SplitSeq(w.tmux("capture-pane", "-p", "-J", "-S", "-"), "\n") {
		theirs = append(theirs, strings.TrimRight(line, " "))
	}
	expect(w.t, "the lines", strings.Join(ours, "\n"), strings.Join(theirs, "\n"))
}
