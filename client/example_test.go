package client_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/agentapi/agentapi/client"
)

// The demo agent answers "echo TEXT" with TEXT.
func Example() {
	c := &client.Client{URL: os.Getenv("AGENTAPI_URL")}
	task, err := c.Run(context.Background(), client.NewTask{
		Runtime: "native-demo", ProjectPath: os.TempDir(), Prompt: `echo {"failing":2}`,
		OutputSchema: json.RawMessage(`{"type": "object", "properties": {"failing": {"type": "integer"}}}`),
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(task.Outcome, string(task.Output))
	// Output: completed {"failing":2}
}

func ExampleClient_Wait() {
	ctx, c := context.Background(), &client.Client{URL: os.Getenv("AGENTAPI_URL")}
	task, err := c.Start(ctx, client.NewTask{Runtime: "native-demo", ProjectPath: os.TempDir(), Prompt: "approve"})
	if err == nil {
		task, err = c.Wait(ctx, task.Key)
	}
	for err == nil && task.Request != nil {
		fmt.Println("denying", task.Request.ToolName)
		if err = c.Deny(ctx, task.SessionID, task.Request.ID, "Not today."); err == nil {
			task, err = c.Wait(ctx, task.Key)
		}
	}
	fmt.Println(task.Outcome, err)
	// Output:
	// denying Bash
	// completed <nil>
}

func ExampleClient_Events() {
	ctx, c := context.Background(), &client.Client{URL: os.Getenv("AGENTAPI_URL")}
	task, err := c.Start(ctx, client.NewTask{Runtime: "native-demo", ProjectPath: os.TempDir(), Prompt: "approve", OnRequest: "deny"})
	if err != nil {
		log.Fatal(err)
	}
	for event, err := range c.Events(ctx, task.SessionID, 0) {
		if err != nil {
			log.Fatal(err)
		}
		if event.Item != nil && event.Item.FromUser {
			fmt.Println("prompt:", event.Item.Added)
		}
		if event.Task != nil && event.Task.Outcome != "" {
			fmt.Println("outcome:", event.Task.Outcome)
			break
		}
	}
	// Output:
	// prompt: approve
	// outcome: completed
}
