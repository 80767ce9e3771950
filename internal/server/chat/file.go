package chat

import (
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
)

// A file is open for reading its compressed bytes.
type file struct {
	fs.File
	packedSize, size int64
	// tag is quoted, and changes with the content.
	tag string
}

// open takes the tag and the size from gzip's trailer, so nothing is hashed or kept.
func open(files fs.FS, name string) (*file, error) {
	f, err := files.Open(name + ".gz")
	if err != nil {
		return nil, err
	}
	var trailer [8]byte // a CRC-32 and the size
	info, err := f.Stat()
	if at, ok := f.(io.ReaderAt); !ok {
		err = errors.ErrUnsupported
	} else if err == nil {
		_, err = at.ReadAt(trailer[:], info.Size()-int64(len(trailer)))
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &file{f, info.Size(), int64(binary.LittleEndian.Uint32(trailer[4:])), fmt.Sprintf(`"%x"`, trailer)}, nil
}

func (f *file) unpacked() (io.Reader, int64, error) {
	r, err := gzip.NewReader(f)
	return r, f.size, err
}

// typeOf spares us package mime, whose tables cost memory and differ from machine to machine.
func typeOf(name string) string {
	switch path.Ext(name) {
	case ".html":
		return "text/html; charset=utf-8"
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".txt":
		return "text/plain; charset=utf-8"
	case ".json":
		return "application/json"
	case ".webmanifest":
		return "application/manifest+json"
	case ".svg":
		return "image/svg+xml"
	case ".png":
		return "image/png"
	case ".woff2":
		return "font/woff2"
	}
	return "application/octet-stream"
}
