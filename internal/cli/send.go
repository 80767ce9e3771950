package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentapi/agentapi/client"
	"github.com/agentapi/agentapi/internal/console"
)

func sendCommand() *cobra.Command {
	var in input
	cmd := &cobra.Command{
		Use:   "send [SESSION] PROMPT",
		Short: "Queue a prompt in a session of a running server, and print its task's key",
		Long: "Queue a prompt in a session of a running server, and print its task's key.\n\n" +
			"Piped input is added as data, or is the prompt if that is -. To wait for the reply, use `agentapi run --url`.",
		Args: cobra.RangeArgs(1, 2),
	}
	in.addFlag(cmd.Flags())
	return new(remote).command(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		last := len(args) - 1
		s, err := findSession(ctx, c, args[:last])
		if err != nil {
			return err
		} else if last == 0 && len(args[0]) >= minPrefix && strings.HasPrefix(s.ID, args[0]) {
			return errors.New("that is the session: add a prompt, or - for one that is piped in")
		}
		prompt, err := in.prompt(ctx, args[last])
		if err != nil {
			return err
		}
		task, err := c.Start(ctx, client.NewTask{SessionID: s.ID, Prompt: prompt, IdempotencyKey: rand.Text()})
		if err != nil {
			return err
		}
		return console.Print(console.Printable(task.Key) + "\n")
	})
}
