package update

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got the error %v, and want one with %q", err, text)
	}
}

// serve makes a source that is reached over https.
func serve(t *testing.T, handler http.HandlerFunc) *Source {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	source, err := NewSource(server.URL + "/releases/")
	must(t, err)
	source.client.Transport = server.Client().Transport
	return source
}

func TestSourceMustBeProtected(t *testing.T) {
	for _, address := range []string{"https://a.example/releases", "http://localhost:1", "http://127.0.0.1/a", "http://[::1]:1"} {
		_, err := NewSource(address)
		must(t, err)
	}
	for address, problem := range map[string]string{
		"http://a.example": "must use https", "http://localhost.example": "must use https", "ftp://localhost": "must use https",
		"http://me:secret@a.example": "me:xxxxx@", "owner/repo": "not an address", "https://": "not an address", "%": "not an address",
	} {
		_, err := NewSource(address)
		wantError(t, err, problem)
	}
	from, to := &url.URL{Scheme: "http", Host: "localhost"}, &url.URL{Scheme: "http", Host: "a.example"}
	wantError(t, checkRedirect(&http.Request{URL: to}, []*http.Request{{URL: from}}), "a.example without https")
}

func TestLatest(t *testing.T) {
	for location, problem := range map[string]string{
		"/releases/tag/v1.2.3": "", "/renamed/latest": "", "/releases": "found no release", "/releases/latest": "too many redirects",
		"/releases/tag/nightly": `tag "nightly" is not a version`,
	} {
		source := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if to := map[string]string{"/releases/latest": location, "/renamed/latest": "tag/v1.2.3"}[r.URL.Path]; to != "" {
				http.Redirect(w, r, to, http.StatusFound)
			}
		})
		release, err := source.Latest(t.Context())
		if problem != "" {
			wantError(t, err, problem)
		} else if err != nil || release.tag != "v1.2.3" || release.Version.String() != "1.2.3" {
			t.Errorf("%s gave %+v, %v", location, release, err)
		}
	}
}

func TestNeverFromHTTPSToHTTP(t *testing.T) {
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer plain.Close()
	source := serve(t, http.RedirectHandler(plain.URL+"/tag/v9.0.0", http.StatusFound).ServeHTTP)
	_, err := source.Latest(t.Context())
	wantError(t, err, "from https to http")
	wantError(t, source.download(t.Context(), io.Discard, Release{tag: "v9.0.0"}, Asset, maxBinary), "from https to http")
}

func TestDownloadIsBounded(t *testing.T) {
	const limit = 1 << 20
	download := func(handler http.HandlerFunc) error {
		return serve(t, handler).download(t.Context(), io.Discard, Release{tag: "v9.0.0"}, Asset, limit)
	}
	must(t, download(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, limit)) }))
	wantError(t, download(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "1048577") }), "limit of 1 MiB")
	wantError(t, download(func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "9") }), "unexpected EOF")
	wantError(t, download(func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(make([]byte, 4096))
		}
	}), "limit of 1 MiB")
}
