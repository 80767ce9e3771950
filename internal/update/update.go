// Package update replaces a binary with the latest release, once its checksum is verified.
package update

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"time"
)

// ReleaseURL is the releases page of the repository that released this build, set with -ldflags.
// Other builds have none, so that a fork is never replaced by someone else's release.
var ReleaseURL string

// Asset is the name of this system's binary in a release.
const Asset = "agentapi-" + runtime.GOOS + "-" + runtime.GOARCH

const (
	maxBinary    = 256 << 20
	maxChecksums = 1 << 20
	// installTimeout allows a binary of 30 MB to arrive at 50 kB/s.
	installTimeout = 10 * time.Minute
)

// Install replaces the binary at path, or the one that it links to, with the release's, and
// returns the file that it replaced. After an error the binary and its directory are as they were.
func (s *Source) Install(ctx context.Context, release Release, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, installTimeout)
	defer cancel()
	next, err := prepare(ctx, path)
	if err != nil {
		return "", err
	}
	defer next.Discard()

	var checksums strings.Builder
	if err := s.download(ctx, &checksums, release, checksumsFile, maxChecksums); err != nil {
		return "", fmt.Errorf("the release cannot be verified: %w", err)
	}
	want, err := findChecksum(checksums.String(), Asset)
	if err != nil {
		return "", fmt.Errorf("the release cannot be verified: %w", err)
	}
	hash := sha256.New()
	if err := s.download(ctx, io.MultiWriter(next, hash), release, Asset, maxBinary); err != nil {
		return "", err
	}
	if got := checksum(hash.Sum(nil)); got != want {
		return "", fmt.Errorf("the checksum of %s does not match: the download has SHA-256 %x, and %s says %x", Asset, got, checksumsFile, want)
	}
	if err := next.Seal(next.old); err != nil {
		return "", fmt.Errorf("cannot write the new binary: %w", err)
	}
	if err := tryOut(ctx, next.Name(), release.Version); err != nil {
		return "", err
	}
	return next.target, next.commit()
}

// tryOut catches what a checksum cannot: a binary that does not run on this machine, and so could
// not update itself again, or one that was published under the wrong version.
func tryOut(ctx context.Context, path string, want Version) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, "--version")
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("the new binary does not run here: %w", err)
	}
	said := strings.TrimSpace(string(out))
	if got, err := ParseVersion(said[strings.LastIndexByte(said, ' ')+1:]); err != nil || got.Compare(want) != 0 {
		return fmt.Errorf("the binary of release %s calls itself %.80q", want, said)
	}
	return nil
}
