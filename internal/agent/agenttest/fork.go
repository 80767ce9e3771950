package agenttest

import (
	"errors"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/agent"
)

// Requests gives the bodies of the requests that a model has had.
type Requests func() []string

// Heard sends a prompt that is new to the model, and returns the request that it led to. The turn
// must count that one call alone.
func (r *Run) Heard(model Requests, text string, documents ...agent.Document) (body string) {
	r.t.Helper()
	prompt := Prompt(text + " [[say heard]]")
	prompt.Documents = documents
	r.Expect(prompt.ID)
	r.must("Send", r.Conn.Send(r.t.Context(), prompt))
	Only(r.t, Completed(r.t, r.AwaitTurnEnd(), "heard"), agent.ItemUsage)
	for _, request := range model() {
		// A request for a title has the prompt too, but no tools.
		if len(request) > len(body) && strings.Contains(request, text) {
			body = request
		}
	}
	return body
}

// CheckForks shows the Fork capability on a real agent. source is a new conversation, and stays
// open throughout. missing is a well-formed ID that names none. Every copy must be in the mode.
func CheckForks(t *testing.T, model Requests, source *Run, start func(agent.Launch) (*Run, error), missing string, mode agent.Mode) {
	t.Helper()
	first := Completed(t, source.Ask("word-first [[say one]]"), "one")
	failed := source.Ask("word-failed [[fail 400]]")
	Failed(t, failed, agent.FailureProvider, "")
	source.Send("word-cancelled [[words 2000 50]]")
	source.AwaitItem(func(item agent.Item) bool { return strings.Contains(item.Text, "w1") })
	source.Interrupt()
	cancelled := Cancelled(t, source.AwaitTurnEnd())
	source.Ask("word-later [[words 100 0]]")
	Must(t, source.Conn.Compact(t.Context()))
	compacted := Completed(t, source.Ask("word-compacted [[say two]]"), "two")
	source.Ask("word-last [[say three]]")
	for _, turn := range []Turn{first, failed, cancelled, compacted} {
		Equal(t, "a bookmark in "+turn.String(), turn.Bookmark != "", true)
	}

	remembers := func(run *Run, prompt, kept, dropped string) {
		t.Helper()
		body := run.Heard(model, "word-"+prompt)
		for word := range strings.FieldsSeq(kept + " " + dropped) {
			Equal(t, prompt+" has the word "+word, strings.Contains(body, "word-"+word), strings.Contains(kept, word))
		}
	}
	open := func(id string, fork *agent.Fork, prompt, kept, dropped string) string {
		t.Helper()
		run, err := start(agent.Launch{Resume: id, Fork: fork})
		Must(t, err)
		defer run.Close()
		Equal(t, prompt+": mode", run.Current().Settings.Mode, mode)
		remembers(run, prompt, kept, dropped)
		identity := run.Current().Identified
		Equal(t, prompt+": new and resumable", []bool{identity.ID != id, identity.Resumable}, []bool{fork != nil, true})
		return identity.ID
	}
	id := source.Current().Identified.ID
	child := open(id, &agent.Fork{After: cancelled.Bookmark}, "child", "first failed cancelled", "later compacted last")
	open(child, &agent.Fork{After: failed.Bookmark}, "grandchild", "first failed", "cancelled child")
	unused, err := start(agent.Launch{Resume: id, Fork: &agent.Fork{}})
	Must(t, err)
	unused.Close()
	again, fork := id, &agent.Fork{}
	if identity := unused.Current().Identified; identity.Resumable {
		again, fork = identity.ID, nil
	}
	whole := open(again, fork, "whole", "compacted last", "child")
	open(whole, &agent.Fork{After: compacted.Bookmark}, "recent", "compacted", "last whole")
	remembers(source, "source", "compacted last", "child whole recent")

	_, err = start(agent.Launch{Resume: missing, Fork: &agent.Fork{After: first.Bookmark}})
	Equal(t, "the error for a missing source is ErrSessionGone", errors.Is(err, agent.ErrSessionGone), true)
	_, err = start(agent.Launch{Resume: child, Fork: &agent.Fork{After: compacted.Bookmark}})
	ErrorHas(t, err, compacted.Bookmark)
	Equal(t, "the error for another's bookmark is ErrSessionGone", errors.Is(err, agent.ErrSessionGone), false)
}

// Documents are a PDF and a text file. A request that holds them has PDFInRequest and TextInRequest.
func Documents() []agent.Document {
	return []agent.Document{
		{Name: "paper.pdf", MediaType: "application/pdf", Data: []byte("%PDF-1.4\n%%EOF\n")},
		{Name: "notes.txt", MediaType: "text/plain", Data: []byte(TextInRequest)},
	}
}

// What Documents look like to the model.
const (
	PDFInRequest  = "JVBERi0xLjQKJSVFT0YK"
	TextInRequest = "100% of the naïve notes"
)
