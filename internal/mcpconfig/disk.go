package mcpconfig

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/agentapi/agentapi/internal/atomicfile"
)

const maxFile = 8 << 20

// resolve follows the links of an absolute path, also where they lead to nothing yet.
func resolve(path string) (string, error) {
	rest := ""
	for links := 0; links < 40; {
		real, err := filepath.EvalSymlinks(path)
		if !errors.Is(err, fs.ErrNotExist) {
			return filepath.Join(real, rest), err
		}
		link, err := os.Readlink(path)
		if err != nil { // it is no link, so the gap is here or further up
			path, rest = filepath.Dir(path), filepath.Join(filepath.Base(path), rest)
			continue
		}
		dir, err := filepath.EvalSymlinks(filepath.Dir(path))
		if err != nil {
			return "", err
		}
		if path, links = filepath.Clean(link), links+1; !filepath.IsAbs(link) {
			path = filepath.Join(dir, link)
		}
	}
	return "", syscall.ELOOP
}

// readRegular gives a nil info, and no error, for a file that is not there.
func readRegular(path string) ([]byte, fs.FileInfo, error) {
	// Merely opening a device or a FIFO can block, or have effects.
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, nil
	case err != nil:
		return nil, nil, err
	case !info.Mode().IsRegular():
		return nil, nil, refuse(ErrUnusable, "it is not a regular file")
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	data, err := io.ReadAll(io.LimitReader(file, maxFile+1))
	if len(data) > maxFile {
		return nil, nil, refuse(ErrUnusable, "it is over the limit of %d MiB", maxFile>>20)
	}
	return data, info, err
}

// replaceFile leaves the old content or the new, whenever the machine stops. A new file, for which
// old is nil, is for its owner alone. proceed is asked at the last moment.
func replaceFile(path string, data []byte, old fs.FileInfo, proceed func() error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temp, err := atomicfile.Create(path, "."+filepath.Base(path)+".*.tmp")
	if err != nil {
		return err
	}
	defer temp.Discard()
	_, err = temp.Write(data)
	if err = cmp.Or(err, temp.Seal(old)); err == nil {
		err = proceed()
	}
	if err == nil {
		err = temp.Commit()
	}
	if err == nil {
		_ = atomicfile.SyncDir(dir) // the file is replaced by now
	}
	return err
}
