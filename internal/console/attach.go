package console

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/sse"
)

const detachKey = 0x03 // Ctrl+C

// Attach shows the agent's own terminal and types into it, until Ctrl+C or the end of outer.
func Attach(outer context.Context, server *client.Client, in, out *os.File) error {
	ctx, detach := context.WithCancelCause(outer)
	defer detach(nil)
	stream, err := server.Open(ctx, "/internal/screen")
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	saved, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return errors.New("attach needs a terminal: run it in one")
	}
	defer func() { _ = term.Restore(int(in.Fd()), saved) }()
	// The alternate screen, with no wrapping and no cursor, whose place we are not told.
	_, _ = out.WriteString("\x1b[?1049h\x1b[?7l\x1b[?25l")
	defer func() { _, _ = out.WriteString("\x1b[?25h\x1b[?7h\x1b[?1049l") }()

	screens, resized := make(chan string), make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	go func() { detach(readScreens(ctx, stream, screens)) }()
	go func() { detach(forwardKeys(ctx, in, server)) }()
	for screen := ""; ; {
		select {
		case screen = <-screens:
		case <-resized:
		case <-ctx.Done():
			if err := context.Cause(ctx); outer.Err() == nil && !errors.Is(err, context.Canceled) {
				return err
			}
			return nil
		}
		_, rows, _ := term.GetSize(int(out.Fd()))
		_, _ = out.WriteString(draw(screen, cmp.Or(max(rows, 0), 24)))
	}
}

func readScreens(ctx context.Context, stream io.Reader, screens chan<- string) error {
	for frame := range sse.Frames(stream) {
		var shown struct{ Screen string }
		if json.Unmarshal(frame.Data, &shown) == nil {
			select {
			case screens <- shown.Screen:
			case <-ctx.Done():
			}
		}
	}
	return errors.New("the server has closed the connection")
}

// draw shows the end of a screen. A tall one has a long gap above its input box, which is closed up.
func draw(screen string, rows int) string {
	var lines []string
	for line := range strings.SplitSeq(screen, "\n") {
		if line != "" || len(lines) == 0 || lines[len(lines)-1] != "" {
			lines = append(lines, strings.Map(withoutControls, line))
		}
	}
	return "\x1b[H\x1b[2K" + strings.Join(lines[max(0, len(lines)-rows):], "\r\n\x1b[2K") + "\x1b[J"
}

func withoutControls(r rune) rune {
	if unicode.IsControl(r) {
		return -1
	}
	return r
}

func forwardKeys(ctx context.Context, in io.Reader, server *client.Client) error {
	reader := bufio.NewReader(in)
	for {
		// What arrived together goes together, so that a key's escape sequence stays whole.
		var keys []byte
		for len(keys) == 0 || reader.Buffered() > 0 {
			r, _, err := reader.ReadRune()
			if err != nil {
				return nil
			}
			keys = utf8.AppendRune(keys, r)
		}
		keys, _, detaching := bytes.Cut(keys, []byte{detachKey})
		if len(keys) > 0 {
			if err := sendKeys(ctx, server, string(keys)); err != nil {
				return err
			}
		}
		if detaching {
			return nil
		}
	}
}

func sendKeys(ctx context.Context, server *client.Client, keys string) error {
	err := server.Do(ctx, http.MethodPost, "/message", map[string]string{"type": "raw", "content": keys}, nil)
	if client.StatusOf(err) == http.StatusConflict {
		return nil // the agent is restarting, and the screen will show when it is back
	}
	return err
}
