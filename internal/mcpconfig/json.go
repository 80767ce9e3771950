package mcpconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
)

// JSON has no comments and no trailing commas: the agents would ignore a file with those.
type JSON struct{}

func blank(text []byte) bool { return skip(text, 0, space) == len(text) }

func (JSON) parse(text []byte) (object, error) {
	if blank(text) {
		return object{}, nil
	}
	// Unlike a decoder, this also minds what follows the value.
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return nil, faultAt(text, int(fault.Offset)-1, fault.Error())
	}
	value, err := decode(text)
	root, ok := value.(object)
	if err == nil && !ok {
		err = faultAt(text, skip(text, 0, space), "it must be a JSON object")
	}
	return root, err
}

// entries are cut from the text, since the order of their keys can matter to an agent.
func (JSON) entries(text []byte, _ object, key string) Servers {
	entries := Servers{}
	if at, found := jsonHolder(text, key); found {
		for _, m := range jsonMembers(text, at) {
			entries[m.name] = text[m.value.start:m.value.end]
		}
	}
	return entries
}

func jsonRoot(text []byte) span { return span{skip(text, 0, space), len(bytes.TrimRight(text, space))} }

// jsonHolder finds the object of the entries. Of two equal keys the last counts, as in JavaScript.
func jsonHolder(text []byte, key string) (at span, found bool) {
	if blank(text) || key == "" {
		return jsonRoot(text), !blank(text)
	}
	for _, m := range jsonMembers(text, jsonRoot(text)) {
		if m.name == key {
			at, found = m.value, true
		}
	}
	return at, found
}

// jsonMembers lists those of an object that is known to be well formed.
func jsonMembers(text []byte, at span) (members []member) {
	decoder := json.NewDecoder(bytes.NewReader(text[at.start:at.end]))
	offset := func() int { return at.start + int(decoder.InputOffset()) }
	for _, err := decoder.Token(); err == nil && decoder.More(); {
		start := skip(text, offset(), space+",")
		token, _ := decoder.Token() // if it fails, so does Decode
		name, _ := token.(string)
		var value json.RawMessage
		err = decoder.Decode(&value)
		members = append(members, member{span{start, offset()}, name, span{offset() - len(value), offset()}})
	}
	return members
}

func (JSON) rewrite(d *document, entries Servers) ([]byte, error) {
	e := jsonEditor{splicer: splicer{text: d.text}, document: d, step: "  "}
	if blank(d.text) {
		e.text = []byte(d.lines("{}\n"))
	}
	text := e.text
	root := jsonRoot(text)
	if members := jsonMembers(text, root); len(members) > 0 {
		e.step, e.oneLine = e.margin(members[0].start), !bytes.Contains(text[root.start:root.end], []byte("\n"))
	}
	if at, found := jsonHolder(text, d.key); found {
		e.set(at, entries)
		return e.result(), nil
	}
	settings := Servers{d.key: encode(entries)}
	for _, m := range jsonMembers(text, root) {
		settings[m.name] = text[m.value.start:m.value.end]
	}
	e.set(root, settings)
	return e.result(), nil
}

// A jsonEditor lays out what it adds as the file is laid out.
type jsonEditor struct {
	splicer
	document *document
	// step is one level of indentation.
	step    string
	oneLine bool
}

// margin is the indentation of the line that an offset is on.
func (e *jsonEditor) margin(at int) string {
	start := lineStart(e.text, at)
	return string(e.text[start:skip(e.text, start, " \t")])
}

func (e *jsonEditor) render(value json.RawMessage, margin string) string {
	var out bytes.Buffer
	if value = bytes.TrimSpace(value); e.oneLine {
		_ = json.Compact(&out, value) // what is not JSON fails the reading back
	} else {
		_ = json.Indent(&out, value, margin, e.step) // likewise
	}
	return e.document.lines(out.String())
}

// set makes an object have just these members.
func (e *jsonEditor) set(at span, want Servers) {
	members := jsonMembers(e.text, at)
	stays := func(m member) bool { return want[m.name] != nil }
	if !slices.ContainsFunc(members, stays) {
		e.replace(at, e.render(encode(want), e.margin(at.start)))
		return
	}
	have := map[string]member{}
	for _, m := range members {
		have[m.name] = m
	}
	margin := e.margin(members[0].start)
	gap, colon := e.document.newline+margin, ": "
	if e.oneLine {
		gap, colon = "", ":"
	}
	var added []string
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if m, found := have[name]; !found {
			added = append(added, string(encode(name))+colon+e.render(want[name], margin))
		} else if !sameJSON(e.text[m.value.start:m.value.end], want[name]) {
			e.replace(m.value, e.render(want[name], e.margin(m.start)))
		}
	}
	e.relist(members, stays, gap, added)
}
