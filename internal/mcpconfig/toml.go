package mcpconfig

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// TOML is read and written as the JSON that it is closest to.
type TOML struct{}

func (TOML) parse(text []byte) (object, error) {
	root := object{}
	err := toml.Unmarshal(text, &root)
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := fault.Position()
		err = fmt.Errorf("line %d, column %d: %s", line, column, strings.TrimPrefix(fault.Error(), "toml: "))
	}
	fromTOML(root)
	return root, err
}

// fromTOML converts a value in place. What JSON lacks, such as a date or inf, becomes a string.
func fromTOML(value any) any {
	switch v := value.(type) {
	case object:
		for key := range v {
			v[key] = fromTOML(v[key])
		}
	case []any:
		for i := range v {
			v[i] = fromTOML(v[i])
		}
	case int64:
		return json.Number(strconv.FormatInt(v, 10))
	case float64:
		if math.IsInf(v, 0) || math.IsNaN(v) {
			return fmt.Sprint(v)
		}
		return json.Number(encode(v))
	case interface{ MarshalText() ([]byte, error) }:
		text, _ := v.MarshalText() // a time that was read can be written
		return string(text)
	}
	return value
}

func (TOML) entries(_ []byte, root object, key string) Servers {
	entries := Servers{}
	table, _ := root[key].(object)
	for name, entry := range table {
		entries[name] = encode(entry)
	}
	return entries
}

func (TOML) rewrite(d *document, entries Servers) ([]byte, error) {
	want := object{}
	for name, entry := range entries {
		var err error
		if want[name], err = decode(entry); err != nil {
			return nil, refuse(ErrInvalid, "the MCP server %q is not JSON: %v", name, err)
		}
	}
	// With this, every line has an end.
	text, unended := d.text, len(d.text) > 0 && !bytes.HasSuffix(d.text, []byte("\n"))
	if unended {
		text = append(bytes.Clone(text), d.newline...)
	}
	e := newTOMLEditor(d, text)
	have, _ := d.root[d.key].(object)
	e.servers(have, want)
	if text = e.result(); unended {
		text = bytes.TrimSuffix(text, []byte(d.newline))
	}
	return text, e.err
}

// tomlKeys puts first what says most about a server.
func tomlKeys(table object) []string {
	leading := []string{"args", "url", "command"}
	return slices.SortedFunc(maps.Keys(table), func(a, b string) int {
		return cmp.Or(slices.Index(leading, b)-slices.Index(leading, a), strings.Compare(a, b))
	})
}

// tomlString relies on JSON's escapes being TOML's, which wants one more.
func tomlString(text string) string {
	return strings.ReplaceAll(string(encode(text)), "\x7f", `\u007f`)
}

func tomlKey(path ...string) string {
	const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	parts := slices.Clone(path)
	for i, part := range parts {
		if part == "" || strings.Trim(part, bare) != "" {
			parts[i] = tomlString(part)
		}
	}
	return strings.Join(parts, ".")
}

// tomlValue writes a value on one line. Its path is for errors.
func tomlValue(path []string, value any) (string, error) {
	var parts []string
	switch v := value.(type) {
	case nil:
		return "", refuse(ErrInvalid, "%s has a null, which TOML lacks: leave it out", tomlKey(path...))
	case string:
		return tomlString(v), nil
	case json.Number:
		_, err := v.Float64()
		if whole(v) {
			_, err = v.Int64()
		}
		if err != nil {
			return "", refuse(ErrInvalid, "%s has a number that is too large for TOML", tomlKey(path...))
		}
	case []any:
		for _, element := range v {
			text, err := tomlValue(path, element)
			if err != nil {
				return "", err
			}
			parts = append(parts, text)
		}
		return "[" + strings.Join(parts, ", ") + "]", nil
	case object:
		for _, key := range tomlKeys(v) {
			text, err := tomlValue(below(path, key), v[key])
			if err != nil {
				return "", err
			}
			parts = append(parts, " "+tomlKey(key)+" = "+text)
		}
		if parts == nil {
			return "{}", nil
		}
		return "{" + strings.Join(parts, ",") + " }", nil
	}
	return fmt.Sprint(value), nil
}

func below(path []string, key string) []string { return append(slices.Clip(path), key) }
