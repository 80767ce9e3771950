package console

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"

	"github.com/agentapi/agentapi/client"
)

// progress writes a session's events as lines, each with a mark that says what it is.
type progress struct {
	out io.Writer
	// only, if set, is the one task to show, without its prompt and its end.
	only *client.Task
	// holdsReply keeps text back until more work follows, for a terminal that is about to show the reply.
	holdsReply bool

	// ended says that the only task has, and asked which requests have been seen.
	ended bool
	asked map[string]bool
	err   error

	live bool
	keys map[int64]string
	// early has the events of the tasks that have not been told of yet, as in any replay.
	early map[int64][]client.Event
	// lines has the unfinished last line of each open text, and over the items that need no more.
	lines map[int64]*strings.Builder
	over  map[int64]bool
	held  strings.Builder
}

func newProgress(out io.Writer) *progress {
	p := &progress{out: out}
	p.forget()
	return p
}

func (p *progress) forget() {
	p.live, p.asked, p.keys, p.early = false, map[string]bool{}, map[int64]string{}, map[int64][]client.Event{}
	p.lines, p.over = map[int64]*strings.Builder{}, map[int64]bool{}
}

func (p *progress) show(e client.Event) {
	switch e.Name {
	case client.EventReset:
		p.finish(false)
		p.forget()
		p.write("*", "The conversation was cleared, or the server restarted. What it has now follows.")
	case client.EventSynced:
		p.live = true
	case client.EventNotice:
		// A task's errors come with its end.
		if p.only == nil && p.live || p.only != nil && e.Notice.Level == "warning" && !e.Notice.Time.Before(p.only.CreatedAt) {
			p.write("!", e.Notice.Message)
		}
	case client.EventTask:
		p.task(*e.Task)
	case client.EventItem:
		if p.due(e, e.Item.TaskID) {
			p.item(*e.Item)
		}
	case client.EventRequest:
		if p.due(e, e.Request.TaskID) {
			p.request(*e.Request)
		}
	}
}

func (p *progress) due(e client.Event, taskID *int64) bool {
	if taskID == nil {
		return p.only == nil
	}
	key, known := p.keys[*taskID]
	if !known {
		p.early[*taskID] = append(p.early[*taskID], e)
	}
	return known && (p.only == nil || key == p.only.Key)
}

func (p *progress) task(task client.TaskState) {
	p.keys[task.ID] = task.Key
	for _, e := range p.early[task.ID] {
		p.show(e)
	}
	delete(p.early, task.ID)
	switch {
	case task.Outcome == "":
	case p.only == nil:
		p.write("*", string(task.Outcome))
	case task.Key == p.only.Key:
		p.ended = true
	}
}

func (p *progress) item(item client.Item) {
	switch {
	case p.over[item.ID] || item.FromUser && p.only != nil:
	case item.Kind == "text" && !item.FromUser:
		p.text(item)
	case item.Kind == "tool_call" && (item.Done || gist(item.ToolInput) != ""):
		p.over[item.ID] = true
		p.write("+", item.ToolName+" "+Brief(gist(item.ToolInput)))
	case !item.Done:
	case item.FromUser:
		p.over[item.ID] = true
		p.write(">", item.Text)
	case item.Kind == "tool_result" && item.Status == "failed":
		p.over[item.ID] = true
		p.write("!", cmp.Or(item.ToolName, "The tool")+" failed: "+Brief(item.Text))
	case item.Kind == "system":
		p.over[item.ID] = true
		p.write("|", item.Text)
	}
}

// text writes whole lines only, so that nothing dangerous can be put together from harmless halves.
func (p *progress) text(item client.Item) {
	line := p.lines[item.ID]
	if line == nil || item.Rewritten {
		line = &strings.Builder{}
		p.lines[item.ID] = line
	}
	end := strings.LastIndexByte(item.Added, '\n') + 1
	if item.Done {
		end = len(item.Added)
		delete(p.lines, item.ID)
	}
	if end > 0 || item.Done {
		p.held.WriteString(marked("|", line.String()+item.Added[:end]))
		line.Reset()
	}
	if line.WriteString(item.Added[end:]); !p.holdsReply {
		p.write("", "")
	}
}

func (p *progress) request(r client.RequestState) {
	verdict := r.Status
	if r.Response != nil {
		verdict = "answered"
		for _, option := range r.Options {
			if option.ID == r.Response.OptionID {
				verdict = option.Label
			}
		}
	}
	p.asked[r.ID] = true
	switch {
	case r.Status != "pending":
		p.write("?", Brief(r.Title)+": "+verdict)
	case p.only == nil:
		p.write("?", Brief(r.Title)+": waiting for `agentapi answer`")
	default:
		p.write("", "") // what the agent said comes before its question
	}
}

// finish writes the text that is left, unless that is held back and about to be printed as the reply.
func (p *progress) finish(replied bool) {
	if replied && p.holdsReply {
		return
	}
	for id, line := range p.lines {
		p.held.WriteString(marked("|", line.String()))
		delete(p.lines, id)
	}
	p.write("", "")
}

// write adds a line, if it has any text, to what was held back.
func (p *progress) write(mark, text string) {
	if all := p.held.String() + marked(mark, text); all != "" && p.err == nil {
		_, p.err = io.WriteString(p.out, all)
	}
	p.held.Reset()
}

// gist is the part of a tool's input that says most, by the names that agents commonly use.
func gist(input json.RawMessage) string {
	var fields map[string]any
	if json.Unmarshal(input, &fields) == nil && len(fields) == 0 {
		return ""
	}
	for _, name := range []string{"command", "cmd", "file_path", "filePath", "path", "pattern", "url", "query"} {
		if text, ok := fields[name].(string); ok {
			return text
		}
	}
	return string(input)
}
