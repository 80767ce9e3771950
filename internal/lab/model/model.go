// Package model is a scripted language model, so that real agents run with no account and no
// network. It speaks Anthropic Messages, OpenAI Responses, OpenAI Chat Completions and Gemini
// generateContent. Prompts carry the script; docs/testing.md lists the directives.
package model

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

// What every reply says that it used.
const (
	TokensIn  = 1000
	TokensOut = 100
)

// Model is the HTTP endpoint. It is safe for concurrent use.
type Model struct {
	mu       sync.Mutex
	requests []Request
	holds    map[string]*hold
	resets   map[string]time.Time // when the usage limit of a prompt ends
}

// Request is a POST that an agent made.
type Request struct {
	Path   string
	Header http.Header
	Body   json.RawMessage
	// Model is the name of the model asked for.
	Model string
}

// New returns a model that has seen no request.
func New() *Model {
	return &Model{holds: map[string]*hold{}, resets: map[string]time.Time{}}
}

// Requests returns the requests so far, oldest first.
func (m *Model) Requests() []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	codexWindows(w.Header())
	if r.Method != http.MethodPost {
		writeJSON(w, http.StatusOK, object{
			"object": "list", "data": []object{{"id": "scripted", "object": "model"}}, "models": []object{},
		})
		return
	}
	raw, err := io.ReadAll(r.Body)
	var body object
	if err == nil && len(raw) > 0 {
		err = json.Unmarshal(raw, &body)
	}
	if err != nil {
		badRequest("the body is not a JSON object: " + err.Error()).write(w)
		return
	}

	// Gemini's paths end in MODEL:METHOD.
	method, name := path.Base(r.URL.Path), asString(body["model"])
	if before, after, ok := strings.Cut(method, ":"); ok {
		method, name = after, cmp.Or(name, before)
	}
	m.mu.Lock()
	m.requests = append(m.requests, Request{Path: r.URL.Path, Header: r.Header.Clone(), Body: raw, Model: name})
	m.mu.Unlock()

	if method == "count_tokens" || method == "countTokens" {
		writeJSON(w, http.StatusOK, object{"input_tokens": TokensIn, "totalTokens": TokensIn})
		return
	}
	d := dialectOf(method)
	blocks, failure := m.plan(body)
	switch {
	case failure != nil:
		m.awaitHolds(r.Context(), blocks)
		failure.write(w)
	case body["stream"] == true || method == "streamGenerateContent":
		w.Header().Set("Content-Type", "text/event-stream")
		d.stream(&stream{ctx: r.Context(), w: w, model: name}, m.play(r.Context(), blocks))
	default:
		writeJSON(w, http.StatusOK, d.unstreamed(name))
	}
}

func (m *Model) awaitHolds(ctx context.Context, blocks []block) {
	for range m.play(ctx, blocks) {
	}
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // fails only when the agent has left
}

// Bodies are those of Requests.
func (m *Model) Bodies() (bodies []string) {
	for _, request := range m.Requests() {
		bodies = append(bodies, string(request.Body))
	}
	return bodies
}
