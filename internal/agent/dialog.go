package agent

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Typist is a Terminal that can answer a dialog with more than an option. Unlike Type, its
// methods press nothing unless that dialog still shows: they then return ErrNotPending. Like
// Respond, they leave it to the caller to close the request.
type Typist interface {
	// Press sends keys to the dialog. If screen is set, the dialog must look just so.
	Press(ctx context.Context, requestID, screen, keys string) error
	// Fill types text into an option that is a text field, and submits it.
	Fill(ctx context.Context, requestID, optionID, text string) error
}

// ErrUnconfirmed says that an answer was begun, and may or may not have been taken.
var ErrUnconfirmed = errors.New("the agent did not show that it took the answer")

var (
	fieldLabel = regexp.MustCompile(`(?i)^(?:type (?:something|here|your)|tell \w+ what to change)`)
	checkBox   = regexp.MustCompile(`^\[.\] `)
	optionRow  = regexp.MustCompile(`^[\s│┃]*(?:([❯›●▶→>])|[↑↓])?\s*(?:(\d{1,6})\. +)?(.*?)[\s│┃]*$`)
)

// A Layout is how a terminal shows a dialog's options.
type Layout struct {
	// First is the number beside the first option, which in a list that scrolls need not be 1. It
	// is 0 if the options have no numbers.
	First int
	// Selected is the ID of the option that Enter takes, and Field of one that takes text, if any.
	Selected, Field string
	CheckBoxes      bool
}

// Layout reads a dialog's screen. It goes from the bottom up, since the text above the options may
// quote anything.
func (r Request) Layout() (layout Layout) {
	rows := strings.Split(r.Screen, "\n")
	for i, option := range slices.Backward(r.Options) {
		if layout.Field == "" && fieldLabel.MatchString(option.Label) {
			layout.Field = option.ID
		}
		layout.CheckBoxes = layout.CheckBoxes || checkBox.MatchString(option.Label)
		for len(rows) > 0 {
			parts := optionRow.FindStringSubmatch(rows[len(rows)-1])
			if rows = rows[:len(rows)-1]; parts == nil || parts[3] != option.Label {
				continue
			}
			if parts[1] != "" && layout.Selected == "" {
				layout.Selected = option.ID
			}
			if i == 0 {
				layout.First, _ = strconv.Atoi(parts[2]) // 0 if it has no number
			}
			break
		}
	}
	return layout
}
