package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// bigStore is open, and has had enough written for SQLite to move some from the log to the file.
func bigStore(t *testing.T) (*Store, *Writer) {
	s, err := Open(filepath.Join(t.TempDir(), "state.db"), acceptAny)
	must(t, err)
	w := writer(t, s, "a")
	for num := range int64(5) {
		w.Add(Record{Kind: KindMessage, Num: num, Data: noState, Text: strings.Repeat("x", 1<<20)})
		must(t, w.Commit(noState))
	}
	return s, w
}

// damage overwrites the middle page, and returns the file's new contents and its time before that.
func damage(t *testing.T, path string) ([]byte, time.Time) {
	info, err := os.Stat(path)
	must(t, err)
	data, err := os.ReadFile(path)
	must(t, err)
	copy(data[len(data)/pageSize/2*pageSize:], bytes.Repeat([]byte{0xff}, pageSize))
	must(t, os.WriteFile(path, data, 0o600))
	return data, info.ModTime()
}

func wantRefused(t *testing.T, path string) {
	t.Helper()
	before, err := os.ReadFile(path)
	must(t, err)
	if _, err := Open(path, acceptAny); !errors.Is(err, errCorrupt) {
		t.Fatalf("opening gave %v", err)
	}
	if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
		t.Fatal("the file was changed")
	}
}

func TestABigFileIsCheckedOnlyOnceAnotherProgramHasWrittenIt(t *testing.T) {
	s, w := bigStore(t)
	if needsCheck(s.path) {
		t.Error("it would be checked after a crash")
	}
	must(t, errors.Join(w.Close(noState), s.Close()))
	if needsCheck(s.path) {
		t.Error("it would be checked after a stop")
	}
	damage(t, s.path)
	wantRefused(t, s.path)
}

func TestDamageUnderAWholeSealStopsWritesAndTheNextStart(t *testing.T) {
	s, w := bigStore(t)
	must(t, errors.Join(w.Close(noState), s.Close()))
	damaged, sealed := damage(t, s.path)
	must(t, os.Chtimes(s.path, time.Time{}, sealed)) // as when the disk itself is at fault

	s, err := Open(s.path, acceptAny)
	must(t, err)
	w = writer(t, s, "a")
	if _, err := w.Log().Last(KindMessage, 5); !errors.Is(err, errCorrupt) || !strings.Contains(err.Error(), s.path) {
		t.Errorf("reading gave %v", err)
	}
	if _, err := w.Insert(Record{Kind: KindMessage, Num: 5, Data: noState}, noState); !errors.Is(err, errCorrupt) {
		t.Errorf("writing gave %v", err)
	}
	must(t, s.Close())
	const header = 100 // it names the journal's mode, and counts the times that this changed
	if now, _ := os.ReadFile(s.path); !bytes.Equal(now[header:], damaged[header:]) {
		t.Error("the file was changed")
	}
	wantRefused(t, s.path)
}
