package client

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"strings"

	"github.com/agentapi/agentapi/internal/sse"
)

var seed = maphash.MakeSeed()

// A ledger knows what a consumer has been told, since after a reconnection the server sends whole
// whatever has changed, and some things that have not. Of finished things it keeps only hashes.
type ledger struct {
	items  map[int64]*toldItem
	others map[string]uint64
}

type toldItem struct {
	fields, textHash uint64
	length           int
	// open and text are kept until the item is done.
	open *Item
	text strings.Builder
}

// news gives the event of a frame, or nil if it has nothing new.
func (l *ledger) news(f sse.Frame) (*Event, error) {
	if l.items == nil {
		l.items, l.others = map[int64]*toldItem{}, map[string]uint64{}
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(f.Data, &fields); err != nil {
		return nil, err
	}
	delete(fields, "seq")
	e, identity := &Event{Name: f.Name, Data: f.Data}, f.Name+string(fields["id"])
	var typed any
	switch f.Name {
	case "item_update", "item_delta":
		return l.item(f, fields)
	case EventTask:
		e.Task = &TaskState{}
		typed = e.Task
	case EventRequest:
		e.Request = &RequestState{}
		typed = e.Request
	case EventNotice:
		e.Notice = &Notice{}
		typed, identity = e.Notice, fmt.Sprint(f.Name, hashOf(fields))
	case EventStatus, EventQueue:
	default:
		return e, nil
	}
	hash := hashOf(fields)
	if l.others[identity] == hash {
		return nil, nil
	}
	if l.others[identity] = hash; typed == nil {
		return e, nil
	}
	return e, json.Unmarshal(f.Data, typed)
}

func (l *ledger) item(f sse.Frame, fields map[string]json.RawMessage) (*Event, error) {
	var update struct {
		Item
		Append bool
	}
	if err := json.Unmarshal(f.Data, &update); err != nil {
		return nil, err
	}
	item, told := update.Item, l.items[update.ID]
	if told == nil {
		told = &toldItem{}
		l.items[item.ID] = told
	}
	delete(fields, "text")
	delete(fields, "append")
	delta, hash := f.Name == "item_delta", told.fields
	if !delta {
		hash = hashOf(fields)
	}
	switch {
	case !delta && !update.Append:
		item.Added, item.Rewritten = told.replace(update.Text)
	case told.open == nil:
		return nil, fmt.Errorf("text was appended to the item %d, which is not open", item.ID)
	default:
		if delta {
			item = *told.open
		}
		told.text.WriteString(update.Text)
		item.Added, item.Rewritten = update.Text, false
	}
	item.Text, told.open = told.text.String(), new(item)
	if item.Done {
		told.open, told.length, told.textHash = nil, len(item.Text), maphash.String(seed, item.Text)
		told.text.Reset()
	}
	if hash == told.fields && item.Added == "" && !item.Rewritten {
		return nil, nil
	}
	told.fields = hash
	return &Event{Name: EventItem, Item: &item, Data: f.Data}, nil
}

// replace takes an item's whole text, and says what is new in it.
func (t *toldItem) replace(text string) (added string, rewritten bool) {
	if t.open != nil {
		t.length, t.textHash = t.text.Len(), maphash.String(seed, t.text.String())
	}
	t.text.Reset()
	t.text.WriteString(text)
	if t.length == 0 || t.length <= len(text) && maphash.String(seed, text[:t.length]) == t.textHash {
		return text[t.length:], false
	}
	return text, true
}

func hashOf(fields map[string]json.RawMessage) uint64 {
	data, _ := json.Marshal(fields) // they have just been parsed
	return maphash.Bytes(seed, data)
}
