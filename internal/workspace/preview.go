package workspace

import (
	"cmp"
	_ "embed"
	"encoding/base64"
	"errors"
	"io/fs"
	"mime"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

const (
	// maxAsset bounds the page and each file in it, and maxAssets all those files together.
	maxAsset  = 4 << 20
	maxAssets = 16 << 20
	// maxReferences bounds the files that one page makes us open.
	maxReferences = 2000
	// maxImportDepth also bounds the growth from encoding what is already encoded.
	maxImportDepth = 4
)

//go:embed storage.js
var storageScript string

// A Preview is a page that needs no other file. Its scripts are the author's: show it sandboxed.
type Preview struct {
	Relative, HTML string
	Missing        []Missing
}

// Missing is a reference that was left as it is.
type Missing struct{ Ref, Reason string }

// Preview reads an HTML page, and turns its relative references into data URLs.
func (f *Files) Preview(name string) (Preview, error) {
	at, err := f.locate(name)
	if err != nil {
		return Preview{}, err
	}
	page, err := f.whole(at, maxAsset)
	if err != nil {
		return Preview{}, err
	}
	in := inliner{Files: f, room: maxAssets, stack: []string{at.relative}}
	text := in.page(strings.TrimPrefix(string(page), byteOrderMark))
	return Preview{at.relative, text, in.missing}, nil
}

type inliner struct {
	*Files
	room, references int
	// stack is the page, and the stylesheets that lead from it to the text in hand.
	stack   []string
	missing []Missing
}

// page goes token by token, so all that it does not change stays as the author wrote it.
func (in *inliner) page(source string) string {
	var out strings.Builder
	tokens := html.NewTokenizer(strings.NewReader(source))
	inStyle, begun := false, false
	for tokens.Next() != html.ErrorToken {
		text := string(tokens.Raw())
		token := tokens.Token()
		isTag := token.Type == html.StartTagToken || token.Type == html.SelfClosingTagToken
		if !begun && isTag && !slices.Contains([]string{"html", "head", "meta"}, token.Data) {
			out.WriteString("<script>" + storageScript + "</script>")
			begun = true
		}
		if isTag && in.tag(&token) {
			text = token.String()
		} else if inStyle && token.Type == html.TextToken {
			text = in.stylesheet(text)
		}
		out.WriteString(text)
		inStyle = isTag && token.Data == "style"
	}
	out.Write(tokens.Raw()) // a tag that was cut short
	return out.String()
}

// sources lists the elements on which an attribute loads a file. A link to another page does not.
var sources = map[string][]string{
	"src":        {"img", "script", "audio", "video", "source", "track", "input", "embed"},
	"poster":     {"video"},
	"data":       {"object"},
	"href":       {"image"},
	"xlink:href": {"image"},
}

var (
	loadedLink = regexp.MustCompile(`(?i)(^|\s)(stylesheet|icon)(\s|$)`)
	// A candidate in srcset is an address, which may hold commas, and then its descriptors.
	candidate = regexp.MustCompile(`([^\s,](?:\S*[^\s,])?)([^,]*)`)
	// Comments and strings are matched so that what they hold is passed over.
	cssToken = regexp.MustCompile(`(?is)/\*.*?(?:\*/|$)|\burl\(\s*(?:"([^"]*)"|'([^']*)'|([^\s"'()]*))\s*\)|` +
		`@import\s*(?:"([^"]*)"|'([^']*)')|"(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?`)
)

// tag says whether it changed anything.
func (in *inliner) tag(t *html.Token) (changed bool) {
	loads := t.Data == "link" && slices.ContainsFunc(t.Attr, func(a html.Attribute) bool { return a.Key == "rel" && loadedLink.MatchString(a.Val) })
	for i, a := range t.Attr {
		switch {
		case a.Key == "style":
			a.Val = in.stylesheet(a.Val)
		case a.Key == "srcset":
			a.Val = candidate.ReplaceAllStringFunc(a.Val, func(text string) string {
				parts := candidate.FindStringSubmatch(text)
				return cmp.Or(in.dataURL(parts[1]), parts[1]) + parts[2]
			})
		case a.Key == "href" && loads, slices.Contains(sources[a.Key], t.Data):
			a.Val = cmp.Or(in.dataURL(a.Val), a.Val)
		}
		changed = changed || a != t.Attr[i]
		t.Attr[i] = a
	}
	if changed { // a stylesheet's bytes are no longer the same
		t.Attr = slices.DeleteFunc(t.Attr, func(a html.Attribute) bool { return a.Key == "integrity" })
	}
	return changed
}

func (in *inliner) stylesheet(css string) string {
	return cssToken.ReplaceAllStringFunc(css, func(text string) string {
		inlined := in.dataURL(cmp.Or(cssToken.FindStringSubmatch(text)[1:]...))
		switch {
		case inlined == "":
			return text
		case text[0] == '@':
			return `@import "` + inlined + `"`
		}
		return `url("` + inlined + `")`
	})
}

// dataURL returns "" for a reference that stays as it is.
func (in *inliner) dataURL(ref string) string {
	address, err := url.Parse(strings.TrimSpace(ref))
	if err != nil { // browsers take a stray % as it is
		address, err = url.Parse(strings.ReplaceAll(strings.TrimSpace(ref), "%", "%25"))
	}
	if err != nil || address.Scheme != "" || address.Host != "" || address.Path == "" {
		return ""
	}
	if in.references++; in.references > maxReferences {
		if in.references == maxReferences+1 {
			in.missing = append(in.missing, Missing{ref, "this and the rest pass the limit of 2000 references"})
		}
		return ""
	}
	data, mediaType, err := in.asset(address.Path)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("not found")
	}
	if err != nil {
		if missing := (Missing{ref, err.Error()}); !slices.Contains(in.missing, missing) {
			in.missing = append(in.missing, missing)
		}
		return ""
	}
	inlined := "data:" + strings.ReplaceAll(mediaType, " ", "") + ";base64," + base64.StdEncoding.EncodeToString(data)
	if address.Fragment != "" {
		inlined += "#" + url.PathEscape(address.Fragment)
	}
	return inlined
}

func (in *inliner) asset(name string) (data []byte, mediaType string, err error) {
	if path.IsAbs(name) {
		return nil, "", errors.New("not a relative path")
	}
	at, err := in.locate(path.Join(path.Dir(in.stack[len(in.stack)-1]), name))
	if err != nil {
		return nil, "", err
	}
	if info, err := in.stat(at); err == nil && info.Size() <= maxAsset && info.Size() > int64(in.room) {
		return nil, "", errors.New("the page's files pass the limit of 16 MiB in all")
	}
	if data, err = in.whole(at, maxAsset); err != nil {
		return nil, "", err
	}
	in.room -= len(data)
	if mediaType = mime.TypeByExtension(path.Ext(name)); mediaType == "" {
		mediaType = http.DetectContentType(data)
	}
	if strings.HasPrefix(mediaType, "text/css") {
		if slices.Contains(in.stack, at.relative) || len(in.stack) > maxImportDepth {
			return nil, "", errors.New("the stylesheet imports itself, or is nested over 4 deep")
		}
		in.stack = append(in.stack, at.relative)
		data = []byte(in.stylesheet(string(data)))
		in.stack = in.stack[:len(in.stack)-1]
	}
	return data, mediaType, nil
}
