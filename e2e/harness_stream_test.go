package e2e

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// A stream reads server-sent events. A frame is the value {event, data, id?}, or {comment}.
type stream struct {
	t      *testing.T
	path   string
	header http.Header
	lines  *bufio.Reader
	close  func()
}

func (c client) stream(path string) *stream {
	c.t.Helper()
	response, cancel := c.begin(http.MethodGet, path, nil)
	s := &stream{c.t, c.documented(path), response.Header, bufio.NewReader(response.Body), func() {
		cancel()
		_ = response.Body.Close() // it was cancelled
	}}
	c.t.Cleanup(s.close)
	expect(c.t, path+": the status and type", arr{response.StatusCode, mediaType(s.header)}, arr{200, "text/event-stream"})
	return s
}

// read returns the next frame, checked against openapi.json, or false at a clean end.
func (s *stream) read() (value, bool) {
	s.t.Helper()
	frame := obj{}
	for {
		line, err := s.lines.ReadString('\n')
		if errors.Is(err, io.EOF) && line == "" && len(frame) == 0 {
			return value{}, false
		} else if err != nil {
			s.t.Fatalf("%s: %v", s.path, err)
		}
		field, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), ": ")
		var parsed any = text
		switch {
		case line == "\n":
			v := value{s.t, "a frame of " + s.path, frame}
			if len(frame) != 1 || frame["comment"] == nil {
				checkFrame(s.path, v)
			}
			return v, true
		case field == "":
			field = "comment"
		case field == "id":
			parsed, err = strconv.ParseFloat(text, 64)
		case field == "data":
			err = json.Unmarshal([]byte(text), &parsed)
		case field != "event":
			s.t.Fatalf("%s: unexpected line %q", s.path, line)
		}
		if err != nil || frame[field] != nil {
			s.t.Fatalf("%s: bad or repeated line %.200q: %v", s.path, line, err)
		}
		frame[field] = parsed
	}
}

// until returns the array of frames up to and with the first that fits. It leaves out the
// keep-alives before that, since those depend on the machine's speed.
func (s *stream) until(pattern any) value {
	s.t.Helper()
	frames, found := value{s.t, s.path, arr{}}, false
	defer func() {
		if !found {
			s.t.Logf("%s had no %s in %.6000s", s.path, show(pattern), show(frames))
		}
	}()
	for !found {
		frame, more := s.read()
		if !more {
			s.t.Fatalf("%s ended", s.path)
		}
		if found = frame.fits(pattern); found || frame.fits(obj{"comment": absent, "event": not("heartbeat")}) {
			frames.v = append(frames.v.(arr), frame.v)
		}
	}
	return frames
}

// event is the pattern of a frame.
func event(name string, data any) obj { return obj{"event": name, "data": data} }

// await returns the data of the first event that fits, whether it is replayed or yet to come.
func (c client) await(name string, data any) value {
	c.t.Helper()
	s := c.stream("/events?events=" + name)
	defer s.close()
	v := s.until(event(name, data)).at("-1.data")
	v.what = name
	return v
}
