package vt

// screen is a ring of lines, each nil until it is first written.
type screen struct {
	ring []*line
	head int // where row 0 is
	// From used on, lines are empty. From inked on, they hold no more than spaces.
	used, inked int
	saved       cursor
}

func newScreen(rows int) *screen { return &screen{ring: make([]*line, rows)} }

// slot takes any y that is not negative, and counts round the ring.
func (s *screen) slot(y int) **line {
	i := s.head + y
	for i >= len(s.ring) {
		i -= len(s.ring)
	}
	return &s.ring[i]
}

func (s *screen) at(y int) *line { return *s.slot(y) }

func (s *screen) clear(y, end int) {
	for ; y < min(end, s.used); y++ {
		if l := s.at(y); l != nil {
			l.cut(0)
		}
	}
}

// scroll moves the rows from top up to end by n, upwards if n is positive, and opens empty rows.
func (s *screen) scroll(top, end, n int) {
	if top >= s.used {
		return
	}
	if n > 0 {
		s.clear(top, top+n)
	} else {
		s.clear(end+n, end)
		s.used = max(s.used, min(s.used-n, end))
		s.inked = max(s.inked, min(s.inked-n, end))
	}
	rows := len(s.ring)
	if 2*(end-top) <= rows {
		s.shift(top, end, n)
		return
	}
	// Fewer rows move if the ring turns and those outside the region are moved back.
	s.shift(end+min(n, 0), rows+top+max(n, 0), -n)
	s.head = (s.head + n + rows) % rows
}

// shift moves lines as scroll does. Those that it pushes out fill the gap, in any order.
func (s *screen) shift(top, end, n int) {
	swap := func(y int) {
		a, b := s.slot(y), s.slot(y+n)
		*a, *b = *b, *a
	}
	if n > 0 {
		for y := top; y+n < end; y++ {
			swap(y)
		}
	} else {
		for y := end - 1; y+n >= top; y-- {
			swap(y)
		}
	}
}

// history is the scrollback: a ring that grows until it has limit rows.
type history struct {
	ring        []packed
	head, limit int
	end         int // the number of the next row
	inkEnd      int // the number after that of the last row that is not blank
}

func (h *history) at(n int) *packed {
	return &h.ring[(h.head+len(h.ring)+n-h.end)%len(h.ring)]
}

func (h *history) push(row packed) {
	if h.end++; !row.blank() {
		h.inkEnd = h.end
	}
	if len(h.ring) < h.limit {
		h.ring = append(h.ring, row)
	} else if h.limit > 0 {
		h.ring[h.head] = row
		h.head = (h.head + 1) % h.limit
	}
}
