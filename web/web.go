// Package web holds the built chat.
package web

import (
	"embed"
	"io/fs"
)

//go:embed all:dist
var dist embed.FS

// Files has each file of the chat compressed, as NAME.gz.
func Files() fs.FS {
	files, _ := fs.Sub(dist, "dist") // only a malformed name fails
	return files
}
