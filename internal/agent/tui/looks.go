package tui

import "github.com/agentapi/agentapi/internal/vt"

// looks are the styles by which a mark is told from a reply that has the same text.
type looks struct {
	// lead is that of the row's first character, text of the mark's group and end of the last.
	lead, text, end vt.Style
	// frame is that of the input box's edge.
	frame vt.Style
}

func italic(l looks) bool  { return l.text.Has(vt.Italic) }
func bold(l looks) bool    { return l.text.Has(vt.Bold) }
func dim(l looks) bool     { return l.text.Has(vt.Dim) }
func shaded(l looks) bool  { return l.text.Bg() != vt.Default }
func colored(l looks) bool { return l.text.Fg() != vt.Default }
func framed(l looks) bool  { return l.lead.Fg() == l.frame.Fg() }

// grey is the middle of the palette's ramp, which light and dark themes both use for remarks.
func grey(l looks) bool {
	i, ok := l.lead.Fg().Index()
	return ok && i >= 240 && i <= 249
}

// red is a color of the palette with more red in it than green or blue.
func red(l looks) bool {
	i, _ := l.lead.Fg().Index()
	if i < 16 || i >= 232 {
		return i == 1 || i == 9
	}
	r, g, b := (i-16)/36, (i-16)/6%6, (i-16)%6
	return r > g+1 && r > b+1 && b >= g
}

// tinted is a row that is all in one color, and not the white of text.
func tinted(l looks) bool {
	i, _ := l.lead.Fg().Index()
	return l.lead.Fg() != vt.Default && l.lead.Fg() == l.end.Fg() && i != 15 && i < 250
}
