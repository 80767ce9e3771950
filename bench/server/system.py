"""What the benchmark asks of Linux: isolation, clean-up, and a process's CPU and memory."""
import contextlib
import ctypes
import fcntl
import os
import resource
import signal
import socket
import struct
import sys
import time
from pathlib import Path

CLONE_NEWNET, CLONE_NEWUSER = 0x40000000, 0x10000000
PR_SET_CHILD_SUBREAPER, SIOCSIFFLAGS, IFF_UP = 36, 0x8914, 1
libc = ctypes.CDLL(None, use_errno=True)


def isolate() -> None:
    """Enter a network namespace with only loopback, and adopt orphaned descendants."""
    uid, gid = os.geteuid(), os.getegid()
    if libc.unshare(CLONE_NEWNET | (CLONE_NEWUSER if uid else 0)):
        sys.exit("cannot make a network namespace: " + os.strerror(ctypes.get_errno()))
    if uid:
        for name, text in (("setgroups", "deny"), ("uid_map", f"{uid} {uid} 1"), ("gid_map", f"{gid} {gid} 1")):
            Path("/proc/self", name).write_text(text)
    with socket.socket() as s:
        fcntl.ioctl(s, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def allow_many_files() -> None:
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.parent.name))
    return found


def end_descendants() -> None:
    """Whatever a dead server leaves behind has become our own child."""
    while mine := children():
        for pid in mine:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def cpu_seconds(pid: int) -> float:
    """Counts threads that have ended too, but no children."""
    clock = ctypes.c_int()
    if code := libc.clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(code, os.strerror(code))
    return time.clock_gettime(clock.value)


def mib(pid: int, field: str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(field + ":")[2].split()[0]) / 1024
