package vt

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// benchWrite feeds a stream to a full 80x1000 screen in reads of 4 KiB.
func benchWrite(b *testing.B, e *Emulator, stream []byte) {
	_, _ = e.Write(stream)
	b.SetBytes(int64(len(stream)))
	b.ReportAllocs()
	for b.Loop() {
		for read := range slices.Chunk(stream, 4096) {
			_, _ = e.Write(read)
		}
	}
}

var benchLine = strings.Repeat("scrolling text, ", 4) + "\r\n"

func BenchmarkScroll(b *testing.B) {
	for _, tc := range []struct{ name, start, line string }{
		{"plain", "", benchLine},
		{"wrapped", "", strings.Repeat("a long paragraph, ", 20) + "\r\n"},
		{"styled", "", "^[1mbold^[m then ^[38;2;215;119;87mcolored^[39m and ^[2mdim^[22m words in one line of text\r\n"},
		{"cjk", "", strings.Repeat("你好，世界。", 6) + "\r\n"},
		{"region", "^[1;995r", benchLine},
	} {
		b.Run(tc.name, func(b *testing.B) { benchWrite(b, feed(tall(), tc.start), unescape(strings.Repeat(tc.line, 5000))) })
	}
}

func BenchmarkRecordings(b *testing.B) {
	var stream []byte
	for agent := range tuis {
		stream = append(stream, "\x1bc"...)
		for _, s := range loadStages(b, fmt.Sprintf("testdata/%s-80x1000.gz", agent)) {
			stream = append(stream, s.output...)
		}
	}
	benchWrite(b, tall(), stream)
}

// BenchmarkFollow is what a driver does for each line that it reads.
func BenchmarkFollow(b *testing.B) {
	e, line := feed(tall(), strings.Repeat(benchLine, DefaultScrollback+1000)), []byte(benchLine)
	e.TakeChanges()
	for b.Loop() {
		_, _ = e.Write(line)
		for range e.Lines(e.LineStart(e.TakeChanges().First), e.Last()) {
		}
	}
}

func BenchmarkMemory(b *testing.B) {
	for _, lines := range []int{0, 1000, 1000 + DefaultScrollback} {
		b.Run(fmt.Sprint(lines, "-lines"), func(b *testing.B) {
			var size int
			for b.Loop() {
				size = heapOf(func() *Emulator {
					e := feed(tall(), strings.Repeat(strings.Repeat("x", 80)+"\r\n", lines))
					e.Text()
					return e
				})
			}
			b.ReportMetric(float64(size)/1024, "KiB")
			b.ReportMetric(0, "ns/op")
		})
	}
}
