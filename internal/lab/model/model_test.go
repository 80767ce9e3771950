package model

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// recorder also keeps what has been flushed.
type recorder struct {
	*httptest.ResponseRecorder
	flushed chan string
}

func (r recorder) Flush() {
	r.flushed <- r.Body.String()
	r.Body.Reset()
}

// sent returns what was flushed since the last call.
func (r recorder) sent() string {
	synctest.Wait()
	var text strings.Builder
	for len(r.flushed) > 0 {
		text.WriteString(<-r.flushed)
	}
	return text.String()
}

// ask starts a streamed request, inside a synctest bubble.
func ask(ctx context.Context, m *Model, path, prompt string) recorder {
	body := conversation(prompt)
	body["stream"] = true
	r := recorder{httptest.NewRecorder(), make(chan string, 100)}
	go m.ServeHTTP(r, httptest.NewRequestWithContext(ctx, http.MethodPost, path, bytes.NewReader(encode(body))))
	synctest.Wait()
	return r
}

func inOrder(t *testing.T, text string, wants ...string) {
	t.Helper()
	rest := text
	for _, want := range wants {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%s is missing or out of order in:\n%s", want, text)
		}
	}
}

func TestDialectsStreamUpToAHoldAndThenTheRest(t *testing.T) {
	for path, want := range map[string]struct{ before, after []string }{
		"/v1/messages": {
			[]string{"event: message_start\n", `"thinking":"a"`, "signature_delta", `"text":"w0 "`, `"text":"w1 "`, `{"index":1,"type":"content_block_stop"}`},
			[]string{`"name":"n.t","type":"tool_use"},"index":2`, `"partial_json":"{\"k\":1}"`, `"stop_reason":"tool_use"`, "event: message_stop\n"},
		},
		"/v1/responses": {
			[]string{"event: response.created\n", `"text":"a","type":"summary_text"`, `"delta":"w0 "`, `"text":"w0 w1 ","type":"output_text"`},
			[]string{`"arguments":"{\"k\":1}"`, `"name":"t","namespace":"n","type":"function_call"},"output_index":2`, "response.completed", `"total_tokens":1100`},
		},
		"/v1/chat/completions": {
			[]string{`"reasoning_content":"a"`, `"content":"w0 "`, `"content":"w1 "`},
			[]string{`{"arguments":"{\"k\":1}","name":"n.t"}`, `"finish_reason":"tool_calls"`, `"total_tokens":1100`, "data: [DONE]\n\n"},
		},
		"/v1beta/models/g:streamGenerateContent": {
			[]string{`{"text":"a","thought":true}`, `{"text":"w0 "}`, `{"text":"w1 "}`},
			[]string{`{"functionCall":{"args":{"k":1},"name":"n.t"}}`, `"finishReason":"STOP"`, `"promptTokenCount":1000`},
		},
	} {
		t.Run(path, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m := New()
				r := ask(t.Context(), m, path, `[[think a]] [[words 2 0]] [[hold h]] [[tool n.t {"k":1}]]`)
				inOrder(t, r.sent(), want.before...)
				if !m.Holding("h") {
					t.Fatal("not holding")
				}
				m.Release("h")
				inOrder(t, r.sent(), want.after...)
			})
		})
	}
}

func TestHoldEndsWhenTheAgentLeavesAndStaysReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := New()
		ctx, leave := context.WithCancel(t.Context())
		r := ask(ctx, m, "/v1/messages", "[[hold h]] [[say late]]")
		inOrder(t, r.sent(), "message_start")
		leave()
		if rest := r.sent(); rest != "" || m.Holding("h") {
			t.Errorf("after the agent left: sent %q, holding %v", rest, m.Holding("h"))
		}
		m.Release("h")
		m.Release("h")
		inOrder(t, ask(t.Context(), m, "/v1/messages", "[[hold h]] [[say late]]").sent(), "late", "message_stop")
	})
}

func TestHoldDelaysAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := New()
		r := ask(t.Context(), m, "/v1/messages", "[[hold h]] [[fail 503]]")
		if !m.Holding("h") {
			t.Fatal("not holding")
		}
		m.Release("h")
		synctest.Wait()
		if r.Code != http.StatusServiceUnavailable {
			t.Errorf("status %d", r.Code)
		}
	})
}

func TestWordsKeepTheirPaceUntilTheAgentLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := ask(t.Context(), New(), "/v1/chat/completions", "[[words 1000000 100]]")
		time.Sleep(250 * time.Millisecond)
		if sent := r.sent(); strings.Count(sent, "data: ") != 2 {
			t.Errorf("want two words, got %s", sent)
		}
	})
}

func TestFreeformCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := ask(t.Context(), New(), "/v1/responses", `[[tool apply_patch "a\nb"]]`)
		inOrder(t, r.sent(), `"input":"a\nb","name":"apply_patch","type":"custom_tool_call"`)
	})
}

func TestUsageWindows(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for prompt, want := range map[string]string{"hello": "allowed 0.25 946688400 42", "[[limit 60]]": "rejected 1 946684860 42"} {
			h := ask(t.Context(), New(), "/v1/messages", prompt).Header()
			const prefix = "anthropic-ratelimit-unified-"
			got := []string{h.Get(prefix + "status"), h.Get(prefix + "5h-utilization"), h.Get(prefix + "reset"), h.Get("x-codex-primary-used-percent")}
			if strings.Join(got, " ") != want {
				t.Errorf("%s: got %q, want %q", prompt, got, want)
			}
		}
	})
}

func TestUnstreamedRequests(t *testing.T) {
	for _, c := range []struct{ method, path, body, reply, model string }{
		{"POST", "/v1/messages", `{"model":"a"}`, `"text":"ok"`, "a"},
		{"POST", "/v1/responses", `{"model":"b"}`, `"text":"ok"`, "b"},
		{"POST", "/v1/chat/completions", `{"model":"c"}`, `"content":"ok"`, "c"},
		{"POST", "/v1beta/models/d:generateContent", `{}`, `"text":"{}"`, "d"},
		{"POST", "/v1beta/models/e:countTokens", ``, `"totalTokens":1000`, "e"},
		{"POST", "/v1/messages/count_tokens", `{"model":"f"}`, `"input_tokens":1000`, "f"},
		{"POST", "/v1/messages", `[]`, "not a JSON object", ""},
		{"GET", "/v1/models", ``, `"id":"scripted"`, ""},
	} {
		m, w := New(), httptest.NewRecorder()
		request := httptest.NewRequest(c.method, c.path+"?beta=true", strings.NewReader(c.body))
		request.Header.Set("X-Api-Key", "k")
		m.ServeHTTP(w, request)
		inOrder(t, w.Body.String(), c.reply)

		got := m.Requests()
		if c.model == "" {
			if len(got) > 0 {
				t.Errorf("%s %s was recorded", c.method, c.path)
			}
		} else if len(got) != 1 || got[0].Path != c.path || got[0].Model != c.model || string(got[0].Body) != c.body || got[0].Header.Get("X-Api-Key") != "k" {
			t.Errorf("%s was recorded as %+v", c.path, got)
		}
	}
}
