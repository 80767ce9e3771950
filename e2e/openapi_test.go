package e2e

import (
	"encoding/json"
	"testing"
)

func TestOpenAPIFileIsFresh(t *testing.T) {
	t.Parallel()
	committed := readFile(t, openAPIFile)
	site := newSite(t)
	for _, args := range [][]string{{"server", "--print-openapi"}, {"server", "-P", "no-such-agent"}} {
		if site.output(args...) != committed {
			t.Fatalf("agentapi %q differs from openapi.json: run `make gen`", args)
		}
	}
	want := value{}
	must(t, json.Unmarshal([]byte(committed), &want.v))
	site.serve("--", demo).get("/openapi.json").is(want)
}

// The harness checks every reply in this package, so the check itself must be able to fail.
func TestSchemasRefuseWrongReplies(t *testing.T) {
	t.Parallel()
	c, err := loadContract()
	must(t, err)
	message := func(key string, v any) obj {
		m := obj{"id": 0, "role": "user", "content": "hi", "time": "2026-01-02T03:04:05Z"}
		m[key] = v
		return obj{"messages": arr{m}}
	}
	must(t, c.check("GET", "/messages?limit=1", 200, "application/json", asJSON(message("id", 1))))
	for _, body := range []obj{
		{}, {"messages": nil}, message("id", "1"), message("role", "assistant"), message("time", "noon"), message("extra", 1),
	} {
		if c.check("GET", "/messages", 200, "application/json", asJSON(body)) == nil {
			t.Errorf("%s passed", show(body))
		}
	}
	if c.check("GET", "/messages", 404, "text/plain", "not found") == nil {
		t.Error("a plain-text error passed")
	}
	if c.check("GET", "/events", 200, "text/event-stream", asJSON(event("heartbeat", obj{"id": 1}))) == nil {
		t.Error("an event with the wrong data passed")
	}
}

func TestReferencePage(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	s.get("/docs").is(containing("/message", "/events", "openapi.json")).is(not(matching(`(src|href)="(https?:)?//`)))
}
