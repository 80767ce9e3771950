package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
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

func readProc(pid int, name string) ([]byte, error) {
	return os.ReadFile("/proc/" + strconv.Itoa(pid) + "/" + name)
}

// The fields of proc_pid_stat(5), counted from the one after the name.
const (
	statState, statParent, statSession     = 0, 1, 3
	statThreads, statStart                 = 17, 19
	statMemorySize, statCodeStart, statLen = 20, 23, 24
)

// statOf returns nil if there is no such process.
func statOf(pid int) []string {
	stat, _ := readProc(pid, "stat")
	// The name, in parentheses, may hold any character.
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) < statLen {
		return nil
	}
	return fields
}

func lookUp(pid int) (entry, bool) {
	stat := statOf(pid)
	if stat == nil {
		return entry{}, false
	}
	e := entry{pid: pid}
	e.parent, _ = strconv.Atoi(stat[statParent])
	e.session, _ = strconv.Atoi(stat[statSession])
	e.start, _ = strconv.ParseUint(stat[statStart], 10, 64)
	// A process shows as a zombie once its first thread has ended, though others may run.
	e.dead = stat[statState] == "X" || stat[statState] == "Z" && stat[statThreads] == "1"
	return e, true
}

// startTime counts from the boot in ticks, of which user space always sees 100 a second.
func (e entry) startTime() time.Time {
	var up unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &up) // it fails only for an unknown clock
	return time.Now().Add(time.Duration(e.start)*10*time.Millisecond - time.Duration(up.Nano()))
}

func environOf(pid int) []string {
	env, err := readProc(pid, "environ")
	if err == nil && !bytes.Contains(env, []byte(marksVar)) {
		// During an exec the environment reads as empty or cut short, which would hide a daemon
		// that was started just before its parent exited.
		for deadline := time.Now().Add(orphanGrace); loading(pid) && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		env, _ = readProc(pid, "environ")
	}
	return strings.Split(string(env), "\x00")
}

// loading says whether a process is in the middle of an exec: it has memory, but no code yet.
func loading(pid int) bool {
	stat := statOf(pid)
	return stat != nil && stat[statMemorySize] != "0" && stat[statCodeStart] == "0"
}

// ownProgram says how a child that inherits files can run our program, even after an update has
// replaced or removed it.
func ownProgram() (path string, files []*os.File, err error) {
	f, err := os.Open("/proc/self/exe")
	return "/proc/self/fd/3", []*os.File{f}, err
}
