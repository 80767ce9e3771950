package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const eventStream = "text/event-stream"

// batchSize is the most that a stream buffers. A larger batch goes out as it is written.
const batchSize = 32 << 10

// A Stream writes server-sent events, from one goroutine at a time. After an error it drops
// whatever else it is given, and Flush reports that error.
type Stream struct {
	w       http.ResponseWriter
	batch   *batch // nil between batches, so that an idle stream holds no buffer
	written int64
	err     error
}

// NewStream makes w an event stream with no time limit. The headers go out with the first Flush.
func NewStream(w http.ResponseWriter) *Stream {
	h := w.Header()
	h.Set("Content-Type", eventStream)
	h.Set("Cache-Control", "no-cache, no-store, must-revalidate")
	h.Set("X-Accel-Buffering", "no")
	// These fail only where there is no deadline to lift, or no connection left.
	control := http.NewResponseController(w)
	_ = control.SetReadDeadline(time.Time{})
	_ = control.SetWriteDeadline(time.Time{})
	return &Stream{w: w}
}

// Event adds an event whose data is payload as JSON. An id of 0 is left out.
func (s *Stream) Event(id int64, name string, payload any) {
	if s.err != nil {
		return
	}
	if strings.ContainsAny(name, "\r\n") {
		s.err = fmt.Errorf("event name %q has a line break", name)
		return
	}
	b := s.begin()
	b.head = b.head[:0]
	if id != 0 {
		b.head = append(strconv.AppendInt(append(b.head, "id: "...), id, 10), '\n')
	}
	b.head = append(append(append(b.head, "event: "...), name...), "\ndata: "...)
	if err := b.json.Encode(payload); err != nil {
		s.err = fmt.Errorf("encode event %s: %w", name, err)
		return
	}
	s.put("\n")
}

var lineBreaks = strings.NewReplacer("\r", " ", "\n", " ")

// Comment adds a line that clients ignore, such as a keep-alive.
func (s *Stream) Comment(text string) {
	if s.err == nil {
		s.put(": " + lineBreaks.Replace(text) + "\n\n")
	}
}

// Flush sends what was added, and blocks while the client is not reading.
func (s *Stream) Flush() error {
	if b := s.batch; b != nil {
		b.drain()
		b.stream, s.batch = nil, nil
		batches.Put(b)
	}
	s.note(0, http.NewResponseController(s.w).Flush())
	return s.err
}

// Written is the number of bytes added so far, whether flushed or not.
func (s *Stream) Written() int64 { return s.written }

func (s *Stream) put(text string) { s.begin().add([]byte(text)) }

func (s *Stream) note(n int, err error) {
	s.written += int64(n)
	if s.err == nil {
		s.err = err
	}
}

func (s *Stream) begin() *batch {
	if s.batch == nil {
		s.batch = batches.Get().(*batch)
		s.batch.stream = s
	}
	return s.batch
}

// A batch is what a stream borrows between its first event and the next Flush.
type batch struct {
	stream *Stream
	// out grows as needed: most batches are one short event, and many streams send at once.
	out  []byte
	json *json.Encoder
	// head waits for the payload, so that one that cannot be encoded leaves no half frame.
	head []byte
}

var batches = sync.Pool{New: func() any {
	b := &batch{}
	b.json = json.NewEncoder(b)
	b.json.SetEscapeHTML(false)
	return b
}}

// Write takes the encoder's output. Errors go to the stream: an encoder that has seen one stays
// broken, and this one will serve other streams.
func (b *batch) Write(p []byte) (int, error) {
	b.add(b.head)
	b.head = b.head[:0]
	if len(p) < batchSize {
		b.add(p)
	} else {
		b.drain()
		b.stream.note(b.stream.w.Write(p))
	}
	return len(p), nil
}

func (b *batch) add(p []byte) {
	if len(b.out)+len(p) > batchSize {
		b.drain()
	}
	b.out = append(b.out, p...)
	b.stream.note(len(p), nil)
}

func (b *batch) drain() {
	if len(b.out) > 0 {
		_, err := b.stream.w.Write(b.out)
		b.stream.note(0, err)
	}
	b.out = b.out[:0]
}
