package proc

import (
	"os"
	"slices"
	"strconv"
	"strings"
)

// Inherited gives a variable's values in a process and in each of its ancestors, nearest first.
// It so finds one that a program in between did not pass on.
func Inherited(pid int, name string) (values []string) {
	for seen := map[int]bool{}; pid > 0 && !seen[pid]; {
		seen[pid] = true
		for _, entry := range environOf(pid) {
			if value, ok := strings.CutPrefix(entry, name+"="); ok {
				values = append(values, value)
			}
		}
		e, _ := lookUp(pid) // one that has gone has the parent 0
		pid = e.parent
	}
	return values
}

// HolderOf finds a process that has the socket with this inode open, or gives 0. Only Linux tells.
func HolderOf(inode int) (pid int) {
	socket := "socket:[" + strconv.Itoa(inode) + "]"
	for _, e := range slices.Backward(processTable()) {
		dir := "/proc/" + strconv.Itoa(e.pid) + "/fd/"
		files, _ := os.ReadDir(dir) // another user's are closed to us
		for _, file := range files {
			if target, _ := os.Readlink(dir + file.Name()); target == socket {
				return e.pid
			}
		}
	}
	return 0
}
