package opencode

import (
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/agentapi/agentapi/internal/agent"
	"github.com/agentapi/agentapi/internal/proc"
)

const deleteTimeout = time.Minute

// Delete removes a conversation and its subagents from OpenCode's database. Its forks are whole
// copies, and stay.
func (d driver) Delete(ctx context.Context, dir string, env []string, id string) error {
	program := executable.In(d.command.argv)
	if program == nil || !sessionID.MatchString(id) {
		return agent.ErrUnsupported
	}
	if _, err := os.Stat(dir); err != nil { // a worktree that has been removed
		dir = "/"
	}
	ctx, cancel := context.WithTimeout(ctx, deleteTimeout)
	defer cancel()
	_, exit, err := proc.Output(ctx, proc.Spec{Argv: slices.Concat(program, []string{"session", "delete", "--pure", id}), Dir: dir, Env: env})
	if err == nil && exit.Code != 0 {
		err = fmt.Errorf("OpenCode keeps the conversation: %s", exit)
	}
	return err
}
