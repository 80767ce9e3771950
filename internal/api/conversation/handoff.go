package conversation

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/agentapi/agentapi/internal/session"
)

// Handoff is what the agent waits on.
type Handoff struct {
	Request *HandoffOffer `json:"request"`
}

// TransformSchema lets request be null, which huma cannot say of a named type.
func (Handoff) TransformSchema(_ huma.Registry, schema *huma.Schema) *huma.Schema {
	if offer := schema.Properties["request"]; offer.Ref != "" {
		schema.Properties["request"] = &huma.Schema{
			Description: "Null unless the agent waits for a person.", OneOf: []*huma.Schema{offer, {Type: "null"}},
		}
	}
	return schema
}

// HandoffOffer is something that a line of text can answer.
type HandoffOffer struct {
	ID         string            `json:"id"`
	Kind       session.OfferKind `json:"kind" enum:"message,terminal,request"`
	Content    string            `json:"content" doc:"The response, or the whole request or dialog and how to answer it. Plain text."`
	Question   string            `json:"question,omitempty" doc:"The user's latest message, up to 16,000 characters."`
	ServerID   string            `json:"server_id"`
	Turn       int64             `json:"turn"`
	AgentType  string            `json:"agent_type"`
	CheckBoxes bool              `json:"check_boxes,omitempty" doc:"The dialog has check boxes, which the reply next leaves."`
	TextField  bool              `json:"text_field,omitempty" doc:"The dialog has a field, which a reply in words fills."`
}

// HandoffReply answers an offer.
type HandoffReply struct {
	Tolerant
	RequestID string `json:"request_id" doc:"The id from GET /handoff."`
	ID        string `json:"id" doc:"Yours, for this reply. Repeating both ids gives the same outcome, and does nothing."`
	Content   string `json:"content" doc:"Up to 16,000 bytes."`
}

// HandoffOutcome is what became of a reply.
type HandoffOutcome struct {
	Outcome session.ReplyOutcome `json:"outcome" enum:"applied,superseded,invalid,uncertain"`
	Reason  string               `json:"reason,omitempty" doc:"Why it was not applied, in words for the person who replied."`
}

func (r routes) handoff() {
	reply(r, r.operation("GET /handoff", "getHandoff", "Get what the agent waits on, as plain text"),
		func(ctx context.Context, s *session.Session, _ *struct{}) (Handoff, error) {
			offer, err := s.HandOff(ctx)
			if offer == nil {
				return Handoff{}, err
			}
			return Handoff{&HandoffOffer{
				ID: offer.ID, Kind: offer.Kind, Content: offer.Content, Question: offer.Prompt,
				ServerID: r.ServerID, Turn: offer.Turn, AgentType: s.Spec().Agent,
				CheckBoxes: offer.Layout.CheckBoxes, TextField: offer.Layout.Field != "",
			}}, err
		})
	reply(r, r.operation("POST /handoff/reply", "replyToHandoff", "Answer what the agent waits on, in plain text"),
		func(ctx context.Context, s *session.Session, in *body[HandoffReply]) (HandoffOutcome, error) {
			verdict, err := s.HandBack(ctx, session.Reply{OfferID: in.Body.RequestID, ID: in.Body.ID, Text: in.Body.Content})
			return HandoffOutcome(verdict), err
		})
}
