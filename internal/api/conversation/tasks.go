package conversation

import (
	"context"
	"iter"

	"github.com/agentapi/agentapi/internal/session"
	"github.com/agentapi/agentapi/internal/store"
)

// Task is a message and the agent's turn on it.
type Task struct {
	ID      int64  `json:"id" doc:"The ID of the message that started it."`
	TaskKey string `json:"task_key"`
	Status  string `json:"status" enum:"running,completed,failed,limited" doc:"completed only for the outcome completed."`
	session.Task
}

func renderTask(r store.Record) (*Task, error) {
	task, err := session.Decode[session.Task](r)
	return taskOf(r.Num, r.Key, task), err
}

func taskOf(id int64, key string, task session.Task) *Task {
	task.Bookmark = ""
	return &Task{ID: id, TaskKey: key, Status: task.Outcome.Status(), Task: task}
}

// TaskProgress is how far the message with a task key has come.
type TaskProgress struct {
	Queued  bool            `json:"queued"`
	Outcome session.Outcome `json:"outcome,omitempty" doc:"That of the task, or cancelled if the message was taken out of the queue."`
	Task    *Task           `json:"task,omitempty" doc:"The task that it started, or was steered into."`
}

func findTask(_ context.Context, s *session.Session, in *taskInput) (TaskProgress, error) {
	progress, err := s.Find(in.Key)
	found := TaskProgress{Queued: progress.Queued, Outcome: progress.Task.Outcome}
	if r := progress.Record; r != nil {
		found.Task = taskOf(r.Num, r.Key, progress.Task)
	}
	return found, err
}

type taskInput struct {
	Key string `path:"key"`
}

func (r routes) tasks() {
	list(r, r.operation("GET /tasks", "listTasks", "List the tasks with their outcomes"), "tasks",
		func(s *session.Session, _ *struct{}) iter.Seq2[*Task, error] {
			return scan(s, store.KindTask, 0, renderTask)
		})
	reply(r, r.operation("GET /tasks/{key}", "getTask", "Follow a message by its task key"), findTask)
}
