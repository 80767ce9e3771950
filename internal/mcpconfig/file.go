package mcpconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"strings"
	"sync"
)

// A File holds entries by name.
type File struct {
	// Path is absolute, or empty if it would be in a home directory that is unknown.
	Path   string
	Format Format
	// Key is the setting with the entries. With none they are the whole of a JSON file.
	Key string
	// Checkout is set if the file lies in that directory, whose links anybody may have made.
	Checkout string
}

// A loaded file is one as it was found.
type loaded struct {
	*document
	// target is the path with no links. info is nil if nothing is there.
	target string
	info   fs.FileInfo
	data   []byte
}

func (f File) load() (l loaded, err error) {
	if f.Path == "" {
		return l, errors.New("the agent's settings cannot be found, since HOME is not set")
	}
	if l.target, err = resolve(f.Path); err == nil {
		l.data, l.info, err = readRegular(l.target)
	}
	if err != nil {
		return l, fmt.Errorf("cannot read %s: %w", f.Path, err)
	}
	l.document, err = parse(f.Format, f.Key, l.data)
	if f.redirected(l.target) && !f.resembles(l) {
		return l, refuse(ErrUnusable, "%s leads through a symbolic link to %s, which is no file of its kind: change or remove the link", f.Path, l.target)
	} else if err != nil {
		return l, refuse(ErrUnusable, "cannot parse %s, so it is left as it is: %v", f.Path, err)
	}
	return l, nil
}

// redirected says whether a link of the checkout leads to the target.
func (f File) redirected(target string) bool {
	if f.Checkout == "" {
		return false
	}
	checkout, err := resolve(f.Checkout)
	return err != nil || target != filepath.Join(checkout, strings.TrimPrefix(f.Path, f.Checkout))
}

// resembles says whether a file exists, and has a name like ours or nothing but entries. That it
// parses is not enough: so do an empty file and the settings of other programs.
func (f File) resembles(l loaded) bool {
	if l.info == nil {
		return false
	}
	if strings.HasSuffix(filepath.Base(l.target), strings.TrimPrefix(filepath.Base(f.Path), ".")) {
		return true
	}
	if l.document == nil || f.Key == "" || l.root[f.Key] == nil {
		return false
	}
	rest := l.rest()
	delete(rest, "$schema")
	return len(rest) == 0
}

func (f File) read() (Servers, error) {
	l, err := f.load()
	if err != nil {
		return nil, err
	}
	return l.entries, nil
}

// editing is one lock for all files, since sessions share them under many names and edits are rare.
var editing sync.Mutex

// edit lets change alter the entries, and saves them if they differ. It may call change again.
func (f File) edit(change func(Servers) error) error {
	editing.Lock()
	defer editing.Unlock()
	err := errOvertaken
	for tries := 0; tries < 3 && errors.Is(err, errOvertaken); tries++ {
		err = f.tryEdit(change)
	}
	return err
}

var errOvertaken = errors.New("another program keeps changing it")

func (f File) tryEdit(change func(Servers) error) error {
	l, err := f.load()
	if err != nil {
		return err
	}
	entries := maps.Clone(l.entries)
	if err := change(entries); err != nil || l.holds(entries) {
		return err
	}
	data, err := l.with(entries)
	if err == nil && len(data) > maxFile {
		err = refuse(ErrInvalid, "it would pass the limit of %d MiB", maxFile>>20)
	}
	if err == nil {
		// An agent writes to its settings too, and takes no lock of ours.
		err = replaceFile(l.target, data, l.info, func() error {
			now, _, err := readRegular(l.target)
			if err == nil && !bytes.Equal(now, l.data) {
				return errOvertaken
			}
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("cannot save %s: %w", f.Path, err)
	}
	return nil
}
