package proc

import (
	"os"
	"strconv"
	"strings"
	"sync"
)

// bootID tells this boot from others, since start times count from the boot.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return strings.TrimSpace(string(id))
})

func processTable() []entry {
	names, _ := os.ReadDir("/proc")
	var table []entry
	for _, name := range names {
		if pid, err := strconv.Atoi(name.Name()); err == nil {
			if e, ok := lookUp(pid); ok {
				table = append(table, e)
			}
		}
	}
	return table
}

func lookUp(pid int) (entry, bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return parseStat(pid, string(stat))
}

// parseStat reads the format of proc_pid_stat(5).
func parseStat(pid int, stat string) (entry, bool) {
	// The name, in parentheses, may hold any character.
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	const state, parent, session, threads, start = 0, 1, 3, 17, 19
	if len(fields) <= start {
		return entry{}, false
	}
	e := entry{pid: pid}
	e.parent, _ = strconv.Atoi(fields[parent])
	e.session, _ = strconv.Atoi(fields[session])
	e.start, _ = strconv.ParseUint(fields[start], 10, 64)
	// A process shows as a zombie once its first thread has ended, though others may run.
	e.dead = fields[state] == "X" || fields[state] == "Z" && fields[threads] == "1"
	return e, true
}

func environOf(pid int) []string {
	env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return strings.Split(string(env), "\x00")
}

// ownProgram says how a child that inherits files can run our program, even after an update has
// replaced or removed it.
func ownProgram() (path string, files []*os.File, err error) {
	f, err := os.Open("/proc/self/exe")
	return "/proc/self/fd/3", []*os.File{f}, err
}
