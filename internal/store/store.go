package store

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

// Store holds the logs of many sessions, and their uploads.
type Store struct {
	Uploads *Uploads
	Outbox  *Outbox
	db      *database
	appends *appends
	// path is empty for a temporary store.
	path string
}

// A small cache suits a server that mostly appends.
const commonPragmas = "PRAGMA cache_size = -320; PRAGMA locking_mode = EXCLUSIVE;"

// Temporary opens a store that leaves no database behind, even after a crash.
func Temporary() (*Store, error) {
	db, err := connect("")
	if err != nil {
		return nil, err
	}
	if err := db.script(commonPragmas + "PRAGMA journal_mode = MEMORY;" + upgrade(0)); err != nil {
		return nil, errors.Join(err, db.close())
	}
	return &Store{db: db, appends: &appends{db: db}, Outbox: newOutbox(db), Uploads: &Uploads{temporary: true}}, nil
}

// Open opens the store at path, creating it if needed, and locks it. An existing file is first
// checked without being written, and accept may refuse it for the sessions that it holds.
func Open(path string, accept func([]Saved) error) (*Store, error) {
	s, err := open(path, accept)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w", path, explain(err))
	}
	return s, nil
}

// With classic locks, closing any descriptor of the file, as after reading an attachment, would
// unlock it. Only Linux has the better kind.
var preferDescriptorLocks = sync.OnceFunc(func() { _, _ = sqlite.OFDLocking(true) })

func open(path string, accept func([]Saved) error) (*Store, error) {
	preferDescriptorLocks()
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := createPrivately(path); err != nil {
		return nil, err
	}
	dsn := (&url.URL{Scheme: "file", Path: path}).String()
	tidy := sidecarsAsFound(path)
	if err := inspect(dsn, needsCheck(path), accept); err != nil {
		tidy()
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, err
	}
	db, err := connect(dsn)
	if err != nil {
		return nil, err
	}
	db.path = path
	if err := prepareForWriting(db); err != nil {
		return nil, errors.Join(err, db.close())
	}
	outbox := newOutbox(db)
	if err := outbox.load(); err != nil {
		return nil, errors.Join(err, db.close())
	}
	_ = os.Remove(path + "-shm") // inspect leaves one after a crash; an exclusive user needs none
	return &Store{db: db, appends: &appends{db: db}, path: path, Outbox: outbox, Uploads: &Uploads{dir: path + uploadsSuffix}}, nil
}

// createPrivately gets in before SQLite, which would make the file readable by everyone.
func createPrivately(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		return file.Close()
	}
	// SQLite would take a file cut short for a whole one, and throw away the log of an empty one.
	switch logged := sizeOf(path+"-wal") > 0; {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is not a regular file; name a file")
	case logged && info.Size() < pageSize, !logged && info.Size()%pageSize != 0:
		return errCorrupt
	}
	return nil
}

// pageSize is SQLite's default.
const pageSize = 4096

// sizeOf is -1 for a file that is not there.
func sizeOf(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return -1
	}
	return info.Size()
}

// sidecarsAsFound returns a function that removes the files that merely reading a database makes.
func sidecarsAsFound(path string) func() {
	index, log := sizeOf(path+"-shm"), sizeOf(path+"-wal")
	return func() {
		if index < 0 {
			_ = os.Remove(path + "-shm")
		}
		if log < 0 && sizeOf(path+"-wal") == 0 {
			_ = os.Remove(path + "-wal")
		}
	}
}

func inspect(dsn string, whole bool, accept func([]Saved) error) (err error) {
	db, err := connect(dsn + "?mode=ro")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.close()) }()

	var application, version, tables int
	const header = "SELECT *, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id, pragma_user_version"
	if err := db.row(header, nil, &application, &version, &tables); err != nil {
		return err
	}
	switch {
	case application == 0 && version == 0 && tables == 0:
		return nil
	case application != applicationID:
		return errors.New("it is another program's database; name another file")
	case version > len(migrations):
		return fmt.Errorf("a newer agentapi wrote it (format %d, this one reads up to %d); upgrade agentapi", version, len(migrations))
	}
	verdict := "ok"
	if whole || version < len(migrations) {
		if err := db.row("PRAGMA quick_check(1)", nil, &verdict); err != nil {
			return err
		}
	}
	if verdict != "ok" || db.script("SELECT 1 FROM sessions, records, chunks, settings LIMIT 0") != nil {
		return errCorrupt
	}
	saved, err := sessions(db)
	if err != nil {
		return err
	}
	return accept(saved)
}

func prepareForWriting(db *database) error {
	// The switch to WAL goes through MEMORY so that a crash cannot leave a rollback journal,
	// which inspect could not read past.
	var journal string
	var version int
	if err := db.script(commonPragmas + "PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4194304;"); err != nil {
		return err
	}
	if err := db.row("SELECT * FROM pragma_journal_mode, pragma_user_version", nil, &journal, &version); err != nil {
		return err
	}
	if journal != "wal" {
		if err := db.script("PRAGMA journal_mode = MEMORY; PRAGMA journal_mode = WAL;"); err != nil {
			return err
		}
	}
	return db.script(upgrade(version))
}

// upgrade is the script that brings a file of the given version up to date and takes its lock.
func upgrade(version int) string {
	script := "BEGIN EXCLUSIVE;"
	for _, step := range migrations[min(version, len(migrations)):] {
		version++
		script += fmt.Sprintf("%s PRAGMA application_id = %d; PRAGMA user_version = %d;", step, applicationID, version)
	}
	return script + "COMMIT;"
}

var errCorrupt = errors.New("it is corrupt, or not a state database; restore a backup or name another file")

func explain(err error) error {
	if errors.Is(err, errCorrupt) {
		return errCorrupt
	}
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch e.Code() & 0xff {
		case sqlitelib.SQLITE_BUSY:
			return errors.New("another process is using it; stop that one or name another file")
		case sqlitelib.SQLITE_CORRUPT, sqlitelib.SQLITE_NOTADB:
			return errCorrupt
		}
	}
	return err
}

// ReleaseMemory empties the cache of pages, for a server that has gone quiet.
func (s *Store) ReleaseMemory() {
	_ = s.db.script("PRAGMA shrink_memory") // it fails only once the store is closed
}

// Durable says whether the store outlives the process.
func (s *Store) Durable() bool { return s.path != "" }

// Files are the paths of all that a durable store keeps. A directory's ends in a slash.
func (s *Store) Files() []string {
	if !s.Durable() {
		return nil
	}
	return []string{s.path, s.path + "-wal", s.path + uploadsSuffix + "/"}
}

const uploadsSuffix = ".uploads"

// Close releases the store. Close its writers first.
func (s *Store) Close() error {
	var err error
	if s.Durable() {
		// Leaving WAL makes a stopped server's store one plain file, safe to copy.
		err = s.db.script("PRAGMA journal_mode = MEMORY")
	}
	return errors.Join(err, s.db.close(), s.Uploads.close())
}
