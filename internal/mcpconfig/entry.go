package mcpconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
)

// An Entry is what all agents' entries have in common.
type Entry struct {
	Type    string            `json:"type"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"`
	Cwd     string            `json:"cwd"`
	URL     string            `json:"url"`

	raw    json.RawMessage
	fields map[string]json.RawMessage
}

// Has says whether the entry has a field.
func (e Entry) Has(field string) bool { return e.fields[field] != nil }

// Decode reads more of the entry into a struct. Its error names the field that does not fit.
func (e Entry) Decode(into any) error {
	err := json.Unmarshal(e.raw, into)
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		wanted := map[reflect.Kind]string{
			reflect.String: "a string", reflect.Bool: "true or false", reflect.Float64: "a number", reflect.Slice: "a list", reflect.Map: "an object",
		}
		return fmt.Errorf("%q has a value that must be %s", misfit.Field, wanted[misfit.Type.Kind()])
	}
	return err
}

// entry reads a server's entry, and says why the agent would not use it.
func (p *Place) entry(name string, config json.RawMessage) (Entry, error) {
	e := Entry{raw: config}
	if json.Unmarshal(config, &e.fields) != nil || e.fields == nil {
		return e, errors.New("its entry must be an object")
	}
	if err := e.Decode(&e); err != nil {
		return e, err
	}
	if e.Command == "" && e.URL == "" {
		return e, errors.New(`it needs a "command" or a "url"`)
	}
	if p.Fault != nil {
		return e, p.Fault(name, e)
	}
	return e, nil
}
