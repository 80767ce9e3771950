package app

import (
	"bytes"
	"encoding/json"
	"testing"
)

func TestTheDatabaseNeverTakesTheStateFilesName(t *testing.T) {
	for file, want := range map[string]string{"a/state.json": "a/state.db", "a.b/state": "a.b/state.db", "s.DB": "s.DB.db", "a/.state": "a/.state.db"} {
		if got := databaseBeside(file); got != want {
			t.Errorf("%s: got %s, want %s", file, got, want)
		}
	}
}

func FuzzParseStateFile(f *testing.F) {
	f.Add([]byte(`{"version":1,"messages":[{"message":"a","role":"User","time":"9999-12-31T23:59:59-01:00"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		history, err := parseStateFile(data)
		if err == nil && len(history.Moments) > 0 && !json.Valid(bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))) {
			t.Fatal("messages came out of a file that is not JSON")
		}
	})
}
