package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fataler interface {
	Helper()
	Fatal(...any)
}

func must(t fataler, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func acceptAny([]Saved) error { return nil }

var noState = json.RawMessage("{}")

func writer(t fataler, s *Store, id string) *Writer {
	w, _, err := s.Writer(id)
	must(t, err)
	return w
}

// brief is what a reader must agree on with the writer.
type brief struct {
	Data, Text string
	Open       bool
}

func briefOf(r Record) brief { return brief{string(r.Data), r.Text, r.Open} }

func scanAll(t fataler, l *Log, kind Kind, after int64) (found []Record) {
	head, _ := l.Head()
	for r, err := range l.Scan(Query{Kind: kind, ChangedAfter: after, At: head}) {
		must(t, err)
		found = append(found, r)
	}
	return found
}

// A reader that falls behind by any amount, and stops between any two changes, ends with what the
// writer wrote, in order, whether the disk works or not.
func TestReadersAgreeWithTheWriter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, err := Temporary()
		must(t, err)
		defer func() { must(t, s.Close()) }()
		w, neighbour := writer(t, s, "a"), writer(t, s, "b")
		log := w.Log()

		var entries []*Entry
		var num int64
		add := func(text string) {
			num++
			entries = append(entries, w.Add(Record{Kind: KindItem, Num: num, Key: fmt.Sprint("k", num%3), Open: true, Data: noState, Text: text}))
		}
		pick := func() *Entry {
			if len(entries) == 0 {
				add("")
			}
			return entries[rapid.IntRange(0, len(entries)-1).Draw(t, "entry")]
		}
		text := rapid.SampledFrom([]string{"a", "é\x00🙂", strings.Repeat("x", hotBytes)})

		cursor, _ := log.Head()
		seen, order := map[int64]brief{}, []int64{}
		read := func(upTo int) {
			changes, to, err := log.Changes(cursor)
			if errors.Is(err, ErrNewEpoch) {
				head, _ := log.Head()
				cursor, seen, order = Cursor{Epoch: head.Epoch}, map[int64]brief{}, nil
				return
			}
			must(t, err)
			for i, c := range changes {
				if _, known := seen[c.Num]; !known {
					order = append(order, c.Num)
				}
				if seen[c.Num], cursor.Seq = briefOf(c.Record), c.Place; i == upTo {
					return
				}
			}
			cursor = to
		}

		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) { add(text.Draw(t, "text")) },
			"flood": func(t *rapid.T) {
				if len(entries) > pageRecords {
					t.Skip("enough records")
				}
				for range pageRecords + 10 {
					add("f")
				}
			},
			"append":  func(t *rapid.T) { w.Append(pick(), text.Draw(t, "text")) },
			"set":     func(t *rapid.T) { w.SetText(pick(), text.Draw(t, "text")) },
			"finish":  func(*rapid.T) { w.Update(pick(), json.RawMessage(`{"done":1}`), false) },
			"publish": func(*rapid.T) { w.Publish() },
			"commit":  func(t *rapid.T) { must(t, w.Commit(noState)) },
			"fail": func(t *rapid.T) {
				must(t, s.db.script("PRAGMA query_only = 1"))
				if _, err := w.Insert(Record{Kind: KindItem, Num: 1 << 30, Data: noState}, noState); err == nil {
					t.Fatal("an insert into a read-only store succeeded")
				}
				must(t, s.db.script("PRAGMA query_only = 0"))
			},
			"clear": func(*rapid.T) { w.Clear(); entries = nil },
			"other session": func(t *rapid.T) {
				neighbour.Add(Record{Kind: KindItem, Num: num, Key: "k1", Data: noState})
				must(t, neighbour.Commit(noState))
			},
			"read": func(t *rapid.T) { read(rapid.IntRange(-1, 3).Draw(t, "stop")) },
		})

		w.Publish()
		for head, _ := log.Head(); cursor != head; {
			read(-1)
		}
		want, scanned := map[int64]brief{}, map[int64]brief{}
		var named, open int
		for _, e := range entries {
			want[e.Num] = briefOf(e.Record)
			if e.Key == "k1" {
				named++
			}
			if e.Open {
				open++
			}
		}
		all := scanAll(t, log, KindItem, 0)
		for _, r := range all {
			scanned[r.Num] = briefOf(r)
		}
		if !maps.Equal(seen, want) || !slices.IsSorted(order) {
			t.Fatalf("the reader has %d records in the order %v, the writer %d, or they differ", len(seen), order, len(want))
		}
		if !maps.Equal(scanned, want) || len(all) != len(want) {
			t.Fatalf("a scan gives %d records, the writer has %d, or they differ", len(all), len(want))
		}
		if found, err := log.Named(KindItem, "k1"); err != nil || len(found) != named {
			t.Fatalf("Named gives %d records (%v), want %d", len(found), err, named)
		}
		if found, err := log.Unfinished(KindItem); err != nil || len(found) != open {
			t.Fatalf("Unfinished gives %d records (%v), want %d", len(found), err, open)
		}
		since := rapid.Int64Range(0, cursor.Seq).Draw(t, "since")
		changed := slices.DeleteFunc(entries, func(e *Entry) bool { return e.Seq <= since })
		if got := scanAll(t, log, KindItem, since); !slices.EqualFunc(got, changed, func(r Record, e *Entry) bool { return r.Num == e.Num }) {
			t.Fatalf("%d records changed after %d, want %d", len(got), since, len(changed))
		}
	})
}

// crashCopy is what a SIGKILL would leave of an open store.
func crashCopy(t *testing.T, path string) string {
	copied := filepath.Join(t.TempDir(), "copy.db")
	for _, suffix := range []string{"", "-wal"} {
		data, err := os.ReadFile(path + suffix)
		must(t, err)
		must(t, os.WriteFile(copied+suffix, data, 0o600))
	}
	return copied
}

func TestCrashKeepsCommittedTextAndEndsTheEpoch(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new dir", "a?b#c%d.db")
	s, err := Open(path, acceptAny)
	must(t, err)
	w := writer(t, s, "a")
	e := w.Add(Record{Kind: KindMessage, Open: true, Data: noState, Text: "one"})
	for _, more := range []string{" two\x00", " 三"} {
		must(t, w.Commit(noState))
		w.Append(e, more)
	}
	must(t, w.Commit(json.RawMessage(`{"n":1}`)))
	w.Append(e, " unsaved")
	w.Publish()
	before, _ := w.Log().Head()
	crashed := crashCopy(t, path)
	must(t, errors.Join(w.Close(json.RawMessage(`{"n":1}`)), s.Close()))

	for _, c := range []struct {
		path, text string
		sameEpoch  bool
	}{{crashed, "one two\x00 三", false}, {path, "one two\x00 三 unsaved", true}} {
		s, err := Open(c.path, acceptAny)
		must(t, err)
		w, state, err := s.Writer("a")
		must(t, err)
		head, _ := w.Log().Head()
		found, err := w.Log().Unfinished(KindMessage)
		must(t, err)
		if len(found) != 1 || found[0].Text != c.text || string(state) != `{"n":1}` || (head.Epoch == before.Epoch) != c.sameEpoch {
			t.Errorf("reopened %+v, state %s, epoch %s after %s; want %q", found, state, head.Epoch, before.Epoch, c.text)
		}
		must(t, s.Close())
	}
}

func TestFinishedRecordsLeaveMemory(t *testing.T) {
	s, err := Temporary()
	must(t, err)
	defer func() { must(t, s.Close()) }()
	w := writer(t, s, "a")
	for i := range int64(1000) {
		w.Add(Record{Kind: KindMessage, Num: i, Data: noState, Text: strings.Repeat("x", 5000)})
	}
	must(t, w.Commit(noState))
	size := 0
	for _, r := range w.Log().hot {
		size += r.size()
	}
	if got := len(scanAll(t, w.Log(), KindMessage, 0)); size > hotBytes || got != 1000 {
		t.Errorf("%d bytes are in memory and %d records can be read", size, got)
	}
}

func TestOnlyOneProcessHasAStore(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	for range 2 { // a new file, then one that needs no change
		s, err := Open(path, acceptAny)
		must(t, err)
		if _, err := Open(path, acceptAny); err == nil || !strings.Contains(err.Error(), "another process") {
			t.Errorf("a second Open gave %v", err)
		}
		must(t, s.Close())
	}
}

func TestUploadsStayInTheirDirectory(t *testing.T) {
	s, err := Temporary()
	must(t, err)
	for given, want := range map[string]string{"a.png": "a.png", "../../b": "b", `C:\x\c "d".txt`: "c 'd'.txt", "..": "", "a\nb": "", "": ""} {
		upload, err := s.Uploads.Save(given, []byte("hello"))
		if want == "" {
			if !errors.Is(err, ErrBadName) {
				t.Errorf("Save(%q) gave %v", given, err)
			}
			continue
		}
		must(t, err)
		data, err := s.Uploads.Read("2cf24dba5fb0a30e", want)
		if err != nil || string(data) != "hello" || upload.Path != filepath.Join(s.Uploads.dir, "2cf24dba5fb0a30e", want) {
			t.Errorf("Save(%q) gave %+v, and Read %q, %v", given, upload, data, err)
		}
	}
	outside := filepath.Join(t.TempDir(), "secret")
	must(t, os.WriteFile(outside, []byte("secret"), 0o600))
	if data, err := s.Uploads.Read("../../../..", outside); err == nil {
		t.Errorf("read %q from outside", data)
	}
	must(t, s.Close())
	if _, err := os.Stat(s.Uploads.dir); err == nil {
		t.Error("a temporary store left its uploads")
	}
}
