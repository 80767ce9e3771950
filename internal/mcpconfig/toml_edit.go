package mcpconfig

import (
	"cmp"
	"slices"
)

// A tomlEditor changes only the values that differ, so a server that changes keeps its comments too.
type tomlEditor struct {
	splicer
	document *document
	root     *tomlNode
	// sections are new, and go at offset newSection once all else there is in place.
	sections   string
	newSection int
	// err is the first value that could not be written.
	err error
}

func newTOMLEditor(d *document, text []byte) *tomlEditor {
	e := &tomlEditor{splicer: splicer{text: text}, document: d}
	e.root, e.newSection = outline(text, d.key)
	return e
}

func (e *tomlEditor) servers(have, want object) {
	path, node := []string{e.document.key}, e.root.child(e.document.key)
	if node.value != nil {
		e.inline(path, node.value, have, want)
	} else {
		e.table(path, node, have, want)
	}
	if e.newSection == 0 && e.sections != "" {
		e.sections = e.sections[1:] // an empty file starts with no blank line
	}
	e.insert(e.newSection, e.document.lines(e.sections))
}

func (e *tomlEditor) render(path []string, value any) string {
	text, err := tomlValue(path, value)
	e.err = cmp.Or(e.err, err)
	return text
}

// pairs writes a line for each key of the table at a path, in a section whose header has depth parts.
func (e *tomlEditor) pairs(path []string, depth int, table object) (text string) {
	for _, key := range tomlKeys(table) {
		full := below(path, key)
		text += tomlKey(full[depth:]...) + " = " + e.render(full, table[key]) + "\n"
	}
	return text
}

func (e *tomlEditor) section(path []string, table object) {
	e.sections += "\n[" + tomlKey(path...) + "]\n" + e.pairs(path, len(path), table)
}

// table changes one that is written with headers or dotted keys.
func (e *tomlEditor) table(path []string, node *tomlNode, have, want object) {
	added := object{}
	for key := range have {
		if _, stays := want[key]; !stays {
			e.remove(node.child(key))
		}
	}
	for _, key := range tomlKeys(want) {
		old, found := have[key]
		oldTable, wasTable := old.(object)
		newTable, isTable := want[key].(object)
		switch child := node.child(key); {
		case found && same(old, want[key]):
		case child.value != nil:
			e.inline(below(path, key), child.value, old, want[key])
		case wasTable && isTable && (child.headed || len(newTable) > 0): // with no header, an empty one would vanish
			e.table(below(path, key), child, oldTable, newTable)
		case isTable && len(path) == 1:
			e.remove(child)
			e.section(below(path, key), newTable)
		default:
			e.remove(child)
			added[key] = want[key]
		}
	}
	switch {
	case len(added) == 0:
	case node.end == 0: // only the headers of its sub-tables name it
		e.section(path, added)
	default:
		e.insert(node.end, e.document.lines(e.pairs(path, node.depth, added)))
	}
}

// remove leaves the comments that have lines of their own: they may be about anything.
func (e *tomlEditor) remove(node *tomlNode) {
	for _, lines := range node.lines {
		e.replace(lines, "")
	}
	for _, child := range node.children {
		e.remove(child)
	}
}

// inline changes a value after an equals sign.
func (e *tomlEditor) inline(path []string, at *tomlInline, old, value any) {
	have, _ := old.(object)
	want, _ := value.(object)
	stays := func(m member) bool {
		value, wanted := want[m.name]
		return wanted && (at.values[m.name] != nil || same(have[m.name], value))
	}
	if !slices.ContainsFunc(at.members, stays) {
		e.replace(at.span, e.render(path, value))
		return
	}
	var added []string
	for _, key := range tomlKeys(want) {
		switch old, found := have[key]; {
		case found && same(old, want[key]):
		case at.values[key] != nil:
			e.inline(below(path, key), at.values[key], old, want[key])
		default:
			added = append(added, tomlKey(key)+" = "+e.render(below(path, key), want[key]))
		}
	}
	e.relist(at.members, stays, " ", added)
}
