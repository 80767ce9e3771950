package store

import (
	"path/filepath"
	"slices"
	"testing"
)

func waiting(t *testing.T, o *Outbox) (types []string) {
	for letter := (Letter{}); ; types = append(types, letter.Type) {
		var err error
		letter, err = o.Next(letter.ID)
		if must(t, err); letter.ID == 0 {
			return types
		}
	}
}

func TestALetterIsCommittedWithItsChangeAndOutlivesItsSession(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	s, err := Open(path, acceptAny)
	must(t, err)
	a, b := writer(t, s, "a"), writer(t, s, "b")
	a.Post(Letter{Type: "second", Body: []byte("é")})
	a.Clear()
	b.Post(Letter{Type: "first"})
	must(t, b.Commit(noState))

	must(t, s.db.script("CREATE TEMP TRIGGER full BEFORE UPDATE ON sessions BEGIN SELECT raise(FAIL, 'full'); END"))
	if a.Commit(noState) == nil || !slices.Equal(waiting(t, s.Outbox), []string{"first"}) {
		t.Fatalf("after a failed commit %q wait", waiting(t, s.Outbox))
	}
	must(t, s.db.script("DROP TRIGGER full"))
	must(t, a.Close(noState))
	must(t, s.Delete("a"))
	must(t, s.Close())

	s, err = Open(path, acceptAny)
	must(t, err)
	defer func() { must(t, s.Close()) }()
	if got := waiting(t, s.Outbox); !slices.Equal(got, []string{"first", "second"}) || s.Outbox.Backlog() != (Backlog{Letters: 2, Bytes: 2}) {
		t.Fatalf("%q wait, as %+v", got, s.Outbox.Backlog())
	}
	// A reader's place must not hide what comes after the outbox has been empty.
	must(t, s.Outbox.RemoveThrough(2))
	must(t, s.Outbox.Add(Letter{Type: "third"}))
	if letter, err := s.Outbox.Next(2); err != nil || letter.Type != "third" {
		t.Fatalf("next is %+v (%v)", letter, err)
	}
}

func TestAFullOutboxDropsItsOldestLetters(t *testing.T) {
	s, err := Temporary()
	must(t, err)
	defer func() { must(t, s.Close()) }()
	o := s.Outbox
	o.maxLetters, o.maxBytes = 3, 10
	for _, step := range []struct {
		name string
		size int
		want []string
	}{
		{"a", 1, []string{"a"}}, {"b", 1, []string{"a", "b"}}, {"c", 4, []string{"a", "b", "c"}},
		{"d", 1, []string{"b", "c", "d"}}, {"e", 9, []string{"d", "e"}},
	} {
		must(t, o.Add(Letter{Type: step.name, Body: slices.Repeat([]byte("x"), step.size)}))
		if got := waiting(t, o); !slices.Equal(got, step.want) {
			t.Fatalf("%q wait, want %q", got, step.want)
		}
	}
	if n, err := o.Discard("e", "z"); n != 1 || err != nil || o.Backlog() != (Backlog{Letters: 1, Bytes: 1, Overflowed: 3}) {
		t.Fatalf("%d were discarded (%v), which leaves %+v", n, err, o.Backlog())
	}
}
