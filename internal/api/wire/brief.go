package wire

import "strings"

// Brief cuts the middle out of a text of over limit bytes. An error may quote a value of any
// length, with the cause before it or after it.
func Brief(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit/2]+"…"+text[len(text)-limit/2:], "")
}

// MaxError is the length to which the text of an error is cut.
const MaxError = 8 << 10
