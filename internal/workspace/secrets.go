package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Secrets are the absolute paths of files whose text a caller may not see, under any name. A path
// that ends in a slash stands for all that is below it.
type Secrets []string

// Has says whether an absolute path is one of the files, or is where one was: git still knows the
// text of a file that is gone.
func (s Secrets) Has(path string) bool {
	return slices.ContainsFunc(s, func(secret string) bool {
		if dir, isDir := strings.CutSuffix(secret, "/"); isDir {
			return Below(dir, path)
		}
		// The link that a secret is may have been the file itself at the start of a diff.
		for hops := 0; secret != "" && hops < 40; hops++ {
			if samePlace(secret, path) {
				return true
			}
			secret = linkTarget(secret)
		}
		return false
	})
}

// Below says whether an absolute path leads into a directory.
func Below(dir, path string) bool {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if samePlace(dir, path) {
			return true
		}
	}
	return false
}

// linkTarget is empty for what is no link.
func linkTarget(path string) string {
	target, err := os.Readlink(path)
	if err != nil || filepath.IsAbs(target) {
		return target
	}
	dir, _ := filepath.EvalSymlinks(filepath.Dir(path)) // the link was just read there
	return filepath.Join(dir, target)
}

// samePlace compares files by identity. What does not exist has only its name, in a place.
func samePlace(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	if errA == nil || errB == nil {
		return errA == nil && errB == nil && os.SameFile(infoA, infoB)
	}
	dirA, dirB := filepath.Dir(a), filepath.Dir(b)
	return dirA != a && strings.EqualFold(filepath.Base(a), filepath.Base(b)) && samePlace(dirA, dirB)
}
