package workspace

import (
	"encoding/base64"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestFindStopsAtItsBounds(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.sh("mkdir -p a/b; touch file a/b/file")
	for _, test := range []struct {
		entries  int
		patience time.Duration
		want     []any
	}{{4, time.Hour, []any{2, true}}, {3, time.Hour, []any{1, false}}, {4, 0, []any{0, false}}} {
		matches, complete, err := f.files(t).find(ctx, "file", test.entries, test.patience)
		check(err)
		equal(t, "the matches, and whether they are all", []any{len(matches), complete}, test.want)
	}
}

var inlinedData = regexp.MustCompile(`data:[^,"]*;base64,([A-Za-z0-9+/=]*)`)

// unfolded shows each data URL as [its content].
func unfolded(text string) string {
	return inlinedData.ReplaceAllStringFunc(text, func(url string) string {
		data, _ := base64.StdEncoding.DecodeString(inlinedData.FindStringSubmatch(url)[1])
		return "[" + unfolded(string(data)) + "]"
	})
}

func previewSite(t testing.TB) folder {
	f := newFolder(t)
	f.sh(`mkdir css; printf A >a.png; printf B >'b c%.png'; printf '"</script>"' >app.js
		printf '@import "more.css"; a{b:URL( ../a.png )} /* url(none) */ c{d:"url(none)"}' >css/main.css
		printf '@import url(main.css);' >css/more.css; dd if=/dev/null of=4.png bs=1048576 seek=4; cat 4.png a.png >5.png`)
	return f
}

func inline(files *Files, page string) (string, []Missing) {
	in := inliner{Files: files, room: maxAssets, stack: []string{"index.html"}}
	return strings.Replace(in.page(page), "<script>"+storageScript+"</script>", "", 1), in.missing
}

func TestPreview(t *testing.T) {
	t.Parallel()
	files := previewSite(t).files(t)
	const same = `<!DOCTYPE html><A HREF=a.png>&lt;</A><!-- <img src=a.png> --><img src="https://example.com/a.png"><img src=//example.com/a>` +
		`<textarea><img src=a.png></textarea><link rel=next href=a.png><img src="data:,x"><p style="fill:url(#a)"><b`
	for page, want := range map[string]string{
		same:                                     same,
		`<IMG SRC="./a.png?v=1#f" alt='"<'>`:     `<img src="[A]#f" alt="&#34;&lt;">`,
		`<img srcset="a.png, b%20c%25.png 2x">`:  `<img srcset="[A], [B] 2x">`,
		`<video poster="b c%.png"></video>`:      `<video poster="[B]"></video>`,
		`<script defer src=app.js></script>`:     `<script defer="" src="["</script>"]"></script>`,
		`<style>a>b{c:url('a.png')}</style>`:     `<style>a>b{c:url("[A]")}</style>`,
		`<p style="background:url(a.png)">x</p>`: `<p style="background:url(&#34;[A]&#34;)">x</p>`,
		`<link rel=StyleSheet href=css/main.css integrity=x>`: `<link rel="StyleSheet" href="[@import "[@import url(main.css);]"; ` +
			`a{b:url("[A]")} /* url(none) */ c{d:"url(none)"}]">`,
	} {
		got, _ := inline(files, page)
		equal(t, page, unfolded(got), want)
	}

	got, missing := inline(files, "<img src=5.png><img src=/a.png><img src=css>"+strings.Repeat("<img src=4.png>", 6))
	equal(t, "the inlined files", strings.Count(got, "data:"), 4)
	equal(t, "the missing ones", len(missing), 4)
	for i, reason := range []string{"4 MiB", "not a relative path", "not a regular file", "16 MiB"} {
		contains(t, missing[i].Reason, reason)
	}
	got, missing = inline(files, strings.Repeat("<img src=a.png>", maxReferences+5))
	equal(t, "the inlined and the missing", []int{strings.Count(got, "data:"), len(missing)}, []int{maxReferences, 1})
}

// With nothing to inline, a page comes back as it is.
func FuzzPreview(f *testing.F) {
	files := newFolder(f).files(f)
	f.Add(`<link rel=icon href=a><style>@import 'a'; b{c:url( "d" )} /* </style><img srcset="a,b 1x, ../c" style=url(%)><script>`)
	f.Fuzz(func(t *testing.T, page string) {
		got, _ := inline(files, page)
		equal(t, "the page", got, page)
	})
}
