package lab

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// initName is the first argument of the namespaces' first process. The test's own follow.
const initName = "agentapi-lab-init"

var errNoNamespaces error

func isInit() bool { return os.Getpid() == 1 && os.Args[0] == initName }

// isIsolated asks the kernel rather than a variable, which a shell could inherit or a test drop.
func isIsolated() bool {
	cmdline, _ := os.ReadFile("/proc/1/cmdline")
	return strings.HasPrefix(string(cmdline), initName+"\x00")
}

// isolate runs this program again as the init of new namespaces, and returns its exit code.
func isolate(env []string) (int, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	attr := &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWNS,
		Pdeathsig:  unix.SIGKILL,
	}
	if uid, gid := os.Geteuid(), os.Getegid(); uid != 0 {
		// The user keeps their own IDs, since agents behave differently for root.
		attr.Cloneflags |= unix.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN}
	}
	runtime.LockOSThread() // Pdeathsig comes when the starting thread ends
	child, err := start(self, append([]string{initName, self}, os.Args[1:]...), env, attr)
	if err != nil {
		return 0, cannotIsolate(err)
	}
	return await(child, child)
}

// runInit prepares the namespaces, runs the tests and reaps orphans. When it exits, the kernel
// kills whatever is left.
func runInit() (int, error) {
	if err := mountProc(); err != nil {
		return 0, cannotIsolate(fmt.Errorf("mount /proc: %w", err))
	}
	if err := mountSmallDisk(); err != nil {
		return 0, cannotIsolate(fmt.Errorf("mount a tmpfs: %w", err))
	}
	if err := raiseLoopback(); err != nil {
		return 0, cannotIsolate(fmt.Errorf("bring up lo: %w", err))
	}
	if os.Geteuid() != 0 {
		runtime.LockOSThread() // capabilities belong to a thread
		var none [2]unix.CapUserData
		if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
			return 0, fmt.Errorf("drop capabilities: %w", err)
		}
	}
	child, err := start(os.Args[1], os.Args[1:], os.Environ(), nil)
	if err != nil {
		return 0, err
	}
	return await(child, anyChild)
}

func mountProc() error {
	// Without this the new mount would spread to the host.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	return unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
}

func mountSmallDisk() error {
	if err := os.Mkdir(smallDisk, 0o700); err != nil {
		return err
	}
	return unix.Mount("tmpfs", smallDisk, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "size=8m,mode=700")
}

func raiseLoopback() error {
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return errors.Join(unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request), unix.Close(fd))
}

// start runs a program on our standard streams, and passes it the signals that would end us for
// as long as we live. `go test` sends SIGQUIT to get the stacks of a test that hangs.
func start(path string, argv, env []string, attr *syscall.SysProcAttr) (pid int, err error) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM)
	child, err := os.StartProcess(path, argv, &os.ProcAttr{Env: env, Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: attr})
	if err != nil {
		return 0, err
	}
	go func() {
		for s := range signals {
			_ = child.Signal(s) // it may have just ended
		}
	}()
	return child.Pid, nil
}

const anyChild = -1

// await reaps the given process, or anyChild, until child ends. It returns the exit code as a
// shell would.
func await(child, reap int) (int, error) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(reap, &status, 0, nil)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case pid == child && status.Signaled():
			report(fmt.Errorf("the tests ended with signal: %s", status.Signal()))
			return 128 + int(status.Signal()), nil
		case pid == child:
			return status.ExitStatus(), nil
		}
	}
}
