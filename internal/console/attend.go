package console

import (
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	"github.com/agentapi/agentapi/client"
)

const (
	// cancelTime is how long a cancelled task may take to end.
	cancelTime = 15 * time.Second
	// catchUpTime is how long the progress may lag behind a result.
	catchUpTime = time.Second
)

// An attendant stays with a task until it ends. Only its own goroutine writes to the terminal.
type attendant struct {
	client   *client.Client
	task     client.Task
	user     *User // nil if there is nobody to ask
	events   chan client.Event
	progress *progress
}

type waited struct {
	task client.Task
	err  error
}

// Attend shows a task's progress and asks its requests. It cancels the task if ctx ends.
func Attend(ctx context.Context, c *client.Client, task client.Task, user *User) (client.Task, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	a := attendant{client: c, task: task, user: user, events: make(chan client.Event), progress: newProgress(os.Stderr)}
	a.progress.only, a.progress.holdsReply = &task, isTerminal(os.Stdout) && isTerminal(os.Stderr)
	go func() {
		defer close(a.events)
		for e, err := range c.Events(ctx, task.SessionID, 1) {
			if err != nil {
				return // the wait fails too if it matters
			}
			select {
			case a.events <- e:
			case <-ctx.Done():
				return
			}
		}
	}()
	err := a.untilEnd(ctx)
	if a.progress.finish(a.task.Outcome == client.Completed); a.task.Status != client.Ended {
		a.cancel(context.WithoutCancel(ctx))
	}
	return a.task, err
}

func (a *attendant) wait(ctx context.Context, past string, then func()) <-chan waited {
	result, key := make(chan waited, 1), a.task.Key
	go func() {
		task, err := a.client.WaitPast(ctx, key, past)
		result <- waited{task, err}
		then()
	}()
	return result
}

func (a *attendant) untilEnd(ctx context.Context) error {
	events := a.events
	for result := a.wait(ctx, "", func() {}); ; {
		select {
		case e, open := <-events:
			if a.progress.show(e); !open {
				events = nil
			}
		case w := <-result:
			if w.err != nil {
				return w.err
			}
			if a.task = w.task; a.task.Status == client.Ended {
				a.catchUp(func() bool { return a.progress.ended || a.task.StartedAt.IsZero() })
				return nil
			}
			// The question is dropped if the task moves on, as when someone else answers.
			request := *a.task.Request
			asking, drop := context.WithCancel(ctx)
			result = a.wait(ctx, request.ID, drop)
			if err := a.ask(ctx, asking, request); err != nil {
				return err
			}
		}
	}
}

func (a *attendant) ask(ctx, asking context.Context, request client.Request) error {
	if a.user == nil {
		return nil // the server denies it
	}
	a.catchUp(func() bool { return a.progress.asked[request.ID] })
	d, err := a.user.Ask(asking, request)
	if errors.Is(err, context.Canceled) {
		return nil
	} else if err != nil {
		return err
	}
	err = d.Send(ctx, a.client, a.task.SessionID, request.ID)
	if status := client.StatusOf(err); status != http.StatusConflict && status != http.StatusNotFound {
		return err
	}
	return nil // it had closed meanwhile
}

func (a *attendant) catchUp(done func() bool) {
	for limit := time.After(catchUpTime); !done(); {
		select {
		case e, open := <-a.events:
			if a.progress.show(e); !open {
				return
			}
		case <-limit:
			return
		}
	}
}

func (a *attendant) cancel(ctx context.Context) {
	ctx, stop := context.WithTimeout(ctx, cancelTime)
	defer stop()
	_, err := a.client.Cancel(ctx, a.task.Key)
	if client.StatusOf(err) == http.StatusConflict {
		err = nil // it has ended by itself
	}
	for past := ""; err == nil && a.task.Status != client.Ended; {
		var task client.Task
		if task, err = a.client.WaitPast(ctx, a.task.Key, past); err == nil {
			a.task = task
		}
		if task.Request != nil {
			past = task.Request.ID
		}
	}
	if err != nil {
		Note("The task %s was not seen to end: %v", a.task.Key, err)
	}
}
