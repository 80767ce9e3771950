package conversation

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// Uploaded says where a file is.
type Uploaded struct {
	OK       bool   `json:"ok"`
	FilePath string `json:"filePath" doc:"Write @\"path\" in a message to attach it."`
}

// uploadInput takes the request itself: huma would spool a body of any size to disk first.
type uploadInput struct {
	request *http.Request
	writer  http.ResponseWriter
}

func (in *uploadInput) Resolve(ctx huma.Context) []error {
	in.request, in.writer = humago.Unwrap(ctx)
	return nil
}

type imageInput struct {
	Checksum string `path:"checksum"`
	Name     string `path:"name"`
}

type imageOutput struct {
	ContentType  string `header:"Content-Type"`
	CacheControl string `header:"Cache-Control"`
	Policy       string `header:"Content-Security-Policy"`
	Body         []byte
}

func (r routes) uploads() {
	binary := &huma.Schema{Type: huma.TypeString, Format: "binary"}
	upload := r.operation("POST /upload", "upload", "Store a file of up to 10 MB for a message to refer to")
	reply(r, upload, func(_ context.Context, s *session.Session, in *uploadInput) (Uploaded, error) {
		name, data, err := in.file()
		if err != nil {
			return Uploaded{}, err
		}
		saved, err := s.Uploads().Save(name, data)
		if err != nil && !errors.Is(err, store.ErrBadName) {
			err = huma.NewError(http.StatusInsufficientStorage, err.Error())
		}
		return Uploaded{true, saved.Path}, err
	})
	// Described only now: huma reads any body that it knows of when a route is registered.
	r.api.OpenAPI().Paths[upload.Path].Post.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{
		"multipart/form-data": {
			Schema: &huma.Schema{Type: huma.TypeObject, Required: []string{"file"}, Properties: map[string]*huma.Schema{"file": binary}},
		},
	}}

	image := r.operation("GET /uploads/{checksum}/{name}", "getUpload", "Get an uploaded image")
	image.Responses = wire.Success("image/*", binary)
	serve(r, image, func(_ context.Context, s *session.Session, in *imageInput) (*imageOutput, error) {
		data, err := s.Uploads().Read(in.Checksum, in.Name)
		// Judged by content, so that nothing served from our origin can be a page or a script.
		mediaType := http.DetectContentType(data)
		if err != nil || !strings.HasPrefix(mediaType, "image/") {
			return nil, huma.Error404NotFound("no uploaded image has this address")
		}
		return &imageOutput{mediaType, "private, max-age=31536000, immutable", "sandbox; default-src 'none'", data}, nil
	})
}

// formOverhead is the room for a form's boundaries, headers and other fields.
const formOverhead = 1 << 20

func (in *uploadInput) file() (name string, data []byte, err error) {
	tooBig := huma.Error400BadRequest("the file is over the upload limit of 10 MB")
	if in.request.ContentLength > session.MaxUpload+formOverhead {
		return "", nil, tooBig
	}
	in.request.Body = http.MaxBytesReader(in.writer, in.request.Body, session.MaxUpload+formOverhead)
	// The limit is also the memory allowed, so nothing is written to temporary files.
	err = in.request.ParseMultipartForm(session.MaxUpload + formOverhead)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return "", nil, tooBig
	} else if err != nil {
		return "", nil, huma.Error422UnprocessableEntity("the body must be a multipart form: " + err.Error())
	}
	files := in.request.MultipartForm.File["file"]
	if len(files) != 1 {
		return "", nil, huma.Error422UnprocessableEntity(`the form needs exactly one file, in the part named "file"`)
	}
	if files[0].Size > session.MaxUpload {
		return "", nil, tooBig
	}
	file, err := files[0].Open()
	if err != nil {
		return "", nil, err
	}
	data, err = io.ReadAll(file)
	return files[0].Filename, data, errors.Join(err, file.Close())
}
