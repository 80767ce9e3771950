"""Clocks, waits and the ways in which a probe ends early."""
import math
import threading
import time
from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")
now = time.time_ns  # the stand-ins stamp their lines with the same clock


class Failed(Exception):
    """The probe could not finish."""


class NotApplicable(Exception):
    """The server lacks what the probe measures."""


def ms(ns: int) -> float:
    return ns / 1e6


def percentile(values: Iterable[float], percent: int) -> float:
    ordered = sorted(values)
    if not ordered:
        raise Failed("there are no samples")
    return ordered[max(0, math.ceil(len(ordered) * percent / 100) - 1)]


def until(what: str, check: Callable[[], T], seconds: float = 30, step: float = 0.005) -> T:
    """Poll until check() is truthy, and return its value."""
    end = time.monotonic() + seconds
    while not (value := check()):
        if time.monotonic() > end:
            raise Failed("timed out waiting for " + what)
        time.sleep(step)
    return value


def background(work: Callable[[], object]) -> None:
    threading.Thread(target=work, daemon=True).start()
