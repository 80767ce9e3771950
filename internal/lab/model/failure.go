package model

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// failure is an HTTP error, in one shape that the agents of every dialect can read.
type failure struct {
	status int
	detail object
	// limitEnds is set for a usage limit.
	limitEnds time.Time
}

func (f *failure) write(w http.ResponseWriter) {
	if !f.limitEnds.IsZero() {
		anthropicWindows(w.Header(), 1, f.limitEnds)
	}
	writeJSON(w, f.status, object{"type": "error", "error": f.detail})
}

func badRequest(message string) *failure {
	return &failure{status: http.StatusBadRequest, detail: object{"type": "invalid_request_error", "message": message}}
}

func scriptedFailure(arg string) (*failure, error) {
	code, kind, _ := strings.Cut(arg, " ")
	status, err := strconv.Atoi(code)
	if err != nil || status < 400 || status > 599 {
		return nil, errors.New("want a status from 400 to 599")
	}
	detail := object{"type": cmp.Or(kind, "scripted_error"), "message": "scripted failure"}
	// Only a limit has a time: OpenCode retries any error whose body holds digits such as 500.
	if kind == "usage_limit_reached" {
		detail["resets_at"] = time.Now().Add(time.Hour).Unix()
	}
	return &failure{status: status, detail: detail}, nil
}

// usageLimit returns a failure until arg seconds after the prompt first got this far.
func (m *Model) usageLimit(prompt, arg string) (*failure, error) {
	seconds, err := strconv.ParseUint(strings.TrimSpace(arg), 10, 31)
	if err != nil {
		return nil, errors.New("want a number of seconds")
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	prompt = strings.TrimSpace(prompt)
	ends, ok := m.resets[prompt]
	if !ok {
		ends = time.Unix(time.Now().Unix()+int64(seconds), 0) // the headers carry whole seconds
		m.resets[prompt] = ends
	}
	if !time.Now().Before(ends) {
		return nil, nil
	}
	return &failure{status: http.StatusTooManyRequests, limitEnds: ends, detail: object{
		"type": "rate_limit_error", "message": "usage limit reached: quota exceeded",
	}}, nil
}
