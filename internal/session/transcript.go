package session

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// partSeparator stands between the text items of one message.
const partSeparator = "\n\n"

const uploadsPath = "/uploads/"

// transcript turns the agent's items into items, messages and timeline entries.
type transcript struct {
	// items are the open items by the driver's ID, and calls the tool calls among them by tool
	// use ID.
	items map[string]*openItem
	calls map[string]*openItem
	// replies are the agent's messages of this turn. A steer ends one and begins another.
	replies []*reply
	// step stands in for a driver that names no steps.
	step          string
	modelAnswered bool
	// conversation counts the times that the conversation was cleared.
	conversation int
	// unpromptedOutcome is how the latest turn ended, if it had no task.
	unpromptedOutcome Outcome
	// bill holds the model calls of the running task, whose key is billed.
	bill   []agent.Call
	billed string
	// adopting is set while what is added happened elsewhere.
	adopting bool
}

type openItem struct {
	id   string
	step string
	item Item
	// record is nil until there is something to show.
	record *held[Item]
	reply  *reply
}

// addPrompt adds a message of the user's, and returns its ID.
func (s *Session) addPrompt(key, text string, taskID int64, attachments ...Attachment) int64 {
	for _, r := range s.replies {
		s.tellReply(r) // so that messages are told in order
	}
	at := s.now()
	id := add(s.w, store.Record{Kind: store.KindMessage, Num: s.next(store.KindMessage), Text: text}, Message{Role: RoleUser, Time: at}).Num
	s.addToTimeline(add(s.w, store.Record{Kind: store.KindItem, Num: s.next(store.KindItem), Key: key, Text: text}, Item{
		Kind: agent.ItemText, FromUser: true, Time: at, TaskID: &taskID, MessageID: &id, AgentSessionID: s.state.AgentSessionID,
		Attachments: attachments,
	}))
	s.step = ""
	s.tell(MessageFinished{id, Message{Role: RoleUser, Time: at}, text})
	return id
}

// greeted opens an empty conversation with message 0, which clients of terminal agents count on. It
// has no item, since it is no work of the agent's.
func (s *Session) greeted(text string) {
	if s.state.Next[store.KindMessage] == 0 {
		add(s.w, store.Record{Kind: store.KindMessage, Num: s.next(store.KindMessage), Text: text}, Message{Role: RoleAgent, Time: s.now(), Greeting: true})
	}
}

func (s *Session) addToTimeline(item *held[Item]) {
	add(s.w, store.Record{Kind: store.KindTimeline, Num: s.next(store.KindTimeline)}, TimelineEntry{Item: item.Num})
}

// taskID is the task that the agent's output belongs to. What arrives just after a turn's end is
// still that turn's.
func (s *Session) taskID() *int64 {
	if s.lastTask == nil {
		return nil
	}
	id := s.lastTask.Num
	return &id
}

func (s *Session) putItem(e agent.Item) {
	if s.items == nil {
		s.items, s.calls = map[string]*openItem{}, map[string]*openItem{}
	}
	open := s.items[e.ID]
	if open == nil {
		open = &openItem{id: e.ID, step: s.stepOf(e)}
		open.item = Item{Kind: e.Kind, Time: s.now(), TaskID: s.taskID(), AgentSessionID: s.state.AgentSessionID}
		s.items[e.ID] = open
	}
	item := &open.item
	item.Truncated = item.Truncated || e.Truncated
	item.ToolUseID, item.ToolName, item.ToolInput = e.ToolUseID, e.ToolName, validJSON(e.ToolInput)
	item.Model, item.StopReason, item.Tokens, item.USD = e.Model, e.StopReason, e.Tokens, e.USD

	switch e.Kind {
	case agent.ItemToolCall:
		item.Status, s.calls[e.ToolUseID] = ToolRunning, open
		e.Done = false
	case agent.ItemToolResult:
		s.putResult(item, e)
	case agent.ItemUsage:
		s.modelAnswered = true
	case agent.ItemText, agent.ItemThinking, agent.ItemSystem:
		if e.Text == "" && open.record == nil && !e.Truncated {
			if e.Done {
				delete(s.items, e.ID)
			}
			return
		}
	}
	s.showItem(open, e.Text)
	if e.Done {
		s.closeItem(open)
	}
}

func validJSON(data json.RawMessage) json.RawMessage {
	if len(data) > 0 && !json.Valid(data) {
		return encode(string(data))
	}
	return data
}

func (s *Session) stepOf(e agent.Item) string {
	switch {
	case e.Kind == agent.ItemToolResult || e.Kind == agent.ItemSystem:
		s.step = ""
		return uuid.NewString()
	case e.Step != "":
		return e.Step
	case s.step == "":
		s.step = uuid.NewString()
	}
	return s.step
}

func (s *Session) putResult(item *Item, e agent.Item) {
	call := s.calls[e.ToolUseID]
	if call != nil {
		item.ToolName = cmp.Or(item.ToolName, call.item.ToolName)
	}
	if item.Status = ToolRunning; !e.Done {
		return
	}
	if item.Status = ToolCompleted; e.IsError {
		item.Status = ToolFailed
	}
	item.ExitCode = e.ExitCode
	for _, image := range e.Images {
		item.Images = append(item.Images, s.keepImage(image))
	}
	returned := ToolReturned{Result: *item, Text: e.Text}
	if call != nil {
		call.item.Status, call.item.EndedAt = item.Status, s.now()
		s.closeItem(call)
		returned.Call = call.item
	}
	s.tell(returned)
}

func (s *Session) keepImage(image agent.Image) Image {
	kept := Image{MediaType: image.MediaType}
	upload, err := s.uploads.Save("image"+imageTypes[image.MediaType], image.Data)
	if err != nil {
		s.notify(agent.LevelWarning, "An image from a tool was not kept: "+err.Error())
		return kept
	}
	kept.URL = uploadsPath + upload.Checksum + "/" + url.PathEscape(upload.Name)
	return kept
}

func (s *Session) appendToItem(e agent.Delta) {
	open := s.items[e.ItemID]
	switch {
	case open == nil || e.Text == "":
	case open.record == nil:
		s.showItem(open, e.Text)
	default:
		s.w.Append(open.record.Entry, e.Text)
		s.grewBy(open, e.Text)
	}
}

func (s *Session) closeItem(open *openItem) {
	delete(s.items, open.id)
	if s.calls[open.item.ToolUseID] == open {
		delete(s.calls, open.item.ToolUseID)
	}
	if open.record != nil {
		open.record.value = open.item
		s.finishItem(open.record)
	}
	if r := open.reply; r != nil && (s.turn == nil || !s.isLast(r)) {
		s.tellReply(r) // a turn's end would tell it late, or out of order
	}
	if open.item.Kind == agent.ItemUsage {
		s.tellModelCalled(open.item)
	}
}

func (s *Session) finishItem(item *held[Item]) {
	if item.value.Status == ToolRunning {
		item.value.Status = ToolFailed
	}
	item.finish(s.w)
	if kind := item.value.Kind; kind != agent.ItemToolCall && kind != agent.ItemUsage {
		s.addToTimeline(item)
	}
}

// closeItems closes what the agent left open, oldest first.
func (s *Session) closeItems() {
	born := func(open *openItem) int64 {
		if open.record == nil {
			return 0
		}
		return open.record.Born
	}
	for _, open := range slices.SortedFunc(maps.Values(s.items), func(a, b *openItem) int { return cmp.Compare(born(a), born(b)) }) {
		s.closeItem(open)
	}
	for _, r := range s.replies {
		s.finishReply(r)
	}
	s.replies, s.step = nil, ""
}
