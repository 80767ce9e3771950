package conversation

import (
	"bytes"
	"encoding/json"
	"iter"
	"regexp"
	"strings"
	"unicode"

	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// Link is an address that the conversation mentions.
type Link struct {
	URL    string `json:"url"`
	Source string `json:"source" enum:"timeline,message"`
	ID     int64  `json:"id" doc:"The first timeline event or message that has it."`
}

var linkStart = regexp.MustCompile(`(?i)\b(?:https?://|www\.)`)

func findLinks(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; ; {
			at := linkStart.FindStringIndex(rest)
			if at == nil {
				return
			}
			end := at[1] + linkLength(rest[at[1]:])
			link := strings.TrimRight(rest[at[0]:end], ".,;:!?'*_~|([")
			if rest = rest[end:]; len(link) > at[1]-at[0] && !yield(link) {
				return
			}
		}
	}
}

// linkLength ends a link at what no address holds, at the punctuation and box lines of the text
// around it, and at a bracket that it did not open, as in Markdown.
func linkLength(text string) int {
	depth := 0
	for i, c := range text {
		switch {
		case strings.ContainsRune("([{", c):
			depth++
		case strings.ContainsRune(")]}", c):
			if depth--; depth < 0 {
				return i
			}
		case unicode.IsSpace(c), unicode.IsControl(c), strings.ContainsRune("<>\"`\\", c),
			c > unicode.MaxASCII && (unicode.IsPunct(c) || unicode.IsSymbol(c)):
			return i
		}
	}
	return len(text)
}

// stringsOf gives the strings of a tool's input with their escapes undone, one a line.
func stringsOf(input json.RawMessage) string {
	var text strings.Builder
	for decoder := json.NewDecoder(bytes.NewReader(input)); ; {
		token, err := decoder.Token()
		if err != nil {
			return text.String()
		}
		if s, ok := token.(string); ok {
			text.WriteString("\n" + s)
		}
	}
}

// mention is text that may hold links.
type mention struct {
	source string
	id     int64
	text   string
}

func links(s *session.Session, _ *struct{}) iter.Seq2[Link, error] {
	inTimeline := scan(s, store.KindTimeline, 0, func(r store.Record) (*mention, error) {
		event, err := renderTimeline(s.Log(), r)
		if event == nil {
			return nil, err
		}
		return &mention{"timeline", event.ID, event.Content + stringsOf(event.ToolInput)}, err
	})
	// The timeline has all but the text that is still being written.
	inMessages := scan(s, store.KindMessage, 0, func(r store.Record) (*mention, error) {
		if !r.Open {
			return nil, nil
		}
		return &mention{"message", r.Num, r.Text}, nil
	})
	return func(yield func(Link, error) bool) {
		seen := map[string]bool{}
		for _, mentions := range []iter.Seq2[*mention, error]{inTimeline, inMessages} {
			for m, err := range mentions {
				if err != nil {
					yield(Link{}, err)
					return
				}
				for url := range findLinks(m.text) {
					if !seen[url] && !yield(Link{url, m.source, m.id}, nil) {
						return
					}
					seen[strings.Clone(url)] = true
				}
			}
		}
	}
}
