package store

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"
)

// textAfterCrash is what a SIGKILL would leave of a session's one open message.
func textAfterCrash(t *testing.T, path, id string) string {
	s, err := Open(crashCopy(t, path), acceptAny)
	must(t, err)
	defer func() { must(t, s.Close()) }()
	log := writer(t, s, id).Log()
	found, err := log.Unfinished(KindMessage)
	must(t, err)
	if head, _ := log.Head(); len(found) != 1 || found[0].Seq > head.Seq {
		t.Fatalf("the records are %+v, and the head is %d", found, head.Seq)
	}
	return found[0].Text
}

func openMessage(t fataler, w *Writer) *Entry {
	e := w.Add(Record{Kind: KindMessage, Open: true, Data: noState})
	must(t, w.Commit(noState))
	return e
}

func TestPublishedTextReachesTheDiskByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "state.db")
		s, err := Open(path, acceptAny)
		must(t, err)
		w := writer(t, s, "a")
		e, told := openMessage(t, w), make(chan bool, 1)
		w.TextUnsaved = func() { told <- true }
		stream := func(text string) {
			w.Append(e, text)
			w.Publish()
			time.Sleep(appendDelay)
			synctest.Wait()
		}
		stream("one")
		must(t, s.db.script("PRAGMA query_only = 1"))
		stream(" two")
		must(t, s.db.script("PRAGMA query_only = 0"))
		if got := textAfterCrash(t, path, "a"); got != "one" || len(told) != 1 {
			t.Errorf("the disk has %q, and the writer was told of %d failures", got, len(told))
		}
		stream(" three")
		if got := textAfterCrash(t, path, "a"); got != "one two three" {
			t.Errorf("the disk has %q", got)
		}
		must(t, errors.Join(w.Close(noState), s.Close()))
	})
}

func TestCommitsAndBackgroundWritesStoreTextOnce(outer *testing.T) {
	rapid.Check(outer, func(t *rapid.T) {
		path := filepath.Join(outer.TempDir(), "state.db")
		s, err := Open(path, acceptAny)
		must(t, err)
		w := writer(t, s, "a")
		defer func() { must(t, errors.Join(w.Close(noState), s.Close())) }()
		e := openMessage(t, w)
		failing := func(write func()) {
			must(t, s.db.script("PRAGMA query_only = 1"))
			write()
			must(t, s.db.script("PRAGMA query_only = 0"))
		}
		t.Repeat(map[string]func(*rapid.T){
			"append":         func(*rapid.T) { w.Append(e, fmt.Sprint(" ", e.Seq)) },
			"rewrite":        func(*rapid.T) { w.Rewrite(e, fmt.Sprint("r", e.Seq)) },
			"publish":        func(*rapid.T) { w.Publish() },
			"flush":          func(*rapid.T) { s.Flush() },
			"commit":         func(t *rapid.T) { must(t, w.Commit(noState)) },
			"failing flush":  func(*rapid.T) { failing(s.Flush) },
			"failing commit": func(*rapid.T) { failing(func() { _ = w.Commit(noState) }) },
		})
		if w.NeedsCommit() {
			must(t, w.Commit(noState))
		}
		w.Append(e, " end")
		w.Publish()
		s.Flush()
		if got := textAfterCrash(outer, path, "a"); got != e.Text {
			t.Fatalf("the disk has %q, the writer %q", got, e.Text)
		}
	})
}

func TestOneFailingCommitSparesItsGroup(t *testing.T) {
	s, err := Temporary()
	must(t, err)
	defer func() { must(t, s.Close()) }()
	must(t, s.db.script("CREATE TRIGGER picky BEFORE INSERT ON records WHEN new.text = 'bad' BEGIN SELECT raise(ABORT, 'no'); END"))
	texts := []string{"good", "bad", "fine"}
	var writers []*Writer
	for _, text := range texts {
		writers = append(writers, writer(t, s, text))
	}

	s.db.mu.Lock()
	var group sync.WaitGroup
	for i, w := range writers {
		group.Go(func() {
			_, err := w.Insert(Record{Kind: KindMessage, Data: noState, Text: texts[i]}, noState)
			if (err != nil) != (texts[i] == "bad") {
				t.Errorf("inserting %q gave %v", texts[i], err)
			}
		})
	}
	for waiting := 0; waiting < len(writers); runtime.Gosched() {
		s.db.group.mu.Lock()
		waiting = len(s.db.group.waiting)
		s.db.group.mu.Unlock()
	}
	s.db.mu.Unlock()
	group.Wait()

	var stored string
	must(t, s.db.row("SELECT group_concat(text, ' ' ORDER BY text) FROM records", nil, &stored))
	if stored != "fine good" {
		t.Errorf("the disk has %q", stored)
	}
}
