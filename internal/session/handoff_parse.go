package session

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agentapi/agentapi/internal/agent"
)

const (
	// optionMark comes before the ID of an option where numbers are the answers to questions.
	optionMark = "/"
	skipMark   = "-"
)

// A move is what a reply means.
type move struct {
	// answer is what the request records. In a dialog, its text is for the option's field.
	answer agent.Answer
	// keys go to a dialog in place of an answer. They are never stored, as they may be a password.
	keys, keyName string
	// blind is set if we cannot tell what the keys choose.
	blind bool
}

func (m move) deliver(ctx context.Context, conn agent.Conn, requestID, screen string) error {
	typist, ok := conn.(agent.Typist)
	switch {
	case m.keys == "" && (screen == "" || m.answer.Text == ""):
		return conn.Respond(ctx, requestID, m.answer)
	case !ok:
		return agent.ErrUnsupported
	case m.keys == "":
		return typist.Fill(ctx, requestID, m.answer.OptionID, m.answer.Text)
	case !m.blind:
		screen = "" // it means the same however the dialog is drawn
	}
	return typist.Press(ctx, requestID, screen, m.keys)
}

// parseReply never takes words for an approval, and its errors never quote the reply.
func parseReply(r agent.Request, text string) (m move, err error) {
	switch text = strings.TrimSpace(text); {
	case text == "":
		return m, errors.New("the reply is blank")
	case r.Screen != "":
		return parseDialogReply(r, text)
	case len(r.Questions) > 0:
		m.answer, err = parseAnswers(r, text)
	default:
		m.answer, err = parseDecision(r, text)
	}
	if err != nil {
		return move{}, err
	}
	return m, r.Check(m.answer)
}

var number = regexp.MustCompile(`^\d+[.)]?$`)

// pick reads the place in a list whose numbers start at first.
func pick(text string, first, count int) (int, error) {
	n, err := strconv.Atoi(strings.TrimRight(text, ".)"))
	if err != nil || n < first || n-first >= count {
		return 0, fmt.Errorf("the number must be from %d to %d", first, first+count-1)
	}
	return n - first, nil
}

func pickOption(r agent.Request, text string, first int) (agent.Answer, error) {
	i, err := pick(text, first, len(r.Options))
	if err != nil {
		return agent.Answer{}, err
	}
	return agent.Answer{OptionID: r.Options[i].ID}, nil
}

func parseDecision(r agent.Request, text string) (agent.Answer, error) {
	if number.MatchString(text) {
		return pickOption(r, text, 1)
	}
	if option, ok := refusalWithFeedback(r); ok {
		return agent.Answer{OptionID: option.ID, Text: text}, nil
	}
	return agent.Answer{}, errors.New("this request takes no text: reply with the number of an option")
}

func refusalWithFeedback(r agent.Request) (agent.Option, bool) {
	option, ok := r.FirstOption(agent.OptionDeny)
	if !ok || !r.Feedback {
		return agent.Option{}, false
	}
	return option, true
}

func hasSecret(r agent.Request) bool {
	return slices.ContainsFunc(r.Questions, func(q agent.Question) bool { return q.Secret })
}

func parseAnswers(r agent.Request, text string) (agent.Answer, error) {
	if id, marked := strings.CutPrefix(text, optionMark); marked {
		if option, ok := r.Option(id); ok {
			return agent.Answer{OptionID: option.ID}, nil
		}
	}
	lines := []string{text}
	if len(r.Questions) > 1 {
		lines = slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	}
	// Even an optional question needs its line: with one left out, a secret would slide into the
	// answer before it, which is stored.
	if len(lines) != len(r.Questions) {
		return agent.Answer{}, fmt.Errorf("reply with %d lines, one for each question, not with %d", len(r.Questions), len(lines))
	}
	answers := map[string][]string{}
	for i, q := range r.Questions {
		values, err := parseAnswer(q, strings.TrimSpace(lines[i]))
		if err != nil {
			return agent.Answer{}, fmt.Errorf("question %d: %w", i+1, err)
		}
		if values != nil {
			answers[q.ID] = values
		}
	}
	return agent.Answer{Answers: answers}, nil
}

var (
	numberList = regexp.MustCompile(`^\d+(?:[\s,]+\d+)*$`)
	// A comma must end the numbers that text follows, or "2 more tests" would choose the second.
	numbersThenText = regexp.MustCompile(`(?s)^(\d+(?:\s*,\s*\d+)*)\s*,\s*(.*)$`)
)

func parseAnswer(q agent.Question, text string) ([]string, error) {
	switch {
	case text == skipMark && q.Optional:
		return nil, nil
	case text == skipMark:
		return nil, errors.New("it cannot be skipped")
	case len(q.Options) == 0:
		return []string{text}, nil
	case len(text) > 2 && text[0] == '"' && text[len(text)-1] == '"':
		return parseWords(q, text[1:len(text)-1])
	case number.MatchString(text) || q.MultiSelect && numberList.MatchString(text):
		return pickLabels(q, text)
	case numberList.MatchString(text) && labelOf(q, text) == "":
		return nil, errors.New("it takes one number")
	}
	parts := numbersThenText.FindStringSubmatch(text)
	if parts == nil || !q.MultiSelect {
		return parseWords(q, text)
	}
	values, err := pickLabels(q, parts[1])
	if err != nil || parts[2] == "" {
		return values, err
	}
	more, err := parseWords(q, parts[2])
	if err != nil || slices.Contains(values, more[0]) {
		return values, err
	}
	return append(values, more...), nil
}

func pickLabels(q agent.Question, numbers string) (labels []string, err error) {
	for text := range strings.FieldsFuncSeq(numbers, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		label := labelOf(q, text) // labels may be numbers too, but a place in the list comes first
		if i, err := pick(text, 1, len(q.Options)); err == nil {
			label = q.Options[i].Label
		} else if label == "" && q.FreeText {
			return nil, fmt.Errorf("%w, or in double quotes if it is your own answer", err)
		} else if label == "" {
			return nil, err
		}
		if !slices.Contains(labels, label) {
			labels = append(labels, label)
		}
	}
	return labels, nil
}

func parseWords(q agent.Question, text string) ([]string, error) {
	if label := labelOf(q, text); label != "" {
		return []string{label}, nil
	}
	if !q.FreeText {
		return nil, errors.New("it takes only its options")
	}
	return []string{text}, nil
}

func labelOf(q agent.Question, text string) (label string) {
	for _, o := range q.Options {
		if o.Label == text || label == "" && strings.EqualFold(o.Label, text) {
			label = o.Label
		}
	}
	return label
}

func parseDialogReply(r agent.Request, text string) (move, error) {
	layout := r.Layout()
	switch word := strings.ToLower(text); {
	case word == "esc":
		return move{keys: "\x1b", keyName: word}, nil
	case word == "enter" && layout.Selected != "":
		// As an option, it is what the offer showed even if the selection moves meanwhile.
		return move{answer: agent.Answer{OptionID: layout.Selected}}, nil
	case word == "enter":
		return move{keys: "\r", keyName: word, blind: true}, nil
	case word == "next" && layout.CheckBoxes:
		return move{keys: "\t", keyName: word}, nil
	case len(r.Options) > 0 && number.MatchString(text):
		answer, err := pickOption(r, text, max(layout.First, 1))
		return move{answer: answer}, err
	case layout.Field != "":
		return move{answer: agent.Answer{OptionID: layout.Field, Text: text}}, nil
	case !asksForLine(r):
		return move{}, errors.New("this dialog takes " + dialogTakes(r, layout))
	case strings.ContainsFunc(text, unicode.IsControl):
		return move{}, errors.New("this prompt takes one line, with no control characters")
	}
	return move{keys: text + "\r", keyName: "text", blind: true}, nil
}

// asksForLine is true of a screen that ends as "Password:" does.
func asksForLine(r agent.Request) bool {
	screen := strings.TrimSpace(r.Screen)
	return len(r.Options) == 0 && (strings.HasSuffix(screen, ":") || strings.HasSuffix(screen, "?"))
}
