package sse

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func parsed(t *testing.T, r io.Reader) (all []string) {
	for f, err := range Frames(r) {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, fmt.Sprintf("%s|%s|%s", f.ID, f.Name, f.Data))
	}
	return all
}

var streams = map[string][]string{
	"id: 7\nevent: a\ndata: {}\n\ndata:x\n\n":        {"7|a|{}", "||x"},
	"\ufeffdata: a\r\ndata:  b\r\n\r\ndata: c\r\r":   {"||a\n b", "||c"},
	": comment\n\nevent: lost\n\ndata\nretry: 1\n\n": {"||"},
	"id: a\x00\ndata: 1\n\ndata: cut short\n":        {"||1"},
}

func TestFrames(t *testing.T) {
	for stream, want := range streams {
		if got := parsed(t, strings.NewReader(stream)); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", stream, got, want)
		}
	}
}

func FuzzFrames(f *testing.F) {
	for stream := range streams {
		f.Add(stream)
	}
	f.Fuzz(func(t *testing.T, stream string) {
		whole := parsed(t, strings.NewReader(stream))
		unix := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(stream)
		for _, r := range []io.Reader{iotest.OneByteReader(strings.NewReader(stream)), strings.NewReader(unix)} {
			if got := parsed(t, r); !slices.Equal(got, whole) {
				t.Errorf("reading it another way gives %q, not %q", got, whole)
			}
		}
	})
}
