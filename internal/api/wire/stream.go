package wire

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"log/slog"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/agentapi/agentapi/internal/server"
	"github.com/agentapi/agentapi/internal/store"
)

// HeartbeatEvery is how long an event stream stays silent at most.
const HeartbeatEvery = 15 * time.Second

// List is a reply {field: [...]} of any length.
func List[T any](field string, elements iter.Seq2[T, error]) *huma.StreamResponse {
	return Lists(struct{}{}, Field(field, elements))
}

// A ListField writes one of the lists of a reply.
type ListField func(*bufio.Writer) error

// Lists is a reply with the fields of the struct head, and then lists of any length.
func Lists(head any, lists ...ListField) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(call huma.Context) {
		call.SetHeader("Content-Type", "application/json")
		if err := writeLists(bufio.NewWriter(call.BodyWriter()), head, lists); err != nil {
			slog.Debug("a reply was cut short", "path", call.Operation().Path, "error", err)
			panic(http.ErrAbortHandler) // so that no client takes a part for the whole
		}
	}}
}

func writeLists(w *bufio.Writer, head any, lists []ListField) error {
	start, err := json.Marshal(head)
	if err != nil {
		return err
	}
	_, _ = w.Write(start[:len(start)-1]) // a bufio.Writer reports its first error again at Flush
	for i, write := range lists {
		if i > 0 || string(start) != "{}" {
			_ = w.WriteByte(',')
		}
		if err := write(w); err != nil {
			return err
		}
	}
	_, _ = w.WriteString("}\n")
	return w.Flush()
}

// Field names a list for Lists.
func Field[T any](name string, elements iter.Seq2[T, error]) ListField {
	return func(w *bufio.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetEscapeHTML(false)
		_, _ = w.WriteString(`"` + name + `":[`)
		separator := ""
		for element, err := range elements {
			if errors.Is(err, store.ErrNewEpoch) {
				break // the rest was cleared meanwhile
			} else if err != nil {
				return err
			}
			_, _ = w.WriteString(separator)
			separator = ","
			if err := encoder.Encode(element); err != nil {
				return err
			}
		}
		return w.WriteByte(']')
	}
}

// Stream is a reply of server-sent events.
func Stream(run func(*server.Stream) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(call huma.Context) {
		request, w := humago.Unwrap(call)
		out := server.NewStream(w)
		if request.Method == http.MethodHead {
			return // its client sends the next request on this connection
		}
		if err := run(out); err != nil {
			slog.Debug("an event stream ended", "error", err)
		}
	}}
}

// WaitQuietly flushes, then waits for one of two channels. Its keep-alives are comments, which
// suits clients that take any event for one of theirs.
func WaitQuietly(ctx context.Context, out *server.Stream, one, other <-chan struct{}) error {
	beat := time.NewTicker(HeartbeatEvery)
	defer beat.Stop()
	for {
		if err := out.Flush(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-one:
			return nil
		case <-other:
			return nil
		case <-beat.C:
			out.Comment("keep-alive")
		}
	}
}

// OutlastShutdown returns a context that ends with ctx, unless the log has closed by then. Such a
// stream ends by itself once it has told how the last task ended.
func OutlastShutdown(ctx context.Context, log *store.Log) (context.Context, func()) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-log.Closed():
		default:
			cancel()
		}
	})
	return lasting, func() {
		stop()
		cancel()
	}
}
