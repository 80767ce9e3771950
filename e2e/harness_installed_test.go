package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// install puts a copy of a binary alone in a directory, and returns a site that runs it.
func (s site) install(binary string) site {
	s.t.Helper()
	dir, err := filepath.EvalSymlinks(s.t.TempDir())
	must(s.t, err)
	// If this process wrote it, another test's child could inherit it open, and it would not run.
	must(s.t, exec.Command("cp", binary, filepath.Join(dir, "agentapi")).Run())
	return s.running(filepath.Join(dir, "agentapi"))
}

func (s site) running(binary string) site {
	s.binary = binary
	return s
}

// files describes all that is in the binary's directory, to show that nothing has changed.
func (s site) files() (files arr) {
	s.t.Helper()
	entries, err := os.ReadDir(filepath.Dir(s.binary))
	must(s.t, err)
	for _, entry := range entries {
		info, err := entry.Info()
		must(s.t, err)
		files = append(files, fmt.Sprintln(info.Name(), info.Mode(), info.Size(), info.ModTime(), info.Sys().(*syscall.Stat_t).Ino))
	}
	return files
}

// version is the last word of --version, as install scripts read it.
func (s site) version() string {
	s.t.Helper()
	words := strings.Fields(s.output("--version"))
	return words[len(words)-1]
}
