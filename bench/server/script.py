"""What both stand-in agents do with a message.

  stream N MS   N numbered lines of 64 characters, MS ms apart, each with the time
  pause S       a line, S seconds of silence, another line
  anything else is echoed

They note when a message is received and when its reply is done in the file that is their argument.
"""
import sys
import time
from collections.abc import Callable


def note(event: str) -> None:
    at = time.time_ns()
    with open(sys.argv[1], "a") as log:
        log.write(f"{event} {at}\n")


def answer(text: str, say: Callable[[str], None]) -> None:
    note("received")
    match text.split():
        case ["stream", count, gap]:
            start = time.monotonic()
            for i in range(int(count)):
                if (wait := start + i * float(gap) / 1000 - time.monotonic()) > 0:
                    time.sleep(wait)
                say(f"L{i + 1:05d} T{time.time_ns()} ".ljust(64, ".") + "\n")
        case ["pause", seconds]:
            say("thinking\n")
            time.sleep(float(seconds))
            say("finished thinking\n")
        case _:
            say(f"echo: {text}\n")
    note("done")
