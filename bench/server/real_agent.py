"""Runs the benchmark in ../turn, which is in Go because the lab is."""
import os
import re
import subprocess
from pathlib import Path

from waiting import Failed


def turn(binary: Path) -> dict[str, float]:
    """Turns of the real Claude Code in the lab, directly and through the server."""
    # With the flags of `make build`, so that it reuses that compile.
    command = ["go", "test", "-trimpath", "-vet=off", "-run=^$", "-bench=.", "-benchtime=1x", f"-server={binary}"]
    ran = subprocess.run(command, cwd=Path(__file__).parent.with_name("turn"), env={**os.environ, "CGO_ENABLED": "0"},
                         stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    if ran.returncode:
        raise Failed(ran.stdout)
    return {name: float(value) for value, name in re.findall(r"\t *(-?[\d.]+) ([\w-]+)", ran.stdout)}
