package reference

import (
	"cmp"
	"maps"
	"slices"
)

// document is the part of OpenAPI that the page shows.
type document struct {
	Info       struct{ Title, Version, Description string }
	Tags       []struct{ Name, Description string }
	Paths      map[string]struct{ Get, Head, Post, Put, Patch, Delete, Options *operation }
	Components struct {
		Schemas         map[string]schema
		SecuritySchemes map[string]struct{ Description string }
	}
}

type operation struct {
	Method, Path         string `json:"-"`
	Summary, Description string
	Tags                 []string
	Deprecated           bool
	Parameters           []field
	RequestBody          *body
	Responses            map[string]body
}

type body struct {
	Description string
	Content     map[string]struct{ Schema schema }
}

// A field is a parameter, or a property of an object.
type field struct {
	Name, In, Description string
	Required              bool
	Schema                schema
}

type group struct {
	Name, Description string
	Operations        []operation
}

// Groups lists the operations by tag: the declared tags in their order, then the others.
func (d document) Groups() []group {
	byTag := map[string][]operation{}
	for _, path := range slices.Sorted(maps.Keys(d.Paths)) {
		item := d.Paths[path]
		methods := []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
		for i, op := range []*operation{item.Get, item.Head, item.Post, item.Put, item.Patch, item.Delete, item.Options} {
			if op != nil {
				op.Method, op.Path = methods[i], path
				tag := cmp.Or(cmp.Or(op.Tags...), "Other")
				byTag[tag] = append(byTag[tag], *op)
			}
		}
	}
	var groups []group
	for _, tag := range d.Tags {
		if ops := byTag[tag.Name]; ops != nil {
			groups = append(groups, group{tag.Name, tag.Description, ops})
			delete(byTag, tag.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byTag)) {
		groups = append(groups, group{Name: name, Operations: byTag[name]})
	}
	return groups
}
