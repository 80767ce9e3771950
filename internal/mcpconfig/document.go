package mcpconfig

import (
	"bytes"
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"
)

// A Format is a syntax of settings files.
type Format interface {
	// parse reads a text with no BOM. A blank one is an empty object.
	parse(text []byte) (object, error)
	// entries and rewrite are given only a text that parses, with an object or nothing at the key.
	entries(text []byte, root object, key string) Servers
	rewrite(d *document, entries Servers) ([]byte, error)
}

const byteOrderMark = "\uFEFF"

// A document is a file's content, understood.
type document struct {
	format Format
	key    string
	// bom and text are the content, and newline is how its lines end.
	bom, text []byte
	newline   string
	root      object
	entries   Servers
}

func parse(format Format, key string, data []byte) (*document, error) {
	d := &document{format: format, key: key, text: bytes.TrimPrefix(data, []byte(byteOrderMark)), newline: "\n"}
	d.bom = data[:len(data)-len(d.text)]
	if first, _, found := bytes.Cut(d.text, []byte("\n")); found && bytes.HasSuffix(first, []byte("\r")) {
		d.newline = "\r\n"
	}
	for at := 0; at < len(d.text); {
		r, size := utf8.DecodeRune(d.text[at:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return nil, faultAt(d.text, at, "the text is not UTF-8")
		}
		at += size
	}
	var err error
	if d.root, err = format.parse(d.text); err != nil {
		return nil, err
	}
	if value, found := d.root[key]; found && key != "" {
		if _, ok := value.(object); !ok {
			return nil, fmt.Errorf("%q must hold the servers by name", key)
		}
	}
	d.entries = format.entries(d.text, d.root, key)
	return d, nil
}

func faultAt(text []byte, offset int, message string) error {
	before := text[:max(0, min(offset, len(text)))]
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]) + 1
	return fmt.Errorf("line %d, column %d: %s", bytes.Count(before, []byte("\n"))+1, column, message)
}

// with is the content with these entries. It is read back, so a slip of the editors damages nothing.
func (d *document) with(entries Servers) ([]byte, error) {
	text, err := d.format.rewrite(d, entries)
	if err != nil {
		return nil, err
	}
	data := append(bytes.Clone(d.bom), text...)
	after, err := parse(d.format, d.key, data)
	if err != nil || !after.holds(entries) || !same(d.rest(), after.rest()) {
		return nil, refuse(ErrUnusable, "agentapi cannot make this change without harm to the rest of the file: make it by hand")
	}
	return data, nil
}

func (d *document) holds(entries Servers) bool { return maps.EqualFunc(d.entries, entries, sameJSON) }

// rest is all but the entries.
func (d *document) rest() object {
	if d.key == "" {
		return nil
	}
	rest := maps.Clone(d.root)
	delete(rest, d.key)
	return rest
}

// lines gives new text the document's line ends.
func (d *document) lines(text string) string { return strings.ReplaceAll(text, "\n", d.newline) }
