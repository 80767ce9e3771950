package mcpconfig

import (
	"encoding/json"
	"path/filepath"
	"strings"
)

// Profiles are the named sets of servers of a working directory.
type Profiles struct{ File }

// ProfilesIn reads nothing yet.
func ProfilesIn(dir string) Profiles {
	return Profiles{File{Path: filepath.Join(dir, ".agentapi", "mcp-profiles.json"), Format: JSON{}, Checkout: dir}}
}

// All reads the profiles.
func (p Profiles) All() (map[string]Servers, error) {
	entries, err := p.read()
	if err != nil {
		return nil, err
	}
	return p.decode(entries)
}

func (p Profiles) decode(entries Servers) (map[string]Servers, error) {
	all := map[string]Servers{}
	for name, entry := range entries {
		servers := Servers{}
		if json.Unmarshal(entry, &servers) != nil || servers == nil {
			return nil, refuse(ErrUnusable, "cannot parse %s, so it is left as it is: the profile %q must hold servers by name", p.Path, name)
		}
		all[name] = servers
	}
	return all, nil
}

// Get reads one profile.
func (p Profiles) Get(name string) (Servers, error) {
	all, err := p.All()
	if err == nil && all[name] == nil {
		err = p.missing(name)
	}
	return all[name], err
}

func (p Profiles) missing(name string) error {
	return refuse(ErrNotFound, "%s has no profile %q", p.Path, name)
}

// Put adds or replaces a profile, and returns them all.
func (p Profiles) Put(name string, servers Servers) (map[string]Servers, error) {
	if strings.TrimSpace(name) == "" || name == "." || name == ".." || strings.ContainsAny(name, `/\`) || strings.ToValidUTF8(name, "") != name {
		return nil, refuse(ErrInvalid, `a profile's name must be text with no slash or backslash, and not blank, "." or ".."`)
	}
	for _, entry := range servers {
		if err := checkDepth(entry); err != nil {
			return nil, err
		}
	}
	return p.change(func(entries Servers) error {
		entries[name] = encode(servers)
		return nil
	})
}

// Delete removes a profile, and returns the others.
func (p Profiles) Delete(name string) (map[string]Servers, error) {
	return p.change(func(entries Servers) error {
		if entries[name] == nil {
			return p.missing(name)
		}
		delete(entries, name)
		return nil
	})
}

func (p Profiles) change(change func(Servers) error) (all map[string]Servers, err error) {
	err = p.edit(func(entries Servers) error {
		_, err := p.decode(entries)
		if err == nil {
			err = change(entries)
		}
		if err == nil {
			all, err = p.decode(entries)
		}
		return err
	})
	return all, err
}
