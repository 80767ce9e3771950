package e2e

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"image"
	"image/png"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMalformedRequestsChangeNothing(t *testing.T) {
	atBothAddresses(t, func(t *testing.T, c client) {
		_, request := c.occupy()
		c.send("queued")
		before := c.snapshot("/status", "/settings")
		respond := "POST " + requestPath(request) + "/respond"
		for _, bad := range []struct {
			route    string
			body     any
			status   int
			location string
		}{
			{"POST /message", nil, 400, ""},
			{"POST /message", `{"type":"user","content":`, 400, ""},
			{"POST /message", `{"type":"user","content":"a"} trailing`, 400, ""},
			{"POST /message", "{\"type\":\"user\",\"content\":\"caf\xe9\"}", 400, ""},
			{"POST /message", userMessage(""), 400, ""},
			{"POST /message", userMessage(" \n\t"), 400, ""},
			{"POST /message", obj{"type": "raw", "content": "y"}, 400, ""},
			{"POST /message", obj{"type": "raw", "content": "y", "dispatch_mode": "steer"}, 400, ""},
			{"POST /message", `null`, 422, "body"},
			{"POST /message", `[]`, 422, "body"},
			{"POST /message", obj{"content": "a"}, 422, "body"},
			{"POST /message", obj{"type": "user"}, 422, "body"},
			{"POST /message", obj{"type": "user", "content": nil}, 422, "body.content"},
			{"POST /message", obj{"type": "user", "content": 1}, 422, "body.content"},
			{"POST /message", obj{"type": "shout", "content": "a"}, 422, "body.type"},
			{"POST /message", obj{"type": "user", "content": "a", "dispatch_mode": "now"}, 422, "body.dispatch_mode"},
			{"POST /message", obj{"type": "user", "content": "a", "extra": 1}, 422, "body.extra"},
			{"DELETE /messages?new_session=perhaps", nil, 422, "query.new_session"},
			{"GET /messages?limit=-1", nil, 422, "query.limit"},
			{"GET /timeline?kind=dream", nil, 422, "query.kind"},
			{"GET /timeline?since_id=x", nil, 422, "query.since_id"},
			{"GET /events?sync=perhaps", nil, 422, "query.sync"},
			{"GET /events?sync=1&since=x", nil, 422, "query.since"},
			{"GET /events?events=status_change,dream", nil, 422, "query.events"},
			{"PUT /queue", nil, 400, ""},
			{"PUT /queue", obj{}, 422, "body"},
			{"PUT /queue", obj{"ids": nil}, 422, "body.ids"},
			{"PUT /queue", obj{"ids": arr{"1"}}, 422, "body.ids[0]"},
			{"PUT /queue", obj{"ids": arr{1.5}}, 422, "body.ids[0]"},
			{"PUT /queue/1", obj{"content": ""}, 422, "body.content"},
			{"PUT /queue/1", obj{"content": " "}, 400, ""},
			{"DELETE /queue/first", nil, 422, "path.id"},
			{"DELETE /queue/-1", nil, 404, ""},
			{"GET /requests/nobody", nil, 404, ""},
			{"POST /requests/nobody/respond", allow, 404, ""},
			{respond, nil, 400, ""},
			{respond, obj{"option_id": 1}, 422, "body.option_id"},
			{respond, obj{"option_id": "allow", "extra": 1}, 422, "body.extra"},
			{"PUT /settings", nil, 400, ""},
			{"PUT /settings", obj{"mode": "bypass"}, 422, "body.mode"},
			{"POST /limit/continue", obj{"at": "noon"}, 422, "body.at"},
			{"POST /compact", nil, 409, ""},
			{"POST /upload", obj{"file": "a"}, 422, ""},
			{"GET /nothing", nil, 404, ""},
			{"POST /messages", userMessage("a"), 405, ""},
		} {
			t.Run(fmt.Sprintf("%.20s %d %s", bad.route, bad.status, bad.location), func(t *testing.T) {
				c := c
				c.t = t
				problem := c.call(bad.route, bad.body).problem(bad.status)
				if bad.location != "" {
					problem.at("errors").is(including(obj{"location": bad.location, "message": present}))
				}
			})
		}
		expect(t, "Allow", c.call("GET /message", nil).hasStatus(405).header.Get("Allow"), "POST")
		c.snapshot("/status", "/settings").is(before)
	})
}

func TestBodiesAsClientsSendThem(t *testing.T) {
	t.Parallel()
	s := startDemo(t)
	s.occupy()
	s.ok("POST /message", "\ufeff{\r\n\"type\": \"user\",\r\n\"content\": \"from a file\"\r\n}\r\n")
	for _, contentType := range []string{"application/json; charset=utf-8", "Application/JSON", ""} {
		s.header("Content-Type", contentType).header("Accept", "text/html").send("typed")
	}
	// This is what `curl -d` says unless it is told otherwise.
	s.header("Content-Type", "application/x-www-form-urlencoded").call("POST /message", userMessage("a form")).
		problem(415).at("errors.0.message").is(containing("content type"))
	s.queued().each("content").is(arr{"from a file", "typed", "typed", "typed"})
}

func TestAnErrorDoesNotGrowFasterThanItsRequest(t *testing.T) {
	t.Parallel()
	body := userMessage(strings.Repeat("x", 10_000))
	for i := range 100 {
		body[fmt.Sprint("unknown", i)] = i
	}
	if size := len(show(startDemo(t).call("POST /message", body).problem(422))); size > len(show(body)) {
		t.Errorf("the error has %d bytes", size)
	}
}

// padded is a JSON body of an exact size.
func padded(body obj, size int) string {
	text := show(body)
	return text + strings.Repeat(" ", size-len(text))
}

func TestBodyLimits(t *testing.T) {
	t.Parallel()
	const mib = 1 << 20
	s := startDemo(t)
	_, request := s.occupy()
	large := strings.Repeat("x", mib+1)
	s.ok("POST /message", padded(userMessage(large), 32*mib))
	s.ok("PUT /queue/1", obj{"content": large + "y"})
	s.ok("PUT /queue", padded(obj{"ids": arr{1}}, mib))

	s.call("POST /message", padded(userMessage("over"), 32*mib+1)).problem(413).is(obj{"detail": containing(fmt.Sprint(32 * mib))})
	for route, body := range map[string]obj{
		"PUT /queue": {"ids": arr{1}}, "PUT /settings": {"model": "demo-deep"}, "POST " + requestPath(request) + "/respond": allow,
	} {
		s.call(route, padded(body, mib+1)).problem(413).is(obj{"detail": containing(fmt.Sprint(mib))})
	}
	s.get("/status").is(obj{"pending_requests": 1, "settings": obj{"model": "demo-swift"}})
	s.queued().each("content").is(arr{large + "y"})

	full := strings.Repeat("x", 10*mib)
	path := s.upload("full.bin", full)
	if readFile(t, path) != full {
		t.Error("an upload of 10 MB was changed")
	}
	s.postForm("/upload", part{"file", "over.bin", full + "x"}).problem(400).is(obj{"detail": containing("10 MB")})
	// One far over the limit is refused before it is sent.
	s.header("Expect", "100-continue").postForm("/upload", part{"file", "huge.bin", full + full}).problem(400)
	stored, err := os.ReadDir(filepath.Dir(filepath.Dir(path)))
	must(t, err)
	expect(t, "the number of uploads", len(stored), 1)
}

func picture(t *testing.T) string {
	var data bytes.Buffer
	must(t, png.Encode(&data, image.NewGray(image.Rect(0, 0, 24, 16))))
	return data.String()
}

// uploadURL is where the upload at a path is served.
func uploadURL(path string) string {
	return "/uploads/" + filepath.Base(filepath.Dir(path)) + "/" + url.PathEscape(filepath.Base(path))
}

func TestUploads(t *testing.T) {
	atBothAddresses(t, func(t *testing.T, c client) {
		data := picture(t)
		path := c.upload("../../圖 1#.png", data)
		expect(t, "the path", path, matching(fmt.Sprintf(`^/.*/%.8x/圖 1#\.png$`, sha256.Sum256([]byte(data)))))
		expect(t, "the mode", modeOf(t, path), 0o600)
		expect(t, "the same file again", c.upload("圖 1#.png", data), path)
		served := c.call("GET "+uploadURL(path), nil).hasStatus(200)
		expect(t, "the headers", served.header, obj{"Content-Type": arr{"image/png"}, "X-Content-Type-Options": arr{"nosniff"}})
		if served.str() != data || readFile(t, path) != data {
			t.Error("the image was changed")
		}
		c.ask(`see @"` + path + `"`).is(containing("1 image"))

		for name, text := range map[string]string{"page.png": "<script>1</script>", "a.svg": `<svg xmlns="http://www.w3.org/2000/svg"/>`, "empty": ""} {
			path := c.upload(name, text)
			expect(t, name, readFile(t, path), text)
			c.call("GET "+uploadURL(path), nil).problem(404)
		}
		outside := filepath.Join(path, "../../../outside.png")
		must(t, os.WriteFile(outside, []byte(data), 0o600))
		for _, address := range []string{"0000000000000000/a.png", "%2e%2e/outside.png", "x/..%2f..%2foutside.png"} {
			if r := c.call("GET /uploads/"+address, nil); r.status != 404 && r.status != 307 {
				t.Errorf("%s: status %d", r.what, r.status)
			}
		}

		c.postForm("/upload").problem(422)
		c.postForm("/upload", part{"other", "a", "a"}).problem(422)
		c.postForm("/upload", part{"file", "a", "a"}, part{"file", "b", "b"}).problem(422)
		c.postForm("/upload", part{"file", "..", "a"}).problem(400)
	})
}
