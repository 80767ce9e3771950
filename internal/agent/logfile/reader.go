// Package logfile reads the logs of JSON lines that agents keep of their conversations, and finds
// and follows the one that a running agent writes. It has no goroutine, timer or open file.
package logfile

import (
	"bytes"
	"io"
	"iter"
	"os"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
)

const (
	chunkSize = 32 << 10
	sealSize  = 256
)

// A Reader gives each whole line of a growing file once.
type Reader struct {
	path string
	// offset is where the next line starts. No line ends between there and scanned.
	offset, scanned int64
	// seal is the bytes before offset. They change if the file is cut and then grows again.
	seal []byte
	last os.FileInfo
}

// NewReader reads a file, which need not exist yet, from its start.
func NewReader(path string) *Reader { return &Reader{path: path} }

// NewTail reads what is added to a file from now on.
func NewTail(path string) *Reader {
	r := NewReader(path)
	r.open(func(file *os.File, info os.FileInfo) {
		r.advance(file, info.Size())
		r.last = info
	})
	return r
}

// newReaderSince starts a little before the first line of that time, however long the file is.
func newReaderSince(path string, since time.Time) *Reader {
	r := NewReader(path)
	r.open(func(file *os.File, info os.FileInfo) {
		for back := int64(chunkSize); back < info.Size(); back *= 2 {
			start := afterLastLF(file, 0, info.Size()-back)
			back = info.Size() - start
			for line := range lines(io.NewSectionReader(file, start, back)) {
				if at := Stamp(line.Data); at.IsZero() {
					continue
				} else if at.Before(since) {
					r.advance(file, start)
					return
				}
				break
			}
		}
	})
	return r
}

// Read passes on the lines that the file has gained; one that is half written waits for its end.
// If the file has been replaced or cut, Read gives none and returns true, and the next call starts
// from its beginning. A line's data is good only during the call.
func (r *Reader) Read(take func(line proc.Frame)) (rewound bool) {
	if info, err := os.Stat(r.path); err != nil ||
		r.last != nil && os.SameFile(info, r.last) && info.Size() == r.last.Size() && info.ModTime().Equal(r.last.ModTime()) {
		return false
	}
	r.open(func(file *os.File, info os.FileInfo) {
		if rewound = r.last != nil && !os.SameFile(info, r.last) || !bytes.Equal(sealAt(file, r.offset), r.seal); rewound {
			*r = Reader{path: r.path}
			return
		}
		if info.Size() < r.scanned {
			r.scanned = r.offset
		}
		if end := afterLastLF(file, r.scanned, info.Size()); end > r.scanned {
			start := r.offset
			r.advance(file, end)
			for line := range lines(io.NewSectionReader(file, start, end-start)) {
				take(line)
			}
		}
		r.scanned, r.last = info.Size(), info
	})
	return rewound
}

func (r *Reader) advance(file *os.File, offset int64) {
	r.offset, r.scanned, r.seal = offset, offset, sealAt(file, offset)
}

// open does nothing for a file that cannot be read, which is the same as one with nothing in it.
func (r *Reader) open(use func(*os.File, os.FileInfo)) {
	if info, err := os.Stat(r.path); err != nil || !info.Mode().IsRegular() {
		return // opening a pipe would block
	}
	file, err := os.Open(r.path)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }()
	if info, err := file.Stat(); err == nil {
		use(file, info)
	}
}

func sealAt(file *os.File, offset int64) []byte {
	seal := make([]byte, min(offset, sealSize))
	n, _ := file.ReadAt(seal, offset-int64(len(seal)))
	return seal[:n]
}

// afterLastLF returns the position after the last LF between from and to, or from if there is none.
func afterLastLF(file *os.File, from, to int64) int64 {
	chunk := make([]byte, min(max(to-from, 0), chunkSize))
	for to > from {
		start := max(from, to-chunkSize)
		n, _ := file.ReadAt(chunk[:to-start], start)
		if i := bytes.LastIndexByte(chunk[:n], '\n'); i >= 0 {
			return start + int64(i) + 1
		}
		to = start
	}
	return from
}

func lines(r io.Reader) iter.Seq[proc.Frame] {
	return func(yield func(proc.Frame) bool) {
		for frames := proc.NewFrames(r); ; {
			if line, err := frames.Next(); err != nil || !yield(line) {
				return
			}
		}
	}
}

// Lines yields a file's lines from its start, and reads no further than the loop goes.
func Lines(path string) iter.Seq[proc.Frame] {
	return func(yield func(proc.Frame) bool) {
		NewReader(path).open(func(file *os.File, _ os.FileInfo) { lines(file)(yield) })
	}
}

// Header decodes a file's first line.
func Header[T any](path string) (header T) {
	for line := range Lines(path) {
		return agent.Decode[T](line.Data)
	}
	return header
}

// Stamp is the time of a line, or zero if it has none.
func Stamp(line []byte) time.Time { return agent.Decode[struct{ Timestamp time.Time }](line).Timestamp }
