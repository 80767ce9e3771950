// Package reference renders an OpenAPI 3.1 document as one web page that needs no script and
// loads nothing else.
package reference

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/net/html"
)

//go:embed page.css
var style string

// Handler serves the page. It does all its work per request, so it costs nothing until it is
// visited and keeps nothing afterwards.
func Handler(spec func() ([]byte, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		page, err := render(spec)
		if err != nil {
			http.Error(w, "Cannot build the API reference: "+err.Error(), http.StatusInternalServerError)
			return
		}
		sum := sha256.Sum256([]byte(style))
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'sha256-"+
			base64.StdEncoding.EncodeToString(sum[:])+"'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		_, _ = w.Write(page)
	})
}

func render(spec func() ([]byte, error)) ([]byte, error) {
	raw, err := spec()
	if err != nil {
		return nil, err
	}
	var doc document
	if err := json.Unmarshal(raw, &doc); err != nil {
		return nil, fmt.Errorf("read the OpenAPI document: %w", err)
	}
	out := bytes.NewBufferString("<!doctype html>\n")
	err = html.Render(out, page(doc)[0])
	return out.Bytes(), err
}

// anchor makes an element id that a link can name without escapes.
func anchor(parts ...string) string {
	return strings.Join(strings.FieldsFunc(strings.Join(parts, " "), func(r rune) bool {
		return strings.ContainsRune(" /{}[]#%\"'<>", r)
	}), "-")
}

// paragraphs cuts a description at blank lines, then at backticks: the odd pieces are code.
// Any other Markdown stays as it was written.
func paragraphs(text string) [][]string {
	var out [][]string
	for p := range strings.SplitSeq(text, "\n\n") {
		if p = strings.TrimSpace(p); strings.Count(p, "`")%2 == 1 {
			out = append(out, []string{p})
		} else if p != "" {
			out = append(out, strings.Split(p, "`"))
		}
	}
	return out
}
