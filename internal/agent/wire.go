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

// CutOff is the failure of a turn whose last reply reached the model's limit of output tokens.
func CutOff() *Failure {
	return &Failure{Kind: FailureProvider, Message: "The model's reply was cut off at its output limit."}
}

// Warned holds the topics that have been warned of. A driver clears it when a turn ends.
type Warned map[string]bool

// Once emits a warning, unless it is empty or its topic has had one.
func (w Warned) Once(emit func(Event), topic, message string) {
	if message != "" && !w[topic] {
		w[topic] = true
		emit(Notice{Level: LevelWarning, Message: message})
	}
}

// A Step is an exchange with an agent. It calls done once, at once or later.
type Step = func(done func(error))

// InOrder takes one step after another, up to the first that fails.
func InOrder(done func(error), steps ...Step) {
	if len(steps) == 0 {
		done(nil)
		return
	}
	steps[0](func(err error) {
		if err != nil {
			done(err)
			return
		}
		InOrder(done, steps[1:]...)
	})
}
