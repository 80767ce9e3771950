package console

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/agentapi/agentapi/client"
)

// typeAhead is how long keys are thrown away before a request is shown: they were not meant for it.
const typeAhead = 50 * time.Millisecond

// ErrCancelled is Ctrl+C.
var ErrCancelled = errors.New("cancelled")

// A User is asked requests on the controlling terminal.
type User struct {
	tty *os.File
	// keys is set while a read is under way. A terminal's read cannot be called off on every system.
	keys chan []byte
}

// Open returns nil if nobody is there to ask.
func Open() *User {
	if !isTerminal(os.Stdin) && !isTerminal(os.Stderr) {
		return nil
	}
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	return &User{tty: tty}
}

// Ask returns ErrCancelled for Ctrl+C, and a denial for Ctrl+D.
func (u *User) Ask(ctx context.Context, r client.Request) (Decision, error) {
	fd := int(u.tty.Fd())
	saved, err := term.MakeRaw(fd)
	if err != nil {
		return Decision{}, err
	}
	defer func() { _ = term.Restore(fd, saved) }()
	early, stop := context.WithTimeout(ctx, typeAhead)
	defer stop()
	if _, err := io.Copy(io.Discard, keyboard{early, u}); errors.Is(err, ErrCancelled) {
		return Decision{}, err
	}
	editor := term.NewTerminal(keyboard{ctx, u}, "")
	if columns, rows, err := term.GetSize(fd); err == nil && columns > 0 {
		_ = editor.SetSize(columns, rows) // it has nothing to redraw yet
	}
	d, err := interview(editor, r)
	if err != nil {
		_, _ = u.tty.WriteString("\r\n")
	}
	if errors.Is(err, io.EOF) {
		return Decision{denied: true}, nil
	}
	return d, err
}

func interview(editor *term.Terminal, r client.Request) (d Decision, err error) {
	read := func(shown, prompt string, secret bool, take func(line string) bool) {
		if err == nil {
			_, err = io.WriteString(editor, shown)
		}
		editor.SetPrompt(prompt)
		for line := ""; err == nil; {
			if secret {
				line, err = editor.ReadPassword(prompt)
			} else {
				line, err = editor.ReadLine()
			}
			if err == nil && take(strings.TrimSpace(line)) {
				return
			}
		}
	}
	if len(r.Questions) == 0 {
		read(Describe(r), "Answer with y, n or a number: ", false, func(line string) (ok bool) {
			d, ok = Decide(r, line)
			return ok
		})
		return d, err
	}
	d.Answers = map[string][]string{}
	shown := Describe(r)
	for _, q := range r.Questions {
		read(shown+DescribeQuestion(q), promptFor(q), q.Secret, func(line string) bool {
			values, ok := answerTo(q, line)
			if ok && values != nil {
				d.Answers[q.ID] = values
			}
			return ok
		})
		shown = ""
	}
	return d, err
}

func promptFor(q client.Question) string {
	prompt := "Answer with a number"
	switch {
	case len(q.Options) == 0:
		prompt = "Answer"
	case q.MultiSelect:
		prompt = "Answer with numbers"
	}
	if q.FreeText && len(q.Options) > 0 {
		prompt += " or text"
	}
	if q.Optional {
		prompt += " (optional)"
	}
	return prompt + ": "
}

// keyboard is the terminal until ctx ends.
type keyboard struct {
	ctx context.Context
	*User
}

func (k keyboard) Write(p []byte) (int, error) { return k.tty.Write(p) }

// Read takes a byte at a time, so that none is left over for a later request.
func (k keyboard) Read(p []byte) (int, error) {
	if k.keys == nil {
		keys := make(chan []byte, 1)
		k.keys = keys
		go func() {
			key := make([]byte, 1)
			n, _ := k.tty.Read(key) // nothing read is the end
			keys <- key[:n]
		}()
	}
	select {
	case key := <-k.keys:
		if k.keys = nil; len(key) == 0 {
			return 0, io.EOF
		} else if key[0] == detachKey {
			return 0, ErrCancelled
		}
		return copy(p, key), nil
	case <-k.ctx.Done():
		return 0, k.ctx.Err()
	}
}
