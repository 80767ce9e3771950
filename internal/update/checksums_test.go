package update

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

func sumOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// lists has the problem with each list, for one who wants the checksum of "a" under that name.
var lists = map[string]string{
	sumOf("b") + "  b\n" + sumOf("a") + "  a\n": "",
	sumOf("a") + "  a\n" + sumOf("a") + "  a":   "",
	strings.ToUpper(sumOf("a")) + " *a\r\n\r\n": "",
	"": "no checksum for a",
	sumOf("a") + "  a.deb\n" + sumOf("a") + " ba": "no checksum for a",
	sumOf("a") + "  a\n" + sumOf("b") + "  a":     "two checksums for a",
	sumOf("a") + "  a\n<html>":                    "line 2",
	sumOf("a"):                                    "line 1",
	sumOf("a")[2:] + "  a":                        "line 1",
	sumOf("a") + "00  a":                          "line 1",
	"zz" + sumOf("a")[2:] + "  a":                 "line 1",
}

func TestFindChecksum(t *testing.T) {
	for list, problem := range lists {
		sum, err := findChecksum(list, "a")
		if problem != "" {
			wantError(t, err, problem)
		} else if err != nil || sum != sha256.Sum256([]byte("a")) {
			t.Errorf("%q gave %x, %v", list, sum, err)
		}
	}
}

func FuzzChecksums(f *testing.F) {
	for list := range lists {
		f.Add(list)
	}
	f.Fuzz(func(t *testing.T, list string) {
		sum, err := findChecksum(list, "a")
		if err != nil {
			return
		}
		if !strings.Contains(strings.ToLower(list), fmt.Sprintf("%x ", sum)) {
			t.Fatalf("%x is not in %q", sum, list)
		}
		sum[0]++
		if _, err := findChecksum(fmt.Sprintf("%s\n%x  a", list, sum), "a"); err == nil {
			t.Fatal("a second checksum was let through")
		}
	})
}
