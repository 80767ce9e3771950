package vt

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestRowsKeepTheirNumbers(t *testing.T) {
	for scrollback, first := range map[int]int{-1: 97, 10: 87, 0: 0} {
		e := New(Config{Cols: 6, Rows: 4, Scrollback: scrollback})
		expect(t, "Last of a blank screen", e.Last(), -1)
		for n := range 100 {
			feed(e, fmt.Sprint(n, "\r\n"))
		}
		row, _ := e.Cursor()
		expect(t, "First, Top, Last, cursor", [4]int{e.First(), e.Top(), e.Last(), row}, [4]int{first, 97, 99, 100})
		for n := -2; n < 105; n++ {
			want := ""
			if n >= first && n < 100 {
				want = fmt.Sprint(n)
			}
			expect(t, fmt.Sprint("row ", n), e.Row(n), Row{Text: want})
		}
		expect(t, "Last above a blank screen", feed(e, "^[2J^[44m   ").Last(), 96)
		feed(e, "^[3J")
		expect(t, "First and Last once all is cleared", [2]int{e.First(), e.Last()}, [2]int{97, 96})
	}
}

func TestLines(t *testing.T) {
	e := small("abc   d^[1mefgh世界^[mi \r\n\r\nj^[1mklmnopq")
	show := func(first, last int) string {
		var lines []string
		for line := range e.Lines(first, last) {
			lines = append(lines, fmt.Sprintf("%d-%d %s %v", line.First, line.Last, spans(line.Row), line.Wrapped))
		}
		return strings.Join(lines, "\n")
	}
	expect(t, "all", show(math.MinInt, math.MaxInt), "0-2 abc   d{1 efgh世界}i false\n3-3  false\n4-5 j{1 klmnopq} false")
	expect(t, "a part", show(0, 1), "0-1 abc   d{1 efgh} true")
	expect(t, "none", show(3, 2), "")
	expect(t, "LineStart", [3]int{e.LineStart(2), e.LineStart(3), e.LineStart(5)}, [3]int{0, 3, 4})
	for range e.Lines(0, 5) {
		break
	}
}

func TestText(t *testing.T) {
	expect(t, "blank", small("  ").Text(), "")
	expect(t, "trimmed", small("gone\r\n\r\n a    b^[41m  \r\n ").Text(), "\n a\nb")
}

func TestChanges(t *testing.T) {
	for _, tc := range []struct {
		input string
		want  Changes
	}{
		{"^[H^[1m^[?25l^]0;title\a^[4H^[K", noChanges},
		{"\n\n\n", noChanges},
		{"^[2Hx^[3H^[K", Changes{First: 2, Last: 3}},
		{"x\n\n\n\n\nx", Changes{First: 4, Last: 9}},
		{"^[2;3r^[S", Changes{First: 2, Last: 3}},
		{"^[1;2r^[S", Changes{First: 3, Last: 5}},
		{"^[2J", Changes{First: 1, Last: 4, ScreenCleared: true}},
		{"^[H^[J", Changes{First: 1, Last: 4, ScreenCleared: true}},
		{"^[?1049h", Changes{First: 1, Last: 4, ScreenCleared: true}},
		{"^[3J", Changes{First: math.MaxInt, Last: -1, ScrollbackCleared: true}},
	} {
		e := small(four + "\r\n")
		e.TakeChanges()
		got := feed(e, tc.input).TakeChanges()
		expect(t, tc.input, got, tc.want)
		expect(t, tc.input+" is a change", got.Any(), tc.want != noChanges)
		expect(t, tc.input+" asked again", e.TakeChanges().Any(), false)
	}
}

// spans shows styled text as {ATTRS fg=… bg=… TEXT}.
func spans(r Row) string {
	color := func(name string, c Color) string {
		if i, ok := c.Index(); ok {
			return fmt.Sprintf(" %s=%d", name, i)
		}
		if r, g, b, ok := c.RGB(); ok {
			return fmt.Sprintf(" %s=%d/%d/%d", name, r, g, b)
		}
		return ""
	}
	var b strings.Builder
	for text, style := range r.Spans() {
		if style != (Style{}) {
			text = fmt.Sprintf("{%d%s%s %s}", style.Attrs(), color("fg", style.Fg()), color("bg", style.Bg()), text)
		}
		b.WriteString(text)
	}
	return b.String()
}

func TestStyles(t *testing.T) {
	for input, want := range map[string]string{
		"a^[1;2mb^[22;3mc^[23;7md^[27me":       "a{3 b}{4 c}{16 d}e",
		"^[4;8;9ma^[24;28;29mb^[4:3mc^[4:0md":  "{104 a}b{8 c}d",
		"^[30;47ma^[97;100mb^[39mc^[49md":      "{0 fg=0 bg=7 a}{0 fg=15 bg=8 b}{0 bg=8 c}d",
		"^[38;5;244;1ma^[;48;2;1;2;3mb":        "{1 fg=244 a}{0 bg=1/2/3 b}",
		"^[38:2::1:2:3;1ma^[0;38:2:0:1:0mb":    "{1 fg=1/2/3 a}{0 fg=0/1/0 b}",
		"^[48:5:9ma^[m^[58;2;1;2;3m^[58:5:1mb": "{0 bg=9 a}b",
		"^[38ma^[38;5mb^[38:2mc^[5;53;108md":   "abcd",
		"^[>4;2m^[?4m^[0%ma":                   "a",
		"^[2m世" + family + "^[mx":              "{2 世" + family + "}x",
		"^[7ma^[Cb  ^[1m ":                     "{16 a} {16 b}",
		"^[1m^7^[ma^8^[Cb":                     "a{1 b}",
	} {
		e := feed(New(Config{Cols: 20, Rows: 1}), input)
		onScreen := e.Row(0)
		expect(t, input, spans(onScreen), want)
		expect(t, input+" in the scrollback", feed(e, "\n").Row(0), onScreen)
	}
	row := small("世^[2;3mb^[mc").Row(0)
	for i, want := range []bool{false, false, false, true, false, false} {
		expect(t, fmt.Sprint("StyleAt ", i), row.StyleAt(i).Has(Dim|Bold), want)
	}
}

func TestModes(t *testing.T) {
	e := small("")
	expect(t, "at first", e.Modes(), Modes{CursorVisible: true})
	for input, want := range map[string]Modes{
		"^[?1h":               {AppCursorKeys: true},
		"^[?25h":              {CursorVisible: true},
		"^[?1004;2004h":       {FocusReports: true, BracketedPaste: true},
		"^[?1049h":            {AltScreen: true},
		"^[?2026h":            {Synchronized: true},
		"^[?2004h^[?2004l":    {},
		"^[2004h^[>2004h^[1h": {},
		"^[?1;2004;2026h^c":   {CursorVisible: true},
	} {
		expect(t, input, small("^[?25l"+input).Modes(), want)
	}
}

// listen returns an Emulator that logs its callbacks.
func listen(config Config) (*Emulator, *[]string) {
	var e *Emulator
	var log []string
	config.Reply = func(reply []byte) { log = append(log, strings.ReplaceAll(string(reply), "\x1b", "^")) }
	config.OnStatus = func(s Status) { log = append(log, fmt.Sprintf("%q at %q", s, e.Text())) }
	config.OnTitle = func(title string) { log = append(log, "title "+title) }
	e = New(config)
	return e, &log
}

func TestCallbacks(t *testing.T) {
	for input, want := range map[string][]string{
		"^[c^[0c^[>c^[=c^[1c":       {"^[?62;22c", "^[?62;22c", "^[>1;10;0c"},
		"^[>q^[>0q^[0 q":            {"^P>|agentapi^\\", "^P>|agentapi^\\"},
		"^[5n^[2;3H^[6n^[?6n":       {"^[0n", "^[2;3R", "^[?2;3R"},
		"abcdef^[6n^[2r^[?6h^[6n":   {"^[1;6R", "^[1;1R"},
		"^[14t^[16t^[18t^[22;0t":    {"^[4;64;48t", "^[6;16;8t", "^[8;4;6t"},
		"^[?2026$p^[?7$p^[?2027$p":  {"^[?2026;2$y", "^[?7;1$y", "^[?2027;3$y"},
		"^[4$p^[?1016$p":            {"^[4;2$y", "^[?1016;0$y"},
		"^]10;?\a^]11;?^\\^]11;x\a": {"^]10;rgb:ffff/ffff/ffff\a", "^]11;rgb:0000/0000/0000^\\"},
		"^[?u^]7501;?^\\^[c":        {"^]7501;?^\\", "^[?62;22c"},

		// Neither the title nor the clipboard can be asked for.
		"^]2;x\a^[21t^]52;c;?\a^P$qm^\\":              {"title x"},
		"^]0;✳ a;b\a^]2;✳ a;b\a^]1;c\a^]0;\xff\r^\\":  {"title ✳ a;b", "title \ufffd"},
		"^]0;" + strings.Repeat("x", 9000) + "\a^[5n": {"^[0n"},

		"^]7501;state=working^\\a^]7501;app=x\a^]7501;state=done:id=a/b:msg=!:new=1\ab": {
			`{"working" "" ""} at ""`, `{"done" "a/b" ""} at "a"`},
		"^]7501;state=blocked:app=claude-code:kind=permission:msg=5LiWG3g=^\\": {
			`{"blocked" "" "世 x"} at ""`},
	} {
		e, log := listen(Config{Cols: 6, Rows: 4})
		if feed(e, input); !slices.Equal(*log, want) {
			t.Errorf("%.80q gave %q, want %q", input, *log, want)
		}
		expect(t, "the screen with no callbacks", picture(small(input)), picture(e))
	}
	expect(t, "Title", small("^]0;a\a").Title(), "a")
}

// heapOf is how many bytes the Emulator that build returns keeps in use.
func heapOf(build func() *Emulator) int {
	live := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the first leaves what pools held
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	before := live()
	e := build()
	defer runtime.KeepAlive(e)
	return live() - before
}

func tall() *Emulator { return New(Config{Cols: 80, Rows: 1000}) }

func TestMemoryIsBounded(t *testing.T) {
	const kib, mib = 1 << 10, 1 << 20
	full := strings.Repeat("x", 80) + "\r\n"
	for _, tc := range []struct {
		name, start, repeated string
		times, limit          int
	}{
		{"a blank screen", "", "", 0, 64 * kib},
		{"a full screen", "", full, 1000, 2 * mib},
		{"a full scrollback", "", full, 5 * DefaultScrollback, 4 * mib},
		{"an endless OSC", "^]1337;", full, 50_000, 128 * kib},
		{"an endless APC", "^_G", full, 50_000, 128 * kib},
		{"an endless CSI", "^[", "1;", 500_000, 128 * kib},
		{"a spinning emoji", "", "\r" + family, 20_000, 128 * kib},
	} {
		size := heapOf(func() *Emulator {
			e := feed(tall(), tc.start+strings.Repeat(tc.repeated, tc.times))
			e.Text()
			return e
		})
		if size > tc.limit {
			t.Errorf("%s takes %d bytes, over %d", tc.name, size, tc.limit)
		}
	}
}

func TestAskingAgainAllocatesNothing(t *testing.T) {
	e := feed(tall(), strings.Repeat("^[1mbold^[m plain\r\n", 2000))
	expect(t, "allocations", testing.AllocsPerRun(10, func() {
		e.TakeChanges()
		for line := range e.Lines(e.First(), e.Last()) {
			line.StyleAt(5)
		}
	}), 0)
}
