package e2e

import (
	"encoding/base64"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const pngStart = "\x89PNG\r\n\x1a\n"

// siteWithFiles is a site that has git and these files.
func siteWithFiles(t *testing.T, files map[string]string) site {
	t.Helper()
	s := newSite(t).with("PATH=" + os.Getenv("PATH"))
	for name, text := range files {
		must(t, os.MkdirAll(filepath.Dir(s.path(name)), 0o700))
		s.write(name, text)
	}
	return s
}

func (c client) file(route, path string) reply {
	c.t.Helper()
	return c.call("GET /files/"+route+"?path="+url.QueryEscape(path), nil)
}

func TestFileContent(t *testing.T) {
	t.Parallel()
	long := "a" + strings.Repeat("é", 1<<19)
	site := siteWithFiles(t, map[string]string{
		"lib/a;b.go": "<b>é</b>\r\n", "--help": "\uFEFFtext", "latin1": "caf\xe9", "nul": "a\x00b", "long": long, "empty": "",
	})
	must(t, os.Symlink(site.path("lib"), site.path("link")))
	must(t, os.Truncate(site.write("huge", ""), 1<<36))
	s := site.start("--", demo)

	for path, relative := range map[string]string{
		"lib/a;b.go": "lib/a;b.go", "./lib/../lib//a;b.go": "lib/a;b.go", site.path("lib/a;b.go"): "lib/a;b.go", "link/a;b.go": "link/a;b.go",
	} {
		s.file("content", path).is(obj{"path": path, "relative": relative, "size": 11, "content": "<b>é</b>\r\n", "truncated": false, "binary": false})
	}
	s.under("/s/default").file("content", "--help").is(obj{"content": "text"})
	s.file("content", "empty").is(obj{"content": "", "size": 0, "binary": false})
	s.file("content", "latin1").is(obj{"content": "", "size": 4, "binary": true})
	s.file("content", "nul").is(obj{"content": "", "binary": true})
	s.file("content", "long").is(obj{"content": long[:1<<20-1], "size": len(long), "truncated": true, "binary": false})
	s.file("content", "huge").is(obj{"size": int64(1 << 36), "truncated": true})
	for _, route := range []string{"diff", "preview", "image"} {
		s.file(route, "huge").problem(400).is(obj{"detail": containing("limit", "MiB")})
	}
}

func TestFilesStayInTheDirectory(t *testing.T) {
	t.Parallel()
	outer := siteWithFiles(t, map[string]string{"secret.png": pngStart, "project/dir/file": "x", "project2/secret.png": pngStart})
	site := outer.in(outer.path("project"))
	for name, target := range map[string]string{
		"out.png": "../secret.png", "absolute.png": outer.path("secret.png"), "up": "..", "dangling": "../none", "loop": "loop", "device": os.DevNull,
	} {
		must(t, os.Symlink(target, site.path(name)))
	}
	must(t, syscall.Mkfifo(site.path("fifo"), 0o600))
	s := site.start("--", demo)

	for status, paths := range map[int][]string{
		400: {"", ".", "dir", "fifo", "loop", "a\x00b", strings.Repeat("n", 300), strings.Repeat("a/", 3000)},
		403: {
			"..", "../secret.png", "../none", "dir/../../secret.png", outer.path("secret.png"), outer.path("project2/secret.png"),
			"out.png", "absolute.png", "up/secret.png", "up/none", "dangling", "device",
		},
		404: {"none", "none/none", "dir/file/none"},
	} {
		for _, path := range paths {
			for _, route := range []string{"content", "diff", "preview", "image"} {
				s.file(route, path).problem(status)
			}
		}
	}
	s.call("GET /files/find", nil).problem(400)
	for _, path := range []string{"secret.png", "../secret.png", outer.path("secret.png"), "out.png", "fifo"} {
		s.file("find", path).is(obj{"matches": arr{}, "complete": true})
	}
}

func TestFileDiff(t *testing.T) {
	t.Parallel()
	site := siteWithFiles(t, map[string]string{
		"plain": "x\n", "repo/same": "x\n", "repo/*": "x\n", "repo/edited": "old\n", "repo/gone/file": "bye\n",
	})
	git := func(args ...string) {
		t.Helper()
		cmd := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@localhost"}, args...)...)
		cmd.Dir, cmd.Env = site.path("repo"), site.env
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %q: %v: %s", args, err, out)
		}
	}
	s := site.start("--", demo)
	git("init")
	s.file("diff", "repo/same").is(obj{"status": "untracked", "diff": containing("+x\n")})
	git("add", ".")
	git("commit", "-m", "first")
	site.write("repo/edited", "new\n")
	site.write("repo/staged", "one\n")
	git("add", "staged")
	site.write("repo/--output=x", "two\n")
	site.write("repo/empty", "")
	site.write("repo/long", strings.Repeat("line\n", 1<<18))
	must(t, os.RemoveAll(site.path("repo/gone")))

	for path, want := range map[string]obj{
		"plain":           {"status": "not_in_repo", "diff": ""},
		"repo/same":       {"status": "unchanged", "diff": ""},
		"repo/*":          {"status": "unchanged", "diff": ""},
		"repo/edited":     {"status": "modified", "diff": containing("--- a/edited\n+++ b/edited\n@@ -1 +1 @@\n-old\n+new\n"), "truncated": false},
		"repo/staged":     {"status": "added", "diff": containing("+one\n")},
		"repo/--output=x": {"status": "untracked", "diff": containing("--- /dev/null\n", "+two\n")},
		"repo/empty":      {"status": "untracked", "diff": containing("new file")},
		"repo/gone/file":  {"status": "deleted", "diff": containing("-bye\n")},
		"repo/long":       {"status": "untracked", "diff": matching(`\+line\n$`), "truncated": true},
	} {
		s.file("diff", path).is(obj{"path": path, "relative": path}).is(want)
	}
	s.file("diff", "repo/none").problem(404)
	s.file("diff", "repo/gone").problem(404)
}

func TestFileFind(t *testing.T) {
	t.Parallel()
	files := map[string]string{}
	for _, dir := range []string{"old/lib", "new/lib", "newest/LIB", "xlib", ".cache/lib", "web/node_modules/lib", "go/pkg/mod/lib"} {
		files[dir+"/foo.go"] = ""
	}
	for dir := range strings.SplitSeq("abcdefghijkl", "") {
		files[dir+"/many"] = ""
	}
	site := siteWithFiles(t, files)
	for i, dir := range []string{"old/lib", "new/lib", "newest/LIB"} {
		must(t, os.Chtimes(site.path(dir+"/foo.go"), time.Time{}, time.Date(2020+i, 1, 1, 0, 0, 0, 0, time.UTC)))
	}
	s := site.start("--", demo)

	for _, path := range []string{"lib/foo.go", "./lib/foo.go", "../lib/foo.go"} {
		s.file("find", path).is(obj{"complete": true, "matches": arr{
			obj{"relative": "new/lib/foo.go", "exact_case": true, "modified": "2021-01-01T00:00:00Z"},
			obj{"relative": "old/lib/foo.go", "exact_case": true},
			obj{"relative": "newest/LIB/foo.go", "exact_case": false},
		}})
	}
	for path, found := range map[string]string{
		".cache/lib/foo.go": ".cache/lib/foo.go", "node_modules/lib/foo.go": "web/node_modules/lib/foo.go",
		"pkg/mod/lib/foo.go": "go/pkg/mod/lib/foo.go", site.path("XLIB/foo.go"): "xlib/foo.go",
	} {
		s.file("find", path).at("matches").each("relative").is(arr{found})
	}
	expect(t, "the number of matches", len(s.file("find", "many").at("matches").list()), 10)
}

func TestFilePreviewAndImage(t *testing.T) {
	t.Parallel()
	const svg = `<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>`
	site := siteWithFiles(t, map[string]string{
		"web/index.html": `<img src="../a.png"><img src="none.png"><img src="../../out.png">`, "web/plain.html": "<P>hi",
		"a.png": pngStart, "a.SVG": svg, "page.png": "<html><script>alert(1)</script>",
	})
	s := site.start("--", demo)

	s.file("preview", "web/index.html").is(obj{
		"path": "web/index.html", "relative": "web/index.html",
		"html":    containing(`<img src="data:image/png;base64,` + base64.StdEncoding.EncodeToString([]byte(pngStart)) + `">`),
		"missing": arr{obj{"ref": "none.png", "reason": "not found"}, obj{"ref": "../../out.png", "reason": containing("outside")}},
	})
	s.file("preview", "web/plain.html").is(obj{"html": containing("<P>hi"), "missing": arr{}})

	for name, want := range map[string]arr{"a.png": {"image/png", pngStart}, "a.SVG": {"image/svg+xml", svg}} {
		r := s.file("image", name).hasStatus(200)
		expect(t, "the type and bytes", arr{mediaType(r.header), r.str()}, want)
		expect(t, "the guards", arr{r.header.Get("X-Content-Type-Options"), r.header.Get("Content-Security-Policy")},
			arr{"nosniff", matching("^sandbox; default-src 'none'")})
	}
	s.file("image", "page.png").problem(415)
}
