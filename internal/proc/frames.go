package proc

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// Frame is a line that holds a JSON object.
type Frame struct {
	// Data is valid JSON. It is overwritten by the next read.
	Data []byte
	// Truncated says that the line passed MaxLine, and that its long strings are cut short. If
	// that was not enough, Data is {}.
	Truncated bool
}

// Frames reads JSON objects, one to a line, in bounded memory. Only Diagnostics may be called
// during another call.
type Frames struct {
	in    *bufio.Reader
	line  clipper
	other tail
}

// NewFrames reads frames from r.
func NewFrames(r io.Reader) *Frames { return newFrames(r, MaxLine) }

func newFrames(r io.Reader, limit int) *Frames {
	return &Frames{in: bufio.NewReaderSize(r, readSize), line: clipper{limit: limit}}
}

// padding may surround a frame, as may escape codes: white space and the bytes of a BOM.
const padding = " \t\xef\xbb\xbf"

// Next returns the next frame, or the reader's error. Lines end at LF or at the end of the
// input. Those that are not frames go to Diagnostics.
func (f *Frames) Next() (Frame, error) {
	for {
		f.line.reset()
		var lead escapes
		var first byte // of the line's text
		err := f.readLine(func(part []byte) {
			if first == 0 {
				if part = skipPadding(&lead, part); len(part) == 0 {
					return
				}
				first = part[0]
			}
			if first == '{' {
				f.line.add(part)
			} else {
				f.other.add(part) // at once, as a prompt for input has no LF
			}
		})
		if err != nil {
			return Frame{}, err
		}
		if first == '{' {
			if frame, ok := f.frame(); ok {
				return frame, nil
			}
		}
		if first != 0 {
			f.other.add([]byte{'\n'})
		}
	}
}

// frame judges a whole line that starts with a brace.
func (f *Frames) frame() (Frame, bool) {
	data, clipped, fits := f.line.finish()
	// JSON holds no raw ESC, so one can only start the codes after a frame.
	if i := bytes.IndexByte(data, esc); i >= 0 && len(skipPadding(new(escapes), data[i:])) == 0 {
		data = data[:i]
	}
	if fits && json.Valid(data) {
		return Frame{Data: data, Truncated: clipped}, true
	}
	if !clipped {
		f.other.add(data)
		return Frame{}, false
	}
	f.other.add(data[:min(len(data), 200)])
	f.other.add(fmt.Appendf(nil, "\n(dropped: this line is over %d bytes)\n", f.line.limit))
	return Frame{Data: []byte("{}"), Truncated: true}, true
}

// NextLine returns the next line, whatever it holds, as trimmed text without escape codes. Of a
// long line it returns the first 4 KiB. The line also goes to Diagnostics.
func (f *Frames) NextLine() (string, error) {
	var state escapes
	var text []byte
	err := f.readLine(func(part []byte) {
		f.other.add(part)
		for _, b := range part {
			if state.isText(b) && len(text) < tailSize {
				text = append(text, b)
			}
		}
	})
	if err != nil {
		return "", err
	}
	f.other.add([]byte{'\n'})
	return printable(text), nil
}

// Diagnostics gives the last few KiB of what was read and was no frame.
func (f *Frames) Diagnostics() string { return f.other.String() }

// readLine passes on one line, without its LF, in parts as they arrive.
func (f *Frames) readLine(take func(part []byte)) error {
	for begun := false; ; begun = true {
		if _, err := f.in.Peek(1); err == io.EOF && begun {
			return nil
		} else if err != nil {
			return err
		}
		buffered, _ := f.in.Peek(f.in.Buffered())
		part, rest, ended := bytes.Cut(buffered, []byte{'\n'})
		take(part)
		_, _ = f.in.Discard(len(buffered) - len(rest))
		if ended {
			return nil
		}
	}
}

func skipPadding(state *escapes, p []byte) []byte {
	for i, b := range p {
		if state.isText(b) && strings.IndexByte(padding, b) < 0 {
			return p[i:]
		}
	}
	return nil
}
