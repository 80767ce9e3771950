package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/agentapi/agentapi/internal/session"
)

// A pipe is input that is no terminal, being read to its end.
type pipe struct {
	// regular is set for a file, which never keeps its reader waiting.
	regular bool
	// began is closed at the first byte, and ended once text and err are set.
	began, ended chan struct{}
	text         string
	err          error
}

var errInputTooLarge = errors.New("the piped input is over the limit of 32 MiB: shorten it, or name a file in the prompt")

// readPipe returns nil if nothing is piped in.
func readPipe(file *os.File) *pipe {
	info, err := file.Stat()
	if err != nil || info.Mode()&(fs.ModeCharDevice|fs.ModeDir) != 0 {
		return nil
	}
	p := &pipe{regular: info.Mode().IsRegular(), began: make(chan struct{}), ended: make(chan struct{})}
	go func() {
		defer close(p.ended)
		var data strings.Builder
		_, err := io.CopyN(&data, file, 1)
		if err == nil {
			close(p.began)
			_, err = io.CopyN(&data, file, session.MaxMessage)
		}
		switch {
		case err == nil:
			p.err = errInputTooLarge
		case !errors.Is(err, io.EOF):
			p.err = fmt.Errorf("cannot read the piped input: %w", err)
		default:
			p.text, p.err = data.String(), checkUTF8(data.String())
		}
	}()
	return p
}

// patience gives a channel that tells when d has passed, or for a file never.
func (p *pipe) patience(d time.Duration) <-chan time.Time {
	if p.regular {
		return nil
	}
	return time.After(d)
}

func checkUTF8(text string) error {
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) {
			return fmt.Errorf("line %d of the piped input is not UTF-8: save it as UTF-8, or convert it with iconv", number)
		}
	}
	return nil
}
