package proc

import "golang.org/x/sys/unix"

// MaxInputLine is how many bytes of a line, before its end, a canonical terminal keeps.
const MaxInputLine = 1023

const getTermios, setTermios = unix.TIOCGETA, unix.TIOCSETA
