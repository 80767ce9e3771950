package client

import (
	"bufio"
	"bytes"
	"io"
	"iter"
)

// maxFrame fits the largest item, even with its JSON escapes.
const maxFrame = 512 << 20

// A frame is one server-sent event. Its id is empty unless it had one of its own.
type frame struct {
	id, name string
	data     []byte
}

// frames parses text/event-stream as the HTML standard defines it. It yields an error only if
// reading fails, and drops a frame that the end of the input cuts short.
func frames(r io.Reader) iter.Seq2[frame, error] {
	return func(yield func(frame, error) bool) {
		lines := bufio.NewScanner(r)
		lines.Buffer(nil, maxFrame)
		lines.Split(splitLines())
		var f frame
		for first := true; lines.Scan(); first = false {
			line := lines.Bytes()
			if first {
				line = bytes.TrimPrefix(line, []byte("\ufeff"))
			}
			field, value, _ := bytes.Cut(line, []byte(":"))
			switch value = bytes.TrimPrefix(value, []byte(" ")); {
			case len(line) == 0:
				if f.data != nil && !yield(frame{f.id, f.name, f.data[:len(f.data)-1]}, nil) {
					return
				}
				f = frame{}
			case string(field) == "data" && len(f.data)+len(value) > maxFrame:
				yield(frame{}, bufio.ErrTooLong)
				return
			case string(field) == "data":
				f.data = append(append(f.data, value...), '\n')
			case string(field) == "event":
				f.name = string(value)
			case string(field) == "id" && bytes.IndexByte(value, 0) < 0:
				f.id = string(value)
			}
		}
		if err := lines.Err(); err != nil {
			yield(frame{}, err)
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
