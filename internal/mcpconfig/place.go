// Package mcpconfig edits and checks the MCP servers in an agent's own settings file, and keeps
// profiles of them. An agent's package says where that file is. See docs/mcp.md.
package mcpconfig

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Servers are entries by name, each as its agent wants it.
type Servers map[string]json.RawMessage

// A Place is where one agent in one directory finds its servers, and how it reads them. Its
// methods are safe for concurrent use.
type Place struct {
	File
	// Dir is the agent's working directory, and Getenv reads its environment.
	Dir    string
	Getenv func(name string) string
	// Expand, if set, reads a command, a directory or a URL as the agent does.
	Expand func(string) string
	// Fault, if set, says why the agent would not use an entry.
	Fault func(name string, entry Entry) error
	// FaultsAreFatal is set if the agent does not start with such an entry, which is then not saved.
	FaultsAreFatal bool
}

// The kinds of refusal. Any other error is the file system's. After an error the file is as it was.
var (
	ErrInvalid  = errors.New("invalid")
	ErrNotFound = errors.New("not found")
	ErrExists   = errors.New("already there")
	// ErrUnusable is a file that its owner must mend first.
	ErrUnusable = errors.New("unusable")
)

type refusal struct {
	kind    error
	message string
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

// Servers reads the saved ones. A file that is not there has none.
func (p *Place) Servers() (Servers, error) { return p.read() }

// Replace makes these the only servers.
func (p *Place) Replace(servers Servers) error {
	return p.change(func(saved Servers) error {
		clear(saved)
		maps.Copy(saved, servers)
		return nil
	})
}

// Add saves a server under a name that is free.
func (p *Place) Add(name string, config json.RawMessage) error {
	return p.change(func(saved Servers) error {
		if saved[name] != nil {
			return refuse(ErrExists, "%s already has an MCP server %q", p.Path, name)
		}
		saved[name] = config
		return nil
	})
}

// Update replaces the whole entry of a server.
func (p *Place) Update(name string, config json.RawMessage) error {
	return p.change(func(saved Servers) error {
		err := p.need(saved, name)
		saved[name] = config
		return err
	})
}

// Remove deletes a server.
func (p *Place) Remove(name string) error {
	return p.change(func(saved Servers) error {
		err := p.need(saved, name)
		delete(saved, name)
		return err
	})
}

func (p *Place) need(saved Servers, name string) error {
	if saved[name] == nil {
		return refuse(ErrNotFound, "%s has no MCP server %q", p.Path, name)
	}
	return nil
}

// change judges only the entries that change, so that a bad one does not stand in the way of others.
func (p *Place) change(change func(Servers) error) error {
	return p.edit(func(saved Servers) error {
		before := maps.Clone(saved)
		if err := change(saved); err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(saved)) {
			if sameJSON(before[name], saved[name]) {
				continue
			}
			if strings.TrimSpace(name) == "" {
				return refuse(ErrInvalid, "an MCP server needs a name")
			}
			if err := checkDepth(saved[name]); err != nil {
				return err
			}
			if _, err := p.entry(name, saved[name]); err != nil && p.FaultsAreFatal {
				return refuse(ErrInvalid, "the agent would not start with the MCP server %q: %v", name, err)
			}
		}
		return nil
	})
}
