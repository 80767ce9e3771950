"""One run of a server, whatever its API."""
import abc
import contextlib
import http.client
import json
import os
import shlex
import socket
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import system
from waiting import Failed, background, now, until


@dataclass(frozen=True)
class Subject:
    """A binary in one mode, "pty" or "acp"."""
    kind: "type[Server]"
    binary: Path
    mode: str

    def start(self, *flags: str, many: bool = False, home: Path | None = None) -> "Server":
        return self.kind(self, flags, many, home or Path(tempfile.mkdtemp()))


@dataclass(frozen=True)
class Turn:
    """Times in ns: of the POST, and of the agent's own notes."""
    sent: int
    received: int
    done: int


class Server(abc.ABC):
    """Has a HOME of its own and an empty environment. With many, it starts with no session."""
    health: str
    # The session that a server starts with.
    first: str

    def __init__(self, subject: Subject, flags: tuple[str, ...], many: bool, home: Path) -> None:
        self.subject, self.many, self.home = subject, many, home
        self.log, self.output = self.home / "agent.log", self.home / "server.log"
        self.log.touch()
        with socket.socket() as s:
            s.bind(("127.0.0.1", 0))
            self.port: int = s.getsockname()[1]
        self.agent = [sys.executable, "-SB", str(Path(__file__).with_name(subject.mode + "_agent.py")), str(self.log)]
        self.env = {"PATH": os.defpath, "HOME": str(self.home), "TMPDIR": str(self.home)}
        argv = [str(subject.binary), "server", "--port", str(self.port), *flags, *self.prepare()]
        with self.output.open("wb") as out:
            self.started = now()
            self.process = subprocess.Popen(argv, env=self.env, cwd=self.home, stdin=subprocess.DEVNULL,
                                            stdout=out, stderr=out, start_new_session=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        system.end_descendants()

    @abc.abstractmethod
    def prepare(self) -> list[str]:
        """Make the stand-in the server's agent, and return the rest of the command line."""

    @abc.abstractmethod
    def ready(self) -> Self:
        """Wait until the first session can take a message."""

    @abc.abstractmethod
    def add_session(self) -> str:
        """Start a session that has had one turn."""

    @abc.abstractmethod
    def post(self, session: str, text: str) -> None:
        """Send a message. This may wait for the whole reply."""

    @abc.abstractmethod
    def stable(self) -> bool:
        """Whether the server says that the turn is over."""

    @abc.abstractmethod
    def transcript(self) -> bytes:
        """What a client that comes afterwards can get of the replies."""

    @abc.abstractmethod
    def events_path(self, session: str) -> str: ...

    @abc.abstractmethod
    def ends_turn(self, event: bytes) -> bool: ...

    def install_agent(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\nexec {shlex.join(self.agent)}\n")
        path.chmod(0o700)

    def request(self, path: str, body: object = None) -> bytes:
        """GET, or POST if there is a body."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            if body is None:
                connection.request("GET", path)
            else:
                connection.request("POST", path, json.dumps(body).encode(), {"Content-Type": "application/json"})
            reply = connection.getresponse()
            data = reply.read()
        if reply.status // 100 != 2:
            raise Failed(f"{path} answered {reply.status}: {data[:200]!r}")
        return data

    def up(self) -> Self:
        def answers() -> bool:
            if self.process.poll() is not None:
                raise Failed("the server exited: " + self.output.read_text(errors="replace")[:200])
            with contextlib.suppress(ConnectionRefusedError):
                return bool(self.request(self.health))
            return False

        until("the first 200", answers, step=0.001)
        return self

    def noted(self, event: str) -> list[int]:
        notes = (line.split() for line in self.log.read_text().split("\n")[:-1])
        return [int(at) for name, at in notes if name == event]

    def post_aside(self, session: str, text: str) -> None:
        """Post on a thread, for a probe that may kill the server before it has answered."""
        def post() -> None:
            with contextlib.suppress(ConnectionError):
                self.post(session, text)

        background(post)

    def turn(self, text: str) -> Turn:
        before, sent = len(self.noted("done")), now()
        self.post(self.first, text)
        done = until("the agent", lambda: self.noted("done")[before:], step=0.02)[0]
        until("stable", self.stable, step=0.1)
        return Turn(sent, self.noted("received")[-1], done)

    def dial(self, session: str = "", stalled: bool = False) -> socket.socket:
        """Ask for an event stream. A stalled one has tiny buffers, so that the server soon feels it."""
        s = socket.socket()
        if stalled:
            s.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8192)
            s.setsockopt(socket.IPPROTO_TCP, socket.TCP_MAXSEG, 1400)
        s.connect(("127.0.0.1", self.port))
        s.sendall(f"GET {self.events_path(session or self.first)} HTTP/1.1\r\nHost: 127.0.0.1:{self.port}\r\n"
                  "Accept: text/event-stream\r\n\r\n".encode())
        return s

    def cpu(self) -> float:
        return system.cpu_seconds(self.process.pid)

    def mib(self, field: str = "VmRSS") -> float:
        return system.mib(self.process.pid, field)
