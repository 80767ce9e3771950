package conversation

import (
	"context"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/api/wire"
	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// Transcript is a page of the conversation. It only describes the reply, which is written as it is read.
type Transcript struct {
	TranscriptHead
	Tasks    []Task            `json:"tasks"`
	Items    []ItemUpdate      `json:"items" doc:"Each with its whole text."`
	Requests []session.Request `json:"requests"`
}

// TranscriptHead says where a page stands.
type TranscriptHead struct {
	Earlier bool   `json:"earlier" doc:"There are tasks before this page."`
	Epoch   string `json:"epoch" doc:"Drop the page if your stream has another."`
}

type transcriptInput struct {
	Before optionalID `query:"before" doc:"The ID of the task that follows the page. Without it the page runs to the end."`
	Tasks  int        `query:"tasks" minimum:"1" maximum:"1000" doc:"How many tasks. Without it the page goes back to the start."`
}

// optionalID is a parameter for which 0 is a value like any other.
type optionalID struct {
	ID    int64
	Given bool
}

func (optionalID) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeInteger, Format: "int64"}
}

func (o *optionalID) Receiver() reflect.Value      { return reflect.ValueOf(&o.ID).Elem() }
func (o *optionalID) OnParamSet(given bool, _ any) { o.Given = given }

func (in *transcriptInput) window(s *session.Session) (session.Window, error) {
	head, _ := s.Log().Head()
	if in.Before.Given {
		return s.Before(head, in.Before.ID, in.Tasks)
	}
	return s.Tail(head, in.Tasks)
}

func (r routes) transcript() {
	op := r.operation("GET /transcript", "getTranscript", "Read a page of tasks with their items and requests")
	op.Responses = wire.Success("application/json", r.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Transcript](), true, ""))
	serve(r, op, func(_ context.Context, s *session.Session, in *transcriptInput) (*huma.StreamResponse, error) {
		w, err := in.window(s)
		item := func(r store.Record) (*ItemUpdate, error) {
			update, err := renderItem(r)
			update.Seq = min(r.Seq, w.At.Seq)
			return update, err
		}
		request := func(r store.Record) (*session.Request, error) {
			request, err := session.Decode[session.Request](r)
			return &request, err
		}
		return wire.Lists(TranscriptHead{w.Earlier(), w.At.Epoch},
			wire.Field("tasks", rendered(s.Records(w, store.KindTask), renderTask)),
			wire.Field("items", rendered(s.Records(w, store.KindItem), item)),
			wire.Field("requests", rendered(s.Records(w, store.KindRequest), request)),
		), err
	})
}
