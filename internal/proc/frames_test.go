package proc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// readAll returns every frame, a truncated one with a ~ before it.
func readAll(f *Frames) (frames []string) {
	for frame, err := f.Next(); err == nil; frame, err = f.Next() {
		if frame.Truncated {
			frames = append(frames, "~"+string(frame.Data))
		} else {
			frames = append(frames, string(frame.Data))
		}
	}
	return frames
}

func TestFrames(t *testing.T) {
	const limit = 1024 // so that a string keeps 16 bytes
	x := func(n int) string { return strings.Repeat("x", n) }
	text := func(s string) string { return `{"t":"` + s + `"}` }
	for _, tc := range []struct {
		name, in string
		frames   []string
		other    string
	}{
		{"CRLF, BOM and empty lines", "\ufeff{\"a\":1}\r\n\r\n\n  {}\r\n{}", []string{`{"a":1}`, "{}", "{}"}, ""},
		{"only LF ends a frame", "{\"a\":\r\"\u2028\u2029\u0085🙂\"}\n", []string{"{\"a\":\r\"\u2028\u2029\u0085🙂\"}"}, ""},
		{"other lines", "v1 ready\n[1]\n{}\n{oops}\n{} {}\nlog {}\n{\"cut", []string{"{}"}, "v1 ready\n[1]\n{oops}\n{} {}\nlog {}\n{\"cut"},
		{"codes around a frame", "\x1b[?25l\x1b]0;{title}\a\x1b]8;;\x1b\\\x1b(B\r{}\x1b[0m\r\n", []string{"{}"}, ""},
		{"an unfinished code", "\x1b]0;title\n{}\n\x1b[1mbold\x1b[\n{}", []string{"{}", "{}"}, "bold"},
		{"at the limit", text(x(limit-8)) + "\r\n", []string{text(x(limit - 8))}, ""},
		{"past the limit", text(x(limit-7)) + "\n{}", []string{"~" + text(x(16)), "{}"}, ""},
		{"a character at the cut", text(x(14) + "🙂" + x(limit)), []string{"~" + text(x(14))}, ""},
		{"an escape at the cut", text(x(15) + `\"` + x(limit)), []string{"~" + text(x(15))}, ""},
		{"a pair at the cut", text(x(10) + `\ud83d\ude00` + x(limit)), []string{"~" + text(x(10))}, ""},
		{"quotes past the cut", `{"t":"` + strings.Repeat(`\\\"`, limit) + `\\","id":7}`, []string{`~{"t":"` + strings.Repeat(`\\\"`, 4) + `","id":7}`}, ""},
		{"many strings", `{"t":[` + strings.Repeat(`"`+x(99)+`",`, 99) + "0]}", []string{`~{"t":[` + strings.Repeat(`"x",`, 99) + "0]}"}, ""},
		{"nothing to clip", `{"t":[` + strings.Repeat("1,", limit) + "0]}\n{}", []string{"~{}", "{}"},
			`{"":[` + strings.Repeat("1,", 97) + "1\n(dropped: this line is over 1024 bytes)"},
		{"a long banner", x(3*tailSize) + "\n{}", []string{"{}"}, x(tailSize - 1)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			for _, r := range []io.Reader{strings.NewReader(tc.in), iotest.OneByteReader(strings.NewReader(tc.in))} {
				f := newFrames(r, limit)
				if got := readAll(f); !slices.Equal(got, tc.frames) || f.Diagnostics() != tc.other {
					t.Errorf("frames %q, diagnostics %q\nwant %q, %q", got, f.Diagnostics(), tc.frames, tc.other)
				}
			}
		})
	}
}

func TestFramesPassOnAReadError(t *testing.T) {
	f := NewFrames(io.MultiReader(strings.NewReader("{}\n{"), iotest.ErrReader(io.ErrClosedPipe)))
	must(f.Next())
	if _, err := f.Next(); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("Next = %v", err)
	}
}

func TestALongLineTakesBoundedMemoryAndGivesItBack(t *testing.T) {
	const limit = 1 << 20
	f := newFrames(strings.NewReader(`{"image":"`+strings.Repeat("QUJD", 8*limit)+"\"}\n{}\n"), limit)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	frame := must(f.Next())
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; took > 3*limit {
		t.Errorf("allocated %d bytes", took)
	}
	var got struct{ Image []byte }
	if err := json.Unmarshal(frame.Data, &got); err != nil || !bytes.HasPrefix(got.Image, []byte("ABCABC")) {
		t.Errorf("clipped base64: %.10q, %v", got.Image, err)
	}
	if must(f.Next()); cap(f.line.buf) > keptBuffer {
		t.Errorf("kept a buffer of %d bytes", cap(f.line.buf))
	}
}

// chunked gives at most size bytes to each Read.
type chunked struct {
	io.Reader
	size int
}

func (c chunked) Read(p []byte) (int, error) { return c.Reader.Read(p[:min(len(p), c.size)]) }

func TestClippingKeepsTheShapeAndTheStartOfEachString(t *testing.T) {
	char := rapid.SampledFrom([]string{"a", "u", "é", "€", "🙂", `\"`, `\\`, `\n`, `\u00e9`, `\ud83d\ude00`, `\uD83D\uDE00`, "{", ","})
	rapid.Check(t, func(t *rapid.T) {
		var texts []string
		for range rapid.IntRange(1, 120).Draw(t, "strings") {
			unit := strings.Join(rapid.SliceOfN(char, 0, 5).Draw(t, "unit"), "")
			texts = append(texts, strings.Repeat(unit, rapid.IntRange(1, 99).Draw(t, "times")))
		}
		line := `{"":["` + strings.Join(texts, `","`) + `"]}`
		limit := rapid.IntRange(400, 5000).Draw(t, "limit")
		frame := must(newFrames(chunked{strings.NewReader(line), rapid.IntRange(1, 999).Draw(t, "chunk")}, limit).Next())

		var whole, got map[string][]string
		check(json.Unmarshal([]byte(line), &whole))
		check(json.Unmarshal(frame.Data, &got))
		if frame.Truncated != (len(line) > limit) || len(frame.Data) > limit || !frame.Truncated && !reflect.DeepEqual(got, whole) {
			t.Fatalf("%d bytes became %d, truncated %v", len(line), len(frame.Data), frame.Truncated)
		}
		if !slices.EqualFunc(whole[""], got[""], strings.HasPrefix) {
			t.Fatalf("clipped to %s", frame.Data)
		}
	})
}

func FuzzFrames(f *testing.F) {
	f.Add("\x1b[0m{\"a\":1}\r\nbanner\n{", uint16(64), uint8(1))
	f.Add(`{"a":"`+strings.Repeat(`\ud83d\ude00é\\`, 40)+`","b":["\"",2]}`, uint16(500), uint8(7))
	f.Fuzz(func(t *testing.T, in string, limit uint16, chunk uint8) {
		size := int(limit) + 2
		frames := newFrames(chunked{strings.NewReader(in), int(chunk) + 1}, size)
		got := readAll(frames)
		for _, frame := range got {
			data := strings.TrimPrefix(frame, "~")
			if data[0] != '{' || !json.Valid([]byte(data)) || len(data) > size || utf8.ValidString(in) && !utf8.ValidString(data) {
				t.Fatalf("bad frame %q", frame)
			}
		}
		for line := range strings.SplitSeq(in, "\n") {
			line = strings.TrimSuffix(line, "\r")
			if strings.HasPrefix(line, "{") && len(line) <= size && json.Valid([]byte(line)) && !slices.Contains(got, line) {
				t.Fatalf("lost %q", line)
			}
		}
		if other := frames.Diagnostics(); len(other) > tailSize || !utf8.ValidString(other) || strings.ContainsRune(other, esc) {
			t.Fatalf("bad diagnostics %q", other)
		}
	})
}

func BenchmarkFrames(b *testing.B) {
	in := strings.Repeat(`{"type":"delta","text":"`+strings.Repeat("word ", 30)+"\"}\n", 5000)
	b.SetBytes(int64(len(in)))
	for b.Loop() {
		f := NewFrames(strings.NewReader(in))
		for _, err := f.Next(); err == nil; _, err = f.Next() {
		}
	}
}
