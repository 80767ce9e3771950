package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
	"github.com/agentapi/agentapi/internal/update"
)

// A release is its files, by name.
type release map[string]string

// binaryOf stands in for the binary of another version, which spares the tests a build.
func binaryOf(version string) string { return "#!/bin/sh\necho agentapi version " + version + "\n" }

func checksumLine(name, data string) string {
	return fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(data)), name)
}

func releaseOf(binary string) release {
	return release{update.Asset: binary, "checksums.txt": checksumLine("other", "") + checksumLine(update.Asset, binary)}
}

// page serves the release as GitHub does, with each file behind a redirect.
func (files release) page(version string) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("/releases/latest", http.RedirectHandler("/releases/tag/v"+version, http.StatusFound))
	for name, data := range files {
		mux.Handle("/releases/download/v"+version+"/"+name, http.RedirectHandler("/storage/"+name, http.StatusFound))
		mux.HandleFunc("/storage/"+name, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, data) })
	}
	return mux
}

// from points updates at a releases page.
func (s site) from(page http.Handler) site {
	srv := httptest.NewServer(page)
	s.t.Cleanup(srv.Close)
	s = s.with("AGENTAPI_RELEASE_URL=" + srv.URL + "/releases")
	return s
}

func TestUpdateReplacesTheBinary(t *testing.T) {
	t.Parallel()
	s := newSite(t).install(lab.Binary(t)).from(releaseOf(binaryOf("10.0.0")).page("10.0.0"))
	must(t, os.Chmod(s.binary, 0o550))
	linked := s
	linked.binary = s.path("link")
	must(t, os.Symlink(s.binary, linked.binary))
	old, before, running := s.version(), s.files(), s.serve("--", demo)

	for _, args := range [][]string{{"update", "--check"}, {"update", "--check", "--force"}} {
		expect(t, "the check", linked.output(args...), "agentapi 10.0.0 is available; this is "+old+".\n")
	}
	expect(t, "the files after a check", s.files(), before)

	expect(t, "the update", linked.output("update"), containing("Updated ", s.binary+" from "+old+" to 10.0.0."))
	expect(t, "the versions, mode and files", arr{s.version(), linked.version(), modeOf(t, s.binary), len(s.files())},
		arr{"10.0.0", "10.0.0", 0o550, 1})
	running.ask("Are you still there?")
	running.get("/health").is(obj{"version": old})
}

func TestUpdateNeedsForceUnlessNewer(t *testing.T) {
	t.Parallel()
	current := newSite(t).running(lab.Binary(t)).version()
	for latest, verdict := range map[string]string{current: "is up to date", "0.99.0": "is newer than the latest release, 0.99.0"} {
		s := newSite(t).install(lab.Binary(t)).from(releaseOf(binaryOf(latest)).page(latest))
		before := s.files()
		expect(t, "the check and the update", arr{s.output("update", "--check"), s.output("update")}, arr{containing(verdict), containing(verdict)})
		expect(t, "the files", s.files(), before)
		expect(t, "the forced update", s.output("update", "--force"), containing(" to "+latest+"."))
		expect(t, "the binary", readFile(t, s.binary), binaryOf(latest))
	}
}

func TestUpdateRejectsABadRelease(t *testing.T) {
	t.Parallel()
	s := newSite(t).install(lab.Binary(t))
	before, good := s.files(), binaryOf("10.0.0")
	// No binary may run before it is verified.
	unverified := good + ": >" + s.path("ran") + "\n"
	for problem, files := range map[string]release{
		"does not match":                  {update.Asset: unverified, "checksums.txt": checksumLine(update.Asset, good)},
		"checksums.txt: 404":              {update.Asset: unverified},
		"no checksum for " + update.Asset: {update.Asset: unverified, "checksums.txt": checksumLine("other", unverified)},
		"checksums.txt is malformed":      {update.Asset: unverified, "checksums.txt": "<html>"},
		"larger than the limit":           {update.Asset: unverified, "checksums.txt": strings.Repeat("\n", 2<<20)},
		update.Asset + ": 404":            {"checksums.txt": checksumLine(update.Asset, good)},
		"does not run here":               releaseOf("for another processor"),
		`calls itself "agentapi version`:  releaseOf(binaryOf("9.0.0")),
	} {
		s.from(files.page("10.0.0")).refusal("update", "--force").is(containing(problem))
		expect(t, "the files after: "+problem, arr{s.files(), s.exists("ran")}, arr{before, false})
	}
	s.from(http.NotFoundHandler()).refusal("update").is(containing("found no release", "404"))
	s.refusal("update").is(containing("this build has no release source"))
	s.refusal("update", "--check").is(containing("this build has no release source"))
}

func TestUpdateInterruptedLeavesNothing(t *testing.T) {
	t.Parallel()
	page := release{"checksums.txt": checksumLine(update.Asset, "")}.page("10.0.0")
	page.HandleFunc("/releases/download/v10.0.0/"+update.Asset, func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write(make([]byte, 1<<16))
		<-r.Context().Done()
	})
	s := newSite(t).install(lab.Binary(t)).from(page)
	before, p := s.files(), s.spawn("update")
	lab.Eventually(t, "the download to begin", func() bool { return len(s.files()) == 2 })
	p.signal(syscall.SIGINT)
	expect(t, "the exit code, stderr and files", arr{p.wait(), p.stderr(), s.files()}, arr{1, containing("interrupted"), before})
}

func TestUpdateLeavesAPackageAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t).install(lab.Binary(t)).from(releaseOf(binaryOf("10.0.0")).page("10.0.0"))
	before := s.files()
	must(t, os.Symlink("/usr/bin/true", s.path("rpm"))) // it owns every file
	s = s.with("PATH=" + s.dir)
	s.refusal("update", "--force").is(containing("belongs to a package of rpm"))
	expect(t, "the check and the files", arr{s.output("update", "--check"), s.files()}, arr{containing("is available"), before})
}

func TestUpdateNeedsAWritableDirectory(t *testing.T) {
	t.Parallel()
	s := newSite(t).install(lab.Binary(t)).from(releaseOf(binaryOf("10.0.0")).page("10.0.0"))
	dir, args := filepath.Dir(s.binary), []string{"update"}
	must(t, os.Chmod(dir, 0o500))
	t.Cleanup(func() { must(t, os.Chmod(dir, 0o700)) })
	if os.Geteuid() == 0 {
		args = []string{"--bounding-set=-dac_override", "--inh-caps=-dac_override", s.binary, "update"}
		if s.binary = "setpriv"; exec.Command(s.binary, args[0], args[1], "true").Run() != nil {
			t.Skip("root writes anywhere, unless setpriv takes that right away")
		}
	}
	s.refusal(args...).is(containing(dir + " is not writable"))
}
