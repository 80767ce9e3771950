package update

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestReplacementKeepsLinkAndOwner(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "agentapi"), filepath.Join(t.TempDir(), "link")
	must(t, os.WriteFile(target, []byte("old"), 0o700))
	must(t, os.Symlink(target, link))
	owner := os.Geteuid()
	if owner == 0 && os.Chown(target, 1234, 1234) == nil {
		owner = 1234
	}
	next, err := prepare(t.Context(), link)
	must(t, err)
	must(t, next.Seal(next.old))
	must(t, next.commit())
	next.Discard()

	_, err = os.Readlink(link)
	must(t, err)
	info, err := os.Stat(target)
	must(t, err)
	if uid := int(info.Sys().(*syscall.Stat_t).Uid); info.Size() != 0 || uid != owner {
		t.Errorf("the target has %d bytes and the owner %d", info.Size(), uid)
	}
}

func TestOnlyAbandonedFilesAreRemoved(t *testing.T) {
	dir := t.TempDir()
	for name, age := range map[string]time.Duration{tempPrefix + "1": time.Hour, tempPrefix + "2": time.Minute, "agentapi": time.Hour} {
		must(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
		must(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Now().Add(-age)))
	}
	removeAbandoned(dir)
	if left, _ := os.ReadDir(dir); len(left) != 2 || left[0].Name() != tempPrefix+"2" {
		t.Errorf("%v are left", left)
	}
}

func TestPackageManager(t *testing.T) {
	owners := map[string]string{
		"/nix/store/abc-agentapi/bin/agentapi": "Nix", "/opt/homebrew/Cellar/agentapi/1.0.0/bin/agentapi": "Homebrew",
		filepath.Join(t.TempDir(), "agentapi"): "", "/usr/bin/dpkg-*": "",
	}
	if exec.Command("dpkg-query", "--status", "dpkg").Run() == nil {
		owners["/usr/bin/dpkg-query"] = "dpkg"
	}
	for path, want := range owners {
		if got := packageManager(t.Context(), path); got != want {
			t.Errorf("%s belongs to %q, not %q", path, got, want)
		}
	}
}
