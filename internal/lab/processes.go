package lab

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

// Process is a live process.
type Process struct {
	PID int
	// Command is its arguments, joined by spaces.
	Command string
}

// Processes lists the lab's live processes: those whose environment or working directory points
// into the lab, and their descendants.
func (l *Lab) Processes() []Process {
	l.t.Helper()
	entries, err := os.ReadDir("/proc")
	must(l.t, err)
	var found []Process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if _, alive := status(pid); alive && l.owns(pid) {
			command := strings.ReplaceAll(strings.TrimRight(readProc(pid, "cmdline"), "\x00"), "\x00", " ")
			found = append(found, Process{PID: pid, Command: command})
		}
	}
	return found
}

func (l *Lab) owns(pid int) bool {
	for ; pid > 1 && pid != os.Getpid(); pid, _ = status(pid) {
		cwd, _ := os.Readlink(procPath(pid, "cwd"))
		if strings.HasPrefix(cwd, l.root+"/") || strings.Contains(readProc(pid, "environ"), "="+l.root+"/") {
			return true
		}
	}
	return false
}

// endProcesses goes round again for children born since the last listing.
func (l *Lab) endProcesses() {
	Eventually(l.t, "the lab's processes to end", func() bool {
		left := l.Processes()
		for _, p := range left {
			_ = syscall.Kill(p.PID, syscall.SIGKILL) // it may have just ended
		}
		return len(left) == 0
	})
}

func status(pid int) (parent int, alive bool) {
	// The state and the parent follow the name, which is in brackets and may hold anything.
	stat := readProc(pid, "stat")
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0, false
	}
	parent, _ = strconv.Atoi(fields[1])
	return parent, fields[0] != "Z" && fields[0] != "X"
}

// readProc gives nothing for a process that has ended.
func readProc(pid int, file string) string {
	data, _ := os.ReadFile(procPath(pid, file))
	return string(data)
}

func procPath(pid int, file string) string { return "/proc/" + strconv.Itoa(pid) + "/" + file }
