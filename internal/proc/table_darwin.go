package proc

import (
	"encoding/binary"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// bootID tells this boot from others.
var bootID = sync.OnceValue(func() string {
	id, _ := unix.Sysctl("kern.bootsessionuuid")
	return id
})

func processTable() []entry {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	table := make([]entry, len(infos))
	for i := range infos {
		table[i] = entryOf(&infos[i])
	}
	return table
}

func lookUp(pid int) (entry, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return entry{}, false
	}
	return entryOf(info), true
}

func entryOf(info *unix.KinfoProc) entry {
	const zombie = 5 // SZOMB in sys/proc.h
	pid := int(info.Proc.P_pid)
	session := 0
	if pid != 0 { // to getsid, 0 means the caller
		session, _ = unix.Getsid(pid)
	}
	return entry{
		pid:     pid,
		parent:  int(info.Eproc.Ppid),
		session: session,
		start:   uint64(info.Proc.P_starttime.Nano()),
		dead:    info.Proc.P_stat == zombie,
	}
}

func (e entry) startTime() time.Time { return time.Unix(0, int64(e.start)) }

// environOf reads argc, the program's path, padding, the arguments and then the environment.
func environOf(pid int) []string {
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return nil
	}
	argc := int(binary.NativeEndian.Uint32(raw))
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return words[min(argc, len(words)):]
}

// ownProgram says how a child can run our program.
func ownProgram() (path string, files []*os.File, err error) {
	path, err = os.Executable()
	return path, nil, err
}
