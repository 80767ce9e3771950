package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/client"
)

func FuzzEscapeMentions(f *testing.F) {
	f.Add("@a x@\"b\" @@ c@d\n@")
	mention := regexp.MustCompile(`(^|\s)@[^\s@]|[^\\]@"`)
	f.Fuzz(func(t *testing.T, data string) {
		got := escapeMentions(data)
		if mention.MatchString(got) || strings.ReplaceAll(got, `\`, "") != strings.ReplaceAll(data, `\`, "") {
			t.Errorf("%q gives %q", data, got)
		}
	})
}

func FuzzTypedAnswer(f *testing.F) {
	for _, seed := range []string{"1", "2, 1", "b", "Yes", "-1", ","} {
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, line string, many bool) {
		values, ok := answerTo(client.Question{Options: []client.QuestionOption{{Label: "a"}, {Label: "b"}}, MultiSelect: many}, line)
		stray := slices.ContainsFunc(values, func(v string) bool { return v != "a" && v != "b" })
		if ok && (stray || len(values) == 0 || len(values) > 1 && !many) {
			t.Errorf("%q gives %q", line, values)
		}
		d, ok := decide(client.Request{Options: []client.Option{{ID: "b", Kind: "deny"}}}, line)
		if ok && !d.denied && (d.OptionID != "b" || strings.EqualFold(line, "yes")) {
			t.Errorf("%q gives %+v", line, d)
		}
	})
}

func FuzzLabels(f *testing.F) {
	f.Add("a=b c= d==\r\n")
	f.Add("a=1 a=2")
	f.Fuzz(func(t *testing.T, text string) {
		labels, err := parseLabels([]string{text})
		for _, word := range strings.Fields(text) {
			if name, _, _ := strings.Cut(word, "="); err == nil && (name == "" || name+"="+labels[name] != word) {
				t.Errorf("%q gives %q", text, labels)
			}
		}
	})
}
