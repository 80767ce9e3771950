package store

import (
	"encoding/json"
	"fmt"
	"testing"
)

// BenchmarkRange should give the same time for every length.
func BenchmarkRange(b *testing.B) {
	for _, length := range []int64{1000, 100_000} {
		s, err := Temporary()
		must(b, err)
		w := writer(b, s, "a")
		for num := range length {
			w.Add(Record{Kind: KindItem, Num: num, Data: json.RawMessage("{}")})
		}
		must(b, w.Commit(json.RawMessage("{}")))
		head, _ := w.Log().Head()
		b.Run(fmt.Sprint(length), func(b *testing.B) {
			for b.Loop() {
				_, err := w.Log().LastBefore(KindItem, 20, length/2, head.Seq)
				must(b, err)
				for _, err := range w.Log().Scan(Query{Kind: KindItem, Born: Range{length / 2, length/2 + 200}, At: head}) {
					must(b, err)
				}
			}
		})
		must(b, s.Close())
	}
}
