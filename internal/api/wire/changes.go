package wire

import "github.com/agentapi/agentapi/internal/workspace"

// ChangedFile is a file that a task has changed.
type ChangedFile struct {
	Path       string           `json:"path"`
	Status     workspace.Status `json:"status" enum:"modified,added,deleted"`
	Insertions int              `json:"insertions"`
	Deletions  int              `json:"deletions"`
	Binary     bool             `json:"binary,omitempty"`
}

// ChangedFiles is never nil.
func ChangedFiles(changes workspace.Changes) []ChangedFile {
	files := []ChangedFile{}
	for _, file := range changes.Files {
		files = append(files, ChangedFile(file))
	}
	return files
}
