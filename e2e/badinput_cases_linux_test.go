package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A badCall is one request. Unless it is merely odd, it must be refused.
type badCall struct {
	route, what, target, body string
	headers                   map[string]string
	odd                       bool
}

// A mischief makes bad calls from openapi.json.
type mischief struct {
	document value
	// good has usable values by the name of a field or a path's parameter. Odd text is only ever
	// added to their end, so a URL stays the mock's.
	good  obj
	calls []badCall
}

// A hole marks where a body is spoilt.
const hole = "<hole>"

var (
	oddTexts   = []string{"\x00\x1b[2J\r\n", "/../%s{{", strings.Repeat("é", 10_000)}
	oddNumbers = []string{"-1", "0", "9223372036854775807", "1e300"}
	pathHole   = regexp.MustCompile(`\{(\w+)\}`)
	// messageRoutes take 32 MiB, and all others 1 MiB.
	messageRoutes = []string{"POST /message", "PUT /queue/{id}", "POST /v1/sessions/{sessionId}/messages", "POST /v1/tasks"}
	// Calls share the large bodies.
	filler     = sync.OnceValue(func() string { return strings.Repeat(" ", 32<<20+1) })
	wideBodies = sync.OnceValue(func() map[int]string {
		return map[int]string{1 << 20: `{"params":` + wide(1<<20/3-9) + "}", 32 << 20: `{"params":` + wide(32<<20/3-9) + "}"}
	})
)

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
func wide(n int) string       { return "[" + strings.Repeat("{},", n-1) + "{}]" }

func manyKeys(n int) string {
	members := make([]string, n)
	for i := range members {
		members[i] = fmt.Sprintf(`"k%d":0`, i)
	}
	return "{" + strings.Join(members, ",") + "}"
}

func (m *mischief) resolve(schema any) obj {
	if ref, ok := child(schema, "$ref").(string); ok {
		schema = m.document.at(strings.ReplaceAll(ref[2:], "/", ".")).v
	}
	resolved, _ := schema.(obj)
	return resolved
}

// kindOfSchema is "" for a schema that takes anything.
func kindOfSchema(schema obj) string {
	if kinds, ok := schema["type"].(arr); ok {
		return kinds[0].(string)
	}
	kind, _ := schema["type"].(string)
	return kind
}

// sample is a value that fits, with only the required fields.
func (m *mischief) sample(name string, schema obj) any {
	if choices, ok := schema["enum"].(arr); ok {
		return choices[0]
	}
	switch kindOfSchema(schema) {
	case "object":
		fields := obj{}
		required, _ := schema["required"].(arr)
		for _, field := range required {
			fields[field.(string)] = m.sample(field.(string), m.resolve(child(schema["properties"], field.(string))))
		}
		if child(schema["properties"], "onRequest") != (missing{}) { // a task needs a place too
			fields["sessionId"] = m.good["sessionId"]
		}
		return fields
	case "array":
		return arr{m.sample(name, m.resolve(schema["items"]))}
	case "integer", "number":
		return 1
	case "boolean":
		return true
	case "string":
		return cmp.Or(m.good[name], "x")
	}
	return obj{"url": m.good["url"]}
}

// spoil adds calls with bad values at one place in a body, and at each place below it.
func (m *mischief) spoil(call badCall, at, name string, schema obj, within func(any) any) {
	add := func(what, text string, odd bool) {
		call.what, call.odd = at+" "+what, odd
		call.body = strings.Replace(show(within(hole)), show(hole), text, 1)
		m.calls = append(m.calls, call)
	}
	kind, good := kindOfSchema(schema), m.sample(name, schema)
	for other, text := range map[string]string{"string": `"1"`, "array": "[[]]"} {
		if other != kind {
			add("is a "+other, text, kind == "")
		}
	}
	switch kind {
	case "string":
		add("is not UTF-8", "\"caf\xe9\"", false)
		for i, text := range oddTexts {
			if call.route != "POST /terminal/input" { // a shell would run it
				add(fmt.Sprint("is odd text ", i), show(good.(string)+text), true)
			}
		}
	case "integer", "number":
		add("is beyond any number", "1e999", false)
		for _, text := range oddNumbers {
			add("is "+text, text, true)
		}
	case "array":
		add("has many wrong elements", "["+strings.Repeat("[[]],", 500)+"[[]]]", false)
		m.spoil(call, at+"[0]", name, m.resolve(schema["items"]), func(v any) any { return within(arr{v}) })
	case "":
		add("is null", "null", true)
		add("is deep", `{"url":`+show(m.good["url"])+`,"items":`+nested(9_900)+"}", call.route == "POST /mcp/check") // which saves nothing
		add("is wide", `{"url":`+show(m.good["url"])+`,"items":`+wide(2_000)+"}", true)
	case "object":
		add("has many keys", manyKeys(500), true)
		add("has a long key", show(obj{oddTexts[2]: 1}), true)
		fields, _ := schema["properties"].(obj)
		if each, ok := schema["additionalProperties"].(obj); ok && at != "body" {
			fields = obj{"a": each}
		}
		for _, field := range slices.Sorted(maps.Keys(fields)) {
			m.spoil(call, at+"."+field, field, m.resolve(fields[field]), func(v any) any {
				object := maps.Clone(good.(obj))
				object[field] = v
				return within(object)
			})
		}
	}
}

// bridgeSchema says more than openapi.json, which leaves JSON-RPC to the protocols' own documents.
// Each names a task that is not there, so that no call waits for an agent.
func bridgeSchema(route string) obj {
	text, fixed := obj{"type": "string"}, func(v string) obj { return obj{"type": "string", "enum": arr{v}} }
	object := func(fields obj, required ...any) obj {
		return obj{"type": "object", "properties": fields, "required": required}
	}
	method, params := "tools/call", object(obj{"name": fixed("follow_up"), "arguments": object(obj{
		"taskKey": text, "prompt": text, "timeoutSeconds": obj{"type": "number"},
	}, "taskKey", "prompt")}, "name", "arguments")
	if route == "POST /a2a" {
		method, params = "SendMessage", object(obj{"message": object(obj{
			"messageId": text, "role": fixed("ROLE_USER"), "taskId": text,
			"parts": obj{"type": "array", "items": object(obj{"text": text}, "text")},
		}, "messageId", "role", "taskId", "parts")}, "message")
	}
	return object(obj{"jsonrpc": fixed("2.0"), "method": fixed(method), "params": params}, "jsonrpc", "method", "params")
}

// bodies adds the calls with bad bodies, and returns a good one.
func (m *mischief) bodies(call badCall, operation any) (good string) {
	add := func(what, body string) {
		call.what, call.body = what, body
		m.calls = append(m.calls, call)
	}
	limit := 1 << 20
	if slices.Contains(messageRoutes, call.route) {
		limit = 32 << 20
	}
	content := child(child(operation, "requestBody"), "content")
	schema := m.resolve(child(child(content, "application/json"), "schema"))
	switch {
	case content == missing{}:
		call.odd = true
		add("a body that it does not take", "{\"a\xff\":"+nested(100)[:150])
		add("a large body that it does not take", filler()[:limit+1])
		return ""
	case schema == nil:
		call.headers = map[string]string{"Content-Type": "multipart/form-data; boundary=b"}
		const head = "--b\r\nContent-Disposition: form-data; name=file; filename=a\r\n\r\n"
		add("a truncated form", head+"abc")
		add("no form", "\xff{}")
		add("an oversized form", filler())
		add("a wide form", strings.Repeat(head+"\r\n", 5_000)+"--b--\r\n")
		add("a form with a long header", "--b\r\nA: "+filler()[:limit])
		return ""
	case call.route == "POST /a2a" || call.route == "POST /v1/mcp":
		schema = bridgeSchema(call.route)
		m.spoil(call, "body", "", schema, func(v any) any {
			if message, ok := v.(obj); ok {
				message["id"] = 1
			}
			return v
		})
	default:
		m.spoil(call, "body", "", schema, func(v any) any { return v })
	}
	good = show(m.sample("", schema))
	add("oversized", filler()[:limit+1])
	add("truncated", good[:len(good)-1])
	add("cut in half", good[:len(good)/2])
	add("with a key that is not UTF-8", "{\"\xff\":1}")
	add("deep", `{"params":`+nested(10_001)+"}")
	add("wide", wideBodies()[limit])
	return good
}

// route adds all the calls of one operation.
func (m *mischief) route(route string, operation any) {
	_, path, _ := strings.Cut(route, " ")
	fill := func(name, text string) string {
		return pathHole.ReplaceAllStringFunc(path, func(found string) string {
			if found == "{"+name+"}" {
				return url.PathEscape(text)
			}
			first, _, _ := strings.Cut(path[1:], "/")
			return fmt.Sprint(cmp.Or(m.good[first+found], m.good[strings.Trim(found, "{}")], "x"))
		})
	}
	call := badCall{route: route, target: fill("", "")}
	call.body = m.bodies(call, operation)
	parameters, _ := child(operation, "parameters").(arr)
	for _, parameter := range parameters {
		name, schema := child(parameter, "name").(string), m.resolve(child(parameter, "schema"))
		typed := kindOfSchema(schema) != "string" || schema["enum"] != nil
		texts := slices.Concat(oddTexts, []string{"caf\xe9"})
		if kind := kindOfSchema(schema); kind == "integer" || kind == "number" {
			texts = append(texts, oddNumbers...)
		}
		for i, text := range texts {
			bad := call
			bad.what = fmt.Sprintf("%s is %.20q", name, text)
			switch child(parameter, "in") {
			case "path":
				// Only a profile is made by naming it.
				bad.target, bad.odd = fill(name, text), route == "PUT /mcp/profiles/{name}" || text == "0"
			case "query":
				bad.target, bad.odd = call.target+"?"+name+"="+url.QueryEscape(text), !typed || i > len(oddTexts)
			default:
				bad.headers, bad.odd = map[string]string{name: strings.Trim(text, oddTexts[0][:2]+"\r\n")}, true
			}
			m.calls = append(m.calls, bad)
		}
	}
}
