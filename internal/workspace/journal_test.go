package workspace

import (
	"strings"
	"testing"
)

// FuzzJournal shows that a damaged one gives git nothing but object IDs.
func FuzzJournal(f *testing.F) {
	tree := `{"tree":"` + strings.Repeat("a", 40) + `"}`
	f.Add(`[{"task":"t","before":` + tree + `},{"before":` + tree + `,"after":` + tree + `}]`)
	f.Add(`[null]`)
	f.Fuzz(func(t *testing.T, data string) {
		j, err := parseJournal("ref", object{id: "root"}, object{data: data})
		if err != nil {
			return
		}
		for i, s := range j.steps {
			if trees := s.Before.Tree + j.end(i).Tree; len(trees) < 40 || strings.Trim(trees, "0123456789abcdef") != "" {
				t.Errorf("step %d names %q", i, trees)
			}
		}
	})
}
