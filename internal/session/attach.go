package session

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/agentapi/agentapi/internal/agent"
)

// Limits on sizes, in bytes.
const (
	MaxMessage = 32 << 20 // with its attachments
	MaxUpload  = 10 << 20
)

// imageTypes are the pictures that models take, with their file extensions.
var imageTypes = map[string]string{"image/png": ".png", "image/jpeg": ".jpg", "image/gif": ".gif", "image/webp": ".webp"}

var attachment = regexp.MustCompile(`@"([^"\n]+)"`)

// prompt makes a message ready for the agent. It reads files, so it is not for the owner
// goroutine. Whatever is not sent as an image still reaches the agent as a path in the text.
func (s *Session) prompt(key, text string, withImages bool) agent.Prompt {
	p := agent.Prompt{ID: key, Text: text}
	if !withImages {
		return p
	}
	room, seen := MaxMessage-len(text), map[string]bool{}
	for _, match := range attachment.FindAllStringSubmatch(text, 1000) {
		path := match[1]
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.config.Dir, path)
		}
		if seen[path] {
			continue
		}
		seen[path] = true
		if image, ok := readImage(path, min(room, MaxUpload)); ok {
			p.Images = append(p.Images, image)
			room -= len(image.Data)
		}
	}
	return p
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
	return agent.Image{MediaType: mediaType, Data: data}, err == nil && imageTypes[mediaType] != ""
}
