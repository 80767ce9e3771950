package proc

import (
	"crypto/rand"
	"os"
	"slices"
	"strings"
)

// marksVar lists the marks of every server and child that a process descends from.
const marksVar = "AGENTAPI_MARKS"

var (
	// inheritedMarks are ours if another server's agent runs us. Our children carry them on.
	inheritedMarks = strings.Fields(os.Getenv(marksVar))
	// serverMark is on all our children.
	serverMark = newMark()
)

// Environ returns base without our AGENTAPI_ variables, which hold secrets, and without those
// for which drop, if not nil, is true. Start adds the marks itself.
func Environ(base []string, drop func(name, value string) bool) []string {
	return slices.DeleteFunc(slices.Clone(base), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		return strings.HasPrefix(name, "AGENTAPI_") || drop != nil && drop(name, value)
	})
}

func newMark() string { return rand.Text() }

// marksEntry is the environment entry for a child with this mark.
func marksEntry(mark string) string {
	return marksVar + "=" + strings.Join(slices.Concat(inheritedMarks, []string{serverMark, mark}), " ")
}

// marksOf reads the marks of a running process.
func marksOf(pid int) []string {
	for _, entry := range environOf(pid) {
		if marks, ok := strings.CutPrefix(entry, marksVar+"="); ok {
			return strings.Fields(marks)
		}
	}
	return nil
}
