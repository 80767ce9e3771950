// Package console is the terminal's side of the commands: it shows what agents do and asks their
// requests. It knows a server only through the public client, and keeps agents' words from acting
// on the terminal.
package console

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"
)

// Note tells the user something on stderr.
func Note(format string, args ...any) {
	fmt.Fprint(os.Stderr, marked("*", fmt.Sprintf(format, args...)))
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// Print writes text to stdout: exactly, unless that is a terminal.
func Print(text string) error {
	if isTerminal(os.Stdout) && text != "" {
		text = strings.TrimSuffix(visible(text), "\n") + "\n"
	}
	_, err := io.WriteString(os.Stdout, text)
	return err
}

// PrintJSON prints a value on one line.
func PrintJSON(v any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return err
	}
	return Print(text.String())
}

// PrintTable prints aligned columns, with a dash in each empty cell.
func PrintTable(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, cells := range rows {
		for i := range cells {
			cells[i] = cmp.Or(Printable(cells[i]), "-")
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // Flush reports the error
	}
	return table.Flush()
}
