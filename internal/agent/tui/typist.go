package tui

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/vt"
)

// maxFieldRows keeps a filled field within the rows in which we look for a dialog's options.
const maxFieldRows = maxOptionRows / 2

// fieldWidth is what a field surely holds of a row, in bytes, in a terminal of the usual width.
const fieldWidth = 60

var errNoSign = errors.New("the dialog does not respond to keys")

var _ agent.Typist = (*conn)(nil)

func (c *conn) Press(ctx context.Context, requestID, screen, keys string) error {
	return c.until(ctx, func(m *machine) (bool, error) {
		q, d := m.stillAsked(requestID)
		if q == nil || screen != "" && d.screen != screen {
			return false, agent.ErrNotPending
		}
		m.typed(keys)
		m.answerWith(q, keys)
		return true, nil
	})
}

func (c *conn) Fill(ctx context.Context, requestID, optionID, text string) error {
	rows := 0
	for line := range strings.Lines(text) {
		rows += 1 + len(line)/fieldWidth
	}
	if rows > maxFieldRows {
		return fmt.Errorf("the text is too long for the dialog's field, which takes about %d rows", maxFieldRows)
	}
	n, _ := strconv.Atoi(optionID) // 0 is no option
	f := filling{requestID: requestID, field: n - 1, from: -1, text: asText(text)}
	err := c.until(ctx, f.step)
	if err != nil && f.empty != nil {
		return fmt.Errorf("%w: %s", agent.ErrUnconfirmed, err.Error())
	}
	return err
}

// filling moves to a text field, pastes, and presses Enter only once the field shows the text.
type filling struct {
	requestID, text string
	// from is where the last arrow was pressed.
	field, from int
	// empty is the dialog as it was at the paste.
	empty *dialog
}

func (f *filling) step(m *machine) (done bool, err error) {
	if f.empty != nil {
		return f.submit(m), nil
	}
	switch q, d := m.stillAsked(f.requestID); {
	case q == nil:
		return false, agent.ErrNotPending
	case f.field < 0 || f.field >= len(d.choices) || !m.screen.Modes().BracketedPaste:
		// Typed plainly, a digit or a newline in the text could choose an option.
		return false, errors.New("the dialog takes no text")
	case d.selected == f.field:
		f.empty = d
		m.answerWith(q, esc+"[200~"+f.text+esc+"[201~")
	case d.selected != f.from:
		arrow, prefix := d.next, esc+"["
		if f.field < d.selected {
			arrow = d.previous
		}
		if m.screen.Modes().AppCursorKeys {
			prefix = esc + "O"
		}
		m.press(prefix + string(arrow))
		f.from = d.selected
	}
	return false, nil
}

// submit knows the dialog by its other options, since the text has changed its identity.
func (f *filling) submit(m *machine) bool {
	d, was := m.view.dialog, f.empty.choices
	if d == nil || m.asked != nil && m.asked.done != nil || d.selected != f.field || len(d.choices) != len(was) ||
		d.choices[f.field] == was[f.field] || !slices.Equal(d.choices[:f.field], was[:f.field]) {
		return false
	}
	if m.asked == nil { // so that the filled dialog is not reported as a new one
		m.asked = &question{id: f.requestID, identity: d.identity, answered: true, pressedAt: m.now}
	}
	m.press(enter)
	return true
}

// stillAsked finds an unanswered question that the screen shows at this moment.
func (m *machine) stillAsked(requestID string) (*question, *dialog) {
	q := m.asked
	if q == nil || q.id != requestID || q.answered || q.done != nil {
		return nil, nil
	}
	if d, _ := m.sight(); d != nil && d.identity == q.identity {
		return q, d
	}
	return nil, nil
}

func (m *machine) answerWith(q *question, keys string) {
	m.press(keys)
	q.answered, q.pressedAt = true, m.now
}

// until takes a step now, and again whenever the screen has changed.
func (c *conn) until(ctx context.Context, step func(*machine) (done bool, err error)) error {
	limit := time.NewTimer(keyLimit)
	defer limit.Stop()
	for {
		_, changed := c.watch(func(*vt.Emulator) string { return "" })
		var done bool
		err := c.do(func(m *machine) (err error) {
			if m.unseenAt.IsZero() { // else a frame is half drawn
				done, err = step(m)
			}
			return err
		})
		if errors.Is(err, errEnded) {
			return agent.ErrNotPending
		} else if done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-limit.C:
			return errNoSign
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
