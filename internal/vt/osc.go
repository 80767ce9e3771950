package vt

import (
	"encoding/base64"
	"strings"
	"unicode"
)

// Status is a report of the Program Status Protocol, OSC 7501. Only State is always set.
type Status struct {
	// State is "idle", "working", "blocked", "done" or "error", or "clear" to take a report back.
	State string
	// ID is empty in a report about the program as a whole.
	ID      string
	Message string
}

// runCommand runs the OSC string that was just read. A reply ends as its query did.
func (e *Emulator) runCommand(terminator string) {
	if e.parser.ignored {
		return
	}
	code, body, _ := strings.Cut(string(e.parser.command), ";")
	switch {
	case code == "0" || code == "2":
		e.setTitle(printable(body))
	case code == "10" && body == "?":
		e.reply("\x1b]10;rgb:ffff/ffff/ffff%s", terminator)
	case code == "11" && body == "?":
		e.reply("\x1b]11;rgb:0000/0000/0000%s", terminator)
	case code == "7501" && body == "?":
		e.reply("\x1b]7501;?%s", terminator)
	case code == "7501":
		e.reportStatus(body)
	}
}

// printable returns valid UTF-8 with no control characters.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func (e *Emulator) setTitle(title string) {
	if title == e.title {
		return
	}
	if e.title = title; e.config.OnTitle != nil {
		e.config.OnTitle(title)
	}
}

func (e *Emulator) reportStatus(body string) {
	var status Status
	for pair := range strings.SplitSeq(printable(body), ":") {
		switch key, value, _ := strings.Cut(pair, "="); key {
		case "state":
			status.State = value
		case "id":
			status.ID = value
		case "msg":
			if text, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(value, "=")); err == nil {
				status.Message = printable(string(text))
			}
		}
	}
	if status.State != "" && e.config.OnStatus != nil {
		e.config.OnStatus(status)
	}
}
