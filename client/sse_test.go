package client

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func parsed(t *testing.T, r io.Reader) (all []string) {
	for f, err := range frames(r) {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, fmt.Sprintf("%s|%s|%s", f.id, f.name, f.data))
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
	f.Add("event: item_update\ndata: {\"id\":1,\"text\":\"a\"}\n\nid: 2\nevent: item_delta\ndata: {\"id\":1,\"text\":\"b\"}\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		whole := parsed(t, strings.NewReader(stream))
		unix := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(stream)
		for _, r := range []io.Reader{iotest.OneByteReader(strings.NewReader(stream)), strings.NewReader(unix)} {
			if got := parsed(t, r); !slices.Equal(got, whole) {
				t.Errorf("reading it another way gives %q, not %q", got, whole)
			}
		}
		var follow follower
		for f := range frames(strings.NewReader(stream)) {
			events, _ := follow.take(f) // most are not JSON
			for _, e := range events {
				if e.Item != nil && !strings.HasSuffix(e.Item.Text, e.Item.Added) {
					t.Errorf("%q does not end with %q", e.Item.Text, e.Item.Added)
				}
			}
		}
	})
}

func TestARewriteIsTold(t *testing.T) {
	var l ledger
	for _, step := range []struct{ data, want string }{
		{`{"id":1,"text":"Hel"}`, "Hel false"},
		{`{"id":1,"text":"Hel","seq":9}`, ""},
		{`{"id":1,"text":"Hello"}`, "lo false"},
		{`{"id":1,"text":"Bye","done":true}`, "Bye true"},
		{`{"id":1,"text":"Bye","done":true}`, ""},
	} {
		got := ""
		if e, err := l.news(frame{name: "item_update", data: []byte(step.data)}); err != nil {
			t.Fatal(err)
		} else if e != nil {
			got = fmt.Sprint(e.Item.Added, " ", e.Item.Rewritten)
		}
		if got != step.want {
			t.Errorf("%s gives %q, want %q", step.data, got, step.want)
		}
	}
}
