package mcpconfig

import (
	"bytes"

	"github.com/pelletier/go-toml/v2/unstable"
)

// A tomlNode says where a key is written. TOML lets a table be spread over the file.
type tomlNode struct {
	children map[string]*tomlNode
	// lines are its own: its header, or its key and value.
	lines []span
	// value is set if it is written as `key = value`.
	value *tomlInline
	// headed is set if it has a [header].
	headed bool
	// A new key of this table can go at offset end, if that is not 0, in a section whose header has
	// depth parts. Its other parts are then dotted.
	end, depth int
}

func (n *tomlNode) child(name string) *tomlNode {
	if n.children == nil {
		n.children = map[string]*tomlNode{}
	}
	if n.children[name] == nil {
		n.children[name] = &tomlNode{}
	}
	return n.children[name]
}

// A tomlInline is a value after an equals sign, with its members if it is a table.
type tomlInline struct {
	span
	members []member
	// values are by name, and nil for a member that is written with dotted keys.
	values map[string]*tomlInline
}

func spanOf(r unstable.Range) span { return span{int(r.Offset), int(r.Offset + r.Length)} }

// keyOf reads the parts of a header's or a pair's key, and where they are.
func keyOf(node *unstable.Node) (parts []string, at span) {
	for key := node.Key(); key.Next(); {
		if at.end = spanOf(key.Node().Raw).end; parts == nil {
			at.start = spanOf(key.Node().Raw).start
		}
		parts = append(parts, string(key.Node().Data))
	}
	return parts, at
}

func inlineOf(text []byte, pair *unstable.Node) *tomlInline {
	_, key := keyOf(pair)
	v := &tomlInline{span: span{skip(text, key.end, " \t="), spanOf(pair.Raw).end}, values: map[string]*tomlInline{}}
	for inner := pair.Value().Children(); pair.Value().Kind == unstable.InlineTable && inner.Next(); {
		parts, _ := keyOf(inner.Node())
		v.members = append(v.members, member{span: spanOf(inner.Node().Raw), name: parts[0]})
		if len(parts) == 1 {
			v.values[parts[0]] = inlineOf(text, inner.Node())
		}
	}
	return v
}

// outline maps a text that parses. It also finds where a new section goes: after the last of those
// under a key, or else at the end.
func outline(text []byte, key string) (root *tomlNode, newSection int) {
	root, newSection = &tomlNode{}, len(text)
	table, header := root, []string(nil)
	var parser unstable.Parser
	for parser.Reset(text); parser.NextExpression(); {
		statement := parser.Expression()
		parts, at := keyOf(statement)
		if statement.Kind == unstable.KeyValue {
			at = spanOf(statement.Raw)
		} else {
			table, header = root, parts
		}
		lines := span{lineStart(text, at.start), lineEnd(text, at.end)}
		node := table
		for _, part := range parts {
			if statement.Kind == unstable.KeyValue {
				node.end, node.depth = lines.end, len(header)
			}
			node = node.child(part)
		}
		if statement.Kind == unstable.KeyValue {
			node.value = inlineOf(text, statement)
		} else {
			table, node.headed, node.end, node.depth = node, true, lines.end, len(header)
			// The blank line before a header goes with it.
			if above := lineStart(text, max(0, lines.start-1)); len(bytes.TrimSpace(text[above:lines.start])) == 0 {
				lines.start = above
			}
		}
		if node.lines = append(node.lines, lines); len(header) > 0 && header[0] == key {
			newSection = lines.end
		}
	}
	return root, newSection
}
