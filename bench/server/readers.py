"""Clients of event streams. They only note what came when; parsing waits until after the measurement."""
import contextlib
import http.client
import re
import selectors
import socket
import time
from collections.abc import Iterable
from typing import Self

from waiting import Failed, background, ms, now

LINE = re.compile(rb"L(\d{5}) T(\d{19})")


def delays(arrivals: Iterable[tuple[int, bytes]]) -> dict[bytes, float]:
    """For each of the stand-in's lines, the ms from its stamp to its first arrival."""
    first: dict[bytes, float] = {}
    rest = b""
    for at, data in arrivals:
        for number, stamp in LINE.findall(rest + data):
            first.setdefault(number, ms(at - int(stamp)))
        rest = (rest + data)[-32:]  # a line may span two reads
    return first


class Reader:
    """Reads one stream on a thread."""

    def __init__(self, stream: socket.socket) -> None:
        self.size = 0
        self.events: list[tuple[int, bytes]] = []
        background(lambda: self.read(stream))
        time.sleep(0.2)  # for the replay

    def read(self, stream: socket.socket) -> None:
        with contextlib.suppress(OSError, http.client.HTTPException), stream:
            reply, rest = http.client.HTTPResponse(stream), b""
            reply.begin()
            while data := reply.read1(1 << 20):
                at = now()
                self.size += len(data)
                *events, rest = (rest + data).split(b"\n\n")
                self.events += [(at, event) for event in events]

    def quiet(self) -> Self:
        """Wait until nothing more comes."""
        seen = -1
        while seen != self.size:
            seen = self.size
            time.sleep(0.5)
        return self


class Crowd:
    """Reads many streams on the caller's thread."""

    def __init__(self) -> None:
        self.arrivals: dict[socket.socket, list[tuple[int, bytes]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for stream in self.arrivals:
            stream.close()

    def add(self, stream: socket.socket) -> None:
        self.arrivals[stream] = []
        if not (head := stream.recv(1 << 16)).startswith(b"HTTP/1.1 200"):
            raise Failed(f"stream {len(self.arrivals)} was refused: {head[:200]!r}")

    def read_until(self, mark: bytes, seconds: float) -> None:
        """Read until each stream has had the mark or has ended, or the time is over."""
        end, buffer = time.monotonic() + seconds, memoryview(bytearray(1 << 20))
        with selectors.DefaultSelector() as waiting:
            for stream in self.arrivals:
                waiting.register(stream, selectors.EVENT_READ, stream)
            while waiting.get_map() and time.monotonic() < end:
                for key, _ in waiting.select(0.2):
                    data, got = b"", self.arrivals[key.data]
                    with contextlib.suppress(ConnectionError):
                        data = bytes(buffer[:key.data.recv_into(buffer)])
                    if not data or mark in (got[-1][1][-len(mark):] if got else b"") + data:
                        waiting.unregister(key.data)
                    got.append((now(), data))

    def delays(self) -> list[dict[bytes, float]]:
        return [delays(got) for got in self.arrivals.values()]
