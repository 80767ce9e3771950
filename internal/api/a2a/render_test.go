package a2a

import (
	"testing"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/agentapi/agentapi/client"
)

// A budget is refused midway if the agent calls a model with no price, and files may have changed by then.
func TestATaskRefusedMidwayHasFailed(t *testing.T) {
	task := client.Task{Status: client.Ended, Outcome: client.Failed, ErrorKind: "refused", Cost: &client.Cost{Calls: 1}}
	if state := stateOf(task); state != sdk.TaskStateFailed {
		t.Errorf("the state is %s", state)
	}
}
