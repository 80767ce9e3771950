package lab

import (
	"os"
	"path/filepath"
	"sync"
)

// smallDisk is where the namespaces' init mounts a tmpfs, since the tests may not mount anything.
var smallDisk = filepath.Join(os.TempDir(), "small-disk")

var smallDiskInUse sync.Mutex

// SmallDisk returns an empty directory on a file system of 8 MiB, for a test to fill. There is
// only one, so it waits for any other test that has it.
func (l *Lab) SmallDisk() string {
	l.t.Helper()
	smallDiskInUse.Lock()
	l.t.Cleanup(smallDiskInUse.Unlock)
	dir, err := os.MkdirTemp(smallDisk, "")
	must(l.t, err)
	l.t.Cleanup(func() { must(l.t, os.RemoveAll(dir)) })
	return dir
}
