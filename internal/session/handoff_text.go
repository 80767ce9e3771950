package session

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/agentapi/agentapi/internal/agent"
)

// An offer's text is all that its reader sees, so nothing is cut from it. What the agent wrote is
// indented and has nothing invisible, so that it cannot pass for our list of options.

const indent = "    "

// requestText shows a request, and says how to answer it.
func requestText(r agent.Request) string {
	parts := []string{oneLine(r.Title)}
	if r.Detail != "" {
		parts = append(parts, indented(r.Detail))
	}
	if len(r.Questions) > 0 {
		return strings.Join(append(parts, questionsText(r)...), partSeparator)
	}
	if input := inputText(r); input != "" {
		parts = append(parts, strings.TrimSpace("Input of "+oneLine(r.ToolName))+":\n"+input)
	}
	hint := "Reply with a number."
	if option, ok := refusalWithFeedback(r); ok {
		hint += fmt.Sprintf(" Any other text chooses %q, and goes to the agent as feedback.", option.Label)
	}
	return strings.Join(append(parts, optionsText(r.Options), hint), partSeparator)
}

// inputText has each field of a tool's input, with strings as they are and not as JSON.
func inputText(r agent.Request) string {
	input := bytes.TrimSpace(r.Input)
	if len(input) == 0 || string(input) == "null" {
		return ""
	}
	fields := json.NewDecoder(bytes.NewReader(input))
	if open, _ := fields.Token(); open != json.Delim('{') {
		return indented(string(input))
	}
	var lines []string
	for fields.More() {
		name, err := fields.Token()
		var value json.RawMessage
		if err != nil || fields.Decode(&value) != nil {
			return indented(string(input))
		}
		text := string(value)
		_ = json.Unmarshal(value, &text) // anything but a string stays JSON
		if text == r.Detail && r.Kind == agent.RequestPlan {
			continue
		}
		lines = append(lines, indent+oneLine(fmt.Sprint(name))+": "+strings.ReplaceAll(visible(text), "\n", "\n"+indent+indent))
	}
	return strings.Join(lines, "\n")
}

func optionsText(options []agent.Option) string {
	lines := make([]string, len(options))
	for i, o := range options {
		lines[i] = choiceText(i+1, o.Label, o.Description)
	}
	return strings.Join(lines, "\n")
}

func choiceText(number int, label, description string) string {
	if description != "" {
		label += " (" + description + ")"
	}
	return fmt.Sprintf("%d. %s", number, oneLine(label))
}

func questionsText(r agent.Request) (parts []string) {
	for i, q := range r.Questions {
		heading := "Question"
		if len(r.Questions) > 1 {
			heading = fmt.Sprint("Question ", i+1)
		}
		if q.Header != "" {
			heading += " (" + oneLine(q.Header) + ")"
		}
		lines := []string{heading + ": " + strings.TrimPrefix(indented(q.Question), indent)}
		for n, o := range q.Options {
			lines = append(lines, choiceText(n+1, o.Label, o.Description))
		}
		parts = append(parts, strings.Join(append(lines, questionHint(q)), "\n"))
	}
	if len(r.Questions) > 1 {
		parts = append(parts, "Reply with one line for each question, in order.")
	}
	for _, o := range r.Options {
		parts = append(parts, fmt.Sprintf("Or reply %s for %q.", oneLine(optionMark+o.ID), o.Label))
	}
	return parts
}

func questionHint(q agent.Question) string {
	hint := "Answer with a number"
	if len(q.Options) == 0 {
		hint = "Answer with text"
	} else if q.MultiSelect {
		hint = "Answer with numbers, such as 1, 2"
	}
	if len(q.Options) > 0 && q.FreeText {
		hint += ", or with your own text"
	}
	if q.Optional {
		hint += ", or with " + skipMark + " to skip it"
	}
	if q.Secret {
		hint += ". The answer is a secret"
	}
	return hint + "."
}

// A tall terminal puts hundreds of blank rows inside some dialogs.
var blankRows = regexp.MustCompile(`\n(?:[ \t]*\n){2,}`)

// dialogText is the dialog as the terminal shows it, with numbers for options that have none.
func dialogText(r agent.Request) string {
	layout := r.Layout()
	parts := []string{blankRows.ReplaceAllString(visible(r.Screen), partSeparator)}
	if layout.First == 0 && len(r.Options) > 0 {
		parts = append(parts, optionsText(r.Options))
	}
	return strings.Join(append(parts, "Reply with "+dialogTakes(r, layout)+"."), partSeparator)
}

func dialogTakes(r agent.Request, layout agent.Layout) string {
	var ways []string
	if len(r.Options) > 0 {
		ways = append(ways, "a number")
	}
	if layout.Field != "" || asksForLine(r) {
		ways = append(ways, "your own text")
	}
	if layout.CheckBoxes {
		ways = append(ways, "next")
	}
	enter := "enter"
	if option, ok := r.Option(layout.Selected); ok {
		enter += fmt.Sprintf(" (for %q)", option.Label)
	}
	return strings.Join(append(ways, enter), ", ") + " or esc"
}

func indented(text string) string {
	return indent + strings.ReplaceAll(visible(strings.TrimRight(text, "\n")), "\n", "\n"+indent)
}

func oneLine(text string) string { return strings.ReplaceAll(visible(text), "\n", " ⏎ ") }

// visible spells out the characters that could hide or reorder text.
func visible(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) {
			fmt.Fprintf(&out, "<%U>", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
