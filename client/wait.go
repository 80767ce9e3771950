package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"time"
)

// pollTime is below the minute after which many proxies drop a quiet request.
const pollTime = 30 * time.Second

// cancelTime is how long Run tries to cancel a task that it leaves.
const cancelTime = 5 * time.Second

// Run starts a task just once, and returns it when it has ended. Its requests are denied, unless
// OnRequest is "wait": then someone else must answer them. If ctx ends first, it cancels the task.
// A Task that comes with an error has its key, if the server has told it.
func (c *Client) Run(ctx context.Context, order NewTask) (Task, error) {
	order.IdempotencyKey, order.OnRequest = cmp.Or(order.IdempotencyKey, rand.Text()), cmp.Or(order.OnRequest, "deny")
	started, err := c.Start(ctx, order)
	if err != nil {
		return Task{}, err
	}
	task, err := c.Wait(ctx, started.Key)
	for err == nil && task.Status != Ended {
		task, err = c.WaitPast(ctx, started.Key, task.Request.ID)
	}
	if err == nil {
		return task, nil
	}
	if ctx.Err() != nil {
		grace, stop := context.WithTimeout(context.WithoutCancel(ctx), cancelTime)
		defer stop()
		_, _ = c.Cancel(grace, started.Key) // the first error says more
	}
	return started, err
}

// Wait returns a task once it has ended or needs an answer. It retries while the server cannot be
// reached. A task that has failed is no error: see its Outcome.
func (c *Client) Wait(ctx context.Context, key string) (Task, error) { return c.WaitPast(ctx, key, "") }

// WaitPast is Wait, except that the request with this ID does not end it.
func (c *Client) WaitPast(ctx context.Context, key, requestID string) (Task, error) {
	for {
		var task Task
		began, patience := time.Now(), pollTime
		err := c.retry(ctx, func() (err error) {
			attempt, cancel := context.WithTimeout(ctx, 2*pollTime) // a connection can die without a word
			defer cancel()
			task, err = c.Poll(attempt, key, patience, requestID)
			patience = 0 // a server that is back must not count as down for as long as it makes us wait
			return err
		})
		if err != nil || task.Settled(requestID) {
			return task, err
		}
		// A server that is stopping answers at once.
		if err := sleep(ctx, firstPause-time.Since(began)); err != nil {
			return task, err
		}
	}
}
