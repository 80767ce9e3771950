package model

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"iter"
	"net/http"
	"time"
)

// A dialect is one provider's wire format.
type dialect interface {
	stream(s *stream, blocks iter.Seq[block])
	// unstreamed gives a fixed reply: agents make such calls only for side jobs.
	unstreamed(model string) object
}

func dialectOf(method string) dialect {
	switch method {
	case "messages":
		return anthropic{}
	case "responses":
		return responses{}
	case "completions":
		return chat{}
	}
	return gemini{}
}

type kind int

const (
	kindText kind = iota
	kindThinking
	kindCall
	kindHold
)

// block is one piece of a reply.
type block struct {
	kind kind
	text string
	// words is how many numbered words there are in place of text, each after a pause.
	words int
	pause time.Duration
	// name is that of the tool or the hold.
	name  string
	input json.RawMessage
}

// stream writes server-sent events until the agent leaves.
type stream struct {
	ctx   context.Context
	w     http.ResponseWriter
	model string
}

func (s *stream) send(event object) {
	if name, ok := event["type"]; ok {
		s.write("event: %s\ndata: %s\n\n", name, encode(event))
	} else {
		s.write("data: %s\n\n", encode(event))
	}
}

func (s *stream) write(format string, args ...any) {
	if s.ctx.Err() == nil { // a failed write ends the context
		_, _ = fmt.Fprintf(s.w, format, args...)
		_ = http.NewResponseController(s.w).Flush()
	}
}

// chunks yields the text of a block at its pace.
func (s *stream) chunks(b block) iter.Seq[string] {
	return func(yield func(string) bool) {
		if b.text != "" {
			yield(b.text)
			return
		}
		for i := range b.words {
			select {
			case <-time.After(b.pause):
			case <-s.ctx.Done():
				return
			}
			if !yield(fmt.Sprintf("w%d ", i)) {
				return
			}
		}
	}
}

// encode is for values that came from JSON or from this package, which always have an encoding.
func encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

func newID(prefix string) string { return prefix + rand.Text()[:20] }
