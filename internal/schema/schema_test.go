package schema

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

const tree = `{"type":"object","required":["n"],"properties":{"n":{"$ref":"#/$defs/a~1b%20c"},"kids":{"items":{"$ref":"#"}}},
	"$defs":{"a/b c":{"type":["integer","null"]}}}`

func TestOutput(t *testing.T) {
	s, err := Compile([]byte(tree))
	if err != nil {
		t.Fatal(err)
	}
	for answer, want := range map[string]string{
		" {\"n\": 12345678901234567890}\r\n":                   `{"n":12345678901234567890}`,
		"Here:\r\n```JSON\r\n{\"n\": 1}\r\n```\r\nAll done.":   `{"n":1}`,
		"```\n{\"n\":1,\"s\":\"```\\n<b>\"}\n```":              "{\"n\":1,\"s\":\"```\\n<b>\"}",
		"```json\n{\"n\":1}\n```\nor\n```json\n{\"n\":2}\n```": "not one JSON value",
		`I could not produce {"n":1}`:                          "not one JSON value",
		`{"n":1} {"n":2}`:                                      "not one JSON value",
		"":                                                     "not one JSON value",
		`{"n":1,"kids":[{}]}`:                                  "missing properties",
		`{"n":"` + strings.Repeat("é", 1e5) + `"}`:             `want one of "integer, null"`,
	} {
		output, err := s.Output(answer)
		if err == nil && string(output) != want || err != nil && (!strings.Contains(err.Error(), want) || len(err.Error()) > 1100) {
			t.Errorf("%.80q gave %s, %.1200v; want %s", answer, output, err, want)
		}
	}
}

func TestSchemasThatCannotBeCheckedAreRefused(t *testing.T) {
	doubling := `{"$defs":{"d20":{}`
	for i := range 20 {
		doubling += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1)
	}
	for text, want := range map[string]string{
		`{`:                            "not JSON",
		`"object"`:                     "must be a JSON object",
		`{"required":"a"}`:             "the required at # must be a list of strings",
		`{"not":{"minimum":"1"}}`:      "the minimum at #/not must be a number",
		`{"anyOf":[{"maxItems":2.5}]}`: "the maxItems at #/anyOf/0 must be a whole number",
		`{"properties":[]}`:            "the properties at # must be an object",
		`{"dependencies":{"a":["b"]},"properties":{"a":"string"}}`: "the value at #/properties/a must be a schema",
		`{"items":{"type":"strng"}}`:                               `"strng" at #/items`,
		`{"$ref":"#"}`:                                             "refers to itself",
		`{"ALLOF":[{"$REF":"#"}]}`:                                 "refers to itself",
		`{"$ref":"other.json"}`:                                    "nothing is fetched",
		`{"$ref":"#/$defs/gone"}`:                                  "not a place",
		`{"$dynamicRef":"#a"}`:                                     "not supported",
		`{"multipleOf":0.01}`:                                      "multipleOf",
		`{"x":` + strings.Repeat("[", 9998) + strings.Repeat("]", 9998) + "}": "too deeply",
		`{"pattern":"(?=a)"}`: "regexp",
		doubling + "}}":       "over 10000",
		`{"title":"` + strings.Repeat("a", MaxSize) + `"}`:                            "64 KiB",
		strings.Repeat(`{"not":`, 600) + `{"type":"null"}` + strings.Repeat("}", 600): "too deeply",
		`{"$schema":"http://json-schema.org/draft-04/schema#"}`:                       "draft-07",
		`{"$defs":{"a":{"not":{"$ref":"#/$defs/a"}}},"items":{"$ref":"#/$defs/a"}}`:   "refers to itself",
	} {
		if _, err := Compile([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s gave %v, want %s", text, err, want)
		}
	}
}

func FuzzSchema(f *testing.F) {
	f.Add(tree, `{"n":1,"kids":[{"n":null}]}`)
	f.Add(`{"$schema":"http://json-schema.org/draft-07/schema","dependencies":{"a":{"$ref":"#/definitions/b"}},"definitions":{"b":true}}`, "```\n{\"a\":1}\n```")
	f.Add(`{"anyOf":[{"items":[{"$ref":"#"}]},{"multipleOf":2},{"enum":[null]}],"properties":{"a":false}}`, "[[1]]")
	f.Fuzz(func(t *testing.T, text, answer string) {
		if s, err := Compile([]byte(text)); err == nil {
			if output, err := s.Output(answer); err == nil && !json.Valid(output) {
				t.Fatalf("%q is not JSON", output)
			}
		}
	})
}

func TestACheckThatWouldExhaustTheServerIsNotBegun(t *testing.T) {
	nested := func(depth int, inner string) string {
		return strings.Repeat("[", depth) + inner + strings.Repeat("]", depth)
	}
	const list = `{"type":"array","items":{"$ref":"#"}}`
	rows := "[" + strings.Repeat(`{"n":1,"kids":[{"n":2,"note":"some words on it"}]},`, 10_000) + `{"n":1}]`
	for _, c := range [][3]string{
		{`{"anyOf":[` + list + "," + list + "]}", nested(60, "1"), "too much work"},
		{`{"oneOf":[{"patternProperties":{"a":{"$ref":"#"}}},{"additionalProperties":{"$ref":"#"}}]}`, strings.Repeat(`{"a":`, 60) + "1" + strings.Repeat("}", 60), "too much work"},
		{`{}`, nested(10_000, ""), "too deeply"}, // inside a record, it could not be read back
		{list, nested(50, ""), ""},
		{tree, `{"n":1,"kids":` + rows + "}", ""},
	} {
		s, err := Compile([]byte(c[0]))
		if err == nil {
			_, err = s.Output(c[1])
		}
		if (err == nil) != (c[2] == "") || err != nil && !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.80s gave %v, want %q", c[0], err, c[2])
		}
	}
}
