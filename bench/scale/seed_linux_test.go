package scale_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

var seedPrompt = "echo " + strings.Repeat("Fix the failing test", 10)

// seedConversation has the binary run one task in a new session, and then copies that task's
// records in process until there are so many messages. It returns the session's ID.
func seedConversation(b *testing.B, dir string, messages int) string {
	host := hostIn(b, dir)
	first, err := host.Run(b.Context(), client.NewTask{Prompt: seedPrompt, Runtime: "native-demo", ProjectPath: dir})
	must(b, err)
	host.stop()

	db, err := store.Open(filepath.Join(dir, "state.db"), session.AcceptHosted)
	must(b, err)
	w, saved, err := db.Writer(first.SessionID)
	must(b, err)
	var state map[string]any
	var numbers struct{ Next map[store.Kind]int64 }
	must(b, json.Unmarshal(saved, &state))
	must(b, json.Unmarshal(saved, &numbers))
	head, _ := w.Log().Head()
	changes, _, err := w.Log().Changes(store.Cursor{Epoch: head.Epoch})
	must(b, err)
	changes = slices.DeleteFunc(slices.Clone(changes), func(c store.Change) bool { return c.Kind == store.KindQueue })
	slices.SortFunc(changes, func(a, b store.Change) int { return int(a.Born - b.Born) })
	each := map[store.Kind]int64{}
	for _, c := range changes {
		each[c.Kind]++
	}
	each[store.KindTask] = each[store.KindMessage] // a task has the number of its prompt

	for n := int64(1); n < int64(messages/2); n++ {
		keys := map[string]string{}
		for _, c := range changes {
			r := c.Record
			if r.Key != "" && keys[r.Key] == "" {
				keys[r.Key] = uuid.NewString()
			}
			r.Num, r.Key, r.Data = r.Num+n*each[r.Kind], keys[r.Key], renumbered(b, r, n, each)
			w.Add(r)
		}
		if n%1000 == 0 {
			must(b, w.Commit(saved))
		}
	}
	for kind := range numbers.Next {
		numbers.Next[kind] += int64(messages/2-1) * each[kind]
	}
	state["next"], state["tasks"] = numbers.Next, messages/2
	saved, err = json.Marshal(state)
	must(b, err)
	must(b, w.Close(saved))
	must(b, db.Close())
	return first.SessionID
}

// renumbered is the data of a record's nth copy, which points to the other records of that copy.
func renumbered(b *testing.B, r store.Record, n int64, each map[store.Kind]int64) json.RawMessage {
	var value any
	shift := func(kind store.Kind, ids ...*int64) {
		for _, id := range ids {
			if id != nil {
				*id += n * each[kind]
			}
		}
	}
	switch r.Kind {
	case store.KindItem:
		item := decoded[session.Item](b, r)
		shift(store.KindMessage, item.TaskID, item.MessageID)
		value = item
	case store.KindTask:
		task := decoded[session.Task](b, r)
		shift(store.KindMessage, task.ReplyID)
		value = task
	case store.KindTimeline:
		entry := decoded[session.TimelineEntry](b, r)
		shift(store.KindItem, &entry.Item)
		value = entry
	default:
		return r.Data
	}
	data, err := json.Marshal(value)
	must(b, err)
	return data
}

func decoded[T any](b *testing.B, r store.Record) T {
	value, err := session.Decode[T](r)
	if err != nil {
		b.Fatal(err)
	}
	return value
}
