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

// pipePatience is how long the start waits for piped input. A parent may hold our stdin open and
// never write, so what takes longer is sent when it ends.
const pipePatience = 10 * time.Millisecond

type pipedPrompt struct {
	text string
	err  error
}

// promptFrom reads the initial prompt from input that is not a terminal. It returns the prompt, or
// a channel that will carry it.
func promptFrom(in *os.File) (string, <-chan pipedPrompt, error) {
	info, err := in.Stat()
	if err != nil || info.Mode()&(fs.ModeCharDevice|fs.ModeDir) != 0 {
		return "", nil, nil
	}
	if info.Mode().IsRegular() {
		text, err := readPrompt(in)
		return text, nil, err
	}
	read := make(chan pipedPrompt, 1)
	go func() {
		text, err := readPrompt(in)
		read <- pipedPrompt{text, err}
	}()
	select {
	case piped := <-read:
		return piped.text, nil, piped.err
	case <-time.After(pipePatience):
		return "", read, nil
	}
}

func readPrompt(in io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(in, session.MaxMessage+1))
	switch {
	case err != nil:
		return "", fmt.Errorf("cannot read the initial prompt from standard input: %w", err)
	case len(data) > session.MaxMessage:
		return "", errors.New("the initial prompt on standard input is over the limit of 32 MiB: shorten it, or name a file in it")
	}
	return cleanPrompt("the initial prompt on standard input", string(data))
}

// cleanPrompt drops what an editor adds to a file. A flag's value often comes from one too.
func cleanPrompt(source, text string) (string, error) {
	if !utf8.ValidString(text) {
		return "", fmt.Errorf("%s is not UTF-8: save it as UTF-8", source)
	}
	text = strings.TrimPrefix(text, "\ufeff")
	return strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")), nil
}
