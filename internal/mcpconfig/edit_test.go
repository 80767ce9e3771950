package mcpconfig

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2/unstable"
)

const testKey = "s"

func edited(format Format, text, servers string) (string, error) {
	var want Servers
	if err := json.Unmarshal([]byte(servers), &want); err != nil {
		panic(err)
	}
	d, err := parse(format, testKey, []byte(text))
	if err != nil {
		return "", err
	}
	data, err := d.with(want)
	return string(data), err
}

var edits = []struct {
	name                   string
	format                 Format
	before, servers, after string
}{
	{"empty", JSON{}, "", `{"a":{"z":"<&>","b":1}}`, "{\n  \"s\": {\n    \"a\": {\n      \"z\": \"<&>\",\n      \"b\": 1\n    }\n  }\n}\n"},
	{"no key yet", JSON{}, "{\n\t\"x\" : 1.0e0\n}", `{"a":{}}`, "{\n\t\"x\" : 1.0e0,\n\t\"s\": {\n\t\t\"a\": {}\n\t}\n}"},
	{"one line", JSON{}, `{"s":{"a":1,"b":{"y": 5.0, "x":"\u0041"},"c":3}}`, `{"b":{"x":"A","y":5},"d":[4, 5]}`, `{"s":{"b":{"y": 5.0, "x":"\u0041"},"d":[4,5]}}`},
	{"middle", JSON{}, "{\"s\": {\n \"a\": 1,\n \"b\": 2,\n \"c\": 3\n}}\n", `{"a":1,"c":4}`, "{\"s\": {\n \"a\": 1,\n \"c\": 4\n}}\n"},
	{"equal keys", JSON{}, `{"s":{"x":1},"s":{"a":1,"b":1,"a":2,"b":2}}`, `{"a":3}`, `{"s":{"x":1},"s":{"a":1,"a":3}}`},
	{"all gone", JSON{}, "{\n  \"s\": {\"a\": 1},\n  \"n\": 12345678901234567890\n}\n", `{}`, "{\n  \"s\": {},\n  \"n\": 12345678901234567890\n}\n"},

	{"empty", TOML{}, "", `{"a b":{"args":["\u007f\n"],"command":"x"}}`, "[s.\"a b\"]\ncommand = \"x\"\nargs = [\"\\u007f\\n\"]\n"},
	{"no last line end", TOML{}, "x = 1", `{"a":{}}`, "x = 1\n\n[s.a]"},
	{
		"a change keeps comments", TOML{},
		"# top\n[ s . 'a' ] # head\nk = 'old' # why\n# note\ngone = [\n  1,\n]\nt = 5.0\n\n# next\n[other]\nv = '''\n[s.fake]\n'''\n[s.a.env]\nA = '1'\n",
		`{"a":{"k":"new","t":5,"n":true,"env":{"A":"1","B":"2"}},"b":{"k":1}}`,
		"# top\n[ s . 'a' ] # head\nk = \"new\" # why\n# note\nt = 5.0\nn = true\n\n# next\n[other]\nv = '''\n[s.fake]\n'''\n[s.a.env]\nA = '1'\nB = \"2\"\n\n[s.b]\nk = 1\n",
	},
	{
		"removal", TOML{}, "[s.a]\nk = 1\n\n# about x\n[x]\n\n[[s.a.list]]\nk = 1\n\n[s.ab]\nd = 1979-05-27\nf = nan\n",
		`{"ab":{"d":"1979-05-27","f":"NaN"}}`, "\n# about x\n[x]\n\n[s.ab]\nd = 1979-05-27\nf = nan\n",
	},
	{
		"dotted", TOML{}, "s.a.k = 1\nx = 2\ns.\"b\".k = 1\n[y]\n", `{"a":{"k":1,"n":2},"c":{}}`,
		"s.a.k = 1\ns.a.n = 2\nx = 2\n[y]\n\n[s.c]\n",
	},
	{
		"inline servers", TOML{}, "[s]\na = {k='1',j=2} # mine\nb = { k = 1 }\n", `{"a":{"k":"1","j":3},"c":{"k":1}}`,
		"[s]\na = {k='1',j=3} # mine\n\n[s.c]\nk = 1\n",
	},
	{
		"all inline", TOML{}, "s = { a.k = 1, b = {k='1'}, a.j = 2, c = {} } # end\n", `{"a":{"k":2},"b":{"k":"1"}}`,
		"s = { b = {k='1'}, a = { k = 2 } } # end\n",
	},
	{"only a sub-table", TOML{}, "[s.a.env]\nA = '1'\n", `{"a":{"k":1,"env":{"A":"1"}}}`, "[s.a.env]\nA = '1'\n\n[s.a]\nk = 1\n"},
}

func TestEdits(t *testing.T) {
	windows := func(text string) string { return byteOrderMark + strings.ReplaceAll(text, "\n", "\r\n") }
	for _, e := range edits {
		if got, err := edited(e.format, e.before, e.servers); got != e.after || err != nil {
			t.Errorf("%T, %s: got %q, %v\nwant %q", e.format, e.name, got, err, e.after)
		}
		if !strings.Contains(e.before, "\n") {
			continue
		}
		if got, err := edited(e.format, windows(e.before), e.servers); got != windows(e.after) || err != nil {
			t.Errorf("%T, %s, from Windows: got %q, %v", e.format, e.name, got, err)
		}
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	for _, test := range []struct {
		format              Format
		text, servers, want string
	}{
		{JSON{}, "{\n // é\n}", `{}`, "line 2, column 2"},
		{JSON{}, "{}\n{}", `{}`, "line 2, column 1"},
		{JSON{}, "\n[]", `{}`, "line 2, column 1: it must be a JSON object"},
		{JSON{}, "{\"é\xe9\": 1}", `{}`, "line 1, column 4: the text is not UTF-8"},
		{JSON{}, `{"s": null}`, `{}`, `"s" must hold`},
		{TOML{}, "a = 1\nb = \n", `{}`, "line 2"},
		{TOML{}, "[s.a]\n[s.a]\n", `{}`, "line 2"},
		{TOML{}, "[[s]]\n", `{}`, `"s" must hold`},
		{TOML{}, "", `{"a":{"args":[null]}}`, "s.a.args has a null"},
		{TOML{}, "", `{"a":{"n":9223372036854775808}}`, "s.a.n has a number"},
	} {
		if _, err := edited(test.format, test.text, test.servers); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q with %s: got %v, want %q", test.text, test.servers, err, test.want)
		}
	}
}

// untouched lists the comments and pairs of a TOML text that an edit must leave as they are.
func untouched(text []byte, unchanged func(server string) bool) (lines []string) {
	var header []string
	parser := unstable.Parser{KeepComments: true}
	for parser.Reset(text); parser.NextExpression(); {
		node := parser.Expression()
		if node.Kind != unstable.Comment {
			path, _ := keyOf(node)
			if node.Kind != unstable.KeyValue {
				header = path
				continue
			}
			if path = slices.Concat(header, path); path[0] == testKey && (len(path) == 1 || !unchanged(path[1])) {
				continue
			}
		}
		at := spanOf(node.Raw)
		lines = append(lines, strings.TrimRight(string(text[lineStart(text, at.start):lineEnd(text, at.end)]), "\r\n"))
	}
	return lines
}

// fuzzEditor wants every file that parses to take every set of servers, which with reads back. The
// bits of keep say which of the file's own servers stay as they are.
func fuzzEditor(f *testing.F, format Format) {
	for _, e := range edits {
		if e.format == format {
			f.Add(e.before, e.servers, uint8(0))
			f.Add(e.after, `{"a":{"k":{"j":[{}]},"env":{}}}`, uint8(2))
		}
	}
	f.Add("s = {\n a = 1, # one\n b = {k = 1} # two\n , c = 3,\n}\n", `{"b":{"j":1}}`, uint8(1))
	f.Fuzz(func(t *testing.T, text, servers string, keep uint8) {
		d, err := parse(format, testKey, []byte(text))
		given, badServers := parse(JSON{}, "", []byte(servers))
		if err != nil || badServers != nil {
			return
		}
		want := given.entries
		own, _ := d.root[testKey].(object)
		for i, name := range tomlKeys(own) {
			if keep>>(i%8)&1 == 1 {
				want[name] = d.entries[name]
			}
		}
		data, err := d.with(want)
		switch {
		case errors.Is(err, ErrInvalid) && format == TOML{}:
		case err != nil:
			wrote, _ := format.rewrite(d, want)
			t.Fatalf("%v: %q", err, wrote)
		case len(want) > 0 && d.holds(want) && string(data) != text:
			t.Fatalf("no change gave %q", data)
		case format == TOML{}:
			after, _ := parse(format, testKey, data)
			unchanged := func(name string) bool { return sameJSON(d.entries[name], want[name]) }
			if !slices.Equal(untouched(d.text, unchanged), untouched(after.text, unchanged)) {
				t.Fatalf("more was changed than needed: %q", data)
			}
		default:
			after, _ := parse(format, testKey, data)
			for name, entry := range d.entries {
				if sameJSON(entry, want[name]) && string(after.entries[name]) != string(entry) {
					t.Fatalf("%q was written anew: %q", name, data)
				}
			}
		}
	})
}

func FuzzJSON(f *testing.F) { fuzzEditor(f, JSON{}) }
func FuzzTOML(f *testing.F) { fuzzEditor(f, TOML{}) }
