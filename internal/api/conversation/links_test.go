package conversation

import (
	"slices"
	"strings"
	"testing"
)

var linkCases = map[string][]string{
	"See https://a.example/x?y=1&z=%20#top.":                    {"https://a.example/x?y=1&z=%20#top"},
	"[one](http://a.example/Go_(game)), **WWW.b.example**!":     {"http://a.example/Go_(game)", "WWW.b.example"},
	"[https://a.example](https://b.example)":                    {"https://a.example", "https://b.example"},
	"请看 https://a.example/页，然后 │https://[::1]:80/│":             {"https://a.example/页", "https://[::1]:80/"},
	`'https://a.example', <https://b.example> "www.c.example"?`: {"https://a.example", "https://b.example", "www.c.example"},
	"https://, www... awww.shucks (http://)":                    nil,
}

func TestLinksAreFoundWhole(t *testing.T) {
	for text, want := range linkCases {
		if got := slices.Collect(findLinks(text)); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	input := stringsOf([]byte(`{"url":"https:\/\/a.example\/?a=1\u0026b=2","n":[1,"www.b.example"]}`))
	if got := slices.Collect(findLinks(input)); !slices.Equal(got, []string{"https://a.example/?a=1&b=2", "www.b.example"}) {
		t.Errorf("in a tool's input: %q", got)
	}
}

func FuzzFindLinks(f *testing.F) {
	for text := range linkCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for link := range findLinks(text) {
			if !strings.Contains(text, link) || strings.ContainsAny(link, " \n\x1b\"<>") {
				t.Errorf("found %q", link)
			}
		}
	})
}
