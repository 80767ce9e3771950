package agent

import (
	"encoding/json"
	"strings"
	"time"
)

// What drivers share in reading their agents' messages.

// Decode reads what it can. Agents add and change fields from version to version, and one of an
// unexpected type must not cost the rest of a message.
func Decode[T any](data []byte) T {
	var value T
	_ = json.Unmarshal(data, &value)
	return value
}

// Excerpt returns at most limit characters of text, and marks a cut.
func Excerpt(text string, limit int) string {
	text = strings.TrimSpace(text)
	for i := range text {
		if limit--; limit < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// UnixTime reads a time in seconds, where 0 is none.
func UnixTime(seconds float64) time.Time {
	if seconds <= 0 {
		return time.Time{}
	}
	return time.Unix(int64(seconds), 0)
}
