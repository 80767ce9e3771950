package conversation

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/session"
)

func TestACrowdGetsTextLessOftenButWholeAndItsEndAtOnce(t *testing.T) {
	const words = 50
	bytesEach := map[int]int{}
	for _, readers := range []int{crowd, 2 * crowd} {
		inMemory(t, func(t *testing.T, p *puppet, s *session.Session, handler http.Handler) {
			var all []*follower
			for range readers {
				all = append(all, follow(t, handler, "events=item_delta"))
				defer all[len(all)-1].leave()
			}
			readAll := func() {
				for _, f := range all {
					f.read(-1)
				}
			}
			_, err := s.Submit(context.Background(), session.Submission{Text: "go"})
			check(t, err)
			p.emit(agent.Item{ID: "a", Kind: agent.ItemText, Text: "w"})
			readAll()
			before := all[0].bytes
			for range words {
				p.emit(agent.Delta{ItemID: "a", Text: "w"})
				time.Sleep(time.Millisecond)
				readAll()
			}
			bytesEach[readers] = all[0].bytes - before
			p.emit(agent.TurnEnded{PromptID: p.turn})
			readAll()
			for _, f := range all {
				if got := f.state.messages(); !slices.Equal(got, []string{"go", strings.Repeat("w", words+1)}) {
					t.Fatalf("one of %d readers has %q", readers, got)
				}
			}
		})
	}
	if bytesEach[2*crowd]*4 > bytesEach[crowd] {
		t.Errorf("bytes for each reader, by their number: %v", bytesEach)
	}
}
