package api

import (
	"bytes"
	"encoding/json"
	"testing"
)

// FuzzCountValues compares the count with a decoder's.
func FuzzCountValues(f *testing.F) {
	for _, seed := range []string{`1`, `[ ]`, `{"a,[":["\\","\",",{ },[[0]]], "b":null}`, `["\`, "\ufeff{}"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got := countValues(data, len(data)+1)
		if !json.Valid(data) {
			return
		}
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if want := valuesOf(decoder); got != want {
			t.Errorf("%s has %d values, not %d", data, want, got)
		}
	})
}

func valuesOf(decoder *json.Decoder) int {
	count := 1
	token, _ := decoder.Token()
	if open, ok := token.(json.Delim); ok {
		for decoder.More() {
			if open == '{' {
				_, _ = decoder.Token()
			}
			count += valuesOf(decoder)
		}
		_, _ = decoder.Token()
	}
	return count
}
