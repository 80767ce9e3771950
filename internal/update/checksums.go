package update

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
)

const checksumsFile = "checksums.txt"

type checksum [sha256.Size]byte

// findChecksum reads the output of sha256sum. One bad line discredits the whole list.
func findChecksum(list, name string) (checksum, error) {
	var sum checksum
	found := false
	for i, line := range strings.Split(list, "\n") {
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		digits, file, _ := strings.Cut(line, " ")
		file = strings.TrimPrefix(strings.TrimSpace(file), "*") // the mark of binary mode
		decoded, err := hex.DecodeString(digits)
		switch {
		case err != nil || len(decoded) != sha256.Size || file == "":
			return checksum{}, fmt.Errorf("%s is malformed: line %d is not a SHA-256 and a file name", checksumsFile, i+1)
		case file != name:
		case found && sum != checksum(decoded):
			return checksum{}, fmt.Errorf("%s is malformed: it has two checksums for %s", checksumsFile, name)
		default:
			sum, found = checksum(decoded), true
		}
	}
	if !found {
		return checksum{}, fmt.Errorf("%s has no checksum for %s", checksumsFile, name)
	}
	return sum, nil
}
