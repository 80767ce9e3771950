package e2e

import "testing"

func TestSubtlyDamagedStateFilesAreRefusedUntouched(t *testing.T) {
	t.Parallel()
	f := makeStateFiles(t)
	for _, bad := range []badState{
		{name: "truncated within a page", file: f.clean[:len(f.clean)-100], says: "corrupt"},
		{name: "crashed and emptied", log: f.log, says: "corrupt"},
		{name: "one byte", file: "\n", says: "corrupt"},
		{name: "table missing", file: f.clean, statement: "DROP TABLE chunks", says: "corrupt"},
	} {
		t.Run(bad.name, func(t *testing.T) { f.refused(t, bad) })
	}
}

func TestRefusalLeavesNoFileBehind(t *testing.T) {
	t.Parallel()
	f := makeStateFiles(t)
	for _, bad := range []badState{
		{name: "foreign in WAL mode", statement: "PRAGMA journal_mode = WAL; CREATE TABLE notes (text)", says: "another program's"},
		{name: "crashed, other directory", file: f.crashed, log: f.log, elsewhere: true, says: "in the directory"},
	} {
		t.Run(bad.name, func(t *testing.T) {
			before, after := f.refused(t, bad)
			after.is(before)
		})
	}
}
