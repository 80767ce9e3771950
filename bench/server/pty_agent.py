"""A stand-in agent in a terminal: a line editor with a "> " prompt and bracketed paste."""
import os
import sys
import termios
from collections.abc import Iterator

from script import answer

PASTE_ON, PASTE_OFF = "\x1b[200~", "\x1b[201~"


def write(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def messages() -> Iterator[str]:
    pending, line = "", ""
    while data := os.read(0, 65536):
        pending += data.decode("ascii")
        while pending:
            if pending.startswith(PASTE_ON):
                pasted, closed, rest = pending.removeprefix(PASTE_ON).partition(PASTE_OFF)
                if not closed:
                    break
                pending, line = rest, line + pasted
                write(pasted)
                continue
            if PASTE_ON.startswith(pending):
                break  # the rest of the marker is still to come
            key, pending = pending[0], pending[1:]
            if key in "\r\n":
                write("\n")
                yield line
                line = ""
            elif key in "\b\x7f":
                write("\b \b" if line else "")
                line = line[:-1]
            else:
                line += key
                write(key)


def main() -> None:
    mode = termios.tcgetattr(0)
    mode[0] &= ~termios.ICRNL
    mode[3] &= ~(termios.ICANON | termios.ECHO)
    mode[6][termios.VMIN], mode[6][termios.VTIME] = 1, 0
    termios.tcsetattr(0, termios.TCSANOW, mode)
    write("\x1b[?2004hstand-in agent\n> ")
    for text in messages():
        if text:
            answer(text, write)
        write("> ")


if __name__ == "__main__":
    main()
