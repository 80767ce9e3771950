package a2a

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentapi/agentapi/client"
)

// answer takes a message to a task for the answer to its request. It returns that request's ID.
func (h *handler) answer(ctx context.Context, message *sdk.Message) (task client.Task, requestID string, err error) {
	if task, err = h.task(ctx, message.TaskID); err != nil {
		return task, "", err
	}
	if message.ContextID != "" && message.ContextID != task.SessionID {
		return task, "", sdk.NewError(sdk.ErrInvalidParams, "the task is not in that context")
	}
	pending := task.RequestID()
	requestID, repeated := h.answers.pin(task.Key+"\x00"+message.ID, pending)
	switch {
	case requestID == "":
		return task, "", sdk.NewError(sdk.ErrUnsupportedOperation, "the task waits for no answer: to go on, send a message with its contextId and no taskId")
	case requestID != pending:
		return task, requestID, nil
	}
	answer, err := answerIn(message, task.Request)
	if err != nil {
		return task, "", sdk.NewError(sdk.ErrInvalidParams, err.Error())
	}
	if err := h.client.Respond(ctx, task.SessionID, requestID, answer); err != nil && (!repeated || client.StatusOf(err) != http.StatusConflict) {
		return task, "", translate(err)
	}
	task, err = h.task(ctx, message.TaskID)
	return task, requestID, err
}

func answerIn(message *sdk.Message, request *client.Request) (client.Answer, error) {
	var texts []string
	for _, part := range message.Parts {
		if data := part.Data(); data != nil {
			var in struct {
				client.Answer
				RequestID string `json:"request_id"`
			}
			if err := convert(data, &in); err != nil {
				return in.Answer, fmt.Errorf("the data is no answer: %w", err)
			} else if in.RequestID != "" && in.RequestID != request.ID {
				return in.Answer, fmt.Errorf("the task now waits for the request %s, and not for that one", request.ID)
			}
			return in.Answer, nil
		}
		texts = append(texts, part.Text())
	}
	text := strings.TrimSpace(strings.Join(texts, "\n"))
	for _, name := range []func(client.Option) string{
		func(o client.Option) string { return o.ID }, func(o client.Option) string { return o.Label }, func(o client.Option) string { return o.Kind },
	} {
		for _, o := range request.Options {
			if text != "" && strings.EqualFold(name(o), text) {
				return client.Answer{OptionID: o.ID}, nil
			}
		}
	}
	if len(request.Questions) == 1 && text != "" {
		return client.Answer{Answers: map[string][]string{request.Questions[0].ID: {text}}}, nil
	}
	return client.Answer{}, fmt.Errorf("that is no answer to the request. %s", howToAnswer(request))
}

func howToAnswer(request *client.Request) string {
	switch {
	case len(request.Questions) == 1:
		return "Answer with text."
	case len(request.Questions) > 1:
		return `Answer with a data part: {"answers": {"QUESTION_ID": ["ANSWER"]}}.`
	case len(request.Options) == 0:
		return "It can be answered only in the agent's terminal."
	}
	var options []string
	for _, o := range request.Options {
		options = append(options, fmt.Sprintf("%s (%s)", o.ID, o.Label))
	}
	return "Answer with one of: " + strings.Join(options, ", ") + "."
}

// convert reads a decoded JSON value into a struct.
func convert(value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}
