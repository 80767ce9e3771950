package reference

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// The page is built as a tree, whose text is escaped when it is written. html/template would stop
// the linker from dropping unused methods, which costs every server about 1.5 MiB of memory.

type nodes []*html.Node

func text(s string) nodes { return nodes{{Type: html.TextNode, Data: s}} }

// el makes an element from "tag class class".
func el(tag string, children ...nodes) nodes {
	tag, class, _ := strings.Cut(tag, " ")
	n := &html.Node{Type: html.ElementNode, Data: tag}
	for _, child := range slices.Concat(children...) {
		n.AppendChild(child)
	}
	if class != "" {
		return nodes{n}.with("class", class)
	}
	return nodes{n}
}

func (n nodes) with(key, value string) nodes {
	n[0].Attr = append(n[0].Attr, html.Attribute{Key: key, Val: value})
	return n
}

func link(tag, id string, children ...nodes) nodes { return el(tag, children...).with("href", "#"+id) }

func when(condition bool, children ...nodes) nodes {
	if !condition {
		return nil
	}
	return slices.Concat(children...)
}

func each[T any](list []T, render func(T) nodes) (all nodes) {
	for _, value := range list {
		all = append(all, render(value)...)
	}
	return all
}

func byName[T any](values map[string]T, render func(string, T) nodes) nodes {
	return each(slices.Sorted(maps.Keys(values)), func(name string) nodes { return render(name, values[name]) })
}

func badge(class, words string) nodes {
	return slices.Concat(text(" "), el("span "+class, text(words)))
}

func prose(description string) nodes {
	return each(paragraphs(description), func(pieces []string) nodes {
		var line nodes
		for i, piece := range pieces {
			line = slices.Concat(line, when(i%2 == 0, text(piece)), when(i%2 == 1, el("code", text(piece))))
		}
		return el("p", line)
	})
}

func typeOf(s schema) nodes {
	l := s.Label()
	return el("span type", text(l.Before), when(l.Link != "", link("a", anchor("schema", l.Link), text(l.Link))), text(l.After))
}

func fields(list []field) nodes {
	return when(len(list) > 0, el("dl rows", each(list, func(f field) nodes {
		return el("div",
			el("dt", el("code", text(f.Name)), when(f.Required, badge("required", "required"))),
			el("dd", typeOf(f.Schema), when(f.In != "", badge("note", "in "+f.In)), when(f.Schema.Deprecated, badge("required", "deprecated")),
				prose(cmp.Or(f.Description, f.Schema.Description)), details(f.Schema)))
	})))
}

func details(s schema) nodes {
	facts := each(s.Facts(), func(f fact) nodes {
		values := each(f.Values, func(value string) nodes { return slices.Concat(text(" "), el("code", text(value))) })
		return slices.Concat(el("span", text(f.Name), values), text(" "))
	})
	variants := each(s.Inner().Variants(), func(v schema) nodes {
		if v.Title != "" && len(v.Fields()) > 0 {
			return el("li", el("details", el("summary", text(v.Title)), prose(v.Description), details(v)))
		}
		return el("li", typeOf(v), prose(v.Description), details(v))
	})
	return slices.Concat(when(facts != nil, el("p facts", facts)), fields(s.Inner().Fields()), when(variants != nil, el("ul variants", variants)))
}

func content(b body) nodes {
	return slices.Concat(prose(b.Description), byName(b.Content, func(media string, c struct{ Schema schema }) nodes {
		return el("div", typeOf(c.Schema), badge("note", media), details(c.Schema))
	}))
}

func route(tag string, op operation) nodes {
	return link(tag, anchor(op.Method, op.Path), el("span method "+op.Method, text(op.Method)), text(" "), el("span", text(op.Path)))
}

func article(op operation) nodes {
	var request nodes
	if op.RequestBody != nil {
		request = slices.Concat(el("h4", text("Request body")), content(*op.RequestBody))
	}
	responses := byName(op.Responses, func(status string, b body) nodes {
		return el("div", el("dt", el("code", text(status))), el("dd", content(b)))
	})
	return el("article",
		el("h3", route("a", op), when(op.Deprecated, badge("required", "deprecated"))),
		when(op.Summary != "", el("p summary", text(op.Summary))), prose(op.Description),
		when(len(op.Parameters) > 0, el("h4", text("Parameters")), fields(op.Parameters)), request,
		when(responses != nil, el("h4", text("Responses")), el("dl rows responses", responses)),
	).with("id", anchor(op.Method, op.Path))
}

func page(d document) nodes {
	groups := d.Groups()
	schemas := byName(d.Components.Schemas, func(name string, s schema) nodes {
		id := anchor("schema", name)
		return el("article", el("h3", link("a", id, text(name)), text(" "), typeOf(s)), prose(s.Description), details(s)).with("id", id)
	})
	head := el("head",
		el("meta").with("charset", "utf-8"),
		el("meta").with("name", "viewport").with("content", "width=device-width, initial-scale=1"),
		el("title", text(d.Info.Title+" reference")), el("style", text(style)))
	header := el("header",
		el("h1", text(d.Info.Title), badge("note", d.Info.Version)), prose(d.Info.Description),
		byName(d.Components.SecuritySchemes, func(_ string, s struct{ Description string }) nodes { return prose(s.Description) }),
		el("p", text("For tools and client generators: "), el("a", text("openapi.json")).with("href", "openapi.json")))
	contents := el("nav", each(groups, func(g group) nodes {
		return slices.Concat(link("a group", anchor("tag", g.Name), text(g.Name)),
			each(g.Operations, func(op operation) nodes { return route("a route", op) }))
	}), when(schemas != nil, link("a group", "schemas", text("Schemas")))).with("aria-label", "Contents")
	main := el("main", each(groups, func(g group) nodes {
		return slices.Concat(el("h2", text(g.Name)).with("id", anchor("tag", g.Name)), prose(g.Description), each(g.Operations, article))
	}), when(schemas != nil, el("h2", text("Schemas")).with("id", "schemas"), schemas))
	return el("html", head, el("body", header, contents, main)).with("lang", "en")
}
