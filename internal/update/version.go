package update

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Version is a semantic version, as semver.org defines it.
type Version struct {
	text string
	// Numbers stay text, so that none is too large.
	core, prerelease []string
}

// ParseVersion reads a version such as 1.2.3 or v1.2.3-rc.1+build.
func ParseVersion(text string) (Version, error) {
	v := Version{text: strings.TrimPrefix(text, "v")}
	rest, build, hasBuild := strings.Cut(v.text, "+")
	core, prerelease, hasPrerelease := strings.Cut(rest, "-")
	v.core = strings.Split(core, ".")
	if hasPrerelease {
		v.prerelease = strings.Split(prerelease, ".")
	}
	if len(v.core) != 3 || !all(v.core, isNumber) ||
		!all(v.prerelease, func(s string) bool { return isNumber(s) || isIdentifier(s) && !isDigits(s) }) ||
		hasBuild && !all(strings.Split(build, "."), isIdentifier) {
		return Version{}, fmt.Errorf("%.80q is not a version such as 1.2.3", text)
	}
	return v, nil
}

func (v Version) String() string { return v.text }

// Compare is negative if v is older than w, and positive if it is newer.
func (v Version) Compare(w Version) int {
	if order := slices.CompareFunc(v.core, w.core, compareIdentifiers); order != 0 {
		return order
	}
	if len(v.prerelease) == 0 || len(w.prerelease) == 0 {
		return cmp.Compare(len(w.prerelease), len(v.prerelease)) // a release follows its prereleases
	}
	return slices.CompareFunc(v.prerelease, w.prerelease, compareIdentifiers)
}

func compareIdentifiers(a, b string) int {
	switch {
	case isDigits(a) && isDigits(b):
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	case isDigits(a):
		return -1
	case isDigits(b):
		return 1
	}
	return cmp.Compare(a, b)
}

func all(parts []string, valid func(string) bool) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !valid(part) })
}

func isNumber(s string) bool { return isDigits(s) && (s == "0" || s[0] != '0') }
func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func isIdentifier(s string) bool {
	return s != "" && strings.Trim(s, "0123456789-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") == ""
}
