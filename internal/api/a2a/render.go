package a2a

import (
	"cmp"
	"fmt"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentapi/agentapi/client"
)

func stateOf(task client.Task) sdk.TaskState {
	switch {
	case task.Status == client.Queued:
		return sdk.TaskStateSubmitted
	case task.Status == client.Waiting:
		return sdk.TaskStateInputRequired
	case task.Status != client.Ended:
		return sdk.TaskStateWorking
	case task.Outcome == client.Completed:
		return sdk.TaskStateCompleted
	case task.Outcome == client.Cancelled:
		return sdk.TaskStateCanceled
	case task.Rejected():
		return sdk.TaskStateRejected
	}
	return sdk.TaskStateFailed
}

func render(task client.Task) *sdk.Task {
	out := &sdk.Task{ID: sdk.TaskID(task.Key), ContextID: task.SessionID, Status: renderStatus(task), Metadata: metadata(task)}
	if task.Reply != "" {
		out.Artifacts = append(out.Artifacts, replyArtifact(task.Reply))
	}
	if task.Output != nil {
		part := sdk.NewDataPart(task.Output)
		if string(task.Output) == "null" { // the SDK's client takes null data for no content, and drops the whole task
			part = sdk.NewTextPart("null")
		}
		part.MediaType = "application/json"
		out.Artifacts = append(out.Artifacts, &sdk.Artifact{ID: "output", Name: "output", Parts: sdk.ContentParts{part}})
	}
	return out
}

func replyArtifact(text string) *sdk.Artifact {
	return &sdk.Artifact{ID: "reply", Name: "reply", Parts: sdk.ContentParts{sdk.NewTextPart(text)}}
}

// metadata has what the protocol has no place for.
func metadata(task client.Task) map[string]any {
	meta := map[string]any{"runtime": task.Runtime}
	put := func(name string, value any, present bool) {
		if present {
			meta[name] = value
		}
	}
	put("outcome", task.Outcome, task.Outcome != "")
	put("errorKind", task.ErrorKind, task.ErrorKind != "")
	put("cost", task.Cost, task.Cost != nil)
	put("changes", task.Changes, task.Changes != nil)
	put("worktree", task.Worktree, task.Worktree != nil)
	return meta
}

func renderStatus(task client.Task) sdk.TaskStatus {
	status := sdk.TaskStatus{State: stateOf(task), Timestamp: new(cmp.Or(task.EndedAt, task.StartedAt, task.CreatedAt))}
	say := func(id string, parts ...*sdk.Part) {
		status.Message = &sdk.Message{ID: task.Key + "/" + id, Role: sdk.MessageRoleAgent, TaskID: sdk.TaskID(task.Key), ContextID: task.SessionID, Parts: parts}
	}
	switch {
	case task.Request != nil:
		say(task.Request.ID, sdk.NewTextPart(ask(task.Request)), sdk.NewDataPart(task.Request))
	case task.WaitingFor != "":
		say(task.WaitingFor, sdk.NewTextPart("Waiting for: "+task.WaitingFor))
	case task.Status == client.Ended && task.Outcome != client.Completed:
		say("end", sdk.NewTextPart(cmp.Or(task.Error, string(task.Outcome))))
	}
	return status
}

// ask puts a request into words, for a client that shows only text.
func ask(request *client.Request) string {
	lines := []string{request.Title}
	for _, more := range []string{request.Detail, string(request.Input), request.Screen} {
		if more != "" {
			lines = append(lines, more)
		}
	}
	for _, q := range request.Questions {
		lines = append(lines, fmt.Sprintf("Question %s: %s", q.ID, q.Question))
		for _, o := range q.Options {
			lines = append(lines, "- "+o.Label)
		}
	}
	return strings.Join(append(lines, howToAnswer(request)), "\n")
}
