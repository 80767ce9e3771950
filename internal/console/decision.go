package console

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentapi/agentapi/client"
)

// A Decision is what a user says to a request: an answer, or a denial with the answer's Text as its reason.
type Decision struct {
	client.Answer
	denied bool
}

// Send gives the decision to the server.
func (d Decision) Send(ctx context.Context, c *client.Client, sessionID, requestID string) error {
	if d.denied {
		return c.Deny(ctx, sessionID, requestID, d.Text)
	}
	return c.Respond(ctx, sessionID, requestID, d.Answer)
}

func firstAllow(r client.Request) int {
	return slices.IndexFunc(r.Options, func(o client.Option) bool { return o.Kind == "allow" })
}

// Decide reads a yes or a no, or an option's number or ID.
func Decide(r client.Request, word string) (Decision, bool) {
	i := slices.IndexFunc(r.Options, func(o client.Option) bool { return o.ID == word })
	switch number, _ := strconv.Atoi(word); {
	case slices.Contains([]string{"n", "no", "deny"}, strings.ToLower(word)):
		return Decision{denied: true}, true
	case slices.Contains([]string{"y", "yes", "allow"}, strings.ToLower(word)):
		i = firstAllow(r)
	case number >= 1 && number <= len(r.Options):
		i = number - 1
	}
	if i < 0 {
		return Decision{}, false
	}
	return Decision{Answer: client.Answer{OptionID: r.Options[i].ID}}, true
}

// Describe shows all that is being decided, with nothing cut short.
func Describe(r client.Request) string {
	var input bytes.Buffer
	if r.Kind == "approval" {
		_ = json.Indent(&input, r.Input, "", "  ") // it fails only if there is none
	}
	text := marked("?", r.Title) + marked("|", r.Detail) + marked("|", input.String()) + marked("|", r.Screen)
	if len(r.Questions) > 0 {
		return text
	}
	for i, o := range r.Options {
		mark := fmt.Sprintf("  %d)", i+1)
		if i == firstAllow(r) {
			mark += " [y]"
		}
		text += choiceLine(mark, o.Label, o.Description)
	}
	return text
}

// DescribeQuestion shows a question with its options.
func DescribeQuestion(q client.Question) string {
	text := marked("?", q.Question)
	for i, o := range q.Options {
		text += choiceLine(fmt.Sprintf("  %d)", i+1), o.Label, o.Description)
	}
	return text
}

func choiceLine(mark, label, description string) string {
	return marked(mark, strings.TrimSuffix(Printable(label+": "+description), ":"))
}

// answerTo reads a line of options' numbers, a label, or where that is allowed any text.
func answerTo(q client.Question, line string) (values []string, ok bool) {
	if line == "" {
		return nil, q.Optional
	}
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == ',' || r == ' ' }) {
		number, _ := strconv.Atoi(word)
		if number < 1 || number > len(q.Options) {
			labelled := slices.ContainsFunc(q.Options, func(o client.QuestionOption) bool { return o.Label == line })
			return []string{line}, labelled || q.FreeText || len(q.Options) == 0
		}
		values = append(values, q.Options[number-1].Label)
	}
	return values, len(values) == 1 || q.MultiSelect && len(values) > 1
}
