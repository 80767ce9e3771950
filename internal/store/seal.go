package store

import (
	"fmt"
	"hash/crc32"
	"os"
	"syscall"
	"time"
)

// Checking a whole file takes as long as the file is big, so a big one is checked only if its seal
// is broken. The seal is in the time of its last change: the digits below a millisecond are a
// digest of the rest, the inode and the size. Any other program that writes or copies the file
// breaks it, and so does a crash in the middle of a write. A file system with coarser times never
// has one.

// alwaysChecked is the size up to which the check is too quick to be worth skipping.
const alwaysChecked = 1 << 20

func sealedTime(info os.FileInfo) time.Time {
	at := info.ModTime().Truncate(time.Millisecond)
	digest := crc32.ChecksumIEEE(fmt.Append(nil, at.UnixMilli(), info.Sys().(*syscall.Stat_t).Ino, info.Size()))
	return at.Add(time.Duration(digest) % time.Millisecond)
}

func needsCheck(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Size() <= alwaysChecked || !info.ModTime().Equal(sealedTime(info))
}

// seal follows our own writes. Most of those change only the log, and leave the seal whole. If it
// fails, that costs a check.
func seal(path string) {
	if info, err := os.Stat(path); err == nil && info.Size() > alwaysChecked {
		if at := sealedTime(info); !at.Equal(info.ModTime()) {
			_ = os.Chtimes(path, time.Time{}, at)
		}
	}
}

func breakSeal(path string) {
	if info, err := os.Stat(path); err == nil {
		_ = os.Chtimes(path, time.Time{}, sealedTime(info).Add(time.Microsecond))
	}
}
