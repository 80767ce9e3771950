package conversation

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/workspace"
)

type fileInput struct {
	Path string `query:"path" doc:"Required. Relative to the working directory, or absolute and inside it."`
}

// FileName says which file a reply is about.
type FileName struct {
	Path     string `json:"path" doc:"As it was asked for."`
	Relative string `json:"relative" doc:"In its normal form, relative to the working directory."`
}

// FileContent is the start of a file.
type FileContent struct {
	FileName
	Size      int64  `json:"size" doc:"Of the whole file, in bytes."`
	Content   string `json:"content" doc:"Empty for a binary file."`
	Truncated bool   `json:"truncated" doc:"The file is longer than 1 MiB."`
	Binary    bool   `json:"binary" doc:"It is not UTF-8 text."`
}

// FileDiff is a file's uncommitted change.
type FileDiff struct {
	FileName
	Status    string `json:"status" enum:"modified,added,deleted,untracked,unchanged,not_in_repo"`
	Diff      string `json:"diff" doc:"A unified diff against HEAD. An untracked file is all added."`
	Truncated bool   `json:"truncated" doc:"The diff is longer than 1 MiB."`
}

// FileMatch is a file whose path ends as the one that was asked for.
type FileMatch struct {
	Relative  string    `json:"relative"`
	ExactCase bool      `json:"exact_case"`
	Modified  time.Time `json:"modified"`
}

// FileMatches is the result of a search.
type FileMatches struct {
	Matches  []FileMatch `json:"matches" doc:"At most 10: exact case first, then the newest."`
	Complete bool        `json:"complete" doc:"False if the search stopped at 50,000 entries or 2 seconds."`
}

// MissingFile is a reference that a preview lacks.
type MissingFile struct {
	Ref    string `json:"ref"`
	Reason string `json:"reason"`
}

// FilePreview is a page with its files inlined.
type FilePreview struct {
	FileName
	HTML    string        `json:"html" doc:"It has the author's scripts: show it in a sandboxed frame with no origin."`
	Missing []MissingFile `json:"missing"`
}

// fileRoute registers a handler that reads in the session's working directory.
func fileRoute[Out any](r routes, op huma.Operation, handler func(context.Context, *workspace.Files, string) (*Out, error)) {
	serve(r, op, func(ctx context.Context, s *session.Session, in *fileInput) (*Out, error) {
		files, err := workspace.OpenFiles(s.Spec().Dir)
		if err != nil {
			return nil, fileProblem(err)
		}
		defer files.Close()
		files.Secrets = s.Secrets(ctx)
		ctx, cancel := context.WithTimeout(ctx, time.Minute) // a repository can make git wait for ever
		defer cancel()
		out, err := handler(ctx, files, in.Path)
		return out, fileProblem(err)
	})
}

// fileProblem blames the caller for what on any other route would be the server's fault.
func fileProblem(err error) error {
	switch {
	case errors.Is(err, fs.ErrPermission):
		return huma.Error403Forbidden(err.Error())
	case errors.Is(err, fs.ErrNotExist):
		return huma.Error404NotFound(err.Error())
	}
	return err
}

func (r routes) files() {
	content := r.operation("GET /files/content", "getFileContent", "Read a file in the working directory")
	fileRoute(r, content, func(_ context.Context, files *workspace.Files, path string) (*body[FileContent], error) {
		c, err := files.Content(path)
		return &body[FileContent]{FileContent{FileName{path, c.Relative}, c.Size, c.Text, c.Truncated, c.Binary}}, err
	})

	diff := r.operation("GET /files/diff", "getFileDiff", "Get a file's uncommitted changes")
	fileRoute(r, diff, func(ctx context.Context, files *workspace.Files, path string) (*body[FileDiff], error) {
		d, err := files.Diff(ctx, path)
		return &body[FileDiff]{FileDiff{FileName{path, d.Relative}, string(d.Status), d.Text, d.Truncated}}, err
	})

	find := r.operation("GET /files/find", "findFiles", "Look below the working directory for files whose path ends like this one")
	fileRoute(r, find, func(ctx context.Context, files *workspace.Files, path string) (*body[FileMatches], error) {
		matches, complete, err := files.Find(ctx, path)
		found := FileMatches{[]FileMatch{}, complete}
		for _, m := range matches {
			found.Matches = append(found.Matches, FileMatch{m.Relative, m.ExactCase, m.Modified.UTC()})
		}
		return &body[FileMatches]{found}, err
	})

	preview := r.operation("GET /files/preview", "getFilePreview", "Get an HTML page with the files that it refers to inlined")
	fileRoute(r, preview, func(_ context.Context, files *workspace.Files, path string) (*body[FilePreview], error) {
		p, err := files.Preview(path)
		page := FilePreview{FileName{path, p.Relative}, p.HTML, []MissingFile{}}
		for _, m := range p.Missing {
			page.Missing = append(page.Missing, MissingFile(m))
		}
		return &body[FilePreview]{page}, err
	})

	image := r.operation("GET /files/image", "getFileImage", "Get an image in the working directory")
	image.Responses = wire.Success("image/*", &huma.Schema{Type: huma.TypeString, Format: "binary"})
	fileRoute(r, image, func(_ context.Context, files *workspace.Files, path string) (*imageOutput, error) {
		data, mediaType, err := files.Image(path)
		// An SVG that is opened by itself runs no script and loads nothing.
		return &imageOutput{mediaType, "no-store", "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:", data}, err
	})
}
