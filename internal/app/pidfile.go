package app

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

// writePIDFile claims a file for as long as we run. The lock, not the number in the file, tells a
// running server from one that was killed.
func writePIDFile(path string) (remove func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("cannot write --pid-file: %w", err)
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot write --pid-file: %w", err)
	}
	if syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil {
		return nil, errors.Join(fmt.Errorf("a running server has the --pid-file %s: stop it or name another file", path), file.Close())
	}
	if old, err := io.ReadAll(io.LimitReader(file, 64)); err != nil || len(bytes.Trim(old, "0123456789 \r\n\ufeff")) > 0 {
		return nil, errors.Join(fmt.Errorf("the --pid-file %s holds more than a process ID: name another file", path), file.Close())
	}
	if err = file.Truncate(0); err == nil {
		_, err = file.WriteAt(fmt.Appendln(nil, os.Getpid()), 0)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot write --pid-file: %w", err), file.Close())
	}
	return func() {
		_ = os.Remove(path)
		_ = file.Close()
	}, nil
}
