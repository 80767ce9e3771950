package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode"

	"github.com/agentapi/agentapi/internal/atomicfile"
)

// Uploads keeps files that messages refer to, as <checksum>/<name> under one directory.
type Uploads struct {
	temporary bool

	mu  sync.Mutex
	dir string
}

// Upload is a stored file.
type Upload struct {
	Checksum, Name string
	// Path is absolute.
	Path string
}

// ErrBadName refuses an upload for its name.
var ErrBadName = errors.New("the file needs a name of at most 255 bytes with no control characters")

// Save stores data under the last element of name. When it returns, the file is whole on disk.
func (u *Uploads) Save(name string, data []byte) (Upload, error) {
	name = name[strings.LastIndexAny(name, `/\`)+1:]
	if name == "" || name == "." || name == ".." || len(name) > 255 || strings.ContainsFunc(name, unicode.IsControl) {
		return Upload{}, ErrBadName
	}
	// Messages refer to the file as @"path", which has no way to hold a quote.
	name = strings.ReplaceAll(name, `"`, "'")
	root, err := u.root()
	if err != nil {
		return Upload{}, err
	}
	sum := sha256.Sum256(data)
	checksum := hex.EncodeToString(sum[:8])
	path := filepath.Join(root, checksum, name)
	if err := writeWhole(path, data); err != nil {
		return Upload{}, fmt.Errorf("cannot store the upload: %w", err)
	}
	return Upload{Checksum: checksum, Name: name, Path: path}, nil
}

// Dir holds the files. It may be empty until one has been saved.
func (u *Uploads) Dir() string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.dir
}

// Read reads a stored file. No checksum or name leads out of the directory.
func (u *Uploads) Read(checksum, name string) ([]byte, error) {
	u.mu.Lock()
	dir := u.dir
	u.mu.Unlock()
	if dir == "" {
		return nil, fs.ErrNotExist
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	data, err := root.ReadFile(checksum + "/" + name)
	return data, errors.Join(err, root.Close())
}

func (u *Uploads) root() (string, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	var err error
	if u.dir == "" {
		u.dir, err = os.MkdirTemp("", "agentapi-uploads-")
	}
	return u.dir, err
}

func (u *Uploads) close() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	if !u.temporary {
		return nil
	}
	return os.RemoveAll(u.dir)
}

func writeWhole(path string, data []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := atomicfile.Create(path, ".partial-")
	if err != nil {
		return err
	}
	defer file.Discard()
	_, err = file.Write(data)
	if err = cmp.Or(err, file.Seal(nil)); err != nil {
		return err
	}
	return errors.Join(file.Commit(), atomicfile.SyncDir(dir), atomicfile.SyncDir(filepath.Dir(dir)))
}
