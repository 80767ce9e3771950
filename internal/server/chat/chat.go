// Package chat serves the chat's files, which are stored compressed.
package chat

import (
	"bytes"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// Path is where the handler expects the chat.
const Path = "/chat"

const (
	pageFile    = "index.html"
	previewFile = "preview.html"
)

const (
	pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; " +
		"font-src 'self'; connect-src 'self'; manifest-src 'self'; worker-src 'self'; frame-src 'self'; base-uri 'self'; form-action 'none'"
	// previewPolicy lets a workspace's HTML run, with no origin and nothing to load from.
	previewPolicy = "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' data: blob:; " +
		"style-src 'unsafe-inline' data:; img-src data: blob:; font-src data:; media-src data: blob:; form-action 'none'; base-uri 'none'"
)

type handler struct {
	files     fs.FS
	ancestors string
}

// Handler serves Path/NAME from the file NAME.gz. framers are the origins, besides our own, that may
// show the chat in a frame.
func Handler(files fs.FS, framers []string) http.Handler {
	return handler{files, strings.Join(append([]string{"; frame-ancestors 'self'"}, framers...), " ")}
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, Path), "/")
	if name == "" || name == "embed" {
		name = pageFile
	}
	f, err := open(h.files, name)
	if err != nil {
		http.Error(w, "The chat has no such file.", http.StatusNotFound)
		return
	}
	defer func() { _ = f.Close() }()

	h.setHeaders(w.Header(), name, f.tag)
	if strings.Contains(r.Header.Get("If-None-Match"), f.tag) {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	var body io.Reader = f
	size := f.packedSize
	switch {
	case name == pageFile:
		body, size, err = rebased(f, baseOf(r))
	case acceptsGzip(r.Header):
		w.Header().Set("Content-Encoding", "gzip")
	default:
		body, size, err = f.unpacked()
	}
	if err != nil {
		w.Header().Set("Cache-Control", "no-store")
		http.Error(w, "The chat's file is damaged: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", typeOf(name))
	w.Header().Set("Content-Length", strconv.FormatInt(size, 10))
	if r.Method != http.MethodHead {
		_, _ = io.Copy(w, body) // it fails only when the client has left
	}
}

func (h handler) setHeaders(header http.Header, name, tag string) {
	header.Add("Vary", "Accept-Encoding")
	header.Set("Referrer-Policy", "no-referrer")
	if strings.HasPrefix(name, "assets/") { // their names have a hash
		header.Set("Cache-Control", "public, max-age=31536000, immutable")
	} else {
		header.Set("Cache-Control", "no-cache")
		header.Set("ETag", "W/"+tag) // weak, since both encodings have it
	}
	policy := pagePolicy
	if name == previewFile {
		policy = previewPolicy
	}
	header.Set("Content-Security-Policy", policy+h.ancestors)
	if name == pageFile || name == previewFile {
		// The guard's same-origin would overrule frame-ancestors under a page with an embedder policy.
		header.Set("Cross-Origin-Resource-Policy", "cross-origin")
	}
}

// baseOf is the address of Path relative to the path that the client sent, so that it holds behind a
// proxy that strips a prefix.
func baseOf(r *http.Request) string {
	sent, err := url.ParseRequestURI(r.RequestURI) // r.URL may have been rewritten
	if err != nil {
		sent = r.URL
	}
	return strings.Repeat("../", max(0, strings.Count(sent.EscapedPath(), "/")-1)) + Path[1:] + "/"
}

// rebased stays uncompressed: the page is small, and a compressor is not.
func rebased(f *file, base string) (io.Reader, int64, error) {
	text, _, err := f.unpacked()
	if err != nil {
		return nil, 0, err
	}
	page, err := io.ReadAll(text)
	page = bytes.Replace(page, []byte(`<base href="`+Path+`/"`), []byte(`<base href="`+base+`"`), 1)
	return bytes.NewReader(page), int64(len(page)), err
}

func acceptsGzip(header http.Header) (accepts bool) {
	for entry := range strings.SplitSeq(strings.ToLower(strings.Join(header.Values("Accept-Encoding"), ",")), ",") {
		coding, weight, weighted := strings.Cut(strings.ReplaceAll(entry, " ", ""), ";q=")
		wanted := !weighted || strings.Trim(weight, "0.") != ""
		switch coding {
		case "gzip":
			return wanted
		case "*":
			accepts = wanted
		}
	}
	return accepts
}
