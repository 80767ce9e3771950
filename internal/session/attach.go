package session

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/store"
)

// Limits on sizes, in bytes.
const (
	MaxMessage = 32 << 20 // with its attachments
	MaxUpload  = 10 << 20
)

// imageTypes are the pictures that models take, with their file extensions.
var imageTypes = map[string]string{"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp"}

// attachment also finds a reference that a backslash has made plain text.
var attachment = regexp.MustCompile(`\\?@"([^"\n]+)"`)

// File is an attachment as a client gives it: an image, a PDF or plain text.
type File struct {
	Name, MediaType string
	Data            []byte
}

// IsImage says whether a media type is that of a picture that models take.
func IsImage(mediaType string) bool { return imageTypes[mediaType] != "" }

// keepFiles stores a submission's files.
func (s *Session) keepFiles(files []File) ([]Attachment, error) {
	can := s.Summary().Status.Capabilities
	var kept []Attachment
	for _, f := range files {
		if IsImage(f.MediaType) && !can.Images || !IsImage(f.MediaType) && !can.Documents {
			return nil, s.cannot("take an attachment of the type " + f.MediaType)
		}
		upload, err := s.uploads.Save(cmp.Or(f.Name, "attachment"+imageTypes[f.MediaType]), f.Data)
		if errors.Is(err, store.ErrBadName) {
			return nil, refuse(ErrInvalid, "%v", err)
		} else if err != nil {
			return nil, storageError(err)
		}
		kept = append(kept, Attachment{MediaType: f.MediaType, Checksum: upload.Checksum, Name: upload.Name})
	}
	return kept, nil
}

// prompter returns a function that makes a message ready for the agent. That reads files, so it is
// not for the owner goroutine.
func (s *Session) prompter(r *held[receipt]) func() agent.Prompt {
	p, attachments, can := agent.Prompt{ID: r.Key, Text: r.Text}, r.value.Attachments, s.capabilities
	// A task's prompt comes from a program, which may have put anyone's words in it.
	p.Literal = r.value.Literal || r.value.Terms != nil || s.config.Untrusted || s.config.Depth > 0
	return func() agent.Prompt {
		if can.Images {
			p.Images = s.imagesNamedIn(p.Text, p.Literal)
		}
		for _, a := range attachments {
			switch data, err := s.uploads.Read(a.Checksum, a.Name); {
			case err == nil && IsImage(a.MediaType) && can.Images:
				p.Images = append(p.Images, agent.Image{MediaType: a.MediaType, Data: data})
			case err == nil && !IsImage(a.MediaType) && can.Documents:
				p.Documents = append(p.Documents, agent.Document{Name: a.Name, MediaType: a.MediaType, Data: data})
			default:
				s.post(func() { s.notify(agent.LevelWarning, "The attachment "+a.Name+" could not be given to the agent.") })
			}
		}
		return p
	}
}

// imagesNamedIn reads the pictures among a text's @"path" references. Any other file still reaches
// the agent as a path. A literal text can name only uploads and the files of the session's directory.
func (s *Session) imagesNamedIn(text string, literal bool) (images []agent.Image) {
	room, seen := MaxMessage-len(text), map[string]bool{}
	for _, match := range attachment.FindAllStringSubmatch(text, 1000) {
		path := match[1]
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.config.Dir, path)
		}
		if seen[path] || match[0][0] == '\\' {
			continue
		}
		if seen[path] = true; literal && !leadsInto(path, s.config.Dir) && !leadsInto(path, s.uploads.Dir()) {
			continue
		}
		if image, ok := readImage(path, min(room, MaxUpload)); ok {
			images = append(images, image)
			room -= len(image.Data)
		}
	}
	return images
}

func leadsInto(path, dir string) bool {
	path, pathErr := filepath.EvalSymlinks(path)
	dir, dirErr := filepath.EvalSymlinks(dir)
	return pathErr == nil && dirErr == nil && within(path, dir)
}

func readImage(path string, limit int) (agent.Image, bool) {
	// Without O_NONBLOCK, opening a named pipe would wait for ever.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return agent.Image{}, false
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || info.Size() > int64(limit) {
		return agent.Image{}, false
	}
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)))
	mediaType := http.DetectContentType(data)
	return agent.Image{MediaType: mediaType, Data: data}, err == nil && IsImage(mediaType)
}
