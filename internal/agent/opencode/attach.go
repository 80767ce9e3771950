package opencode

import (
	"encoding/base64"
	"fmt"

	"github.com/agentapi/agentapi/internal/agent"
)

// attachments gives the parts for a prompt's files, and warns of those that the model won't get.
func (t *translator) attachments(prompt agent.Prompt) (parts []object) {
	model := t.model(t.inForce().Model)
	leftOut := func(what string) {
		t.warn(what, fmt.Sprintf("The model %s takes no %s, so OpenCode leaves them out.", model.ID, what))
	}
	for _, image := range prompt.Images {
		parts = append(parts, filePart(image.MediaType, image.Data))
		if model != nil && !model.images {
			leftOut("images")
		}
	}
	for _, document := range prompt.Documents {
		part := filePart(document.MediaType, document.Data)
		if parts = append(parts, part); document.Name != "" {
			part["filename"] = document.Name
		}
		if document.MediaType == "application/pdf" && model != nil && !model.pdfs {
			leftOut("PDFs")
		}
	}
	return parts
}

func filePart(mediaType string, data []byte) object {
	return object{"type": "file", "mime": mediaType, "url": "data:" + mediaType + ";base64," + base64.StdEncoding.EncodeToString(data)}
}
