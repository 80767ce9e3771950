package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"
)

// MaxFile is the largest file that is shown as an image or a diff.
const MaxFile = 16 << 20

// Why a file can't be shown. The other causes are fs.ErrNotExist and fs.ErrPermission.
var (
	ErrBadPath  = errors.New("cannot show this path")
	ErrOutside  = errors.New("outside the working directory")
	ErrSecret   = errors.New("a settings file that only an admin may read")
	ErrNotImage = errors.New("not a PNG, JPEG, GIF, WebP, BMP, ICO or SVG image")
)

// Files reads below one directory and nowhere else. A path is relative to it, or absolute.
type Files struct {
	// Secrets are refused with ErrSecret.
	Secrets Secrets

	root *os.Root
	// dir is the directory as it was named, and real the same without links.
	dir, real string
}

// OpenFiles must be followed by Close.
func OpenFiles(dir string) (*Files, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	real, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(real)
	return &Files{root: root, dir: dir, real: real}, err
}

// Close releases the directory.
func (f *Files) Close() { _ = f.root.Close() } // a directory has nothing to flush

func checkPath(name string) error {
	switch {
	case name == "":
		return fmt.Errorf("%w: it is empty", ErrBadPath)
	case len(name) > 4096 || strings.Contains(name, "\x00"):
		return fmt.Errorf("%w: it has a NUL, or over 4096 bytes", ErrBadPath)
	}
	return nil
}

// below makes an absolute path relative, if its text alone shows it to be inside.
func (f *Files) below(name string) (relative string, inside bool) {
	for _, dir := range []string{f.dir, f.real} {
		if relative, err := filepath.Rel(dir, name); err == nil && filepath.IsLocal(relative) {
			return relative, true
		}
	}
	return "", false
}

// A location is a path in the directory, in its normal form and with its links followed.
type location struct{ relative, target string }

func (f *Files) locate(name string) (location, error) {
	if err := checkPath(name); err != nil {
		return location{}, err
	}
	absolute := name
	if !filepath.IsAbs(name) {
		absolute = filepath.Join(f.dir, name)
	}
	relative, inside := f.below(absolute)
	target := relative
	// Resolved here since os.Root, which has the last word, refuses absolute links that stay inside.
	if real, err := filepath.EvalSymlinks(filepath.Join(f.real, relative)); inside && err == nil {
		target, inside = f.below(real)
	}
	if !inside {
		return location{}, fmt.Errorf("%s is %w", name, ErrOutside)
	}
	if f.Secrets.Has(filepath.Join(f.real, target)) {
		return location{}, fmt.Errorf("%s is %w", name, ErrSecret)
	}
	return location{relative, target}, nil
}

// stat fails for anything but a regular file.
func (f *Files) stat(at location) (fs.FileInfo, error) {
	info, err := f.root.Stat(at.target)
	return info, at.judge(info, err)
}

func (at location) judge(info fs.FileInfo, err error) error {
	errno, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case err == nil && info.Mode().IsRegular():
		return nil
	case err == nil:
		return fmt.Errorf("%w: %s is not a regular file", ErrBadPath, at.relative)
	case isAbsent(err):
		return fmt.Errorf("%s: %w", at.relative, fs.ErrNotExist)
	case errno == syscall.ELOOP || errno == syscall.ENAMETOOLONG:
		return fmt.Errorf("%w: %w", ErrBadPath, errno)
	case !fromSystem: // os.Root does not export its refusal
		return fmt.Errorf("%s is %w", at.relative, ErrOutside)
	}
	return fmt.Errorf("%s: %w", at.relative, errno)
}

// head reads up to limit bytes, and gives the size of the whole file.
func (f *Files) head(at location, limit int64) (data []byte, size int64, err error) {
	// Merely opening a device or a FIFO can block, or have effects.
	if _, err := f.stat(at); err != nil {
		return nil, 0, err
	}
	file, err := f.root.OpenFile(at.target, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, 0, at.judge(nil, err)
	}
	defer func() { _ = file.Close() }() // it was only read
	info, err := file.Stat()
	if err := at.judge(info, err); err != nil {
		return nil, 0, err
	}
	data, err = io.ReadAll(io.LimitReader(file, limit))
	return data, max(info.Size(), int64(len(data))), err
}

func (at location) fits(size, limit int64) error {
	if size > limit {
		return fmt.Errorf("%w: %s is over the limit of %d MiB", ErrBadPath, at.relative, limit>>20)
	}
	return nil
}

// whole reads a file, or refuses it.
func (f *Files) whole(at location, limit int64) ([]byte, error) {
	info, err := f.stat(at)
	if err == nil {
		err = at.fits(info.Size(), limit)
	}
	if err != nil {
		return nil, err
	}
	data, size, err := f.head(at, limit)
	return data, errors.Join(err, at.fits(size, limit))
}

// Content is the start of a file.
type Content struct {
	Relative string
	Size     int64
	// Text is empty if the file is Binary, and Truncated if it passes MaxText.
	Text              string
	Truncated, Binary bool
}

// Content reads a file as UTF-8.
func (f *Files) Content(name string) (Content, error) {
	at, err := f.locate(name)
	if err != nil {
		return Content{}, err
	}
	data, size, err := f.head(at, MaxText+1)
	if err != nil {
		return Content{}, err
	}
	c := Content{Relative: at.relative, Size: size, Truncated: len(data) > MaxText}
	if end := MaxText; c.Truncated {
		for end > MaxText-utf8.UTFMax && !utf8.RuneStart(data[end]) {
			end--
		}
		data = data[:end]
	}
	if c.Binary = !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0; !c.Binary {
		c.Text = strings.TrimPrefix(string(data), byteOrderMark)
	}
	return c, nil
}

const byteOrderMark = "\uFEFF"

// Image reads an image. An SVG can hold scripts, so it must be served sandboxed.
func (f *Files) Image(name string) (data []byte, mediaType string, err error) {
	at, err := f.locate(name)
	if err != nil {
		return nil, "", err
	}
	if data, err = f.whole(at, MaxFile); err != nil {
		return nil, "", err
	}
	if mediaType = http.DetectContentType(data); strings.HasPrefix(mediaType, "image/") {
		return data, mediaType, nil
	}
	if strings.EqualFold(filepath.Ext(at.relative), ".svg") {
		return data, "image/svg+xml", nil
	}
	return nil, "", fmt.Errorf("%s is %w", at.relative, ErrNotImage)
}
