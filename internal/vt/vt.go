// Package vt is a terminal emulator for programs that read a screen rather than show it.
//
// Rows have absolute numbers, which stay the same as they scroll into the scrollback:
//
//	First() … Top()-1     the scrollback, whose rows no longer change, but for the last one's wrap mark
//	Top() … Top()+rows-1  the screen
//
// The alternate screen takes the numbers of the main one, and adds nothing to the scrollback.
package vt

import (
	"cmp"
	"math"
)

// DefaultScrollback is how many rows are kept above the screen unless Config says otherwise.
const DefaultScrollback = 20_000

// maxSize bounds columns and rows, as the kernel does.
const maxSize = math.MaxUint16

// Config describes an Emulator. The callbacks may be nil. Write calls them in the order of the
// stream. They may read the Emulator, which is then as it was at that point of the stream, but
// must not call Write.
type Config struct {
	// Cols and Rows are brought into the range from 2x1 to 65535x65535.
	Cols, Rows int
	// Scrollback is the most rows kept above the screen: DefaultScrollback if 0, none if negative.
	Scrollback int

	// Reply gets the answer to a query, for the program's input. It may keep the bytes.
	Reply func([]byte)
	// OnStatus gets each OSC 7501 report.
	OnStatus func(Status)
	// OnTitle gets the window's title when it changes.
	OnTitle func(string)
}

// Modes are what the program has switched on.
type Modes struct {
	AltScreen      bool
	AppCursorKeys  bool // arrows are to be sent as ESC O A rather than ESC [ A
	BracketedPaste bool
	CursorVisible  bool
	FocusReports   bool
	// Synchronized: a frame is half drawn. A program may never finish it, so bound any wait.
	Synchronized bool
}

// Emulator is a screen and its scrollback. It is not safe for concurrent use.
type Emulator struct {
	config     Config
	cols, rows int
	parser     parser

	screen  *screen // the one that shows
	main    *screen
	history history
	changes Changes
	packer  packer

	cursor
	regionTop, regionEnd int // the rows that scroll; regionEnd is not one of them
	tabs                 []bool
	lastRune             rune // for REP

	modes                     Modes
	autowrap, insert, newline bool
	title                     string
}

// cursor is what DECSC saves.
type cursor struct {
	// x is cols once the last column is written: the wrap waits for the next character.
	x, y     int
	pen      Style
	origin   bool
	graphics [2]bool // whether G0 and G1 are the line-drawing set
	shift    int     // which of them is in use
}

// New makes a blank Emulator.
func New(config Config) *Emulator {
	e := &Emulator{config: config, changes: noChanges}
	e.cols, e.rows = clamp(config.Cols, 2, maxSize), clamp(config.Rows, 1, maxSize)
	e.history.limit = max(0, cmp.Or(config.Scrollback, DefaultScrollback))
	e.main = newScreen(e.rows)
	e.screen = e.main
	e.softReset()
	e.resetTabs()
	return e
}

func clamp(n, low, high int) int { return max(low, min(n, high)) }

// softReset is DECSTR, but leaves autowrap on, as xterm does.
func (e *Emulator) softReset() {
	e.cursor = cursor{x: e.x, y: e.y}
	e.screen.saved = cursor{}
	e.regionTop, e.regionEnd = 0, e.rows
	e.autowrap, e.insert = true, false
	e.modes.CursorVisible, e.modes.AppCursorKeys = true, false
}

// reset is RIS. It spares the scrollback, which may hold text that nobody has read.
func (e *Emulator) reset() {
	e.useAltScreen(false)
	e.clearScreen()
	e.x, e.y, e.lastRune = 0, 0, 0
	e.modes, e.newline = Modes{}, false
	e.softReset()
	e.resetTabs()
}
