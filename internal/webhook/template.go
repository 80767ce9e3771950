package webhook

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"text/template/parse"
	"time"
	"unicode"
)

const (
	maxTemplateBytes = 16 << 10
	maxBodyBytes     = 1 << 20
)

// template is Go's template language, run over plain values by evaluator. text/template would keep
// every method of the program in the binary, and cannot escape for JSON.
type template struct {
	tree *parse.Tree
	// isJSON is set if the template's own text begins as JSON does. Any other makes plain text.
	isJSON bool
}

func parseTemplate(text string) (*template, error) {
	if len(text) > maxTemplateBytes {
		return nil, errors.New("it is longer than 16 KiB")
	}
	known := map[string]any{}
	for name := range functions {
		known[name] = true
	}
	trees, err := parse.Parse("payload", cleaned(text), "", "", known)
	if err != nil {
		return nil, err
	}
	t := &template{tree: trees["payload"]}
	if t.tree == nil || len(trees) > 1 {
		return nil, errors.New("define and block are not supported")
	}
	t.isJSON = beginsAsJSON(t.tree.Root)
	return t, t.check()
}

// cleaned drops what an editor adds, since a template usually comes from a file.
func cleaned(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
}

var errUnescaped = errors.New(`it makes text that begins as JSON, with values that are not escaped: ` +
	`begin with the JSON itself, as in {"text": "{{.Data.prompt}}"}, or with other text`)

// check tries every branch, and then an event of every type.
func (t *template) check() error {
	sample := event{ID: "id", Type: DefaultEvent, CreatedAt: time.Unix(0, 0).UTC(), Data: json.RawMessage("{}")}
	ev, err := t.run(sample, true)
	if err != nil {
		return err
	}
	// It may be meant only for some types, but one that works for none is a mistake.
	var failure error
	works, likeJSON := false, ev.likeJSON
	for _, sample.Type = range types {
		if body, err := t.render(sample); err != nil {
			failure = err
		} else if !blank(body) {
			works, likeJSON = true, likeJSON || opensJSON(body)
		}
	}
	switch {
	case likeJSON && !t.isJSON && !loneJSON(t.tree.Root):
		return errUnescaped
	case works:
		return nil
	}
	return failure
}

// unpadded also drops a byte order mark, as many JSON parsers do.
func unpadded(text []byte) []byte {
	return bytes.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' })
}

func blank(text []byte) bool { return len(unpadded(text)) == 0 }

func opensJSON(text []byte) bool {
	text = unpadded(text)
	return len(text) > 0 && (text[0] == '{' || text[0] == '[')
}

// loneJSON says whether each path writes one json action at most, and nothing else.
func loneJSON(list *parse.ListNode) bool {
	if list == nil {
		return true
	}
	writers := 0
	for _, node := range list.Nodes {
		switch n := node.(type) {
		case *parse.TextNode:
			if !blank(n.Text) {
				return false
			}
		case *parse.ActionNode:
			if len(n.Pipe.Decl) > 0 {
				continue
			}
			if writers++; n.Pipe.Cmds[len(n.Pipe.Cmds)-1].Args[0].String() != "json" {
				return false
			}
		default:
			b := branchOf(node)
			if writers++; b == nil || !loneJSON(b.List) || !loneJSON(b.ElseList) {
				return false
			}
		}
	}
	return writers <= 1
}

// beginsAsJSON looks at the first text on each path, so that no branch can leave values unescaped.
func beginsAsJSON(list *parse.ListNode) bool {
	if list == nil {
		return false
	}
	for _, node := range list.Nodes {
		if text, ok := node.(*parse.TextNode); ok {
			if start := strings.TrimSpace(string(text.Text)); start != "" {
				return strings.ContainsAny(start[:1], `{["`)
			}
		} else if b := branchOf(node); b != nil && (beginsAsJSON(b.List) || beginsAsJSON(b.ElseList)) {
			return true
		}
	}
	return false
}

func (t *template) render(e event) ([]byte, error) {
	ev, err := t.run(e, false)
	body := ev.out.bytes
	if err == nil && t.isJSON && !blank(body) && !json.Valid(body) {
		err = errors.New("it begins as JSON, but what it makes is not valid JSON")
	}
	return body, err
}

func (t *template) run(e event, checking bool) (*evaluator, error) {
	root := fieldsOf(e)
	ev := &evaluator{checking: checking, out: output{isJSON: t.isJSON}, variables: []variable{{"$", root}}}
	return ev, ev.list(root, t.tree.Root)
}

// A record is a value with fixed fields, unlike the data, whose keys depend on the event.
type record map[string]any

func fieldsOf(e event) record {
	var data any
	_ = json.Unmarshal(e.Data, &data) // we wrote it
	status := statusData{ServerID: e.Instance.ServerID, AgentType: e.Instance.AgentType, Transport: e.Instance.Transport}
	if e.Type == statusChanged {
		_ = json.Unmarshal(e.Data, &status)
	}
	i := e.Instance
	return record{
		"ID": e.ID, "Type": e.Type, "CreatedAt": e.CreatedAt, "SessionID": e.SessionID, "Data": data,
		"ServerID": status.ServerID, "Status": status.Status, "PreviousStatus": status.PreviousStatus,
		"AgentType": status.AgentType, "Transport": status.Transport,
		"Instance": record{
			"ID": i.ID, "Name": i.Name, "ServerID": i.ServerID, "Hostname": i.Hostname, "Port": float64(i.Port), "PID": float64(i.PID),
			"CWD": i.Dir, "AgentType": i.AgentType, "Transport": i.Transport, "Version": i.Version, "AgentAPIVersion": i.Version,
			"URL": i.URL, "WorkspaceURL": i.WorkspaceURL,
		},
	}
}

// output knows where in a JSON text it stands, and writes each value so that it stays one value.
type output struct {
	bytes                     []byte
	isJSON, inString, escaped bool
}

func (o *output) text(text []byte) error {
	for _, c := range text {
		if c == '"' && !o.escaped {
			o.inString = !o.inString
		}
		o.escaped = c == '\\' && o.inString && !o.escaped
	}
	return o.add(text)
}

func (o *output) value(v any) error {
	switch {
	case !o.isJSON:
		return o.add([]byte(textOf(v)))
	case o.escaped:
		return errors.New("a value follows a backslash")
	case o.inString:
		quoted := encode(textOf(v))
		return o.add(quoted[1 : len(quoted)-1])
	}
	return o.add(encode(v))
}

func (o *output) add(text []byte) error {
	if o.bytes = append(o.bytes, text...); len(o.bytes) > maxBodyBytes {
		return errTooLarge
	}
	return nil
}

var errTooLarge = fmt.Errorf("it makes more than %d MiB", maxBodyBytes>>20)
