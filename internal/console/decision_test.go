package console

import (
	"slices"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/client"
)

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
		d, ok := Decide(client.Request{Options: []client.Option{{ID: "b", Kind: "deny"}}}, line)
		if ok && !d.denied && (d.OptionID != "b" || strings.EqualFold(line, "yes")) {
			t.Errorf("%q gives %+v", line, d)
		}
	})
}
