// Package inproc calls an HTTP handler of this process with no socket, so that whatever is built on
// the public client also works inside a server, and with no server at all.
package inproc

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/agentapi/agentapi/client"
)

// Client calls h. A call's context reaches the handler, and with it the caller's rights.
func Client(h http.Handler) *client.Client {
	return &client.Client{URL: "http://localhost", HTTP: &http.Client{Transport: transport{h}}}
}

type transport struct{ handler http.Handler }

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(r.Context())
	served := r.Clone(ctx)
	if served.Body == nil {
		served.Body = http.NoBody
	}
	body, pipe := io.Pipe()
	w := &writer{header: http.Header{}, pipe: pipe, began: make(chan *http.Response, 1)}
	ended := make(chan struct{})
	context.AfterFunc(ctx, func() { pipe.CloseWithError(ctx.Err()) })
	go func() {
		defer close(ended)
		defer func() {
			var err error
			if cause := recover(); cause != nil { // as net/http does: a handler aborts a reply this way
				err = fmt.Errorf("the reply was cut short: %v", cause)
			}
			w.WriteHeader(http.StatusOK)
			pipe.CloseWithError(err)
		}()
		t.handler.ServeHTTP(w, served)
	}()
	response := <-w.began
	response.Request, response.Body = r, reader{body, func() {
		cancel()
		<-ended
	}}
	if err := ctx.Err(); err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	return response, nil
}

type reader struct {
	io.Reader
	end func()
}

func (r reader) Close() error {
	r.end()
	return nil
}

type writer struct {
	header http.Header
	pipe   *io.PipeWriter
	once   sync.Once
	began  chan *http.Response
}

func (w *writer) Header() http.Header { return w.header }

func (w *writer) WriteHeader(status int) {
	w.once.Do(func() {
		w.began <- &http.Response{
			StatusCode: status, Status: strconv.Itoa(status) + " " + http.StatusText(status), Header: w.header.Clone(), ContentLength: -1,
		}
	})
}

func (w *writer) Write(data []byte) (int, error) {
	w.Flush()
	return w.pipe.Write(data)
}

func (w *writer) Flush() { w.WriteHeader(http.StatusOK) }
