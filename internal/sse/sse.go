// Package sse reads server-sent events.
package sse

import (
	"bufio"
	"bytes"
	"io"
	"iter"
)

// maxFrame fits the largest item, even with its JSON escapes.
const maxFrame = 512 << 20

// A Frame is one server-sent event. Its ID is empty unless it had one of its own.
type Frame struct {
	ID, Name string
	Data     []byte
}

// Frames parses text/event-stream as the HTML standard defines it. It yields an error only if
// reading fails, and drops a frame that the end of the input cuts short.
func Frames(r io.Reader) iter.Seq2[Frame, error] {
	return func(yield func(Frame, error) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, maxFrame)
		lines.Split(splitLines())
		var f Frame
		for first := true; lines.Scan(); first = false {
			line := lines.Bytes()
			if first {
				line = bytes.TrimPrefix(line, []byte("\ufeff"))
			}
			field, value, _ := bytes.Cut(line, []byte(":"))
			switch value = bytes.TrimPrefix(value, []byte(" ")); {
			case len(line) == 0:
				if f.Data != nil && !yield(Frame{f.ID, f.Name, f.Data[:len(f.Data)-1]}, nil) {
					return
				}
				f = Frame{}
			case string(field) == "data" && len(f.Data)+len(value) > maxFrame:
				yield(Frame{}, bufio.ErrTooLong)
				return
			case string(field) == "data":
				f.Data = append(append(f.Data, value...), '\n')
			case string(field) == "event":
				f.Name = string(value)
			case string(field) == "id" && bytes.IndexByte(value, 0) < 0:
				f.ID = string(value)
			}
		}
		if err := lines.Err(); err != nil {
			yield(Frame{}, err)
		}
	}
}

// splitLines ends a line at LF, CR or both, and looks at each byte of a long line once.
func splitLines() bufio.SplitFunc {
	afterCR, searched := false, 0
	return func(data []byte, _ bool) (int, []byte, error) {
		start := 0
		if afterCR && len(data) > 0 && data[0] == '\n' {
			start = 1
		}
		from := max(start, searched)
		end := bytes.IndexAny(data[from:], "\r\n")
		if end < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		end += from
		afterCR, searched = data[end] == '\r', 0
		return end + 1, data[start:end], nil
	}
}
