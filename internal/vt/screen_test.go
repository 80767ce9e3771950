package vt

import (
	"fmt"
	"strings"
	"testing"
)

// feed writes text to e, with ^ standing for ESC.
func feed(e *Emulator, text string) *Emulator {
	_, _ = e.Write(unescape(text))
	return e
}

// small returns an Emulator of 6x4 that has been fed text.
func small(text string) *Emulator { return feed(New(Config{Cols: 6, Rows: 4}), text) }

// picture shows every row up to the last, each ended by | or, if it is wrapped, by ». A ‖ follows
// the scrollback, and the cursor's row on the screen and its column come last.
func picture(e *Emulator) string {
	var b strings.Builder
	for n := e.First(); n <= max(e.Last(), e.Top()-1); n++ {
		b.WriteString(e.Row(n).Text + map[bool]string{false: "|", true: "»"}[e.Row(n).Wrapped])
		if n == e.Top()-1 {
			b.WriteString("‖")
		}
	}
	row, col := e.Cursor()
	return fmt.Sprintf("%s %d,%d", b.String(), row-e.Top(), col)
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

const (
	four   = "a\r\nb\r\nc\r\nd"
	family = "👨\u200d👩\u200d👧"
	heart  = "❤\ufe0f"
)

var screenCases = []struct{ name, input, want string }{
	{"lines", "ab  \r\ncd\nef", "ab|cd|  ef| 2,4"},
	{"newline mode", "^[20ha\nb", "a|b| 1,1"},
	{"scrolling", four + "\r\ne\r\n", "a|b|‖c|d|e| 3,0"},
	{"backspace", "\bab\bc", "ac| 0,2"},

	{"wrap", "abcd  ef", "abcd  »ef| 1,2"},
	{"a full row is not wrapped", "abcdef\r\ng", "abcdef|g| 1,1"},
	{"a wrap waits", "abcdef^[1m^[?25lg", "abcdef»g| 1,1"},
	{"a wrap is saved", "abcdef^7^[H^8g", "abcdef»g| 1,1"},
	{"a move cancels a wrap", "abcdef^[Dx", "abcdxf| 0,5"},
	{"a line feed cancels a wrap", "abcdef\nx", "abcdef|     x| 1,5"},
	{"erasing after a full row", "abcdef^[K", "abcdef| 0,5"},
	{"no autowrap", "^[?7labcdefgh世", "abcdeh| 0,5"},
	{"a wrap into the scrollback", "abcdefg\n\n\n", "abcdef»‖g| 3,1"},
	{"erasing ends a wrap", "abcdefg^[1;3H^[K", "ab|g| 0,2"},
	{"overwriting ends a wrap", "abcdefg^[HABCDEF\r\n", "ABCDEF|g| 1,0"},
	{"erasing below ends a wrap", "abcdefg\r^[J", "abcdef| 1,0"},
	{"inserting a line ends a wrap", "abcdefg^[L", "abcdef||g| 1,0"},
	{"clearing ends a wrap", "abcde g\n\n\n^[2J^[Hx", "abcde|‖x| 0,1"},

	{"wide", "a世界", "a世界| 0,5"},
	{"wide at the edge", "abcde世", "abcde»世| 1,2"},
	{"left half overwritten", "世界\rx", "x 界| 0,1"},
	{"right half overwritten", "世界^[2Gx", " x界| 0,2"},
	{"wide over two halves", "世界a^[2G好", " 好 a| 0,3"},
	{"wide half erased", "世界a^[2G^[X", "  界a| 0,1"},
	{"wide half deleted", "世界a\r^[P", " 界a| 0,0"},
	{"wide half pushed out", "abcd世\r^[@", " abcd| 0,0"},
	{"combining", "e\u0301\u0323x", "e\u0301\u0323x| 0,2"},
	{"combining at the edge", "abcdef\u0301g", "abcdef\u0301»g| 1,1"},
	{"combining after a style", "世^[1m\u0301", "世\u0301| 0,2"},
	{"combining with nothing", "\u0301a", "a| 0,1"},
	{"no width", "a\u200bb", "a\u200bb| 0,2"},
	{"Hangul jamo", "\u1112\u1161\u11abx", "\u1112\u1161\u11abx| 0,3"},
	{"joined emoji", family + "x", family + "x| 0,3"},
	{"skin tones", "👍🏽☝🏽x", "👍🏽☝🏽x| 0,5"},
	{"flags", "🇯🇵🇫🇷x", "🇯🇵🇫🇷x| 0,5"},
	{"emoji selector", heart + "1\ufe0f\u20e3x", heart + "1\ufe0f\u20e3x| 0,5"},
	{"emoji selector at the edge", "abcde" + heart, "abcde»" + heart + "| 1,2"},
	{"emoji selector inserted", "ab\r^[4h" + heart, heart + "ab| 0,2"},
	{"clusters move", family + "e\u0301\r^[@", " " + family + "e\u0301| 0,0"},
	{"clusters are rewritten", heart + strings.Repeat("e\u0301\b", 50), heart + "e\u0301| 0,2"},
	{"endless marks", "a" + strings.Repeat("\u0301", 99) + "b", "a" + strings.Repeat("\u0301", 31) + "b| 0,2"},
	{"invalid UTF-8", "\xff\xe4\xb8a\xc3^[Cb", "\ufffd\ufffd\ufffda\ufffdb| 0,5"},
	{"C1 controls", "a\u009b2Jb", "a2Jb| 0,4"},

	{"position", "^[2;3Ha^[;2fb^[99;99Hc", " b|  a||     c| 3,5"},
	{"relative moves", "^[2B^[3Ca^[A^[2Db^[Ec^[2Fd", "d|  b|c  a| 0,1"},
	{"row and column", "^[3d^[2Ga^[4`^[a^[eb", "|| a|    b| 3,5"},
	{"huge numbers", "^[99999999999999999999Ca", "     a| 0,5"},
	{"index and reverse", "a^Db^Ec^[H^Md", "d|a| b|c| 0,1"},
	{"save and restore", "a^7^[3;3H^8b^[s^[H^[uc^[?1048h\n^[?1048ld", "abcd| 0,4"},
	{"restore with no save", "\n\nab^8c", "c||ab| 0,1"},
	{"keyboard protocols", "^7ab^[>7u^[<u^[=1;1u^[?u^[?1s^[?1rc", "abc| 0,3"},

	{"erase right", "abcde^[3G^[K", "ab| 0,2"},
	{"erase left", "abcde^[3G^[1K", "   de| 0,2"},
	{"erase line", "abcde^[?2K", " 0,5"},
	{"erase characters", "abcde^[2G^[2X", "a  de| 0,1"},
	{"erase below", "ab\r\ncd\r\nef^[2;2H^[J", "ab|c| 1,1"},
	{"erase above", "ab\r\ncd\r\nef^[2;1H^[1J", "| d|ef| 1,0"},
	{"erase screen", four + "\n^[2J", "a|‖ 3,1"},
	{"erase scrollback", four + "\n^[3J", "b|c|d| 3,1"},
	{"insert characters", "abcde^[2G^[2@", "a  bcd| 0,1"},
	{"delete characters", "abcde^[2G^[2P", "ade| 0,1"},
	{"insert mode", "abcde\r^[4hxy^[4lz", "xyzbcd| 0,3"},
	{"insert lines", four + "^[2;2H^[L", "a||b|c| 1,0"},
	{"delete lines", four + "^[H^[2M", "c|d| 0,0"},
	{"repeat", "^[ba^[2b世^[2b", "aaa世»世世| 1,4"},
	{"tabs", "\ta\r\n^[3G^H^[5G^H\r\tb^[Ic^[2Zd", "     a|  d c| 1,3"},
	{"clearing tabs", "^[3G^H^[4G^H^[g\r\t\ta^[3g\r\n\tb", "     a|     b| 1,5"},
	{"line drawing", "^(0lqk^(Bq^)0\x0ex\x0fx", "┌─┐q│x| 0,5"},

	{"scroll up", four + "^[2S", "a|b|‖c|d| 3,1"},
	{"scroll down", four + "^[T^[1;2;3;4;5T", "|a|b|c| 3,1"},
	{"region", four + "^[2;3r^[3Hx\ny", "a|x| y|d| 2,2"},
	{"region at the top", four + "^[1;3r^[3H\nx", "a|‖b|c|x|d| 2,1"},
	{"region backwards", four + "^[2;4r^[2H^Mx", "a|x|b|c| 1,1"},
	{"below a region", four + "^[1;2r^[4H\nx^[L", "a|b|c|x| 3,1"},
	{"margins stop moves", "^[2;3r^[9Ba^[9Ab", "| b|a| 1,2"},
	{"a bad region", "ab^[3;2r^[2;2rc", "abc| 0,3"},
	{"origin", "^[2;3r^[?6ha^[9;2Hb^[?6lc", "c|a| b| 0,1"},

	{"alternate screen", "ab^[?1049h" + four + "\r\ne", "b|c|d|e| 3,1"},
	{"back from it", "ab^[?1049h^[Hx^7^[?1049h^[?1049lc", "abc| 0,3"},
	{"back without the cursor", "ab^[?47h\nx^[?47lc", "ab|   c| 1,4"},
	{"it starts blank", "^[?1047hx^[?1047l^[?1047h", " 0,1"},
	{"it continues no line", "abcdefg\n\n\n^[?1049h^[2J^[Hx", "abcdef|‖x| 0,1"},
	{"it cuts no line", "abcdefg\n\n\n^[?1049h^[2J^[?1049l", "abcdef»‖g| 3,1"},
	{"soft reset", "ab^[2;3r^[4h^(0^[!pq", "qb| 0,1"},
	{"reset", four + "\n^[?1049h^[?7l^cabcdefg", "a|‖abcdef»g| 1,1"},

	{"strings", "a^]1337;x\ab^]66;w=1; ^\\c^P+q\a4d^\\d^_Gi=1;✳^\\e^Xs^\\", "abcde| 0,5"},
	{"a title with 0x9c in it", "^]0;✳ title\aa", "a| 0,1"},
	{"cancelled", "^[3\x18a^]0;x\x1ab^]0;x^[Cc^[1é", "ab cé| 0,5"},
	{"a control inside a sequence", "ab^[\r3Cc", "ab c| 0,4"},
	{"unknown sequences", "a^[2 q^[1?2J^[2$$J^#8^%G^=^[" + strings.Repeat("2;", 40) + "Jb", "ab| 0,2"},
}

func TestScreen(t *testing.T) {
	for _, tc := range screenCases {
		expect(t, tc.name, picture(small(tc.input)), tc.want)
		bytewise := small("")
		for i := range len(tc.input) {
			feed(bytewise, tc.input[i:i+1])
		}
		expect(t, tc.name+", byte by byte", picture(bytewise), tc.want)
	}
}
