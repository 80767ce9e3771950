package vt

// Color is Default, or a value of Indexed or RGB.
type Color uint32

// Default is the terminal's own foreground or background.
const Default Color = 0

const (
	indexedColor Color = 1 << 8
	rgbColor     Color = 1 << 24
	colorBits          = 25
	colorMask          = 1<<colorBits - 1
)

// Indexed is a color of the palette. The 8 basic colors are 0 to 7, and their bright forms 8 to 15.
func Indexed(i uint8) Color { return indexedColor | Color(i) }

// RGB is a direct color.
func RGB(r, g, b uint8) Color { return rgbColor | Color(r)<<16 | Color(g)<<8 | Color(b) }

// Index is the inverse of Indexed.
func (c Color) Index() (i uint8, ok bool) { return uint8(c), c&^0xff == indexedColor }

// RGB is the inverse of the function RGB.
func (c Color) RGB() (r, g, b uint8, ok bool) {
	return uint8(c >> 16), uint8(c >> 8), uint8(c), c&rgbColor != 0
}

// Attr is a set of text attributes.
type Attr uint8

// The attributes.
const (
	Bold Attr = 1 << iota
	Dim
	Italic
	Underline
	Inverse
	Hidden
	Strike
)

// Style is how text looks. The zero Style is plain, and is also that of erased cells.
type Style struct {
	fg, bg uint32 // the attributes are above the color in fg, so that a cell takes 12 bytes
}

// Fg is the foreground as it was set, whether or not the style is Inverse.
func (s Style) Fg() Color { return Color(s.fg & colorMask) }

// Bg is the background as it was set.
func (s Style) Bg() Color { return Color(s.bg) }

// Attrs returns all the attributes.
func (s Style) Attrs() Attr { return Attr(s.fg >> colorBits) }

// Has says whether the style has any of these attributes.
func (s Style) Has(attrs Attr) bool { return s.Attrs()&attrs != 0 }

// What each SGR code switches on or off.
var (
	attrsOn  = [30]Attr{1: Bold, 2: Dim, 3: Italic, 4: Underline, 7: Inverse, 8: Hidden, 9: Strike, 21: Underline}
	attrsOff = [30]Attr{22: Bold | Dim, 23: Italic, 24: Underline, 27: Inverse, 28: Hidden, 29: Strike}
)

// setStyle is SGR.
func (e *Emulator) setStyle() {
	p := &e.parser
	fg, bg, attrs := e.pen.Fg(), e.pen.Bg(), e.pen.Attrs()
	for i := 0; i < p.count; {
		code := p.params[i]
		parts := p.subParams(i)
		i += 1 + len(parts)
		switch {
		case code == 0:
			fg, bg, attrs = Default, Default, 0
		case code == 4 && len(parts) > 0 && parts[0] == 0:
			attrs &^= Underline
		case code < len(attrsOn):
			attrs = attrs&^attrsOff[code] | attrsOn[code]
		case code == 38, code == 48, code == 58: // the last is the underline's, which is not kept
			if len(parts) > 4 && parts[0] == 2 { // 38:2:SPACE:R:G:B
				parts = []int{2, parts[2], parts[3], parts[4]}
			}
			color, size := extendedColor(parts)
			if len(parts) == 0 {
				color, size = extendedColor(p.params[i:p.count])
				i += max(size, 1)
			}
			if size > 0 && code == 38 {
				fg = color
			} else if size > 0 && code == 48 {
				bg = color
			}
		case code == 39:
			fg = Default
		case code == 49:
			bg = Default
		case code%10 > 7:
		case code/10 == 3, code/10 == 9:
			fg = Indexed(uint8(code%10 + code/90*8))
		case code/10 == 4, code/10 == 10:
			bg = Indexed(uint8(code%10 + code/100*8))
		}
	}
	e.pen = Style{fg: uint32(fg) | uint32(attrs)<<colorBits, bg: uint32(bg)}
}

// extendedColor reads 5;INDEX or 2;R;G;B, and says how many parameters that was, or 0.
func extendedColor(params []int) (Color, int) {
	switch {
	case len(params) >= 2 && params[0] == 5:
		return Indexed(uint8(params[1])), 2
	case len(params) >= 4 && params[0] == 2:
		return RGB(uint8(params[1]), uint8(params[2]), uint8(params[3])), 4
	}
	return Default, 0
}
