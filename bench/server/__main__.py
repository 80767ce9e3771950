"""Measure an agentapi binary from outside, and print a table. See docs/performance.md.

Exit status 1 means that a probe of that binary could not finish, not that it missed a target.
"""
import argparse
import functools
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import real_agent
import system
import table
from agentapi import AgentAPI
from probes import PROBES, Figures
from sandbox_agent import SandboxAgent
from server import Subject
from waiting import Failed, NotApplicable

MODES = ["pty", "acp"]
PROBE_SECONDS = 300


def executable(path: str) -> Path:
    if not os.path.isfile(path) or not os.access(path, os.X_OK):
        raise argparse.ArgumentTypeError(f"{path} is not an executable file")
    return Path(path).resolve()


def expire(*_: object) -> None:
    raise Failed(f"it took over {PROBE_SECONDS} s")


def run(name: str, who: str, measure: Callable[[], Figures], into: Figures) -> bool:
    """Add a probe's figures, and say whether it went well."""
    began = time.monotonic()
    signal.alarm(PROBE_SECONDS)
    try:
        into.update({f"{name}.{key}": value for key, value in measure().items()})
        print(f"{name}, {who}: {time.monotonic() - began:.0f} s, load {os.getloadavg()[0]:.1f}", file=sys.stderr)
    except NotApplicable:
        pass
    except Exception as error:  # one broken probe must not lose the other figures
        print(f"{name}, {who}: FAILED: {type(error).__name__}: {error}", file=sys.stderr)
        return False
    finally:
        signal.alarm(0)
    return True


def peer_subjects(binary: Path, modes: list[str]) -> list[Subject]:
    version = subprocess.run([binary, "--version"], env={"HOME": tempfile.mkdtemp()}, capture_output=True, check=False)
    if version.stdout.startswith(b"sandbox-agent"):
        return [Subject(SandboxAgent, binary, "acp")]
    return [Subject(AgentAPI, binary, mode) for mode in modes]


def measure_all(binary: Path, peer_binary: Path | None, names: list[str], modes: list[str]) -> bool:
    ours: table.Results = {mode: {} for mode in [*modes, "native"]}
    finished = True
    if "turn" in names:  # first, since Go may need the network, and the lab isolates itself
        finished = run("turn", "native", functools.partial(real_agent.turn, binary), ours["native"])
    system.isolate()
    system.allow_many_files()
    peers = peer_subjects(peer_binary, modes) if peer_binary else []
    theirs: table.Results = {peer.mode: {} for peer in peers}
    for name in filter(PROBES.__contains__, names):  # probe by probe, so that both meet the same load
        for mode in modes:
            finished &= run(name, mode, functools.partial(PROBES[name], Subject(AgentAPI, binary, mode)), ours[mode])
        for peer in peers:
            run(name, "peer " + peer.mode, functools.partial(PROBES[name], peer), theirs[peer.mode])
    if "acp" in theirs:
        theirs.setdefault("pty", theirs["acp"])  # a peer with no terminal mode
    print(table.render(ours, theirs))
    return finished


def main() -> int:
    known = {name: measure.__doc__ for name, measure in PROBES.items()} | {"turn": real_agent.turn.__doc__}
    parser = argparse.ArgumentParser("bench/server", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter,
                                     epilog="probes:\n" + "\n".join(f"  {name:9} {doc}" for name, doc in known.items()))
    parser.add_argument("binary", type=executable)
    parser.add_argument("probes", nargs="*", default=[], help="default: all")
    parser.add_argument("--peer", type=executable, help="sandbox-agent, or a binary with AgentAPI's command line")
    parser.add_argument("--mode", choices=MODES, help="default: both")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.probes if name not in known]:
        parser.error(f"there is no probe {unknown[0]}, only: {' '.join(known)}")
    signal.signal(signal.SIGALRM, expire)
    # Handling these also keeps an "ignored" that we inherited from reaching the servers.
    for stop in (signal.SIGINT, signal.SIGHUP, signal.SIGTERM):
        signal.signal(stop, lambda number, _: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="bench-") as tempfile.tempdir:
        modes = [options.mode] if options.mode else MODES
        return 0 if measure_all(options.binary, options.peer, options.probes or list(known), modes) else 1


if __name__ == "__main__":
    sys.exit(main())
