package e2e

import (
	"debug/buildinfo"
	"debug/elf"
	"encoding/json"
	"flag"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/agentapi/agentapi/internal/lab"
	"github.com/agentapi/agentapi/internal/update"
)

// scripts/release-check builds what these name, as the lab has no network to do it with.
var (
	snapshotDir = flag.String("snapshot", "", "the directory of a snapshot release")
	snapshotURL = flag.String("snapshot-url", "", "the loopback release URL that the snapshot was built with")
	goInstalled = flag.String("go-installed", "", "a binary made by go install")
)

func needRelease(t *testing.T) {
	if *snapshotDir == "" {
		t.Skip("`make release-check` runs this")
	}
	t.Parallel()
}

// snapshotRelease is what the snapshot would publish.
func snapshotRelease(t *testing.T) release {
	files := release{}
	for _, a := range snapshotJSON(t, "artifacts.json").list() {
		if a.fits(obj{"type": matching("^(Linux Package|Checksum)$")}) || a.fits(obj{"extra": obj{"Format": "binary"}}) {
			files[a.at("name").str()] = readFile(t, filepath.Join("..", a.at("path").str()))
		}
	}
	return files
}

func snapshotJSON(t *testing.T, name string) value {
	return value{t, name, asJSON(json.RawMessage(readFile(t, filepath.Join(*snapshotDir, name))))}
}

// isWholeProduct requires a turn of the real Claude Code, and the chat with its files.
func isWholeProduct(t *testing.T, binary string) {
	l := lab.New(t)
	s := labSite(t, l).running(binary).serve("--state-db", filepath.Join(l.Home, "state.db"), "--", "claude")
	s.ask("[[say It is installed.]]").is("It is installed.")

	page := s.call("GET /chat/", nil).hasStatus(200).str()
	assets := regexp.MustCompile(`(?:src|href)="([^":]+\.(?:js|css))"`).FindAllStringSubmatch(page, -1)
	if len(assets) < 2 {
		t.Fatalf("the chat lacks a script or a style sheet:\n%s", page)
	}
	for _, asset := range assets {
		s.call("GET "+path.Join("/chat", asset[1]), nil).hasStatus(200).is(matching(`(?s).{100}`))
	}
}

func TestReleaseFiles(t *testing.T) {
	needRelease(t)
	files, version := snapshotRelease(t), snapshotJSON(t, "metadata.json").at("version").str()
	var names []string
	for _, command := range []string{"agentapi", "agentapi-hub"} {
		for _, arch := range []string{"amd64", "arm64"} {
			names = append(names, command+"_"+version+"_"+arch+".deb", command+"_"+version+"_"+arch+".rpm")
			for _, system := range []string{"linux", "darwin"} {
				name := command + "-" + system + "-" + arch
				names = append(names, name)
				info, err := buildinfo.Read(strings.NewReader(files[name]))
				must(t, err)
				expect(t, "the program in "+name, info.Path, module+"cmd/"+command)
				expect(t, "the build of "+name, info.String(), containing("CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch))
			}
			program, err := elf.NewFile(strings.NewReader(files[command+"-linux-"+arch]))
			must(t, err)
			expect(t, "whether it is static", program.Section(".interp") == nil, true)
		}
	}
	for _, name := range names {
		expect(t, "checksums.txt", files["checksums.txt"], containing(checksumLine(name, files[name])))
	}
	expect(t, "the number of files", len(files), len(names)+1)
}

// unpacked checks the files and the one program of a .deb, and gives a site that runs that.
func unpacked(t *testing.T, command string, texts map[string]string) site {
	root, version := t.TempDir(), snapshotJSON(t, "metadata.json").at("version").str()
	deb := filepath.Join(*snapshotDir, command+"_"+version+"_"+runtime.GOARCH+".deb")
	if out, err := exec.Command("dpkg-deb", "--extract", deb, root).CombinedOutput(); err != nil {
		t.Fatalf("dpkg-deb: %v\n%s", err, out)
	}
	texts["share/doc/"+command+"/copyright"] = "MIT License"
	for name, text := range texts {
		file := filepath.Join(root, "usr", name)
		expect(t, name, arr{readFile(t, file), modeOf(t, file)}, arr{containing(text), 0o644})
	}
	binary := filepath.Join(root, "usr/bin", command)
	programs, err := filepath.Glob(filepath.Join(root, "usr/bin/*"))
	must(t, err)
	expect(t, "the programs", programs, arr{binary})
	s := newSite(t).running(binary)
	expect(t, "the version", s.version(), version)
	return s
}

func TestReleasePackage(t *testing.T) {
	needRelease(t)
	isWholeProduct(t, unpacked(t, "agentapi", map[string]string{
		"lib/systemd/system/agentapi@.service":          "ExecStart=/usr/bin/agentapi server",
		"share/bash-completion/completions/agentapi":    "__start_agentapi",
		"share/zsh/vendor-completions/_agentapi":        "#compdef agentapi",
		"share/fish/vendor_completions.d/agentapi.fish": "complete -c agentapi",
	}).binary)
}

func TestReleaseHubPackage(t *testing.T) {
	needRelease(t)
	unpacked(t, "agentapi-hub", map[string]string{"lib/systemd/system/agentapi-hub.service": "ExecStart=/usr/bin/agentapi-hub\n"})
}

func TestReleaseGoInstall(t *testing.T) {
	needRelease(t)
	newSite(t).running(*goInstalled).refusal("update").is(containing("this build has no release source"))
	isWholeProduct(t, *goInstalled)
}

// The binary finds its source with no flag, and accepts the release's own names and checksums.
func TestReleaseUpdatesItself(t *testing.T) {
	needRelease(t)
	lab.New(t) // the fixed port is free only in the lab
	files, version := snapshotRelease(t), snapshotJSON(t, "metadata.json").at("version").str()
	address, err := url.Parse(*snapshotURL)
	must(t, err)
	listener, err := net.Listen("tcp", address.Host)
	must(t, err)
	srv := &httptest.Server{Listener: listener, Config: &http.Server{Handler: files.page(version)}}
	srv.Start()
	defer srv.Close()

	site := newSite(t)
	s := site.install(site.write(update.Asset, files[update.Asset]))
	must(t, os.Chmod(s.binary, 0o755))
	before := s.files()
	expect(t, "the update", s.output("update"), containing(version+" is up to date"))
	expect(t, "the forced update", s.output("update", "--force"), containing("Updated "))
	expect(t, "the files and the version", arr{s.files(), s.version()}, arr{arr{not(before[0])}, version})
}
