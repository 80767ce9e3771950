package vt

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestRecordingsReadBack(t *testing.T) {
	eachRecording(t, func(t *testing.T, agent string, rows int, file string) {
		var states []string
		e := New(Config{Cols: recordedCols, Rows: rows, OnStatus: func(s Status) { states = append(states, s.State) }})
		shows := map[string]string{
			"start": tuis[agent].ready, "cjk": "你好，世界。こんにちは", "long": fmt.Sprint("w", longWords-1), "dialog": tuis[agent].dialog, "emoji": emojiReply,
		}
		stages := loadStages(t, file)
		expect(t, "stages", len(stages), len(shows))
		for _, s := range stages {
			states = nil
			_, _ = e.Write(s.output)
			var text strings.Builder
			for line := range e.Lines(e.First(), e.Last()) {
				text.WriteString(line.Text + "\n")
			}
			want := 1
			if s.name == "cjk" || s.name == "emoji" {
				want = 2 // in the prompt and in the reply
			}
			if strings.Count(text.String(), shows[s.name]) < want {
				t.Errorf("%s: want %q %d times in:\n%s", s.name, shows[s.name], want, text.String())
			}
			if s.name != "long" {
				continue
			}
			if rows == 1000 || !e.Modes().AltScreen { // else the agent itself has scrolled the start away
				words := regexp.MustCompile(`\bw\d+\b`).FindAllString(text.String(), -1)
				expect(t, "words in the long reply", len(words), longWords)
				for i, word := range words {
					if word != fmt.Sprint("w", i) {
						t.Fatalf("word %d is %s", i, word)
					}
				}
			}
			if slices.Contains([]string{"claude", "codex", "pi"}, agent) {
				expect(t, "the states of a turn", strings.TrimPrefix(strings.Join(states, " "), "idle "), "working done")
			}
		}
	})
}
