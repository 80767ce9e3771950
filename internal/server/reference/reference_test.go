package reference

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"html"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/danielgtaylor/huma/v2/sse"
)

type Task struct {
	ID       int               `json:"id" minimum:"0" maximum:"9007199254740991" doc:"Counts from 0."`
	Status   string            `json:"status" enum:"running,completed,failed"`
	Started  time.Time         `json:"started_at"`
	Children []Task            `json:"children,omitempty" doc:"Work that it handed on."`
	Labels   map[string]string `json:"labels,omitempty"`
	Input    any               `json:"input,omitempty"`
}

type Heartbeat struct {
	Time time.Time `json:"time"`
}

func sample() *huma.OpenAPI {
	config := huma.DefaultConfig("Sample API", "1.0.0")
	config.Info.Description = "Send a task with `POST /tasks`.\n\nThen watch it."
	config.Tags = []*huma.Tag{{Name: "Tasks", Description: "One for each message."}, {Name: "Unused"}}
	api := humago.New(http.NewServeMux(), config)
	huma.Register(api, huma.Operation{Method: "PUT", Path: "/tasks/{id}", Tags: []string{"Tasks"}, Summary: "Replace a task", Errors: []int{404}},
		func(context.Context, *struct {
			ID   int    `path:"id" doc:"The task's number."`
			Mode string `query:"mode" enum:"queue,steer" default:"queue"`
			Key  string `header:"Idempotency-Key" maxLength:"255"`
			Body Task
		}) (*struct{ Body []Task }, error) {
			return nil, nil
		})
	sse.Register(api, huma.Operation{Method: "GET", Path: "/events", Tags: []string{"Events"}, Summary: "Follow changes"},
		map[string]any{"task_update": Task{}, "heartbeat": Heartbeat{}}, func(context.Context, *struct{}, sse.Sender) {})
	huma.Delete(api, "/tasks", func(context.Context, *struct{}) (*struct{}, error) { return nil, nil })
	return api.OpenAPI()
}

func get(spec func() ([]byte, error)) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	Handler(spec).ServeHTTP(w, httptest.NewRequest("GET", "/docs", nil))
	return w
}

func literal(doc string) func() ([]byte, error) {
	return func() ([]byte, error) { return []byte(doc), nil }
}

func visibleText(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(page, " "))), " ")
}

func TestPageShowsTheAPI(t *testing.T) {
	text := visibleText(get(sample().MarshalJSON).Body.String())
	for _, want := range []string{
		"Sample API 1.0.0",
		"Tasks PUT /tasks/{id} Events GET /events Other DELETE /tasks Schemas",
		"id required integer in path The task's number.",
		`mode string in query Values "queue" "steer" Default "queue"`,
		"Idempotency-Key string in header Max length 255",
		"Request body Task application/json",
		"200 OK array of Task or null application/json",
		"404 Not Found ErrorModel application/problem+json",
		`Always "task_update"`,
		"At least 0 At most 9007199254740991",
		"started_at required string (date-time)",
		"labels map of string",
		"input any",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("missing %q", want)
		}
	}
	if t.Failed() {
		t.Log(text)
	}
}

func TestPageStandsAlone(t *testing.T) {
	w := get(sample().MarshalJSON)
	page := w.Body.String()
	links := regexp.MustCompile(`(?:href|src)="([^"]*)"`).FindAllStringSubmatch(page, -1)
	if len(links) < 10 {
		t.Fatalf("only %d links in %s", len(links), page)
	}
	for _, link := range links {
		if id, ok := strings.CutPrefix(link[1], "#"); link[1] != "openapi.json" && (!ok || strings.Count(page, ` id="`+id+`"`) != 1) {
			t.Errorf("%s does not lead to one place on the page", link[0])
		}
	}
	sum := sha256.Sum256([]byte(regexp.MustCompile(`(?s)<style>(.*)</style>`).FindStringSubmatch(page)[1]))
	want := "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "';"
	if got := w.Header().Get("Content-Security-Policy"); !strings.HasPrefix(got, want) {
		t.Errorf("policy %q, want %q", got, want)
	}
}

const everywhere = `{"info":{"title":"@","description":"@ ` + "`@`" + `"},
"paths":{"/@":{"parameters":[],"get":{"tags":["@"],"summary":"@","parameters":[{"name":"@","schema":true}],
"responses":{"@":{"content":{"@":{"schema":{"$ref":"#/components/schemas/@"}}}}}}}},
"components":{"schemas":{"@":{"type":["@"],"enum":["@"],"properties":{"@":{"anyOf":[{"items":false}]}}}}}}`

func TestTextStaysText(t *testing.T) {
	w := get(literal(strings.ReplaceAll(everywhere, "@", `\"><script>`)))
	if page := w.Body.String(); w.Code != 200 || strings.Contains(page, "<script") || !strings.Contains(page, "&lt;script&gt;") {
		t.Errorf("got %d %s", w.Code, page)
	}
}

func TestBrokenDocument(t *testing.T) {
	for want, spec := range map[string]func() ([]byte, error){
		"no luck":          func() ([]byte, error) { return nil, errors.New("no luck") },
		"OpenAPI document": literal("{"),
	} {
		if w := get(spec); w.Code != 500 || !strings.Contains(w.Body.String(), want) {
			t.Errorf("got %d %s", w.Code, w.Body)
		}
	}
}

func FuzzRender(f *testing.F) {
	f.Add(strings.ReplaceAll(everywhere, "@", "<script>"))
	f.Fuzz(func(t *testing.T, doc string) {
		if page, err := render(literal(doc)); err == nil && strings.Contains(string(page), "<script") {
			t.Errorf("markup came through: %s", page)
		}
	})
}
