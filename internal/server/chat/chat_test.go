package chat

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
)

func packed(text string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.Bytes()
}

var files = fstest.MapFS{
	"index.html.gz":           {Data: packed(`<base href="/chat/" />`)},
	"preview.html.gz":         {Data: packed("preview")},
	"sw.js.gz":                {Data: packed("worker")},
	"manifest.webmanifest.gz": {Data: packed("{}")},
	"icon.svg.gz":             {Data: packed("<svg/>")},
	"icon-192.png.gz":         {Data: packed("png")},
	"assets/index-1a.css.gz":  {Data: packed("body{}")},
}

func serve(r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	Handler(files, []string{"https://a.example"}).ServeHTTP(w, r)
	return w
}

func get(path string, header ...string) *httptest.ResponseRecorder {
	r := httptest.NewRequest("GET", path, nil)
	if header != nil {
		r.Header.Set(header[0], header[1])
	}
	return serve(r)
}

func want[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}

func TestAFileIsCompressedOnlyForAClientThatAcceptsIt(t *testing.T) {
	for accepted, compressed := range map[string]bool{
		"gzip": true, "br, GZIP;q=0.5": true, "*": true, "": false, "br": false, "gzip; q=0": false, "*, gzip;q=0.0": false,
	} {
		w, body, encoding := get("/chat/sw.js", "Accept-Encoding", accepted), "worker", ""
		if compressed {
			body, encoding = string(packed(body)), "gzip"
		}
		h := w.Header()
		want(t, "the reply to "+accepted, [4]string{w.Body.String(), h.Get("Content-Encoding"), h.Get("Content-Length"), h.Get("Vary")},
			[4]string{body, encoding, strconv.Itoa(len(body)), "Accept-Encoding"})
	}
}

func TestTypes(t *testing.T) {
	for name, contentType := range map[string]string{
		"": "text/html; charset=utf-8", "sw.js": "text/javascript; charset=utf-8", "assets/index-1a.css": "text/css; charset=utf-8",
		"manifest.webmanifest": "application/manifest+json", "icon.svg": "image/svg+xml", "icon-192.png": "image/png",
	} {
		want(t, "the type of "+name, get("/chat/"+name).Header().Get("Content-Type"), contentType)
	}
	for _, name := range []string{"nothing", "sw.js.gz", "assets", "assets/", "../chat/sw.js", "embed/"} {
		want(t, "the status of "+name, get("/chat/"+name).Code, 404)
	}
}

func TestCaching(t *testing.T) {
	want(t, "an asset's caching", get("/chat/assets/index-1a.css").Header().Get("Cache-Control"), "public, max-age=31536000, immutable")
	for _, path := range []string{"/chat/", "/chat/sw.js"} {
		h := get(path).Header()
		want(t, "the caching of "+path, h.Get("Cache-Control"), "no-cache")
		want(t, "the status with its own tag", get(path, "If-None-Match", h.Get("ETag")).Code, 304)
		want(t, "the status with another", get(path, "If-None-Match", get("/chat/icon.svg").Header().Get("ETag")).Code, 200)
	}
}

func TestTheBaseIsRelativeToThePathThatWasSent(t *testing.T) {
	for sent, base := range map[string]string{
		"/chat": "chat/", "/chat/": "../chat/", "/chat/embed?a=/b/c": "../chat/", "/a/b/chat/embed": "../../../chat/", "http://host/a/chat": "../chat/",
	} {
		r := httptest.NewRequest("GET", sent, nil)
		r.URL.Path = r.URL.Path[strings.Index(r.URL.Path, Path):] // as the guard does
		want(t, "the page at "+sent, serve(r).Body.String(), `<base href="`+base+`" />`)
	}
}

func TestPolicies(t *testing.T) {
	for path, policy := range map[string]string{"/chat/embed": pagePolicy, "/chat/preview.html": previewPolicy} {
		h := get(path).Header()
		want(t, "the policy of "+path, h.Get("Content-Security-Policy"), policy+"; frame-ancestors 'self' https://a.example")
		want(t, "its referrer policy", h.Get("Referrer-Policy"), "no-referrer")
	}
}
