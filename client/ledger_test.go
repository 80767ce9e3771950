package client

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/sse"
)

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
		if e, err := l.news(sse.Frame{Name: "item_update", Data: []byte(step.data)}); err != nil {
			t.Fatal(err)
		} else if e != nil {
			got = fmt.Sprint(e.Item.Added, " ", e.Item.Rewritten)
		}
		if got != step.want {
			t.Errorf("%s gives %q, want %q", step.data, got, step.want)
		}
	}
}

func FuzzFollower(f *testing.F) {
	f.Add("event: item_update\ndata: {\"id\":1,\"text\":\"a\"}\n\nid: 2\nevent: item_delta\ndata: {\"id\":1,\"text\":\"b\"}\n\n")
	f.Fuzz(func(t *testing.T, stream string) {
		var follow follower
		for f := range sse.Frames(strings.NewReader(stream)) {
			events, _ := follow.take(f) // most are not JSON
			for _, e := range events {
				if e.Item != nil && !strings.HasSuffix(e.Item.Text, e.Item.Added) {
					t.Errorf("%q does not end with %q", e.Item.Text, e.Item.Added)
				}
			}
		}
	})
}
