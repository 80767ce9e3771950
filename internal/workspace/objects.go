package workspace

import (
	"bufio"
	"compress/zlib"
	"context"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/adler32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Snapshots are written as loose objects by us. That takes no process, and no filter can run.

func (r *repo) objectDir() string { return filepath.Join(r.commonDir, "objects") }

func objectHeader(kind string, data []byte) []byte {
	return fmt.Appendf(nil, "%s %d\x00", kind, len(data))
}

func (r *repo) hash(kind string, data []byte) string {
	h := sha1.New()
	if r.format == "sha256" {
		h = sha256.New()
	}
	h.Write(objectHeader(kind, data))
	h.Write(data)
	return hex.EncodeToString(h.Sum(nil))
}

// An objectWriter adds objects to a repository, and is safe for concurrent use.
type objectWriter struct {
	*repo
	root *os.Root
	// dirMode is that of the object directory, which shows who shares the repository.
	dirMode fs.FileMode
}

func (r *repo) writer() (*objectWriter, error) {
	info, err := os.Stat(r.objectDir())
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(r.objectDir())
	return &objectWriter{r, root, info.Mode()}, err
}

func (w *objectWriter) close() { _ = w.root.Close() } // a directory has nothing to flush

var compressors = sync.Pool{New: func() any {
	z, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	return z
}}

// smallObject is the size below which compressing costs more than it saves: a compressor takes a
// megabyte, and `git gc` packs the object later. Each checkpoint writes a few that are this small.
const smallObject = 32 << 10

// writeObject writes a zlib stream, which for a small object is one stored block (RFC 1951, 3.2.4).
func writeObject(file *os.File, header, data []byte) error {
	if size := len(header) + len(data); size < smallObject {
		start := []byte{0x78, 0x01, 1, byte(size), byte(size >> 8), ^byte(size), ^byte(size >> 8)}
		stream := slices.Concat(start, header, data)
		_, err := file.Write(binary.BigEndian.AppendUint32(stream, adler32.Checksum(stream[len(start):])))
		return err
	}
	buffer, z := bufio.NewWriter(file), compressors.Get().(*zlib.Writer)
	defer compressors.Put(z)
	z.Reset(buffer)
	_, _ = z.Write(header) // Close reports the first error again
	_, _ = z.Write(data)
	return errors.Join(z.Close(), buffer.Flush())
}

// put stores an object and returns its ID. The known IDs are some that the repository has.
func (w *objectWriter) put(kind string, data []byte, known ...string) (string, error) {
	id := w.hash(kind, data)
	name, now := id[:2]+"/"+id[2:], time.Now()
	// A fresh time keeps `git gc` off an object that no ref holds yet.
	if slices.Contains(known, id) || w.root.Chtimes(name, now, now) == nil {
		return id, nil
	}
	if w.root.Mkdir(id[:2], 0o700) == nil {
		if err := w.root.Chmod(id[:2], w.dirMode); err != nil {
			return "", err
		}
	}
	temp := id[:2] + "/tmp_obj_" + rand.Text() // `git gc` removes a leftover of this name
	file, err := w.root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o400)
	if err != nil {
		return "", err
	}
	if err = errors.Join(writeObject(file, objectHeader(kind, data), data), file.Chmod(w.dirMode&0o444), file.Close()); err == nil {
		err = w.root.Rename(temp, name)
	}
	if err != nil {
		_ = w.root.Remove(temp) // the first error is the one to report
	}
	return id, err
}

const treeMode = "40000"

// A leaf is an object at a path in a tree.
type leaf struct{ path, mode, id string }

// putTree stores the trees that hold the leaves, and returns the top one.
func (w *objectWriter) putTree(leaves []leaf) (string, error) {
	// Whole paths in byte order are in git's order, which sorts a directory as "name/".
	slices.SortFunc(leaves, func(a, b leaf) int { return strings.Compare(a.path, b.path) })
	return w.putSubtree(leaves, 0)
}

func (w *objectWriter) putSubtree(leaves []leaf, depth int) (string, error) {
	var tree []byte
	for len(leaves) > 0 {
		entry, taken := leaves[0], 1
		name, _, isDir := strings.Cut(entry.path[depth:], "/")
		var err error
		if isDir {
			dir := entry.path[:depth+len(name)+1]
			for taken < len(leaves) && strings.HasPrefix(leaves[taken].path, dir) {
				taken++
			}
			entry.mode = treeMode
			if entry.id, err = w.putSubtree(leaves[:taken], len(dir)); err != nil {
				return "", err
			}
		}
		tree = append(append(append(append(tree, entry.mode...), ' '), name...), 0)
		if tree, err = hex.AppendDecode(tree, []byte(entry.id)); err != nil {
			return "", err
		}
		leaves = leaves[taken:]
	}
	return w.put("tree", tree)
}

// An object is empty if it does not exist.
type object struct{ id, data string }

// read returns the objects that the revisions name, with one process.
func (r *repo) read(ctx context.Context, revisions ...string) ([]object, error) {
	out, err := r.reading(strings.Join(revisions, "\n")+"\n").run(ctx, "cat-file", "--batch")
	if err != nil {
		return nil, err
	}
	objects := make([]object, len(revisions))
	for i := range objects {
		var header string
		header, out, _ = strings.Cut(out, "\n")
		fields := strings.Fields(header)
		if len(fields) != 3 { // "NAME missing"
			continue
		}
		size, err := strconv.Atoi(fields[2])
		if err != nil || size >= len(out) {
			return nil, fmt.Errorf("git cat-file gave %q and %d bytes", header, len(out))
		}
		objects[i], out = object{fields[0], out[:size]}, out[size+1:]
	}
	return objects, nil
}
