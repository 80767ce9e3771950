package hub

import (
	"cmp"
	"io"
	"net/http"
)

// The only headers that pass to a node, and back.
var (
	requestHeaders = []string{"Accept", "Content-Type", "Expect", "Idempotency-Key", "Last-Event-ID", "If-None-Match"}
	replyHeaders   = []string{"Content-Type", "Content-Length", "Cache-Control", "ETag", "X-Accel-Buffering"}
)

// Forward has the node of a session answer a request. An error says that nothing was written.
func (h *Hub) Forward(w http.ResponseWriter, r *http.Request, sessionID, target string) error {
	to, err := h.hostOf(r.Context(), sessionID)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(r.Context(), r.Method, target, http.NoBody)
	if err != nil {
		return err
	}
	if request.ContentLength = r.ContentLength; r.ContentLength != 0 {
		request.Body = io.NopCloser(r.Body) // closing it would wait for a body that the node has refused
	}
	copyHeaders(request.Header, r.Header, requestHeaders)
	response, err := h.send(to, callerOf(r.Context()), request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	copyHeaders(w.Header(), response.Header, replyHeaders)
	// A node's reply has our origin, where a script could act with an admin's cookie on every other node.
	w.Header().Set("Content-Security-Policy", "sandbox; default-src 'none'")
	w.WriteHeader(statusOf(response))
	out := flusher{w, http.NewResponseController(w)}
	_, _ = out.Write(nil) // a stream's headers must not wait for its first event
	if _, err := io.CopyBuffer(out, response.Body, make([]byte, 8<<10)); err != nil {
		panic(http.ErrAbortHandler) // so that no client takes a part for the whole
	}
	return nil
}

func copyHeaders(to, from http.Header, names []string) {
	for _, name := range names {
		if value := from.Get(name); value != "" {
			to.Set(name, value)
		}
	}
}

type flusher struct {
	w       io.Writer
	control *http.ResponseController
}

func (f flusher) Write(data []byte) (n int, err error) {
	if len(data) > 0 {
		n, err = f.w.Write(data)
	}
	return n, cmp.Or(err, f.control.Flush())
}
